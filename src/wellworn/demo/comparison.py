"""The second half of the demo: the same customers over HTTP, without Wellworn and with it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import cast
from urllib.parse import unquote

import httpx2

import wellworn
from wellworn.demo.business import TOOLS, ToolLibrary
from wellworn.demo.customers import SimulatedMember, customers
from wellworn.demo.dialogue import MODEL, ScriptedServer, converse
from wellworn.messages.model import Assistant, Conversation, JsonObject, Message
from wellworn.providers.chat_messages import read_messages, write_message, write_tool
from wellworn.serving.gateway import HEADER
from wellworn.serving.loop import shared_loop

WHOLE_JOB = "Hello, could I book a pickup for one of my tools?"
ODD_REQUEST = "Could our beekeeping club hold its honey tasting in your workshop?"


@dataclass(frozen=True, slots=True)
class TurnLabel:
    """What a response's header says of its turn."""

    served: bool
    detail: str
    """The routine that served it, or the reason why it was forwarded."""

    @classmethod
    def of(cls, header: str) -> "TurnLabel":
        return cls(header.startswith("served"), unquote(header.partition("=")[2]))


@dataclass(frozen=True, slots=True)
class CustomerVisit:
    customer: SimulatedMember
    conversation: Conversation
    labels: tuple[TurnLabel, ...]
    """One for each of the agent's turns."""


@dataclass(frozen=True, slots=True)
class Day:
    """All customers, one after the other, at a business of their own."""

    visits: tuple[CustomerVisit, ...]
    model_calls: int
    """As the server counted them."""
    writes: int
    state: JsonObject


@dataclass(frozen=True, slots=True)
class Comparison:
    plain: Day
    wrapped: Day

    @property
    def saved(self) -> int:
        return self.plain.model_calls - self.wrapped.model_calls

    @property
    def equal(self) -> bool:
        return self.plain.state == self.wrapped.state

    @property
    def example(self) -> CustomerVisit:
        return self.wrapped.visits[0]

    @property
    def odd(self) -> CustomerVisit:
        return self.wrapped.visits[-1]


def newcomers(count: int, known: int) -> list[SimulatedMember]:
    """People who are not among the first `known`.

    The first needs every question of a job, interrupts it and corrects it. The last asks for something that nobody has
    asked for before.
    """
    *usual, last = customers(known + count)[known:]
    first = max(usual, key=lambda one: len(one.member.loans))
    return [
        SimulatedMember(first.member, "pickup", "another day", interrupts=True, opening=WHOLE_JOB),
        *(one for one in usual if one is not first),
        SimulatedMember(last.member, "question", opening=ODD_REQUEST),
    ]


def compare(home: Path, people: Sequence[SimulatedMember]) -> Comparison:
    """Run `people` against the scripted model twice, the second time with the routines of `home`."""
    # No proxy has any business with loopback.
    with ScriptedServer() as server, httpx2.Client(base_url=server.url, timeout=600, trust_env=False) as client:
        plain = _day(client, server, people)
        # Left open, the routines would go on being refreshed from a home that is about to be removed.
        with closing(shared_loop(home)):
            return Comparison(plain, _day(wellworn.http_client(client, home=home), server, people))


def _day(client: httpx2.Client, server: ScriptedServer, people: Sequence[SimulatedMember]) -> Day:
    business, calls_before = ToolLibrary(customer.member for customer in people), server.calls
    visits = tuple(_visit(client, customer, business) for customer in people)
    return Day(visits, server.calls - calls_before, business.writes, business.state())


def _visit(client: httpx2.Client, customer: SimulatedMember, business: ToolLibrary) -> CustomerVisit:
    labels: list[TurnLabel] = []

    def model(messages: Sequence[Message]) -> Assistant:
        body = {"model": MODEL, "messages": list(map(write_message, messages)), "tools": list(map(write_tool, TOOLS))}
        response = client.post("chat/completions", json=body).raise_for_status()
        labels.append(TurnLabel.of(response.headers.get(HEADER, "")))
        (turn,) = read_messages([response.json()["choices"][0]["message"]])
        return cast(Assistant, turn)

    conversation = converse(customer, business, model)
    return CustomerVisit(customer, conversation, tuple(labels))
