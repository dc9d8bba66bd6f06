"""What a reviewer is told before signing a routine off."""

import re
from contextlib import chdir
from dataclasses import fields, replace
from types import SimpleNamespace
from typing import get_args

import pytest

from tests.server import visitor
from tests.server.site import patiently, site, words
from wellworn.demo.dialogue import history
from wellworn.history.history import History
from wellworn.library.entry import Disagreement
from wellworn.library.library import Library
from wellworn.messages.effects import Effects
from wellworn.routines.model import Input, InputOrigin, Routine, When
from wellworn.routines.reader import read_routine
from wellworn.server import history_uploads
from wellworn.server.dashboard import guard_features, routine_flow
from wellworn.settings import load_settings
from wellworn.store.database import Store


def upload(http, name, content):
    return visitor.press(http, http.get("/"), "Upload and learn", files={"history": (name, content)})


@pytest.fixture(scope="module")
def learned(slow, module_home, tmp_path_factory):
    """A server that had no store, and has learned from a file that was sent from its empty overview."""
    folder = tmp_path_factory.mktemp("project")
    with Store.open(replace(load_settings(folder), database_url=f"sqlite:///{folder}/source.db")) as source:
        History(source).add(history(40))
        content = "".join(History(source).export()) + "{oops\n"
    with chdir(folder), site(module_home) as running:
        first = upload(running.http, "../talks.jsonl", content.encode())
        patiently(lambda: "http-equiv" not in running.http.get("/learning").text)
        with Store.open(load_settings(module_home)) as store:
            yield SimpleNamespace(http=running.http, get=running.http.get, first=first, store=store)


def test_a_history_is_uploaded_and_learned_with_progress_and_no_write_goes_live(learned):
    assert ("<progress" in learned.first.text, 'http-equiv="refresh"' in learned.first.text) == (True, True)
    last = words(learned.get("/learning"))
    for part in ("Conversations: 40 new", "1 not readable", "../talks.jsonl:41:", "passed their proof"):
        assert part in last
    listed = words(learned.get("/routines"))
    assert (" live " in listed, "proposed writes" in listed, "live writes" in listed) == (True, True, False)


def test_an_upload_that_was_cut_short_says_so(store):
    history_uploads._keep(store, history_uploads.Progress("default", "gone", ["talks.jsonl"]))
    with store.alone(history_uploads._job(store)):
        assert history_uploads.progress(store).state == "working"
    assert "cut short" in history_uploads.progress(store).doing


@pytest.mark.slow
def test_each_learned_routine_opens_in_order_and_its_guards_speak_plainly(learned):
    for entry in Library(learned.store).list():
        page = learned.get(f"/routines/{entry.name}")
        headings = re.findall(r"<h2>(\w+)", page.text)
        assert [one for one in headings if one in ("Flow", "Proof", "YAML")] == ["Flow", "Proof", "YAML"], entry.name
        assert (headings[0], "at most 15% may disagree" in words(page)) == ("What", True)
        shown = set(re.findall(r"<li>([^<]*)</li>", page.text))
        assert shown.isdisjoint(name for guard in entry.guards.values() for name in guard.weights), entry.name


def test_a_job_is_played_through_real_conversations_up_to_its_write(learned):
    shown = words(learned.get("/routines/renew_loan"))
    assert "writes with renew_loan, but only after a yes" in shown
    assert (shown.count("writes renew_loan {"), shown.count("really did the same call")) == (3, 3)


def test_the_form_plays_what_is_typed_and_stores_nothing(learned):
    page, before = learned.get("/routines/look_up_member"), History(learned.store).count()
    talks = (talk for _, talk in History(learned.store).conversations())
    email = next(
        found[0] for talk in talks for one in talk.messages[1:] if (found := re.search(r"\S+@\S+\w", one.text))
    )
    script = f"Hello, I would like to renew a loan.\r\nmodel: Your email?\r\nMy email is {email}"
    played = words(visitor.press(learned.http, page, "Try it", script=script))
    assert ("served by look_up_member" in played, "from the history" in played) == (True, True)
    assert "Not look_up_member:" in played
    assert "conversation:1: comes before" in words(visitor.press(learned.http, page, "Try it", script="model: Hi"))
    assert History(learned.store).count() == before


def test_a_sample_of_disagreements_says_so_and_a_waiting_versions_changes_run_forwards(learned):
    library = Library(learned.store)
    entry = library.get("close_conversation")
    some = tuple(Disagreement(1, "another reply", "x", "y", "z") for _ in range(10))
    library.record_proof(entry.name, 1, replace(entry.proof, served=300, disagreed=45, disagreements=some))
    library.add(entry.text + "  - say: Goodbye.\n", "edit.yaml")
    library.rollback(entry.name, 1)
    for version in (1, 2):
        shown = words(learned.get(f"/routines/{entry.name}?version={version}"))
        assert ("From version 1 to 2" in shown, "+ - say: Goodbye." in shown) == (True, True)
        assert ("10 of the 45 disagreements" in shown) == (version == 1)


@pytest.mark.parametrize("source", get_args(InputOrigin))
def test_the_flow_has_words_for_every_source_of_an_input(source):
    _, inputs, _ = routine_flow.of(Routine("r", (), inputs={"it": Input(source=source, tools=("find",))}), Effects())
    assert inputs.rows[0][1].endswith(" find")


def test_the_first_sentence_has_every_condition_for_starting():
    given = {one.name: (f"<{one.name}>",) for one in fields(When) if one.default == ()}
    said = routine_flow.start(Routine("r", (), when=When(**given | {"after": (("<after>",),)}, condition="<if>")))
    assert set(re.findall(r"<(\w+)>", said)) == {*given, "if"} - {"read_back_only"}


@pytest.mark.parametrize(
    ("steps", "asks"),
    [
        ("[confirm: Sure, pay]", True),
        ("[pay, confirm: Sure]", False),
        ("[decision: {condition: 1 > 2, if_true: [confirm: Sure]}, pay]", False),
        ("[confirm: Sure, for_each: {var: x, in: [1], steps: [pay]}]", True),
    ],
)
def test_a_write_is_said_to_wait_for_a_yes_only_if_it_always_does(steps, asks):
    routine = read_routine(f"routine: r\ntools: {{pay: write}}\nsteps: {steps}", "r.yaml", tools=None, routines=None)
    said = routine_flow.what_it_does(routine, Effects())
    assert ("only after a yes" in said, "without asking first" in said) == (asks, not asks)


@pytest.mark.parametrize(
    ("feature", "plain"),
    [
        ("deed chang", "the user has lately asked to change something"),
        ("age 0", "the value is in the user's last message"),
        ("said: chang", "the user's last message has “change”"),
        ("request of size 4", "the user's last message has 8 to 15 words"),
        ("user turn 5", "the user has written 5 or more messages"),
        ("slot day settled by the customer", "“day” was given by the user"),
        ("outer status is: open", "the “status” of the surrounding record is “open”"),
    ],
)
def test_a_guards_sign_in_words(feature, plain):
    assert guard_features.in_words(feature, {"chang": "change"}) == plain
