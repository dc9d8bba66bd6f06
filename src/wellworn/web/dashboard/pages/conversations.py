"""Conversations, with each turn marked served or forwarded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sqlalchemy import Connection, Row, case, func, select

from wellworn.history.reading import stored_messages
from wellworn.messages.model import Assistant, Message, Result, User
from wellworn.store.tables import conversations, trail
from wellworn.web.dashboard.visit import PAGE_SIZE, NotFoundError, View, Visit
from wellworn.wire.chat_messages import read_messages

Line: TypeAlias = Row[Any]

_MESSAGES_A_PAGE = 200


@dataclass(frozen=True, slots=True)
class Shown:
    role: str
    message: Message
    line: Line | None = None
    """The call that gave an assistant's turn, if it is in the trail."""
    tool: str = ""
    """The tool that gave a result."""


def index(visit: Visit) -> View:
    store, column, line = visit.store, conversations.c, trail.c
    query = select(conversations).where(column.workspace == store.workspace)
    if who := visit.text("who"):
        query = query.where((column.user_group == who) | (column.given_id == who) | (column.agent == who))
    if before := visit.number("before"):
        query = query.where(column.number < before)
    with store.read() as connection:
        rows = connection.execute(query.order_by(column.number.desc()).limit(PAGE_SIZE + 1)).all()
        shown = rows[:PAGE_SIZE]
        counts = select(line.conversation, func.sum(case((line.kind == "served", 1), else_=0)), func.count())
        counts = counts.where(line.workspace == store.workspace, line.conversation.in_([row.number for row in shown]))
        tallies = {row[0]: row[1:] for row in connection.execute(counts.group_by(line.conversation))}
        openings = {row.number: _opening(_messages(connection, row)) for row in shown}
    older = shown[-1].number if len(rows) > PAGE_SIZE else None
    return View(
        "conversations.html", {"rows": shown, "tallies": tallies, "openings": openings, "who": who, "older": older}
    )


def show(visit: Visit) -> View:
    workspace, number, column, line = visit.store.workspace, visit.number("number"), conversations.c, trail.c
    with visit.store.read() as connection:
        row = connection.execute(
            select(conversations).where(column.workspace == workspace, column.number == number)
        ).first()
        if row is None:
            raise NotFoundError("There is no such conversation. It may have been erased.")
        messages = _messages(connection, row)
        calls = select(trail).where(line.workspace == workspace, line.conversation == number)
        lines = connection.execute(calls.order_by(line.at, line.number)).all()
    turns = {at: one for at, one in enumerate(messages) if isinstance(one, Assistant)}
    matched = dict(zip(turns, _lines_for(list(turns.values()), lines), strict=True))
    tools = {call.id: call.name for turn in turns.values() for call in turn.calls}
    shown = [
        Shown(
            type(one).__name__.lower(),
            one,
            matched.get(at),
            tools.get(one.call_id, "") if isinstance(one, Result) else "",
        )
        for at, one in enumerate(messages)
    ]
    start = visit.number("from") or 0
    end = start + _MESSAGES_A_PAGE
    values = {
        "row": row,
        "messages": shown[start:end],
        "later": end if end < len(shown) else None,
        "turns": len(turns),
        "served": sum(turn.served for turn in turns.values()),
        "recorded": row.steps is not None,
    }
    return View("conversation.html", values)


def _messages(connection: Connection, row: Row[Any]) -> tuple[Message, ...]:
    return read_messages(stored_messages(connection, row.workspace, row.head))


def _opening(messages: Sequence[Message]) -> str:
    return next((one.text[:200] for one in messages if isinstance(one, User)), "")


def _lines_for(turns: Sequence[Assistant], lines: Sequence[Line]) -> list[Line | None]:
    """The trail does not number turns. A call may have been sent twice, and earlier turns may never have passed here.

    So unless the two simply pair up, a turn gets the latest line of its kind and its size, or none.
    """

    def same_kind(turn: Assistant, line: Line) -> bool:
        return turn.served == bool(line.kind == "served")

    if len(turns) == len(lines) and all(map(same_kind, turns, lines)):
        return list(lines)
    found: list[Line | None] = []
    end = len(lines)
    for turn in reversed(turns):
        size = len(turn.text) + sum(len(call.name) + len(str(call.arguments)) for call in turn.calls)
        fitting = (at for at in reversed(range(end)) if lines[at].answer_size == size and same_kind(turn, lines[at]))
        at = next(fitting, None)
        found.append(None if at is None else lines[at])
        end = end if at is None else at
    return found[::-1]
