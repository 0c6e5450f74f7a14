"""Turns a manifest of format 1 or 2 into one of today's. No other code knows those formats.

The store's layout has not changed, and every job keeps its store key and its setting ids. Where rlrun has been
corrected since, the job lists that under `corrections`, and the next command on its folder computes it again.
"""

from collections.abc import Iterator
from dataclasses import asdict

from rlrun.files import digest
from rlrun.job import CHOICES, CODE, Correction, Digest, Kind
from rlrun.values import Values

EARLIER_FORMATS = (1, 2)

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

# Format 2 told a digest's kind by how its name begins.
_KINDS_BY_START = {
    "function": Kind.FUNCTION,
    "revision": Kind.REVISION,
    "arithmetic": Kind.ARITHMETIC,
    "step_sizes": Kind.STEP_SIZES,
    "its YAML file": Kind.YAML,
    "the module ": Kind.MODULE,
    "the file ": Kind.FILE,
    "the version of ": Kind.VERSION,
    "the definition of ": Kind.DEFINITION,
}
_RENAMED_PARTS = {"questions": "target_policies"}  # of a built task
_UNCHANGED_FIELDS = (
    "config",
    "mode",
    "parameters",
    "limits",
    "unit",
    "runs",
    "fresh_runs",
    "runs_per_chunk",
)
_ERRORS = ("rmsve", "rmspbe", "emphasis_error")
_NOT_OF_EPISODES = {"evaluation_return", "rmsve", "greedy_value", "policy_value", "objective"}

_CORRECTIONS = {
    # Since format 1:
    "probabilities": Correction(
        "An earlier rlrun gave control learners t.pi = t.mu = 1, and this one gives the true probabilities.",
        keeps_rows=True,
        only_if_read=["t.pi", "t.mu"],
    ),
    "capped_values": Correction(
        "At γ = 1 an earlier rlrun always cut greedy_value and policy_value off at the cap on steps.",
        keeps_rows=True,
    ),
    # Since format 2:
    "compiled_code": Correction(
        "An earlier rlrun could compile your own exploration, target or simulator to other results than Python gives."
    ),
    "stepped": Correction(
        "An earlier rlrun evaluated on a separate copy of a Gymnasium environment that is stepped in Python, "
        "read some of its spaces and rewards in another way, and did not record the files that its steps read."
    ),
    "trace_cut": Correction(
        "An earlier rlrun gave your own control learners t.gamma = 0 after an action that the target policy "
        "never takes.",
        only_if_read=["t.gamma"],
    ),
    "borrowed_values": Correction(
        "With a target network or Double Q, an earlier rlrun gave your own learners a t.reward and a t.gamma_next "
        "that were right only inside the TD error."
    ),
    "step_curves": Correction(
        "On curves counted in steps, an earlier rlrun scored parts of episodes, and episodes that had not ended yet."
    ),
    "no_update": Correction("An earlier rlrun gave a score to a run that ended before its first update."),
    "length": Correction("An earlier rlrun ranked shorter episodes first, even where the task pays for each step."),
    "random_numbers": Correction(
        "An earlier rlrun drew other random numbers in control. Those runs are sound, but cannot be repeated exactly.",
        keeps_rows=True,
    ),
}


def migrated(manifest: Values, version: int) -> Values:
    """The JSON of an earlier manifest, as today's format has it."""
    jobs = manifest["jobs"]
    if version == 1:
        jobs = [_as_format_2(job) for job in jobs]
        manifest = manifest | {"jobs": jobs}
    if "commands" not in manifest:  # only the last one was recorded
        command = {"text": manifest["command"], "versions": manifest["versions"], "id": digest(manifest)}
        manifest = manifest | {"commands": [command]}
        jobs = [job | {"command": command["id"]} for job in jobs]
    return manifest | {"jobs": [_as_format_3(job) for job in jobs]}


def _as_format_2(job: Values) -> Values:
    """Its evidence names only the learner, which marks the rest as unrecorded."""
    identity = {key: value for key, value in (job["config"] | job["contents"]).items() if value is not None}
    key = digest([identity, job["parameters"], job["fingerprint"], list(job["metrics"])])
    built_in = _built_in_learner(job["fingerprint"])
    learner = {"function": built_in} if built_in else {"arithmetic": job["fingerprint"]}

    corrections = []
    reads_no_probability = built_in in ("td", "gtd", "tdrc", "actor_critic")
    if job["mode"] in ("action_values", "discrete_actor") and not reads_no_probability:
        corrections.append("probabilities")
    has_values = "greedy_value" in job["metrics"] or "policy_value" in job["metrics"]
    if has_values and job["config"].get("task.gamma") in (None, 1):
        corrections.append("capped_values")
    return job | {"key": key, "evidence": {"learner": learner}, "outdated": corrections}


def _built_in_learner(fingerprint: str) -> str | None:
    for name, fingerprints in _FORMAT_1_FINGERPRINTS.items():
        if fingerprint in fingerprints.split():
            return name
    return None


def _as_format_3(job: Values) -> Values:
    choices = {group: {"label": job["labels"][group]} for group in CHOICES}
    choices["learner"]["color"] = job["labels"].get("color", "")
    corrections = [*job.get("outdated", []), *_corrected_since_format_2(job)]
    tied = job.get("tied", [])
    sampled = job.get("sampled", {})
    # These formats list each parameter's values, and do not always tell which combinations were asked for.
    is_product = len(job["grids"]) == 1 and not tied and not sampled
    return {name: job[name] for name in _UNCHANGED_FIELDS} | {
        "choices": choices,
        "grids": [{"crossed": job["grids"][0]}] if is_product else [],
        "tied": tied,
        "sampled": sampled,
        "key": job["key"],
        "metrics": {name: facts | {"is_error": name in _ERRORS} for name, facts in job["metrics"].items()},
        "inputs": job["contents"],
        "digests": [asdict(one) for one in _digests(job["evidence"])],
        "command": job["command"],
        "migrated": True,
        "corrections": [asdict(_CORRECTIONS[name]) for name in corrections],
    }


def _digests(evidence: dict[str, dict[str, str]]) -> Iterator[Digest]:
    if "task" not in evidence:
        for group in CHOICES:
            yield Digest(group, Kind.UNRECORDED, "", "")
    for group, entries in evidence.items():
        for name, value in entries.items():
            if group == "model":
                yield Digest("task", Kind.PART, _RENAMED_PARTS.get(name, name), value)
            else:
                start = next(start for start in _KINDS_BY_START if name.startswith(start))
                yield Digest(group, _KINDS_BY_START[start], name.removeprefix(start), value)


def _corrected_since_format_2(job: Values) -> Iterator[str]:
    """The names of the corrections that may concern a job. In doubt, one does."""
    is_control = job["mode"] != "prediction"
    if job["config"]["engine"] != "numpy" and _has_users_compiled_code(job):
        yield "compiled_code"
    if is_control and _may_be_stepped(job):
        yield "stepped"
    if job["mode"] == "action_values" and "function" not in job["evidence"]["learner"]:
        yield "trace_cut"
        if job["config"].get("agent.target_period") or job["evidence"].get("target", {}).get("function") == "double_q":
            yield "borrowed_values"
    if is_control and job["unit"] == "step" and not _NOT_OF_EPISODES.issuperset(job["metrics"]):
        yield "step_curves"
    if is_control and _may_end_before_an_update(job):
        yield "no_update"
    if _may_pay_for_length(job):
        yield "length"
    if is_control:
        yield "random_numbers"


def _has_users_compiled_code(job: Values) -> bool:
    for group in ("exploration", "target"):
        names = job["evidence"].get(group, {})
        if f"{group}.code" in job["contents"] or any(name.startswith("the ") for name in names):
            return True
    has_functions = CODE in job["evidence"].get("model", {}).values()
    return job["config"]["task"] == "simulation" or (has_functions and not _may_be_stepped(job))


def _may_be_stepped(job: Values) -> bool:
    if "task" not in job["evidence"]:  # format 1 does not tell it from an environment with a table
        return bool(job["config"]["task"] == "gym")
    return bool(job["evidence"].get("model", {}).get("world.holds_gil") == digest("True"))


def _may_end_before_an_update(job: Values) -> bool:
    """An episode may have a single step."""
    config = job["config"]
    length = config.get(f"{job['unit']}s")
    if length is None:
        return False
    period = config.get("agent.train_every") or 1
    if job["mode"] != "action_values":
        period *= config.get("agent.batch") or 1
    warmup = config.get("agent.warmup") or 0
    return bool(length < warmup + period)


def _may_pay_for_length(job: Values) -> bool:
    metrics = list(job["metrics"])
    if job["config"]["task"] == "cartpole":
        return "length" in metrics
    is_users_task = "model" in job["evidence"] or any(key.startswith("task.") for key in job["contents"])
    return is_users_task and metrics[0] == "length"
