"""Each kind of figure has a public function, whose help teaches every argument."""

import re
from pathlib import Path

import pytest

from rlrun import plots
from rlrun.plots import kinds
from rlrun.results.kinds import KINDS


def test_each_file_of_a_kind_has_a_public_function():
    files = Path(kinds.__file__).parent.glob("[!_]*.py")
    assert sorted(path.stem for path in files) == plots.__all__


@pytest.mark.parametrize("kind", plots.__all__)
def test_help_explains_every_argument(kind):
    text = getattr(plots, kind).__doc__
    assert text.startswith("Draw")
    explained = ", ".join(re.findall(r"^    ([a-z_, ]+): ", text, re.MULTILINE)).split(", ")
    assert sorted(explained) == sorted(["results", "ax", *KINDS[kind].keys])
