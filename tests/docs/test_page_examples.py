"""The examples that the tests of no other part run."""

import json
import re
import tomllib
from contextlib import closing

import pytest
import yaml
from openai import OpenAI

import wellworn
from tests.docs.pages import PAGES, ROOT, page
from tests.support.provider import Provider
from tests.support.serving import KNOWN, SERVED, make_live
from wellworn.history.history import History
from wellworn.serving.loop import shared_loop
from wellworn.settings import load_settings

# Their TOML is that of other files, and the tests of their parts read it.
OTHER_TOML = ("docs/running.md", "docs/context.md")


def each(language, pages=PAGES, starting=""):
    found = [(name, block) for name in pages for block in page(name).blocks(language) if block.startswith(starting)]
    assert found
    return [pytest.param(block, id=name) for name, block in found]


@pytest.fixture
def run(home, monkeypatch):
    """Runs Python against a stand-in for the model, and gives the names that it leaves."""
    names = {}

    def execute(code, **given):
        names.update(given)
        exec(code, names)
        return names

    with Provider() as provider, closing(shared_loop(home)):
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        monkeypatch.setenv("OPENAI_API_KEY", "key")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield execute
        names["client"].close()


@pytest.fixture
def live(home):
    make_live(home)
    (home / "wellworn.toml").write_text("spot_check_share = 0")


def label(client):
    return client.chat.completions.with_raw_response.create(**KNOWN).headers["X-Wellworn"]


@pytest.mark.parametrize("name", ["README.md", "docs/serving.md"])
def test_the_one_line_gives_a_client_that_is_served(name, live, run):
    code = "\n".join(page(name).blocks("python")).replace("create(...)", "create(**KNOWN)")
    assert label(run(code, KNOWN=KNOWN)["client"]) == SERVED


def test_the_steps_of_adoption_record_first_and_serve_last(live, run, home, store, cli):
    record, shadow, rollout = page("docs/adopting.md").blocks("toml")
    loop = shared_loop(home)

    def configure(text):
        (home / "wellworn.toml").write_text(f"spot_check_share = 0\n{text}")
        loop.refresh()

    configure(record)
    client = run(page("docs/adopting.md").blocks("python")[0])["client"]
    assert loop.flush(30)
    assert [(one.group, one.success) for _, one in History(store).conversations()] == [("u1", True)]
    assert label(client) == "forwarded; reason=the mode is record"

    configure(shadow)
    assert label(client) == "forwarded; reason=the mode is shadow"

    configure(rollout)
    served = []
    for user in range(40):
        with wellworn.conversation(user=user):
            served += [user] if label(client) == SERVED else []
    assert 0 < len(served) < 12

    assert cli("off", "--reason", "drill").code == 0
    loop.refresh()
    with wellworn.conversation(user=served[0]):
        assert label(client) == "forwarded; reason=serving is switched off"


def test_the_client_for_a_team_sends_its_token(run, monkeypatch):
    monkeypatch.setenv("TOKEN", "wwt_1")
    (code,) = page("docs/access.md").blocks("python")
    headers = run(code, OpenAI=OpenAI)["client"].default_headers
    assert headers["X-Wellworn-Token"] == "wwt_1"


def test_the_readmes_results_are_those_of_the_benchmarks():
    def results(name):
        text = (ROOT / name).read_text(encoding="utf-8")
        table = re.search(r"^\|.*Writes served.*\n(?:\|.*\n)+", text, re.MULTILINE)[0].replace("Model calls", "Calls")
        head, _, *rows = ([cell.strip(" `%") for cell in line.split("|")] for line in table.splitlines())
        columns = [head.index(title) for title in ("Corpus", "Calls saved", "Writes served", "Wrong writes")]
        return sorted([row[at].partition(" (")[0] for at in columns] for row in rows)

    assert results("README.md") == results("docs/benchmarks.md") != []


def test_each_frameworks_lines_stand_in_its_tested_example():
    text = (ROOT / "docs" / "frameworks.md").read_text(encoding="utf-8")
    shown = re.findall(r"\]\(\.\./(examples/\w+\.py)\)\s+```python\n(.*?)```", text, re.DOTALL)
    assert len(shown) == len(page("docs/frameworks.md").blocks("python")) > 0
    for script, block in shown:
        source = (ROOT / script).read_text(encoding="utf-8")
        assert [line for line in block.splitlines() if "wellworn." in line and line not in source] == []


@pytest.mark.parametrize("text", each("yaml", starting="routine:"))
def test_each_routine_passes_its_checks(text, cli, tmp_path):
    (tmp_path / "routine.yaml").write_text(text, encoding="utf-8")
    checked = cli("routines", "check", tmp_path / "routine.yaml")
    assert checked.code == 0, checked.err


@pytest.mark.parametrize("text", each("toml", [name for name in PAGES if name not in OTHER_TOML]))
def test_each_settings_file_loads_and_has_an_effect(text, home):
    home.mkdir()
    plain = load_settings(home)
    (home / "wellworn.toml").write_text(text, encoding="utf-8")
    assert load_settings(home) != plain


def json_values(text):
    """One value, or JSON Lines."""
    try:
        return [json.loads(text)]
    except ValueError:
        return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("language", "read"), [("json", json_values), ("yaml", yaml.safe_load), ("toml", tomllib.loads)]
)
def test_all_data_is_well_formed(language, read):
    values = [read(block) for name in PAGES for block in page(name).blocks(language)]
    assert {type(value) for value in values} in ({dict}, {list}, {dict, list})


def test_the_example_of_the_history_format_imports(cli, tmp_path):
    (line,) = page("docs/history.md").blocks("json")
    (tmp_path / "one.jsonl").write_text(line, encoding="utf-8")
    assert cli("import", tmp_path / "one.jsonl", "--json").json() == {"conversations": 1, "tool_calls": 1, "skipped": 0}
