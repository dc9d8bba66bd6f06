"""Conversations, with each turn marked served or forwarded."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, TypeAlias

from sqlalchemy import Connection, Row, select

from wellworn.history.reading import stored_messages, with_all
from wellworn.messages.model import Assistant, Message, Result, System, User
from wellworn.providers.chat_messages import read_messages
from wellworn.recording.entries import size_of
from wellworn.server.dashboard.filters import inline
from wellworn.server.dashboard.visit import PAGE_SIZE, NotFoundError, PageView, Visit
from wellworn.store.tables import conversations, trail
from wellworn.store.word_search import words_of

TrailRow: TypeAlias = Row[Any]

_AROUND = 60
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")

_MESSAGES_A_PAGE = 200
_RETRIED_WITHIN = timedelta(minutes=2)
_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


# A conversation's messages beside the trail's lines for them. No I/O.


@dataclass(frozen=True, slots=True)
class Shown:
    role: str
    """A kind of message, or `failure` for a call that gave no turn."""
    message: Message | None = None
    line: TrailRow | None = None
    """The call that gave an assistant's turn, if it is in the trail."""
    tool: str = ""
    """The tool that gave a result."""

    @property
    def served(self) -> bool:
        """The trail knows best, since a message is marked by its words alone."""
        marked = isinstance(self.message, Assistant) and self.message.served
        return bool(self.line.kind == "served") if self.line else marked


def shown(messages: Sequence[Message], lines: Sequence[TrailRow]) -> list[Shown]:
    """`lines` are in the order of their time. Each failure stands before the first turn that came after it."""
    turns = {at: one for at, one in enumerate(messages) if isinstance(one, Assistant)}
    answered = [line for line in lines if line.status == 200]
    matched = dict(zip(turns, lines_for(list(turns.values()), answered), strict=True))
    # Only if every turn has its line is it certain that the other lines gave none.
    used = {id(line) for line in matched.values()} if all(matched.values()) else set(map(id, answered))
    failures = [line for line in lines if id(line) not in used]
    tools = {call.id: call.name for turn in turns.values() for call in turn.calls}
    found = []
    for at, one in enumerate(messages):
        line = matched.get(at)
        while line and failures and failures[0].at <= line.at:
            found.append(Shown("failure", line=failures.pop(0)))
        found.append(
            Shown(type(one).__name__.lower(), one, line, tools.get(one.call_id, "") if isinstance(one, Result) else "")
        )
    return [*found, *(Shown("failure", line=line) for line in failures)]


def lines_for(turns: Sequence[Assistant], lines: Sequence[TrailRow]) -> list[TrailRow | None]:
    """The trail does not number turns. A call may have been sent twice, and earlier turns may never have passed here.

    So unless the two simply pair up, a turn gets the latest line of its kind and its size, or none.
    """

    def same_kind(turn: Assistant, line: TrailRow) -> bool:
        return turn.served == bool(line.kind == "served")

    def fits(turn: Assistant, line: TrailRow) -> bool:
        return bool(line.answer_size == size_of(turn)) and (same_kind(turn, line) or not turn.calls)

    if len(turns) == len(lines) and all(same_kind(*pair) or fits(*pair) for pair in zip(turns, lines, strict=True)):
        return list(lines)
    found: list[TrailRow | None] = []
    end = len(lines)
    for turn in reversed(turns):
        at = next((at for at in reversed(range(end)) if fits(turn, lines[at])), None)
        found.append(None if at is None else lines[at])
        end = end if at is None else at
    return found[::-1]


def excerpt(messages: Sequence[Message], word: str) -> str:
    """The first place at which a word is said or looked up, or nothing."""
    wanted = re.compile(re.escape(unicodedata.normalize("NFC", word)), re.IGNORECASE)
    for text in _texts(messages):
        if found := wanted.search(text):
            start, end = max(0, found.start() - _AROUND), found.end() + _AROUND
            return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"
    return ""


def _texts(messages: Sequence[Message]) -> Iterator[str]:
    for one in messages:
        calls = [f"{call.name} {inline(call.arguments)}" for call in one.calls] if isinstance(one, Assistant) else []
        for text in () if isinstance(one, System) else (one.text, *calls):
            yield unicodedata.normalize("NFC", _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), text))


@dataclass(frozen=True, slots=True)
class ListedConversation:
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


def index(visit: Visit) -> PageView:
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
        "talks": [(one, word and excerpt(one.messages, word)) for one in talks],
        "find": typed,
        "older": last and {"before": last.number, "at": (last.updated - _EPOCH) // _TICK},
    }
    return PageView("conversations.html", values)


def show(visit: Visit) -> PageView:
    workspace, column = visit.store.workspace, conversations.c
    query = select(conversations).where(column.workspace == workspace, column.number == visit.number("number"))
    with visit.store.read() as connection:
        if (row := connection.execute(query).first()) is None:
            raise NotFoundError("There is no such conversation. It may have been erased.")
        (talk,) = _talks(connection, workspace, [row])
    start = visit.number("from") or 0
    end = start + _MESSAGES_A_PAGE
    later = end if end < len(talk.shown) else None
    return PageView("conversation.html", {"talk": talk, "messages": talk.shown[start:end], "later": later})


def _false_starts(connection: Connection, first: TrailRow) -> Sequence[TrailRow]:
    """A user's failed tries at a first turn, when there was no conversation yet to file them under."""
    line = trail.c
    query = select(trail).where(
        line.workspace == first.workspace, line.at.between(first.at - _RETRIED_WITHIN, first.at)
    )
    query = query.where(line.agent == first.agent, line.user_group == first.user_group, line.status != 200)
    query = query.where(line.conversation.is_(None), line.request_size == first.request_size)
    return connection.execute(query.order_by(line.at)).all() if first.user_group else ()


def _talks(connection: Connection, workspace: str, rows: Sequence[Row[Any]]) -> list[ListedConversation]:
    query = select(trail).where(trail.c.workspace == workspace, trail.c.conversation.in_([row.number for row in rows]))
    lines = defaultdict[int, list[TrailRow]](list)
    for line in sorted(connection.execute(query), key=lambda line: (line.at, line.number)):
        lines[line.conversation].append(line)
    for some in lines.values():
        some[:0] = _false_starts(connection, some[0])
    return [
        ListedConversation(row, messages, shown(messages, lines[row.number]))
        for row in rows
        for messages in [read_messages(stored_messages(connection, workspace, row.head))]
    ]
