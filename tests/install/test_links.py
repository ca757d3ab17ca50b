"""Each link of the manual leads to a file, and to a heading of it."""

import re

import pytest

from support.installation import TREE

PAGES = [*sorted(TREE.glob("*.md")), *sorted(TREE.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_link_is_broken(page):
    def is_broken(path, anchor):
        target = page.parent / path if path else page
        return not target.exists() or anchor and anchor not in anchors(target)

    assert [link for link in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose(page)) if is_broken(*link)] == []
