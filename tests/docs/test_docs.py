"""The manual's commands mean the same when pasted into bash, zsh or Windows' cmd."""

import re

import pytest

from rlrun.cli.main import command
from tests.docs.pages import PAGES

QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")


def commands(page):
    text = page.read_text(encoding="utf-8")
    blocks = re.findall(r"^ *```(?:sh|bash|shell|console)\n(.*?)```", text, re.DOTALL | re.MULTILINE)
    return [*"".join(blocks).splitlines(), *re.findall(r"`((?:rlrun|pip|pytest|python) [^`]+)`", text)]


def fault(line):
    for quoted in QUOTED.findall(line):
        if quoted[0] == "'" and "${" not in quoted:
            return "cmd keeps single quotes, so use double ones"
        if quoted[0] == '"' and re.search(r"[$`!]", quoted):
            return "the shell expands this within double quotes"
    bare = QUOTED.sub("_", line)
    if "#" in bare:
        return "an interactive zsh has no comments"
    if re.search(r"""[][*?(){}^!'"]|\s[~=][^/]""", bare):
        return "this needs double quotes"
    return None


@pytest.mark.parametrize(
    "line",
    [
        "rlrun task=cliff  # control",
        "rlrun alpha=2**-3",
        "pip install .[gym]",
        "rlrun -m alpha=range(1,3)",
        "rlrun 'alpha=[1,2]'",
        'rlrun "gem_alpha=${alpha}"',
        "rlrun gem_alpha=${alpha}",
        'rlrun "alpha=1',
    ],
)
def test_a_fragile_command_is_found(line):
    assert fault(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_survive_a_paste(page):
    assert {line: fault(line) for line in commands(page) if fault(line)} == {}


def test_the_helps_examples_survive_a_paste(capsys):
    with pytest.raises(SystemExit):
        command(["--help"])
    examples = re.findall(r"^ +(rlrun .*?)(?:  |$)", capsys.readouterr().out.partition("start here")[2], re.MULTILINE)
    assert examples
    assert {line: fault(line) for line in examples if fault(line)} == {}
