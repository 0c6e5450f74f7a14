"""What a job's results rest on beyond its keys, so that they are reused only for the same model and code."""

from dataclasses import replace
from pathlib import Path
from typing import get_type_hints

from rlrun.files import digest, file_digest
from rlrun.job import CODE, Digest, Job, Kind, section
from rlrun.problems.build import Builder
from rlrun.provenance import objects
from rlrun.provenance.code import is_built_in, split_reference
from rlrun.provenance.parts import part_digests
from rlrun.provenance.revisions import REVISIONS
from rlrun.provenance.sources import Sources
from rlrun.provenance.uses import RunningCode
from rlrun.provenance.variables import variables_in_force
from rlrun.provenance.watching import watching
from rlrun.tasks.arrays import MDP
from rlrun.tasks.simulation import Simulation
from rlrun.training.problem import Problem

FILE_KEYS = ("task.path", "task.features", "task.emphasis_features", "task.critic_features", "task.log")


class Digests:
    """Finds the user's code and data behind each job, and hashes them as they are now."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._code = builder.code
        self._sources: dict[str, Sources] = {}

    def inputs(self, job: Job) -> dict[str, str]:
        """The files that a job's config names. Setting ids are made from these texts, so their form cannot change."""
        paths = {key: job.config.get(key) for key in FILE_KEYS}
        for group in ("task", "exploration", "target"):
            paths[f"{group}.code"] = job.choices[group].function.rpartition(":")[0]
        found = {}
        for key, path in paths.items():
            if path and Path(path).is_file():
                found[key] = f"{Path(path).name} (content {file_digest(Path(path))})"
        task = self._code.objects.get(job.choices["task"].function)
        if isinstance(task, MDP | Simulation):
            found["task.arrays"] = objects.task_digest(task)
        return found

    def of(self, job: Job, problem: Problem) -> list[Digest]:
        """All else that a job rests on."""
        found = [*self._of_task(job), *self._of_learner(job, problem), *self._of_metrics(job)]
        for group in ("exploration", "target"):
            found += self._of_exploration_or_target(job, group)
        if "network" in job.config:
            found += _of_built_in("network", "Network")
        return sorted(found)

    def sources(self, job: Job, group: str) -> Sources:
        """The user's code and data behind one of a job's choices."""
        key = repr([job.choice_name(group), job.choices[group].function, section(job.config, group)])
        if key not in self._sources:
            self._sources[key] = self._find_sources(job, group)
        return self._sources[key]

    def running_code(self, job: Job) -> RunningCode:
        """For each choice, the user's code that runs during a run. A task of arrays or a traced learner has none."""
        found = {group: self.sources(job, group) for group in ("exploration", "target")}
        if job.task_has_code:
            found["task"] = self.sources(job, "task")
        found["learner"] = Sources()
        if self._learner_runs_as_python(job):
            found["learner"].include(self.sources(job, "learner"))
        for reference in job.own_metrics:
            objects.add_reference(found["learner"], reference)
        return found

    def _find_sources(self, job: Job, group: str) -> Sources:
        choice = job.choices[group]
        sources = Sources()
        if callable(self._code.objects.get(choice.function)):
            objects.add_given(sources, self._code.objects[choice.function], job.config[group])
        elif choice.function not in self._code.objects and not is_built_in(choice.function):
            objects.add_reference(sources, choice.function)
        if choice.continuous and not is_built_in(choice.continuous):
            objects.add_reference(sources, choice.continuous)

        if group == "task" and self._is_gymnasium(job):
            objects.add_environment(sources, job.config["task.id"])
        if group == "task" and not self._is_known_by_its_keys(job):
            sources.data |= self._builder.task_of(job).files_read
        if group == "exploration" and not is_built_in(choice.function):
            with watching() as files_read:
                self._builder.exploration(job).new_memory(*self._builder.view(job).shape)
            sources.data |= files_read
        return sources

    def _of_task(self, job: Job) -> list[Digest]:
        if self._is_known_by_its_keys(job):
            return self._of_function(job, "task")
        task = self._builder.task_of(job)
        if job.mode not in task.part_digests:
            task.part_digests[job.mode] = part_digests(task.views[job.mode])
        parts = task.part_digests[job.mode]
        found = [Digest("task", Kind.PART, name, value) for name, value in parts.items()]
        if CODE in parts.values():  # where a task is all arrays, it does not matter how they came about
            found += self._of_function(job, "task")
            found += _of_code("task", self.sources(job, "task"))
        return found

    def _of_learner(self, job: Job, problem: Problem) -> list[Digest]:
        choice = job.choices["learner"]
        if is_built_in(choice.function):
            found = self._of_function(job, "learner")
            if job.config["step_rule"] != "constant":
                found.append(Digest("learner", Kind.STEP_SIZES, "", digest(choice.step_sizes)))
            return found
        found = [Digest("learner", Kind.ARITHMETIC, "", problem.fingerprint)]
        if self._learner_runs_as_python(job):
            found += _of_code("learner", self.sources(job, "learner"))
        return found

    def _of_metrics(self, job: Job) -> list[Digest]:
        """They count as part of the learner, whose rows are computed anew when it changes."""
        found = {}
        for reference in job.own_metrics:
            sources = Sources()
            objects.add_reference(sources, reference)
            for one in _of_code("learner", sources):
                found[one.kind, one.name] = replace(one, name=f"{one.name} for its metrics")
        return list(found.values())

    def _of_exploration_or_target(self, job: Job, group: str) -> list[Digest]:
        choice = job.choices[group]
        found = [*self._of_function(job, group), *_of_code(group, self.sources(job, group))]
        if choice.users_file:
            continuous = _of_reference(group, choice.continuous) if choice.continuous else []
            said = [choice.fixed, choice.learns_about, {one.kind.value: one.value for one in continuous}]
            found.append(Digest(group, Kind.YAML, "", digest(said)))
        return found

    def _of_function(self, job: Job, group: str) -> list[Digest]:
        reference = job.choices[group].function
        if reference in self._code.objects:
            return []
        return _of_reference(group, reference)

    def _is_gymnasium(self, job: Job) -> bool:
        """A compiled task may have a `task.id` too, so only the task that is built can tell."""
        if "task.id" not in job.config or not is_built_in(job.choices["task"].function):
            return False
        return bool(self._builder.view(job).source == job.config["task.id"])

    def _is_known_by_its_keys(self, job: Job) -> bool:
        """Whether rlrun's own code, the config and the inputs say all about the task."""
        reference = job.choices["task"].function
        if is_built_in(reference):
            return not self._is_gymnasium(job)
        return isinstance(self._code.objects.get(reference), MDP)

    def _learner_runs_as_python(self, job: Job) -> bool:
        """Whether some of a user's learner does, so that its graph does not tell all."""
        reference = job.choices["learner"].function
        if is_built_in(reference):
            return False
        hints = get_type_hints(self._code.function(reference))
        return job.uses_numpy or any(hasattr(hint, "solve") for hint in hints.values())


def _of_reference(group: str, reference: str) -> list[Digest]:
    _, name = split_reference(reference)
    if is_built_in(reference):
        return _of_built_in(group, name)
    return [Digest(group, Kind.FUNCTION, "", name)]


def _of_built_in(group: str, name: str) -> list[Digest]:
    found = [Digest(group, Kind.FUNCTION, "", name)]
    if name in REVISIONS:
        found.append(Digest(group, Kind.REVISION, "", str(REVISIONS[name])))
    return found


def _of_code(group: str, sources: Sources) -> list[Digest]:
    found = sources.digests(group)
    if sources.has_users_code:  # which may read any of the command's variables
        for name, value in variables_in_force().items():
            found.append(Digest(group, Kind.VARIABLE, name, digest(value)))  # a digest, as it may be a secret
    return found
