"""Each kind of figure has a public function, whose help teaches every argument."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from rlrun import plots
from rlrun.plots import kinds
from rlrun.results.views import View


def test_each_file_of_a_kind_has_a_public_function():
    files = Path(kinds.__file__).parent.glob("[!_]*.py")
    assert sorted(path.stem for path in files) == plots.__all__


@pytest.mark.parametrize("kind", plots.__all__)
def test_help_explains_every_argument(kind):
    text = getattr(plots, kind).__doc__
    assert text.startswith("Draw")
    explained = ", ".join(re.findall(r"^    ([a-z_, ]+): ", text, re.MULTILINE)).split(", ")
    keys = [field.name for field in fields(View) if field.name != "kind"]
    assert sorted(explained) == sorted(["results", "ax", *keys])
