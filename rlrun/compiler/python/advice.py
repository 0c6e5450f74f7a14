"""What to write in place of common Python that cannot be compiled."""

import ast
import math

import numpy as np

# The keys are kinds of syntax, functions, and the names of methods that come bound to their objects.
_INSTEAD: dict[object, str] = {
    ast.FunctionDef: "Move the function out to the top level of the file",
    ast.Lambda: "Write a function with def at the top level of the file, or use np.argmax in place of a `key`",
    ast.Match: "Write `if` and `elif`",
    divmod: "Write x // y and x % y",
    map: "Write [f(x) for x in v]",
    sorted: "Write np.sort(v)",
    math.hypot: "Write math.sqrt(x**2 + y**2)",
    math.radians: "Write x * math.pi / 180",
    np.allclose: "Write np.all(np.isclose(u, v))",
    np.arctan: "Write np.arctan2(x, 1)",
    np.argpartition: "Write np.argsort(v)",
    np.argwhere: "Write np.flatnonzero(v)",
    np.array_equal: "Write np.all(u == v)",
    np.deg2rad: "Write x * np.pi / 180",
    np.diff: "Write v[1:] - v[:-1]",
    np.divide: "Write x / y",
    np.hstack: "Write np.concatenate((u, v))",
    np.hypot: "Write np.sqrt(x**2 + y**2)",
    np.logaddexp: "Write np.maximum(x, y) + np.log1p(np.exp(-abs(x - y)))",
    np.mod: "Write x % y",
    np.partition: "Write np.sort(v)",
    np.roll: "Write np.concatenate((v[-k:], v[:-k]))",
    np.round: "Write np.rint(x), or np.rint(100 * x) / 100 for two decimals",
    np.random.Generator.binomial: "Write np.sum(rng.random(n) < p)",
    np.random.Generator.dirichlet: "Write rng.gamma(alpha), and divide it by its sum",
    np.random.Generator.permutation: "Write np.argsort(rng.random(n))",
    np.random.Generator.poisson: "Add up draws of rng.exponential() in a loop, and count the sums that are below lam",
    "list.append": "Write a comprehension, or fill np.zeros(n)",
    "ufunc.reduce": "Write a loop, or for logaddexp v.max() + np.log(np.exp(v - v.max()).sum())",
}


def refusal(name: str, refused: object) -> TypeError:
    """The error for a function or a kind of syntax that the compiler does not have."""
    instead = _INSTEAD.get(refused, _INSTEAD.get(name))
    if instead:
        return TypeError(f"{name} cannot be compiled. {instead}. Or use engine=numpy")
    return TypeError(f"{name} cannot be compiled. See docs/compiled-python.md for what can, or use engine=numpy")
