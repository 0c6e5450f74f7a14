"""A user's metric can read the learned values, the true ones, and how much each counts."""

import numpy as np
import pytest

import rlrun


def own_rmsve(values, true_values, state_weights):
    return np.sqrt(np.sum(state_weights * (values - true_values) ** 2))


@pytest.mark.parametrize(
    "keys",
    [
        {"task": "collision", "learner": "td", "alpha": [0.01, 0.1]},
        {"task": "rooms", "learner": "td"},
        {"task": "random_walk", "learner": "lstd"},
        {"task": "rooms", "learner": "td", "network": "mlp", "network.hidden": [4]},
        {"task": "mountain_car_prediction", "learner": "td", "task.measured_states": 20, "measure_every": 2},
        {"task": "cliff", "agent.evaluate_every": 50},
        {"task": "max_bias", "exploration": "bootstrapped", "exploration.heads": 3, "agent.evaluate_every": 50},
    ],
)
def test_a_metric_that_reads_the_true_values_can_work_out_rmsve(keys):
    results = rlrun.run(steps=200, every=50, runs=2, fresh_runs=0, metrics=["rmsve", own_rmsve], **keys)
    curves = results.curves.groupby("metric")["mean"]
    assert curves.get_group("own_rmsve").tolist() == pytest.approx(curves.get_group("rmsve").tolist(), rel=1e-9)


def test_a_metric_cannot_read_true_values_where_there_are_none():
    with pytest.raises(rlrun.InputError, match="own_rmsve reads values, but this task has no finite model"):
        rlrun.run(task="cartpole", metrics=[own_rmsve])
