"""A conversation's messages beside the trail's lines for them. No I/O."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sqlalchemy import Row

from wellworn.messages.model import Assistant, Message, Result, System
from wellworn.recording.entries import size_of
from wellworn.server.dashboard.filters import inline

Line: TypeAlias = Row[Any]

_AROUND = 60
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")


@dataclass(frozen=True, slots=True)
class Shown:
    role: str
    """A kind of message, or `failure` for a call that gave no turn."""
    message: Message | None = None
    line: Line | None = None
    """The call that gave an assistant's turn, if it is in the trail."""
    tool: str = ""
    """The tool that gave a result."""

    @property
    def served(self) -> bool:
        """The trail knows best, since a message is marked by its words alone."""
        marked = isinstance(self.message, Assistant) and self.message.served
        return bool(self.line.kind == "served") if self.line else marked


def shown(messages: Sequence[Message], lines: Sequence[Line]) -> list[Shown]:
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


def lines_for(turns: Sequence[Assistant], lines: Sequence[Line]) -> list[Line | None]:
    """The trail does not number turns. A call may have been sent twice, and earlier turns may never have passed here.

    So unless the two simply pair up, a turn gets the latest line of its kind and its size, or none.
    """

    def same_kind(turn: Assistant, line: Line) -> bool:
        return turn.served == bool(line.kind == "served")

    def fits(turn: Assistant, line: Line) -> bool:
        return bool(line.answer_size == size_of(turn)) and (same_kind(turn, line) or not turn.calls)

    if len(turns) == len(lines) and all(same_kind(*pair) or fits(*pair) for pair in zip(turns, lines, strict=True)):
        return list(lines)
    found: list[Line | None] = []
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
