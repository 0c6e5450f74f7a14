"""Compiled code against the same functions in plain Python."""

import copy
import math
from typing import NamedTuple

import numpy as np
import pytest

from rlrun import InputError
from rlrun.compiler import Constant, compiled, in_python

SCALE = 2.0


class Pair(NamedTuple):
    left: float
    right: np.ndarray


class Box:
    size: Constant[int]

    def __init__(self, size):
        self.size, self.count, self.total, self.seen = size, 0, 0, False
        self.table = np.random.default_rng(size).normal(size=(3, size))
        self.rng = np.random.default_rng(1)
        self.out = np.zeros(size)

    @property
    def first(self):
        return self.table[0]


def arithmetic(box, a, b):
    return a // b + a % b + (a * 0.5) // b + a / b + abs(a) ** 2 + 2.0**b + (a & 3) + min(a, b, 1) + int(-a / 2)


def vectors(box, a, b):
    best = box.first == box.first.max()
    box.out[:] = np.where(best, np.exp(box.table[1]), -np.clip(box.table[2], -0.5, 0.5)) / best.sum()
    box.table[1] += np.sign(box.first) * np.arange(box.size)
    return box.table[0] @ box.table[1] + box.first.argmax() + box.first[1:].mean() + box.first[-1] + (~best).any()


def branches(box, a, b):
    total = 0
    for k in reversed(range(abs(a))):
        if k == 2:
            continue
        if 0 < k < b and not k % 2:
            break
        total += k * 0.5 if k > 3 or a < 0 else 1
    while total < 5:
        total = total * 2 + 1
    return total


def attributes(box, a, b):
    for _ in range(3):
        box.count += 1
        box.total += 0.25 * a
        box.seen = box.seen or a > 0
    return box.count


def _pair(values, a):
    if a < 0:
        return Pair(1, values * 2)
    return Pair(0.5, values)


def early_returns(box, a, b):
    previous = current = box.first.copy()
    for _ in range(3):
        previous, current = current.copy(), _pair(current, a).right + 1
    return _pair(previous - current, b).right.sum() * _pair(current, b).left


def swaps(box, a, b):
    old, new = box.first * 1, box.first * 2
    for _ in range(3):
        old, new = new, old
        a, b = b, a
    return (old - new).sum() + a


def random_numbers(box, a, b):
    box.out[:] = box.rng.normal(box.first, 2) + box.rng.uniform(-1, 1, box.size)
    return box.rng.random() + box.rng.standard_normal() * SCALE + math.sqrt(2)


@pytest.mark.parametrize("size", [4, 300])
@pytest.mark.parametrize("function", [arithmetic, vectors, branches, attributes, early_returns, swaps, random_numbers])
def test_compiled_code_does_what_python_does(function, size):
    for a, b in ((7, 3), (-7, 3), (7, -3), (0, 5)):
        plain, fast = Box(size), Box(size)
        assert compiled(function)(fast, a, b) == pytest.approx(function(plain, a, b), rel=1e-12)
        assert (fast.count, fast.total, fast.seen) == (plain.count, plain.total, plain.seen)
        assert fast.table == pytest.approx(plain.table, rel=1e-12)
        assert fast.out == pytest.approx(plain.out, rel=1e-12)
        assert fast.rng.random() == plain.rng.random()


def scaled(box):
    return SCALE * box.size


def test_code_is_not_reused_for_other_constants(monkeypatch):
    assert compiled(scaled)(Box(2)) == 4
    monkeypatch.setitem(globals(), "SCALE", 3)
    assert [compiled(scaled)(Box(size)) for size in (2, 5)] == [6, 15]


def counts_both(first, second):
    first.count += 1
    second.count += 1


def test_one_object_given_twice_stays_one():
    box = Box(2)
    for other in (copy.copy(box), box, copy.copy(box)):
        compiled(counts_both)(box, other)
    assert box.count == 4


def beyond(box, index):
    return box.out[index]


def test_an_index_out_of_range_names_its_line():
    assert compiled(beyond)(Box(4), -4) == 0
    with pytest.raises(InputError, match=rf"line {beyond.__code__.co_firstlineno + 1}: an index is out of range"):
        compiled(beyond)(Box(4), 4)


class Caller:
    def __init__(self):
        self.calls = []

    @in_python
    def note(self, number):
        self.calls.append(number)
        1 / (2 - number)


def calls_back(caller):
    for number in range(5):
        caller.note(number)


def test_a_callbacks_error_ends_the_loop():
    caller = Caller()
    with pytest.raises(ZeroDivisionError):
        compiled(calls_back)(caller)
    assert caller.calls == [0, 1, 2]
