import json
import os
import subprocess
import sys
from datetime import date
from types import SimpleNamespace

import pytest

from wellworn.demo import comparison
from wellworn.demo.business import ToolLibrary
from wellworn.demo.dialogue import ScriptedServer


@pytest.fixture(scope="module")
def run(slow, tmp_path_factory):
    """The whole demo in a process of its own, whose environment points everything at decoys."""
    folder = tmp_path_factory.mktemp("demo")
    with ScriptedServer() as decoy:
        proxy = decoy.url.removesuffix("/v1")
        environment = {name: value for name, value in os.environ.items() if name.lower() != "no_proxy"} | {
            "TMPDIR": str(folder),
            "WELLWORN_HOME": str(folder / "theirs"),
            "WELLWORN_DATABASE_URL": f"sqlite:///{folder / 'theirs.db'}",
            "OPENAI_BASE_URL": decoy.url,
            "OPENAI_LOG": "debug",
            "http_proxy": proxy,
            "ALL_PROXY": proxy,
        }
        command = [sys.executable, "-m", "wellworn", "demo", "--json"]
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(found=json.loads(done.stdout), err=done.stderr, folder=folder, decoy=decoy)


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr("wellworn.cli.demo.CONVERSATIONS", 30)
    monkeypatch.setattr("wellworn.cli.demo.NEWCOMERS", 6)


def test_calls_are_saved_and_the_final_state_is_equal(run):
    calls, writes = run.found["model_calls"], run.found["writes"]
    assert calls["saved"] == calls["without"] - calls["with"] > calls["without"] / 2
    assert run.found["equal_state"] is True
    assert writes["with"] == writes["without"] > 0


def test_a_whole_job_is_shown_with_its_questions_an_aside_and_a_correction(run):
    turns = run.found["conversation"]
    job = [turn for turn in turns if turn.get("routine", "").endswith(run.found["routine"]["name"])]
    which, when, first, corrected, write, report = job
    assert ("\n2. " in which["text"], "day" in when["text"]) == (True, True)
    assert [turn["text"].endswith("?") for turn in (first, corrected)] == [True, True]
    day = date.fromisoformat(write["calls"][0]["arguments"]["day"])
    assert [f"April {day.day}," in turn["text"] for turn in (first, corrected)] == [False, True]
    assert "booked" in report["text"]
    (aside,) = [turn for turn in turns if turn["by"] == "forwarded"]
    assert turns.index(when) < turns.index(aside) < turns.index(first)
    assert ("free" in aside["text"], aside["reason"].startswith("book_pickup: ")) == (True, True)


def test_no_routine_has_a_number_for_a_name(run):
    assert [one["name"] for one in run.found["learned"]["routines"] if one["name"][-1].isdigit()] == []


def test_the_odd_request_reaches_the_model_with_a_reason(run):
    request, answer = run.found["odd_request"]
    assert (request["text"], answer["by"]) == (comparison.ODD_REQUEST, "forwarded")
    assert answer["reason"]


def test_nothing_is_left_behind_and_the_users_store_is_untouched(run):
    assert list(run.folder.iterdir()) == []
    assert run.found["home"] is None


def test_the_variables_of_the_sdk_and_of_proxies_have_no_effect(run):
    assert run.decoy.calls == 0
    assert [line for line in run.err.splitlines() if "%]" not in line] == []


@pytest.mark.slow
def test_the_story_fits_80_columns_and_a_named_home_is_kept(cli, short, tmp_path, home, monkeypatch):
    monkeypatch.setattr("wellworn.cli.common.out._width", 80)
    kept = tmp_path / "kept"
    code, out, _ = cli("demo", "--home", kept)
    assert code == 0
    for part in ("is a script", "routine: ", "Proof:", "served", "forwarded", "state is equal", "wellworn.wrap("):
        assert part in out
    assert [line for line in out.splitlines() if len(line) > 80 and str(kept) not in line] == []
    assert "live" in cli("routines", "list", "--home", kept).out
    assert os.environ["WELLWORN_HOME"] == str(home)
    assert not home.exists()


@pytest.mark.slow
def test_a_final_state_that_differs_fails_the_demo(cli, short, monkeypatch):
    opened = []

    class Forgetful(ToolLibrary):
        """The second one to open answers a renewal, and does not enter it."""

        def __init__(self, members):
            super().__init__(members)
            opened.append(self)

        def _renew(self, loan):
            return super()._renew(loan) if self is opened[0] else loan

    monkeypatch.setattr(comparison, "ToolLibrary", Forgetful)
    code, out, err = cli("demo")
    assert code == 1
    assert "The final state differs" in out
    assert "another state" in err


@pytest.mark.parametrize("order", [("demo", "--home", "FOLDER"), ("--home", "FOLDER", "demo")])
def test_a_home_that_is_in_use_is_refused(cli, tmp_path, order):
    (tmp_path / "notes.txt").write_text("mine")
    code, out, err = cli(*(tmp_path if word == "FOLDER" else word for word in order))
    assert (code, out) == (1, "")
    assert "is not empty" in err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_home_that_is_a_file_is_refused(cli, tmp_path):
    (file := tmp_path / "notes.txt").write_text("mine")
    code, _, err = cli("demo", "--home", file)
    assert code == 1
    assert "is not a folder" in err
