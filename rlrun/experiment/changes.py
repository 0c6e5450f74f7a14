"""Whether a stored job was made by the model and the code that are there now."""

from typing import NamedTuple

import numpy as np

from rlrun.experiment.evidence import CODE, MODEL, differences
from rlrun.experiment.job import Job, Workshop
from rlrun.experiment.options import GROUPS
from rlrun.results.manifest import Evidence, Record
from rlrun.results.store import Shelf, Store
from rlrun.seeds import Run

_REPLAYED_SETTINGS = 3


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


def examine(old: Record, job: Job, workshop: Workshop, store: Store | None, same_gymnasium: bool) -> Findings:
    """Without a store, no run is repeated to settle a doubt."""
    now, contents = workshop.evidence(job), workshop.contents(job)
    changed: dict[str, list[str]] = {}
    for key in old.contents.keys() | contents.keys():
        if old.contents.get(key) != contents.get(key):
            changed.setdefault(key.partition(".")[0], []).append(key)
    if old.parameters != list(job.learner.keys):
        changed["learner"] = ["its parameters"]
    # A task that is all arrays is known in full. Other code may depend on anything.
    opaque = [job.exploration, job.target, *([job.task] if CODE in now.get(MODEL, {}).values() else [])]
    unknown = [option.group for option in opaque if workshop.sources(job, option).has_users_code]
    if not is_format_1(old):
        return Findings(changed | changes(old.evidence, now), unknown)

    changed |= {group: ["revision"] for group in GROUPS if "revision" in now[group]}
    if MODEL in now and "task" not in unknown:
        sources = workshop.sources(job, job.task)
        if sources.has_users_code or not same_gymnasium:
            unknown.append("task")
    function = now["learner"].get("function")
    same_function = function is not None and function == old.evidence["learner"].get("function")
    same_learner = same_function or old.fingerprint == workshop.problem(job).fingerprint
    if changed or (same_learner and not unknown):
        return Findings(changed, [])
    if store is None:
        return Findings({}, unknown if same_learner else [*unknown, "learner"])
    if _first_run_repeats(old, job, workshop, store):
        return Findings({}, unknown if same_learner else [*unknown, "learner"])
    why = ["a stored run does not come out the same"]
    if not same_learner:
        return Findings({"learner": why}, [])
    if CODE in now.get(MODEL, {}).values():  # a simulator's numbers are the same only within sampling error
        return Findings({}, unknown)
    return Findings({unknown[-1]: why}, [])


def _first_run_repeats(old: Record, job: Job, workshop: Workshop, store: Store) -> bool:
    shelf, problem, metric = Shelf(store, old), workshop.problem(job), next(iter(old.metrics))
    held = shelf.complete()
    if not len(held) or metric not in problem.metrics:
        return False
    settings = held[np.unique(np.linspace(0, len(held) - 1, _REPLAYED_SETTINGS).astype(int))]
    (outcome,) = problem.run(settings, [Run(job.values["seed"], 0)], np.zeros(1, bool))
    stored = shelf.by_run(settings, f"{metric}.auc")[:, 0]
    return np.allclose(outcome.scores[metric].auc, stored, rtol=1e-8, atol=1e-12, equal_nan=True)
