import json
import random

import pytest

from wellworn.learning.episodes import episodes_of
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, Conversation, Result, User
from wellworn.proving.chores import proved_chores
from wellworn.routines import model
from wellworn.routines.writer import write_routine


class Talk:
    def __init__(self, number):
        self.number, self.chance, self.messages = number, random.Random(number), []

    def user(self, text):
        self.messages.append(User(text))
        return text

    def say(self, text):
        self.messages.append(Assistant(text))

    def call(self, tool, result, **arguments):
        call = Call(f"c{len(self.messages)}", tool, arguments)
        self.messages += [Assistant(calls=(call,)), Result(call.id, json.dumps(result))]
        return result


def learned(agent, count=40, **fields):
    history = []
    for number in range(count):
        agent(talk := Talk(number))
        history.append((number, Conversation(tuple(talk.messages), **{"group": f"u{number}"} | fields)))
    return [one.routine for one in proved_chores(episodes_of(history, Effects()), 0.15)]


def steps_of(routine, kind):
    return [step for step in model.walk(routine.steps) if isinstance(step, kind)]


def service(talk, due=lambda pump: pump["hours"] >= 500, summary="Pump {id} has run {hours} hours."):
    id = f"P{1000 + talk.number}"
    talk.user(f"Service check for pump {id}")
    pump = {"hours": talk.chance.randrange(100, 900, 50), "kind": talk.chance.choice(["oil", "water", "gas"])}
    pump |= {"site": {"code": f"S{talk.number}x"}, "rated": talk.chance.randrange(125, 900, 50)}
    talk.call("get_pump", pump, id=id)
    talk.call("get_site", {"open": True}, code=pump["site"]["code"], detail="short")
    if due(pump):
        talk.call("book_visit", {"booked": True}, pump=id, note=f"After {pump['hours']} hours")
    talk.say(summary.format(id=id, **pump))
    talk.user("Thanks!")
    talk.say("You are welcome.")


@pytest.mark.parametrize(
    ("due", "condition"),
    [
        (lambda pump: pump["hours"] >= 500, "${pump.hours} >= 500"),
        (lambda pump: pump["kind"] == "oil", '${pump.kind} == "oil"'),
        (lambda pump: pump["hours"] > pump["rated"], "${pump.hours} < ${pump.rated}"),
    ],
)
def test_a_job_is_learned_with_its_bindings_and_its_branch(due, condition):
    (routine,) = learned(lambda talk: service(talk, due), 60)
    assert (routine.name, routine.when, list(routine.inputs)) == ("service_check_pump", None, ["id"])
    assert [one.condition for one in steps_of(routine, model.Decision)] == [condition]
    assert [one.arguments for one in steps_of(routine, model.CallTool)] == [
        {"id": "${inputs.id}"},
        {"code": "${pump.site.code}", "detail": "short"},
        {"pump": "${inputs.id}", "note": "After ${pump.hours} hours"},
    ]
    assert routine.steps[-2].values == {"summary": "Pump ${inputs.id} has run ${pump.hours} hours."}


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_a_write_that_nothing_predicts_is_not_learned(share):
    assert learned(lambda talk: service(talk, lambda pump: talk.chance.random() < share), 80) == []


def test_nothing_is_learned_from_few_users_or_from_failures():
    assert learned(service, 15) == learned(service, group="one") == learned(service, success=False) == []


def test_a_claim_that_nothing_predicts_is_left_out_and_the_values_are_listed():
    def agent(talk):
        name, mood = talk.chance.choice(["Ann", "Bo"]), talk.chance.choice(["fine", "worn"])
        service(talk, lambda pump: False, f"Well, {name}: {{id}} is {mood} after {{hours}} hours.")

    (routine,) = learned(agent)
    assert sorted(routine.steps[-2].values["summary"][:-1].split(". ")) == ["Hours: ${pump.hours}", "Id: ${inputs.id}"]


def fines(talk):
    card = f"C{4000 + talk.number}"
    talk.user("What do I owe?")
    talk.say(talk.chance.choice(["What is your card number?", "Could I have your card number?"]))
    talk.user(talk.chance.choice(["It is {}.", "{}", "Sure, {}, I think"]).format(card))
    loans = [{"id": f"L{talk.number}-{n}"} for n in range(talk.chance.randrange(4))]
    talk.call("list_loans", {"loans": loans}, card=card)
    owed = sum(talk.call("get_fine", {"fine": talk.chance.randrange(1, 9) / 2}, **loan)["fine"] for loan in loans)
    talk.call("get_terms", {"days": 14})
    talk.say(f"You owe ${owed:.2f}. Shall I charge your card?")
    if talk.user("Yes, please." if talk.number % 5 else "No, leave it.").startswith("Yes"):
        talk.call("charge", {"receipt": f"R{talk.number}z"}, card=card, amount=owed)
        talk.say(f"Paid. Your receipt is R{talk.number}z. Anything else?")
    else:
        talk.say("All right.")


def test_a_loop_and_a_read_back_are_learned():
    (routine,) = learned(fines, 60)
    (loop,), (confirm,) = steps_of(routine, model.ForEach), steps_of(routine, model.Confirm)
    assert (loop.items, loop.steps[0].arguments) == ("${loans.loans}", {"id": "${item.id}"})
    assert 'money(sum(every_fine.map(each, each.fine)), "$")' in confirm.text
    assert steps_of(routine, model.CallTool)[-1].arguments["card"] == "${card}"
    assert [(one.var, one.pattern) for one in steps_of(routine, model.Collect)] == [("card", r"C\d{4}")]
    assert "C40" not in write_routine(routine)


def test_jobs_that_start_alike_are_told_apart_by_the_request():
    def agent(talk):
        id, job = f"P{1000 + talk.number}", ("manual", "warranty")[talk.number % 2]
        talk.user(f"Show the {job} of {id}")
        found = talk.call("find_pumps", [{"make": f"M{talk.number}q"}], id=id)
        talk.say("Here: " + talk.call(f"get_{job}", {"link": f"doc-{talk.number}"}, make=found[0]["make"])["link"])

    routines = learned(agent, 50)
    assert [one.name for one in routines] == ["show_manual", "show_warranty"]
    assert [one.condition for one in steps_of(routines[0], model.Verify)] == ["size(pumps) == 1"]


def test_an_argument_that_takes_judgement_is_not_learned():
    def agent(talk):
        talk.user("Find me a pump")
        found = talk.call("list_pumps", [f"P{talk.number}-{n}" for n in range(3)])
        talk.call("get_pump", {"hours": 1}, id=talk.chance.choice(found))
        talk.say("Found one.")

    assert learned(agent) == []


def test_an_argument_may_be_a_result_in_another_letter_case():
    def agent(talk):
        talk.user(f"Where is P{1000 + talk.number}?")
        site = talk.call("get_pump", {"site": f"s{talk.number}x"}, id=f"P{1000 + talk.number}")["site"]
        talk.call("get_site", {"open": True}, code=site.upper())
        talk.say(f"It is at {site}.")

    (routine,) = learned(agent)
    assert steps_of(routine, model.CallTool)[-1].arguments == {"code": "${upper(pump.site)}"}
