"""From logs of real commands to a run, through the command line."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from benchmarks.chores import playing
from benchmarks.chores.playing import GIT, make_project, play_occasion, shell

PLAYS = Path(playing.__file__).parent / "plays"


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Five tenants, set up by both agents, with the logs where they keep them."""
    folder = tmp_path_factory.mktemp("played")
    play = yaml.safe_load((PLAYS / "tenant.yaml").read_text())
    project = make_project(play, folder / "world")
    places = {"codex": "codex/sessions/2026/03", "claude-code": "claude/projects/" + re.sub(r"\W|_", "-", str(project))}
    for number, occasion in enumerate(play["occasions"][:5]):
        play_occasion(occasion, project, folder / places[occasion["agent"]] / f"{number}.jsonl")
    other = (folder / places["codex"] / "1.jsonl").read_text().replace(str(project), "/another")
    (folder / places["codex"] / "other.jsonl").write_text(
        other.replace("call_", "other_").replace('"id": "', '"id": "x')
    )
    return folder


@pytest.fixture
def agents(played, monkeypatch):
    for name, value in (GIT | {"CLAUDE_CONFIG_DIR": played / "claude", "CODEX_HOME": played / "codex"}).items():
        monkeypatch.setenv(name, str(value))


def test_this_projects_logs_give_a_routine_that_does_the_chore(cli, played, agents, tmp_path, monkeypatch):
    monkeypatch.chdir(played / "world" / "project")
    outcome = cli("learn", "--project-logs")
    assert "Imported 5 new conversations." in outcome.err
    assert re.search(r"add_tenant +5 +50 +[\d,]+ +proposed; did as the agent on 4 of 5", outcome.out)
    assert "It leaves out `bin/provision globex`, which 1 of 5 occasions had." in outcome.out
    assert "skill" not in outcome.out
    (listed,) = json.loads(cli("routines", "list", "--json").out)
    assert (listed["name"], listed["origin"], listed["state"]) == ("add_tenant", "learned", "proposed")

    monkeypatch.chdir(project := shutil.copytree(played / "world", tmp_path / "world") / "project")

    def run(name):
        return cli("run", "add_tenant", "--input", f"name={name}", "--input", "region=eu-west", "--input", "seats=7")

    assert run("zorg").code != 0
    cli("routines", "promote", "add_tenant")
    assert "it exists already" in run("acme").out
    assert "must be one word" in run("a b").out
    assert shell("git status --short", project) == (0, "")
    assert run("zorg").code == 0
    remote = project.parent / "remote.git"
    assert (
        shell("git show main:tenants/zorg.yaml", remote)[1] == "name: zorg\nregion: eu-west\nseats: 7\nbackups: daily\n"
    )
    assert "wonka;\n  zorg.example.test -> zorg;\n  # end" in shell("git show main:gateway/hosts.conf", remote)[1]
    (project / "stray.txt").write_text("Not for the commit")
    assert "Commit or stash these first: ?? stray.txt" in run("yoyodyne").out

    for again in ("learn", "prove"):
        assert re.search(r"add_tenant .* live;", cli(again).out)
    assert [(one["name"], one["version"]) for one in json.loads(cli("routines", "list", "--json").out)] == [
        ("add_tenant", 1)
    ]


def test_a_folder_without_sessions_is_told_where_they_were_looked_for(cli, played, agents, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli("learn", "--project-logs")
    assert outcome.code == 1
    assert f"No session in {played / 'claude' / 'projects'}" in outcome.err
