"""A routine goes on from a write only if that is known to have been done."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from wellworn.deciding.proposals import Proposal, attempt
from wellworn.deciding.recent_features import tool_stems
from wellworn.deciding.situation import Exchange, Situation
from wellworn.messages.model import Json, Result
from wellworn.messages.results import index
from wellworn.messages.success import Path, SuccessReading, is_state_field, read_success
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Routine

_UNKNOWN = "unknown-outcome-0"
"""It has a figure, so that a check which any id would pass does not count as one."""


def unproven_write(
    guarded: Guarded,
    proposal: Proposal,
    situation: Situation,
    routines: Mapping[str, Routine],
    is_write: Callable[[Exchange], bool],
) -> str:
    """Why the routine's turn rests on a write that may not have happened, or nothing.

    A result must plainly say that the write was done, or the routine must have checked it. A check may stand anywhere,
    so it is found by trial: with what is in doubt made meaningless, the routine no longer does the same.
    """

    def with_results(changed: Mapping[Exchange, Json]) -> Proposal | None:
        consultation = proposal.dialogue.consultation
        found = attempt(guarded, _with_results(situation, changed), routines, consultation and consultation.again())
        return found if isinstance(found, Proposal) else None

    awaited = {tool for some in (guarded.routine.when.after if guarded.routine.when else ()) for tool in some}
    latest = {situation.succeeded[tool][-1].identity for tool in awaited & situation.succeeded.keys()}
    relied_on = [situation.made[one] for one in sorted(proposal.used | latest)]
    for write in filter(is_write, relied_on):
        if write.failed:
            other = with_results({write: "Done."})
            if other and other.text in proposal.text and other.moves == proposal.moves and (other.text or other.moves):
                return f"it goes on as if {write.call.name} had not failed"
        elif not (reading := _read(write, situation)).done:
            # The routine may check by reading the record again.
            later = (one for one in relied_on if one.at > write.at and not is_write(one))
            changed = {one: _blurred(one.value, _states(one, write)) for one in later}
            other = with_results(changed | {write: _blurred(write.value, reading.doubts or [()])})
            quotes_it = other and (
                _UNKNOWN in other.text.lower() or _UNKNOWN in index([one.arguments for one in other.moves])
            )
            if other and (quotes_it or (other.text, other.moves) == (proposal.text, proposal.moves)):
                return f"nothing shows that {write.call.name} succeeded"
    return ""


def _read(write: Exchange, situation: Situation) -> SuccessReading:
    known = (one.result.wording.stems for one in situation.exchanges if one.at < write.at and not one.write)
    return read_success(write.value, write.call, situation.said.union(*known))


def _states(read: Exchange, write: Exchange) -> list[Path]:
    """Where a record that was read after a write has a state, or a flag that is named after the deed."""
    fields = read.value.items() if isinstance(read.value, dict) else ()
    return [
        (key,)
        for key, value in fields
        if is_state_field(key) or (isinstance(value, bool) and tool_stems(key) & tool_stems(write.call.name))
    ]


def _blurred(value: Json, paths: Iterable[Path]) -> Json:
    paths = list(paths)
    if () in paths:
        return _UNKNOWN
    if not paths:
        return value
    keys = value.keys() if isinstance(value, dict) else range(len(value))
    inner = {key: _blurred(value[key], (path[1:] for path in paths if path[0] == key)) for key in keys}
    return inner if isinstance(value, dict) else list(inner.values())


def _with_results(situation: Situation, changed: Mapping[Exchange, Json]) -> Situation:
    messages = list(situation.messages)
    for exchange, value in changed.items():
        for at in range(exchange.at, len(messages)):
            if isinstance(result := messages[at], Result) and result.call_id == exchange.call.id:
                messages[at] = replace(result, text=json.dumps(value), error=False)
                break
    return Situation(messages, situation.tools, situation.effects)
