"""Repeating a folder's work from what the folder holds, and comparing the scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from rlrun.errors import InputError
from rlrun.grid import Grid
from rlrun.job import Job
from rlrun.provenance.keep import new_command
from rlrun.results.compare import SCORE_TOLERANCE, compare, same_scores
from rlrun.results.folder import earlier_manifest, refuse_within
from rlrun.results.history import Command, copy_sources
from rlrun.results.manifest import Manifest
from rlrun.results.results import Results
from rlrun.results.store import ChunkIndex, Store
from rlrun.results.uses import as_digests, stored_uses
from rlrun.sweep.chunks import Chunk
from rlrun.sweep.kept_code import KeptCode
from rlrun.sweep.mirror import Mirror, temporary_root
from rlrun.sweep.progress import Failure, Progress, Say
from rlrun.sweep.repetition import Rebuilt, Repetition
from rlrun.sweep.runner import Runner

_LASTING_PROCESSES = 3


class Rerun:
    """The rerun of one results folder into another. It is the runner's workers too."""

    def __init__(self, original: Results, out: Path, threads: int) -> None:
        """Checks the two folders, and runs nothing yet."""
        assert original.folder is not None
        self.count = threads
        self._original = original
        self._folder = original.folder
        self._out = out
        self._repeats = original.manifest.commands[-1].id
        refuse_within(out, [self._folder])
        earlier = earlier_manifest(out)
        if earlier and earlier.commands[-1].repeats != self._repeats:
            raise InputError(f"out={out} holds other results than a rerun of {self._folder}. Choose a new folder.")
        self._history = (earlier or original.manifest).commands
        self._kept_code: list[KeptCode] = []  # for each command that ran some of the jobs
        self._rebuilt = Rebuilt([], [], [])

    @contextmanager
    def built(self) -> Iterator[None]:
        """Build every job from the kept files, so that any refusal comes before the work. `run` goes inside this."""
        by_command = defaultdict(list)
        for job in self._original.dataset.jobs:
            by_command[job.command].append(job)
        with temporary_root() as root, ExitStack() as stack:
            for number, jobs in enumerate(by_command.values()):
                command = self._original.manifest.command_of(jobs[0])
                mirror = Mirror(command, self._folder.absolute(), root / str(number))
                self._kept_code.append(stack.enter_context(KeptCode(mirror, jobs)))
                self._build(self._kept_code[-1])
            yield

    def run(self, text: str, say: Say) -> tuple[Results, list[Failure]]:
        """Repeat every finished setting. The first notice of the results says whether the scores are the same."""
        manifest = self._manifest(new_command(text, repeats=self._repeats))
        manifest.write(self._out)
        copy_sources(manifest.commands, self._folder, self._out)
        store = Store(self._out)
        runner = Runner([self._with_finished_settings(job) for job in self._rebuilt.jobs], store, self, say)
        runner.run(lambda: manifest)

        finished = replace(manifest, finished=not runner.failures, failures=runner.failure_lines())
        results = Results(finished, store, self._out)
        finished.notices.insert(0, _verdict(self._original, results, [*self._rebuilt.remarks, *self._other_files()]))
        finished.write(self._out)
        return results, list(runner.failures.values())

    def do(self, chunks: Sequence[Chunk], progress: Progress) -> None:
        """Each chunk goes to the process of its job's command."""
        for kept_code in self._kept_code:
            own = [chunk for chunk in chunks if chunk.job.command == kept_code.mirror.command.id]
            if own:
                self._make_room_for(kept_code)
                kept_code.listener = progress
                kept_code.call(Repetition.do, own, self._out.absolute(), self.count)

    def _make_room_for(self, wanted: KeptCode) -> None:
        """The first few processes stay until the end. The others take turns, since each takes memory."""
        for kept_code in self._kept_code[_LASTING_PROCESSES:]:
            if kept_code is not wanted:
                kept_code.stop()

    def _build(self, kept_code: KeptCode) -> None:
        mirror = kept_code.mirror
        self._make_room_for(kept_code)
        try:
            mirror.lay_out()
            rebuilt = kept_code.call(Repetition.rebuilt)
        except (InputError, OSError) as error:
            cause = str(error).replace(str(mirror.root), "").removesuffix(".")
            raise InputError(" ".join([f"{self._folder} cannot be rerun: {cause}.", *_gaps(mirror.command)])) from error
        self._rebuilt.jobs.extend(rebuilt.jobs)
        self._rebuilt.notices.extend(rebuilt.notices)
        self._rebuilt.remarks.extend([*rebuilt.remarks, *_gaps(mirror.command)])

    def _with_finished_settings(self, job: Job) -> Job:
        held = ChunkIndex(Store(self._folder), job).complete()
        return replace(job, grids=[Grid.listing(job.parameters, held)])

    def _manifest(self, command: Command) -> Manifest:
        original = self._original.manifest
        rebuilt = {job.key: job for job in self._rebuilt.jobs}
        return replace(
            original,
            command=command.text,
            config=original.config | {"out": str(self._out)},
            versions=command.versions,
            # A job with no finished setting stays listed, so that the rerun of an unfinished sweep is unfinished too.
            jobs=[rebuilt.get(job.key, job) for job in original.jobs],
            notices=list(dict.fromkeys(self._rebuilt.notices)),
            failures=[],
            commands=[*self._history, command],
            finished=False,
        )

    def _other_files(self) -> list[str]:
        """Code that names a file by its full path reads it where it was, and that shows only once it has run."""
        remarks = []
        for job in self._rebuilt.jobs:
            then = as_digests(stored_uses(Store(self._folder), job.key))
            now = as_digests(stored_uses(Store(self._out), job.key))
            for differences in compare(job, job, then, now).changed.values():
                remarks += [f"It did not find {difference} as it was." for difference in differences]
        return remarks


def _gaps(command: Command) -> list[str]:
    """What a command did not keep."""
    if not command.time:
        return ["The rlrun that wrote it kept none of your code or files."]
    return [f"{name} was not kept: {reason}." for name, reason in command.left_out.items()]


def _verdict(original: Results, repeated: Results, remarks: Sequence[str]) -> str:
    """Whether the scores are the same. If they are not, the remarks and the packages' versions may say why."""
    opening = f"This is a rerun of {original.folder}, and"
    if not len(repeated.dataset.rows):
        return f"{opening} none of it is finished."
    keys = ["setting_id", "metric"]
    then = original.summary.drop_duplicates(keys).set_index(keys)[["auc", "final"]]
    now = repeated.summary.drop_duplicates(keys).set_index(keys)[["auc", "final"]]
    is_same = same_scores(now.reindex(then.index), then).all(axis=1)
    if is_same.all():
        return f"{opening} has the same scores, to {SCORE_TOLERANCE:.0e}."

    sentences = [f"{opening} {(~is_same).sum():,} of the {len(then):,} rows of summary.csv DIFFER from those there."]
    sentences += remarks
    for package, old_version in original.manifest.versions.items():
        new_version = repeated.manifest.versions.get(package, old_version)
        if new_version != old_version:
            sentences.append(f"{package} was {old_version} and is {new_version}.")
    return " ".join(dict.fromkeys(sentences))
