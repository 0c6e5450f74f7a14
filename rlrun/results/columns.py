"""Decides which keys become the columns of the tables, and gives each setting its id.

A *method* is a learner with its exploration and its target, and their keys. Any other key, such as the task's keys,
the seed or a run's length, is a *comparison key*: settings compete only where all of those are equal.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields

from rlrun.files import digest
from rlrun.job import CHOICES, Job, RunOptions
from rlrun.values import Array, Values

METHOD_CHOICES = ("learner", "exploration", "target")
EXPLORATION_AND_TARGET = ("exploration", "target")
RUN_KEYS = [part.name for part in fields(RunOptions)]
NEUTRAL_KEYS = ("metrics", "engine")  # comparison keys that leave a score as it is
# These tasks stand for any file or environment, and a key says which.
NAMING_KEYS = {"file": "task.path", "series": "task.path", "gym": "task.id"}
# The tables' own columns, which no learner's parameter may be called.
RESERVED = {
    *CHOICES,
    *("setting_id", "mode", "metric", "auc", "auc_se", "final", "final_se", "runs", "diverged", "run"),
    *("step", "episode", "mean", "se", "lo", "hi", "fresh", "fresh_se", "win_share", "on_edge", "better"),
    *("other_id", "other", "difference", "on_fresh_runs", "paired"),
    *("auc_lo", "auc_hi", "final_lo", "final_hi", "fresh_lo", "fresh_hi", "mean_lo", "mean_hi", "iqm_lo", "iqm_hi"),
}
_OWNERS = ("exploration", "target", "network")  # the groups whose keys depend on which option is chosen


def is_comparison_key(key: str) -> bool:
    """Whether a key changes the problem, and not the method."""
    return key.startswith("task") or key in RUN_KEYS or key in ("mode", "network")


def comparison_keys(job: Job) -> Values:
    """Return a job's comparison keys, with their values."""
    return {key: value for key, value in job.identity.items() if is_comparison_key(key)}


def varying_keys(jobs: Sequence[Job]) -> list[str]:
    """Return the keys that differ between jobs on one task. What merely differs from task to task was not swept."""
    peers = defaultdict(list)
    for job in jobs:
        for group in ("", *_OWNERS):
            peers[_peer_group(job, group)].append(job)

    varying = []
    examined = set()
    for job in jobs:
        for key in job.config:
            group = key.partition(".")[0] if "." in key else ""
            peer_group = _peer_group(job, group)
            if key in CHOICES or (key, peer_group) in examined:
                continue
            examined.add((key, peer_group))
            if _differs(key, [peer.config for peer in peers[peer_group]]):
                varying.append(key)
    return list(dict.fromkeys(varying))


def _peer_group(job: Job, group: str) -> tuple[str, ...]:
    """An exploration's, a target's or a network's keys are compared only among the jobs that have chosen it."""
    if group in _OWNERS:
        return job.config["task"], job.purpose, group, job.config.get(group, "")
    return job.config["task"], job.purpose


def _differs(key: str, configs: Sequence[Values]) -> bool:
    """A job of an earlier rlrun lacks the newer keys, which is the same as having them unset."""
    return len({repr(config.get(key)) for config in configs}) > 1


def method_differences(jobs: Sequence[Job], varying: Sequence[str]) -> list[str]:
    """Return the keys that differ between methods that are compared, or that only some of them have.

    Nobody need have swept these: a task's defaults can give one exploration a schedule, and another none.
    """
    swept = [key for key in varying if is_comparison_key(key)]
    compared = defaultdict(list)
    for job in jobs:
        problem = [job.config["task"], job.purpose, *map(job.config.get, swept)]
        compared[repr(problem)].append(_keys_in_effect(job))
    found = []
    for configs in compared.values():
        any_of_them: Values = {}
        for config in configs:
            any_of_them |= config
        found += [key for key in any_of_them if _differs(key, configs)]
    return list(dict.fromkeys(found))


def _keys_in_effect(job: Job) -> Values:
    """Return the keys of a job's exploration and its target, without the ones that cannot matter."""
    keys = {key: value for key, value in job.config.items() if key.startswith(("exploration.", "target."))}
    idle = []
    if not any(value for key, value in keys.items() if key.endswith("knots")):
        idle.append("exploration.knot_unit")
    if keys.get("exploration.evaluation_epsilon") == 0:  # as for an exploration that has no such key
        idle.append("exploration.evaluation_epsilon")
    if job.mode != "continuous_actor" and job.config["exploration"] in ("epsilon_greedy", "policy"):
        idle.append("exploration.noise")
    if keys.get("target.n") == 1:  # as for a target that has no such keys
        idle += ["target.n", "target.window"]
    return {key: value for key, value in keys.items() if key not in idle}


def setting_ids(job: Job, settings: Array, varying: Sequence[str]) -> list[str]:
    """Return each setting's id, which is the same in any grid. The seed and the run's length count only if swept."""
    named = {key: value for key, value in job.identity.items() if key not in RUN_KEYS or key in varying}
    named["step_rule"] = job.config["step_rule"]
    prefix = digest([named, job.parameters]).encode()
    # The letter keeps a spreadsheet from reading an id such as 12e4 as a number.
    return [f"s{digest(prefix + setting.astype('<f8').tobytes())}" for setting in settings]
