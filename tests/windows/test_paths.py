"""Windows' paths and quotes. They are only text, so they are tested on every system."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from rlrun.cli import commands, quoting
from rlrun.config.files import Catalog
from rlrun.config.overrides import read_overrides
from rlrun.files import file_digest
from rlrun.provenance.sources import Sources
from rlrun.results.history import SOURCES, Command
from rlrun.sweep.mirror import Mirror

SHARE = r"\\server\share\task.yaml"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (SHARE, SHARE),
        (f"'{SHARE}'", SHARE),
        (f"{SHARE},{SHARE}", [SHARE, SHARE]),
        (f"[{SHARE}, {SHARE}]", [SHARE, SHARE]),
        (SHARE.replace("\\", "\\\\"), SHARE),  # with Hydra's escapes
        (r"C:\My data\task.yaml", r"C:\My data\task.yaml"),
        (r"C:\\data\\task.yaml", r"C:\data\task.yaml"),
    ],
)
def test_a_path_keeps_its_backslashes(typed, expected):
    value = read_overrides([f"task.path={typed}"], Catalog())["task.path"]
    assert (value if isinstance(expected, str) else list(value)) == expected


@pytest.fixture
def quotes_of_windows(monkeypatch):
    monkeypatch.setattr(quoting, "sys", SimpleNamespace(platform="win32"))


@pytest.mark.parametrize(("folder", "advice"), [("outputs/a", "out=outputs/a"), ("R&D/a b", '"out=R&D/a b"')])
def test_the_advice_to_resume_has_no_quotes_that_cmd_would_keep(folder, advice, quotes_of_windows, cli, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(commands, "run_plan", interrupt)
    assert cli("learner=td", f"out={Path(folder)}", status=130).endswith(f"repeat the command with {advice}\n")


def test_a_command_comes_back_from_this_systems_shell_as_it_was():
    words = ["learner=td,etd", "alpha=[0.1,2**-3]", "out=R&D\\my folder\\", 'label="a"', "x=${alpha}", "it's"]
    Path("show.py").write_text("import sys; print(sys.argv[1:])")
    line = quoting.command_line([sys.executable, "show.py", *words])
    assert subprocess.run(line, shell=True, capture_output=True, text=True).stdout == f"{words}\n"


def mirror_of(texts):
    """The mirror of a command that ran on Windows in C:\\work, and kept files with these paths and texts."""
    files = {}
    for path, text in texts.items():
        Path("new").write_text(text)
        files[path] = f"{file_digest(Path('new'))}/{Path(path).name}"
        kept = Path("out", SOURCES, files[path])
        kept.parent.mkdir(parents=True)
        Path("new").rename(kept)
    command = Command("rlrun", {}, working_folder="C:/work", files=files)
    mirror = Mirror(command, Path("out"), Path("mirror").absolute())
    mirror.lay_out()
    return mirror


@pytest.mark.parametrize(
    ("kept", "written"),
    [
        ("C:/code/own.py", "C:/code/own.py:f"),
        ("C:/code/own.py", r"C:\work\..\code\own.py:f"),
        ("C:/code/own.py", r'"C:\\code\\own.py:f"'),
        ("//server/share/own.py", r"'\\server\share\own.py:f'"),
    ],
)
def test_the_full_path_of_a_function_leads_to_the_kept_copy(kept, written):
    mirror = mirror_of({kept: "the code", "C:/work/own.yaml": f"update: {written}\n"})
    reference = yaml.safe_load(mirror.place("C:/work/own.yaml").read_text(encoding="utf-8"))["update"]
    path, _, name = reference.rpartition(":")
    assert Path(path).is_relative_to(mirror.root)
    assert (Path(path).read_text(encoding="utf-8"), name) == ("the code", "f")


@pytest.mark.parametrize("value", [r"C:\work\data\task.yaml", r"data\task.yaml", r"..\work\data\task.yaml"])
def test_the_path_in_a_key_leads_to_the_kept_copy(value):
    mirror = mirror_of({"C:/work/data/task.yaml": "the task"})
    path = mirror.place("C:/work") / mirror.redirected(value)
    assert path.is_relative_to(mirror.root)
    assert path.read_text(encoding="utf-8") == "the task"


def test_a_file_that_was_not_kept_is_found_by_a_user_who_may_make_no_links(monkeypatch):
    def refuse(*arguments):
        raise OSError("A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    large = Path("large.csv").absolute()
    large.write_text("the data")
    mirror = Mirror(Command("rlrun", {}, left_out={large.as_posix(): "it is large"}), Path("out"), Path("mirror"))
    mirror.lay_out()
    assert mirror.place(large.as_posix()).read_text(encoding="utf-8") == "the data"


def test_the_compiled_modules_of_python_are_not_the_users():
    """On Windows they lie in DLLs, beside the rest of the standard library."""
    sources = Sources()
    for name in ("select", "unicodedata", "pyexpat"):
        sources.add_module(name)
    assert not sources.files
