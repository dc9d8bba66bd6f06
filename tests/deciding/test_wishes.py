"""What customers say around a choice: other deeds, second thoughts, conditions and things named in passing."""

import pytest

from tests.support.histories import called
from tests.support.shed import BOOKED, LOANS, REPAIR, WHICH, Chat, repair_of
from wellworn.language.options import namings

KIT = """\
routine: order_parts
when: {mentions: order}
steps:
  - choose:
      var: parts
      among: [Battery, Charger, Carry Case, Tool Shelf, Tablecloth]
      several: true
      question: Which parts do you need?
  - choose:
      var: card
      among: ${["club_card_4411", "gift_token_9020", "old_cheque_7788"].filter(x, !x.startsWith("old"))}
      label: ${item.replace("_", " ")}
      default: club_card_4411
      question: How will you pay?
  - confirm: Shall I order the ${listing(parts)} on ${card}?
  - order_parts: {parts: "${parts}", card: "${card}"}
  - say: They are ordered.
"""
WHICH_PARTS = "Which parts do you need?\n1. Battery\n2. Charger\n3. Carry Case\n4. Tool Shelf\n5. Tablecloth"


def offer(parts, card="club_card_4411"):
    return f"Shall I order the {parts} on {card}?"


@pytest.mark.parametrize(
    ("request_", "reply"),
    [
        ("Please order a battery, and renew the charger.", offer("Battery")),
        ("I'd like to renew the carry case. Then order a charger.", offer("Charger")),
        ("Order the battery that came with the charger.", offer("Battery")),
        ("Order only the battery; the charger is fine.", offer("Battery")),
        ("Order a battery and two tool shelves.", offer("Battery and Tool Shelf")),
        ("Order a carrycase.", offer("Carry Case")),
        ("Order a battery, and use my gift token.", offer("Battery", "gift_token_9020")),
        ("Order the battery and everything that goes with it.", WHICH_PARTS),
        ("Order a battery, and use my old cheque.", None),
    ],
)
def test_a_list_holds_what_is_asked_for_and_nothing_that_is_named_in_passing(request_, reply):
    assert Chat(KIT).say(request_) == reply


@pytest.mark.parametrize(
    "words",
    [
        "Let me think it over before I decide on that repair.",
        "Book the repair, but only if it is free.",
        "I want a repair of the saw. Is that possible?",
    ],
)
def test_a_job_does_not_start_on_a_wish_that_is_put_off_or_has_a_condition(words):
    assert Chat(REPAIR).say(words) is None


def test_a_job_does_not_start_once_the_customer_has_turned_to_another_deed():
    chat = Chat(REPAIR, identified=False)
    chat.say("I need a repair.")
    chat.model("Who am I speaking to?")
    chat.say("Sorry, please renew it instead.")
    chat.messages += Chat().messages[2:4]
    assert (chat.go_on(), chat.reason) == (None, "book_repair: the customer has asked for something else")


@pytest.mark.parametrize(
    ("words", "reply"), [("I look forward to the repair.", None), ("One more repair, please.", WHICH)]
)
def test_a_finished_job_starts_again_only_if_it_is_asked_for_again(words, reply):
    chat = Chat(REPAIR)
    assert chat.say("Please repair the drill on May 9.", "Yes") == BOOKED
    assert chat.say(words) == reply


def test_two_things_of_one_name_are_not_both_taken_for_one():
    twins = [{**LOANS[0], "parts": ["belt, fine", "belt, coarse", "case"]}]
    routine = REPAIR.replace(
        "  - collect:",
        '  - choose: {var: parts, among: "${loan.parts}", several: true, question: "What?"}\n  - collect:',
    )
    assert Chat(routine, list_loans=twins).say("Repair the belt: it is coarse, and was fine.").startswith("What?")


def test_a_measure_is_no_id():
    found = namings(("flask, 1000ml, red (88120)", "flask, 500ml, red (88121)"), "the 1000ml one", asked=False)
    assert [(one.option, one.evidence) for one in found] == [(0, "name")]


def test_a_second_record_that_comes_up_is_not_taken_for_the_first():
    chat = Chat(REPAIR.replace("after: [find_member]", "after: [find_member, get_slots]"))
    chat.say("Please repair the drill.")
    chat.model("Which day suits you?")
    chat.say("May 9. I also have a problem with the saw.")
    chat.messages += called("get_slots", ["morning"])
    assert chat.go_on() is None
    assert "more than one" in chat.reason


@pytest.mark.parametrize(
    ("earlier", "promise"),
    [
        ("I need to renew or book something.", "Gladly."),
        ("Hello.", "I will look into it, and you will get a note on how to renew."),
    ],
)
def test_an_alternative_or_a_hint_leaves_nothing_open(earlier, promise):
    chat = Chat(REPAIR)
    chat.say(earlier)
    chat.model(promise)
    assert chat.say("Please repair the drill on May 9.") == repair_of(0, 9)
    assert chat.say("Yes") == BOOKED


@pytest.mark.parametrize(("fetched", "reply"), [(2, None), (3, WHICH)])
def test_no_choice_is_offered_while_the_records_are_still_being_fetched(fetched, reply):
    routine = """\
routine: renew_loan
when: {mentions: renew}
inputs:
  loans: {type: list, from: records, tool: get_loan}
steps:
  - choose:
      var: loan
      among: ${inputs.loans.filter(l, l.status == "out")}
      label: ${item.name} (${item.loan_id})
      question: Which tool is it?
  - confirm: Shall I renew ${loan.loan_id}?
  - renew_loan: {loan_id: "${loan.loan_id}"}
"""
    chat = Chat(routine)
    chat.say("I want to renew something.")
    chat.messages += called("get_member", {"loans": [one["loan_id"] for one in LOANS]}, member_id="M-17")
    for loan in LOANS[:fetched]:
        chat.messages += called("get_loan", loan, loan_id=loan["loan_id"])
    assert chat.go_on() == reply
