"""Imported records that are windows on one conversation, joined so that each turn is there once."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wellworn.history.importers.spool import key
from wellworn.history.overlaps import Overlap, Shared, gist_of, overlap_of, turns_in
from wellworn.history.records import Record
from wellworn.history.threads import steps_of
from wellworn.messages.model import Assistant, Message
from wellworn.providers.chat_messages import read_messages

_SCHEMA = """
CREATE TABLE windows (number INTEGER PRIMARY KEY, ending BLOB, before BLOB, turns BLOB, body BLOB);
CREATE INDEX windows_ending ON windows (ending, before);
CREATE TABLE joints (earlier INTEGER PRIMARY KEY, later INTEGER UNIQUE, turn INTEGER);
"""
_ENDING_IN = """
SELECT number FROM windows WHERE ending = ?1 AND before {} AND number != ?3
AND number NOT IN (SELECT earlier FROM joints) ORDER BY abs(number - ?3), number LIMIT 4
"""
_FIRSTS = "SELECT number FROM windows WHERE number NOT IN (SELECT later FROM joints) ORDER BY number"
_KEY = len(key())


class Windows:
    """They may come in any order, so all are kept in the import's temporary file until the last is there."""

    def __init__(self, scratch: sqlite3.Connection) -> None:
        scratch.executescript(_SCHEMA)
        self._run = scratch.execute

    def add(self, record: Record) -> None:
        messages = read_messages(record.messages)
        turns = [key(record.group, gist_of(messages[at])) for at in turns_in(messages)]
        before, ending = [b"", b"", *turns][-2:]
        self._run(
            "INSERT INTO windows VALUES (NULL, ?, ?, ?, ?)", (ending, before, b"".join(turns), pickle.dumps(record))
        )

    def joined(self) -> Iterator[Record]:
        """Each conversation, in the order of the records that they start with."""
        for number, turns in self._run("SELECT number, turns FROM windows ORDER BY number"):
            self._link(number, [turns[at : at + _KEY] for at in range(0, len(turns), _KEY)])
        for (number,) in self._run(_FIRSTS):
            yield self._from(number)

    def _link(self, number: int, turns: list[bytes]) -> None:
        """Find the record whose last turn is the latest that this one repeats."""
        for place in reversed(range(len(turns))):
            query = _ENDING_IN.format("IN (?2, x'')" if place else "IS NOT ?2")
            rows = self._run(query, (turns[place], turns[place - 1] if place else None, number)).fetchall()
            if rows and self._link_to(number, place, [row[0] for row in rows]):
                return

    def _link_to(self, number: int, place: int, others: Iterable[int]) -> bool:
        later = self._record(number)
        sent = read_messages(later.messages)
        turn = turns_in(sent)[place]
        if turn == len(sent) - 1:  # It adds nothing, as when two users have had the same exchange.
            return False
        found = [(one, other) for other in others if (one := _overlap(self._record(other), later, sent[: turn + 1]))]
        for _, other in sorted(found, key=lambda pair: pair[0], reverse=True):
            if other not in self._following(number):
                self._run("INSERT INTO joints VALUES (?, ?, ?)", (other, number, turn))
                return True
        return False

    def _following(self, number: int) -> dict[int, int]:
        """The records that go on from one, in order, each with the position of the last turn that it repeats."""
        found: dict[int, int] = {}
        while row := self._run("SELECT later, turn FROM joints WHERE earlier = ?", (number,)).fetchone():
            number = row[0]
            found[number] = row[1]
        return found

    def _from(self, number: int) -> Record:
        whole = self._record(number)
        if not (following := self._following(number)):
            return whole
        messages = list(whole.messages)
        for other, turn in following.items():
            later = self._record(other)
            while messages.pop()["role"] != "assistant":
                pass
            messages += later.messages[turn:]
            success = whole.success if later.success is None else later.success
            whole = replace(whole, tools=later.tools or whole.tools, success=success)
        turns = (one for one in read_messages(messages) if isinstance(one, Assistant))
        return replace(whole, messages=messages, calls=tuple(call.name for one in turns for call in one.calls))

    def _record(self, number: int) -> Record:
        record: Record = pickle.loads(self._run("SELECT body FROM windows WHERE number = ?", (number,)).fetchone()[0])
        return record


def _overlap(earlier: Record, later: Record, sent: tuple[Message, ...]) -> Overlap | None:
    """Logs name each call by its response, so other ids do not rule one conversation out."""
    shared: Shared = (
        "other ids" if earlier.id != later.id else "id" if later.id else "user" if later.group else "nothing"
    )
    stored = read_messages(earlier.messages)
    stored = stored[: turns_in(stored)[-1] + 1]
    found = overlap_of(stored, sent, shared)
    if found is None or shared == "id" or not found.whole or steps_of(stored) != steps_of(sent):
        return found
    # One is just the start of the other, and many conversations start alike.
    return found if found.certain and shared != "other ids" else None
