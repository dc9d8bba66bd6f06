"""The README and the pages of the manual, read as Markdown."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(page.relative_to(ROOT).as_posix() for page in (ROOT / "docs").rglob("*.md"))]


class Page:
    def __init__(self, text):
        self._tokens = MarkdownIt("commonmark").enable("table").parse(text)
        self._inline = [child for token in self._tokens for child in token.children or ()]

    def blocks(self, *languages):
        """The code blocks in these languages. An indented block has the language ""."""
        return [one.content for one in self._tokens if one.type in ("fence", "code_block") and one.info in languages]

    @property
    def spans(self):
        """The code within sentences and tables."""
        return [one.content for one in self._inline if one.type == "code_inline"]

    @property
    def links(self):
        return [one.attrs.get("href") or one.attrs["src"] for one in self._inline if one.type in ("link_open", "image")]

    @property
    def anchors(self):
        """As GitHub makes them from the headings."""
        titles = [self._tokens[at + 1] for at, token in enumerate(self._tokens) if token.type == "heading_open"]
        words = ("".join(child.content for child in title.children).lower() for title in titles)
        counts = Counter(re.sub(r"[^\w\- ]", "", text).replace(" ", "-") for text in words)
        return {f"{slug}-{again}" if again else slug for slug, count in counts.items() for again in range(count)}


@cache
def page(name):
    """By its path from the root of the repository."""
    return Page((ROOT / name).read_text(encoding="utf-8"))
