"""What is compiled in the place of the functions of Python, `math` and NumPy. There are two ways to add one.

- A *substitute* is the function written again in Python that can be compiled. This is the easy way: see `_mean` in
  substitutes.py.
- A *handler* writes instructions. It takes the compiler, and then the values of the call's arguments.

Either must give what the real function gives, in its type too, and is listed in docs/compiled-python.md.

    tables.py            The tables of handlers and substitutes
    python_functions.py  Python's built-in functions
    math_functions.py    The module `math`
    numpy_entries.py     NumPy's functions that work entry by entry, such as np.exp
    numpy_vectors.py     Those that take whole vectors, such as np.sum
    numpy_creation.py    Those that make new vectors, such as np.zeros
    substitutes.py       The rest of NumPy's
    distributions.py     The methods of a random generator
    reductions.py        The loops behind sums, maxima and the like
    foreign.py           Calls that leave the compiled code
"""

# Importing these fills the tables.
from rlrun.compiler.python.library import (  # noqa: F401
    distributions,
    math_functions,
    numpy_creation,
    numpy_entries,
    numpy_vectors,
    python_functions,
    substitutes,
)
from rlrun.compiler.python.library.foreign import call_back
from rlrun.compiler.python.library.tables import HANDLERS, SUBSTITUTES

__all__ = ["HANDLERS", "SUBSTITUTES", "call_back"]
