"""Running statistics, against NumPy's."""

import numpy as np
import pytest

from rlrun.compiler import compiled
from rlrun.tasks.features.running import RunningStatistics


def standardize_each(statistics, rows, results):
    for index in range(len(rows)):
        statistics.add(rows[index])
        results[index] = statistics.standardized(rows[index])


@pytest.mark.parametrize("function", [standardize_each, compiled(standardize_each)], ids=["python", "compiled"])
def test_each_row_is_standardized_by_the_rows_so_far(function):
    # The second column's mean dwarfs its spread, which a sum of squares would lose. The third never changes.
    rows = np.random.default_rng(0).normal([3, 1e8, 7], [2, 1, 0], (50, 3))
    statistics, results = RunningStatistics(3), np.ones_like(rows)
    function(statistics, rows, results)

    assert not results[0].any()
    for count in range(2, len(rows) + 1):
        seen = rows[:count]
        expected = (seen[-1] - seen.mean(axis=0)) / np.sqrt(seen.var(axis=0, ddof=1) + 1e-8)
        np.testing.assert_allclose(results[count - 1], expected, atol=1e-6)
    np.testing.assert_allclose(statistics.variance(), rows.var(axis=0, ddof=1), atol=1e-6)
