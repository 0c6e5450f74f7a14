"""Sentences and tables fit the terminal, and lose nothing on the way."""

import random
from collections import Counter
from pathlib import Path

import pytest

from rlrun.cli.layout import WIDTH, table, width_of, wrapped


def test_a_table_that_fits_has_a_line_for_each_row():
    rows = [["name", "score"], ["r̄", "1"], ["学", "22"]]
    assert table(rows, "  ") == ["  name  score", "  r̄     1", "  学    22"]


def test_the_last_column_wraps_below_itself():
    _, text = table([["name", "keys"], ["a" * 60, "alpha=0.125 gem_alpha=0.25 gem_beta=0.1 cap=1"]])
    assert text.splitlines() == ["a" * 60 + "  alpha=0.125 gem_alpha=0.25", " " * 62 + "gem_beta=0.1 cap=1"]


def test_a_column_with_no_room_goes_below_its_row():
    names, text = table([["name", "score", "keys"], ["a" * 90, "0.5", "alpha=0.125 cap=1"]])
    assert names.split() == ["name", "score"]
    assert text.splitlines() == ["a" * 90 + "  0.5", "    keys: alpha=0.125 cap=1"]


@pytest.mark.parametrize("seed", range(20))
def test_any_table_fits_and_keeps_every_word(seed):
    rng = random.Random(seed)

    def cell():
        return " ".join("x" * rng.randint(1, 25) for _ in range(rng.choice([0, 1, 1, 1, 2, 12])))

    names = [f"name{number}" for number in range(rng.randint(1, 9))]
    rows = [[cell() for _ in names] for _ in range(3)]
    for row, text in zip(rows, table([names, *rows], "  ")[1:], strict=True):
        assert max(map(width_of, text.split("\n"))) <= WIDTH
        assert Counter(word for word in text.split() if word[0] == "x") == Counter(" ".join(row).split())


@pytest.mark.parametrize("form", ["{}.", "'out={}'", "{}, line 3:"])
def test_a_path_with_spaces_is_never_broken(form):
    path = Path("My Drive", "term paper - new", "first try")
    path.mkdir(parents=True)
    for length in range(60, 100):
        assert str(path) in wrapped(f"{'a' * length} {form.format(path)} And more.")
