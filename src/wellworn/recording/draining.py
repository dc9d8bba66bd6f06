"""The spool into the history and the trail, a batch in each transaction. Only the recorder's thread comes here."""

import heapq
import json
import logging
import time
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from http.client import HTTPException
from itertools import repeat
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from sqlalchemy import Connection, select, update

from wellworn.errors import StoreError, UnfitValueError
from wellworn.history import stored_turns
from wellworn.history.live_turns import RecordedConversations, made_whole, record_all
from wellworn.history.scrub_key import scrubber_of
from wellworn.library.drift import Suspension, Watch
from wellworn.messages.model import Assistant, Conversation
from wellworn.recording import erasing, trail
from wellworn.recording.entries import Ending, FinishedCall, Scrubbing, SpoolEntry, decode, stamp
from wellworn.recording.spool import Spool
from wellworn.recording.spot_checks import InService, add_findings, close_checks
from wellworn.settings import Settings
from wellworn.store import counters, notes
from wellworn.store.columns import now
from wellworn.store.database import MissingStoreError, Store
from wellworn.store.tables import conversations

logger = logging.getLogger("wellworn")

_LOCK_WAIT = 0.5  # A fork waits for it. The recorder tries again.
_EXPIRE_EVERY = 3600.0
_FILES = 32
_LINES = 250
_BYTES = 4 * 2**20
"""These three bound a batch, and so how long other writers wait."""
_MOST_UNMATCHED = 20_000
_OUTCOME_PATIENCE = 30.0
"""Seconds for which an outcome waits for its conversation, which another replica may still be writing."""
_POSITION = "spool "
_HELD = ""
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)

_TIMEOUT = 3.0  # Recording waits meanwhile, and the agent does not.
_MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


@dataclass(slots=True)
class Batch:
    starts: dict[str, int] = field(default_factory=dict)
    """By file, the bytes that were stored before."""
    ends: dict[str, int] = field(default_factory=dict)
    finished: list[str] = field(default_factory=list)
    lines: list[bytes] = field(default_factory=list)
    held: int = 0
    """How many of the lines are from memory."""
    more: bool = False
    lost: int = 0
    changed: bool = False
    """Whether storing it may have changed the routines in service."""


@dataclass(frozen=True, slots=True)
class Stored:
    suspensions: list[Suspension]
    unmatched: list[Ending]
    """The outcomes that name a conversation which is not there."""
    changed: bool
    """Whether the routines in service may have changed."""


class Drain:
    def __init__(self) -> None:
        self.scrubbing: tuple[Settings, Scrubbing] | None = None
        """With the settings that asked for it."""
        self._store: Store | None = None
        self._unmatched: list[tuple[float, Ending]] = []
        self._expired = -_EXPIRE_EVERY
        self._logged: set[type[Exception]] = set()

    def open(self, settings: Settings, *, create: bool = True) -> Store:
        if self._store is None or self._store.settings != settings:
            self.close()
            with ExitStack() as stack:
                store = stack.enter_context(Store.open(settings, create=create, timeout=_LOCK_WAIT))
                scrubber = scrubber_of(store)
                stack.pop_all()
            self._store, self.scrubbing = store, (settings, Scrubbing(scrubber)) if scrubber else None
        return self._store

    def store_next(
        self, spool: Spool, held: Sequence[bytes], dropped: int, settings: Settings, routines: InService | None
    ) -> Batch | None:
        """Store the oldest lines of the spool and of `held`, and count `dropped`. None if another process was first."""
        store, most = self.open(settings), _LINES
        with spool.turn() as mine:
            if not mine and not held:
                return None
            waiting = spool.names() if mine else []
            sealed = [name for name in waiting[:_FILES] if spool.seal(name)]
            with store.read() as connection:
                starts = _positions(connection, store.workspace, sealed)
            while True:
                batch = _read(spool, starts, held, max(most, 1))
                batch.more |= bool(sealed) and len(waiting) > _FILES
                entries, batch.lost = self._entries(batch.lines, routines) if most else ([], len(batch.lines))
                try:
                    if not self._write(store, spool, batch, entries, dropped + batch.lost):
                        return None
                    break
                except Exception as error:
                    if not most or (isinstance(error, StoreError) and not isinstance(error, UnfitValueError)):
                        raise
                    # Halving finds the one call that cannot be stored, which is then passed over.
                    if not (most := len(batch.lines) // 2):
                        self._log(error)
            for name in batch.finished:
                spool.remove(name)
        if batch.finished:
            with suppress(StoreError), store.write() as connection:  # Left behind, such a note does no harm.
                notes.remove(connection, store.workspace, [_POSITION + name for name in batch.finished])
        return batch

    def tidy(self, spool: Spool, settings: Settings, *, caught_up: bool) -> bool:
        """Do what depends on time alone: close the checks of idle conversations, and erase what is too old.

        Returns whether the routines in service may have changed.
        """
        batch = Batch()
        try:
            store = self.open(settings, create=False)
            if caught_up:
                self._write(store, spool, batch, [], 0)
        except MissingStoreError:  # Someone has deleted it, and only a call is reason to make another.
            self.close()
            return False
        if time.monotonic() - self._expired > min(_EXPIRE_EVERY, (settings.retention_days or 1) * 8640):
            with store.write() as connection:
                erasing.drop_old_marks(connection, store.workspace)
            erasing.expire(store)
            self._expired = time.monotonic()
        return batch.changed

    def close(self) -> None:
        store, self._store = self._store, None
        if store is not None:
            store.close()

    def _entries(self, lines: Iterable[bytes], routines: InService | None) -> tuple[list[SpoolEntry], int]:
        """With the number of lines that could not be read."""
        entries, lost = [], 0
        for line in lines:
            try:
                entry = decode(line, self.scrubbing[1] if self.scrubbing else None)
                if routines and isinstance(entry, FinishedCall):
                    add_findings(entry, routines)
                entries.append(entry)
            except Exception as error:  # One odd call must not cost the others their place.
                lost += 1
                self._log(error)
        return entries, lost

    def _write(self, store: Store, spool: Spool, batch: Batch, entries: Sequence[SpoolEntry], dropped: int) -> bool:
        """Store all or nothing. False if another process has stored some of it meanwhile."""
        # While calls wait, a conversation that looks idle may go on among them.
        times = [one.line.at for one in entries if isinstance(one, FinishedCall)]
        until = min(times, default=_LONG_AGO) if batch.more else now()
        with store.write() as connection:
            starts = _positions(connection, store.workspace, batch.starts)
            if starts != batch.starts or not all(map(spool.holds, starts)):
                return False
            stored = _store_entries(connection, store.settings, [*(one for _, one in self._unmatched), *entries], until)
            for name, end in batch.ends.items():
                if end != starts[name]:
                    notes.write(connection, store.workspace, _POSITION + name, str(end))
            if dropped:
                counters.take(connection, store.workspace, trail.DROPPED_COUNTER, dropped)
        self._follow_up(stored, store.settings)
        batch.changed = stored.changed
        return True

    def _follow_up(self, stored: Stored, settings: Settings) -> None:
        since, moment = {one: first for first, one in self._unmatched}, time.monotonic()
        unmatched = [(since.get(one, moment), one) for one in stored.unmatched[-_MOST_UNMATCHED:]]
        self._unmatched = [(first, one) for first, one in unmatched if moment - first < _OUTCOME_PATIENCE]
        for suspension in stored.suspensions:
            _announce(suspension, settings.webhook)

    def _log(self, error: Exception) -> None:
        level = logging.DEBUG if type(error) in self._logged else logging.ERROR
        self._logged.add(type(error))
        logger.log(level, "Wellworn could not store a call, and has passed over it.", exc_info=error)


def _positions(connection: Connection, workspace: str, names: Iterable[str]) -> dict[str, int]:
    keys = {_POSITION + name: name for name in names}
    noted = notes.read_all(connection, workspace, keys)
    return {name: int(noted.get(key, 0)) for key, name in keys.items()}


def _read(spool: Spool, starts: Mapping[str, int], held: Sequence[bytes], most: int) -> Batch:
    """The lines of all files in the order in which they were made, since a conversation may move between processes."""
    batch, size = Batch(dict(starts), dict(starts)), 0

    def of_file(name: str) -> Generator[tuple[bytes, str]]:
        with closing(spool.lines(name, starts[name])) as lines:
            yield from zip(lines, repeat(name))
        batch.finished.append(name)  # Merging asks for a file's next line only once the last one has been taken.

    with ExitStack() as stack:
        files = [stack.enter_context(closing(of_file(name))) for name in starts]
        for line, name in heapq.merge(zip(held, repeat(_HELD)), *files, key=lambda one: stamp(one[0])):
            if len(batch.lines) >= most or size >= _BYTES:
                batch.more = True
                break
            if name == _HELD:
                batch.held += 1
            else:
                batch.ends[name] += len(line)
            if not line.isspace():  # Its user was erased.
                batch.lines.append(line)
                size += len(line)
    return batch


def _announce(suspension: Suspension, webhook: str | None) -> None:
    text = f"Wellworn suspended the routine {suspension.routine} of the agent {suspension.agent}: {suspension.reason}."
    logger.warning("%s", text if text.isprintable() else ascii(text))
    if webhook:
        # Chat services show `text`, and would take `<…>` in it for a link or a mention.
        event = {"event": "routine.suspended", **asdict(suspension), "at": now().isoformat()}
        body = json.dumps(event | {"text": text.translate(_MARKUP)}).encode()
        _post(webhook, body)


def _post(url: str, body: bytes) -> None:
    try:
        urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=_TIMEOUT).close()
    except HTTPError as error:
        error.close()
        logger.warning("Wellworn's webhook was answered with the status %d.", error.code)
    except (OSError, HTTPException, ValueError) as error:
        # Not its text, which may quote the URL, and such a URL is often its own password.
        logger.warning("Wellworn could not deliver its webhook (%s).", type(error).__name__)


def _store_entries(
    connection: Connection, settings: Settings, entries: Sequence[SpoolEntry], until: datetime
) -> Stored:
    """`until` is the time up to which all calls are then stored, by which a conversation counts as idle."""
    workspace = settings.workspace
    entries = erasing.not_erased(connection, workspace, entries)
    calls = [one for one in entries if isinstance(one, FinishedCall)]
    suspensions = _take_in(connection, workspace, calls)
    trail.append(connection, workspace, [call.line for call in calls])
    ended, unmatched = _end(connection, workspace, [one for one in entries if isinstance(one, Ending)])
    moved = {call.line.conversation for call in calls if call.line.conversation and call.conversation}
    suspensions += close_checks(connection, settings, until, moved=moved, ended=ended)
    return Stored(suspensions, unmatched, bool(suspensions or ended) or any(call.checks for call in calls))


def _take_in(connection: Connection, workspace: str, calls: Sequence[FinishedCall]) -> list[Suspension]:
    suspensions = []
    ready: Counter[tuple[str, str, int]] = Counter()
    kept_ids = stored_turns.kept_among(connection, workspace, [id for call in calls for id in call.served_ids])
    steps = _record(connection, workspace, calls)
    for place, call in enumerate(calls):
        line, agent = call.line, call.line.agent
        if call.ready:
            ready[agent, *call.ready] += 1
        if call.conversation is not None and line.conversation is not None:
            for name, version, change in call.changes:
                watch = Watch(connection, workspace, agent, name, version)
                if turns := ready.pop((agent, name, version), 0):
                    watch.count_turns(turns)
                suspensions.append(watch.saw_change(change, line.conversation))
            for name, version, proposal, counts in call.checks:
                watch = Watch(connection, workspace, agent, name, version)
                watch.open_check(line.conversation, steps[place], proposal, counts=counts)
            if call.success is not None:
                _set_outcome(connection, workspace, [line.conversation], call.success)
        if kept_ids.intersection(call.served_ids):
            stored_turns.attribute(connection, workspace, call.served_ids, line.user_group, line.conversation)
    for key, turns in ready.items():
        Watch(connection, workspace, *key).count_turns(turns)
    return [one for one in suspensions if one is not None]


def _record(connection: Connection, workspace: str, calls: Sequence[FinishedCall]) -> dict[int, int]:
    """Give each line its conversation. Returns, by the place of each answered call, how many steps that has by then."""
    steps = {}
    waiting: dict[str, dict[int, tuple[Conversation, datetime]]] = {}

    def record(agent: str) -> None:
        turns = waiting.pop(agent, {})
        for place, found in zip(turns, record_all(connection, workspace, agent, [*turns.values()]), strict=True):
            calls[place].line.conversation, steps[place] = found

    for place, call in enumerate(calls):
        line, agent = call.line, call.line.agent
        if call.conversation is not None:
            waiting.setdefault(agent, {})[place] = call.conversation, line.at
        elif asked := call.unanswered:
            record(agent)
            whole = made_whole(connection, workspace, agent, replace(asked, messages=(*asked.messages, Assistant())))
            line.conversation = RecordedConversations(connection, workspace, agent).continued_by(whole, line.at)
    for agent in list(waiting):
        record(agent)
    return steps


def _end(connection: Connection, workspace: str, endings: Sequence[Ending]) -> tuple[set[int], list[Ending]]:
    """Store outcomes. Returns the conversations that have ended, and the outcomes that found none."""
    ended: set[int] = set()
    unmatched = []
    for ending in endings:
        numbers = trail.conversations_of(connection, workspace, ending.agent, ending.scope) if ending.scope else set()
        if ending.id or not ending.scope:
            numbers |= set(_find_conversations(connection, workspace, ending.agent, ending.user, ending.id))
            if not numbers:
                unmatched.append(ending)
        _set_outcome(connection, workspace, numbers, ending.success)
        ended |= numbers
    return ended, unmatched


def _find_conversations(
    connection: Connection, workspace: str, agent: str, user: str | None, id: str | None
) -> list[int]:
    """All with this id, and of this user if one is named. Without an id, the one that the user spoke in last.

    An empty `agent` stands for any.
    """
    column = conversations.c
    query = select(column.number).where(column.workspace == workspace)
    if agent:
        query = query.where(column.agent.concat("") == agent)  # not by its index, which holds nearly every row
    if user is not None:
        query = query.where(column.user_group == user)
    if id is not None:
        return list(connection.scalars(query.where(column.given_id == id)))
    latest = query.order_by(column.updated.desc()).limit(1)
    return [] if user is None else list(connection.scalars(latest))


def _set_outcome(connection: Connection, workspace: str, numbers: Collection[int], success: bool) -> None:
    column = conversations.c
    change = update(conversations).where(column.workspace == workspace, column.number.in_(numbers))
    connection.execute(change.values(success=success))
