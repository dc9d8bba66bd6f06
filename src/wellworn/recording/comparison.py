"""A turn that a routine would have served, held against what the model went on to do. It judges as a proof does."""

import json
from collections.abc import Sequence

from wellworn.deciding.agreement import difference
from wellworn.deciding.decision import Served
from wellworn.deciding.situation import Situation
from wellworn.library.watch import CheckFinding
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, JsonObject, Message, Result, Tool, User
from wellworn.messages.results import call_identity
from wellworn.routines.moves import ReadBack, Slot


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
