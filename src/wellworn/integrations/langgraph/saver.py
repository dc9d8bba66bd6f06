"""The LangGraph checkpointer."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from sqlalchemy import Connection, Select, select

from wellworn.api import Wellworn
from wellworn.errors import ThreadError
from wellworn.integrations.langgraph import checkpoints
from wellworn.integrations.storage import AdapterStorage, GivenUser, conversation_user
from wellworn.memory.threads import pruning
from wellworn.memory.threads.records import checked_lifetime
from wellworn.memory.threads.rows import LANGGRAPH, Held, ThreadRows, require_kind
from wellworn.store.tables import thread_checkpoints, threads

_log = logging.getLogger(__name__)


class WellwornSaver(BaseCheckpointSaver[int]):
    """Keeps a graph's checkpoints as Wellworn threads, for `invoke` and `ainvoke` alike.

    Threads belong to `user`; by default, to the user of the `wellworn.conversation` block around each call.
    With `expires_in`, a thread expires once it has not been saved for that long.
    """

    def __init__(
        self,
        ww: Wellworn | None = None,
        *,
        user: GivenUser = None,
        expires_in: timedelta | None = None,
        serde: SerializerProtocol | None = None,
    ) -> None:
        super().__init__(serde=serde)
        self._lifetime = checked_lifetime(expires_in)
        self._keeper = AdapterStorage(ww, conversation_user if user is None else user)
        self._warned = False

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread, namespace, key = _place(config)
        self._warn_of_unheeded_user(config)
        with self._keeper.store.read() as connection:
            held = self._find(connection, thread)
            row = checkpoints.find(held, namespace, key) if held else None
            return checkpoints.checkpoint_tuple(self.serde, held, row) if held and row else None

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        column, thread_rows = thread_checkpoints.c, self._keeper.thread_rows()
        query = _checkpoints(thread_rows).order_by(column.key.desc())
        wanted = (config or {}).get("configurable", {})
        for name, field in (("thread_id", threads.c.name), ("checkpoint_ns", column.namespace)):
            if wanted.get(name) is not None:
                query = query.where(field == str(wanted[name]))
        if key := wanted.get("checkpoint_id"):
            query = query.where(column.key == key)
        if key := (before or {}).get("configurable", {}).get("checkpoint_id"):
            query = query.where(column.key < key)
        with self._keeper.store.read() as connection:
            places = connection.execute(query if filter or limit is None else query.limit(max(limit, 0))).all()
        return self._each(thread_rows, places, filter, len(places) if limit is None else limit)

    def _each(
        self, thread_rows: ThreadRows, places: Sequence[Any], filter: dict[str, Any] | None, limit: int
    ) -> Iterator[CheckpointTuple]:
        """One at a time, with no transaction open while the caller has it."""
        for thread, namespace, key in places:
            if limit <= 0:
                return
            with self._keeper.store.read() as connection:
                held = thread_rows.find(connection, thread)
                row = checkpoints.find(held, namespace, key) if held else None
                if not held or not row or (filter and not checkpoints.matches(self.serde, held, row, filter)):
                    continue
                found = checkpoints.checkpoint_tuple(self.serde, held, row)
            limit -= 1
            yield found

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace, parent = _place(config)
        draft = checkpoints.NewCheckpoint(
            self.serde, checkpoint, get_checkpoint_metadata(config, metadata), new_versions
        )
        thread_rows = self._keeper.thread_rows()
        with self._keeper.store.write() as connection:
            draft.save(
                thread_rows.open(connection, thread, LANGGRAPH, self._lifetime), namespace, parent, self._lifetime
            )
        return checkpoints.config_of(config["configurable"]["thread_id"], namespace, checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        thread, namespace, _ = _place(config)
        encoded = [(channel, checkpoints.encoded(self.serde, value)) for channel, value in writes]
        thread_rows = self._keeper.thread_rows()
        with self._keeper.store.write() as connection:
            held = thread_rows.open(connection, thread, LANGGRAPH, self._lifetime)
            checkpoints.save_writes(
                held, namespace, config["configurable"]["checkpoint_id"], task_id, task_path, encoded
            )

    def get_delta_channel_history(self, *, config: RunnableConfig, channels: Sequence[str]) -> Mapping[str, Any]:
        thread, namespace, key = _place(config)
        with self._keeper.store.read() as connection:
            if (held := self._find(connection, thread)) and (row := checkpoints.find(held, namespace, key)):
                return checkpoints.delta_history(self.serde, held, row, channels)
        return {channel: {"writes": []} for channel in channels}

    def delete_thread(self, thread_id: str) -> None:
        self._keeper.threads().delete(str(thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Refused if a later checkpoint rebuilds a `DeltaChannel` from what these runs wrote."""
        thread_rows, runs = self._keeper.thread_rows(), set(map(str, run_ids))
        with self._keeper.store.write() as connection:
            places = connection.execute(_checkpoints(thread_rows).where(thread_checkpoints.c.run.in_(runs))).all()
            for thread in {place.name for place in places}:
                pruning.remove_runs(thread_rows.require(connection, thread), runs)

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        with self._keeper.store.write() as connection:
            if held := self._find(connection, str(source_thread_id)):
                self._keeper.thread_rows().copy(held, str(target_thread_id), held.row.latest)

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """`keep_latest` also keeps the ancestors that a `DeltaChannel` is rebuilt from."""
        if strategy not in ("keep_latest", "delete"):
            raise ThreadError(f'strategy must be "keep_latest" or "delete", but is {strategy!r}.')
        if isinstance(thread_ids, str):
            raise ThreadError("thread_ids must be a list of ids, but is one id.")
        kept = self._keeper.threads()
        for thread in map(str, thread_ids):
            if strategy == "delete":
                kept.delete(thread)
                continue
            with self._keeper.store.write() as connection:
                if held := self._find(connection, thread):
                    pruning.keep_newest(held, 1, originals=True, by=None)

    def _warn_of_unheeded_user(self, config: RunnableConfig) -> None:
        """The config cannot name the user, since LangGraph drops it on the way to a subgraph's state and to deletes."""
        if not self._warned and config["configurable"].get("user_id") and self._keeper.thread_rows().user is None:
            self._warned = True
            _log.warning(
                "The config has a user_id, but this thread belongs to no user: anyone with its thread_id shares it, "
                "and forgetting a user will not erase it. Call the graph within `wellworn.conversation(user=...)`."
            )

    def _find(self, connection: Connection, thread: str) -> Held | None:
        if held := self._keeper.thread_rows().find(connection, thread):
            require_kind(held, LANGGRAPH)
        return held

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        listed = await asyncio.to_thread(self.list, config, filter=filter, before=before, limit=limit)
        while found := await asyncio.to_thread(next, listed, None):
            yield found

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await asyncio.to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def aget_delta_channel_history(self, *, config: RunnableConfig, channels: Sequence[str]) -> Mapping[str, Any]:
        return await asyncio.to_thread(self.get_delta_channel_history, config=config, channels=channels)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await asyncio.to_thread(self.delete_for_runs, run_ids)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await asyncio.to_thread(self.copy_thread, source_thread_id, target_thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await asyncio.to_thread(self.prune, thread_ids, strategy=strategy)


def _place(config: RunnableConfig) -> tuple[str, str, str | None]:
    """The thread, namespace and checkpoint that a config names."""
    given = config.get("configurable", {})
    if given.get("thread_id") is None:
        raise ThreadError('Name the thread, as in config={"configurable": {"thread_id": "t1"}}.')
    return str(given["thread_id"]), given.get("checkpoint_ns") or "", given.get("checkpoint_id")


def _checkpoints(thread_rows: ThreadRows) -> Select[Any]:
    column = thread_checkpoints.c
    query = select(threads.c.name, column.namespace, column.key).join_from(threads, thread_checkpoints)
    return query.where(thread_rows.visible(), threads.c.kind == LANGGRAPH)
