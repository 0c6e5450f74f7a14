"""Imports point one way: down the list of parts, and never in a circle."""

import ast
from graphlib import TopologicalSorter

from tests.helpers import ROOT

# From the top down. A part of the package may import only those on the lines below its own.
LAYERS = """
__main__ __init__
cli
api
sweep plots
config report
problems
provenance
results training
approximators
targets
tasks exploration
experience
compiler
learners
job
grid choice
values
signatures
errors files modes notices processes seeds version
"""
DEPTH = {part: depth for depth, line in enumerate(LAYERS.splitlines()) for part in line.split()}
READERS = ("plots", "report", "results")
BASICS = {"job", "grid", "values", "errors", "files", "modes", "notices", "processes"}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def imported_names(text):
    """Such as `rlrun.job.Job`, from anywhere in a file."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [f"{prefix}{alias.name}" for alias in node.names]
            yield from (name for name in names if name.startswith("rlrun."))


def part_of(name):
    return name.split(".")[1]


IMPORTS = {module_name(path): set(imported_names(path.read_text("utf-8"))) for path in ROOT.glob("rlrun/**/*.py")}


def module_of(name):
    """The file that an imported name is, or that it stands in."""
    for candidate in (name, f"{name}.__init__"):
        if candidate in IMPORTS:
            return candidate
    return module_of(name.rpartition(".")[0])


def test_each_form_of_import_is_seen():
    text = "import numpy, rlrun.cli.main\nfrom rlrun import plots\ndef f():\n    from rlrun.tasks.task import Task"
    modules = [module_of(name) for name in imported_names(text)]
    assert modules == ["rlrun.cli.main", "rlrun.plots.__init__", "rlrun.tasks.task"]


def test_no_part_imports_one_above_or_beside_it():
    upward = []
    for module, names in IMPORTS.items():
        own = part_of(module)
        parts = set(map(part_of, names)) - {own}
        upward += [f"{module} imports {part}" for part in parts if DEPTH[part] <= DEPTH[own]]
    assert upward == []


def test_no_files_import_each_other_in_a_circle():
    graph = {module: set(map(module_of, names)) - {module} for module, names in IMPORTS.items()}
    assert set(TopologicalSorter(graph).static_order()) == set(IMPORTS)  # a circle raises, and is named


def test_what_reads_results_imports_nothing_that_runs_a_learner():
    for module, names in IMPORTS.items():
        if part_of(module) in READERS:
            assert set(map(part_of, names)) <= {*READERS, *BASICS}, module
