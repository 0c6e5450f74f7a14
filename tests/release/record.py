"""Records what tests/release/test_release.py compares with. It is needed only to add a command.

Control has other random numbers than release f391168. So its digits are recorded from this checkout, first:

python -m tests.release.record

All else comes from the release, with control's means over many runs. The release's dependencies must be installed:

git worktree add ../release f391168
python -m tests.release.record ../release
"""

import contextlib
import io
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.release import commands


def record_control():
    from rlrun.modes import Mode
    from tests.release import observe

    recording = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        observe.copy_files()
        for name, command in commands.EXACT.items():
            results = observe.run(command)
            if any(job.mode != Mode.PREDICTION for job in results.manifest.jobs):
                recording[name] = {"tables": observe.tables_of(results), "details": observe.details_of(results)}
    observe.write(observe.CONTROL_RECORDING, recording)


def copy_files_for_release(repository):
    """files/ as it was before it took the changelog's upgrade steps."""
    command = ["git", "archive", "--format=zip", "ac08c03:tests/release/files"]
    archive = subprocess.run(command, cwd=repository, capture_output=True, check=True).stdout
    zipfile.ZipFile(io.BytesIO(archive)).extractall()


def record_release(checkout):
    sys.path.insert(0, str(checkout))
    from tests.release import observe  # imports rlrun, which must be the release's

    if not Path(observe.rlrun.__file__).is_relative_to(checkout):
        sys.exit(f"{checkout} holds no rlrun.")
    recording = {"names": observe.public_names(), "returns": observe.returns(), "exact": {}, "sampled": {}}
    recording["control"] = {}
    in_control = observe.read(observe.CONTROL_RECORDING)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        copy_files_for_release(observe.HERE.parent.parent)
        for name, command in commands.EXACT.items():
            results = observe.run(command)
            tables = observe.tables_of(results)
            if name in in_control:
                recording["control"][name] = {
                    "columns": {table: list(columns) for table, columns in tables.items()},
                    "areas": observe.many_runs_of(command),
                }
            else:
                recording["exact"][name] = {"tables": tables, "details": observe.details_of(results)}
        recording["arrays"] = observe.tables_of(observe.arrays_task())
        for name, (command, _) in commands.SAMPLED.items():
            tables = observe.tables_of(observe.run(command, runs=commands.RECORDED_RUNS, fresh_runs=0))
            recording["sampled"][name] = {
                "columns": {table: list(columns) for table, columns in tables.items()},
                "setting_id": tables["summary"]["setting_id"],
                "auc": tables["runs"]["auc"],
            }
        observe.run(commands.FOLDER_PREDICTION, out="folder")
        recording["folder"] = observe.tables_of(observe.run(commands.FOLDER_CONTROL, out="folder"))
        shutil.rmtree(observe.HERE / "folder", ignore_errors=True)
        shutil.copytree("folder/store", observe.HERE / "folder/store")
        shutil.copy("folder/manifest.json", observe.HERE / "folder")
    observe.write(observe.RECORDING, recording)


if __name__ == "__main__":
    if sys.argv[1:]:
        record_release(Path(sys.argv[1]).resolve())
    else:
        record_control()
