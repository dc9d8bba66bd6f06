"""A turn that a routine would have served, held against what the model went on to do. It judges as a proof does."""

import json
import logging
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Protocol

from sqlalchemy import Connection, select

from wellworn.deciding.agreement import difference
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.deciding.situation import Situation
from wellworn.helper.asking import Helper
from wellworn.history.reading import stored_messages
from wellworn.library.drift import CheckFinding, Suspension, Watch
from wellworn.library.snapshot import Standing
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, JsonObject, Message, Result, Tool, User
from wellworn.messages.results import call_identity
from wellworn.providers.chat_messages import read_messages
from wellworn.providers.codec import ModelCall
from wellworn.recording.entries import FinishedCall
from wellworn.routines.moves import ReadBack, Slot
from wellworn.settings import Settings
from wellworn.store.tables import checks, conversations

logger = logging.getLogger("wellworn")

_AT_A_TIME = 200

_BUDGET = 1.0


def is_comparable(answer: Served) -> bool:
    """A job words its own questions, and the model cannot be expected to carry on a dialogue as the job would.

    So of a job only two turns are compared: its start, by the write that it leads to, and that write.
    """
    starts = not answer.engaged and (bool(answer.leads_to) or not isinstance(answer.asks, Slot | ReadBack))
    return starts or answer.writes


def proposal_of(answer: Served, tools: Sequence[Tool]) -> JsonObject:
    """All that comparing needs, as it is stored while the check is open."""
    hints = {tool.name: tool.read_only for tool in tools if tool.read_only is not None}
    if answer.leads_to:  # Without its words, so that a job which could start at several turns has one check open.
        return {"leads_to": answer.leads_to, "writes": False, "read_only": hints}
    led = {"led": True} if answer.engaged else {}
    return {"text": answer.text, "calls": answer.calls, "writes": answer.writes, "read_only": hints, **led}


def compare(
    proposal: JsonObject, step: int, messages: Sequence[Message], effects: Effects, *, ended: bool
) -> CheckFinding:
    """`step` counts the user's messages and the results before the turn. `ended` says that no more will come."""
    at = _turn_after(step, messages)
    if at is None:
        return "void"
    turn = messages[at]
    assert isinstance(turn, Assistant)
    if turn.served:  # A retry was served, and took the place of the model's turn.
        return "void"
    if "leads_to" in proposal:
        finding = _compare_start(proposal, messages[at:], effects)
        return "disagreed" if ended and finding == "open" else finding
    if not proposal["calls"]:
        differs = turn.calls or difference(proposal["text"], turn.text, Situation(messages[:at]))
        return "disagreed" if differs else "agreed"

    finding = _compare_calls(proposal, messages[at:], effects)
    # A read that has not come by the end never will. A write that the model was still leading up to shows nothing.
    return ("void" if proposal["writes"] else "disagreed") if ended and finding == "open" else finding


def _compare_start(proposal: JsonObject, later: Sequence[Message], effects: Effects) -> CheckFinding:
    """The next write shows which job was wanted.

    Another replica may let the job take over. Its write then rests on the customer's yes, which shows the same.
    """
    for turn in (one for one in later if isinstance(one, Assistant)):
        if any(call.name in proposal["leads_to"] for call in turn.calls):
            return "agreed"
        if any(_is_write(call, proposal, effects) for call in turn.calls):
            return "void" if turn.served else "disagreed"
    return "open"


def _is_write(call: Call, proposal: JsonObject, effects: Effects) -> bool:
    return effects.of(Tool(call.name, read_only=proposal["read_only"].get(call.name)), call.arguments) == "write"


def _compare_calls(proposal: JsonObject, later: Sequence[Message], effects: Effects) -> CheckFinding:
    """Routines read ahead, so a read may come at any time up to the next write, which could change its result.

    A write may come after further reads, but before anyone speaks again and before any other write.
    """
    wanted = {_identity(name, arguments) for name, arguments in proposal["calls"]}
    for turn in later:
        if proposal["writes"] and (isinstance(turn, User) or (isinstance(turn, Assistant) and not turn.calls)):
            # The model may want a read-back of its own before it acts on a yes to a job's.
            return "void" if isinstance(turn, User) or turn.served or "led" in proposal else "disagreed"
        if not isinstance(turn, Assistant):
            continue
        made = {_identity(call.name, call.arguments): call for call in turn.calls}
        wrote = any(_is_write(call, proposal, effects) for identity, call in made.items() if identity not in wanted)
        if turn.served and (wrote or wanted & made.keys()):
            return "void"
        if not (wanted := wanted - made.keys()):
            return "agreed"
        if wrote:
            return "disagreed"
    return "open"


def _turn_after(step: int, messages: Sequence[Message]) -> int | None:
    """The last turn between that step and the next, since a request may itself end in a turn."""
    found = None
    for at, message in enumerate(messages):
        step -= isinstance(message, User | Result)
        if step == 0 and isinstance(message, Assistant):
            found = at
    return found


def _identity(name: str, arguments: JsonObject) -> str:
    """The order of a call's only list is taken not to matter. Two lists may be columns, whose order does."""
    lists = {key: sorted(value, key=json.dumps) for key, value in arguments.items() if isinstance(value, list)}
    return call_identity(name, arguments | lists if len(lists) == 1 else arguments)


def close_checks(
    connection: Connection, settings: Settings, until: datetime, *, moved: Collection[int], ended: Collection[int]
) -> list[Suspension]:
    """Close what can be, in conversations that have `moved` on, have `ended`, or were long idle at the time `until`."""
    idle_since = until - timedelta(seconds=settings.idle_seconds)
    column = conversations.c
    query = select(checks, column.head, column.updated).join(conversations)
    query = query.where(checks.c.workspace == settings.workspace, checks.c.finding == "open")
    query = query.where(checks.c.conversation.in_({*moved, *ended}) | (column.updated < idle_since))
    read: dict[str, Sequence[Message]] = {}
    suspensions = []
    for row in connection.execute(query.order_by(checks.c.number).limit(_AT_A_TIME)).all():
        if row.head not in read:
            read[row.head] = read_messages(stored_messages(connection, settings.workspace, row.head))
        proposal, over = json.loads(row.proposal), row.conversation in ended or row.updated < idle_since
        try:
            finding = compare(proposal, row.step, read[row.head], settings.effects, ended=over)
        except Exception:  # Left open, it would fail every later write to the store.
            logger.exception("Wellworn could not compare a routine's turn with the model's.")
            finding = "void"
        if finding != "open":
            watch = Watch(connection, settings.workspace, row.agent, row.name, row.version)
            suspensions.append(watch.close_check(row.number, finding, write=proposal["writes"]))
    return [one for one in suspensions if one is not None]


# What a forwarded call shows of the routines that did not answer it. It is worked out after the call.


class InService(Protocol):
    """What recording needs of `serving.loading.Loaded`."""

    @property
    def deciders(self) -> Mapping[str, Decider]: ...

    @property
    def shadows(self) -> Mapping[str, Decider]: ...

    @property
    def helper(self) -> Helper | None: ...

    @property
    def standings(self) -> Mapping[tuple[str, str], Standing]: ...


def add_findings(call: FinishedCall, routines: InService) -> None:
    line = call.line
    if line.kind == "served" or call.conversation is None:
        return
    if call.shadowed:
        _shadow(call, call.shadowed, routines)
    # A routine whose arguments no longer fit a tool has no answer to withhold, so each is asked here.
    call.changes += [
        (name, one.version, change)
        for (agent, name), one in routines.standings.items()
        if agent == line.agent and one.live and name != line.routine
        if (change := one.baseline.changed_tool(call.conversation.tools))
    ]


def _shadow(call: FinishedCall, request: ModelCall, routines: InService) -> None:
    line, asked = call.line, request.conversation
    decider = routines.shadows.get(line.agent) or (routines.deciders.get(line.agent) if call.all_in_shadow else None)
    if decider is None:
        return
    if routines.helper:
        answer = routines.helper.decide(decider, asked, request.limits, line.agent, _BUDGET)
    else:
        answer = decider.decide(asked, request.limits, deadline=time.monotonic() + _BUDGET)
    if not isinstance(answer, Served) or request.objection(answer.text, answer.calls):
        return
    standing = routines.standings[line.agent, answer.routine]
    if standing.live and not call.all_in_shadow:
        return
    line.routine = answer.routine
    if change := standing.baseline.change_in(asked):
        line.reason = f"{answer.routine}: {change.reason}"
        if standing.live:
            call.changes.append((answer.routine, standing.version, change))
    else:
        line.kind, line.reason, line.worth = "shadow", f"{answer.routine} would have served", standing.worth
        call.ready = answer.routine, standing.version
        if is_comparable(answer):
            call.checks.append((answer.routine, standing.version, proposal_of(answer, asked.tools), standing.live))
