"""What the demo's dashboard shows: a month of calls, a written routine, runs, facts and plans.

The calls are really decided and recorded, under a clock that is set back.
"""

import json
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

from wellworn.catalog.gaps import Gaps
from wellworn.demo.agent import scripted_turn
from wellworn.demo.business import TOOLS, ToolLibrary
from wellworn.demo.customers import customers
from wellworn.demo.dialogue import MODEL, completion, converse
from wellworn.demo.tools import MEMBERS
from wellworn.library.library import Library
from wellworn.memory.memory import Memory
from wellworn.messages.model import Assistant, Message
from wellworn.plans.model import NewStep
from wellworn.plans.plans import Plans
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.chat_messages import write_message, write_tool
from wellworn.runs.runs import Runs
from wellworn.serving.calls import Caller, Mode, ObservedCall
from wellworn.serving.gateway import Gateway, Head
from wellworn.serving.loop import Loop
from wellworn.settings import load_settings
from wellworn.skills.skills import Skills
from wellworn.store.database import Store

_HEAD = Head("POST", "/v1/chat/completions", {})
_JSON = "application/json"
_FLUSH_WAIT = 120.0

_PERSON = "front desk"
_AGENT = "desk agent"
_TOOLS = "from wellworn.demo.tools import get_loan, renew_loan\n"
_ROUTINE = """\
routine: renew_by_phone
description: Renew a loan for a member who rings the desk.

tools:
  get_loan: read
  renew_loan: write

inputs:
  loan_id: string

steps:
  - get_loan:
      loan_id: ${inputs.loan_id}
      output: loan
  - decision:
      condition: ${loan.renewals_left} > 0
      if_true:
        - confirm: Renew the ${loan.item}, which is due on ${loan.due}?
        - renew_loan:
            loan_id: ${loan.loan_id}
            output: loan
      if_false:
        - say: The ${loan.item} has no renewals left.

outputs:
  due: ${loan.due}
"""
_CHECKED = _ROUTINE.replace(
    "            output: loan\n",
    "            output: renewed\n"
    "        - verify: ${renewed.due} > ${loan.due}\n"
    "        - set_var:\n"
    "            loan: ${renewed}\n",
)
_SKILL = """\
---
name: damaged-tools
description: What to ask and to say when a member reports that a borrowed tool is damaged.
---
1. Ask whether anyone was hurt, before anything else.
2. Tell the member to stop using the tool.
3. Report the damage in the member's own words.
"""


class _EarlierLoop(Loop):
    seconds_ago = 0.0

    def observe(self, passage: ObservedCall) -> None:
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


# What people and agents have left in the demo's office: a written routine, runs, facts, a skill, a plan and gaps.


def add_examples(home: Path) -> None:
    with Store.open(load_settings(home)) as store:
        _run_routines(store, home)
        _remember(store)
        _teach(Skills(store))
        _plan(Plans(home, store))
        for need in ("Reserve a tool that is out on loan", "reserve a tool that is on loan", "Take a deposit by card"):
            Gaps(store).file(need)


def _run_routines(store: Store, home: Path) -> None:
    library, runs = Library(store), Runs(store)
    (tools := home / "desk_tools.py").write_text(_TOOLS)
    library.add(_ROUTINE, "renew_by_phone.yaml", by=_PERSON)
    library.promote("renew_by_phone", by=_PERSON, reason="tried on three loans")
    renewable = [(member, loan) for member in MEMBERS for loan in member.loans if loan.renewals_left]
    for (member, loan), answers in zip(renewable[::3], ({"confirm": True}, {"confirm": True}, {}), strict=False):
        runs.start("renew_by_phone", {"loan_id": loan.loan_id}, tools=tools, answers=answers, user=member.member_id)
    runs.start("renew_by_phone", {"loan_id": "L-0"}, tools=tools)
    library.add(_CHECKED, "renew_by_phone.yaml", by=_PERSON)


def _remember(store: Store) -> None:
    first, second, third = (Memory(store, user=member.member_id) for member in MEMBERS[:3])
    Memory(store).remember("The workshop does not lend chainsaws to members under 18.", source="members' handbook")
    first.remember("Prefers to pick tools up on Saturdays.", "pick-up day", "conversation 1", by=_AGENT)
    first.remember("Prefers to pick tools up on Thursday evenings.", "pick-up day", "conversation 57", by=_AGENT)
    second.remember("Is building a garden shed.", source="conversation 2", by=_AGENT)
    third.remember("Has asthma, and needs a mask with any sander.", source="conversation 3", by=_AGENT)


def _teach(skills: Skills) -> None:
    for text, outcomes in ((_SKILL, (True, False, True)), (f"{_SKILL}4. Say that there is no charge.\n", (True,) * 5)):
        name = skills.add_text(text, by=_PERSON).name
        for success in outcomes:
            skills.record(name, success=success)


def _plan(plans: Plans) -> None:
    name = "spring-stocktake"
    steps = ("Count the tools on the shelves", "Chase the overdue loans", NewStep("Order replacements", after=(1, 2)))
    plans.new(name, "Know what the library owns before the season starts.", steps, by=_PERSON)
    plans.done(
        name,
        1,
        what="Counted 214 tools on the shelves",
        where="The stock sheet, tab April",
        how="Scanned every tag, shelf by shelf",
        verified="With the 61 on loan, the total matches the register",
        by="stock agent",
    )
    plans.claim(name, 2, by=_AGENT, lease=86_400)
