"""The systems of record. Only how to reach them is stored; what they say is asked afresh each time."""

import builtins
import json
import logging
import os
import re
from collections.abc import Callable, Iterable

from sqlalchemy import delete, insert, select

from wellworn.errors import SourceError
from wellworn.memory import checking
from wellworn.memory.facts import Passage
from wellworn.memory.source_kinds import folders, functions, queries
from wellworn.memory.source_kinds.source import Source, SourceQuestion
from wellworn.settings import local_user
from wellworn.store import audit
from wellworn.store.database import Store
from wellworn.store.tables import sources

_log = logging.getLogger(__name__)
_NAME = re.compile(r"\w[\w.-]{0,63}")


class Sources:
    """The sources of a workspace. Adding one under a name that is taken replaces it.

    `owns` lists what a source is the record for, as phrases ("opening hours") or as patterns of keys ("plan.*").
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def add_folder(
        self,
        name: str,
        folder: str | os.PathLike[str],
        *,
        owns: Iterable[str] = (),
        description: str = "",
        by: str | None = None,
    ) -> Source:
        """A folder of text documents. It also owns whatever they state."""
        return self._add(Source(name, "folder", folders.checked(folder), None, _phrases(owns), description), by)

    def add_sql(
        self, name: str, url: str, query: str, *, owns: Iterable[str] = (), description: str = "", by: str | None = None
    ) -> Source:
        """A read-only query, which may use `:query`, `:key` and `:user`. `url` may be `env:VARIABLE`."""
        return self._add(Source(name, "sql", queries.checked(url, query), query, _phrases(owns), description), by)

    def add_function(
        self,
        name: str,
        function: Callable[..., object] | str,
        *,
        owns: Iterable[str] = (),
        description: str = "",
        by: str | None = None,
    ) -> Source:
        """A function of the query, and of `user` and `key` if it takes them.

        Given as `FILE.py:NAME` or `module:NAME`, any process can ask it. Given as itself, only this process can.
        """
        source = self._add(Source(name, "function", functions.checked(function), None, _phrases(owns), description), by)
        if callable(function):
            functions.keep(self._store, name, function)
        return source

    def remove(self, name: str, *, by: str | None = None) -> None:
        self.get(name)
        self._replace(name, None, by)

    def list(self) -> builtins.list[Source]:
        query = select(sources).where(sources.c.workspace == self._store.workspace).order_by(sources.c.name)
        with self._store.read() as connection:
            return [
                Source(row.name, row.kind, row.target, row.query, tuple(json.loads(row.owns)), row.description)
                for row in connection.execute(query)
            ]

    def get(self, name: str) -> Source:
        known = {source.name: source for source in self.list()}
        if name not in known:
            advice = f"There are: {', '.join(known)}." if known else "Add one with `wellworn sources add`."
            raise SourceError(f'There is no source "{name}". {advice}')
        return known[name]

    def ask(
        self,
        query: str,
        limit: int = 5,
        *,
        source: str | None = None,
        user: str | None = None,
        on_error: Callable[[SourceError], object] = _log.warning,
    ) -> builtins.list[Passage]:
        """What the sources say now, best first, each passage with its citation.

        A source that fails goes to `on_error`, and the others still answer. One that is named raises the error.
        """
        question, limit = SourceQuestion(checking.query(query), user), checking.limit(limit)
        found: builtins.list[Passage] = []
        for one in self.list() if source is None else [self.get(source)]:
            try:
                found += self.answers(one, question)
            except SourceError as error:
                if source is not None:
                    raise
                on_error(error)
        return sorted(found, key=lambda passage: -passage.score)[:limit]

    def answers(self, source: Source, question: SourceQuestion) -> builtins.list[Passage]:
        """All that one source has on a question, best first."""
        if source.kind == "function":
            return functions.ask(self._store, source, question)
        return (folders.ask if source.kind == "folder" else queries.ask)(source, question)

    def _add(self, source: Source, by: str | None) -> Source:
        if not isinstance(source.name, str) or not _NAME.fullmatch(source.name):
            raise SourceError(f"{source.name!r} cannot name a source. Use up to 64 letters, digits, _, . and -.")
        if source not in self.list():  # an application adds its sources each time that it starts
            self._replace(source.name, source, by)
        return source

    def _replace(self, name: str, source: Source | None, by: str | None) -> None:
        workspace = self._store.workspace
        with self._store.write() as connection:
            connection.execute(delete(sources).where(sources.c.workspace == workspace, sources.c.name == name))
            if source is not None:
                row = source.to_json() | {"workspace": workspace, "owns": json.dumps(source.owns)}
                connection.execute(insert(sources).values(row))
            action = "source.remove" if source is None else "source.add"
            audit.record(connection, workspace, audit.Event(by or local_user(), action, f"source {name}"))


def _phrases(owns: Iterable[str]) -> tuple[str, ...]:
    phrases = (owns,) if isinstance(owns, str) else tuple(owns)
    if not all(isinstance(phrase, str) and phrase.strip() for phrase in phrases):
        raise SourceError('owns must be phrases or patterns of keys, as in ["opening hours", "plan.*"].')
    return phrases
