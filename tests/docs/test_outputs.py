"""What the manual shows as output is what rlrun prints.

The first pages' commands are for prediction, whose digits are the same on every machine. For all the other pages,
run `python -m tests.docs.commands`.
"""

import shlex
from pathlib import Path

from tests.docs.commands import commands_of, without_progress
from tests.docs.pages import ROOT, blocks_of, save_files_of


def test_the_first_pages_show_what_their_commands_print(cli, monkeypatch, tmp_path):
    checked = 0
    for page in (ROOT / "README.md", ROOT / "docs" / "getting-started.md"):
        folder = tmp_path / page.stem
        folder.mkdir()
        monkeypatch.chdir(folder)
        for block in blocks_of(page.read_text(encoding="utf-8")):
            if block.language == "sh" and block.output:
                _, *words = shlex.split(commands_of(block)[-1])
                printed = without_progress(cli(*words, as_printed=True)).replace("\\", "/")  # as in Windows' paths
                assert printed == block.output.code, f"Run: python -m tests.docs.commands --write {page}"
                checked += 1
    assert checked


def test_the_refusal_on_the_page_of_compiled_python(cli):
    page = (ROOT / "docs" / "compiled-python.md").read_text(encoding="utf-8")
    save_files_of(page)
    (shown,) = [block.code for block in blocks_of(page) if block.language == "text"]
    words = ("--config-dir", "mine", "task=cliff", "exploration=tenfold")
    assert " ".join(shown.split()) in " ".join(cli(*words, status=2).split())

    source = Path("mine/exploration/tenfold.py")
    source.write_text(source.read_text(encoding="utf-8").replace("9 * greedy", "9.0 * greedy"))
    cli(*words, "runs=1", "episodes=2", "plots=false")
