"""From Python 3.14 on, annotations are evaluated only when they are read. That must change nothing for a user."""

import sys
from pathlib import Path
from typing import get_type_hints

import pytest

from rlrun.provenance.definitions import standalone
from rlrun.provenance.objects import code_digest
from tests.notebook import Notebook

CLASSES = """
from dataclasses import dataclass
from typing import NamedTuple

class Plain:
    rate: float = 0.5

@dataclass
class Record:
    rate: float = 0.5

class Pair(NamedTuple):
    rate: float = 0.5
"""
LEARNER = """
from typing import NamedTuple
from rlrun.learners import Transition, Weights

class State(NamedTuple):
    w: {field}

def own(s: State, t: {argument}, p):
    return State(s.w + p.alpha * t.x)
"""
EXPLORATION = """
from rlrun.exploration import greedy_policy

def helper(q: NotImported):
    return greedy_policy(q)

class Memory:
    count: int

    def __init__(self):
        self.count = 0

    def observe(self, step: NotImported):
        self.count += 1

def own(q, memory: Memory):
    return helper(q)
"""


@pytest.mark.parametrize("name", ["Plain", "Record", "Pair"])
def test_a_notebooks_class_is_the_same_wherever_it_stands_and_whoever_has_read_it(name, monkeypatch):
    kind = getattr(Notebook(monkeypatch).cell(CLASSES), name)
    first = code_digest(kind)
    get_type_hints(kind)
    assert code_digest(kind) == first
    assert code_digest(getattr(Notebook(monkeypatch).cell(f"\n\n{CLASSES}"), name)) == first


@pytest.mark.parametrize("name", ["Plain", "Record", "Pair"])
def test_a_notebooks_class_is_kept_whole(name, monkeypatch):
    module = standalone(getattr(Notebook(monkeypatch).cell(CLASSES), name))
    assert module.gaps == []
    assert getattr(Notebook(monkeypatch).cell(module.text), name)().rate == 0.5


def write(group, text, yaml):
    Path("mine", group).mkdir(parents=True)
    Path("mine", group, "own.py").write_text(text)
    Path("mine", group, "own.yaml").write_text(yaml)


@pytest.mark.parametrize("place", ["field", "argument"])
def test_a_misspelt_annotation_of_a_learner_is_named(place, cli):
    annotations = {"field": "Weights", "argument": "Transition"} | {place: "Misspelt"}
    write("learner", LEARNER.format(**annotations), "update: own.py:own\nalpha: 0.01\n")
    text = cli("-cd", "mine", "learner=own", "--cfg", "job", status=2)
    assert "own.py, line " in text
    assert "'Misspelt' is not defined" in text


def test_a_misspelt_annotation_of_a_task_is_named(cli):
    write("task", "def own(size: Misspelt = 3):\n    pass\n", "_target_: own.py:own\n")
    text = cli("-cd", "mine", "task=own", "--cfg", "job", status=2)
    assert "own.py, line 1" in text
    assert "'Misspelt' is not defined" in text


def test_annotations_that_rlrun_does_not_need_may_be_for_a_type_checker_alone(cli):
    future = "from __future__ import annotations" if sys.version_info < (3, 14) else ""
    write("exploration", future + EXPLORATION, "_target_: own.py:own\nevaluation_epsilon: 0\n")
    assert "exploration: own" in cli("-cd", "mine", "task=cliff", "exploration=own", "--cfg", "job")
