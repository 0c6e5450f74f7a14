"""A refusal says what to write, and what it says compiles and gives the same result."""

import numpy as np
import pytest

from tests.compiler.both_ways import Program

NAMES = "u, v, A, y, k = m.u, m.v, m.table, 2.5, i\na, b, pairs = 1, 2.5, [(0, 2), (1, 2.5)]\n"
EQUIVALENTS = [
    ("sorted(v)", "np.sort(v)"),
    ("math.hypot(x, y)", "math.sqrt(x**2 + y**2)"),
    ("math.radians(x)", "x * math.pi / 180"),
    ("np.allclose(u, v)", "np.all(np.isclose(u, v))"),
    ("np.arctan(x)", "np.arctan2(x, 1)"),
    ("np.diff(v)", "v[1:] - v[:-1]"),
    ("np.hstack((u, v))", "np.concatenate((u, v))"),
    ("np.logaddexp(x, y)", "np.maximum(x, y) + np.log1p(np.exp(-abs(x - y)))"),
    ("np.logaddexp.reduce(v)", "v.max() + np.log(np.exp(v - v.max()).sum())"),
    ("np.roll(v, k)", "np.concatenate((v[-k:], v[:-k]))"),
    ("A @ v", "np.array([row @ v for row in A])"),
    ("(x, y) == (a, b)", "x == a and y == b"),
    ("(x, y) in pairs", "any(x == a and y == b for a, b in pairs)"),
]


@pytest.mark.parametrize(("written", "advised"), EQUIVALENTS)
def test_what_a_refusal_advises_gives_the_same_result(written, advised):
    refused = Program(f"{NAMES}return {written}")
    assert advised in refused.refusal()

    rewritten = Program(f"{NAMES}return {advised}")
    assert rewritten.compare() == "equal"
    np.testing.assert_allclose(rewritten.result(), refused.result())


@pytest.mark.parametrize(
    ("body", "advised"),
    [
        ("m.action = i", "starts as None. Start it as a number in __init__"),
        ("m.count = None", "In place of None, use a number"),
        ("dx, dy = [(0, 1), (1, 0)][i]", "a table that is made outside the function"),
        ("p = [0.0] * 4\np[i] = 1", "make a vector with np.array or np.zeros"),
        ("return m.v.max(axis=0)", "Leave it out for a vector"),
        ("a, b = map(int, r[:2])", "[f(x) for x in v]"),
        ("return rng.poisson(4)", "rng.exponential()"),
        ("def inner():\n    pass", "top level of the file"),
        ("out = []\nout.append(x)", "Write a comprehension"),
    ],
)
def test_a_refusal_says_what_to_write(body, advised):
    assert advised in Program(body).refusal()
