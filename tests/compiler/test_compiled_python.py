"""What a researcher would write in an exploration or a target, compiled and in plain Python."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from rlrun import InputError
from rlrun.compiler import check, compiled

MODULE = """
import math, random
import numpy as np
from scipy.special import softmax

SHARED, RNG = np.zeros(4), np.random.default_rng(0)

class Memory:
    of_class = np.zeros(4)

    def __init__(self):
        self.q, self.table = np.array([1.5, -2.0, 1.5, 0.25]), np.arange(6.0).reshape(2, 3)
        self.listed, self.named = [0, 0], {{}}

OBJECT = Memory()

def function(memory, r, k, rng, out):
    q, table = memory.q, memory.table
{lines}
"""
# `q` has a length that is fixed in the code, and `r` has not. The last line of each gives a number or a vector.
WRITTEN = {
    "vectors": [
        "np.zeros(len(r)) + np.ones(r.shape) + np.full_like(r, 2.5) + np.ones_like(r) + np.arange(1, len(r) + 1)",
        "np.eye(len(q))[k] + np.zeros_like(q > 0, dtype=float) + np.asarray([1, 2, 3, 4], float)",
        "np.append(1, np.cumprod(r)[:-1]) @ np.cumsum(r) + np.concatenate(([1], q, r)).std()",
        "np.sort(q) + np.argsort(r)[0] + np.argmin(r) + np.linalg.norm(r) + np.count_nonzero(q > 0) + r.var()",
        "table.sum() + table.max() + table.size + table.mean() + np.prod(r) + max(r) + np.max(k)",
        "np.power(2.0, q) + np.square(q) + np.log2(abs(q)) + np.clip(q, 0, None) + np.isclose(q, q.max())",
        "round(r[0] + 2) + round(2.5 * k) + math.ceil(r[0]) + np.float64(k) + (k in (1, 2)) + (3 not in r) * 10",
        "1 * np.logical_and(q > 0, np.logical_not(np.isnan(q))) + np.logical_or(np.isinf(q), q < 0) * 2",
    ],
    "indexing": [
        "np.flatnonzero(q == q.max()) + np.where(q == q.max())[0] + q[q > 0].sum()",
        "q[q > 1] = 0.5; q[q < 0] += k; q[np.arange(2) + 2] = r[:2]; q[np.array([-1, 0, 1, 2])]",
        "q[1:] = q[:-1]; q[1:] += q[:-1]; table.fill(k); q + table[1, 2]",
        "r[:10].sum() + r[7:].sum() + len(r[2:1]) + r[-10:].sum() + r[::-1][0] + q[3:3].sum()",
        "q[rng.integers(4)] += 100; q",
    ],
    "loops": [
        "sum(0.5**t * x for t, x in enumerate(r)) + max([x for x in q if x < 1]) + sum(t for t in range(k, 9, 3))",
        "np.array([x * y for x, y in zip(r, reversed(q))]) + np.mean([t for t in range(len(r))])",
        "G = 0\nfor x, y in reversed(list(zip(r, q))):\n    G = x + y * G\nG",
        "G = 0\nfor t, x in enumerate(q, 1):\n    if x < 0:\n        break\n    G += t * x\nG",
    ],
    "chance": [
        "rng.integers(2, 9, size=4) + rng.integers(5) + rng.choice(4) + rng.choice(r) + rng.choice([0, 10, 20])",
        "rng.choice(np.flatnonzero(q == q.max())) + rng.choice(4, p=abs(q) / abs(q).sum())",
        "rng.beta(abs(q), 2) + rng.gamma(2, size=4) + rng.gumbel(size=len(q)) + rng.exponential(2)",
        "rng.zipf(2) + rng.geometric(0.1) + rng.normal(size=q.shape)",
    ],
}


def loaded(*snippets):
    lines = []
    for row, snippet in enumerate(snippets):
        *steps, result = snippet.replace("; ", "\n").splitlines()
        lines += [*steps, f"found_{row} = {result}"]
        lines.append(f"out[{row}, : len(found_{row}) if isinstance(found_{row}, np.ndarray) else 1] = found_{row}")
    Path("mine.py").write_text(MODULE.format(lines="\n".join(f"    {line}" for line in lines)))
    return runpy.run_path("mine.py")


def arguments(names, r=(0.5, 2.0, -1.0), seed=0):
    return names["Memory"](), np.array(r), 1, np.random.default_rng(seed), np.zeros((10, 8))


@pytest.mark.parametrize("kind", WRITTEN)
def test_compiled_code_gives_what_python_gives(kind):
    names = loaded(*WRITTEN[kind])
    for seed, r in enumerate([(0.5, 2.0, -1.0), (3.0, 1.0), (4.0, 3.0, 2.0, 1.0, 5.0)]):
        plain, fast = arguments(names, r, seed), arguments(names, r, seed)
        names["function"](*plain)
        compiled(names["function"])(*fast)
        assert plain[-1][: len(WRITTEN[kind])].any(axis=1).all()
        np.testing.assert_allclose(fast[-1], plain[-1], rtol=1e-12)
        assert fast[-2].random() == plain[-2].random()


@pytest.mark.parametrize(
    ("snippet", "message"),
    [
        ("softmax(q)", "softmax cannot be compiled. See docs/compiled-python.md"),
        ("np.median(q)", "median cannot be compiled"),
        ("print(q)", "print cannot be compiled"),
        ("np.random.rand()", "Use the argument `rng`"),
        ("random.random()", "Use the argument `rng`"),
        ("random.randint(0, 3)", "Use the argument `rng`"),
        ("np.random.default_rng().random()", "Use the argument `rng`"),
        ("RNG.random()", "Use the argument `rng`"),
        ("table.max(axis=1)", "unexpected keyword argument 'axis'"),
        ("np.max(q, 0)", "cannot be compiled with these arguments"),
        ("math.log(k, 2)", "cannot be compiled with these arguments"),
        ("sum(table)", "would go by rows"),
        ("table @ r", "one row at a time"),
        ("np.zeros((2, 2))", "must be a vector"),
        ("SHARED[k] += 1; 0", "all runs would share it"),
        ("memory.of_class[k] += 1; 0", "all runs would share it"),
        ("OBJECT.q[k] = 1; 0", "all runs would share it"),
        ("memory.listed[k] += 1; 0", "NumPy array"),
        ("memory.named[k]", "NumPy array"),
        ("memory.q = 2 * q; 0", r"write .q\[:\] ="),
        ("[k].append(k)", "append"),
        ("(lambda: 1)()", "Lambda"),
    ],
)
def test_what_cannot_be_compiled_is_refused_with_its_line(snippet, message):
    names = loaded(snippet)
    with pytest.raises(InputError, match=rf"mine.py, line 19: .*{message}"):
        check(names["function"], *arguments(names))


@pytest.mark.parametrize(
    ("snippet", "message"),
    [
        ("r[3:].max()", "an empty vector"),
        ("q[np.arange(9)].sum()", "out of range"),
        ("q[r > 0]", "lengths"),
        ("rng.zipf(k)", "out of its range"),
        ("np.zeros(k * 10**6).sum()", "from 0 to 16,384"),
    ],
)
def test_a_fault_at_run_time_names_its_line(snippet, message):
    names = loaded(snippet)
    with pytest.raises(InputError, match=rf"mine.py, line 19: .*{message}"):
        compiled(names["function"])(*arguments(names))
