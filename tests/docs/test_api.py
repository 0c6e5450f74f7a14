"""docs/api.md has every public name, and the docstrings' examples are true."""

import doctest
import inspect
import re
from importlib import import_module

import numpy as np
import pytest

import rlrun
from tests.docs.pages import ROOT

MODULES = ("rlrun", "rlrun.plots", "rlrun.learners", "rlrun.exploration", "rlrun.targets")
LISTED = re.findall(r"^::: (\S+)$", (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), re.MULTILINE)


def is_numpys(value):
    return any(value is one for one in vars(np).values())


def public_names():
    """Each full name with its value, but for NumPy's functions, whose docstrings are not ours."""
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            if not is_numpys(getattr(module, name)):
                found[f"{module.__name__}.{name}"] = getattr(module, name)
    return found


def test_every_public_name_is_listed_and_has_a_docstring():
    names = public_names()
    assert [name for name in names if name not in LISTED] == []
    assert [name for name, value in names.items() if not value.__doc__] == []


def test_the_learners_docstring_explains_the_functions_that_are_numpys():
    learners = import_module("rlrun.learners")
    names = [name for name in learners.__all__ if is_numpys(getattr(learners, name))]
    assert "total" in names
    assert [name for name in names if f"`{name}(" not in learners.__doc__] == []


def test_every_argument_of_a_public_function_is_explained():
    unexplained = []
    for name, value in public_names().items():
        if inspect.isfunction(value) and not name.startswith("rlrun.plots."):  # tests/plots checks those
            explained = re.findall(r"^ +\**(\w+): ", value.__doc__, re.MULTILINE)
            unexplained += [f"{name}: {one}" for one in inspect.signature(value).parameters if one not in explained]
    assert unexplained == []


@pytest.mark.parametrize("name", [name for name, value in public_names().items() if ">>>" in (value.__doc__ or "")])
def test_a_docstrings_example_is_true(name):
    value = public_names()[name]
    imported = {"rlrun": rlrun, "np": np, name.rpartition(".")[2]: value}
    examples = doctest.DocTestParser().get_doctest(value.__doc__, imported, name, filename=None, lineno=None)
    assert doctest.DocTestRunner().run(examples).failed == 0
