"""Where a function or a class comes from."""

import sys
from pathlib import Path

from rlrun.files import is_installed


def is_users(definition: object) -> bool:
    """Whether a function or a class is not rlrun's own, so that rlrun's tests do not cover it and it needs checks."""
    return not str(definition.__module__).startswith("rlrun.")


def is_from_library(definition: object) -> bool:
    """Whether a function or a class comes with Python or with an installed package, such as rlrun.

    A user's own package can be installed too, so this and `is_users` can both be true.
    """
    module_name = str(definition.__module__)
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if file is None:  # it is built into Python, or typed into a notebook
        return module_name.partition(".")[0] in sys.stdlib_module_names
    return is_installed(Path(file))
