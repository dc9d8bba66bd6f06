"""`Threads`: the state of each piece of work, for one agent and one user."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import func, select, update

from wellworn.errors import ThreadError
from wellworn.memory.threads import compaction, contents, pruning
from wellworn.memory.threads.compaction import Summarizer
from wellworn.memory.threads.contents import MESSAGES, STATE
from wellworn.memory.threads.pieces import cut
from wellworn.memory.threads.records import (
    JSON,
    Checkpoint,
    Compaction,
    Pruned,
    Thread,
    ThreadSnapshot,
    checked_lifetime,
    checked_name,
    checked_number,
    decode,
    encode_messages,
    encode_state,
)
from wellworn.memory.threads.rows import OWN, AnyRow, Held, ThreadRows, require_kind
from wellworn.memory.threads.tokens import Counter, estimate
from wellworn.messages.model import Json, JsonObject
from wellworn.store.database import Store
from wellworn.store.tables import thread_checkpoints, thread_writes, threads


class Threads:
    """One user's threads, or those of no user. Nothing in a thread becomes a fact by itself."""

    def __init__(self, store: Store, agent: str, *, user: str | None = None) -> None:
        self._store = store
        self._thread_rows = ThreadRows(store.workspace, agent, user)

    def save(
        self,
        thread: str,
        messages: Sequence[Json] | None = None,
        *,
        state: Mapping[str, Json] | None = None,
        label: str | None = None,
        after: int | None = None,
        expires_in: timedelta | None = None,
    ) -> Checkpoint:
        """Add a checkpoint with these messages and this state. What is left out stays as it was.

        With `after`, it is refused unless that is still the latest checkpoint (0 for a new thread).
        With `expires_in`, the thread expires once it has not been saved or resumed for that long.
        """
        changed = {} if messages is None else {MESSAGES: cut(encode_messages(messages))}
        changed |= {} if state is None else {STATE: cut(encode_state(state))}
        lifetime, label = checked_lifetime(expires_in), _checked_label(label)
        with self._store.write() as connection:
            held = self._thread_rows.open(connection, thread, OWN)
            parent = contents.latest(held)
            contents.require_latest(held, parent, after)
            return contents.add(held, parent, changed, None if messages is None else len(messages), label, lifetime)

    def append(
        self,
        thread: str,
        messages: Sequence[Json] = (),
        *,
        state: Mapping[str, Json] | None = None,
        label: str | None = None,
        after: int | None = None,
        expires_in: timedelta | None = None,
    ) -> Checkpoint:
        """Like `save`, but add these messages to the thread's, and these keys to its state. No other write is lost."""
        added = encode_messages(messages)
        updates = {} if state is None else decode(JSON, encode_state(state))
        lifetime, label = checked_lifetime(expires_in), _checked_label(label)
        with self._store.write() as connection:
            held = self._thread_rows.open(connection, thread, OWN)
            parent = contents.latest(held)
            contents.require_latest(held, parent, after)
            count, changed = parent.message_count if parent else 0, {}
            if messages:
                before = contents.stored(held, parent, MESSAGES, b"[]")
                changed[MESSAGES] = cut(before[:-1] + b"," + added[1:] if count else added)
            if updates:
                changed[STATE] = cut(encode_state(decode(JSON, contents.stored(held, parent, STATE, b"{}")) | updates))
            return contents.add(held, parent, changed, count + len(messages), label, lifetime)

    def pop(self, thread: str) -> JsonObject | None:
        """Add a checkpoint without the latest message, and return that message. None if there is none."""
        with self._store.write() as connection:
            if (held := self._thread_rows.find(connection, thread)) is None:
                return None
            require_kind(held, OWN)
            parent = contents.latest(held)
            if not (messages := decode(JSON, contents.stored(held, parent, MESSAGES, b"[]"))):
                return None
            last: JsonObject = messages.pop()
            contents.add(held, parent, {MESSAGES: cut(encode_messages(messages))}, len(messages), None)
            return last

    def messages(self, thread: str) -> builtins.list[JsonObject]:
        """The latest messages. A thread that has not been started, or has expired, has none."""
        with self._store.read() as connection:
            held = self._thread_rows.find(connection, thread)
            row = contents.latest(held) if held else None
            return contents.snapshot(held, row).messages if held and row else []

    def list(self, *, limit: int = 50, offset: int = 0) -> builtins.list[Thread]:
        """The threads, the last saved first."""
        column, inner = threads.c, thread_checkpoints.c
        count = select(func.count()).where(inner.workspace == column.workspace, inner.thread == column.number)
        shown = (column.created, column.updated, column.expires, column.forked_from, column.forked_at)
        query = select(column.name, column.kind, count.scalar_subquery(), *shown).where(self._thread_rows.visible())
        query = query.order_by(column.updated.desc(), column.number.desc())
        query = query.limit(checked_number(limit, "limit")).offset(checked_number(offset, "offset", least=0))
        with self._store.read() as connection:
            return [Thread(*row) for row in connection.execute(query)]

    def checkpoints(self, thread: str, *, limit: int = 50, before: int | None = None) -> builtins.list[Checkpoint]:
        """A thread's checkpoints, newest first. For the next page, give the last one's number as `before`."""
        number = thread_checkpoints.c.number
        query = select(thread_checkpoints).order_by(number.desc()).limit(checked_number(limit, "limit"))
        if before is not None:
            query = query.where(number < checked_number(before, "before"))
        with self._store.read() as connection:
            rows = connection.execute(
                query.where(self._thread_rows.require(connection, thread).owns(thread_checkpoints))
            )
            return [contents.described(thread, row) for row in rows.mappings()]

    def get(self, thread: str, checkpoint: int | None = None) -> ThreadSnapshot:
        """What a checkpoint holds; by default, the latest. Nothing changes."""
        with self._store.read() as connection:
            held = self._thread_rows.require(connection, thread)
            return contents.snapshot(held, contents.chosen(held, checkpoint))

    def resume(self, thread: str, checkpoint: int | None = None, *, by: str | None = None) -> ThreadSnapshot:
        """Take the work up again, and put off its expiry.

        An earlier checkpoint is saved again as the latest. Those in between stay readable.
        """
        with self._store.write() as connection:
            held = self._thread_rows.require(connection, thread)
            row = contents.chosen(held, checkpoint)
            if row.number == contents.chosen(held, None).number:
                held.renew(held.row.lifetime)
                return contents.snapshot(held, row)
            require_kind(held, OWN)
            added = contents.add(held, row, {}, None, f"resumed from {row.number}")
            held.record("threads.resume", by, checkpoint=row.number)
            return contents.snapshot(held, contents.chosen(held, added.number))

    def fork(self, thread: str, new: str, checkpoint: int | None = None) -> ThreadSnapshot:
        """Start the thread `new` as a copy of this one, up to a checkpoint. Neither affects the other afterwards."""
        with self._store.write() as connection:
            held = self._thread_rows.require(connection, thread)
            row = contents.chosen(held, checkpoint)
            return contents.snapshot(fork(self._thread_rows, held, new, row), row)

    def expire(self, thread: str, expires_in: timedelta | None, *, by: str | None = None) -> None:
        """Let the thread expire once it has been unused for that long, counted from now. None keeps it for good."""
        lifetime = checked_lifetime(expires_in)
        with self._store.write() as connection:
            held = self._thread_rows.require(connection, thread)
            held.renew(lifetime)
            held.record("threads.expire", by, seconds=lifetime)

    def delete(self, thread: str, *, by: str | None = None) -> bool:
        """Delete a thread with all its checkpoints. False if there was none."""
        with self._store.write() as connection:
            if held := self._thread_rows.find(connection, thread):
                held.delete()
                held.record("threads.delete", by)
            return held is not None

    def prune(
        self,
        thread: str | None = None,
        *,
        keep: int | None = None,
        originals: bool = False,
        all_users: bool = False,
        by: str | None = None,
    ) -> Pruned:
        """Delete the workspace's expired threads and, with `keep`, all but that many checkpoints of each thread.

        `keep` applies to one `thread`, to this user's, or with `all_users` to all of the agent's. What a compaction
        was made of stays, unless `originals` is set.
        """
        if keep is None and (thread is not None or originals or all_users):
            raise ThreadError("Say how many checkpoints to keep.")
        which = self._thread_rows.of_every_user() if all_users else self._thread_rows.mine()
        if thread is not None:
            with self._store.read() as connection:
                which &= threads.c.number == self._thread_rows.require(connection, thread).row.number
        return pruning.prune(self._store, which, keep, originals=originals, by=by)

    def compact(
        self,
        thread: str,
        budget: int,
        *,
        summarize: Summarizer | None = None,
        count_tokens: Counter = estimate,
        infer: bool = True,
        save: bool = True,
    ) -> Compaction:
        """Fit the latest messages into `budget` tokens, by the policy in docs/threads.md, and save them.

        `summarize` takes a prompt and returns a model's answer. Without `infer`, the notes come from the state
        alone. Without `save`, the thread stays as it is.
        """
        original = self.get(thread)
        effects = self._store.settings.effects
        done = compaction.compact(
            original.messages, original.state, budget, effects, count_tokens, summarize, infer=infer
        )
        done = replace(done, original=original.number)
        if not save or not done.dropped:
            return done
        changed = {MESSAGES: cut(encode_messages(done.messages))}
        with self._store.write() as connection:
            held = self._thread_rows.require(connection, thread)
            require_kind(held, OWN)
            parent = contents.latest(held)
            contents.require_latest(held, parent, original.number)
            itself = held.owns(thread_checkpoints) & (thread_checkpoints.c.number == original.number)
            connection.execute(update(thread_checkpoints).where(itself).values(original=True))
            label = f"compacted from {original.number}: {len(done.dropped)} messages dropped"
            return replace(done, checkpoint=contents.add(held, parent, changed, len(done.messages), label).number)


def _checked_label(label: str | None) -> str | None:
    return None if label is None else checked_name(label, "A label")


def fork(thread_rows: ThreadRows, source: Held, name: str, at: AnyRow) -> Held:
    if at.namespace:
        raise ThreadError(f"Checkpoint {at.number} is a subgraph's. Fork at one of the graph's own.")
    if at.number == contents.chosen(source, None).number:
        return thread_rows.copy(source, name, source.row.latest)
    copy = thread_rows.copy(source, name, at.number)
    # What tasks wrote from that checkpoint on belongs to the way that the fork does not take.
    written = select(thread_writes.c.namespace, thread_writes.c.key).where(copy.owns(thread_writes))
    earlier = {(row.namespace, row.key) for row in pruning.newest_first(copy) if row.number < at.number}
    pruning.remove_writes(copy, {(row.namespace, row.key) for row in copy.connection.execute(written)} - earlier)
    pruning.sweep(copy)
    return copy
