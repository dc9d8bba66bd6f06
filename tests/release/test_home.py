"""A home that the release made opens whole, and its work goes on."""

import asyncio
import json

import pytest
from langgraph.graph import START, MessagesState, StateGraph

import wellworn
from tests.release.home import stored_lines
from wellworn.integrations.langgraph import WellwornSaver, WellwornStore
from wellworn.integrations.openai_agents import WellwornSession


@pytest.fixture
def ww(old_home):
    with wellworn.Wellworn(old_home, agent="desk") as opened:
        yield opened


def known_part(now, then):
    """`now` without the keys that were added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_part(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [known_part(*pair) for pair in zip(now, then, strict=True)]
    return now


def calls(receipt):
    return [(step.name, step.arguments) for step in receipt.steps if step.kind == "call"]


def test_everything_reads_back_as_it_did(old_home, cli):
    for reading in stored_lines("readings.jsonl.gz"):
        command, then = reading["command"], reading["output"]
        code, out, err = cli(*command.split())
        assert code == 0, f"wellworn {command}: {err}"
        now = json.loads(out) if "--json" in command else [json.loads(line) for line in out.splitlines()]
        assert known_part(now, then) == then, f"wellworn {command}"


def test_the_waiting_run_takes_its_answer_and_finishes(ww):
    before = ww.runs.get("waiting")
    receipt = ww.runs.answer("waiting", "Yes.", place=before.waiting.place)
    assert (receipt.status, receipt.outputs) == ("done", {"due": "2031-05-20"})
    assert calls(receipt) == [("get_loan", {"id": "L0042"}), ("renew", {"id": "L0042"})]
    assert receipt.steps[0] == before.steps[0]


def test_a_stored_routine_still_calls_tools_named_choose_and_collect(ww):
    receipt = ww.run("pick_a_book")
    assert receipt.status == "done"
    assert calls(receipt) == [
        ("choose", {}),
        ("choose", {"shelf": "B"}),
        ("choose", {"among": ["Emma", "Persuasion"], "question": "Which book?"}),
        ("collect", {"parcel": "P17"}),
        ("collect", {"pattern": "Persuasion", "question": "Where is it?"}),
        ("collect", {}),
    ]


@pytest.mark.parametrize("begun_by_the_release", [True, False])
def test_so_does_a_run_of_one_that_declares_no_tools(ww, begun_by_the_release):
    receipt = ww.runs.answer("picking" if begun_by_the_release else ww.run("pick_later").id, "Emma")
    assert (receipt.status, receipt.outputs) == ("done", {"copies": ["collected first Emma", "collected second Emma"]})
    assert calls(receipt) == [
        ("choose", {"among": ["north", "south"]}),
        ("collect", {"pattern": "first Emma", "among": ["north", "south"]}),
        ("collect", {"pattern": "second Emma", "among": ["north", "south"]}),
        ("choose", {"question": "Anything else"}),
    ]


def test_the_learned_whole_job_runs(old_home):
    @wellworn.tool(effect="read")
    def get_pump(id: str) -> dict:
        return {"hours": 650, "site": {"code": "S9x"}}

    @wellworn.tool(effect="read")
    def get_site(code: str, detail: str) -> dict:
        return {"open": True}

    @wellworn.tool(effect="write")
    def book_visit(pump: str, note: str) -> dict:
        return {"booked": True}

    with wellworn.Wellworn(old_home, agent="pumps") as ww:
        receipt = ww.run("service_check_pump", {"id": "P7"}, tools=[get_pump, get_site, book_visit])
    assert (receipt.status, receipt.outputs["summary"]) == ("done", "Pump P7 has run 650 hours.")
    assert calls(receipt)[-1] == ("book_visit", {"pump": "P7", "note": "After 650 hours"})


def test_facts_are_found_superseded_and_approved(ww):
    memory = ww.memory(user="u1")
    assert [found.text for found in memory.recall("What is my name?")] == ["My name is Bea"]
    assert [turn.source for turn in memory.search("Who repainted the boat?")] == ["c7:1"]
    memory.remember("My name is Cleo")
    assert [found.text for found in memory.recall("What is my name?")] == ["My name is Cleo"]
    assert memory.approve(memory.pending().facts[0].id, by="ana").status == "live"


def test_a_compacted_thread_grows_and_keeps_its_notes(ww):
    threads = ww.threads(user="u1")
    before, more = threads.messages("migration"), [{"role": "assistant", "content": "Copied one more batch."}] * 20
    threads.append("migration", more)
    assert threads.messages("migration") == before + more
    assert threads.compact("migration", budget=200).notes["constraints"] == ["Never touch the ledger."]


def test_the_frameworks_find_what_they_kept(ww):
    builder = StateGraph(MessagesState).add_node("reply", lambda _: {"messages": [("ai", "Goodbye.")]})
    graph = builder.add_edge(START, "reply").compile(checkpointer=WellwornSaver(ww, user="u1"))
    state = graph.invoke({"messages": [("user", "Bye")]}, {"configurable": {"thread_id": "graph"}})
    assert [message.content for message in state["messages"]] == ["Hello", "Hello, Bea.", "Bye", "Goodbye."]
    assert WellwornStore(ww).get(("users", "u1"), "drink").value == {"text": "Likes green tea"}
    assert asyncio.run(WellwornSession("session", ww, user="u1").get_items()) == [{"role": "user", "content": "Hello"}]


def test_a_skill_is_known_by_its_files_and_rolls_back(ww, tmp_path):
    assert ww.skills.files("damaged-tools")["checklist.txt"] == b"Blade, cord, guard.\n"
    ww.skills.export(tmp_path / "skills")
    assert ww.skills.add(tmp_path / "skills" / "damaged-tools").version == 2
    ww.skills.rollback("damaged-tools")
    skill = ww.skills.load("damaged-tools")
    assert (skill.version, skill.success_rate) == (1, 0.5)


def test_the_plan_is_taken_up_and_finished(ww):
    assert ww.plans.claim("stocktake", by="ana").step.number == 2
    evidence = {"what": "two saws", "where": "order 77", "how": "by phone", "verified": "read the order's confirmation"}
    ww.plans.done("stocktake", 2, by="ana", **evidence)
    ww.plans.finish("stocktake")
    assert not ww.plans.next("stocktake").remaining


@pytest.mark.parametrize(
    ("agent", "tool"), [("default", "cancel_booking"), ("marina", "reserve_mooring")], ids=["dialogues", "requests"]
)
@pytest.mark.slow
def test_the_routines_are_proved_and_learned_again(old_home, cli, agent, tool):
    def live():
        listed = cli("routines", "list", "--agent", agent, "--json").json()
        return {one["name"] for one in listed if one["state"] == "live"}

    before = live()
    assert cli("prove", "--agent", agent).code == 0
    writers = {name for name in before if ": write" in cli("routines", "show", name, "--agent", agent, "--yaml").out}
    assert writers
    assert live() >= writers
    assert cli("learn", "--agent", agent, "--allow-writes").code == 0
    assert any(f"{tool}: write" in cli("routines", "show", name, "--agent", agent, "--yaml").out for name in live())
