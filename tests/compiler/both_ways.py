"""Runs the body of `f(m, r, x, i, rng)` in Python and compiled, and compares all that the two leave behind."""

import runpy
import textwrap
import warnings
from pathlib import Path

import numpy as np

from rlrun import InputError
from rlrun.compiler import check, compiled

MODULE = """
import collections, math
from typing import NamedTuple
import numpy as np
from rlrun.exploration import greedy_policy
from rlrun.targets import discounted

SHARED = (np.zeros(4), np.ones(4))

class Settings:
    table, rate = np.arange(4.0), 0.5

class Pair(NamedTuple):
    number: float
    vector: np.ndarray

class Memory:
    def __init__(self):
        self.v, self.u, self.n = np.array([3.0, 1, 2, 5]), np.array([1.0, 1, -4, 0]), np.array([2, 0, -3, 7])
        self.table, self.allowed = np.arange(16.0).reshape(4, 4), np.array([True, True, False, True])
        self.single, self.small = np.array([0.1, 0.2, 0.7], np.float32), np.array([200, 100, 3], np.uint8)
        self.count, self.total, self.seen, self.action = 0, 0.0, False, None
        self.listed, self.queue = [1, 2], collections.deque()
        self.out = np.zeros(40)

def normalise(p):
    p /= p.sum()

def add_to(p, amount):
    p += amount
    return p

def same(p):
    return p

def larger(a, b):
    if a.sum() > b.sum():
        return a
    return b

def doubled_if(p, condition):
    if condition:
        p = 2 * p
    return p

def counted(counts=np.zeros(1)):
    counts[0] += 1
    return counts[0]

def always_raises():
    raise ValueError("never")

def both_ways(m, r, x, i, rng):
    result = f(m, r, x, i, rng)
    if isinstance(result, np.ndarray):
        m.out[0] = len(result)
        m.out[1 : 1 + len(result)] = result
    else:
        m.out[1] = result

def f(m, r, x, i, rng):
"""
FIRST_LINE = MODULE.count("\n") + 1
# The length of `r` is not fixed in the code, as that of a target's rewards is not.
ORDINARY = ([0.5, 2.0, -1.0], 1.0, 1)


class Program:
    def __init__(self, body):
        self.body = body
        # Each text gets a file of its own, since Python keeps what it has read of a file.
        self.file = Path(f"mine_{abs(hash(body))}.py").resolve()
        self.file.write_text(MODULE + textwrap.indent(body, "    ") + "\n")
        self.names = runpy.run_path(str(self.file))

    def _arguments(self, inputs):
        r, x, i = inputs
        return self.names["Memory"](), np.array(r, float), x, i, np.random.default_rng(1)

    def _outcome(self, function, inputs):
        """The error, or every number that the call could have changed."""
        memory, r, _, _, rng = arguments = self._arguments(inputs)
        try:
            function(*arguments)
        except Exception as error:
            return error
        numbers = [value for value in vars(memory).values() if isinstance(value, np.ndarray | np.generic | int | float)]
        return np.concatenate([np.ravel(value) for value in (*numbers, r, rng.random())])

    def in_python(self, inputs=ORDINARY):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", np.exceptions.ComplexWarning)
            return self._outcome(self.names["both_ways"], inputs)

    def in_machine_code(self, inputs=ORDINARY):
        found = self._outcome(compiled(self.names["both_ways"]), inputs)
        if isinstance(found, Exception):
            assert isinstance(found, InputError), f"{found!r} for\n{self.body}"
            assert f"{self.file.name}, line " in str(found)
        return found

    def result(self):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self.names["f"](*self._arguments(ORDINARY))

    def refusal(self):
        """The message, if it is refused before it runs."""
        try:
            check(self.names["both_ways"], *self._arguments(ORDINARY))
        except InputError as error:
            assert f"{self.file.name}, line " in str(error)
            return str(error)
        return None

    def compare(self, inputs=ORDINARY):
        """Fails if the compiled code gives anything that Python does not. Otherwise it says how the two ended."""
        expected, found = self.in_python(inputs), self.in_machine_code(inputs)
        context = f"with {inputs} in\n{self.body}"
        if isinstance(expected, Exception):
            assert isinstance(found, Exception), f"only Python raises {expected!r} {context}"
            return "both raise"
        if isinstance(found, Exception):
            return f"stopped: {found}"
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=context)
        return "equal"
