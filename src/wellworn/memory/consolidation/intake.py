"""Facts in: from the queue, and from finished conversations."""

import json
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from wellworn.errors import FactError
from wellworn.history.reading import stored_messages
from wellworn.history.scrubbing import personal_values
from wellworn.memory import checking
from wellworn.memory.admission.admission import Admission
from wellworn.memory.checking import Statement
from wellworn.memory.consolidation.by_model import Model, from_model
from wellworn.memory.consolidation.extraction import Candidate, from_calls, from_words, repeats
from wellworn.memory.remembering import Writer
from wellworn.memory.scopes import digest
from wellworn.memory.search import indexing
from wellworn.memory.sources import Sources
from wellworn.messages.model import Message
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.fact_tables import consolidated, fact_queue
from wellworn.store.tables import conversations
from wellworn.wire.chat_messages import read_messages

AUTHOR = "consolidation"
_CONFIDENCE = 0.7
_MOST_FROM_ONE = 50
_REMEMBERED_CORRECTIONS = 200
_ANYONE = "It comes from a conversation that names no user, and would be seen by all, so someone must approve it."
_queue = fact_queue.c


def take_queue(store: Store, agent: str | None, tally: Counter[str]) -> None:
    mine = _queue.workspace == store.workspace
    waiting = select(fact_queue).where(mine, _queue.awaits.is_(None)).order_by(_queue.number).limit(100)
    while True:
        with store.read() as connection:
            rows = connection.execute(waiting if agent is None else waiting.where(_queue.agent == agent)).all()
        if not rows:
            return
        for row in rows:
            writer, statement = Writer(store, row.agent, row.user_id, row.thread, Sources(store)), _statement(row)
            admission = writer.admit(statement) if statement else None
            with indexing.writing(store) as connection:
                if connection.execute(delete(fact_queue).where(mine, _queue.number == row.number)).rowcount:
                    tally[_write(connection, writer, statement, admission, row.at)] += 1


def read_conversations(
    store: Store, agent: str | None, model: Model | None, most: int | None, tally: Counter[str]
) -> None:
    """A conversation is finished if it was imported, has an outcome, or has been idle. One that grows is read on."""
    column, done = conversations.c, consolidated.c
    idle = column.updated < now() - timedelta(seconds=store.settings.idle_seconds)
    query = (
        select(column.number, column.agent, column.head, column.given_id, column.user_group, column.updated)
        .add_columns(done.messages)
        .outerjoin(consolidated, (done.workspace == column.workspace) & (done.conversation == column.number))
        .where(column.workspace == store.workspace, column.steps.is_(None) | column.success.is_not(None) | idle)
        .where(done.head.is_(None) | (done.head != column.head))
        .order_by(column.updated, column.number)
    )
    with store.read() as connection:
        rows = connection.execute((query if agent is None else query.where(column.agent == agent)).limit(most)).all()
    for row in rows:
        with store.read() as connection:
            if not _unchanged(connection, store.workspace, row):
                continue
            messages = read_messages(stored_messages(connection, store.workspace, row.head))
        _Reading(store, row, tally).take(messages, model)


class _Reading:
    """Of one conversation."""

    def __init__(self, store: Store, row: Row[Any], tally: Counter[str]) -> None:
        self._store = store
        self._row = row
        self._tally = tally
        self._name = row.given_id or f"#{row.number}"
        self._writer = Writer(store, row.agent, row.user_group, None, Sources(store))

    def take(self, messages: tuple[Message, ...], model: Model | None) -> None:
        row, workspace = self._row, self._store.workspace
        admitted = [
            (one, *self._admit(one)) for one in self._candidates(messages, min(row.messages or 0, len(messages)), model)
        ]
        with indexing.writing(self._store) if admitted else self._store.write() as connection:
            if not _unchanged(connection, workspace, row):  # It has grown, or its user has been forgotten.
                return
            its = {"workspace": workspace, "conversation": row.number}
            connection.execute(delete(consolidated).filter_by(**its))
            connection.execute(insert(consolidated).values(**its, head=row.head, messages=len(messages)))
            for candidate, statement, admission in admitted:
                if candidate.must_recur and admission.decision == "store":
                    self._write_if_repeated(connection, statement, admission)
                else:
                    self._tally[_write(connection, self._writer, statement, admission, row.updated)] += 1
        self._tally["conversations"] += 1

    def _candidates(self, messages: tuple[Message, ...], start: int, model: Model | None) -> list[Candidate]:
        found = from_model(model, messages[start:]) if model else None
        found = [*(from_words(messages, start) if found is None else found), *from_calls(messages, start)]
        if self._row.user_group is None:  # What an unknown person is, or likes, is nobody's fact.
            found = [
                one for one in found if one.kind != "fact" and not one.text.lower().startswith(("i ", "i'", "my "))
            ]
        if self._store.settings.scrub:  # A stand-in is not true.
            found = [one for one in found if not personal_values(one.text)]
        return list(dict.fromkeys(found))[:_MOST_FROM_ONE]

    def _admit(self, candidate: Candidate) -> tuple[Statement, Admission]:
        statement = Statement(
            candidate.text,
            AUTHOR,
            scope="agent" if self._row.user_group is None else "user",
            key=candidate.key,
            source=f"conversation {self._name}",
            kind=candidate.kind,
            conversation=self._name,
            evidence=candidate.evidence,
            confidence=_CONFIDENCE,
        )
        admission = self._writer.admit(statement)
        by_calls = candidate.kind == "lesson" and candidate.must_recur
        if statement.scope == "agent" and admission.decision == "store" and not admission.sensitive and not by_calls:
            admission = replace(admission, sensitive=True, reason=_ANYONE)
        return statement, admission

    def _write_if_repeated(self, connection: Connection, statement: Statement, admission: Admission) -> None:
        """A correction must come twice from its user. A lesson that comes from two users is the agent's."""
        row, lesson = self._row, statement.kind == "lesson"
        for known in (replace(statement, scope="agent"), statement) if lesson else (statement,):
            if self._writer.knows(connection, known):
                self._tally[_write(connection, self._writer, known, admission, row.updated)] += 1
                return
        pool = digest(row.agent, statement.text) if lesson else digest(row.agent, None, row.user_group)
        mine = _queue.workspace == self._store.workspace
        waiting = select(fact_queue).where(mine, _queue.awaits == pool, _queue.conversation != self._name)
        for earlier in connection.execute(waiting.order_by(_queue.number.desc()).limit(_REMEMBERED_CORRECTIONS)).all():
            if (first := _statement(earlier)) and (lesson or repeats(statement.text, first.text)):
                connection.execute(delete(fact_queue).where(mine, _queue.number == earlier.number))
                if earlier.user_id != row.user_group:
                    statement = replace(statement, scope="agent")
                theirs = Writer(self._store, row.agent, earlier.user_id, None, Sources(self._store))
                first = replace(first, text=statement.text, scope=statement.scope)
                self._tally[_write(connection, theirs, first, admission, earlier.at)] += 1
                _write(connection, self._writer, statement, admission, row.updated)
                return
        self._writer.enqueue(connection, statement, awaits=pool, said=row.updated)


def _unchanged(connection: Connection, workspace: str, row: Row[Any]) -> bool:
    column = conversations.c
    query = select(column.head, column.user_group).where(column.workspace == workspace, column.number == row.number)
    return tuple(connection.execute(query).first() or ()) == (row.head, row.user_group)


def _statement(row: Row[Any]) -> Statement | None:
    """None if its validity has ended while it waited."""
    try:
        return checking.statement(**json.loads(row.statement))
    except FactError:
        return None


def _write(
    connection: Connection, writer: Writer, statement: Statement | None, admission: Admission | None, said: datetime
) -> str:
    """Returns the name of the count that this adds to."""
    if not statement or not admission or admission.decision != "store" or writer.overtaken(connection, statement, said):
        return "turned_away"
    return writer.write(connection, statement, admission, said).status
