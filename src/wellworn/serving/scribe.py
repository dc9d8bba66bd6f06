"""Finished calls and outcomes into the store. Only the recorder's thread comes here."""

import logging
import time
from collections import Counter, OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from wellworn.errors import StoreError
from wellworn.history import kept, outcomes
from wellworn.history.scrubbing import Scrubber
from wellworn.history.stand_ins import scrubber_of
from wellworn.history.threads import Threads, count_steps
from wellworn.history.trimmed import made_whole
from wellworn.library.watch import Suspension, Watch
from wellworn.recording import erasing, trail
from wellworn.recording.alerts import announce
from wellworn.recording.checks import close_checks
from wellworn.serving.loading import Loaded
from wellworn.serving.passage import Ending, Passage
from wellworn.serving.sightings import Sighting, read_passage
from wellworn.settings import Settings
from wellworn.store import counters
from wellworn.store.database import MissingStoreError, Store

logger = logging.getLogger("wellworn")

_LOCK_WAIT = 0.5  # A fork waits for it. The recorder tries again.
_EXPIRE_EVERY = 3600.0
_SCOPES = 20_000
_OUTCOME_PATIENCE = 30.0
"""Seconds for which an outcome waits for its conversation, which another replica may still be writing."""


@dataclass(slots=True)
class _Block:
    """What is known of one `wellworn.conversation` block."""

    conversations: set[int] = field(default_factory=set)
    success: bool | None = None


class Scribe:
    def __init__(self) -> None:
        self._store: Store | None = None
        self._scrubber: Scrubber | None = None
        self._blocks: OrderedDict[tuple[str, str], _Block] = OrderedDict()
        self._waiting: list[Ending] = []
        self._expired = -_EXPIRE_EVERY
        self._logged: set[type[Exception]] = set()

    def write(self, items: Sequence[Passage | Ending], dropped: int, settings: Settings, loaded: Loaded | None) -> bool:
        """Store all or, with a `StoreError`, nothing. Returns whether the routines in service may have changed."""
        store = self._open(settings)
        sightings = []
        for passage in (item for item in items if isinstance(item, Passage)):
            try:
                sightings.append(read_passage(passage, loaded, self._scrubber))
            except Exception as error:  # One odd call must not cost the others their place.
                dropped += 1
                level = logging.DEBUG if type(error) in self._logged else logging.ERROR
                self._logged.add(type(error))
                logger.log(level, "Wellworn could not read a call, and did not record it.", exc_info=True)
        endings = [*self._waiting, *(item for item in items if isinstance(item, Ending))]
        with store.write() as connection:
            suspensions = self._take_in(connection, store.workspace, sightings)
            trail.append(connection, store.workspace, [seen.line for seen in sightings])
            if dropped:
                counters.take(connection, store.workspace, trail.DROPPED_COUNTER, dropped)
            found: dict[tuple[str, str], set[int]] = {}
            for seen in sightings:
                if seen.scope and seen.line.conversation:
                    found.setdefault((seen.line.agent, seen.scope), set()).add(seen.line.conversation)
            ended, waiting = self._end(connection, store.workspace, endings, found)
            moved = {seen.line.conversation for seen in sightings if seen.line.conversation}
            suspensions += close_checks(connection, settings, moved=moved, ended=ended)
        # Only now, since the numbers of a transaction that failed are given out again.
        self._waiting = [one for one in waiting if time.monotonic() - one.at < _OUTCOME_PATIENCE][-_SCOPES:]
        for key, numbers in found.items():
            self._block(key).conversations |= numbers
        for suspension in suspensions:
            announce(suspension, settings.webhook)
        return bool(suspensions or ended) or any(seen.checks for seen in sightings)

    def tidy(self, settings: Settings, loaded: Loaded | None) -> bool:
        """Do what depends on time alone: close the checks of idle conversations, and erase what is too old."""
        try:
            self._open(settings, create=False)
            changed = self.write((), 0, settings, loaded)
        except MissingStoreError:  # Someone has deleted it, and only a call is reason to make another.
            self.close()
            return False
        days = settings.retention_days
        if days and time.monotonic() - self._expired > min(_EXPIRE_EVERY, days * 8640):
            erasing.expire(self._open(settings))
            self._expired = time.monotonic()
        return changed

    def close(self) -> None:
        store, self._store = self._store, None
        if store is not None:
            store.close()

    def _open(self, settings: Settings, *, create: bool = True) -> Store:
        if self._store is None or self._store.settings != settings:
            self.close()
            store = Store.open(settings, create=create, timeout=_LOCK_WAIT)
            try:
                self._scrubber = scrubber_of(store)
            except StoreError:
                store.close()
                raise
            self._store = store
        return self._store

    def _take_in(self, connection: Connection, workspace: str, sightings: Sequence[Sighting]) -> list[Suspension]:
        suspensions = []
        ready: Counter[tuple[str, str, int]] = Counter()
        for seen in sightings:
            line, agent = seen.line, seen.line.agent
            if seen.ready:
                ready[agent, *seen.ready] += 1
            if seen.conversation is not None:
                whole = made_whole(connection, workspace, agent, seen.conversation)
                line.conversation = Threads(connection, workspace, agent).record(whole, line.at)
                for name, version, change in seen.changes:
                    watch = Watch(connection, workspace, agent, name, version)
                    if turns := ready.pop((agent, name, version), 0):
                        watch.count_turns(turns)
                    suspensions.append(watch.saw_change(change, line.conversation))
                for name, version, proposal, counts in seen.checks:
                    step = count_steps(whole.messages)
                    watch = Watch(connection, workspace, agent, name, version)
                    watch.open_check(line.conversation, step, proposal, counts=counts)
            if seen.served_ids:
                kept.attribute(connection, workspace, seen.served_ids, line.user_group, line.conversation)
        for key, turns in ready.items():
            Watch(connection, workspace, *key).count_turns(turns)
        return [one for one in suspensions if one is not None]

    def _end(
        self, connection: Connection, workspace: str, endings: Sequence[Ending], found: dict[tuple[str, str], set[int]]
    ) -> tuple[set[int], list[Ending]]:
        """Store outcomes. Returns the conversations that have ended, and the outcomes that found none."""
        ended: set[int] = set()
        waiting = []
        for key, numbers in found.items():  # A stream may end after its block's outcome was given.
            if key in self._blocks and (success := self._blocks[key].success) is not None:
                outcomes.set_outcome(connection, workspace, numbers, success)
        for ending in endings:
            caller, numbers = ending.caller, set()
            if caller.scope:
                block = self._block((caller.agent, caller.scope))
                block.success = ending.success
                numbers = block.conversations | found.get((caller.agent, caller.scope), set())
            if caller.conversation or not caller.scope:
                names = [caller.user, caller.conversation]
                user, given_id = self._scrubber.value(names) if self._scrubber else names
                numbers |= set(outcomes.find_conversations(connection, workspace, caller.agent, user, given_id))
                if not numbers:
                    waiting.append(ending)
            outcomes.set_outcome(connection, workspace, numbers, ending.success)
            ended |= numbers
        return ended, waiting

    def _block(self, key: tuple[str, str]) -> _Block:
        block = self._blocks[key] = self._blocks.pop(key, _Block())
        if len(self._blocks) > _SCOPES:
            self._blocks.popitem(last=False)
        return block
