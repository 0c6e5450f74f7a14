"""The task in Python of docs/own-task.md."""

from pathlib import Path

import numpy as np
import pytest

from tests.docs.pages import save_files_of
from tests.helpers import ROOT, run


@pytest.fixture(autouse=True)
def manual_files(in_empty_folder):
    save_files_of((ROOT / "docs" / "own-task.md").read_text(encoding="utf-8"))


def test_the_functions_arguments_sweep():
    summary = run(config_dir="mine", task="chain", task__length=[4, 6], metrics=["greedy_value"], runs=2).summary
    assert summary.final.tolist() == pytest.approx([0.9**2, 0.9**4])


def test_a_control_task_needs_no_protocol():
    Path("mine/task/chain.yaml").write_text("_target_: chain.py:chain\n")
    assert run(config_dir="mine", task="chain", runs=2).curves.episode.max() == 500


RANDOM_TASK = """
import random
import numpy as np
import rlrun

BONUS = np.random.random()

def chain():
    rewards = [[BONUS + np.random.random() + random.random()], [0]]
    return rlrun.MDP([[[0, 1]], [[0, 0]]], rewards, gamma=1, start=[1, 0], terminal=[1]).build()
"""


def test_a_task_that_draws_from_the_global_generators_is_always_the_same():
    Path("mine/task/chain.py").write_text(RANDOM_TASK)
    keys = {"config_dir": "mine", "task": "chain", "metrics": ["return"], "episodes": 2, "out": "out", "plots": False}
    first = run(runs=1, **keys).summary.auc.item()
    np.random.seed(5)
    assert run(runs=2, **keys).runs.auc.tolist() == [first, first]
    assert np.random.random() == np.random.RandomState(5).random()
