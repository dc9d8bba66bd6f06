import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import openai
import pytest

import wellworn
from tests.support.library import finding, proof
from tests.support.loop import configure, locating, refusing
from wellworn.access.keyring import Keyring
from wellworn.demo.business import TOOLS, ToolLibrary
from wellworn.demo.customers import customers
from wellworn.demo.dialogue import MODEL, ScriptedServer, converse, history
from wellworn.history.history import History
from wellworn.library.baseline import BaselineChange
from wellworn.library.drift import Watch
from wellworn.library.library import Library
from wellworn.providers.chat_messages import read_messages, write_message, write_tool
from wellworn.proving.pipeline import Pipeline
from wellworn.server.assembly import Upkeep
from wellworn.server.background import due_agents, relearn
from wellworn.serving.loop import shared_loop


@pytest.mark.slow
def test_an_empty_home_ends_up_serving_from_live_traffic_alone(home, cli):
    """The client is never restarted, nobody is named, and what is learned is learned in another process."""
    configure(home, "relearn_seconds = 0.2\nrelearn_after = 50\nscrub = true")
    people = customers(70)
    business, served = ToolLibrary(one.member for one in people), []
    with (
        ScriptedServer() as server,
        closing(shared_loop(home)) as loop,
        Keyring(home, "127.0.0.1") as keyring,
        closing(Upkeep(keyring, frozen=False, log_format="text")) as upkeep,
    ):
        client = wellworn.wrap(openai.OpenAI(api_key="none", base_url=server.url))
        upkeep.start(lambda workspace: loop)

        def model(messages):
            request = {"messages": list(map(write_message, messages)), "tools": list(map(write_tool, TOOLS))}
            raw = client.chat.completions.with_raw_response.create(model=MODEL, **request)
            served.append(raw.headers["X-Wellworn"].startswith("served"))
            return replace(read_messages([raw.parse().choices[0].message.model_dump()])[0], served=False)

        with client:
            for customer in people[:55]:
                converse(customer, business, model)
            deadline = time.monotonic() + 120
            while not any(one["state"] == "live" for one in cli("routines", "list", "--json").json()):
                assert time.monotonic() < deadline
                time.sleep(0.2)
            loop.refresh()
            before = len(served)
            for customer in people[55:]:
                converse(customer, business, model)
    assert (served[0], sum(served[before:]) > 0.25 * len(served[before:])) == (False, True)
    report = cli("report", "--json").json()
    assert (report["calls"], report["served"]) == (len(served), sum(served))
    assert len(cli("export").out.splitlines()) == len(people)
    live = [one["name"] for one in cli("routines", "list", "--json").json() if one["state"] == "live"]
    texts = [cli("routines", "show", name, "--yaml").out for name in live]
    assert not any("- renew_loan:" in text or "- report_damage:" in text for text in texts)


@pytest.mark.slow
def test_drift_is_not_undone_by_old_evidence_and_the_new_behaviour_is_learned_from_later_traffic(desk):
    def traffic(numbers):
        return [desk.locate(100 + number, user=number) for number in numbers]

    def learn():
        with desk.store() as store:
            Pipeline(store).learn()
            return {entry.name: entry for entry in Library(store).list() if entry.state == "live"}

    def replies(entries, words):
        return [name for name, entry in entries.items() if words in entry.text]

    def telling(messages):
        turn = locating(messages)
        return replace(turn, text=turn.text.replace("It is in", "Your parcel was last scanned at our depot in"))

    desk.model = telling
    traffic(range(60))
    first = learn()
    (replier,) = replies(first, "last scanned")
    desk.model = refusing
    desk.configure("spot_check_share = 1")
    traffic(range(60, 70))
    assert desk.routine(replier).state == "suspended"
    assert replies(learn(), "last scanned") == []
    traffic(range(70, 110))
    desk.configure("spot_check_share = 0")
    assert replies(last := learn(), "confidential")
    assert replies(last, "last scanned") == []
    assert desk.locate(999) == ["served", "served"]


def test_a_suspension_that_comes_while_the_learner_is_at_work_stands(store):
    library = Library(store)
    History(store).add(history(4))
    library.settle([finding()], learned_through=1)
    with store.write() as connection:
        for number in (2, 3, 4):
            Watch(connection, "default", "default", "greet", 1).saw_change(
                BaselineChange("prompt", "it changed"), number
            )
    for findings in ([finding()], [finding(says="Hi.")], []):
        library.settle(findings, learned_through=4)
        assert library.get("greet").state == "suspended"
    assert library.record_proof("greet", 1, proof(), "live").state == "suspended"
    (revived,) = library.settle([finding()], learned_through=4, heeded=library.lapses())
    assert (revived.state, revived.version) == ("live", 2)


def test_a_write_that_was_allowed_stays_live_while_its_job_still_passes(store):
    library = Library(store)
    library.settle([finding()], learned_through=1)
    (kept,) = library.settle([replace(finding(says="Hi."), state="proposed")], learned_through=2)
    assert (kept.state, kept.version, kept.latest) == ("live", 1, 2)
    assert library.settle([finding(says="Hi.", state="proposed")], learned_through=3)[0].state == "proposed"


@pytest.mark.slow
def test_one_learner_works_at_a_time_and_only_when_enough_is_new(store):
    past = history(24)
    History(store).add(past[:19])
    assert due_agents(store) == {}
    History(store).add(past[19:])
    with store.alone("learning"):
        assert relearn(store) == []
    assert (relearn(store), relearn(store)) == (["default"], [])


@pytest.mark.skipif(sys.platform == "win32", reason="the pipe closes differently")
def test_the_learner_ends_with_the_process_that_started_it(store, home):
    History(store).add(history(30))
    command = [sys.executable, "-m", "wellworn.server.background", "learning", "text", home, "default"]
    run = subprocess.run(command, input=b"", timeout=60)
    assert (run.returncode, Library(store).list(), bool(due_agents(store))) == (0, [], True)
