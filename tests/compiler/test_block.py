"""A block's rows behave as separate copies of its arguments would in Python, and go on from what was saved."""

import copy
from functools import partial

import numpy as np
import pytest

from rlrun.compiler import compiled, in_python
from rlrun.compiler.python.block import MAX_BYTES, Block
from rlrun.compiler.python.generators import go_to_place
from rlrun.errors import InputError
from rlrun.values import read_only


class Walker:
    """It has each kind of state: numbers that change their kind, views of one array, a tuple's array, a generator."""

    def __init__(self, seed=0, room=4):
        self.rng = np.random.default_rng(seed)
        self.same_rng = self.rng
        self.total = 0
        self.has_moved = False
        table = np.arange(1.0, 7.0)
        self.front = table[:4]
        self.back = table[2:]
        self.parts = (np.zeros(room),)
        self.weights = read_only(np.array([0.5, 0.25]))
        self.mailbox = np.zeros(1)

    def walk(self):
        self.total += self.rng.random() * self.weights[0] + self.same_rng.integers(7) + self.rng.normal()
        self.has_moved = True
        self.front[3] += self.total
        self.mailbox[0] = self.back[1]
        self.double_the_mail()
        self.parts[0][0] += self.mailbox[0]

    @in_python
    def double_the_mail(self):
        self.mailbox *= 2

    def facts(self):
        return [self.total, self.has_moved, *self.front, *self.back, self.parts[0][0], self.rng.bit_generator.state]


def walked(seed, times):
    walker = Walker(seed)
    for _ in range(times):
        walker.walk()
    return walker.facts()


def test_each_row_does_what_its_own_copy_does_in_python():
    template = Walker()
    block = Block(Walker.walk, (template,), most_rows=3)
    for row in (1, 2):
        block.seed(row, template.rng, partial(np.random.default_rng, row))
    for _ in range(3):
        block.run()
    for row in range(3):
        block.load(row)
        assert template.facts() == walked(row, 3)


def test_a_row_goes_on_from_a_saved_one_even_with_longer_arrays():
    first = Block(Walker.walk, (Walker(5),))
    first.run()
    state = copy.deepcopy(first.saved(0))
    assert not any("weights" in path for path in state)

    template = Walker()
    second = Block(Walker.walk, (template,), most_rows=2)
    assert second.can_restore(state)
    second.restore(1, state)
    second.run()
    second.load(1)
    assert template.facts() == walked(5, 2)
    assert Block(Walker.walk, (Walker(room=9),)).can_restore(state)
    assert not Block(Walker.walk, (Walker(room=2),)).can_restore(state)


def test_a_large_template_is_its_own_only_row():
    template = Walker(room=MAX_BYTES // 8)
    block = Block(Walker.walk, (template,), most_rows=4)
    block.run()
    assert block.rows == 1
    assert template.parts[0][0] == walked(0, 1)[-2]


def draw_at(rng, place):
    go_to_place(rng, place)
    return rng.integers(1000) + rng.random()


def test_a_generators_place_decides_its_numbers_whatever_it_has_drawn():
    used = np.random.default_rng(3)
    used.integers(5, size=7)
    for place in (1, 2, 10**7):
        assert compiled(draw_at)(used, place) == draw_at(np.random.default_rng(3), place)


def test_neighbouring_places_give_independent_uniform_numbers():
    rng = np.random.default_rng(0)
    count = 4000
    numbers = np.zeros((count, 2))
    for place in range(count):
        go_to_place(rng, 1000 * (place + 1))
        numbers[place] = rng.random(2)
    assert np.abs(numbers.mean(axis=0) - 0.5).max() < 4 * np.sqrt(1 / 12 / count)
    correlations = np.corrcoef(np.hstack([numbers[:-1], numbers[1:]]).T)
    assert np.abs(correlations - np.eye(4)).max() < 4 / np.sqrt(count)


class OldFashioned:
    def __init__(self):
        self.rng = np.random.Generator(np.random.MT19937(0))

    def draw(self):
        return self.rng.random()


def test_another_kind_of_generator_is_refused():
    with pytest.raises(InputError, match="default_rng"):
        compiled(OldFashioned.draw)(OldFashioned())
