"""Which keys become columns, and what names a setting."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from rlrun.files import digest
from rlrun.job import CHOICES, Job, RunOptions
from rlrun.values import Array

_OWNERS = ("exploration", "target", "network")
RUN_KEYS = [part.name for part in fields(RunOptions)]
RESERVED = {
    *CHOICES,
    *("setting_id", "mode", "metric", "auc", "auc_se", "final", "final_se", "runs", "diverged", "run"),
    *("step", "episode", "mean", "se", "lo", "hi", "fresh", "fresh_se", "win_share", "on_edge", "better"),
    *("other_id", "other", "difference", "on_fresh_runs"),
    *(f"{score}_{end}" for score in ("auc", "final", "fresh", "mean", "iqm") for end in ("lo", "hi")),
}
METHOD_CHOICES = ("learner", "exploration", "target")


def varying_keys(jobs: Sequence[Job]) -> list[str]:
    """The keys that differ between jobs on one task. What merely differs from task to task was not swept."""
    peers: dict[tuple[str, ...], list[Job]] = defaultdict(list)
    for job in jobs:
        for group in ("", *_OWNERS):
            peers[_peer_group(job, group)].append(job)
    keys = dict.fromkeys(
        (key, _peer_group(job, key.partition(".")[0] if "." in key else ""))
        for job in jobs
        for key in job.config
        if key not in CHOICES
    )
    # A job of an earlier rlrun lacks the newer keys, which is the same as having them unset.
    varying = (key for key, group in keys if len({repr(job.config.get(key)) for job in peers[group]}) > 1)
    return list(dict.fromkeys(varying))


def method_differences(jobs: Sequence[Job], varying: Sequence[str]) -> list[str]:
    """The keys that differ between methods that are compared, or that only some of them have.

    Nobody need have swept these: a task's defaults can give one exploration a schedule, and another none.
    """
    swept_circumstances = [key for key in varying if is_comparison_key(key)]
    compared: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for job in jobs:
        question = [job.config["task"], job.purpose, *map(job.config.get, swept_circumstances)]
        compared[repr(question)].append(_keys_in_effect(job))
    found = []
    for configs in compared.values():
        for key in dict.fromkeys(key for config in configs for key in config):
            if len({repr(config.get(key)) for config in configs}) > 1:
                found.append(key)
    return list(dict.fromkeys(found))


def _keys_in_effect(job: Job) -> dict[str, Any]:
    """Those of its exploration and its target, without the ones that cannot matter."""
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


def _peer_group(job: Job, group: str) -> tuple[str, ...]:
    """An exploration's, a target's or a network's keys are compared only among the jobs that have chosen it."""
    owner = (group, job.config.get(group, "")) if group in _OWNERS else ()
    return job.config["task"], job.purpose, *owner


def is_comparison_key(key: str) -> bool:
    """Whether a key changes the question, and not the method. Settings compete only where these are equal."""
    return key.startswith("task") or key in RUN_KEYS or key in ("mode", "network")


def comparison_keys(job: Job) -> dict[str, Any]:
    return {key: value for key, value in job.identity.items() if is_comparison_key(key)}


def setting_ids(job: Job, settings: Array, varying: Sequence[str]) -> list[str]:
    """A setting keeps its id in any grid. The seed and the run's length count only where they are swept."""
    named = {key: value for key, value in job.identity.items() if key not in RUN_KEYS or key in varying}
    named["step_rule"] = job.config["step_rule"]
    prefix = digest([named, job.parameters]).encode()
    # The letter keeps a spreadsheet from reading an id such as 12e4 as a number.
    return [f"s{digest(prefix + setting.astype('<f8').tobytes())}" for setting in settings]
