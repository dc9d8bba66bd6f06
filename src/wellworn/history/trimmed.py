"""Requests from which the application has dropped older messages, made whole again from the store.

Otherwise a sliding window would be a new conversation at every turn, and each message stored many times.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, bindparam, select

from wellworn.history.reading import stored_messages
from wellworn.history.threads import STEP, steps_of
from wellworn.messages.model import Assistant, Conversation, Message
from wellworn.store.tables import conversations
from wellworn.wire.chat_messages import read_messages

LONGEST = 200
"""Steps. Joining reads the whole conversation at every turn, so one that never ends is stored in parts."""
_CANDIDATES = 20

_column = conversations.c
_latest = select(_column.head, _column.steps).order_by(_column.updated.desc()).limit(_CANDIDATES)
_latest = _latest.where(_column.workspace == bindparam("space"), _column.steps.is_not(None))
# With `concat`, a column is not looked up by its index, which would hold far more rows than the other one's.
_latest = _latest.where(_column.agent.concat("") == bindparam("name"))
_BY_ID = _latest.where(
    _column.given_id == bindparam("id"), _column.user_group.concat("").is_not_distinct_from(bindparam("user"))
)
_BY_USER = _latest.where(_column.user_group == bindparam("user"), _column.given_id.concat("").is_(None))


def made_whole(connection: Connection, workspace: str, agent: str, given: Conversation) -> Conversation:
    """A request and its answer, with the messages that were dropped from it if they are known for certain.

    Strangers say the same things, so this takes the conversation's id or its user. With an id, the last exchange
    is enough to go by. With a user alone, all that the request repeats must be the end of one of their conversations.
    """
    turn = _last_turn(given.messages[:-1])
    if turn is None or not (given.id or given.group) or not (old := steps_of(given.messages[:turn])):
        return given
    caller = {"space": workspace, "name": agent, "user": given.group, "id": given.id}
    rows = connection.execute(_BY_ID if given.id else _BY_USER, caller).all()
    fresh = steps_of(given.messages[turn:])
    if any(row.steps in (old, old + fresh) for row in rows):  # Nothing was dropped.
        return given
    overlap = old[-STEP:] if given.id else old
    for row in rows:
        if len(row.steps) > LONGEST * STEP or not row.steps.endswith((overlap, overlap + fresh)):
            continue
        stored = read_messages(stored_messages(connection, workspace, row.head))
        for end in (len(stored) - 1, _last_turn(stored[:-1])):  # The second is for a request that is sent again.
            if end and steps_of(stored[:end]).endswith(overlap) and _gist(stored[end]) == _gist(given.messages[turn]):
                return replace(given, messages=(*stored[: end + 1], *given.messages[turn + 1 :]))
    return given


def _last_turn(messages: Sequence[Message]) -> int | None:
    return max((at for at, one in enumerate(messages) if isinstance(one, Assistant)), default=None)


def _gist(turn: Message) -> tuple[list[str], list[str]]:
    """The calls' ids are part of it, since the results that follow name them."""
    calls = turn.calls if isinstance(turn, Assistant) else ()
    return [call.id for call in calls], [] if calls else turn.text.split()
