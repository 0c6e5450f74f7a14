"""docs/architecture.md names only files that exist."""

import re

from tests.helpers import ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")


def test_every_path_leads_to_a_file_or_a_folder():
    paths = [path for path in re.findall(r"`([a-z_]+/[\w/.]*)`", PAGE) if "NAME" not in path]
    assert "config/resolve.py" in paths
    folders = (ROOT / "rlrun", ROOT, ROOT / "tests")
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []
