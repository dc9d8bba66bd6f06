"""Requests in which the application has dropped or reworded older messages, made whole again from the store.

Otherwise a sliding window would be a new conversation at every turn, and each turn stored and counted many times.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import takewhile

from sqlalchemy import BindParameter, Connection, Executable, bindparam, select

from wellworn.history.live_turns import STEP, ending_of, steps_of, thread_of
from wellworn.history.overlaps import Overlap, Shared, overlap_of, turns_in
from wellworn.history.reading import stored_messages
from wellworn.messages.model import Assistant, Conversation, Message, System, User
from wellworn.providers.chat_messages import read_messages
from wellworn.store.tables import conversations

LONGEST = 200
"""Steps. Joining reads the whole conversation at every turn, so one that never ends is stored in parts."""
_CANDIDATES = 50
_MOST_READ = 8

_column = conversations.c
_rows = select(_column.head, _column.steps).where(_column.workspace == bindparam("space"))
_BY_ENDING = _rows.where(_column.ending == bindparam("ending")).order_by(_column.updated.desc()).limit(_CANDIDATES)


@cache
def _of_the_caller(has_user: bool, has_id: bool) -> tuple[Executable, Executable]:
    """One of their conversations with the very same steps, and their latest ones."""
    user: BindParameter[str] | None = bindparam("user") if has_user else None
    given_id: BindParameter[str] | None = bindparam("id") if has_id else None
    # With `concat`, a column is not looked up by its index, which would hold far more rows than the other one's.
    mine = _rows.where(_column.agent.concat("") == bindparam("name"), _column.steps.is_not(None))
    same = mine.where(_column.thread == bindparam("thread"), _column.user_group == user, _column.given_id == given_id)
    if has_id:  # An id has few, and to sort them would lead SQLite to the index of all conversations by time.
        latest = mine.where(_column.given_id == given_id, _column.user_group.concat("") == user)
    else:
        latest = mine.where(_column.user_group == user, _column.given_id.concat("").is_(None))
        latest = latest.order_by(_column.user_group.desc(), _column.updated.desc())
    return same.limit(1), latest.limit(_CANDIDATES)


def made_whole(connection: Connection, workspace: str, agent: str, given: Conversation) -> Conversation:
    """A request and its answer, after the stored messages that it goes on from, if it is clear which those are."""
    if not (turns := turns_in(given.messages[:-1])):
        return given
    sent, fresh = given.messages[: turns[-1] + 1], given.messages[turns[-1] + 1 :]
    old, new = steps_of(sent), steps_of(fresh)
    same, latest = _of_the_caller(given.group is not None, given.id is not None)
    caller = {"space": workspace, "name": agent, "user": given.group, "id": given.id}
    if connection.execute(same, caller | {"thread": thread_of(old)}).first():  # Nothing was dropped.
        return given
    ending = {"space": workspace, "ending": ending_of(agent, given, sent[-1])}
    rows = [(row, False) for row in connection.execute(_BY_ENDING, ending)]
    rows += [(row, True) for row in connection.execute(latest, caller) if new and row.steps.endswith(new)]
    steps = [old[at : at + STEP] for at in range(0, len(old), STEP)]
    rows.sort(key=lambda pair: -sum(step in pair[0].steps for step in steps))
    shared: Shared = "id" if given.id else "user" if given.group else "nothing"
    found = list(
        _overlaps(connection, workspace, [(row.head, again) for row, again in rows[:_MOST_READ]], sent, shared)
    )
    if not found:
        return given
    best, again, stored = max(found, key=lambda one: one[0])
    if shared == "nothing" and not best.whole and any(one[0] == best and one[2] != stored for one in found):
        return given  # Two strangers have come to the same words.
    if not again and len(steps_of(stored)) > LONGEST * STEP and any(isinstance(one, User) for one in fresh):
        return replace(given, messages=(*takewhile(lambda one: isinstance(one, System), sent), *_from_user(fresh)))
    # The results that follow name the calls by the ids that they have now.
    turn = sent[-1] if _ids(sent[-1]) != _ids(stored[-1]) else stored[-1]
    return replace(given, messages=(*stored[:-1], turn, *fresh))


def _overlaps(
    connection: Connection, workspace: str, heads: list[tuple[str, bool]], sent: tuple[Message, ...], shared: Shared
) -> Iterator[tuple[Overlap, bool, tuple[Message, ...]]]:
    """Each with whether the request has been answered before, and the stored messages up to its last turn."""
    for head, again in heads:
        stored = read_messages(stored_messages(connection, workspace, head))
        for end in turns_in(stored[:-1] if again else stored)[-1:]:
            if overlap := overlap_of(stored[: end + 1], sent, shared):
                yield overlap, again, stored[: end + 1]
                if overlap.certain:
                    return


def _from_user(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    return messages[next(at for at, one in enumerate(messages) if isinstance(one, User)) :]


def _ids(turn: Message) -> list[str]:
    return [call.id for call in turn.calls] if isinstance(turn, Assistant) else []
