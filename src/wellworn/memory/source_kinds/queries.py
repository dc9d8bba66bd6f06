"""An SQL query as a source. It runs read-only and under a time limit, and questions reach it only as parameters."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from wellworn.errors import SourceError
from wellworn.memory.facts import Passage
from wellworn.memory.search.terms import terms
from wellworn.memory.source_kinds.source import LONGEST_PASSAGE, MOST_PASSAGES, SECONDS, Source, SourceQuestion, ranked

MOST_ROWS = 10_000
_PARAMETERS = ("query", "key", "user")
_FROM_ENVIRONMENT = "env:"


def checked(url: str, query: str) -> str:
    """The URL as it is to be stored."""
    if not isinstance(query, str) or not query.lstrip(" \t\r\n(").lower().startswith(("select", "with", "values")):
        raise SourceError("A source's query must be one SELECT.")
    if unknown := _parameters(query) - set(_PARAMETERS):
        raise SourceError(f"The query uses :{min(unknown)}, but can only be given :query, :key and :user.")
    if isinstance(url, str) and url.startswith(_FROM_ENVIRONMENT):
        return url
    parsed = _parsed(url)
    if parsed.password or "password" in parsed.query:
        raise SourceError("That URL holds a password, which would be stored. Put it in a variable, and give env:NAME.")
    if parsed.get_backend_name() != "sqlite":
        return url
    if not (file := Path(parsed.database or "").expanduser().resolve()).is_file():
        raise SourceError(f"There is no database at {file}.")
    return parsed.set(database=str(file)).render_as_string()


def ask(source: Source, question: SourceQuestion) -> list[Passage]:
    """A query that takes the question has chosen its rows. Of any other's, those that share its words are kept."""
    used = _parameters(source.query or "")
    values = {name: getattr(question, name) for name in used}
    if "user" in used and question.user is None:
        return []
    chooses = "query" in used or values.get("key") is not None
    try:
        with _connected(source.target or "") as connection:
            result = connection.execution_options(stream_results=True).execute(text(source.query or ""), values)
            names, rows = list(result.keys()), result.fetchmany(MOST_PASSAGES if chooses else MOST_ROWS + 1)
            result.close()
    except (SQLAlchemyError, ImportError, SourceError) as error:
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0].rstrip(".")
        cause = f"it took more than {SECONDS:.0f} seconds" if cause == "interrupted" else cause
        raise SourceError(f'The source "{source.name}" cannot be asked: {cause}.') from error
    if len(rows) > MOST_ROWS:
        raise SourceError(f'The source "{source.name}" gave over {MOST_ROWS:,} rows. Narrow it by :query or :user.')
    passages = [
        Passage(
            ", ".join(f"{name}: {value}" for name, value in zip(names, row, strict=True))[:LONGEST_PASSAGE],
            f"{source.name}:{names[0]}={str(row[0])[:100]}",
        )
        for row in rows
    ]
    if chooses:
        return passages
    about = " ".join((source.name, *source.owns))
    return ranked(question.query, [(one, frozenset(terms(f"{about} {one.text}"))) for one in passages])


def _parameters(query: str) -> set[str]:
    return set(text(query).compile().params)


def _parsed(url: str) -> URL:
    try:
        return make_url(url)
    except (ArgumentError, ValueError):
        raise SourceError("A database's URL looks like sqlite:///data.db or postgresql://host/name.") from None


@contextmanager
def _connected(target: str) -> Iterator[Connection]:
    """Nothing is ever committed. SQLite and PostgreSQL are also told to refuse writes, and to give up in time."""
    if target.startswith(_FROM_ENVIRONMENT):
        variable = target.removeprefix(_FROM_ENVIRONMENT)
        if not (target := os.environ.get(variable, "")):
            raise SourceError(f"the environment variable {variable} is not set")
    url = _parsed(target)
    if url.get_backend_name() == "sqlite":
        engine = create_engine("sqlite://", creator=lambda: _sqlite(Path(url.database or "")), poolclass=NullPool)
    elif url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        waiting = {"connect_timeout": round(SECONDS)}
        engine = create_engine(url.set(drivername="postgresql+psycopg"), poolclass=NullPool, connect_args=waiting)
    else:
        engine = create_engine(url, poolclass=NullPool)
    with engine.connect() as connection:
        if engine.name == "postgresql":
            connection.exec_driver_sql(f"SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = {SECONDS * 1000:.0f}")
        yield connection


def _sqlite(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True, timeout=SECONDS)
    deadline = time.monotonic() + SECONDS
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    return connection
