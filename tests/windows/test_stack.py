"""Windows grows a thread's stack one page at a time, so code that needs many pages must touch each in turn."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from rlrun.compiler import compiled
from rlrun.compiler.python.builder import MAX_ARRAY_ON_STACK

LENGTH = MAX_ARRAY_ON_STACK // 8


def shifted(values, places):
    """Its result is an array on the stack, of half a page."""
    result = np.zeros(LENGTH)
    for index in range(LENGTH):
        result[places[index]] = values[index] + 1
    return result


def shifted_four_times(values, places):
    return shifted(shifted(shifted(shifted(values, places), places), places), places)


def total(values, places):
    first = shifted_four_times(values, places)
    second = shifted_four_times(first, places)
    third = shifted_four_times(second, places)
    return shifted_four_times(third, places) @ third + first @ second


def test_code_with_many_arrays_on_the_stack_runs_in_a_new_thread():
    arguments = (np.arange(LENGTH, dtype=float), np.roll(np.arange(LENGTH), 1))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(compiled(total), *arguments).result() == total(*arguments)
