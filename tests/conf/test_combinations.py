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
from tests.helpers import scores_in

FINITE = {"task": "random_mdp", "task.states": 4, "task.actions": 2, "task.features": "tabular", "steps": 16}
CONTINUOUS = {"task": "pendulum", "task.tilings": 2, "task.tiles": 2, "task.max_steps": 8, "episodes": 2}
MEASURED = {
    Mode.PREDICTION: FINITE | {"metrics": ["rmsve"]},
    Mode.ACTION_VALUES: FINITE | {"metrics": ["rmsve"], "task.max_steps": 10, "agent.evaluate_every": 16},
    Mode.DISCRETE_ACTOR: FINITE
    | {"metrics": ["return", "greedy_value"], "task.max_steps": 10, "every": 10, "agent.evaluate_every": 16},
    Mode.CONTINUOUS_ACTOR: CONTINUOUS | {"metrics": ["return"], "exploration.epsilon": 1},
}


class Trials:
    """Runs the combinations of one mode. They share the configs and the built task, which take longer than a run."""

    def __init__(self, mode):
        self.mode = mode
        self.options = Options(Catalog())
        self.factory = ProblemFactory(self.options.code)

    def names(self, group):
        return [one.name for one in self.options.all(group) if self.mode in one.modes]

    def curves(self, learner, exploration, target, engine):
        """The curves of one run, end to end."""
        keys = MEASURED[self.mode] | {"learner": learner, "exploration": exploration, "target": target}
        keys |= {"engine": engine, "lmbda": 0}
        if exploration == "bootstrapped":
            keys["exploration.heads"] = 3
        layers = [[Layer(keys, Source.COMMAND)]]
        (job,) = Resolver(layers, self.options, self.factory.builder, only=self.mode).resolve().jobs
        problem = self.factory.problem(job)
        problem.check(job.settings)
        return np.concatenate([scores.curve[0] for scores in scores_in(problem, job.settings).values()])


@pytest.mark.parametrize("mode", Mode)
def test_every_combination_runs_or_is_refused_with_advice(mode):
    """Enough of them to have each exploration and target are compiled too, and must give the same numbers."""
    trials = Trials(mode)
    learners = trials.names("learner")
    explorations = trials.names("exploration")
    targets = trials.names("target")
    found = {}
    learners_of = defaultdict(list)
    for choices in itertools.product(learners, explorations, targets):
        try:
            found[choices] = trials.curves(*choices, engine="numpy")
        except InputError as error:
            assert " Use " in str(error), choices
            continue
        assert np.isfinite(found[choices]).all(), choices
        learner, exploration, target = choices
        learners_of[exploration, target].append(learner)
    assert {learner for learner, _, _ in found} == set(learners)
    assert set(learners_of) == set(itertools.product(explorations, targets))

    for index in range(max(len(explorations), len(targets))):
        exploration = explorations[index % len(explorations)]
        target = targets[index % len(targets)]
        fitting = learners_of[exploration, target]
        choices = (fitting[index % len(fitting)], exploration, target)
        assert trials.curves(*choices, engine="auto") == pytest.approx(found[choices], rel=1e-9), choices
