"""Routines go by the wording that they were learned from, and not just by the values in it."""

import pytest

from tests.support.histories import Learned, called, tool
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, User

TOOLS = (tool("get_mooring", "mooring"), tool("extend_mooring", "mooring", "nights"), tool("get_gate_code", "gate"))


def opening(n):
    name = f"M{4100 + n}"
    request = User(f"Please extend {name} by {2 + n % 7} nights.")
    return [request, *called("get_mooring", {"mooring": name}, mooring=name)]


def extension(n, result=None):
    name, nights = f"M{4100 + n}", 2 + n % 7
    return [
        *opening(n),
        Assistant(f"Shall I extend mooring {name} by {nights} nights?"),
        User("Yes"),
        *called("extend_mooring", result or {"ok": True}, mooring=name, nights=str(nights)),
        Assistant(f"Mooring {name} is extended."),
    ]


def gate(n):
    return [
        User(f"What is the code for gate {700 + n}?"),
        *called("get_gate_code", f"Current code is {5000 + 37 * n}", gate=str(700 + n)),
        Assistant(f"The gate opens with {5000 + 37 * n}."),
    ]


@pytest.fixture(scope="module")
def decide(tmp_path_factory):
    jobs = [job(n) for job in (extension, gate) for n in range(24)]
    history = [Conversation(tuple(turns), TOOLS, group=str(n)) for n, turns in enumerate(jobs)]
    learned = Learned(tmp_path_factory.mktemp("marina"), history, allow_writes=True)
    decider = Decider([entry.guarded for entry in learned.live], Effects())

    def decide(*messages):
        verdict = decider.decide(Conversation(messages, TOOLS))
        return (verdict.calls or verdict.text) if isinstance(verdict, Served) else None

    return decide


def test_the_usual_read_back_gets_its_write(decide):
    read_back = decide(*opening(50))
    assert ("M4150" in read_back, "3" in read_back) == (True, True)
    served = decide(*opening(50), Assistant(read_back), User("Yes"))
    assert served == (("extend_mooring", {"mooring": "M4150", "nights": "3"}),)


@pytest.mark.parametrize(
    "question",
    [
        "Shall I extend mooring M4150 by 3 weeks?",
        "Shall I extend mooring M4150 by some nights for $3?",
        "Shall I extend the insurance on mooring M4150 by 3 nights?",
        "Would you like a quote to extend mooring M4150 by 3 nights?",
        "This is only a quote. Shall I extend mooring M4150 by 3 nights?",
        "Shall I extend mooring M4150 by 3 nights for $20?",
    ],
)
def test_a_read_back_with_another_unit_or_deed_gets_none(decide, question):
    assert decide(*opening(50), Assistant(question), User("Yes")) is None


def test_a_result_with_a_field_never_seen_is_left_to_the_model(decide):
    assert decide(*extension(50)[:-1]) == "Mooring M4150 is extended."
    assert decide(*extension(50, {"ok": True, "pending": "needs approval"})[:-1]) is None


def test_a_value_of_the_right_shape_in_an_unlike_request_is_not_looked_up(decide):
    assert decide(gate(50)[0]) == (("get_gate_code", {"gate": "750"}),)
    assert decide(User("Why was my bill 750 last month?")) is None


def test_a_value_at_the_end_of_a_worded_result_is_told(decide):
    assert decide(*gate(50)[:-1]) == "The gate opens with 6850."


def test_a_reply_does_not_end_a_turn_whose_request_asked_for_more(decide):
    assert decide(User("Gate 750 was broken by a thief, file a claim."), *gate(50)[1:-1]) is None
