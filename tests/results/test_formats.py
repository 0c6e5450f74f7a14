"""Results folders that earlier versions wrote."""

import shutil

import pandas as pd
import pytest

import rlrun
from rlrun.results.manifest import FORMAT_VERSION
from tests.helpers import REFERENCE


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_folder_of_each_format_opens_whole(version, tmp_path, cli):
    written = REFERENCE / f"format_{version}"
    folder = shutil.copytree(written, tmp_path / "folder", ignore=shutil.ignore_patterns("*.csv"))
    assert len(rlrun.load(folder).summary) == len(pd.read_csv(written / "summary.csv"))
    cli("report", folder, status=0)
    for table in written.glob("*.csv"):
        then = pd.read_csv(table)
        pd.testing.assert_frame_equal(pd.read_csv(folder / table.name)[then.columns], then, rtol=1e-9)
    assert {path.stem for path in folder.glob("plots/*.pdf")} == {"curves", "values", "policy"}
