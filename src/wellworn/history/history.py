"""One agent's conversations."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from sqlalchemy import func, select

from wellworn.errors import Problem
from wellworn.history.files import find_files
from wellworn.history.formats import read_files
from wellworn.history.reading import stored_records
from wellworn.history.records import HistoryRecord, record_of
from wellworn.history.scrub_key import scrubber_of
from wellworn.history.writing import CONVERSATION_COUNTER, ImportState, batches
from wellworn.messages.model import Conversation, JsonObject, Tool
from wellworn.providers.chat_messages import read_messages, read_tools
from wellworn.store import counters
from wellworn.store.database import Store
from wellworn.store.tables import conversations, tool_lists

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Imported:
    conversations: int
    """Those that were new."""
    tool_calls: int
    """The calls in them."""
    skipped: int
    """Lines, or whole files, that could not be read."""
    known: int = field(default=0, compare=False)
    """Conversations that the history already had."""
    grown: int = field(default=0, compare=False)
    """Those among them that it had only the start of."""


class History:
    def __init__(self, store: Store, agent: str = "default") -> None:
        self.store = store
        self.agent = agent
        self._mine = (conversations.c.workspace == store.workspace) & (conversations.c.agent == agent)

    def add(self, conversations: Iterable[Conversation]) -> Imported:
        """Store those that are new. One that could not be read back, as without messages, raises a `HistoryError`."""
        return self._store(map(record_of, conversations))

    def import_files(
        self, paths: Iterable[str | Path], on_problem: Callable[[Problem], object] = _log.warning
    ) -> Imported:
        """Store the conversations of files and folders. What cannot be read goes to `on_problem`; the rest is kept.

        A path that does not exist raises a `HistoryError` before anything is stored.
        """
        files = find_files(paths)
        skipped = 0

        def records() -> Iterator[HistoryRecord]:
            nonlocal skipped
            for found in read_files(files):
                if isinstance(found, HistoryRecord):
                    yield found
                else:
                    skipped += 1
                    on_problem(found)

        imported = self._store(records())
        return replace(imported, skipped=skipped)

    def conversations(self, *, after: int = 0) -> Iterator[tuple[int, Conversation]]:
        """Each conversation with its number in the store. Numbers rise, and none is ever used again."""
        offered: list[JsonObject] | None = None
        tools: tuple[Tool, ...] = ()
        for number, record in stored_records(self.store, self.agent, after):
            if record.tools is not offered:  # neighbours mostly share one list
                offered, tools = record.tools, read_tools(record.tools)
            messages = read_messages(record.messages)
            folder = given if isinstance(given := record.extra.get("folder"), str) else None
            yield number, Conversation(messages, tools, record.id, record.group, record.success, record.model, folder)

    def export(self) -> Iterator[str]:
        """The lines of a history file, each in ASCII and with its newline."""
        for _, record in stored_records(self.store, self.agent):
            yield json.dumps(record.to_json(), separators=(",", ":")) + "\n"

    def latest(self, most: int, *, after: int = 0, through: int | None = None) -> list[Conversation]:
        """The last conversations in a range of numbers, oldest first."""
        number = conversations.c.number
        query = select(number).where(self._mine, number > after).order_by(number.desc()).limit(most)
        with self.store.read() as connection:
            numbers = connection.scalars(query if through is None else query.where(number <= through)).all()
        if not numbers:
            return []
        return [
            one for _, one in takewhile(lambda pair: pair[0] <= numbers[0], self.conversations(after=numbers[-1] - 1))
        ]

    def before_latest(self, most: int) -> int:
        """The number after which the last `most` conversations come."""
        query = select(conversations.c.number).where(self._mine).order_by(conversations.c.number.desc())
        with self.store.read() as connection:
            return connection.scalar(query.offset(most).limit(1)) or 0

    def count(self) -> int:
        with self.store.read() as connection:
            return connection.scalar(select(func.count()).where(self._mine)) or 0

    def tools(self) -> dict[str, Tool]:
        """The latest schema of each tool. A tool that is known only from its calls has just its name."""
        column = conversations.c
        uses = select(column.tool_list, func.max(column.number).label("last")).where(self._mine)
        used = uses.group_by(column.tool_list).subquery()
        lists = select(tool_lists.c.body).join(used, used.c.tool_list == tool_lists.c.digest)
        lists = lists.where(tool_lists.c.workspace == self.store.workspace).order_by(used.c.last)
        called = select(column.called).distinct().where(self._mine, column.called.is_not(None))
        with self.store.read() as connection:
            tools = {name: Tool(name) for names in connection.scalars(called) for name in json.loads(names)}
            tools |= {tool.name: tool for body in connection.scalars(lists) for tool in read_tools(json.loads(body))}
        return dict(sorted(tools.items()))

    def _store(self, records: Iterable[HistoryRecord]) -> Imported:
        given = new = calls = 0
        with self.store.read() as connection:
            run = ImportState(counters.current(connection, self.store.workspace, CONVERSATION_COUNTER))
        if scrubber := scrubber_of(self.store):
            records = map(scrubber.record, records)
        for batch in batches(records, self.store.workspace, self.agent):
            with self.store.write() as connection:
                added = batch.write(connection, run)
            given += len(batch)
            new += len(added)
            calls += sum(len(record.calls) for record in added)
        return Imported(new, calls, skipped=0, known=given - new, grown=run.grown)
