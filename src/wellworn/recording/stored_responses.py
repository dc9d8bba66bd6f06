"""What an agent's recorded calls show of whether it names the responses that its provider stores."""

import json
from collections.abc import Iterable

from sqlalchemy import Connection

from wellworn.library.rows import REVISION_COUNTER
from wellworn.recording.fixes import MAY_NAME_STORED, NAMES_STORED
from wellworn.store import counters, notes

ENOUGH = 20
"""Calls with their whole input, after which an agent that has named no response is taken to name none."""

_NOTE = "stored responses"
_NAMED = -1


def take_in(connection: Connection, workspace: str, reasons: Iterable[tuple[str, str]]) -> None:
    """Each is the agent of a call, and why it was forwarded. Kept apart from the trail, which expires."""
    if not (telling := [one for one in reasons if one[1] in (MAY_NAME_STORED, NAMES_STORED)]):
        return
    before = _counts(connection, workspace)
    counts = dict(before)
    for agent, reason in telling:
        count = counts.get(agent, 0)
        counts[agent] = _NAMED if reason == NAMES_STORED or count == _NAMED else min(count + 1, ENOUGH)
    if counts != before:
        notes.write(connection, workspace, _NOTE, json.dumps(counts))
    if _settled(counts) != _settled(before):
        counters.take(connection, workspace, REVISION_COUNTER)  # Every process then loads it.


def who_names(connection: Connection, workspace: str) -> dict[str, bool]:
    """For each agent of which it is known, whether it names stored responses."""
    return _settled(_counts(connection, workspace))


def _counts(connection: Connection, workspace: str) -> dict[str, int]:
    return dict(json.loads(notes.read(connection, workspace, _NOTE) or "{}"))


def _settled(counts: dict[str, int]) -> dict[str, bool]:
    return {agent: count == _NAMED for agent, count in counts.items() if count in (_NAMED, ENOUGH)}
