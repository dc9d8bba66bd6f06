from dataclasses import replace

import pytest
from mcp import types

from tests.mcp_server.clients import connected, served
from wellworn.catalog.catalog import Catalog
from wellworn.library.library import Library
from wellworn.runs.runs import Runs

POST = """\
routine: post_card
description: Send a postcard.
steps:
  - stamp: {}
  - say: It has a stamp.
  - ask_user: {question: Where to?, var: town}
  - confirm: Send it to ${town}?
  - send:
      town: ${town}
outputs:
  town: ${town}
"""
TOOLS = """\
import pathlib, wellworn

def note(text):
    with pathlib.Path(__file__).with_name("done.txt").open("a") as file:
        file.write(text + " ")

@wellworn.tool(effect="write")
def stamp(): note("stamped")

@wellworn.tool(effect="write")
def send(town: str): note(town)
"""


def live(store, text):
    return Library(store).promote(Library(store).add(text, "a.yaml").name)


def user(*answers):
    """One who gives these answers in turn. `asked` has the questions."""

    async def reply(context, params):
        reply.asked.append(params.message)
        answer = answers[len(reply.asked) - 1]
        if answer in ("decline", "cancel"):
            return types.ElicitResult(action=answer)
        return types.ElicitResult(action="accept", content={"answer": answer})

    reply.asked = []
    return reply


@pytest.fixture
def caller(caller, tmp_path):
    (tmp_path / "tools.py").write_text(TOOLS)
    live(caller.store, POST)
    return replace(caller, tools=(tmp_path / "tools.py",))


@pytest.fixture
def done(tmp_path):
    return lambda: (tmp_path / "done.txt").read_text().split()


def test_a_routine_that_goes_live_later_is_found_and_run_without_listing_again(agent, store):
    agent.ask("list_tools")
    Library(store).add(
        "routine: add_one\ninputs: {n: number}\nsteps:\n  - set_var:\n      m: ${inputs.n + 1}\noutputs:\n  m: ${m}",
        "a",
    )
    assert [one["name"] for one in agent.routine_read("find")["routines"]] == ["post_card"]
    assert "is proposed" in agent.refused("routine_run", "start", name="add_one", inputs={"n": 1})["error"]
    Library(store).promote("add_one")
    assert agent.routine_read("find", query="postcards")["routines"][1]["takes"] == "Inputs: n (number)"
    assert agent.routine_run("start", name="add_one", inputs={"n": 1})["outputs"] == {"m": 2}


def test_no_file_is_run_and_no_routine_is_promoted(agent, tmp_path):
    (tmp_path / "own.yaml").write_text("routine: own\nsteps:\n  - say: Hello")
    assert "no routine" in agent.refused("routine_run", "start", name=str(tmp_path / "own.yaml"))["error"]
    assert "one of: start, answer, resume, cancel" in agent.refused("routine_run", "promote", name="own")["error"]


def test_a_routine_that_failed_the_check_is_neither_offered_nor_run(agent, store):
    live(store, "routine: peek\nsteps:\n  - catalog_read: {id: gone/www/a.txt}")
    Catalog(store).check()
    assert [one["name"] for one in agent.routine_read("find")["routines"]] == ["post_card"]
    assert "has left the menus" in agent.refused("routine_run", "start", name="peek")["error"]


def test_without_elicitation_the_agent_passes_the_questions_on(agent, done):
    first = agent.routine_run("start", name="post_card")
    assert (first["status"], first["waiting"]["text"]) == ("waiting", "Where to?")
    town = {"run": first["run"], "place": first["waiting"]["place"], "answer": "Oslo"}
    assert agent.routine_run("answer", **town)["waiting"]["kind"] == "confirm"
    assert "has moved on" in agent.refused("routine_run", "answer", **town)["error"]  # as a client's retry would
    assert agent.routine_run("answer", run=first["run"], place="4", answer="Yes.")["outputs"] == {"town": "Oslo"}
    assert done() == ["stamped", "Oslo"]
    assert agent.routine_read("receipt", run=first["run"])["steps"][-1]["arguments"] == {"town": "Oslo"}
    assert [one["id"] for one in agent.routine_read("runs", status="done")["runs"]] == [first["run"]]


def test_the_agent_passes_on_a_choice_a_correction_and_a_yes_with_a_question(agent, store, done):
    live(store, POST.replace("ask_user: {", "choose: {among: [Oslo, Turin], "))
    run = agent.routine_run("start", name="post_card")
    for answer in ("1", "No, Turin", "Yes. What are your opening hours?"):
        run = agent.routine_run("answer", run=run["run"], place=run["waiting"]["place"], answer=answer)
    assert (run["status"], done()) == ("done", ["stamped", "Turin"])


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_with_elicitation_the_user_is_asked_and_no_step_is_repeated(caller, done, mode):
    person = user("Oslo", True)
    with served(caller) as url, connected(url, mode=mode, elicitation_callback=person) as agent:
        assert agent.routine_run("start", name="post_card")["status"] == "done"
    assert (person.asked, done()) == (["It has a stamp.\n\nWhere to?", "Send it to Oslo?"], ["stamped", "Oslo"])


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
@pytest.mark.parametrize("no", [False, "decline"])
def test_the_agent_cannot_consent_for_a_user_who_can_be_asked(caller, done, mode, no):
    with connected(caller, mode=mode, elicitation_callback=user("Oslo", "cancel", no)) as agent:
        run = agent.routine_run("start", name="post_card")
        assert run["waiting"]["kind"] == "confirm"
        assert agent.refused("routine_run", "answer", run=run["run"], place="4", answer="yes")["status"] == "failed"
    assert done() == ["stamped"]


def test_a_question_for_the_model_goes_to_the_agent(caller):
    step = "ask_model: {question: How good?, schema: {type: integer}, var: n}"
    live(caller.store, f"routine: rate\nsteps:\n  - {step}\noutputs:\n  n: ${{n}}")
    with connected(caller, elicitation_callback=user()) as agent:
        run = agent.routine_run("start", name="rate")["run"]
        assert "does not fit" in agent.refused("routine_run", "answer", run=run, place="1", answer="very")["error"]
        assert agent.routine_run("answer", run=run, place="1", answer="4")["outputs"] == {"n": 4}


def test_a_run_with_an_id_is_started_once_and_can_be_cancelled(agent, done, store):
    for _ in range(2):
        agent.routine_run("start", name="post_card", run="card-1")
    assert agent.routine_run("resume", run="card-1")["status"] == "waiting"
    agent.routine_run("cancel", run="card-1")
    assert (done(), Runs(store).get("card-1").reason) == (["stamped"], "Cancelled by mcp:default.")


def test_a_connection_for_one_user_reaches_no_other_users_runs(agent, caller):
    run = agent.routine_run("start", name="post_card", user="ana")["run"]
    with connected(replace(caller, user="bea")) as other:
        assert other.routine_read("runs") == {"runs": []}
        assert "not this user's" in other.refused("routine_run", "answer", run=run, place="1", answer="Rome")["error"]
        assert "not this user's" in other.refused("routine_read", "receipt", run=run)["error"]


def test_an_agent_goes_on_with_no_run_of_a_routine_that_is_not_live(agent, caller, store, tmp_path, done):
    (tmp_path / "own.yaml").write_text(POST)
    Runs(store).start(tmp_path / "own.yaml", tools=caller.tools, id="file")
    agent.routine_run("start", name="post_card", run="suspended")
    assert "not live" in agent.refused("routine_run", "resume", run="file")["error"]
    Library(store).suspend("post_card")
    assert "not live" in agent.refused("routine_run", "answer", run="suspended", place="3", answer="Oslo")["error"]
    assert Runs(store).get("suspended").waiting.text == "Where to?"
