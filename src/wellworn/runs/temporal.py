"""Runs on many machines: workers that share one store, and take their turns from a Temporal task queue."""

import asyncio
import json
import logging
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy import select
from temporalio import activity
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ApplicationError, TemporalError
from temporalio.worker import Worker

from wellworn.errors import RunError, StoreError
from wellworn.runs import leases, tools
from wellworn.runs.driver import Builtin, Runner, hold
from wellworn.runs.journal import BusyError
from wellworn.runs.toolbox import HOME_FILE, ToolBox, Tools
from wellworn.runs.workflow import ACTIVITY, HEARTBEAT_SECONDS, NAME, WAKE, RunWorkflow
from wellworn.store.database import Store
from wellworn.store.tables import runs

_DEFAULT_ADDRESS = "localhost:7233"
_WAKING_SECONDS = 10
_SWEEP_SECONDS = 5

_log = logging.getLogger(__name__)
_clients: dict[tuple[object, ...], Client] = {}


def wake(workspace: str, run: str, queue: str) -> None:
    """Have a worker take a run up now. If Temporal is not configured or not reached, one finds it in the store."""

    async def waking(options: dict[str, Any]) -> None:
        key = (asyncio.get_running_loop(), options["target_host"], options.get("namespace"), options.get("api_key"))
        _clients[key] = _clients.get(key) or await Client.connect(**options)
        await _start(_clients[key], workspace, run, queue, start_signal=WAKE)

    try:
        if (options := dict(ClientConfig.load_client_connect_config())).get("target_host"):
            tools.result_within(tools.submit(waking(options)), _WAKING_SECONDS)
    except Exception as error:
        _log.warning("Temporal was not told of the run %s, so it waits until a worker finds it: %s", run, error)


async def _start(client: Client, workspace: str, run: str, queue: str, **options: Any) -> None:
    await client.start_workflow(
        NAME,
        args=[workspace, run],
        id=f"wellworn/{json.dumps(workspace)[1:-1]}/{run}",
        task_queue=queue,
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        **options,
    )


class RunWorker:
    """Runs whatever is put in one queue, for every agent and workspace of a store."""

    def __init__(self, store: Store, queue: str, tools: Tools, builtin: Builtin, *, concurrency: int = 8) -> None:
        self._store, self._queue, self._builtin, self._concurrency = store, queue, builtin, concurrency
        self._box = ToolBox(tools)
        if (registered := store.settings.home / HOME_FILE).exists():
            self._box.load(registered)
        self._threads = ThreadPoolExecutor(concurrency, "wellworn-run")
        self._stopping = threading.Event()

    def serve(self, address: str | None = None, on_change: Callable[[str], object] = _log.info) -> None:
        """Work until SIGINT or SIGTERM. Calls that are under way then finish, and their runs go to other workers."""
        with self._box, self._threads:
            asyncio.run(self._serve(address, on_change))

    async def _serve(self, address: str | None, on_change: Callable[[str], object]) -> None:
        try:
            options: dict[str, Any] = dict(ClientConfig.load_client_connect_config())
            address = options["target_host"] = address or options.get("target_host") or _DEFAULT_ADDRESS
            client = await Client.connect(**options)
        except (RuntimeError, ValueError) as error:
            advice = "Start it, or name it with --address or TEMPORAL_ADDRESS."
            raise RunError(f"Temporal cannot be reached at {address}. {advice} ({error})") from error
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # on Windows
                asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        worker = Worker(
            client,
            task_queue=self._queue,
            workflows=[RunWorkflow],
            activities=[self._advance],
            max_concurrent_activities=self._concurrency,
            max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT_SECONDS),
            max_cached_workflows=0,  # or a dead worker's workflows would first wait for it to come back
        )
        async with worker:
            on_change(f'Working on the queue "{self._queue}" at {address}.')
            while not stopped.is_set():
                await self._sweep(client)
                with suppress(TimeoutError):
                    await asyncio.wait_for(stopped.wait(), _SWEEP_SECONDS)
            self._stopping.set()
            on_change("Stopping, once the calls that are under way have finished.")

    async def _sweep(self, client: Client) -> None:
        """Start the workflows of runs that Temporal was never told of."""
        try:
            for workspace, run in await asyncio.to_thread(self._unattended):
                await _start(client, workspace, run, self._queue)
        except (StoreError, TemporalError) as error:
            _log.warning("The queue could not be brought up to date, and will be tried again: %s", error)

    def _unattended(self) -> list[tuple[str, str]]:
        query = select(runs.c.workspace, runs.c.id, runs.c.holder, runs.c.held_until)
        query = query.where(runs.c.status == "running", runs.c.queue == self._queue).order_by(runs.c.updated).limit(500)
        with self._store.read() as connection:
            rows = connection.execute(query).all()
        return [(row.workspace, row.id) for row in rows if not leases.is_held(row.holder, row.held_until)]

    @activity.defn(name=ACTIVITY)
    async def _advance(self, workspace: str, run: str) -> str:
        working = asyncio.wrap_future(self._threads.submit(self._take_on, self._store.of(workspace), run))
        while not working.done():
            activity.heartbeat()
            try:
                await asyncio.wait([working], timeout=HEARTBEAT_SECONDS)
            except asyncio.CancelledError:  # A call cannot be taken back, so its outcome is awaited and journaled.
                continue
        return working.result()

    def _take_on(self, store: Store, run: str) -> str:
        try:
            with hold(store, None, run) as journal:
                if journal.record.row.status == "running":
                    builtin = partial(self._builtin, store, journal.record.row.agent)
                    with Runner(store, self._box, stopping=self._stopping.is_set, builtin=builtin) as runner:
                        runner.proceed(journal)
        except BusyError as error:
            raise ApplicationError(str(error), type="Busy") from None
        except RunError as error:  # it was cancelled or erased, or it is another worker's now
            _log.info("%s", error)
        with store.read() as connection:
            query = select(runs.c.status).where(runs.c.workspace == store.workspace, runs.c.id == run)
            return str(connection.scalar(query) or "erased")
