"""Searching, ordering and paging."""

import html
import json
import re
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from tests.server.site import site, words
from wellworn.history.history import History
from wellworn.library import switch
from wellworn.memory.memory import Memory
from wellworn.messages.model import Assistant, Call, Conversation, Result, System, User
from wellworn.plans.model import NewStep
from wellworn.plans.plans import Plans
from wellworn.settings import load_settings
from wellworn.store.database import Store
from wellworn.store.tables import conversations

RECORD = json.dumps({"name": "Émilie Ørsted", "email": "EO@example.org", "order": "#W4471902", "city": "Москва"})


@pytest.fixture(scope="module")
def place(module_home, tmp_path_factory):
    prompt, project = System("You sell teapots."), tmp_path_factory.mktemp("project")
    looked_up = (Assistant(calls=(Call("c", "find", {"zip": "0150"}),)), Result("c", RECORD))
    talks = [
        Conversation((prompt, User("Where is my kettle?"), *looked_up, Assistant("On its way")), group="U-17"),
        Conversation((prompt, User('My kettle is 100% "broken"'), Assistant("Sorry, José")), group="u2"),
        *(Conversation((prompt, User(f"Hello {number}"), Assistant("Hi"))) for number in range(50)),
    ]
    with Store.open(load_settings(module_home)) as store, chdir(project):
        History(store).add(talks)
        with site(module_home, frozen=True) as running:
            yield SimpleNamespace(get=running.http.get, store=store, project=project)


def listed(page):
    return [int(number) for number in re.findall(r'href="/conversations/(\d+)"', page.text)]


def older(place, page):
    return place.get(html.unescape(re.search(r'rel="next" href="(.*?)"', page.text)[1]))


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        *((typed, [1]) for typed in ("émilie", "ØRSTED  Émilie", "eo@EXAMPLE", "4719", "москва", "0150", "u-17")),
        *((typed, [2]) for typed in ("JOSÉ", "jose\u0301", '"broken"', "%", "kettle sorry")),
        *((typed, [1]) for typed in ("Ørsted, Émilie", '"Émilie Ørsted"', "“Émilie”", "eo@example.org.", "#4471902")),
        ("KETTLE", [2, 1]),
        *((typed, []) for typed in ("teapots", "émilie josé", "k_ttle", "\0")),
    ],
)
def test_a_conversation_is_found_by_all_the_words_of_what_was_said_or_looked_up(place, typed, found):
    assert sorted(listed(place.get("/conversations", params={"find": typed})), reverse=True) == found


def test_a_hit_is_shown_in_its_place(place):
    assert "Émilie Ørsted" in words(place.get("/conversations", params={"find": "émilie"}))


def test_conversations_are_listed_by_their_latest_turn_and_paged_without_a_gap(place):
    with place.store.write() as connection:
        later = datetime.now(UTC) + timedelta(seconds=5)
        connection.execute(update(conversations).where(conversations.c.number == 2).values(updated=later))
    first = place.get("/conversations")
    assert listed(first) + listed(older(place, first)) == [2, *range(52, 2, -1), 1]


def test_facts_are_found_by_all_words_and_other_statuses_are_pointed_to(place):
    memory = Memory(place.store, user="u")
    for drink in ("tea", "cocoa"):
        memory.remember(f"Émilie prefers {drink}", "drink", force=True)
    assert "Émilie prefers cocoa" in words(place.get("/facts", params={"find": "COCOA émilie"}))
    missed = words(place.get("/facts", params={"find": "tea émilie"}))
    assert ("No live fact fits" in missed, "1 superseded" in missed) == (True, True)


def test_the_audit_log_is_found_by_its_reasons(place):
    switch.turn(place.store, True, by="ana", reason="Zoë mended the queue")
    assert "serving.on" in words(place.get("/audit", params={"find": "ana ZOË queue"}))
    assert "No entry fits" in words(place.get("/audit", params={"find": "ana leak"}))


def test_a_plan_shows_all_of_a_step_and_of_its_log_and_what_is_wrong_with_its_file(place):
    plans = Plans(place.project)
    path = plans.new("move", "Move", [NewStep("Pack", recover="Count the boxes")], by="ana").path
    plans.claim("move", 1, by="bo")
    plans.log("move", "Tape is short", step=1, by="bo")
    path.write_text(path.read_text().rstrip() + "\n" + "".join(f"- line {number}.\n" for number in range(120)))
    page = place.get("/plans/move")
    for part in ("to recover Count the boxes", "claim ends in 29 minutes", "Note by bo : Tape is short", "of 123"):
        assert part in words(page)
    assert ("line 0." in words(page), "line 0." in words(older(place, page))) == (False, True)
    path.write_text(path.read_text().replace("Count the boxes", "x\n  - after: 9"))
    assert plans.problems()["move"] in words(place.get("/plans/move"))
    plans.new("paint", "Paint", ["Sand"], by="ana")
    assert 'Did you mean "paint"?' in words(place.get("/plans/pant"))
    path.write_text("# move\n\nGaol: Move\n")
    assert "no goal can be found" in words(place.get("/plans/move"))
