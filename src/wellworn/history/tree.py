"""The tree of messages, in which each message and each list of tools is stored once."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from hashlib import blake2b
from importlib import import_module

from sqlalchemy import Connection, Executable, Table, bindparam, delete, exists, insert, select

from wellworn.messages.model import Json, JsonObject
from wellworn.store.tables import conversations, messages, tool_lists

_KEYS_A_QUERY = 900

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

_child = messages.alias("child")
_PRUNE = (
    delete(messages)
    .where(messages.c.workspace == bindparam("space"), messages.c.digest == bindparam("leaf"))
    .where(~exists().where(_child.c.workspace == bindparam("space"), _child.c.parent == bindparam("leaf")))
    .where(~exists().where(conversations.c.workspace == bindparam("space"), conversations.c.head == bindparam("leaf")))
    .returning(messages.c.parent)
)


class Tree:
    """Messages and tools on their way into the store."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._messages: dict[str, tuple[JsonObject, Json]] = {}
        self._tool_lists: dict[str, tuple[JsonObject, Json]] = {}
        self.characters = 0

    def add_messages(self, given: Iterable[JsonObject]) -> list[str]:
        """The digest of each, which covers all that came before it."""
        chain, head = [], ""
        for message in given:
            parent, head = head, self.digest(message, head)
            self._messages.setdefault(head, ({"parent": parent or None}, message))
            chain.append(head)
        return chain

    def add_tools(self, tools: list[JsonObject] | None) -> str | None:
        if tools is None:
            return None
        digest = self.digest(tools)
        self._tool_lists.setdefault(digest, ({}, tools))
        return digest

    def take_from(self, other: "Tree", but: Collection[str]) -> None:
        self._tool_lists |= other._tool_lists
        self._messages.update((digest, row) for digest, row in other._messages.items() if digest not in but)

    def digest(self, data: Json, parent: str = "") -> str:
        """Stores hold these, so the way in which they are made can never change."""
        text = _canonical(data)
        self.characters += len(text)
        return blake2b((parent + text).encode(), digest_size=16).hexdigest()

    def write(self, connection: Connection) -> set[str]:
        """Store what is missing, and return the digests of the messages that were there already."""
        self._insert_missing(connection, tool_lists, self._tool_lists)
        return self._insert_missing(connection, messages, self._messages)

    def write_beyond(self, connection: Connection, stored: Collection[str | None]) -> None:
        """The same in fewer round trips, where nearly all digests are known to be `stored`."""
        for table, rows in ((tool_lists, self._tool_lists), (messages, self._messages)):
            if rest := self._rows(rows, stored):
                connection.execute(insert_if_new(table, connection.dialect.name), rest)

    def _rows(self, rows: Mapping[str, tuple[JsonObject, Json]], stored: Collection[str | None]) -> list[JsonObject]:
        return [
            row | {"workspace": self._workspace, "digest": digest, "body": compact(body)}
            for digest, (row, body) in rows.items()
            if digest not in stored
        ]

    def _insert_missing(
        self, connection: Connection, table: Table, rows: Mapping[str, tuple[JsonObject, Json]]
    ) -> set[str]:
        look_up, add = _statements(table)
        stored: set[str] = set()
        for some in in_parts(rows):
            stored.update(connection.scalars(look_up, {"space": self._workspace, "digests": some}))
        if missing := self._rows(rows, stored):
            connection.execute(add, missing)
        return stored


def prune(connection: Connection, workspace: str, heads: Iterable[str]) -> None:
    """Delete these messages and those before them, as far as no conversation holds them any more."""
    for head in heads:
        leaf: str | None = head
        while leaf is not None:
            leaf = connection.scalar(_PRUNE, {"space": workspace, "leaf": leaf})


def prune_tools(connection: Connection, workspace: str) -> None:
    column = conversations.c
    used = select(column.tool_list).where(column.workspace == workspace, column.tool_list.is_not(None))
    connection.execute(delete(tool_lists).where(tool_lists.c.workspace == workspace, tool_lists.c.digest.not_in(used)))


def in_parts(keys: Collection[str]) -> Iterator[list[str]]:
    """As many at a time as a query can take."""
    ordered = sorted(keys)
    return (ordered[start : start + _KEYS_A_QUERY] for start in range(0, len(ordered), _KEYS_A_QUERY))


@cache
def _statements(table: Table) -> tuple[Executable, Executable]:
    """Built once, since building a statement costs more than running it, and recording runs these for every call."""
    wanted = table.c.digest.in_(bindparam("digests", expanding=True))
    return select(table.c.digest).where(table.c.workspace == bindparam("space"), wanted), insert(table)


@cache
def insert_if_new(table: Table, dialect: str) -> Executable:
    statement: Executable = import_module(f"sqlalchemy.dialects.{dialect}").insert(table).on_conflict_do_nothing()
    return statement
