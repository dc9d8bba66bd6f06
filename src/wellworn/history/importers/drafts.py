"""Logs of requests hold each conversation many times over, a little longer each time. Only the longest is kept."""

import json
import pickle
import sqlite3
from collections.abc import Iterator
from dataclasses import replace

from wellworn.errors import HistoryError, Problem
from wellworn.history.importers.bodies import to_record
from wellworn.history.importers.pieces import Link
from wellworn.history.importers.spool import key
from wellworn.history.importers.turns import tidy
from wellworn.history.records import Record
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


class Drafts:
    def __init__(self, scratch: sqlite3.Connection) -> None:
        scratch.executescript(_SCHEMA)
        self._scratch = scratch

    def add(self, record: Record) -> None:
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

    def longest(self) -> Iterator[Record | Problem]:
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

    def _follow(self, last: Link) -> Record | Problem:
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
        root: Record = pickle.loads(row[0])
        later = [each for part in reversed(parts) for each in part.messages if not isinstance(each, System)]
        tools = {tool.name: tool for tool in read_tools(root.tools)}
        tools |= {tool.name: tool for part in reversed(parts) for tool in part.tools}
        whole = Conversation(tidy([*read_messages(root.messages), *later]), tuple(tools.values()), group=root.group)
        whole = replace(whole, id=last.conversation.id, model=last.conversation.model)
        try:
            return replace(to_record(whole, {"success": last.success}), time=root.time)
        except HistoryError as error:
            return Problem(last.file, last.line, str(error))


def _heads(record: Record) -> list[bytes]:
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
