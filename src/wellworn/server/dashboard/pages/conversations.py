"""Conversations, with each turn marked served or forwarded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, select

from wellworn.history.finding import with_all
from wellworn.history.reading import stored_messages
from wellworn.messages.model import Message, User
from wellworn.providers.chat_messages import read_messages
from wellworn.server.dashboard import transcript
from wellworn.server.dashboard.transcript import Line, Shown
from wellworn.server.dashboard.visit import PAGE_SIZE, NotFoundError, View, Visit
from wellworn.store.matching import words_of
from wellworn.store.tables import conversations, trail

_MESSAGES_A_PAGE = 200
_RETRIED_WITHIN = timedelta(minutes=2)
_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Talk:
    """What both the list and the page say of a conversation."""

    row: Row[Any]
    messages: Sequence[Message]
    shown: Sequence[Shown]

    @property
    def opening(self) -> str:
        return next((one.text[:200] for one in self.messages if isinstance(one, User)), "")

    @property
    def served(self) -> int:
        return sum(one.served for one in self.shown)

    @property
    def turns(self) -> int:
        return sum(one.role == "assistant" for one in self.shown)

    @property
    def has_failure(self) -> bool:
        return any(one.line and one.line.status != 200 for one in self.shown)


def index(visit: Visit) -> View:
    workspace, column, typed = visit.store.workspace, conversations.c, visit.text("find") or visit.text("who")
    query = select(conversations).where(column.workspace == workspace, with_all(workspace, typed))
    if (before := visit.number("before")) and (ticks := visit.number("at")):
        # Its time is in the link, since it may be added to or erased before the link is followed.
        then = _EPOCH + _TICK * min(ticks, 10**17)
        query = query.where((column.updated < then) | ((column.updated == then) & (column.number < before)))
    with visit.store.read() as connection:
        rows = connection.execute(
            query.order_by(column.updated.desc(), column.number.desc()).limit(PAGE_SIZE + 1)
        ).all()
        talks = _talks(connection, workspace, rows[:PAGE_SIZE])
    last = rows[PAGE_SIZE - 1] if len(rows) > PAGE_SIZE else None
    word = max(words_of(typed), key=len, default="")
    values = {
        "talks": [(one, word and transcript.excerpt(one.messages, word)) for one in talks],
        "find": typed,
        "older": last and {"before": last.number, "at": (last.updated - _EPOCH) // _TICK},
    }
    return View("conversations.html", values)


def show(visit: Visit) -> View:
    workspace, column = visit.store.workspace, conversations.c
    query = select(conversations).where(column.workspace == workspace, column.number == visit.number("number"))
    with visit.store.read() as connection:
        if (row := connection.execute(query).first()) is None:
            raise NotFoundError("There is no such conversation. It may have been erased.")
        (talk,) = _talks(connection, workspace, [row])
    start = visit.number("from") or 0
    end = start + _MESSAGES_A_PAGE
    later = end if end < len(talk.shown) else None
    return View("conversation.html", {"talk": talk, "messages": talk.shown[start:end], "later": later})


def _false_starts(connection: Connection, first: Line) -> Sequence[Line]:
    """A user's failed tries at a first turn, when there was no conversation yet to file them under."""
    line = trail.c
    query = select(trail).where(
        line.workspace == first.workspace, line.at.between(first.at - _RETRIED_WITHIN, first.at)
    )
    query = query.where(line.agent == first.agent, line.user_group == first.user_group, line.status != 200)
    query = query.where(line.conversation.is_(None), line.request_size == first.request_size)
    return connection.execute(query.order_by(line.at)).all() if first.user_group else ()


def _talks(connection: Connection, workspace: str, rows: Sequence[Row[Any]]) -> list[Talk]:
    query = select(trail).where(trail.c.workspace == workspace, trail.c.conversation.in_([row.number for row in rows]))
    lines = defaultdict[int, list[Line]](list)
    for line in sorted(connection.execute(query), key=lambda line: (line.at, line.number)):
        lines[line.conversation].append(line)
    for some in lines.values():
        some[:0] = _false_starts(connection, some[0])
    return [
        Talk(row, messages, transcript.shown(messages, lines[row.number]))
        for row in rows
        for messages in [read_messages(stored_messages(connection, workspace, row.head))]
    ]
