import threading
from datetime import timedelta

import pytest
from pydantic import SecretStr

import wellworn
from wellworn.errors import RunError
from wellworn.library.library import Library
from wellworn.runs.records import erase
from wellworn.runs.runs import Runs
from wellworn.store import audit
from wellworn.store.columns import now
from wellworn.store.tables import runs as table

ASK = "ask_user: {question: Which?, var: which}"
ASK_MODEL = "ask_model: {question: How many?, schema: {type: integer}, var: count}"


class Desk:
    def __init__(self, *faults):
        self.calls, self.faults = [], list(faults)

    def _note(self, *call):
        self.calls.append(call)
        if self.faults and (fault := self.faults.pop(0)):
            raise fault
        return {"value": call[1]}

    @wellworn.tool(effect="read")
    def look(self, value=0):
        return self._note("look", value)

    @wellworn.tool(effect="write")
    def send(self, value=0):
        return self._note("send", value)

    @wellworn.tool(effect="write")
    def pay(self, idempotency_key: str, value=0):
        return self._note("pay", value, idempotency_key)


def test_every_kind_of_step_runs_and_is_on_the_receipt(runs, routine):
    routine(
        "look: {value: '${inputs.n}', output: got}",
        name="inner",
        more="inputs: {n: integer}\noutputs: {n: '${got.value}'}",
    )
    file = routine(
        ASK,
        ASK_MODEL,
        "for_each: {var: n, in: '${lists.range(count)}', collect: '${one.n}', output: all,"
        " steps: [call: {routine: inner, inputs: {n: '${n}'}, output: one}]}",
        "set_var: {total: '${sum(all)}'}",
        "decision: {condition: total > 2, if_true: [confirm: 'Send ${total}?', send: {value: '${which}'}]}",
        "verify: total == 3",
        "say: Sent ${which}.",
        more="outputs: {total: '${total}'}",
    )
    heard, desk = [], Desk()
    answers = {"which": "${1 + 1}", "confirm": "yes"}
    receipt = runs.start(file, tools=desk, answers=answers, model=lambda question, schema: 3, on_say=heard.append)
    assert (receipt.status, receipt.outputs, receipt.verified) == ("done", {"total": 3}, ("total == 3",))
    assert [step.kind for step in receipt.steps] == ["ask_user", "ask_model", *["call"] * 3, "confirm", "call", "say"]
    assert desk.calls == [("look", 0), ("look", 1), ("look", 2), ("send", "${1 + 1}")]
    assert heard == list(receipt.said) == ["Sent ${1 + 1}."]
    assert receipt == runs.get(receipt.id)


def test_a_failure_takes_on_error_or_ends_the_run_with_what_was_verified(runs, routine):
    file = routine("call: {tool: send, on_error: [say: '${error}']}", "verify: 1 < 2", "send", "look")
    receipt = runs.start(file, tools=Desk(KeyError("a"), ValueError("b")))
    assert (receipt.status, receipt.reason) == ("failed", "At step 3: send failed: ValueError: b")
    assert (receipt.said, receipt.verified, receipt.handed_over) == (("KeyError: 'a'",), ("1 < 2",), False)


@pytest.mark.parametrize("answer", ["no", "yes, but only half", "", False, 1])
def test_anything_but_a_plain_yes_hands_over(runs, routine, answer):
    desk = Desk()
    receipt = runs.answer(runs.start(routine("confirm: Send it?", "send"), tools=desk).id, answer, tools=desk)
    assert (receipt.status, receipt.handed_over, desk.calls) == ("failed", True, [])


def test_an_answer_that_is_given_beforehand_serves_one_question(runs, routine):
    file = routine("for_each: {var: n, in: [1, 2], steps: [confirm: 'Send ${n}?', send: {value: '${n}'}]}")
    desk = Desk()
    waiting = runs.start(file, tools=desk, answers={"confirm": True})
    assert (waiting.waiting.text, desk.calls) == ("Send 2?", [("send", 1)])
    with pytest.raises(RunError, match="has moved on"):
        runs.answer(waiting.id, "y", place="1.round1.1", tools=desk)
    assert runs.answer(waiting.id, "y", place=waiting.waiting.place, by="ana", tools=desk).status == "done"
    with pytest.raises(RunError, match="asks no question: it is done"):
        runs.answer(waiting.id, "y", tools=desk)
    assert desk.calls == [("send", 1), ("send", 2)]
    with runs.store.read() as connection:
        (event,) = audit.events(connection, "default", agent="default", subject=waiting.id)
    assert (event.actor, event.action) == ("ana", "run.answer")


def test_ask_model_goes_to_a_function_or_a_tool_or_waits(runs, routine):
    async def model(question, schema):
        return len(question)

    file = routine(ASK_MODEL, more="outputs: {count: '${count}'}")
    assert runs.start(file, model=model).outputs == {"count": 9}
    assert runs.start(file, tools=wellworn.tool(name="ask_model")(model)).outputs == {"count": 9}
    assert "does not fit" in runs.start(file, model=lambda question, schema: "many").reason
    waiting = runs.start(file)
    with pytest.raises(RunError, match="does not fit"):
        runs.answer(waiting.id, "many")
    assert runs.get(waiting.id) == waiting
    assert runs.answer(waiting.id, "4").outputs == {"count": 4}


def test_an_answer_is_kept_where_the_tools_are_missing(runs, routine):
    run = runs.start(routine(ASK, "send: {value: '${which}'}"), tools=Desk()).id
    assert runs.resume(run).waiting.kind == "ask_user"
    assert runs.answer(run, "this").waiting.kind == "resume"
    assert runs.resume(run, tools=Desk()).steps[-1].result == {"value": "this"}


@pytest.mark.parametrize(
    ("step", "faults", "status", "attempts"),
    [
        ("look", [TimeoutError()] * 2, "done", 3),
        ("look", [TimeoutError()] * 3, "failed", 3),
        ("look", [ValueError()], "failed", 1),
        ("call: {tool: look, retries: 4}", [ValueError()] * 4, "done", 5),
        ("call: {tool: look, retries: 0}", [TimeoutError()], "failed", 1),
        ("call: {tool: send, retries: 4}", [ValueError()], "failed", 1),
        ("call: {tool: send, retries: 4, on_error: []}", [TimeoutError()], "needs_attention", 1),
        ("send", [ConnectionRefusedError()], "failed", 1),
        ("pay", [TimeoutError()], "done", 2),
        ("pay", [TimeoutError(), ValueError()], "needs_attention", 2),
        ("pay: {idempotency_key: ''}", [TimeoutError()], "needs_attention", 1),
    ],
)
def test_a_call_is_tried_again_only_where_that_is_safe(runs, routine, step, faults, status, attempts):
    desk = Desk(*faults)
    receipt = runs.start(routine(step), tools=desk)
    assert (receipt.status, receipt.steps[0].attempts, len(desk.calls)) == (status, attempts, attempts)
    assert len(set(desk.calls)) == 1


def test_a_steps_timeout_outranks_the_tools(runs, routine):
    release = threading.Event()
    slow = wellworn.tool(name="slow", effect="write", timeout=600)(lambda: release.wait())
    receipt = runs.start(routine("call: {tool: slow, timeout: 0.05}"), tools=slow)
    release.set()
    assert (receipt.status, receipt.reason.endswith("within 0.05 s.")) == ("needs_attention", True)


def test_any_text_goes_through_the_journal_unchanged(runs, routine):
    odd, desk = "\x00 \ud83d 北京 ${x}", Desk()
    run = runs.start(routine(ASK, "send: {value: '${which}'}"), tools=desk, user=odd).id
    receipt = runs.answer(run, odd, tools=desk)
    assert (receipt.user, receipt.steps[1].result, desk.calls) == (odd, {"value": odd}, [("send", odd)])


def test_each_step_of_each_run_has_a_key_of_its_own_unless_the_routine_gives_one(runs, routine):
    desk, file = Desk(), routine("pay", "pay", "pay: {idempotency_key: mine}")
    keys = [step.idempotency_key for _ in range(2) for step in runs.start(file, tools=desk).steps]
    assert (keys, len(set(keys)), keys[2]) == ([call[2] for call in desk.calls], 5, "mine")


@pytest.mark.parametrize(
    ("verdict", "said", "sent"), [("done", "7", 1), ("retry", "0", 2), ("failed", "ana says that it failed", 1)]
)
def test_a_person_settles_a_write_in_doubt(runs, routine, verdict, said, sent):
    file = routine(
        "call: {tool: send, output: got, on_error: [set_var: {got: {value: '${error}'}}]}", "say: ${got.value}"
    )
    desk = Desk(ConnectionResetError())
    run = runs.start(file, tools=desk).id
    assert runs.resume(run, tools=desk).steps[-1].status == "unknown"
    receipt = runs.settle(run, verdict, result={"value": 7} if verdict == "done" else None, by="ana", tools=desk)
    assert (receipt.status, receipt.said, len(desk.calls)) == ("done", (said,), sent)
    with pytest.raises(RunError, match="no write to settle"):
        runs.settle(run, "retry", tools=desk)


def test_a_dry_run_reads_and_shows_its_writes(runs, routine):
    desk = Desk()
    steps = "look: {value: 2, output: a}", "confirm: Go?", "send: {value: '${a.value}', output: b}", "pay"
    receipt = runs.start(routine(*steps, "say: ${b.value}"), tools=desk, dry_run=True)
    assert [step.status for step in receipt.steps] == ["done", "skipped", "skipped", "skipped"]
    assert (receipt.status, receipt.steps[2].arguments, desk.calls) == ("done", {"value": 2}, [("look", 2)])
    assert receipt.reason.startswith("The dry run ends at step 5")


def test_a_tool_that_a_routine_lists_as_a_read_may_not_write(runs, routine):
    desk = Desk()
    assert "would write" in runs.start(routine("send", more="tools: {send: read}"), tools=desk).reason
    assert desk.calls == []


def test_a_failure_that_is_returned_stops_a_routine_that_was_made_for_serving(runs, routine):
    send = wellworn.tool(name="send")(lambda: "Error: no such loan")
    assert runs.start(routine("send", "say: Sent."), tools=send).status == "done"
    assert runs.start(routine("send", "say: Sent.", more="when: {}"), tools=send).status == "failed"


def test_a_run_keeps_the_version_that_it_started_with(runs, store):
    library, text = Library(store), "routine: job\nsteps: [confirm: 'Go?', say: {}]"
    library.add(text.format("first"), "job.yaml")
    with pytest.raises(RunError, match="job is proposed"):
        runs.start("job", live_only=True)
    run = runs.start("job").id
    library.add(text.format("second"), "job.yaml")
    receipt = runs.answer(run, "yes")
    assert (receipt.version, receipt.said) == (1, ("first",))
    library.suspend("job")
    with pytest.raises(RunError, match="job is suspended"):
        runs.start("job")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": {}}, 'needs the input "n"'),
        ({"inputs": {"n": "1"}}, "must be an integer"),
        ({"answers": {"whch": "a"}}, 'Did you mean "which"'),
        ({"answers": {"which": "a" * 6_000_000}}, "too large"),
        ({"answers": {"which": SecretStr("a")}}, "would become stars"),
        ({"id": "a b"}, "The id of a run"),
        ({"live_only": True}, "routine"),
    ],
)
def test_a_bad_order_is_refused_and_leaves_no_run(runs, routine, options, message):
    with pytest.raises(RunError, match=message):
        runs.start(routine(ASK, more="inputs: {n: integer}"), **{"inputs": {"n": 1}} | options)
    assert runs.list() == []


def test_one_id_is_one_run(runs, routine):
    desk, file = Desk(), routine("send", more="inputs: {n: integer}")
    assert runs.start(file, {"n": 1}, tools=desk, id="a") == runs.start(file, {"n": 1}, tools=desk, id="a")
    with pytest.raises(RunError, match="other inputs"):
        runs.start(file, {"n": 2}, tools=desk, id="a")
    assert len(desk.calls) == 1


def test_runs_are_listed_in_pages_and_kept_apart(runs, routine, store):
    file = routine(ASK)
    first, second, third = (runs.start(file, user=user).id for user in ("u1", "u10", None))
    runs.cancel(second)
    assert [one.id for one in runs.list(limit=2) + runs.list(before=second)] == [third, second, first]
    assert [one.id for one in runs.list("waiting", user="u1") + runs.list("failed")] == [first, second]
    for other in (Runs(store, "other"), Runs(store.of("other"))):
        assert other.list() == []
        with pytest.raises(RunError):
            other.answer(first, "a")
    with store.write() as connection:
        assert (erase(connection, "other", "u1"), erase(connection, "default", "u1")) == (0, 1)
        assert connection.exec_driver_sql("SELECT run FROM run_journal").scalars().all().count(first) == 0


def test_retention_erases_runs_that_have_ended_and_no_others(runs, routine, store, home):
    for one in (runs, Runs(store.of("other"))):
        one.start(routine(ASK), id="waits")
        one.start(routine("say: Hello"), id="old")
    with store.write() as connection:
        connection.execute(table.update().values(updated=now() - timedelta(days=8)))
    runs.start(routine("say: Hello"), id="new")
    assert len(runs.list()) == 3
    (home / "wellworn.toml").write_text("retention_days = 7")
    with wellworn.Wellworn() as ww:
        ww.runs.resume("new")
    assert ([one.id for one in runs.list()], len(Runs(store.of("other")).list())) == (["new", "waits"], 2)
