"""The tutorials in docs/own-exploration.md and docs/own-target.md, followed to the letter."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import rlrun
from tests.docs.pages import blocks_of, save_files_of
from tests.helpers import ROOT, assert_same_numbers, curve, finished, planned, run, shell

PAGES = "".join((ROOT / "docs" / f"own-{name}.md").read_text(encoding="utf-8") for name in ("exploration", "target"))
SHELL_BLOCKS = "".join(block.code for block in blocks_of(PAGES) if block.language == "sh")
FADING, Q_SIGMA, CAPPED = (
    Path(f"mine/{name}.py") for name in ("exploration/fading", "target/q_sigma", "target/capped")
)
CLIFF = {"config_dir": "mine", "task": "cliff", "runs": 2, "episodes": 5, "task.max_steps": 40, "metrics": ["return"]}
COLLISION = {"config_dir": "mine", "task": "collision", "learner": "td", "runs": 2, "steps": 200}
PLAIN = {"engine": "numpy"}


@pytest.fixture(autouse=True)
def tutorial_files(in_empty_folder):
    save_files_of(PAGES)


def edit(path, old, new):
    """Returns the number of the line."""
    text = path.read_text(encoding="utf-8")
    path.write_text(text.replace(old, new), encoding="utf-8")
    return text[: text.index(old)].count("\n") + 1


@pytest.mark.parametrize("line", re.findall(r"^rlrun (.*)$", SHELL_BLOCKS, re.MULTILINE))
def test_the_tutorials_commands_run(cli, line):
    cli(*shlex.split(line), "plots=false")


@pytest.mark.parametrize("keys", [CLIFF, COLLISION], ids=["control", "prediction"])
def test_an_exploration_takes_effect(keys):
    uniform, fading = curve(exploration="fading", exploration__power=[0, 0.5], **keys)
    assert uniform == pytest.approx(curve(exploration="epsilon_greedy", exploration__epsilon=1, **keys, **PLAIN)[0])
    assert fading != pytest.approx(uniform)
    assert fading == pytest.approx(curve(exploration="fading", **keys, **PLAIN)[0])


def test_each_run_has_a_memory_of_its_own_that_sees_every_step():
    """Half of the random actions go left, and each episode visits the start once."""
    edit(FADING, "greedy / greedy.sum()", "np.eye(len(allowed))[1 + state]")
    left = curve(config_dir="mine", task="max_bias", exploration="fading", episodes=4, runs=2000, metrics=["left"])[0]
    assert left == pytest.approx(0.5 / np.sqrt([1, 2, 3, 4]), abs=4 * 0.5 / np.sqrt(2000))


def test_an_exploration_that_draws_gives_the_same_numbers_in_plain_python():
    keys = CLIFF | {"exploration": "repeating"}
    assert curve(**keys) == pytest.approx(curve(**keys, **PLAIN))
    with pytest.raises(rlrun.InputError, match="cannot be asked about a state that the agent is not in"):
        run(target="expected_sarsa", **keys)


def test_the_count_bonus_is_that_of_the_observations_so_far():
    """Replay keeps all the steps. The run is evaluated 20 times, which must add nothing to the counts."""
    keys = {"config_dir": "mine", "task": "cartpole", "exploration": "curious", "steps": 300, "target": "one_step_q"}
    part = planned(agent__replay=1, **keys)
    (training,) = finished(part.problem, part.settings)
    assert training.trial.agent.behavior.memory.visits.sum() == 300
    steps = training.trial.agent.window.steps[:300]
    limits = np.array([2.4, 3.0, 0.21, 3.5])
    cells = (steps["observation"][:, :, None] >= limits[:, None] * np.linspace(-1, 1, 7)[1:-1]).sum(axis=2)
    pairs = np.column_stack([cells, steps["action"]]).tolist()
    counts = [pairs[: time + 1].count(pair) for time, pair in enumerate(pairs)]
    assert max(counts) > 1
    assert steps["reward"] == pytest.approx(1 + 0.5 / np.sqrt(counts))


def test_the_bonus_and_munchausen_give_the_same_numbers_on_a_network_in_plain_python():
    keys = {"config_dir": "mine", "task": "cartpole", "network": "mlp", "steps": 60, "runs": 1, "agent.warmup": 0}
    keys |= {"metrics": ["td_error"], "agent.target_period": 20, "agent.batch": 4, "agent.train_every": 1}
    keys |= {"exploration": "curious", "target": "munchausen"}
    assert curve(**keys) == pytest.approx(curve(**keys, **PLAIN), rel=1e-3)


@pytest.mark.parametrize(("tau", "alpha"), [(1, 0), (1, 0.6), (1e-9, 0)])
def test_munchausens_fixed_point_is_soft_q_at_a_lower_temperature_with_wider_gaps(tau, alpha):
    """The task is deterministic, and one state lacks an action. At a step size of 1, learning is value iteration."""
    rewards = np.random.default_rng(0).normal(size=(3, 3))
    next_states = np.array([[1, 2, 0], [0, 3, 2], [3, 1, 0]])
    transitions = np.zeros((4, 3, 4))
    transitions[:3] = np.eye(4)[next_states]
    transitions[1, 0] = 0
    task = rlrun.MDP(transitions, np.vstack([rewards, np.zeros(3)]), 0.5, [1, 0, 0, 0], terminal=[3])
    keys = {"target": "munchausen", "target.tau": tau, "target.alpha": alpha, "target.floor": -100}
    keys |= {"alpha": 1, "exploration.epsilon": 1, "agent.target_period": 20, "steps": 10_000, "runs": 1}
    results = run(config_dir="mine", task=task, **keys)
    agent = rlrun.agent(results, results.best.setting_id[0])

    rewards[1, 0] = -np.inf
    temperature = (1 - alpha) * tau
    v = np.zeros(4)
    for _ in range(100):
        soft_q = rewards + 0.5 * v[next_states]
        v[:3] = temperature * np.logaddexp.reduce(soft_q / temperature, axis=1)
    expected = v[:3, None] + (soft_q - v[:3, None]) / (1 - alpha)
    assert np.array([agent.values(state) for state in range(3)]) == pytest.approx(expected, abs=1e-9)


def test_q_sigma_at_0_is_tree_backup():
    keys = CLIFF | {"metrics": ["rmsve"], "target.n": 4}
    ours, sampled = curve(target="q_sigma", target__sigma=[0, 1], **keys)
    assert ours == pytest.approx(curve(target="tree_backup", target__lmbda=1, **keys, **PLAIN)[0], rel=1e-12)
    assert sampled != pytest.approx(ours)


def test_a_target_takes_effect_in_prediction():
    capped, free = curve(target="capped", target__cap=[2, 100], **COLLISION)
    assert free == pytest.approx(curve(target="n_step", **COLLISION, **PLAIN)[0])
    assert capped != pytest.approx(free)


def test_a_target_that_reads_no_ratio_is_weighted_by_their_product():
    edit(CAPPED, " rho, cap", " cap")
    edit(CAPPED, ", rho=min(cap, rho.prod())", "")
    assert curve(target="capped", **COLLISION, **PLAIN) == pytest.approx(curve(target="n_step", **COLLISION, **PLAIN))


def test_a_target_takes_effect_for_an_actor():
    keys = CLIFF | PLAIN | {"target.n": 3, "target.window": "sliding"}
    built_in = curve(target="advantage", **keys)[0]
    del keys["target.window"]
    assert curve(target="capped", **keys)[0] == pytest.approx(built_in, rel=1e-12)
    edit(CAPPED, "Return(reward,", "Return(-reward,")
    assert curve(target="capped", **keys)[0] != pytest.approx(built_in)


def test_no_exact_answer_is_given_for_an_unknown_target(cli):
    assert "a built-in target" in cli("analyze", "-cd", "mine", "target=capped", status=2)
    results = run(**COLLISION | PLAIN | {"learner": "gemetd", "target": "capped"})
    assert list(results.summary.metric) == ["rmsve"]
    assert list(results.detail(results.best.setting_id[0])["level_names"]) == ["least possible"]


def test_an_edit_takes_effect_in_a_resumed_folder():
    keys = CLIFF | {"exploration": "fading", "target": "q_sigma", "metrics": ["rmsve"], "out": "out"}
    scores = {run(**keys).summary.auc.item()}
    for change in ((FADING, "+= 1", "+= 9"), (Q_SIGMA, "c[t] *", "0 *")):
        edit(*change)
        scores.add(run(**keys).summary.auc.item())
    assert len(scores) == 3


def test_they_run_on_a_launcher():
    words = ("task=cliff", "exploration=fading", "target=q_sigma", "runs=2", "episodes=5", "metrics=[rmsve]")
    assert shell("-cd", "mine", *words, "hydra/launcher=joblib", "plots=false", "out=out").returncode == 0
    assert_same_numbers(rlrun.load("out"), rlrun.run(*words, config_dir="mine"))


def test_a_debugger_stops_in_them_and_sees_numbers(monkeypatch):
    edit(Q_SIGMA, "    correction = 0.0", "    breakpoint()\n    correction = 0.0")
    seen = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: seen.append(np.array(list(sys._getframe(1).f_locals["q_next"]))))
    run(target="q_sigma", **CLIFF, **PLAIN)
    assert seen[0].tolist() == np.zeros((4, 4)).tolist()


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        (FADING, "(greedy, allowed", "(gredy, allowed", "Did you mean greedy?"),
        (FADING, "memory: Visits", "memory", "annotated with the class"),
        (
            FADING,
            "np.zeros(states)",
            "np.zeros(state)",
            "Visits can take these by name: states, actions, observation_size, power",
        ),
        (FADING, "memory.counts[state]", "memory.count[state]", "count"),
        (FADING, "step.state", "step.sate", "The fields are state, action"),
        (FADING, "(1 + memory", "(np.random.rand() + memory", "Use the argument `rng`"),
        (Q_SIGMA, " -> ActionReturn", "", "needs `-> Return` or `-> ActionReturn`"),
        (Q_SIGMA, "pi, mu,", "pi, mu, v_next,", "reads v_next, but with -> ActionReturn it can read"),
        (Q_SIGMA, "q_next[t] +", "q_next[t:][0] +", "takes no slice"),
        (Q_SIGMA, "pi_next[t] @ q_next[t]", "np.median(q_next[t])", "the name np is not defined"),
    ],
)
def test_a_mistake_points_at_the_users_line(cli, path, old, new, message):
    line = edit(path, old, new)
    found = cli("-cd", "mine", "task=cliff", "exploration=fading", "target=q_sigma", status=2)
    assert f"{path.name}, line {line}:" in found
    assert message in found


@pytest.mark.parametrize(
    ("path", "old", "new", "keys", "message"),
    [
        (FADING, "(1 - epsilon)", "1", CLIFF, "do not sum to 1"),
        (FADING, "return epsilon *", "return np.argmax(greedy)  #", CLIFF, "a probability for each action"),
        (FADING, "return epsilon *", "return np.eye(2)[int(allowed[1])]  #", COLLISION, "cannot be learned"),
        (Q_SIGMA, "action=pi_next[0]", "action=4", CLIFF, "an action that the task does not have"),
        (Q_SIGMA, "action=pi_next[0]", "action=pi_next[0][:2]", CLIFF, "a probability for each action"),
        (Q_SIGMA, "action=pi_next[0]", "action=0, steps=9", CLIFF, "`steps` from 1"),
        (Q_SIGMA, "c[t] *", "c[t + 1] *", CLIFF, r"q_sigma.py, line 10: .*index"),
    ],
)
@pytest.mark.parametrize("engine", ["auto", "numpy"])
def test_a_wrong_result_ends_the_job(path, old, new, keys, message, engine):
    edit(path, old, new)
    with pytest.raises((rlrun.InputError, rlrun.JobsFailed), match=message):
        run(**{path.parent.name: path.stem}, engine=engine, **keys)
