"""`rlrun.agent`: getting a run's last weights back, with as little learning as the store allows."""

from functools import partial
from numbers import Integral

from rlrun.errors import InputError
from rlrun.modes import Mode
from rlrun.results.dataset import Dataset
from rlrun.results.results import Results
from rlrun.results.store import state_name
from rlrun.sweep.revisit import StoredRun, call_with_problem, stored_run
from rlrun.training.control.trained import TrainedAgent, spaces_of
from rlrun.training.control.training import ControlTraining
from rlrun.training.problem import Problem
from rlrun.training.states import State, restore, why_not_restored
from rlrun.training.training import Watch
from rlrun.values import Array


def agent(results: Results, setting_id: str, run: int = 0) -> TrainedAgent:
    """Return a setting's agent as it was at the end of one run, so that you can step it yourself.

    Unless the results hold that run's last weights, the run is played again, and must come to its stored scores.
    For results that were loaded, this runs the code that their folder keeps, in a process of its own.

    Args:
        results: What `rlrun.run` or `rlrun.load` returned.
        setting_id: A value from any table's column `setting_id`.
        run: The number of the run, counted from 0.

    Returns:
        An agent with `act`, `values` and `parameters`.

    Raises:
        InputError: If the setting is one of prediction, which has no agent, or if the run diverged.

    Examples:
        >>> results = rlrun.run(task="cliff", runs=1)
        >>> trained = rlrun.agent(results, results.best.setting_id[0])
        >>> trained.act(36)  # in the start state, it takes action 0, which goes up
        0
    """
    data = results.dataset
    row = data.row_of(setting_id)
    job = data.job_of(row)
    if job.mode == Mode.PREDICTION:
        raise InputError(
            f"{setting_id} is a setting of prediction, which has no agent. rlrun.replay gives its weights."
        )
    if not isinstance(run, Integral) or not 0 <= run < job.runs:
        raise InputError(f"run must be a whole number from 0 to {job.runs - 1}, not {run!r}.")
    number = int(run)
    if data.diverged_runs(row)[number]:
        raise InputError(f"Run {run} of {setting_id} diverged, so it has no agent. results.runs_of lists its runs.")

    weights = _recorded_weights(data, row, number)
    state = _saved_state(data, row, number) if weights is None else None
    return call_with_problem(results, job, partial(_agent_of, stored_run(data, row, number), weights, state))


def _recorded_weights(data: Dataset, row: int, run: int) -> Array | None:
    """The run's last acting weights, if they were kept for the plots."""
    job = data.job_of(row)
    if job.outdated:  # a correction may have changed the features that they belong to
        return None
    if job.config.get("network.normalize") or job.config.get("agent.scale_rewards"):
        return None  # its running statistics are not among the weights
    detail = data.detail(row)
    if "weights" not in detail or run >= len(detail["weights"]):
        return None
    return detail["weights"][run, -1]


def _saved_state(data: Dataset, row: int, run: int) -> State | None:
    """The state that a slow run has left in the store."""
    name = state_name(range(run, run + 1), fresh=False, settings=data.settings(row)[None])
    try:
        return data.store.get(data.job_of(row).key, name)
    except FileNotFoundError:
        return None


def _agent_of(stored: StoredRun, weights: Array | None, state: State | None, problem: Problem) -> TrainedAgent:
    """A new training draws the run's own world, features and priors, so only what was learned is missing."""
    with stored.started(problem, Watch()) as training:
        assert isinstance(training, ControlTraining)
        trial = training.trial
        spaces = spaces_of(trial)  # first, since it may refuse
        if weights is not None:
            approximator = trial.agent.estimates.approximator
            approximator.memory[approximator.weight_places(trial.config.shape.acting)] = weights
            return TrainedAgent(trial, spaces)

        if state is not None and why_not_restored(training, state) is None:
            restore(training, part=0, state=state)
        stored.finish(training)
        training.blocks[0].load(0)  # the trial's numbers, such as its counts, are still those of the start
        return TrainedAgent(trial, spaces)
