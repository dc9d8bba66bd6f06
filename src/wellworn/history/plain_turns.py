"""Many live turns into conversations at once.

Nearly every turn either goes on from the last turn of a stored conversation, or opens one with words that no other
conversation stands at. A few queries tell that for a whole batch, and a few more write it. Any other turn, such as a
retry or a trimmed request, goes through `RecordedConversations` in its place in the order, so the result is the same.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, select

from wellworn.history.live_turns import (
    INSERT_ROW,
    STEP,
    UPDATE_ROW,
    RecordedConversations,
    count_steps,
    mark_of,
    marked,
    replies,
    row_of,
    steps_of,
    thread_of,
)
from wellworn.history.overlaps import turns_in
from wellworn.history.trimmed import made_whole
from wellworn.history.writing import CONVERSATION_COUNTER, GROWING, MessageTree, in_parts, insert_if_new
from wellworn.messages.model import Conversation, JsonObject
from wellworn.providers.chat_messages import write_message
from wellworn.store import counters, planner_statistics
from wellworn.store.tables import conversations, served_replies

_MOST_ALIKE = 100
"""Thousands of conversations may stand at the same greeting, so no query reads them all."""

_column = conversations.c
_space = _column.workspace == bindparam("space")
_STANDING = (
    select(_column.number, _column.steps, _column.head, _column.user_group, _column.given_id, _column.tool_list)
    .where(_space, _column.thread.in_(bindparam("threads", expanding=True)))
    .where(_column.agent.concat("") == bindparam("name"))  # not by its index, which holds nearly every row
    .limit(bindparam("most"))
)
_first_step = func.substr(_column.steps, 1, STEP)
_AHEAD = select(_first_step).where(_space, _column.updated > bindparam("at"))
_AHEAD = _AHEAD.where(_first_step.in_(bindparam("steps", expanding=True)))


@dataclass(slots=True, eq=False)
class _Row:
    values: JsonObject
    number: int = 0
    """0 until it has been written."""


class _Turn:
    def __init__(self, agent: str, given: Conversation, at: datetime) -> None:
        self.given, self.at = given, at
        self.steps = steps_of(given.messages)
        self.replies = dict(replies(agent, given.messages[:-1]))
        self.known = max(turns_in(given.messages[:-1]), default=-1) + 1
        """How many of its messages the turn before has stored."""
        self.earlier_steps = self.steps[: STEP * count_steps(given.messages[: self.known])]
        self.opens = not self.known and len(self.steps) == STEP


def record_all(
    connection: Connection, workspace: str, agent: str, given: Sequence[tuple[Conversation, datetime]]
) -> list[tuple[int, int]]:
    """As `RecordedConversations.record` for each, made whole.

    Returns for each its conversation's number, and its count of steps.
    """
    turns = [_Turn(agent, *one) for one in given]
    batch = _Batch(connection, workspace, agent, turns)
    recorded = [batch.add(turn) or batch.add_alone(turn) for turn in turns]
    batch.write()
    return [(row.number, len(steps) // STEP) for row, steps in recorded]


class _Batch:
    def __init__(self, connection: Connection, workspace: str, agent: str, turns: Sequence[_Turn]) -> None:
        self._connection, self._workspace, self._agent = connection, workspace, agent
        self._threads = RecordedConversations(connection, workspace, agent)
        self._served = self._threads.served_among({digest for turn in turns for digest in turn.replies.values()})
        self._rows: dict[tuple[str, str | None, str | None], list[_Row]] = {}
        """By their steps, user and id."""
        self._taken: set[str] = set()
        """The first steps with which a turn might be a retry, or have been overtaken by a later one."""
        self._tree = MessageTree(workspace)
        self._changed: dict[_Row, None] = {}
        self._marks: list[tuple[str, _Row]] = []
        self._read_standing({turn.steps if turn.opens else turn.earlier_steps for turn in turns} - {""})
        openings = [turn for turn in turns if turn.opens]
        for some in in_parts({turn.steps for turn in openings}):
            since = min(turn.at for turn in openings)
            self._taken.update(connection.scalars(_AHEAD, {"space": workspace, "at": since, "steps": some}))

    def add(self, turn: _Turn) -> tuple[_Row, str] | None:
        """Its conversation and the steps of that, or None if it is no plain turn."""
        given = turn.given
        standing = self._rows.get((turn.earlier_steps, given.group, given.id), [])
        if not (standing or (turn.opens and turn.steps not in self._taken)):
            return None
        tree = MessageTree(self._workspace)
        chain = tree.add_messages(map(write_message, marked(given.messages, turn.replies, self._served)))
        if turn.opens:
            row = _Row({"identity": secrets.token_hex(16), "created": turn.at, "tool_list": None})
        elif continued := [row for row in standing if row.values["head"] == chain[turn.known - 1]]:
            standing.remove(row := continued[0])
        else:
            return None
        values = row_of(self._agent, given, turn.steps, chain[-1], tree, turn.at)
        if not given.tools and not values["called"]:  # A last call often offers none, to force a reply.
            del values["tool_list"]
        row.values |= values
        self._changed[row] = None
        self._tree.take_from(tree, but=set(chain[: turn.known]))
        self._rows.setdefault((turn.steps, given.group, given.id), []).append(row)
        self._taken.add(turn.steps[:STEP])
        if mark := mark_of(self._agent, given.messages):
            self._served.add(mark)
            self._marks.append((mark, row))
        return row, turn.steps

    def add_alone(self, turn: _Turn) -> tuple[_Row, str]:
        self.write()
        whole = made_whole(self._connection, self._workspace, self._agent, turn.given)
        number = self._threads.record(whole, turn.at)
        steps = turn.steps if whole is turn.given else steps_of(whole.messages)
        self._taken.add(steps[:STEP])
        if mark := mark_of(self._agent, whole.messages):
            self._served.add(mark)
        for rows in self._rows.values():  # What is known of it here no longer holds.
            rows[:] = [row for row in rows if row.number != number]
        return _Row({}, number), steps

    def write(self) -> None:
        connection, space = self._connection, self._workspace
        self._tree.write_beyond(connection, ())
        if grown := [row.values | {"space": space, "row": row.number} for row in self._changed if row.number]:
            connection.execute(UPDATE_ROW, grown)
        if new := [row for row in self._changed if not row.number]:
            numbers = counters.take(connection, space, CONVERSATION_COUNTER, len(new))
            rows = []
            for row, number in zip(new, numbers, strict=True):
                rows.append(row.values | {"workspace": space, "number": number, "agent": self._agent})
                row.number, row.values = number, {name: row.values[name] for name in ("head", "tool_list")}
            connection.execute(INSERT_ROW, rows)
            planner_statistics.note_growth(connection, numbers, GROWING)
        if marks := [{"workspace": space, "digest": mark, "conversation": row.number} for mark, row in self._marks]:
            connection.execute(insert_if_new(served_replies, connection.dialect.name), marks)
        self._tree, self._changed, self._marks = MessageTree(space), {}, []

    def _read_standing(self, wanted: set[str]) -> None:
        """At least one of the conversations that have just these steps, for each where there are any."""
        for some in in_parts(wanted):
            left = some
            while left:
                most = len(left) + _MOST_ALIKE
                which = {"space": self._workspace, "name": self._agent, "threads": [*map(thread_of, left)]}
                found = self._connection.execute(_STANDING, which | {"most": most}).all()
                for one in found:
                    row = _Row({"head": one.head, "tool_list": one.tool_list}, one.number)
                    self._rows.setdefault((one.steps, one.user_group, one.given_id), []).append(row)
                seen = {one.steps for one in found}
                self._taken |= seen
                left = [steps for steps in left if steps not in seen] if len(found) == most else []
