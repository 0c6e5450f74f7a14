"""Reading the manifests of earlier formats. The store's layout has not changed."""

import math
from typing import Any

from rlrun.files import digest

# Format 1 knew a learner only by the hash of its graph. These are the built-in ones, with and without Adagrad and the
# emphasis error.
_FORMAT_1_FINGERPRINTS = {
    "abtd": "14486ff01b13715e eb6517a946ee4910",
    "actor_critic": "cc982b76963e93c5 68d9427198259ee6",
    "cacla": "a4387cce443ab955 ba7aaadfb8cd9732",
    "clipped_td": "b19583377df99710 0244b1480a1dd03f",
    "etd": "dbd1835935bb08ce db879b85c52c8cd1 c00d244454f4c15f 852707de5b28a38d",
    "etd_exact": "f66dda93bb3fcc23 7aa9c5784c988b9d",
    "etdlb": "f7e05de34649d5e2 f0640dc04d5f7179 6c7c36209b565604 8209ec46a0b30061",
    "gemetd": "a8ad82f4d82cad38 25658509851aa879 04b6553aaf29e929 9ab72956e01bfb70",
    "gemetd_compat": "1749d7e0b5db6a4d 65f2cec447d72cf7",
    "gtd": "87c1ce4da940cc48 e2708989365ace5a",
    "gtd2": "641ea492494f8d8c f8cc8b7b68ca02bc",
    "gtd2_rho": "99d1f73b1b1cbaf4 c2ccb0983cbe6189",
    "htd": "34b4a25f6c636ca4 a0dee424c893cddb",
    "lsetd": "8e7387e214957222 38aa3e9d2e760347",
    "lstd": "c37483326f91717f",
    "pgtd2": "a2e6c67b442dfb85 fb7549e7eb5b5880",
    "tb": "839d341df9887957 ee4f5130b113f927",
    "td": "2811e82f90019bbc 9d41d61a82733b93",
    "tdrc": "af127cac3ed94ba5 ad07273bfc16c364",
    "vtrace": "61d8924c087823b0 21918a3082c0abde",
}
_BUILT_IN = {one: name for name, listed in _FORMAT_1_FINGERPRINTS.items() for one in listed.split()}

PROBABILITIES, CAPPED_VALUES = "probabilities", "capped_values"
COMPILED_CODE, STEPPED, TRACE_CUT = "compiled_code", "stepped", "trace_cut"
STEP_CURVES, NO_UPDATE, LENGTH = "step_curves", "no_update", "length"
CORRECTIONS = {
    PROBABILITIES: "An earlier rlrun gave control learners t.pi = t.mu = 1, and this one gives the true probabilities.",
    CAPPED_VALUES: "At γ = 1 an earlier rlrun always cut greedy_value and policy_value off at the cap on steps.",
    COMPILED_CODE: "An earlier rlrun could compile your own exploration, target or simulator to other results than "
    "Python gives.",
    STEPPED: "An earlier rlrun evaluated on a separate copy of a Gymnasium environment that is stepped in Python, "
    "read some of its spaces and rewards in another way, and did not record the files that its steps read.",
    TRACE_CUT: "An earlier rlrun gave your own control learners t.gamma = 0 after an action that the target policy "
    "never takes.",
    STEP_CURVES: "On curves counted in steps, an earlier rlrun scored parts of episodes, and episodes that had not "
    "ended yet.",
    NO_UPDATE: "An earlier rlrun gave a score to a run that ended before its first update.",
    LENGTH: "An earlier rlrun ranked shorter episodes first, even where the task pays for each step.",
}
NOTICE_ONLY = (PROBABILITIES, CAPPED_VALUES)  # of format 1: their rows stay in the tables
_NOT_OF_EPISODES = {"evaluation_return", "rmsve", "greedy_value", "policy_value", "objective"}


def to_format_3(manifest: dict[str, Any], version: int) -> dict[str, Any]:
    if version == 1:
        manifest = manifest | {"jobs": [_job_from_format_1(job) for job in manifest["jobs"]]}
    if "commands" not in manifest:
        manifest = _with_last_command(manifest)
    jobs = []
    for job in manifest["jobs"]:
        outdated = [*job.get("outdated", []), *_possibly_corrected_in_format_3(job)]
        jobs.append(job | {"format": version, "outdated": outdated, "grid_sizes": _least_sizes(job)})
    return manifest | {"jobs": jobs}


def _with_last_command(manifest: dict[str, Any]) -> dict[str, Any]:
    command = {"text": manifest["command"], "versions": manifest["versions"], "id": digest(manifest)}
    return manifest | {"jobs": [job | {"command": command["id"]} for job in manifest["jobs"]], "commands": [command]}


def _least_sizes(job: dict[str, Any]) -> dict[str, int]:
    """These formats do not say which of a job's grids are full products, but each value was in some setting."""
    is_product = len(job["grids"]) == 1 and not job.get("tied") and not job.get("sampled")
    sizes = {}
    for grid in job["grids"]:
        counts = [len(values) for values in grid.values()]
        sizes[digest(grid)] = math.prod(counts) if is_product else max(counts, default=1)
    return sizes


def _possibly_corrected_in_format_3(job: dict[str, Any]) -> list[str]:
    config, evidence, metrics = job["config"], job["evidence"], list(job["metrics"])
    is_control = job["mode"] != "prediction"
    is_own_task = "model" in evidence or any(key.startswith("task.") for key in job["contents"])
    possible = {
        COMPILED_CODE: config["engine"] != "numpy" and _has_compiled_code(job),
        STEPPED: is_control and _may_be_stepped(job),
        TRACE_CUT: job["mode"] == "action_values" and "function" not in evidence["learner"],
        STEP_CURVES: is_control and job["unit"] == "step" and not _NOT_OF_EPISODES.issuperset(metrics),
        NO_UPDATE: is_control and _may_end_before_an_update(job),
        LENGTH: (metrics[0] == "length" and is_own_task) or ("length" in metrics and config["task"] == "cartpole"),
    }
    return [name for name in possible if possible[name]]


def _has_compiled_code(job: dict[str, Any]) -> bool:
    """Of the user's own."""
    for group in ("exploration", "target"):
        names = job["evidence"].get(group, {})
        if f"{group}.code" in job["contents"] or any(name.startswith("the ") for name in names):
            return True
    is_simulator = "code" in job["evidence"].get("model", {}).values() and not _may_be_stepped(job)
    return is_simulator or job["config"]["task"] == "simulation"


def _may_be_stepped(job: dict[str, Any]) -> bool:
    if "task" not in job["evidence"]:  # format 1 does not tell it from one with a table
        return bool(job["config"]["task"] == "gym")
    return bool(job["evidence"].get("model", {}).get("world.holds_gil") == digest("True"))


def _may_end_before_an_update(job: dict[str, Any]) -> bool:
    """An episode may have a single step."""
    config = job["config"]
    period = config.get("agent.train_every") or 1
    if job["mode"] != "action_values":
        period *= config.get("agent.batch") or 1
    length = config.get(f"{job['unit']}s")
    return length is not None and bool(length < (config.get("agent.warmup") or 0) + period)


def _job_from_format_1(job: dict[str, Any]) -> dict[str, Any]:
    """Its evidence names only the learner, which marks the rest as unknown."""
    identity = {key: value for key, value in (job["config"] | job["contents"]).items() if value is not None}
    fingerprint = job["fingerprint"]
    learner = {"function": _BUILT_IN[fingerprint]} if fingerprint in _BUILT_IN else {"arithmetic": fingerprint}
    key = digest([identity, job["parameters"], fingerprint, list(job["metrics"])])
    return job | {"key": key, "evidence": {"learner": learner}, "outdated": _possibly_outdated(job)}


def _possibly_outdated(job: dict[str, Any]) -> list[str]:
    reads_neither = _BUILT_IN.get(job["fingerprint"]) in ("td", "gtd", "tdrc", "actor_critic")
    has_values = not {"greedy_value", "policy_value"}.isdisjoint(job["metrics"])
    possible = {
        PROBABILITIES: job["mode"] in ("action_values", "discrete_actor") and not reads_neither,
        CAPPED_VALUES: has_values and job["config"].get("task.gamma") in (None, 1),
    }
    return [name for name in possible if possible[name]]
