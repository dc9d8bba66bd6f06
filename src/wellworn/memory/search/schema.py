"""The tables of the search index, which is built on first use. A migration may drop them all at any time.

An entry is one fact or turn on one shelf, and a shelf is one scope. Each term is hashed with its shelf into a token, so
a search cannot reach past its scopes, counts terms within them alone, and means the same to both databases.
"""

import json
from collections.abc import Collection
from hashlib import blake2b

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    ColumnElement,
    Connection,
    LargeBinary,
    any_,
    column,
    func,
    literal,
    select,
    table,
    text,
)
from sqlalchemy.exc import DBAPIError

from wellworn.language.embeddings import DIMENSIONS
from wellworn.store.columns import AnyText
from wellworn.store.tables import SEARCH_PREFIX

ENTRIES, WORDS, SHELVES, PROGRESS, BLOBS, PGVECTORS = (
    SEARCH_PREFIX + name for name in ("entries", "words", "shelves", "progress", "blobs", "pgvectors")
)

entries = table(
    ENTRIES,
    column("id", BigInteger),  # rises, and is never used again
    column("workspace", AnyText),
    column("kind"),  # fact or turn
    column("item", BigInteger),
    column("shelf"),
    column("tokens"),
    column("embedded", Boolean),  # whether the model has seen it; it may have no vector even so
)
# `born` tells a shelf from an earlier one of the same name, which a process may still have in memory.
shelves = table(SHELVES, column("shelf"), column("workspace", AnyText), column("size", BigInteger), column("born"))
progress = table(PROGRESS, column("workspace", AnyText), column("kind"), column("through", BigInteger))
blobs = table(
    BLOBS, column("id", BigInteger), column("entry", BigInteger), column("shelf"), column("vector", LargeBinary)
)

WAITING = text("NOT embedded")
"""In the very words of its partial index, or SQLite reads the whole table."""

_COLUMNS = (
    "workspace TEXT NOT NULL, kind TEXT NOT NULL, item BIGINT NOT NULL, shelf TEXT NOT NULL, tokens TEXT NOT NULL, "
    "embedded BOOLEAN NOT NULL"
)
_OF_ENTRY = f"entry BIGINT NOT NULL UNIQUE REFERENCES {ENTRIES} (id) ON DELETE CASCADE, shelf TEXT NOT NULL"
_BOTH = (
    f"CREATE INDEX {ENTRIES}_item ON {ENTRIES} (workspace, kind, item)",
    f"CREATE INDEX {ENTRIES}_waiting ON {ENTRIES} (shelf, id) WHERE NOT embedded",
    f"CREATE TABLE {SHELVES} (shelf TEXT PRIMARY KEY, workspace TEXT NOT NULL, size BIGINT NOT NULL, "
    "born TEXT NOT NULL)",
    f"CREATE TABLE {PROGRESS} (workspace TEXT, kind TEXT, through BIGINT NOT NULL, PRIMARY KEY (workspace, kind))",
)
_SQLITE = (
    f"CREATE TABLE {ENTRIES} (id INTEGER PRIMARY KEY AUTOINCREMENT, {_COLUMNS})",
    f"CREATE VIRTUAL TABLE {WORDS} USING fts5(tokens, content={ENTRIES}, content_rowid=id, detail=none, columnsize=0)",
    f"CREATE TRIGGER {WORDS}_in AFTER INSERT ON {ENTRIES} BEGIN "
    f"INSERT INTO {WORDS} (rowid, tokens) VALUES (new.id, new.tokens); END",
    f"CREATE TRIGGER {WORDS}_out AFTER DELETE ON {ENTRIES} BEGIN "
    f"INSERT INTO {WORDS} ({WORDS}, rowid, tokens) VALUES ('delete', old.id, old.tokens); END",
    *_BOTH,
    f"CREATE TABLE {BLOBS} (id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_ENTRY}, vector BLOB NOT NULL)",
    f"CREATE INDEX {BLOBS}_shelf ON {BLOBS} (shelf, id)",
)
_POSTGRES = (
    f"CREATE TABLE {ENTRIES} (id BIGSERIAL PRIMARY KEY, {_COLUMNS}, "
    "words TSVECTOR GENERATED ALWAYS AS (array_to_tsvector(string_to_array(tokens, ' '))) STORED)",
    f"CREATE INDEX {WORDS} ON {ENTRIES} USING gin (words) WITH (gin_pending_list_limit = 128)",
    *_BOTH,
)
_WITHOUT_PGVECTOR = (
    f"CREATE TABLE {BLOBS} (id BIGSERIAL PRIMARY KEY, {_OF_ENTRY}, vector BYTEA NOT NULL)",
    f"CREATE INDEX {BLOBS}_shelf ON {BLOBS} (shelf, id)",
)
_WITH_PGVECTOR = (
    f"CREATE TABLE {PGVECTORS} ({_OF_ENTRY}, vector vector({DIMENSIONS}) NOT NULL)",
    f"CREATE INDEX {PGVECTORS}_shelf ON {PGVECTORS} (shelf)",
    f"CREATE INDEX {PGVECTORS}_near ON {PGVECTORS} USING hnsw (vector vector_ip_ops)",
)
_FIND_IN_SQLITE = text(f"SELECT name FROM sqlite_master WHERE name = '{BLOBS}'")
_FIND_IN_POSTGRES = text(
    f"SELECT relname FROM pg_class WHERE relname IN ('{BLOBS}', '{PGVECTORS}') "
    "AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'facts'::regclass)"
)


def token(shelf: str, term: str) -> str:
    return "t" + blake2b(term.encode(), digest_size=6, key=shelf.encode()).hexdigest()


def among(connection: Connection, number: ColumnElement[int], numbers: Collection[int]) -> ColumnElement[bool]:
    """IN with a single parameter. Hundreds of them take longer to bind than their rows take to read."""
    if is_sqlite(connection):
        return number.in_(select(column("value", BigInteger)).select_from(func.json_each(json.dumps(list(numbers)))))
    return number == any_(literal(list(numbers), ARRAY(BigInteger)))


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def vector_table(connection: Connection) -> str | None:
    """The table that holds this store's vectors, or None if the index has not been built."""
    found: str | None = connection.scalar(_FIND_IN_SQLITE if is_sqlite(connection) else _FIND_IN_POSTGRES)
    return found


def create(connection: Connection) -> str:
    """Build the tables if they are missing, and return `vector_table`."""
    if found := vector_table(connection):
        return found
    statements: tuple[str, ...] = _SQLITE
    if not is_sqlite(connection):
        statements = _POSTGRES + (_WITH_PGVECTOR if _has_pgvector(connection) else _WITHOUT_PGVECTOR)
    for statement in statements:
        connection.exec_driver_sql(statement)
    return create(connection)


def _has_pgvector(connection: Connection) -> bool:
    try:
        with connection.begin_nested():
            connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
    except DBAPIError:  # The server lacks it, or this role may not add it.
        return False
    usable = "SELECT to_regtype('vector') IS NOT NULL AND EXISTS (SELECT FROM pg_am WHERE amname = 'hnsw')"
    return bool(connection.exec_driver_sql(usable).scalar())
