"""The helper through the public doors: proved, served with, limited and reported."""

import asyncio
import json
import threading
from contextlib import closing

import httpx2
import openai
import pytest

import wellworn
from tests.helper.test_reading import ASKED, HOLD, READ_BACK, TEXT, VAGUE, asking
from tests.support.histories import called, tool, write_history
from tests.support.loop import Desk, configure, on_disk
from tests.support.provider import Provider
from wellworn.deciding.queries import Query
from wellworn.errors import HelperError
from wellworn.helper.asking import Helper
from wellworn.helper.client import Client
from wellworn.history.history import History
from wellworn.messages.model import Assistant, Conversation, User
from wellworn.providers.chat_messages import write_tool
from wellworn.settings import load_settings

TOOLS = (tool("hold_parcel", "depot"),)
OFFER = [write_tool(one) for one in TOOLS]
HINTS = {
    "harbour": "The one with the ships",
    "airport": "The one with the planes",
    "station": "The one with the trains",
}
NEAREST = asking(TEXT, "ask", {"say": "Try the ${near}."}).replace("is nearest?", "is near ann@mail.test?")


def reader(request):
    """A model that understands the hints."""
    text = request["messages"][-1]["content"]
    found = next((str(n) for n, hint in enumerate(HINTS.values(), 1) if hint in text), '"airport"')
    return {"role": "assistant", "content": found}


@pytest.fixture
def model():
    with Provider() as running:
        running.reply = reader
        yield running


def setting(model, name="gpt-4o-mini", top="", **limits):
    limits = "".join(f"{key} = {value}\n" for key, value in ({"seconds": 30} | limits).items())
    return f'spot_check_share = 0\n{top}\n[helper]\nmodel = "{name}"\nbase_url = "{model.url}"\n{limits}'


@pytest.fixture
def desk(home):
    with closing(Desk(home)) as opened:
        yield opened


@pytest.fixture
def proved(home, model, tmp_path):
    """A job whose customers only hint at the option, with a function that proves it."""

    def visit(n):
        depot = list(HINTS)[n % 3]
        asked = [User(f"Please hold parcel P{n}."), Assistant(ASKED), User(HINTS[depot])]
        agreed = [Assistant(READ_BACK.replace("airport", depot)), User("Yes.")]
        done = [*called("hold_parcel", "Done.", depot=depot), Assistant("It will wait for you.")]
        return Conversation((*asked, *agreed, *done), TOOLS, id=str(n), group=str(n))

    def prove():
        with wellworn.Wellworn(home) as opened:
            return opened.prove(allow_writes=True)

    configure(home, setting(model))
    with wellworn.Wellworn(home) as opened:
        History(opened._store).import_files([write_history(tmp_path / "history.jsonl", map(visit, range(21)))])
        opened.routines.add(HOLD, "hold.yaml")
    return prove


def hinted(desk):
    desk.loop.refresh()
    return desk.talk(VAGUE[0], VAGUE[2], "Yes.", tools=OFFER)


@pytest.mark.slow
def test_a_job_that_gains_goes_live_with_the_helper_and_nothing_is_asked_twice(proved, model, desk, cli):
    first = cli("prove", "--allow-writes")
    assert "Asking the helper gpt-4o-mini 21 questions" in first.err
    assert "It is used for hold_parcel" in " ".join(first.out.split())
    assert "with the helper; without, it" in proved().routines[0].proof.reason
    assert len(model.received) == 21
    assert hinted(desk) == hinted(desk) == ["served"] * 4
    assert len(model.received) == 22
    desk.settle()
    report = cli("report", "--json").json()
    (helper,), (saved,) = report["helpers"], report["models"]
    assert (helper["calls"], helper["proof_calls"], helper["tokens"]) == (22, 21, 22 * 38)
    assert report["tokens_saved"] == saved["input_tokens"] + saved["output_tokens"] - helper["tokens"]
    assert report["dollars_saved"] == pytest.approx(saved["dollars"] - helper["dollars"])
    assert "net of the helper" in cli("report").out


@pytest.mark.slow
def test_a_weak_helper_is_declined_and_never_asked_again(proved, home, model, desk):
    configure(home, "")
    without = proved()
    configure(home, setting(model))
    model.reply = {"role": "assistant", "content": "1"}
    report = proved()
    assert (report.saved, report.routines[0].state) == (without.saved, without.routines[0].state)
    assert "so it is not used" in report.notes[-1]
    asked = len(model.received)
    hinted(desk)
    assert len(model.received) == asked


@pytest.mark.slow
def test_a_proof_outlasts_the_helpers_failing_but_not_its_being_changed(proved, model, desk, cli):
    model.script = lambda handler: handler.send_error(503)
    assert "was left out of the proof" in proved().notes[-1]
    assert len(model.received) == 1
    model.script = None
    proved()
    desk.model = lambda _: Assistant(ASKED)
    desk.configure(setting(model, top='mode = "record"'))
    desk.talk("Hold the blue one.", "The cheap one", "Yes.", tools=OFFER)
    desk.settle()
    model.script = lambda handler: handler.send_error(503)
    with pytest.raises(HelperError, match="Nothing was changed"):
        proved()
    assert desk.routine("hold_parcel").proof.aid

    desk.configure(setting(model, "another"))
    model.reset()
    assert hinted(desk)[1] != "served"
    assert model.received == []
    assert "no longer set: hold_parcel" in " ".join(cli("doctor").out.split())


def test_ask_model_is_served_scrubbed_and_its_answer_is_erased_with_any_user(desk, model, home):
    desk.install(NEAREST)
    assert desk.talk("Where can you hold it") == ["hold_parcel: it has a question for the model"]
    desk.configure(setting(model, top="scrub = true"))
    assert desk.talk("Where can you hold it") == ["served"]
    assert b"Which depot" in model.received[0].body
    assert b"ann@mail" not in model.received[0].body
    desk.settle()
    assert b'"airport"' in on_disk(home)
    with wellworn.Wellworn(home) as opened:
        opened.forget("ann")
    assert b'"airport"' not in on_disk(home)


def test_routines_in_shadow_and_on_trial_ask_too(desk, model, cli, tmp_path):
    desk.install(NEAREST, to="shadow")
    desk.configure(setting(model))
    desk.talk("Where can you hold it")
    assert [line.kind for line in desk.trail()] == ["shadow"]
    (script := tmp_path / "talk.txt").write_text("Can you hold it")
    assert "Try the airport." in cli("routines", "try", "hold_parcel", "--file", script).out
    assert len(model.received) == 1


@pytest.mark.parametrize("fault", ["slow", "limited"])
def test_a_helper_that_fails_costs_one_wait_and_is_then_left_alone(desk, model, fault):
    over = threading.Event()
    model.script = lambda handler: over.wait() if fault == "slow" else handler.send_error(429)
    desk.install(NEAREST)
    desk.configure(setting(model, seconds=0.3 if fault == "slow" else 30))
    for _ in range(3):
        assert desk.talk("Where can you hold it") == ["hold_parcel: it has a question for the model"]
        desk.settle()
    over.set()
    assert len(model.received) <= 1
    assert desk.loop._routines.current().helper.rest > 0


def question(number):
    return Query("job", "Answer.", f"The one with the ships {number}", ("a", "b", "none"))


def test_calls_in_flight_are_limited_and_the_same_question_is_shared(store, home, model):
    over = threading.Event()
    model.script = lambda handler: over.wait() and handler.complete()
    configure(home, setting(model, in_flight=2))
    helper = Helper(load_settings(home))
    started = [helper.start(question(number), "default", 30) for number in (1, 2, 1, 3)]
    over.set()
    assert (started[2], started[3]) == (started[0], None)
    assert [one.result() for one in started[:2]] == ["1", "1"]
    helper.flush(30)


def test_one_refused_text_does_not_silence_the_helper_but_two_in_a_row_do(store, home, model):
    model.script = lambda handler: handler.send_error(400) if b"bad" in handler.received.body else handler.complete()
    configure(home, setting(model))
    helper = Helper(load_settings(home))
    asked = [(helper.ask(question(one), "default", 30), helper.rest > 0) for one in (1, "bad", 2, "bad 2", "bad 3")]
    helper.flush(30)
    assert asked == [("1", False), ("", False), ("1", False), ("", False), ("", True)]


def test_the_cache_and_the_daily_budget_hold_across_processes(store, home, model):
    configure(home, setting(model, daily_tokens=70))
    answers = []
    for number in (1, 1, 2, 3, 2):
        helper = Helper(load_settings(home))
        answers.append(helper.ask(question(number), "default", 30))
        helper.flush(30)
    assert (answers, len(model.received)) == (["1", "1", "1", "", "1"], 2)


def test_an_async_caller_goes_on_while_the_helper_thinks(desk, model, home):
    desk.install(NEAREST)
    desk.configure(setting(model))
    asked, over = threading.Event(), threading.Event()
    model.script = lambda handler: (asked.set(), over.wait(), handler.complete())

    async def main():
        plain = openai.AsyncOpenAI(api_key="k", base_url=model.url, http_client=httpx2.AsyncClient())
        async with wellworn.wrap(plain, home=home) as client:
            messages = [{"role": "user", "content": "Where can you hold it"}]
            turn = asyncio.create_task(client.chat.completions.create(model="m", messages=messages))
            await asyncio.to_thread(asked.wait, 30)
            over.set()
            return (await turn).choices[0].message.content

    assert asyncio.run(main()) == "Try the airport."


def test_a_function_that_uses_a_wrapped_client_is_not_recorded(desk, home, monkeypatch):
    def small(prompt):
        return desk.turn([{"role": "user", "content": prompt}])[0]["content"]

    monkeypatch.setattr(json, "small", small, raising=False)
    desk.configure('[helper]\nfunction = "json:small"')
    assert Client(load_settings(home).helper).complete([User("Hi")], max_tokens=9, seconds=30).text == "How can I help?"
    desk.talk("Hello")
    assert len(desk.trail()) == 1


def test_a_call_that_goes_through_wellworn_is_marked_and_not_recorded(desk, model, home):
    desk.configure(setting(model))
    Client(load_settings(home).helper).complete([User("Hi")], max_tokens=9, seconds=30)
    marks = {name: value for name, value in model.received[0].headers.items() if "wellworn" in name}
    desk.client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}], extra_headers=marks)
    assert desk.trail() == []


@pytest.mark.parametrize(("content", "status"), [("2", "ok"), ("The red one", "warning"), (None, "failed")])
def test_doctor_tries_the_helper(home, model, cli, content, status):
    configure(home, setting(model))
    model.reply = {"role": "assistant", "content": content}
    model.script = None if content else lambda handler: handler.send_error(404)
    assert [one["status"] for one in cli("doctor", "--json").json()["checks"] if one["name"] == "helper"] == [status]
