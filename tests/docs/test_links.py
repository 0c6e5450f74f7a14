"""The links that MkDocs cannot see: those of the pages outside docs/, and the pages that the code names."""

import re

import pytest

from tests.docs.pages import ROOT, blocks_of


def anchors_of(page):
    """Those that GitHub makes of a page's headings."""
    text = page.read_text(encoding="utf-8")
    for block in blocks_of(text):  # a comment there looks like a heading
        text = text.replace(block.code, "")
    headings = re.findall(r"^#+ (.*)$", text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def is_dead(link, source):
    path, _, anchor = link.partition("#")
    page = ROOT / path if path else source
    if not page.exists():
        return True
    return bool(anchor) and anchor not in anchors_of(page)


def test_a_dead_link_is_found():
    tutorial = ROOT / "docs" / "tutorial.md"
    links = ["docs/tutorial.md", "#write-the-learner", "docs/nowhere.md", "docs/tutorial.md#nowhere"]
    assert [is_dead(link, tutorial) for link in links] == [False, False, True, True]


@pytest.mark.parametrize("page", sorted(ROOT.glob("*.md")), ids=lambda page: page.name)
def test_the_links_of_a_page_outside_the_manual(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if is_dead(link, page)] == []


def test_the_pages_that_messages_docstrings_and_comments_name():
    named = []
    for source in [*ROOT.glob("rlrun/**/*.py"), *ROOT.glob("conf/**/*.yaml")]:
        links = re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", source.read_text(encoding="utf-8"))
        named += [(link, source) for link in links]
    assert named
    assert [(link, source) for link, source in named if is_dead(link, source)] == []
