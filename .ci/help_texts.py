"""Gives the API reference the docstrings that exist only once rlrun is imported.

mkdocstrings reads the source files with Griffe, and runs none of them. mkdocs.yml names this extension of Griffe.
"""

import inspect

import griffe

from rlrun import learners, plots
from rlrun.results.kinds import KINDS


class HelpTexts(griffe.Extension):
    """Copies what `help` shows into Griffe's picture of the package."""

    def on_package(self, *, pkg, **others):
        """Griffe calls this when it has read the package."""
        _describe_annotations(pkg["learners.contract"])
        _add_plot_functions(pkg["plots"])


def _describe_annotations(module):
    """An annotation such as `Weights` gets its `__doc__` by assignment."""
    for name, attribute in module.attributes.items():
        if name in learners.__all__:
            attribute.docstring = griffe.Docstring(getattr(learners, name).__doc__, parent=attribute)
            attribute.value = None  # how it is defined would only distract


def _add_plot_functions(module):
    """They are made on first use. Their arguments are all alike, so the page explains those only once."""
    for name in plots.__all__:
        description, _, _ = inspect.getdoc(getattr(plots, name)).partition("\n\nArgs:")
        keys = ", ".join(f"`{key}`" for key in KINDS[name].keys)
        docstring = griffe.Docstring(f"{description}\n\nIts keys are {keys}.")
        parameters = griffe.Parameters(
            griffe.Parameter("results", kind=griffe.ParameterKind.positional_or_keyword),
            griffe.Parameter("ax", kind=griffe.ParameterKind.positional_or_keyword, default="None"),
            griffe.Parameter("keys", kind=griffe.ParameterKind.var_keyword),
        )
        module.set_member(name, griffe.Function(name, parameters=parameters, docstring=docstring))
