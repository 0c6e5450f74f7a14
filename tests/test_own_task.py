"""The task in Python of docs/own-task.md."""

from pathlib import Path

import pytest

from tests.helpers import ROOT, run, save_files_of


@pytest.fixture(autouse=True)
def manual_files(in_empty_folder):
    save_files_of((ROOT / "docs" / "own-task.md").read_text(encoding="utf-8"))


def test_the_functions_arguments_sweep():
    summary = run(config_dir="mine", task="chain", task__length=[4, 6], metrics=["greedy_value"], runs=2).summary
    assert summary.final.tolist() == pytest.approx([0.9**2, 0.9**4])


def test_a_control_task_needs_no_protocol():
    Path("mine/task/chain.yaml").write_text("_target_: chain.py:chain\n")
    assert run(config_dir="mine", task="chain", runs=2).curves.episode.max() == 500
