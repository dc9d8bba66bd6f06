import re
import tomllib
from pathlib import Path

import pytest

from wellworn.context.views import LAYERS, VIEWS, all_views

DOCS = Path(__file__).parents[3] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["threads.md", "context.md", "framework-memory.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, names = blocks(page, "python"), {}
    assert len(examples) > 1
    exec("\n".join(examples), names)
    names["ww"].close()


def test_the_page_gives_the_views_as_they_are(tmp_path):
    page = (DOCS / "context.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \|[^|]+\| ?(\d?) \| ?(\d?) \| ?(\d?) \|$", page, re.MULTILINE)
    assert tuple(row[0] for row in rows) == LAYERS
    for column, view in enumerate(VIEWS.values(), 1):
        assert {row[0]: int(row[column]) for row in rows if row[column]} == view
    [example] = blocks("context.md", "toml")
    (tmp_path / "views.toml").write_text(example)
    assert all_views(tmp_path) == VIEWS | tomllib.loads(example)
