import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, ROOT, Page, page


def broken(name, links):
    def resolves(link):
        target = (ROOT / name).parent / unquote(link.path) if link.path else ROOT / name
        if not target.exists() or not target.resolve().is_relative_to(ROOT.resolve()):
            return False
        return not link.fragment or unquote(link.fragment) in page(target.resolve()).anchors

    return [link for link in links if not urlsplit(link).scheme and not resolves(urlsplit(link))]


@pytest.mark.parametrize("name", PAGES)
def test_every_relative_link_and_anchor_resolves(name):
    assert broken(name, page(name).links) == []


def test_a_broken_link_is_found():
    good = "[a](concepts.md#glossary) [b](#sizes-and-times) [c](../examples) [d](https://example.com/x) `[e](code.md)`"
    links = Page(f"{good}\n\n| A |\n|---|\n| [f](gone.md) [g](concepts.md#gone) [h](#gone) ![i](gone.png) |").links
    assert broken("docs/limits.md", links) == ["gone.md", "concepts.md#gone", "#gone", "gone.png"]


def test_the_readme_links_every_page_and_shows_the_dashboard():
    assert {*PAGES[1:], "docs/dashboard.png"} - set(page("README.md").links) == set()


def test_every_page_that_the_source_names_exists():
    files = [file for folder in ("src", "scripts", "benchmarks") for file in (ROOT / folder).rglob("*.py")]
    named = {name for file in files for name in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert named
    assert named - set(PAGES) == set()
