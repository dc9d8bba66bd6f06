"""The tutorials, followed as a reader follows them."""

import json
import shlex
from contextlib import closing

import pytest
import yaml

from benchmarks.chores.playing import GIT, make_project, play_occasion, shell
from tests.docs.pages import ROOT, page
from wellworn.demo.dialogue import ScriptedServer, history
from wellworn.history.history import History
from wellworn.serving.loop import shared_loop


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shown(tutorial, start):
    """The arguments of the command that starts so, and the lines that the page shows as its output."""
    steps = [step for block in tutorial.blocks("console") for step in f"\n{block}".split("\n$ ")]
    ((command, *lines),) = [step.splitlines() for step in steps if step.startswith(start)]
    return shlex.split(command)[1:], [line for line in lines if line != "…"]


@pytest.mark.slow
def test_the_support_agents_history_becomes_a_live_job(cli, store, home, tmp_path, capsys, monkeypatch):
    tutorial = page("docs/tutorials/support-agent.md")
    History(store).add(history(40))  # Fewer than the demo's, to be quick.
    (tmp_path / "history.jsonl").write_text(cli("export").out, encoding="utf-8")
    assert cli(*shown(tutorial, "wellworn learn")[0]).code == 0

    (tmp_path / "pickup.txt").write_text(tutorial.blocks("text")[-1], encoding="utf-8")
    arguments, lines = shown(tutorial, "wellworn routines try")
    calls = [line for line in lines if "{" in line]
    assert json.loads(calls[-1].partition("book_pickup")[2])["day"] == "2031-04-10"
    assert set(calls) <= set(cli(*arguments).out.splitlines())

    arguments, lines = shown(tutorial, "wellworn routines promote")
    assert cli(*arguments).out.splitlines() == lines

    (home / "wellworn.toml").write_text(shown(tutorial, "echo")[0][0])
    with ScriptedServer() as model, closing(shared_loop(home)):
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        exec(tutorial.blocks("python")[0], names := {})
        names["client"].close()
    assert (capsys.readouterr().out.splitlines(), model.calls) == (shown(tutorial, "python")[1], 0)


@pytest.mark.slow
def test_the_release_is_learned_and_run_as_the_page_shows(cli, tmp_path, monkeypatch):
    tutorial = page("docs/tutorials/chore.md")
    play = yaml.safe_load((ROOT / "benchmarks/chores/plays/release.yaml").read_text())
    monkeypatch.chdir(project := make_project(play, tmp_path / "release"))
    for name, value in (GIT | {"WELLWORN_HOME": str(project / ".wellworn")}).items():
        monkeypatch.setenv(name, value)
    for number, occasion in enumerate(play["occasions"][:5]):
        shell(occasion.get("before", "true"), project, check=True)
        play_occasion(occasion, project, tmp_path / "logs" / f"{number}.jsonl")
    assert "proposed; did as the agent on 5 of 5" in cli(*shown(tutorial, "wellworn learn")[0]).out
    for start in ("wellworn routines promote", "wellworn run "):
        arguments, lines = shown(tutorial, start)
        outcome = cli(*arguments)
        assert set(lines) <= set((outcome.out + outcome.err).splitlines())
    assert shell("git log -1 --format=%s v1.1.0", tmp_path / "release" / "remote.git")[1] == "Release 1.1.0\n"
    assert shell("git status --short", project)[1] == "?? .wellworn/\n"


def test_memory_in_ten_lines_prints_what_the_page_shows(cli, capsys):
    tutorial = page("docs/tutorials/memory.md")
    (code,) = tutorial.blocks("python")
    assert len(code.splitlines()) == 10
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == shown(tutorial, "python")[1]
    arguments, lines = shown(tutorial, "wellworn forget")
    assert cli(*arguments).out.splitlines() == lines
