import json
import random
from dataclasses import replace

import pytest

import wellworn
from tests.support.histories import PROMPT, called, identified, member, tool, visit, write_history
from wellworn.history.history import History
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, Conversation, System, User
from wellworn.proving.report import Report, Uncompiled
from wellworn.recording.erasing import forget
from wellworn.routines.model import called_tools
from wellworn.runs.runs import Runs
from wellworn.skills.learning import learn_skills

ADVICE = "Find the member by email, load their record, and only then look at the booking."
TOOLS = (tool("find_member", "email"), tool("get_member", "member_id"), tool("send_reminder", "member_id", "day"))


def report(*jobs):
    return Report(0, 0, 0, 0, 0, 0, 0, 0.15, (), tuple(Uncompiled(job, 20, "unstable", "") for job in jobs), ())


def reminder(number, prompt=PROMPT):
    """The agent works the day out for itself, so no routine could."""
    who, dice = member(number), random.Random(number)
    messages = [prompt, User(f"I am {who.name}, {who.email}. Remind me soon."), *identified(who)]
    if number % 4 == 0:
        refusal = f"Error: {who.name} ({who.id}) takes no reminders on 2030-01-{10 + number}"
        messages += called("send_reminder", refusal, member_id=who.id, day=f"2030-01-{10 + number}")
    messages += called("send_reminder", {"sent": True}, member_id=who.id, day=f"2030-02-{dice.randrange(10, 28)}")
    return Conversation((*messages, Assistant("I will.")), TOOLS, id=f"reminder-{number}", group=who.id)


def advised(number, advice=ADVICE, **fields):
    conversation = visit(number)
    return replace(conversation, messages=(System(f"Be kind.\n{advice}"), *conversation.messages[1:]), **fields)


def learn(store, conversations=(), *jobs):
    History(store).add(conversations)
    return learn_skills(store, "default", report(*jobs))


def test_learn_drafts_a_skill_for_a_job_that_it_cannot_compile(cli, tmp_path):
    outcome = cli("learn", write_history(tmp_path / "desk.jsonl", map(reminder, range(16))))
    assert "Drafted 1 skill for jobs that were not compiled: send-reminder." in outcome.out
    skill = cli("skills", "show", "send-reminder", "--json").json()
    assert (skill["state"], skill["origin"]) == ("draft", "drafted")
    steps = ["1. Call `find_member`", "2. Call `get_member`", "3. Call `send_reminder`. It changes something."]
    arguments = ["`member_id`: Take it from the result of `find_member`", "Write it as `YYYY-MM-DD`"]
    for part in (*steps, *arguments, "takes no reminders on …"):
        assert part in skill["instructions"]
    text = json.dumps(skill).lower()
    assert [detail for number in range(16) for detail in member(number).details if detail.lower() in text] == []
    assert cli("learn", "--json").json()["skills"] == {"drafted": [], "proposed": []}
    assert cli("skills", "export", tmp_path / "out", "send-reminder").code == 0
    assert cli("skills", "add", tmp_path / "out" / "send-reminder").out == "Version 1 of send-reminder is enabled.\n"


@pytest.mark.parametrize("fields", [{"group": "one user"}, {"success": False}])
def test_nothing_is_drafted_from_one_user_or_from_failures(store, fields):
    assert learn(store, [replace(reminder(number), **fields) for number in range(12)], "send_reminder").drafted == ()


def test_a_skill_that_a_person_wrote_is_not_drafted_over(store, skills, folder):
    skills.add(folder(name="send-reminder"))
    drafted = learn(store, map(reminder, range(12)), "send_reminder", "get_member").drafted
    assert [skill.name for skill in drafted] == ["get-member"]


def test_uses_are_found_in_the_history_by_version_and_counted_once(store, skills, folder):
    skills.add(folder(ADVICE))
    skills.add(folder(f"{ADVICE}\n\nSay goodbye."))
    numbered = f"     5\t{ADVICE}\n     6\t\n     7\tSay goodbye."
    loaded = called("load_skill", {"text": f"{ADVICE}\n\nSay goodbye."}, skill="wash-wool")
    history = [advised(0, success=True), advised(1, success=False), advised(2), advised(3, numbered, success=True)]
    history += [replace(visit(4), messages=(*visit(4).messages, *loaded)), visit(5), visit(6)]
    skills.record("wash-wool", success=True, version=1, conversation="visit-1")
    skills.record("wash-wool", success=False, conversation="visit-5")
    learn(store, history)
    learn(store)
    assert [(one.uses, one.successes, one.failures) for one in skills.versions("wash-wool")] == [(3, 2, 0), (3, 1, 1)]
    forget(store, member(5).id)
    assert skills.get("wash-wool").failures == 0


def test_uniform_uses_become_a_routine_that_runs(store, skills, folder):
    skills.add(folder(ADVICE, name="drop-booking"))
    (proposal,) = learn(store, map(advised, range(0, 20, 2))).proposed
    entry = Library(store).get(proposal.routine)
    assert (proposal.alike, entry.name, entry.state, entry.routine.when) == (10, "drop_booking", "proposed", None)
    made = []

    def fake(name, argument):
        def function(**arguments):
            made.append((name, arguments[argument]))
            return "M-1" if name == "find_member" else {"booking_id": arguments[argument]}

        function.__name__ = name
        return wellworn.tool(function)

    arguments = {"find_member": "email", "get_member": "member_id", "get_booking": "booking_id"}
    tools = [fake(*pair) for pair in (arguments | {"cancel_booking": "booking_id"}).items()]
    inputs = {"email": "new@example.org", "booking_id": "BK-1"}
    assert (
        Runs(store).start(entry.name, inputs, tools=tools).waiting.text == "Shall I cancel booking (booking id BK-1)?"
    )
    assert made == [("find_member", "new@example.org"), ("get_member", "M-1"), ("get_booking", "BK-1")]
    assert Runs(store).start(entry.name, inputs, tools=tools, answers={"confirm": "yes"}).status == "done"
    assert made[-1] == ("cancel_booking", "BK-1")
    assert learn(store).proposed == ()


def test_with_enough_users_the_whole_job_is_proposed_with_a_proof(store, skills, folder):
    """The earlier uses vary, and the call that loads the skill is no part of the job."""

    def loading(conversation):
        opening, rest = conversation.messages[:2], conversation.messages[2:]
        return replace(conversation, messages=(*opening, *called("read", ADVICE, path="drop/SKILL.md"), *rest))

    skills.add(folder(ADVICE, name="drop"))
    assert learn(store, [loading(visit(number)) for number in range(1000, 1020)]).proposed == ()
    (proposal,) = learn(store, [loading(visit(number)) for number in range(0, 180, 6)]).proposed
    entry = Library(store).get(proposal.routine)
    assert (entry.state, entry.proof.passed, entry.proof.groups) == ("proposed", True, 30)
    assert called_tools(entry.routine) == ["find_member", "get_member", "get_booking", "cancel_booking"]


@pytest.mark.parametrize(
    "history",
    [
        [advised(number) for number in range(12)],
        [advised(number) for number in range(0, 10, 2)],
        [advised(number, group="one user") for number in range(0, 20, 2)],
        [advised(number, success=number > 4) for number in range(0, 20, 2)],
        [reminder(number, System(ADVICE)) for number in range(12)],
    ],
    ids=["other calls", "too few", "one user", "failures", "an argument takes judgement"],
)
def test_other_uses_do_not(store, skills, folder, history):
    skills.add(folder(ADVICE))
    assert (learn(store, history).proposed, Library(store).list()) == ((), [])
    assert skills.get("wash-wool").uses == len(history)
