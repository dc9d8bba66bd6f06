"""Reports of writes, learned from an agent that never words two of them alike."""

import random
import re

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
    for at in range(dice.choice([1, 1, 2])):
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
    return Learned(tmp_path_factory.mktemp("school"), [visit(n) for n in range(70)])


@pytest.fixture(scope="module")
def reply(learned):
    decider = Decider([entry.guarded for entry in learned.live], Effects())

    def decide(*turns):
        verdict = decider.decide(Conversation((User("Please go ahead."), *turns), TOOLS))
        return verdict.text if isinstance(verdict, Served) else None

    return decide


@pytest.mark.parametrize(
    ("name", "wallet", "amount", "deed", "told"),
    [
        ("cancel_lesson", "voucher_1", -20.5, "cancelled", "A refund of $20.50 will be issued to your voucher."),
        ("move_lesson", "voucher_1", -3, "moved", "A refund of $3.00 will be issued to your voucher."),
        ("move_lesson", "bank_transfer_2", 7, "moved", "A charge of $7.00 will be applied to your bank transfer."),
    ],
)
def test_a_write_is_reported_with_its_own_sum_and_the_way_that_it_goes(reply, name, wallet, amount, deed, told):
    text = reply(*write(name, "L1111", wallet, amount))
    assert ("L1111" in text, deed in text, text.endswith(f"{told} {CLOSING}")) == (True, True, True)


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
def test_a_write_that_it_has_no_words_for_leaves_the_whole_report_to_the_model(reply, other):
    assert reply(*other) is None
    assert reply(*other, *write("cancel_lesson", "L1111", "voucher_1", -20.5)) is None


def test_the_report_of_several_writes_is_left_to_the_model(reply):
    first, second = write("move_lesson", "L2222", "voucher_1", 7), write("cancel_lesson", "L1111", "voucher_1", -20.5)
    assert all(reply(*one).endswith(CLOSING) for one in (first, second))
    assert reply(*first, *second) is None


def test_the_routines_hold_no_id_and_no_sum_of_any_user(learned):
    assert {entry.name for entry in learned.live} == {
        "report_cancel_lesson",
        "report_move_lesson",
    }
    assert [entry.name for entry in learned.entries if re.search(r"L5|_80|\d\.\d", entry.text)] == []
