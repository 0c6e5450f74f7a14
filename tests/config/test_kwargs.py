"""task.kwargs.NAME, the arguments of a Gymnasium environment."""

import gymnasium
import pytest

import rlrun
from tests.helpers import run
from tests.tasks.test_gym_faults import SHORT, Corridor, score

KEYS = SHORT | {"task": "gym", "task.id": "Paid-v0"}


@pytest.fixture(autouse=True)
def registered():
    gymnasium.register("Paid-v0", paid)
    yield
    del gymnasium.registry["Paid-v0"]


def paid(pay=1.0, extra=None, goal=(0, 0)):
    return Corridor(pay=lambda env: pay + sum(extra or []) + 100 * (goal == (1, 2)))


def test_kwargs_sweep_and_name_their_settings():
    summary = run(**KEYS, task__kwargs__pay=[2, 5]).summary
    assert dict(zip(summary["task.kwargs.pay"], summary.auc, strict=True)) == {2: 6, 5: 15}
    assert run("task.kwargs.pay=2,5", **KEYS).summary.setting_id.tolist() == summary.setting_id.tolist()
    others = [run(*given, **KEYS).summary.setting_id[0] for given in ([], ["task.kwargs.extra=null"])]
    assert len({*summary.setting_id, *others}) == 4


def test_a_list_is_a_value_unless_the_argument_takes_a_single_one():
    assert run("task.kwargs.extra=[1,2]", "task.kwargs.goal=[1,2]", **KEYS).summary.auc.item() == 3 * 104
    keys = KEYS | {"task.kwargs": {"pay": 0, "goal": (1, 2)}, "out": "x"}
    assert score(keys) == score(keys) == 300


def test_kwargs_come_from_yaml_and_a_study_can_leave_one_out(tmp_path):
    for name, text in {
        "task/mine.yaml": "_target_: rlrun.tasks.gym.gym\nid: Paid-v0\nkwargs:\n  extra: [10]\n",
        "experiment/both.yaml": "sweeps:\n- {task: mine}\n- {task: mine, task.kwargs.pay: 2}\n",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    summary = rlrun.run(experiment="both", config_dir=tmp_path, **SHORT).summary
    assert summary.auc.tolist() == [33, 36]
    assert summary["task.kwargs.pay"].fillna(0).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("task.is_slippery=false", "Did you mean task.kwargs.is_slippery?"),
        ("task.kwargs.is_slipery=false", "Did you mean task.kwargs.is_slippery?"),
        ("task.kwargs.is_slippery=no", "true or false"),
        ("task.kwargs.map_name=5x5", "cannot be made with task.kwargs.map_name=5x5"),
        ("task.kwargs.max_episode_steps=5", "task.max_steps"),
    ],
)
def test_a_wrong_argument_says_what_to_do(cli, given, advice):
    assert advice in cli("task=frozen_lake", given, "--dry-run", status=2)


def test_only_some_tasks_have_kwargs(cli):
    assert "frozen_lake" in cli("task=cliff", "task.kwargs.size=3", "--dry-run", status=2)


def test_a_lake_without_slips_is_solved_in_six_steps():
    results = run("task.kwargs.is_slippery=false", task="frozen_lake", runs=1, metrics=["greedy_value"])
    assert results.summary.final.item() == pytest.approx(0.99**5)


def test_a_stepped_table_is_reported(cli):
    assert "Taxi-v4 is stepped" in cli("task=taxi", "task.kwargs.fickle_passenger=true", "episodes=1", "--dry-run")
