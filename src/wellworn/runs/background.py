"""Waiting, from ordinary code and for a limited time, on a coroutine or on a function in another thread."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from wellworn.runs.tools import UnknownOutcomeError

Value = TypeVar("Value")

_STARTING = threading.Lock()
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def submit(coroutine: Coroutine[Any, Any, Value]) -> Future[Value]:
    """Start a coroutine on the one loop that all async tools share, so that their clients last from call to call."""
    with _STARTING:
        if (loop := _loops.get(os.getpid())) is None:  # a fork has no threads of its parent's
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="wellworn-tools", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, loop)


def in_thread(function: Callable[[], Value]) -> Future[Value]:
    """Start a function in a thread that does not keep the process alive, since Python cannot stop one."""
    future: Future[Value] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), name="wellworn-tool", daemon=True).start()
    return future


def result_within(future: Future[Value], timeout: float | None) -> Value:
    """The result, or `UnknownOutcomeError` when time is up. A coroutine is then cancelled."""
    try:
        if not wait([future], timeout and min(timeout, threading.TIMEOUT_MAX)).done:
            raise UnknownOutcomeError(f"no result came within {timeout:g} s")
        if future.cancelled():
            raise UnknownOutcomeError("it was cancelled")
        return future.result()
    finally:
        future.cancel()
