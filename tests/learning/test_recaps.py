"""Reports of writes, learned from an agent that never words two of them alike."""

import random

import pytest

from tests.support.histories import Learned, called, tool
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, User

TOOLS = (tool("cancel_lesson", "lesson_id", "wallet_id"), tool("move_lesson", "lesson_id", "wallet_id"))
WALLETS = {"bank_transfer": "bank transfer", "voucher": "voucher"}
CLOSING = "Is there anything else I can help you with?"


def write(name, lesson, wallet, amount, **more):
    result = {"lesson_id": lesson, "state": "done", "balance_change": amount} | more
    return called(name, result, lesson_id=lesson, wallet_id=wallet)


def visit(n):
    dice = random.Random(n)
    kind = dice.choice(sorted(WALLETS))
    calls, lines = [], []
    for at in range(dice.choice([1, 1, 2, 3])):
        lesson, amount = f"L{50_000 + 13 * n + at}", round(dice.uniform(11, 90), 2)
        verb, done = dice.choice([("cancel", "cancelled"), ("move", "moved")])
        amount = -amount if verb == "cancel" or dice.random() < 0.5 else amount
        calls += write(f"{verb}_lesson", lesson, f"{kind}_{8000 + n}", amount)
        lines.append(dice.choice([f"I have {done} your lesson {lesson}.", f"Lesson {lesson} has been {done} for you."]))
        way = "A refund of ${:.2f} will be issued" if amount < 0 else "A charge of ${:.2f} will be applied"
        lines.append(f"{way.format(abs(amount))} to your {WALLETS[kind]}.")
    batch = Assistant(calls=tuple(turn.calls[0] for turn in calls[::2]))
    turns = [User("Please go ahead."), batch, *calls[1::2], Assistant(" ".join([*lines, CLOSING]))]
    return Conversation(tuple(turns), TOOLS, group=str(n))


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    return Learned(tmp_path_factory.mktemp("school"), [visit(n) for n in range(50)])


@pytest.fixture(scope="module")
def reply(learned):
    decider = Decider([entry.guarded for entry in learned.live], Effects())

    def decide(*turns):
        verdict = decider.decide(Conversation((User("Please go ahead."), *turns), TOOLS))
        return verdict.text if isinstance(verdict, Served) else None

    return decide


def test_each_write_is_reported_with_its_own_sum_and_the_way_that_it_goes(reply):
    text = reply(
        *write("cancel_lesson", "L1111", "voucher_1", -20.5), *write("move_lesson", "L2222", "bank_transfer_2", 7)
    )
    first, refund, second, charge, closing = text.split("\n\n")
    assert "L1111" in first
    assert "cancelled" in first
    assert refund == "A refund of $20.50 will be issued to your voucher."
    assert "L2222" in second
    assert "moved" in second
    assert charge == "A charge of $7.00 will be applied to your bank transfer."
    assert closing == CLOSING


def test_a_kind_that_the_history_lacks_is_named_by_its_own_id(reply):
    assert "to your club card." in reply(*write("cancel_lesson", "L1111", "club_card_9", -20.5))


@pytest.mark.parametrize(
    "other",
    [
        called("move_lesson", "Error: the slot is taken", lesson_id="L2222", wallet_id="voucher_1"),
        called("delete_account", {"ok": True}),
        write("move_lesson", "L2222", "voucher_1", 7, state="waiting"),
        write("move_lesson", "L2222", "voucher_1", 7, warning="The teacher has not agreed yet"),
        write("cancel_lesson", "L2222", "voucher_1", 7),
    ],
    ids=["failed", "unknown tool", "new outcome", "new field", "a charge where there were only refunds"],
)
def test_one_write_that_it_has_no_words_for_leaves_the_whole_report_to_the_model(reply, other):
    assert reply(*other, *write("cancel_lesson", "L1111", "voucher_1", -20.5)) is None


def test_the_routine_holds_no_id_and_no_sum_of_any_user(learned):
    (entry,) = [entry for entry in learned.live if entry.name == "report_writes"]
    assert "L5" not in entry.text
    assert "_80" not in entry.text
    assert ".00" not in entry.text
