"""Whether a stored job was made by the model and the code that are there now."""

from typing import NamedTuple

import numpy as np

from rlrun.config.options import GROUPS
from rlrun.problems.factory import Job, ProblemFactory
from rlrun.provenance.objects import CODE, MODEL, differences
from rlrun.results.manifest import Evidence, Record
from rlrun.results.store import ChunkIndex, Store
from rlrun.seeds import Run
from rlrun.sweep.corrections import that_matter, was_taken_for_its_table

_REPLAYED_SETTINGS = 3
_SAME_CODE, _SAME_READING = 1e-8, 1e-4  # relative tolerances; a misread file is far off


class Findings(NamedTuple):
    changed: dict[str, list[str]]  # for each choice that has changed, what differs
    unknown: list[str]  # the choices of which rlrun cannot be sure


def is_format_1(record: Record) -> bool:
    return "task" not in record.evidence


def changes(then: Evidence, now: Evidence) -> dict[str, list[str]]:
    found = {group: differences(then, now, group) for group in GROUPS}
    if parts := differences(then, now, MODEL):
        found["task"].append(f"its {', '.join(parts)}")
    return {group: names for group, names in found.items() if names}


def outdated(old: Record, job: Job, factory: ProblemFactory) -> list[str]:
    """The corrections that its rows may lack."""
    return that_matter(old.outdated, factory.problem(job)) if old.outdated else []


def examine(old: Record, job: Job, factory: ProblemFactory, store: Store | None, same_gymnasium: bool) -> Findings:
    """Without a store, no run is repeated to settle a doubt."""
    now, contents = factory.evidence(job), factory.contents(job)
    changed: dict[str, list[str]] = {}
    for key in old.contents.keys() | contents.keys():
        if old.contents.get(key) != contents.get(key):
            changed.setdefault(key.partition(".")[0], []).append(key)
    if old.parameters != list(job.learner.keys):
        changed["learner"] = ["its parameters"]
    # A task that is all arrays is known in full. Other code may depend on anything.
    opaque = [job.exploration, job.target, *([job.task] if CODE in now.get(MODEL, {}).values() else [])]
    unknown = [option.group for option in opaque if factory.sources(job, option).has_users_code]
    if not is_format_1(old):
        return Findings(changed | changes(old.evidence, now), unknown)

    changed |= {group: ["revision"] for group in GROUPS if "revision" in now.get(group, {})}
    is_simulated = CODE in now.get(MODEL, {}).values()
    if is_simulated and job.values.get("task.id") and was_taken_for_its_table(job.values["task.id"]):
        changed["task"] = ["an earlier rlrun used its table P, which is not known to be all of its behaviour"]
    if changed:
        return Findings(changed, [])
    if MODEL in now and "task" not in unknown:
        sources = factory.sources(job, job.task)
        if sources.has_users_code or not same_gymnasium:
            unknown.append("task")
    if not _is_same_learner(old, job, factory, now):
        unknown.append("learner")
    # A file that has not changed may still have been misread, as a column of state numbers was.
    has_files = any(not key.endswith((".code", ".arrays")) for key in contents)
    if store is None or not (unknown or (has_files and len(ChunkIndex(store, old).complete()))):
        return Findings({}, unknown)
    if _first_run_repeats(old, job, factory, store, _SAME_CODE if unknown else _SAME_READING):
        return Findings({}, unknown)
    suspect = unknown[-1] if unknown else "task"
    # A simulator's numbers are the same only within sampling error, and a correction changes them too.
    if suspect != "learner" and (is_simulated or outdated(old, job, factory)):
        return Findings({}, unknown)
    cause = "" if unknown else "an earlier rlrun read its files in another way: "
    return Findings({suspect: [f"{cause}a stored run does not come out the same"]}, [])


def _is_same_learner(old: Record, job: Job, factory: ProblemFactory, now: Evidence) -> bool:
    """Of a job of format 1. With engine=numpy, its fingerprint covers one file and none of the arithmetic."""
    if (function := now["learner"].get("function")) and function == old.evidence["learner"].get("function"):
        return True
    if job.values["engine"] == "numpy" and not function:
        return False
    return old.fingerprint == factory.problem(job).fingerprint


def _first_run_repeats(old: Record, job: Job, factory: ProblemFactory, store: Store, tolerance: float) -> bool:
    chunk_index, problem, metric = ChunkIndex(store, old), factory.problem(job), next(iter(old.metrics))
    held = chunk_index.complete()
    if not len(held) or metric not in problem.metrics:
        return False
    settings = held[np.unique(np.linspace(0, len(held) - 1, _REPLAYED_SETTINGS).astype(int))]
    (outcome,) = problem.run(settings, [Run(job.values["seed"], 0)], np.zeros(1, bool))
    stored = chunk_index.by_run(settings, f"{metric}.auc")[:, 0]
    return np.allclose(outcome.scores[metric].auc, stored, rtol=tolerance, atol=1e-12, equal_nan=True)
