"""`@wellworn.tool`, and what every tool that a run can call has in common."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from wellworn.messages.effects import Effect
from wellworn.messages.model import Json, JsonObject, Tool

KEY = "idempotency_key"
"""A tool with an argument of this name promises that calls with the same key take effect once."""

_MARK = "__wellworn_tool__"

Function = TypeVar("Function", bound=Callable[..., Any])


Value = TypeVar("Value")

_STARTING = threading.Lock()
_loops: dict[int, asyncio.AbstractEventLoop] = {}


class CallError(Exception):
    """A call failed, and is known to have. The text is the cause."""


class NotCalledError(CallError):
    """A call was refused before it reached the tool, and would be again."""


class UnreachedError(CallError):
    """The tool could not be reached, so nothing happened, and it may be there in a moment."""


class UnknownOutcomeError(CallError):
    """A call was begun and did not come back, so it may or may not have taken effect."""


@dataclass(frozen=True, slots=True)
class Runnable:
    """A tool with the means to call it."""

    spec: Tool
    call: Callable[[JsonObject, float | None], Json]
    """Takes the arguments and a timeout in seconds. Gives JSON, or raises a `CallError`."""
    timeout: float | None = None
    retries: int | None = None
    secrets: frozenset[str] = frozenset()
    """The arguments, and the keys of the result, whose values no receipt may show."""
    preview: Callable[[JsonObject], str | None] | None = None
    """What a dry run shows in place of a call, or None if the call is to be made. It may raise a `CallError`."""

    @property
    def keyed(self) -> bool:
        return KEY in (self.spec.parameters.get("properties") or ())


@dataclass(frozen=True, slots=True)
class Marking:
    """What `@wellworn.tool` was told."""

    name: str
    effect: Effect | None = None
    timeout: float | None = None
    retries: int | None = None
    secrets: frozenset[str] = frozenset()
    parse: bool = True


@overload
def tool(function: Function, /) -> Function: ...


@overload
def tool(
    *,
    effect: Effect | None = None,
    name: str | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    secrets: Iterable[str] = (),
    parse: bool = True,
) -> Callable[[Function], Function]: ...


def tool(
    function: Function | None = None,
    /,
    *,
    effect: Effect | None = None,
    name: str | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    secrets: Iterable[str] = (),
    parse: bool = True,
) -> Function | Callable[[Function], Function]:
    """Mark a function, sync or async, as a tool that routines can call. The function itself is left as it is.

    Its types give the schema of its arguments. `effect` is "read" or "write"; without it, it is a write unless its
    name plainly reads. `timeout` and `retries` hold where the step gives none. `secrets` names arguments and keys of
    the result to mask in receipts. Returned text that is a JSON object or list is parsed, unless `parse` is false.
    """
    if effect not in ("read", "write", None):
        raise ValueError(f'effect must be "read" or "write", but is {effect!r}.')
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be a number of seconds above 0, but is {timeout!r}.")
    if retries is not None and (not isinstance(retries, int) or retries < 0):
        raise ValueError(f"retries must be a whole number from 0, but is {retries!r}.")
    hidden = frozenset([secrets] if isinstance(secrets, str) else secrets)

    def mark(marked: Function) -> Function:
        if not callable(marked) or not (name or hasattr(marked, "__name__")):
            raise TypeError('@wellworn.tool marks a function. Give options by name, as in tool(effect="read").')
        # A bound method takes no attributes, but shows those of its function.
        holder = getattr(marked, "__func__", marked)
        setattr(holder, _MARK, Marking(name or marked.__name__, effect, timeout, retries, hidden, parse))
        return marked

    return mark if function is None else mark(function)


def marking_of(candidate: object) -> Marking | None:
    try:
        found = getattr(candidate, _MARK, None) if callable(candidate) else None
    except Exception:  # a lazy proxy among a module's names may raise anything when it is touched
        return None
    return found if isinstance(found, Marking) else None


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
