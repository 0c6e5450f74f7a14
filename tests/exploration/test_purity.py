"""Whether an exploration may change its memory is told from its source."""

import numpy as np
import pytest

from rlrun.exploration.purity import may_change_memory


class Counts:
    def bonus(self, state):
        return 1 / self.n[state]

    def row(self, state):
        return self.n[state]

    def count(self, state):
        self.n[state] += 1


def bump(row):
    row[0] += 1


def reads(memory, state):
    mu = memory.n[state].copy()
    mu[0] = memory.bonus(state) + np.log(memory.n).sum()
    mu /= mu.sum()


def sets(memory, state):
    memory.time = state


def changes_a_view(memory, state):
    row = memory.row(state)
    row += 1


def calls_a_method(memory, state):
    memory.count(state)


def calls_a_helper(memory, state):
    bump(row=memory.n[state])


def fills(memory, state):
    memory.n.fill(0)


@pytest.mark.parametrize("function", [reads, sets, changes_a_view, calls_a_method, calls_a_helper, fills])
def test_reading_the_memory_is_told_from_changing_it(function):
    assert may_change_memory(function, Counts) == (function is not reads)
