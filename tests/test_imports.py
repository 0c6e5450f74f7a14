"""Imports point one way."""

import ast

from tests.helpers import ROOT

# From the top down. A part of the package may import only those on the lines below its own.
LAYERS = """
__main__ __init__
cli
api
plots
sweep config problems provenance report results
training
approximators
targets
tasks exploration
experience
compiler
learners
job
values choice
errors files modes notices processes revisions seeds
"""
SHELL = LAYERS.splitlines()[5].split()
DEPTH = {part: depth for depth, line in enumerate(LAYERS.splitlines()) for part in line.split()}


def imported_parts(text):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [f"{prefix}{alias.name}".split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "rlrun")


def test_each_form_of_import_is_seen():
    text = "import numpy, rlrun.cli.main\nfrom rlrun import plots\ndef f():\n    from rlrun.tasks.task import Task"
    assert list(imported_parts(text)) == ["cli", "plots", "tasks"]


def test_no_part_imports_one_above_or_beside_it():
    upward = []
    for path in (ROOT / "rlrun").rglob("*.py"):
        own = path.relative_to(ROOT / "rlrun").parts[0].removesuffix(".py")
        parts = set(imported_parts(path.read_text(encoding="utf-8"))) - {own}
        upward += [f"{path} imports {part}" for part in parts if DEPTH[part] <= DEPTH[own] - (own in SHELL)]
    assert upward == []
