"""Whole jobs, learned from a nursery's history and served to a customer whom it does not hold."""

import re

import pytest

import wellworn
from tests.support import nursery
from tests.support.histories import Learned, write_history
from tests.support.nursery import Visit, customer, fetched, learned_nursery, species
from wellworn.history.history import History

NEW, STRANGER = customer(500), customer(501)
FIRST, SECOND, DELIVERED = (order["order_id"] for order in NEW.orders)
PROVED = ("cancel_order", "send_voucher", "swap_plants", "update_address")
CANCELLED = {"order_id": FIRST, "status": "cancelled"}

BY_HAND = """
routine: call_off
when:
  mentions: [cancel]
  after: [get_order]
inputs:
  orders: {type: list, from: records, tool: get_order}
steps:
  - choose:
      var: order
      among: ${inputs.orders.filter(one, one.status == "packing")}
      label: ${item.order_id}
      question: Which one shall I call off?
  - choose:
      var: why
      among: [too_dear, wrong_season]
      label: ${item.replace("_", " ")}
      question: And why is that?
  - confirm: Shall I cancel ${order.order_id} as ${why.replace("_", " ")}?
  - cancel_order: {order_id: "${order.order_id}", reason: "${why}"}
"""


@pytest.fixture
def learned(slow, tmp_path_factory):
    return learned_nursery(tmp_path_factory.getbasetemp())


@pytest.fixture
def jobs(learned):
    return {entry.name: entry for entry in learned.writers}


@pytest.fixture
def asking(learned):
    return lambda request, *more: Visit(learned, [*NEW.known(request), *more])


def options(question):
    return re.findall(r"(?m)^\d\. (.*)", question)


def test_each_write_gets_one_job_that_is_named_for_its_deed(jobs):
    assert {name: entry.state for name, entry in jobs.items()} == dict.fromkeys(PROVED, "live") | {
        "file_complaint": "proposed",
        "refund_order": "proposed",
    }


def test_a_job_is_about_a_screen_long_and_has_no_numbered_name_and_no_magic_size(learned, jobs):
    assert max(len(entry.text.splitlines()) for entry in jobs.values()) <= 70
    assert [one.name for one in learned.entries if re.search(r"[a-z]_\d\b|size\(.*\) == \d\d", one.text)] == []


def test_no_customers_name_or_id_is_in_a_routine_or_a_guard(learned):
    stored = learned.stored
    assert "recipient_name" in stored
    details = [detail.lower() for number in range(nursery.CUSTOMERS) for detail in customer(number).details]
    assert [detail for detail in details if detail in stored] == []


def test_a_job_leads_from_the_request_to_the_report(asking):
    visit = asking("I need to cancel an order.")
    assert "order" in visit.hear()
    assert "reason" in visit.say(FIRST)
    read_back = visit.say("Wrong season.")
    assert (FIRST in read_back, "wrong season" in read_back, visit.writes) == (True, True, [])
    report = visit.say("Yes, please.", CANCELLED)
    assert visit.writes == [("cancel_order", {"order_id": FIRST, "reason": "wrong_season"})]
    assert (FIRST in report, "cancelled" in report, set(visit.routines)) == (True, True, {"cancel_order"})


def test_only_the_customers_own_records_in_the_right_state_are_offered(asking):
    question = asking("I need to cancel an order.", *fetched(STRANGER.orders[0])).hear()
    assert sorted(options(question)) == [FIRST, SECOND]


@pytest.mark.parametrize("order", [NEW.orders[2], STRANGER.orders[0]], ids=["delivered", "another person's"])
def test_a_request_for_a_record_that_may_not_be_offered_is_left_to_the_model(asking, order):
    assert asking(f"Please cancel order {order['order_id']}.", *fetched(order)).hear() is None


def test_known_values_are_offered_in_words_and_sent_as_the_tool_spells_them(asking):
    visit = asking(f"Please cancel order {FIRST}.")
    assert re.search("too dear.*wrong season", visit.hear(), re.DOTALL)
    visit.say("It's just too dear for me.")
    visit.say("Yes.")
    assert visit.writes == [("cancel_order", {"order_id": FIRST, "reason": "too_dear"})]


def test_what_the_request_settles_is_not_asked_and_the_read_back_tells_the_sum(asking):
    read_back = asking(f"Please cancel order {SECOND}, it is too dear.").hear()
    assert (SECOND in read_back, options(read_back)) == (True, [])
    assert f"- Total: ${NEW.orders[1]['total']:.2f}\n" in read_back


def test_a_correction_gets_a_new_read_back_and_only_that_is_written(asking):
    visit = asking(f"Please cancel order {SECOND}, it is too dear.")
    visit.hear()
    read_back = visit.say(f"Sorry, I meant {FIRST}.")
    assert (FIRST in read_back, SECOND in read_back, visit.writes) == (True, False, [])
    visit.say("Yes.")
    assert visit.writes == [("cancel_order", {"order_id": FIRST, "reason": "too_dear"})]


@pytest.mark.parametrize(
    "result", ["Error: too late", CANCELLED | {"status": "packing"}, CANCELLED | {"warning": "A fee is due"}]
)
def test_a_write_with_an_unusual_result_is_reported_by_the_model(asking, result):
    visit = asking(f"Please cancel order {FIRST}, it is too dear.")
    visit.hear()
    assert (visit.say("Yes.", result), len(visit.writes)) == (None, 1)


@pytest.mark.parametrize("wording", ["{pot}, please.", "number {place}", "{pot} ({plant_id})"])
def test_several_records_are_chosen_and_then_another_for_each(asking, wording):
    old = NEW.orders[0]["plants"][::2]
    visit, new = asking(f"I'd like to swap some plants in order {FIRST}."), []
    assert len(options(visit.hear())) == 3
    heard = visit.say(f"The {old[0]['name']} and the {old[1]['name']}.")
    for place, plant in enumerate(old, 1):
        others = [one for one in species(plant["name"])["plants"] if one["pot"] != plant["pot"]]
        assert plant["name"] in heard
        assert [label.split()[0] for label in options(heard)] == [one["pot"] for one in others]
        new.append(others[place - 1])
        heard = visit.say(wording.format(place=place, **new[-1]))
    assert [
        word for word in (FIRST, *(one["name"] for one in old), *(one["pot"] for one in new)) if word not in heard
    ] == []
    visit.say("Yes.")
    ids = {"plant_ids": [one["plant_id"] for one in old], "new_plant_ids": [one["plant_id"] for one in new]}
    assert visit.writes == [("swap_plants", {"order_id": FIRST, **ids})]


def test_an_answer_that_copies_an_option_does_not_choose_all_that_it_lists(asking):
    visit = asking("Could I swap plants for other pots?")
    label = next(one for one in options(visit.hear()) if FIRST in one)
    plants = [one["name"] for one in NEW.orders[0]["plants"]]
    assert [name for name in plants if name not in label] == []
    assert [one.split()[0] for one in options(visit.say(label))] == plants


def test_a_date_an_amount_and_a_name_are_collected_as_people_write_them(asking):
    visit = asking("I'd like to send a voucher.")
    heard = visit.hear()
    for _ in range(3):
        answers = {"who": "Marta Quill", "how much": "45.50 dollars", "arrive": "the 9th of June"}
        heard = visit.say(next(answer for cue, answer in answers.items() if cue in heard.lower()))
    assert [value for value in ("Marta Quill", "$45.50", "June 9") if value not in heard] == []
    visit.say("Yes.")
    sent = {"customer_id": NEW.id, "recipient_name": "Marta Quill", "amount": 45.5, "day": "2032-06-09"}
    assert visit.writes == [("send_voucher", sent)]


def test_an_address_is_asked_for_once_and_sent_in_its_parts(asking):
    visit = asking("Please update my address.")
    visit.hear()
    assert "8 Quince Lane, Salem, OR, 97301" in visit.say("It's 8 Quince Lane, Salem, Oregon 97301.")
    visit.say("Yes.")
    parts = {"street": "8 Quince Lane", "city": "Salem", "state": "OR", "zip": "97301"}
    assert visit.writes == [("update_address", {"customer_id": NEW.id, **parts})]


def test_a_write_with_free_text_gets_a_draft_that_says_what_is_missing(learned, jobs, asking):
    draft = jobs["file_complaint"]
    assert ('"summary"' in draft.routine.description, '"summary"' in draft.proof.reason) == (True, True)
    assert learned.causes["file_complaint"] == "argument of unknown origin"
    assert asking("I must file a complaint about the delay.").hear() is None


def test_a_job_whose_agent_follows_a_policy_that_it_cannot_see_says_so(jobs, asking):
    assert "policy" in jobs["refund_order"].proof.reason
    assert asking(f"Please refund order {DELIVERED}.").hear() is None


@pytest.mark.slow
def test_the_same_job_goes_live_where_the_agent_refuses_nobody(home):
    granted = [one for one in nursery.history({nursery.refunding: 20}) if "sorry" not in one.messages[-1].text]
    assert [one.state for one in Learned(home, granted, allow_writes=True).writers] == ["live"]


@pytest.mark.parametrize(("reason", "state"), [('"${why}"', "live"), ("too_dear", "proposed")])
@pytest.mark.slow
def test_a_written_job_with_questions_of_its_own_is_proved_by_the_proofs_customer(home, store, tmp_path, reason, state):
    file = write_history(tmp_path / "nursery.jsonl", nursery.history({nursery.cancelling: 24}))
    History(store).import_files([file])
    with wellworn.Wellworn(home) as opened:
        opened.routines.add(BY_HAND.replace('"${why}"', reason), "call_off.yaml")
        opened.prove(allow_writes=True)
        entry = opened.routines.get("call_off")
    assert (entry.state, entry.proof.reason.startswith("unstable")) == (state, state != "live")


@pytest.mark.slow
def test_learning_twice_gives_the_same_routines(tmp_path):
    history = nursery.history({nursery.cancelling: 8, nursery.swapping: 8, nursery.giving: 8})
    first, second = (Learned(tmp_path / name, history, allow_writes=True) for name in ("first", "second"))
    assert len(first.writers) == 3
    assert [(one.text, one.guards, one.proof) for one in first.entries] == [
        (one.text, one.guards, one.proof) for one in second.entries
    ]


def test_a_job_is_learned_and_served_with_the_embedding_model_too(home, model):
    learned = Learned(home, nursery.history({nursery.cancelling: 16}), allow_writes=True)
    visit = Visit(learned, NEW.known(f"Please cancel order {FIRST}, it is too dear."))
    visit.hear()
    assert FIRST in visit.say("Yes.", CANCELLED)
    assert visit.writes == [("cancel_order", {"order_id": FIRST, "reason": "too_dear"})]
