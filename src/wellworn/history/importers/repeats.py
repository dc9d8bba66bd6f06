"""Logs that hold a conversation many times over, or in overlapping windows, joined so that each turn is there once."""

import json
import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wellworn.errors import HistoryError, Problem
from wellworn.history.importers.bodies import to_record
from wellworn.history.importers.partial_conversations import Link, key
from wellworn.history.importers.turns import tidy
from wellworn.history.live_turns import steps_of
from wellworn.history.overlaps import InCommon, Overlap, gist_of, overlap_of, turns_in
from wellworn.history.records import HistoryRecord
from wellworn.messages.model import Assistant, Conversation, Message, System
from wellworn.providers.chat_messages import read_messages, read_tools

_SCHEMA = """
CREATE TABLE drafts (name BLOB, head BLOB, length INTEGER, common INTEGER, starts BLOB, UNIQUE (name, head));
CREATE TABLE records (number INTEGER PRIMARY KEY, body BLOB);
CREATE TABLE starts (head BLOB PRIMARY KEY, longer INTEGER) WITHOUT ROWID;
CREATE TABLE kept (number INTEGER PRIMARY KEY);
CREATE TABLE links (name BLOB PRIMARY KEY, follows BLOB, body BLOB);
CREATE INDEX links_following ON links (follows);
"""
_COUNT_START = "INSERT INTO starts VALUES (?, 1) ON CONFLICT (head) DO UPDATE SET longer = longer + 1"
_LAST_LINKS = "SELECT body FROM links WHERE name NOT IN (SELECT follows FROM links) ORDER BY rowid"
_RECORD_NAMED = "SELECT body FROM drafts JOIN records ON number = drafts.rowid WHERE name = ?"
_KEY = len(key())

_WINDOWS_SCHEMA = """
CREATE TABLE windows (number INTEGER PRIMARY KEY, ending BLOB, before BLOB, turns BLOB, body BLOB);
CREATE INDEX windows_ending ON windows (ending, before);
CREATE TABLE joints (earlier INTEGER PRIMARY KEY, later INTEGER UNIQUE, turn INTEGER);
"""
_ENDING_IN = """
SELECT number FROM windows WHERE ending = ?1 AND before {} AND number != ?3
AND number NOT IN (SELECT earlier FROM joints) ORDER BY abs(number - ?3), number LIMIT 4
"""
_FIRSTS = "SELECT number FROM windows WHERE number NOT IN (SELECT later FROM joints) ORDER BY number"


class PartialConversations:
    def __init__(self, scratch: sqlite3.Connection) -> None:
        scratch.executescript(_SCHEMA)
        self._scratch = scratch

    def add(self, record: HistoryRecord) -> None:
        *starts, head = _heads(record)
        # Many users may have had the same short exchange. Calls have ids, so those that are alike are the same.
        common = bool(record.id) and not record.calls
        name = key(record.id) if record.id else key(record.to_json())
        row = (name, head, len(starts), common, b"".join(starts))
        added = self._scratch.execute("INSERT OR IGNORE INTO drafts VALUES (?, ?, ?, ?, ?)", row)
        if added.rowcount:
            self._scratch.execute("INSERT INTO records VALUES (?, ?)", (added.lastrowid, pickle.dumps(record)))

    def link(self, link: Link) -> None:
        name = key(link.conversation.id or (link.file, link.line))
        row = (name, key(link.follows), pickle.dumps(link))
        self._scratch.execute("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", row)

    def longest(self) -> Iterator[HistoryRecord | Problem]:
        """Those that no other goes on from, in the order in which they were added."""
        run = self._scratch.execute
        for (body,) in run(_LAST_LINKS):
            if isinstance(found := self._follow(pickle.loads(body)), Problem):
                yield found
            else:
                self.add(found)
        for number, head, common in run("SELECT rowid, head, common FROM drafts ORDER BY length DESC, name"):
            if not run("UPDATE starts SET longer = longer - ? WHERE head = ? AND longer > 0", (common, head)).rowcount:
                run("INSERT INTO kept VALUES (?)", (number,))
                (starts,) = run("SELECT starts FROM drafts WHERE rowid = ?", (number,)).fetchone()
                each = ((starts[at : at + _KEY],) for at in range(0, len(starts), _KEY))
                self._scratch.executemany(_COUNT_START, each)
        for (body,) in run("SELECT body FROM kept CROSS JOIN records USING (number) ORDER BY kept.number"):
            yield pickle.loads(body)

    def _follow(self, last: Link) -> HistoryRecord | Problem:
        """The whole of a conversation that the provider kept, from its last request back to its first."""
        parts, follows, seen = [last.conversation], last.follows, set()
        while follows not in seen:
            seen.add(follows)
            if not (row := self._scratch.execute("SELECT body FROM links WHERE name = ?", (key(follows),)).fetchone()):
                break
            link: Link = pickle.loads(row[0])
            parts.append(link.conversation)
            follows = link.follows
        if not (row := self._scratch.execute(_RECORD_NAMED, (key(follows),)).fetchone()):
            return Problem(last.file, last.line, "goes on from a response that is in none of these files")
        root: HistoryRecord = pickle.loads(row[0])
        later = [each for part in reversed(parts) for each in part.messages if not isinstance(each, System)]
        tools = {tool.name: tool for tool in read_tools(root.tools)}
        tools |= {tool.name: tool for part in reversed(parts) for tool in part.tools}
        whole = Conversation(tidy([*read_messages(root.messages), *later]), tuple(tools.values()), group=root.group)
        whole = replace(whole, id=last.conversation.id, model=last.conversation.model)
        try:
            return replace(to_record(whole, {"success": last.success}), time=root.time)
        except HistoryError as error:
            return Problem(last.file, last.line, str(error))


def _heads(record: HistoryRecord) -> list[bytes]:
    """A key for the conversation up to each of its messages. Instructions change as it goes, and do not count."""
    heads = [key(record.group)]
    for message in read_messages(record.messages):
        if not isinstance(message, System):
            heads.append(key(heads[-1], _gist(message)))
    return heads


def _gist(message: Message) -> object:
    """What stays the same when a message is sent again: applications drop the text beside calls, and white space."""
    if isinstance(message, Assistant) and message.calls:
        return [(call.id, call.name, json.dumps(call.arguments, sort_keys=True)) for call in message.calls]
    return type(message).__name__, message.text.strip()


class Windows:
    """They may come in any order, so all are kept in the import's temporary file until the last is there."""

    def __init__(self, scratch: sqlite3.Connection) -> None:
        scratch.executescript(_WINDOWS_SCHEMA)
        self._run = scratch.execute

    def add(self, record: HistoryRecord) -> None:
        messages = read_messages(record.messages)
        turns = [key(record.group, gist_of(messages[at])) for at in turns_in(messages)]
        before, ending = [b"", b"", *turns][-2:]
        self._run(
            "INSERT INTO windows VALUES (NULL, ?, ?, ?, ?)", (ending, before, b"".join(turns), pickle.dumps(record))
        )

    def joined(self) -> Iterator[HistoryRecord]:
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

    def _from(self, number: int) -> HistoryRecord:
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

    def _record(self, number: int) -> HistoryRecord:
        record: HistoryRecord = pickle.loads(
            self._run("SELECT body FROM windows WHERE number = ?", (number,)).fetchone()[0]
        )
        return record


def _overlap(earlier: HistoryRecord, later: HistoryRecord, sent: tuple[Message, ...]) -> Overlap | None:
    """Logs name each call by its response, so other ids do not rule one conversation out."""
    shared: InCommon = (
        "other ids" if earlier.id != later.id else "id" if later.id else "user" if later.group else "nothing"
    )
    stored = read_messages(earlier.messages)
    stored = stored[: turns_in(stored)[-1] + 1]
    found = overlap_of(stored, sent, shared)
    if found is None or shared == "id" or not found.whole or steps_of(stored) != steps_of(sent):
        return found
    # One is just the start of the other, and many conversations start alike.
    return found if found.certain and shared != "other ids" else None
