"""The agent's loop: a customer speaks, a model takes its turn, and the business performs the calls."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from wellworn.demo.agent import scripted_turn
from wellworn.demo.business import INSTRUCTIONS, TOOLS, ToolLibrary
from wellworn.demo.customers import SimulatedMember, customers
from wellworn.errors import WellwornError
from wellworn.messages.model import Assistant, Conversation, Message, System, User

Model: TypeAlias = Callable[[Sequence[Message]], Assistant]

MODEL = "scripted"
_MOST_TURNS = 40


def converse(customer: SimulatedMember, business: ToolLibrary, model: Model = scripted_turn) -> Conversation:
    """One whole conversation, which may change `business`."""
    messages: list[Message] = [System(INSTRUCTIONS)]
    turn = Assistant()
    for _ in range(_MOST_TURNS):
        if turn.calls:
            messages += map(business.perform, turn.calls)
        elif said := customer.say(messages):
            messages.append(User(said))
        else:
            return Conversation(tuple(messages), TOOLS, group=customer.member.member_id, model=MODEL)
        turn = model(messages)
        messages.append(turn)
    raise WellwornError(f"The conversation with {customer.member.email} had not ended after {_MOST_TURNS} turns.")


def history(count: int, seed: int = 0) -> list[Conversation]:
    """The conversations of `customers(count, seed)` with the scripted agent."""
    people = customers(count, seed)
    business = ToolLibrary(customer.member for customer in people)
    return [converse(customer, business) for customer in people]
