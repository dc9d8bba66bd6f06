import re
import runpy
from pathlib import Path

from examples.website.host import hosted
from tests.mcp_server.test_protocol import GENERAL
from wellworn.catalog.registry import read_project
from wellworn.mcp.server import TOOLS

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_the_catalogs_examples_work(tmp_path, monkeypatch, capsys):
    assert list(read_project(example("catalog.md", "yaml"), tmp_path / "catalog.yaml").targets) == ["bakery@shop"]
    (tmp_path / "example.py").write_text(example("catalog.md", "python"))
    with hosted(tmp_path / "website"):
        monkeypatch.chdir(tmp_path / "website")
        runpy.run_path(str(tmp_path / "example.py"))
    assert capsys.readouterr().out == "verified\n"


def test_the_page_on_mcp_names_every_tool_action_and_scenario():
    page = (DOCS / "mcp.md").read_text()
    for name, tool in TOOLS.items():
        listed = tool.listed.input_schema["properties"] if None in tool.actions else tool.actions
        reads = "yes " if tool.effect == "reads" else ""
        assert f"| `{name}` | {', '.join(f'`{one}`' for one in listed)} | {reads}|" in page
    assert all(f"`{scenario}`" in page for scenario in GENERAL)
