"""How much a folder lacks of what its commands asked for."""

from dataclasses import replace

from rlrun.results.manifest import Manifest
from rlrun.results.store import ChunkIndex, Store


def what_is_missing(manifest: Manifest, store: Store) -> str | None:
    """A sentence that says so, or None if the sweep is finished."""
    finished = 0
    missing = 0
    for job in manifest.jobs:
        with_all_runs = replace(job, runs=max(job.runs, job.planned_runs))
        chunks = ChunkIndex(store, with_all_runs)
        finished += len(chunks.complete())
        missing += int((~chunks.has(job.settings)).sum())
    if missing:
        verb = "is" if missing == 1 else "are"
        return f"This sweep is unfinished: {missing:,} of its {finished + missing:,} settings {verb} missing runs."
    if not manifest.finished:
        return "This sweep is unfinished: its last command has not finished with the best settings."
    return None
