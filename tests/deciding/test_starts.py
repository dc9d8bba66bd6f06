"""When a job that chooses among records takes up a request, and when it leaves that to the model."""

import pytest

from tests.support.histories import called
from tests.support.shed import Chat
from wellworn.deciding.decider import Decider
from wellworn.messages.effects import Effects
from wellworn.messages.model import Tool, User
from wellworn.routines.guards import OPENING, START, Guard, Guarded
from wellworn.routines.reader import read_routine

KITS = [
    {"kit_id": "K-1041", "parts": ["Drill", "Battery", "Charger"]},
    {"kit_id": "K-2177", "parts": ["Saw", "Blade"]},
]
SWAP = """\
routine: swap_parts
when: {mentions: [swap, change], after: [find_member]}
steps:
  - list_kits: {output: kits}
  - choose:
      var: kit
      among: ${kits}
      label: "${item.kit_id}: ${item.parts.join(', ')}"
      question: Which kit is it?
  - choose: {var: parts, among: "${kit.parts}", several: true, question: "Which parts is it about?"}
  - for_each:
      var: part
      in: ${parts}
      steps:
        - choose:
            var: spare
            among: ${[part + " 18V red", part + " 36V green"].map(x, x.replace(" ", ", "))}
            question: Which spare would you like for the ${part}?
      collect: ${spare}
      output: spares
  - confirm: Shall I swap the ${listing(parts)} of ${kit.kit_id} for ${spares.join("; ")}?
  - update_kit_parts: {kit_id: "${kit.kit_id}", parts: "${parts}", spares: "${spares}"}
"""
WHICH_KIT = "Which kit is it?\n1. K-1041: Drill, Battery, Charger\n2. K-2177: Saw, Blade"


def spares_for(part):
    return f"Which spare would you like for the {part}?\n1. {part}, 18V, red\n2. {part}, 36V, green"


def shed(**options):
    chat = Chat(SWAP, list_kits=KITS, **options)
    chat.tools += (Tool("update_kit_parts"), Tool("update_kit_locker"))
    return chat


def before_identification(request, reply="Of course. What is your email address?", *, guarded=False):
    chat = shed(identified=False)
    if guarded:
        routine = read_routine(SWAP.replace("after: [find_member]", "after: [find_member], guarded: true"))
        chat.decider = Decider([Guarded(routine, {START: Guard(5, {})})], Effects())
    chat.say(request)
    chat.model(reply)
    chat.messages += [User("ann@example.org"), *called("find_member", "M-17", email="ann@example.org")]
    return chat.go_on()


@pytest.mark.parametrize(
    ("request_", "reply"),
    [
        ("I'd like to swap a part.", WHICH_KIT),
        ("Please change the blade.", spares_for("Blade")),
        ("Please change the blade. It is the one in locker 4.", spares_for("Blade")),
        ("I need to change the locker for the kit with the saw.", None),
        ("I need a locker change for the saw.", None),
        ("I want to change something.", None),
        ("Swap all the parts that I have.", None),
        ("I want to swap parts in my kits.", None),
        ("Swap the blade and the charger.", None),
    ],
)
def test_a_job_starts_only_on_a_request_for_its_own_thing_in_one_record(request_, reply):
    assert shed().say(request_) == reply


def test_a_job_starts_once_the_other_thing_has_been_seen_to():
    chat = shed()
    assert chat.say("Change the locker for the saw, please.") is None
    chat.messages += called("update_kit_locker", {"ok": True}, kit_id="K-2177")
    chat.model("It is in locker 9 now.")
    assert chat.say("Now swap the blade.") == spares_for("Blade")


@pytest.mark.parametrize(
    ("later", "reply"),
    [
        ("In that case, do not swap it. I will use it as it is.", None),
        ("Fine, I don't need to change anything else.", spares_for("Blade")),
        ("Yes, go ahead.", None),
    ],
)
def test_a_job_takes_over_from_the_model_only_while_the_wish_stands_and_is_unsettled(later, reply):
    chat = shed()
    chat.decider = Decider(
        [Guarded(read_routine(SWAP.replace("after: [find_member]", "guarded: true")), {START: Guard(5, {})})], Effects()
    )
    chat.messages.append(User("Please swap the blade."))
    chat.model("That will cost a little.")
    assert chat.say(later) == reply


@pytest.mark.parametrize(
    ("request_", "reply"),
    [
        ("Swap the blade, please.", spares_for("Blade")),
        ("You know what, swap the blade.", spares_for("Blade")),
        ("When is the saw due? I may swap the blade.", None),
        ("Tell me the terms before you swap the blade.", None),
    ],
)
def test_a_question_from_before_the_identification_is_answered_first(request_, reply):
    assert before_identification(request_, guarded=True) == reply


@pytest.mark.parametrize(
    ("request_", "echo", "reply"),
    [
        ("The blade is blunt.", "I can swap that for you. What is your email address?", spares_for("Blade")),
        ("The blade is blunt.", "Do you want a swap or a repair, and what is your email address?", None),
        ("Swap the blade that is not sharp.", "What is your email address?", spares_for("Blade")),
    ],
)
def test_the_models_words_for_a_request_start_a_guarded_job(request_, echo, reply):
    assert before_identification(request_, echo, guarded=True) == reply


@pytest.mark.parametrize("answer", ["The drill and number 3.", "It's option 1 and the charger, please."])
def test_an_answer_may_mix_places_and_names(answer):
    chat = shed()
    assert chat.say("I'd like to swap a part.", "K-1041", answer, "the red one") == spares_for("Charger")


def test_an_answer_may_settle_the_next_round_too():
    chat = shed()
    assert chat.say("Swap the saw and the blade.") == spares_for("Saw")
    assert chat.say("number 1") == spares_for("Blade")
    ids = SWAP.replace(
        '[part + " 18V red", part + " 36V green"]', '[1, 2].map(n, part.substring(0, 1) + "700" + string(n))'
    )
    chat = shed()
    chat.decider = Decider([Guarded(read_routine(ids), {})], Effects())
    assert chat.say("Swap the saw and the blade.", "S7001 and B7002").endswith("for S7001; B7002?")


def test_a_job_that_may_not_open_with_a_question_takes_over_with_its_read_back():
    chat = shed()
    guards = {START: Guard(5, {}), OPENING: Guard(5, {}, threshold=2)}
    routine = read_routine(SWAP.replace("after: [find_member]", "guarded: true"))
    chat.decider = Decider([Guarded(routine, guards)], Effects())
    assert chat.say("Please swap the blade.") is None
    chat.model("Which spare do you want?")
    assert chat.say("The 36V green one.") == "Shall I swap the Blade of K-2177 for Blade, 36V, green?"
