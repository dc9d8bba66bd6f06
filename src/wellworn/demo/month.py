"""A month at the desk, for the dashboard. The calls are really decided and recorded, under a clock that is set back."""

import json
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

from wellworn.demo.agent import scripted_turn
from wellworn.demo.business import TOOLS, ToolLibrary
from wellworn.demo.customers import customers
from wellworn.demo.dialogue import MODEL, converse
from wellworn.demo.server import completion
from wellworn.messages.model import Assistant, Message
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.chat_messages import write_message, write_tool
from wellworn.serving.calls import Caller, Mode, Passage
from wellworn.serving.gateway import Gateway, Head
from wellworn.serving.loop import Loop

_HEAD = Head("POST", "/v1/chat/completions", {})
_JSON = "application/json"
_FLUSH_WAIT = 120.0


class _EarlierLoop(Loop):
    seconds_ago = 0.0

    def observe(self, passage: Passage) -> None:
        super().observe(replace(passage, started=passage.started - self.seconds_ago))


def pass_days(home: Path, days: int, known: int) -> None:
    """Customers not among the first `known`: only recorded at first, then shadowed, and then served.

    Today is left out, since the demo has had its customers.
    """
    random = Random(0)
    crowds = [random.randint(4, 8) + day * 2 // 3 for day in range(days - 1)]
    people = customers(known + sum(crowds))[known:]
    business, queue = ToolLibrary(customer.member for customer in people), iter(people)
    with closing(_EarlierLoop(home)) as loop:
        gateway = Gateway(loop)
        for day, crowd in enumerate(crowds):
            mode: Mode = "record" if day < days // 8 else "shadow" if day < days // 4 else "live"
            moments = sorted((random.uniform(0, time.time() % 86_400) for _ in range(crowd)), reverse=True)
            for customer, moment in zip(islice(queue, crowd), moments, strict=True):
                loop.seconds_ago = (days - 1 - day) * 86_400 + moment
                caller = Caller("default", customer.member.member_id, mode=mode)
                converse(customer, business, partial(_turn, gateway, caller))
                loop.outcome(caller, True)
        loop.flush(_FLUSH_WAIT)


def _turn(gateway: Gateway, caller: Caller, messages: Sequence[Message]) -> Assistant:
    request = {"model": MODEL, "messages": [*map(write_message, messages)], "tools": [*map(write_tool, TOOLS)]}
    outcome = gateway.handle(_HEAD, json.dumps(request).encode(), caller)
    if outcome.response is not None:
        return ChatCompletions().read_answer(_JSON, outcome.response.content).turn
    turn = scripted_turn(messages)
    if tee := gateway.tee(outcome, 200, {"content-type": _JSON}):
        tee.add(json.dumps(completion(turn, 0)).encode())
        tee.close()
    return turn
