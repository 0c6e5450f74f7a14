"""The manual's pages, and the blocks of code on them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"^(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^(?P=indent)```$", re.DOTALL | re.MULTILINE)
_FILE_NAME = re.compile(r"# ([\w/-]+\.\w+)\n")


@dataclass
class Block:
    """A fenced block. Its code lies from `start` to `end` in the page's text."""

    language: str
    code: str
    indent: str
    start: int
    end: int
    output: "Block | None" = None  # a text block right below it, which shows what it prints

    @property
    def file_name(self):
        """The path in a first line such as `# mine/task/chain.py`, or None if the block is no file."""
        found = _FILE_NAME.match(self.code)
        return found[1] if found else None


def blocks_of(text):
    """A page's blocks, in order."""
    blocks = []
    last_end = 0
    for found in _FENCED.finditer(text):
        block = Block(found["language"], textwrap.dedent(found["code"]), found["indent"], *found.span("code"))
        follows_directly = bool(blocks) and not text[last_end : found.start()].strip()
        if block.language == "text" and follows_directly:
            blocks[-1].output = block
        blocks.append(block)
        last_end = found.end()
    return blocks


def save_files_of(text, folder=Path()):
    """Write each of a page's blocks that begins with its path."""
    for block in blocks_of(text):
        if block.file_name:
            path = folder / block.file_name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.code, encoding="utf-8")
