"""A job that chooses a record, some of its parts, and a replacement for each."""

import pytest

from tests.support.shed import Chat
from wellworn.deciding.decider import Decider
from wellworn.messages.effects import Effects
from wellworn.messages.model import Tool
from wellworn.routines.guards import Guard, Guarded, input_key
from wellworn.routines.reader import read_routine

SWAP = """\
routine: exchange_tools
when: {mentions: exchange}
steps:
  - list_hires: {output: hires}
  - choose:
      var: hire
      among: ${hires.filter(h, h.out)}
      label: "${item.id}: ${item.tools.map(t, t.name).join(', ')}"
      question: Which hire is it?
  - choose:
      var: tools
      among: ${hire.tools}
      several: true
      label: ${item.name}, ${item.colour} (${item.id})
      question: Which tools?
  - for_each:
      var: old
      in: ${tools}
      steps:
        - choose:
            var: new
            among: ${old.others}
            question: Which would you like for the ${old.name}?
      collect: ${new}
      output: colours
  - choose:
      var: means
      among: '${[{"kind": "voucher", "id": "9001"}, {"kind": "cheque", "id": "9002"}]}'
      label: ${item.kind}
      default: voucher
      question: How will you pay?
  - confirm: |-
      - Tools: ${tools.map(t, t.name + ', ' + t.colour).join('; ')}
      - New tools: ${colours.join('; ')}
      - Payment method: ${means.kind}

      Shall I exchange the tools?
  - exchange_tools: {tools: "${tools.map(t, t.id)}", colours: "${colours}", means: "${means.kind}"}
  - say: They are exchanged.
"""


def hire(number, *tools, out=True):
    held = [
        {"id": f"{number}{at}", "name": name, "colour": colour, "others": others}
        for at, (name, colour, *others) in enumerate(tools)
    ]
    return {"id": f"H{number}", "out": out, "tools": held}


HIRES = [
    hire(
        4100,
        ("Step Ladder", "silver", "black", "white"),
        ("Hammer Drill", "green", "yellow", "orange"),
        ("Tile Saw", "orange", "grey"),
    ),
    hire(5200, ("Tile Saw", "red", "grey"), ("Work Lamp", "blue", "pink"), ("Work Lamp", "brown", "pink")),
    hire(6300, ("Wheelbarrow", "green", "red"), out=False),
]
FOR_THE_DRILL = "Which would you like for the Hammer Drill?\n1. yellow\n2. orange"


def chat(*doubted):
    """The guards on the `doubted` slots refuse everything."""
    one = Chat(list_hires=HIRES)
    one.tools += (Tool("list_hires"), Tool("exchange_tools"), Tool("cancel_hire"))
    guards = {input_key(slot): Guard(-9.0, {}) for slot in doubted}
    one.decider = Decider([Guarded(read_routine(SWAP), guards)], Effects())
    return one


def offer(tools, colours):
    return f"- Tools: {tools}\n- New tools: {colours}\n- Payment method: voucher\n\nShall I exchange the tools?"


DRILL = offer("Hammer Drill, green", "yellow")


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        (["Exchange my hammer, please."], FOR_THE_DRILL),
        (["I love the ladder, but I want to exchange the drill."], FOR_THE_DRILL),
        (["Exchange the drill, it scratched my ladder."], FOR_THE_DRILL),
        (["Exchange the drill because my ladder is too short for it."], FOR_THE_DRILL),
        (["Exchange the drill, the ladder stays."], FOR_THE_DRILL),
        (["I hired a drill and a ladder, and I want to exchange the drill."], FOR_THE_DRILL),
        (["Exchange the brown lamp."], offer("Work Lamp, brown", "pink")),
        (["Exchange a tool, the saw.", "The hire with the drill"], offer("Tile Saw, orange", "grey")),
        (["Exchange the drill and the stepstool."], None),
        (["Exchange the stepstool and the drill."], None),
        (["Exchange the drill and the lamp."], None),
        (["Exchange a tool, my wheelbarrow."], None),
    ],
)
def test_the_parts_are_those_that_were_asked_for_or_the_job_stays_out(said, reply):
    assert chat().say(*said) == reply


def test_what_the_request_plainly_names_is_not_asked_for_whatever_the_guards_think():
    assert chat("hire", "tools", "new").say("Exchange the drill for a yellow one.") == DRILL


def test_a_part_that_goes_along_with_another_is_asked_for_too():
    reply = chat().say("The ladder wobbles, so exchange it along with the drill.", "black", "yellow")
    assert reply == offer("Step Ladder, silver; Hammer Drill, green", "black; yellow")


def test_a_feature_in_a_correction_does_not_bring_in_another_part_that_has_it():
    assert chat().say("Exchange the drill.", "yellow", "Make it orange") == offer("Hammer Drill, green", "orange")


@pytest.mark.parametrize(
    ("correction", "reply"),
    [
        ("Sorry, the ladder should be white", offer("Step Ladder, silver; Hammer Drill, green", "white; yellow")),
        ("Yes, the drill", DRILL),
    ],
)
def test_to_correct_one_part_keeps_the_other_and_to_name_it_alone_does_not(correction, reply):
    assert chat().say("Exchange the ladder and the drill.", "black", "yellow", correction) == reply


def test_a_yes_may_restate_a_slot_that_was_filled_by_default():
    one = chat()
    assert one.say("Exchange the drill.", "yellow") == DRILL
    assert one.say("Yes, with the voucher ending in 9001") == "They are exchanged."
    assert one.writes == [("exchange_tools", ["41001"], ["yellow"], "voucher")]
