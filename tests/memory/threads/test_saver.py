import asyncio
import operator
from datetime import timedelta
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, interrupt

import wellworn
from wellworn.errors import ThreadError
from wellworn.integrations.langgraph import WellwornSaver


def on(thread, **more):
    return {"configurable": {"thread_id": thread, **more}}


def graph_of(saver, *nodes, state=MessagesState):
    builder = StateGraph(state).add_sequence([(f"node{at}", node) for at, node in enumerate(nodes)])
    return builder.add_edge(START, "node0").compile(checkpointer=saver)


def echo(state):
    return {"messages": [AIMessage(f"seen {len(state['messages'])}")]}


def say(graph, text, thread="t", **options):
    return [one.content for one in graph.invoke({"messages": [HumanMessage(text)]}, on(thread), **options)["messages"]]


@pytest.mark.slow
def test_it_passes_the_conformance_suite_with_every_capability(ww):
    @checkpointer_test(name="WellwornSaver")
    async def saver():
        yield WellwornSaver(ww)

    results = asyncio.run(validate(saver)).results
    assert len(results) >= 8
    assert {name: one.failures for name, one in results.items() if not (one.passed and one.tests_passed)} == {}


def test_an_interrupted_subgraph_goes_on_in_another_instance_without_repeating_work(ww, home):
    ran = []

    def build(saver):
        inner = graph_of(None, lambda state: ran.append(1), lambda state: {"messages": [AIMessage(interrupt("Who?"))]})
        return graph_of(saver, inner, echo)

    assert say(build(WellwornSaver(ww)), "hi") == ["hi"]
    with wellworn.Wellworn(home) as again:
        done = asyncio.run(build(WellwornSaver(again)).ainvoke(Command(resume="Ana"), on("t")))
    assert [one.content for one in done["messages"]] == ["hi", "Ana", "seen 2"]
    assert ran == [1]


def added(state, writes):
    return [*state, *(message for write in writes for message in write)]


class Deltas(TypedDict):
    messages: Annotated[list, DeltaChannel(added, snapshot_frequency=5)]


class Transcript(TypedDict):
    messages: Annotated[list, TranscriptChannel(list)]


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("state", [MessagesState, Deltas, Transcript])
@pytest.mark.slow
def test_edits_and_time_travel_give_the_history_that_langgraphs_own_saver_gives(ww, state, durability):
    def history(saver):
        graph = graph_of(saver, echo, echo, state=state)
        for text in "abc":
            say(graph, text, durability=durability)
        graph.update_state(on("t"), {"messages": [HumanMessage("edit")]})
        graph.invoke({"messages": [HumanMessage("branch")]}, list(graph.get_state_history(on("t")))[2].config)
        say(graph, "d", durability=durability)
        return [([m.content for m in one.values["messages"]], one.next) for one in graph.get_state_history(on("t"))]

    assert history(WellwornSaver(ww)) == history(InMemorySaver())


def test_a_transcript_can_lose_a_message_in_its_first_run(ww):
    def forget(state):
        return {"messages": [RemoveMessage(state["messages"][0].id)]}

    graph = graph_of(WellwornSaver(ww), echo, forget, echo, state=Transcript)
    assert say(graph, "a") == [one.content for one in graph.get_state(on("t")).values["messages"]] == ["seen 1"] * 2


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_pruning_keeps_what_a_delta_channel_is_rebuilt_from(ww, durability):
    saver = WellwornSaver(ww)
    graph = graph_of(saver, echo, state=Deltas)
    for turn in range(8):
        assert len(say(graph, "x", durability=durability)) == 2 * turn + 2
        saver.prune(["t"])
    assert len(list(saver.list(on("t")))) < 8


def test_a_run_that_later_ones_are_rebuilt_from_is_not_deleted(ww):
    saver = WellwornSaver(ww)
    graph = graph_of(saver, echo, state=Deltas)
    for run in ("r1", "r2"):
        graph.invoke({"messages": [HumanMessage(run)]}, {**on("t"), "metadata": {"run_id": run}})
    with pytest.raises(ThreadError, match="nothing was deleted"):
        saver.delete_for_runs(["r1"])
    saver.delete_for_runs(["r2"])
    assert [one.content for one in graph.get_state(on("t")).values["messages"]] == ["r1", "seen 1"]


def test_two_users_of_one_graph_share_a_thread_id_and_nothing_else(ww):
    graph = graph_of(WellwornSaver(ww), echo)

    async def talk(user):
        with wellworn.conversation(user=user):
            for _ in range(2):
                await graph.ainvoke({"messages": [HumanMessage(user)]}, on("t"))

    async def both():
        await asyncio.gather(talk("u1"), talk("u10"))

    asyncio.run(both())
    with wellworn.conversation(user="u1"):
        assert say(graph, "again") == ["u1", "seen 1", "u1", "seen 3", "again", "seen 5"]
    assert len(ww.threads("u10").messages("t")) == 4
    assert say(graph_of(WellwornSaver(ww, user="u10"), echo), "x")[0] == "u10"
    assert list(graph.checkpointer.list(None)) == []


def test_a_user_who_is_named_only_in_the_config_is_warned_of_once(ww, caplog):
    saver, config = WellwornSaver(ww), {"configurable": {"thread_id": "t", "user_id": "u1"}}
    with wellworn.conversation(user="u1"):
        saver.get_tuple(config)
    assert not caplog.records
    for _ in range(2):
        saver.get_tuple(config)
    assert ["belongs to no user" in record.message for record in caplog.records] == [True]


@pytest.mark.slow
def test_the_store_grows_linearly_though_the_list_is_saved_at_every_turn(ww, prose, stored_bytes):
    saver = WellwornSaver(ww)
    graph = graph_of(saver, lambda state: {"messages": [AIMessage(prose())]})
    sizes = []
    for _ in range(2):
        for _ in range(25):
            texts = say(graph, prose())
        sizes.append(stored_bytes())
    assert sizes[1] < 2.2 * sizes[0]
    assert sizes[1] < 4 * 100 * 2048
    saver.prune(["t"])
    assert stored_bytes() < 1.25 * 100 * 2048
    assert say(graph, "more")[:100] == texts


class Counted(MessagesState):
    total: Annotated[int, operator.add]


def test_its_threads_can_be_inspected_and_forked_like_any_other(ww):
    ran = []
    graph = graph_of(WellwornSaver(ww), echo, lambda state: ran.append(1) or {"total": 2}, state=Counted)
    say(graph, "hi")
    threads = ww.threads()
    latest = threads.get("t")
    assert [(one["type"], one["content"]) for one in latest.messages] == [("human", "hi"), ("ai", "seen 1")]
    assert (latest.state, latest.key) == (
        {"total": 2},
        graph.get_state(on("t")).config["configurable"]["checkpoint_id"],
    )

    threads.fork("t", "f", latest.parent)
    assert graph.get_state(on("f")).next == ("node1",)
    assert graph.invoke(None, on("f"))["total"] == 2
    assert ran == [1, 1]
    with pytest.raises(ThreadError, match="only its graph"):
        threads.append("t", [{"role": "user", "content": "x"}])
    threads.save("own")
    with pytest.raises(ThreadError, match="not started by LangGraph"):
        say(graph, "hi", "own")


def test_its_threads_expire(ww, wait):
    graph = graph_of(WellwornSaver(ww, expires_in=timedelta(hours=1)), echo)
    say(graph, "old")
    wait(timedelta(hours=2))
    assert say(graph, "new") == ["new", "seen 1"]


def test_nothing_is_pickled(ww):
    class State(TypedDict):
        value: object

    graph = graph_of(WellwornSaver(ww, serde=JsonPlusSerializer(pickle_fallback=True)), lambda state: None, state=State)
    with pytest.raises(ThreadError, match="pickles"):
        graph.invoke({"value": object()}, on("t"))


def test_a_compaction_can_be_handed_back_to_the_graph(ww):
    def call(state):
        id = f"call_{len(state['messages'])}"
        asked = AIMessage("", tool_calls=[{"id": id, "name": "read_log", "args": {}}])
        return {"messages": [asked, ToolMessage("All is quiet. " * 50, tool_call_id=id)]}

    graph = graph_of(WellwornSaver(ww), call, call, call)
    say(graph, "Watch the log. Never restart it.")
    done = ww.threads().compact("t", 700, save=False)
    graph.update_state(on("t"), {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *done.messages]})
    messages = graph.get_state(on("t")).values["messages"]
    assert [message.type for message in messages] == ["human", "human", "ai", "tool"]
    assert messages[2].tool_calls[0]["id"] == messages[3].tool_call_id == "call_5"
    assert messages[2].additional_kwargs == {}
