"""What the demo's learned renewal takes for a yes."""

import pytest

from tests.support.histories import Learned
from wellworn.cli.demo import CONVERSATIONS
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.demo.business import INSTRUCTIONS, TOOLS, Loan, Member, ToolLibrary
from wellworn.demo.dialogue import history
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, Conversation, System, User

LOANS = (Loan("L-16877", "ladder", "2031-04-10", 1), Loan("L-16878", "jigsaw", "2031-04-12", 0))
ADA = Member("M-1000", "Ada", "Voss", "ada@example.org", LOANS)


@pytest.fixture(scope="module")
def desk(slow, tmp_path_factory):
    """Plays messages, letting routines make their calls after each. Gives their last reply and the number of writes."""
    learned = Learned(tmp_path_factory.mktemp("desk"), history(CONVERSATIONS), allow_writes=True)
    decider = Decider([entry.guarded for entry in learned.live], Effects())

    def play(*said, wish="ladder"):
        business, messages, reply = ToolLibrary([ADA]), [System(INSTRUCTIONS)], None
        for message in (User(f"Hi, can I renew the {wish}? My email is {ADA.email}."), *said):
            messages += [Assistant(reply), message] if reply and isinstance(message, User) else [message]
            while isinstance(found := decider.decide(Conversation(tuple(messages), TOOLS)), Served) and found.calls:
                calls = tuple(Call(f"{len(messages)}-{at}", *call) for at, call in enumerate(found.calls))
                messages += [Assistant(calls=calls, served=True), *map(business.perform, calls)]
            reply = found.text if isinstance(found, Served) else None
        return reply, business.writes

    return play


def test_the_read_back_is_in_the_agents_words(desk):
    reply, writes = desk()
    assert ("renew the ladder for two weeks" in reply, writes) == (True, 0)


@pytest.mark.parametrize("answer", ["Okay.", "Yes, please renew it, thank you.", "Yes, for two weeks."])
def test_a_yes_gets_the_write(desk, answer):
    assert desk(User(answer))[1] == 1


@pytest.mark.parametrize(
    "answer",
    [
        "Okay. I need to confirm with her.",
        "Ok, I'll look into it.",
        "Ok it's fine as it is, thanks",
        "Yes, once it is due.",
        "Yes, for a week.",
        "Okay, who are you",
        "Yes, once I confirm it.",
        "Yes, but only if it doesn't cost anything.",
    ],
)
def test_what_only_starts_like_a_yes_gets_no_write(desk, answer):
    assert desk(User(answer))[1] == 0


def test_a_yes_to_the_models_offer_of_another_term_gets_no_write(desk):
    assert desk(Assistant("Shall I renew the ladder for 4 weeks?"), User("Yes")) == (None, 0)


def test_a_report_does_not_bury_a_request_that_came_with_the_yes(desk):
    assert "2031-04-24" in desk(User("Yes."))[0]
    assert desk(User("Yes. And then get me the manager."))[0] is None


def test_a_loan_that_cannot_be_renewed_is_not_swapped_for_one_that_can(desk):
    assert desk(wish="jigsaw") == (None, 0)
