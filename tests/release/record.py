"""Records what tests/release/test_release.py compares with. It is needed only to add a command.

git worktree add ../release f391168
python -m tests.release.record ../release

The release's own dependencies must be installed.
"""

import contextlib
import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path

from tests.release import commands


def main(checkout):
    sys.path.insert(0, str(checkout))
    from tests.release import observe  # imports rlrun, which must be the release's

    if not Path(observe.rlrun.__file__).is_relative_to(checkout):
        sys.exit(f"{checkout} holds no rlrun.")
    recording = {"names": observe.public_names(), "returns": observe.returns(), "exact": {}, "sampled": {}}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        observe.copy_files()
        for name, command in commands.EXACT.items():
            results = observe.run(command)
            recording["exact"][name] = {"tables": observe.tables_of(results), "details": observe.details_of(results)}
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
    observe.RECORDING.write_bytes(gzip.compress(json.dumps(recording).encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
