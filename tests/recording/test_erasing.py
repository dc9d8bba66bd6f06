from sqlalchemy import func, select

import wellworn
from tests.support.library import finding
from tests.support.loop import on_disk
from tests.support.serving import TOOLS
from wellworn.library.entry import Disagreement
from wellworn.library.library import Library
from wellworn.messages.model import Assistant
from wellworn.store.tables import metadata


def filled(desk):
    with desk.store() as store, store.read() as connection:
        return {
            name
            for name, table in metadata.tables.items()
            if connection.scalar(select(func.count()).select_from(table))
        }


def test_nothing_of_a_user_is_left_in_any_table_or_file_and_others_are_whole(live, home, cli):
    live.talk("Hello", "Where is parcel P4242?", user="zoltan")
    live.talk("Hello", "Where is parcel P1?", user="bo")
    live.configure("spot_check_share = 1")
    live.model = lambda messages: Assistant("Which depot, Zoltan?")
    own = {"type": "function", "function": {"name": "ring_zoltan"}}
    live.talk("Where is parcel P4242?", user="zoltan", tools=[*TOOLS, own])
    with live.store() as store:
        quoted = Disagreement(1, "says something else", "Where is parcel P4242?", "Here.", "There.")
        Library(store).settle([finding(disagreements=[quoted])], learned_through=0)
    other = live.history()[1]
    assert {"checks", "disagreements"} <= filled(live)

    assert cli("forget", "--user", "zoltan", "--json").json()["conversations"] == 2
    assert (live.history(), {line.user_group for line in live.trail()}) == ([other], {"bo"})
    assert filled(live).isdisjoint({"checks", "disagreements"})
    assert b"zoltan" not in on_disk(home).lower()
    assert b"P4242" not in on_disk(home)


def test_forgetting_from_python_takes_in_calls_that_are_still_queued_and_scrubbed_ids(live, home):
    live.configure("scrub = true")
    live.talk("Where is parcel P1?", user="ada@example.com")
    with wellworn.Wellworn(home) as opened:
        assert opened.forget("ada@example.com") == 1
    assert filled(live) == {"audit_log", "counters", "notes", "routine_versions", "routines"}


def test_a_kept_turn_is_erased_with_its_user(live, home, cli, monkeypatch):
    monkeypatch.setattr("wellworn.providers.codec.secrets.token_hex", lambda size: "0" * 2 * size)
    kept = "call_wellworn" + "0" * 16
    live.loop.keep_turn(kept, {"input": ["Where is parcel P1?"]})
    with wellworn.conversation(user="ada"):
        live.turn([{"role": "user", "content": "Where is parcel P1?"}])
    live.settle()
    assert live.loop.kept_turn(kept) == {"input": ["Where is parcel P1?"]}
    cli("forget", "--user", "ada")
    assert live.loop.kept_turn(kept) is None


def test_an_empty_user_is_refused(store, cli):
    code, _, err = cli("forget", "--user", "")
    assert (code, "Name the user" in err) == (1, True)
