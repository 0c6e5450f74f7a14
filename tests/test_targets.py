"""The return targets on arrays, worked out by hand."""

import pytest

from rlrun import targets

Q = [[10, 4], [20, 8], [40, 16]]


def test_returns_run_backward_from_the_end():
    assert targets.n_step_q([1, 2, 3], [0.5, 0.5, 0], Q).tolist() == [2.75, 3.5, 3]


def test_one_step_targets():
    assert targets.one_step_q([1, 2, 3], 0.5, Q).tolist() == [6, 12, 23]
    assert targets.sarsa([1, 2, 3], 0.5, Q, [1, 0, 1]).tolist() == [3, 12, 11]
    assert targets.expected_sarsa([1, 2, 3], 0.5, Q, [0.5, 0.5]).tolist() == [4.5, 9, 17]
    assert targets.double_q([1], 0.5, [[0, 1]], [[10, 4]]).tolist() == [3]


def test_a_rollout_runs_to_its_blocks_end_and_a_sliding_window_for_n_steps():
    assert targets.n_step_q([1, 2, 3], 0.5, Q, n=2).tolist() == [7, 12, 23]
    assert targets.n_step_q([1, 2, 3], 0.5, Q, n=2, window="sliding").tolist() == [7, 13.5, 23]


def test_a_time_limit_bootstraps_and_no_window_crosses_it():
    assert targets.n_step_q([1, 2, 3], 0.5, Q, truncated=[0, 1, 0]).tolist() == [7, 12, 23]


def test_termination_wins_over_a_time_limit():
    assert targets.n_step_q([1, 2, 3], [0.5, 0, 0.5], Q, truncated=[0, 1, 0]).tolist() == [2, 2, 23]


def test_a_cut_window_stops_before_a_non_greedy_action():
    assert targets.n_step_q([1, 2, 3], [0.5, 0.5, 0], Q, next_actions=[1, 0, 0]).tolist() == [6, 3.5, 3]


def test_advantage_is_the_return_less_the_value():
    assert targets.advantage([1, 2], 0.5, v=[1, 5], v_next=[5, 8]).tolist() == [3, 1]


def test_arrays_of_other_lengths_are_refused():
    with pytest.raises(ValueError, match="one length"):
        targets.one_step_q([1, 2], 0.5, Q)
