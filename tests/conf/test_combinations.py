"""Every learner, exploration and target that fit together, run for a few steps. New options join by themselves."""

import itertools
from collections import defaultdict

import numpy as np
import pytest

from rlrun import InputError
from rlrun.config.files import Catalog
from rlrun.config.layers import Layer, Source
from rlrun.config.options import Options
from rlrun.config.resolve import Resolver
from rlrun.modes import Mode
from rlrun.problems.factory import ProblemFactory
from rlrun.seeds import Run

GROUPS = ("learner", "exploration", "target")
FINITE = {"task": "random_mdp", "task.states": 4, "task.actions": 2, "task.features": "tabular", "steps": 16}
CONTINUOUS = {"task": "pendulum", "task.tilings": 2, "task.tiles": 2, "task.max_steps": 8, "episodes": 2}
MEASURED = {
    Mode.PREDICTION: FINITE | {"metrics": ["rmsve"]},
    Mode.ACTION_VALUES: FINITE | {"metrics": ["rmsve"], "task.max_steps": 10, "agent.evaluate_every": 16},
    Mode.DISCRETE_ACTOR: FINITE
    | {"metrics": ["return", "greedy_value"], "task.max_steps": 10, "every": 10, "agent.evaluate_every": 16},
    Mode.CONTINUOUS_ACTOR: CONTINUOUS | {"metrics": ["return"], "exploration.epsilon": 1},
}


def curves(options, factory, mode, choices, engine):
    keys = MEASURED[mode] | dict(zip(GROUPS, choices, strict=True)) | {"engine": engine, "lmbda": 0}
    (job,) = Resolver([[Layer(keys, Source.COMMAND)]], options, factory.builder, only=mode).resolve().jobs
    problem = factory.problem(job)
    problem.check(job.settings)
    (outcome,) = problem.run(job.settings, [Run(0, 0)], np.zeros(1, bool))
    return np.concatenate([scores.curve[0] for scores in outcome.scores.values()])


@pytest.mark.parametrize("mode", Mode)
def test_every_combination_runs_or_is_refused_with_advice(mode):
    """Enough of them to have each exploration and target are compiled too, and must give the same numbers."""
    options = Options(Catalog())
    factory = ProblemFactory(options.code)
    names = [[one.name for one in options.all(group) if mode in one.modes] for group in GROUPS]
    found, learners_of = {}, defaultdict(list)
    for learner, *pair in itertools.product(*names):
        try:
            found[learner, *pair] = curves(options, factory, mode, (learner, *pair), "numpy")
        except InputError as error:
            assert " Use " in str(error), (learner, *pair)
            continue
        assert np.isfinite(found[learner, *pair]).all(), (learner, *pair)
        learners_of[*pair,].append(learner)
    assert {choices[0] for choices in found} == set(names[0])
    assert set(learners_of) == set(itertools.product(*names[1:]))

    _, explorations, targets = names
    for index in range(max(len(explorations), len(targets))):
        pair = explorations[index % len(explorations)], targets[index % len(targets)]
        choices = learners_of[pair][index % len(learners_of[pair])], *pair
        assert curves(options, factory, mode, choices, "auto") == pytest.approx(found[choices], rel=1e-9), choices
