"""`wellworn.conversation`: who the calls inside a `with` block are for, and how it ended."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Protocol

from wellworn.serving.calls import Caller, Mode


class TakesOutcomes(Protocol):
    def outcome(self, caller: Caller, success: bool) -> None: ...


class ConversationScope:
    """The calls of one `with` block."""

    def __init__(self, user: str | None, id: str | None) -> None:
        self.user = user
        self.id = id
        self._token = secrets.token_hex(8)
        self._called: dict[tuple[TakesOutcomes, str], Caller] = {}

    def outcome(self, success: bool) -> None:
        """Say whether the conversation went well, inside the block or after it. A failed one teaches no writes."""
        if not isinstance(success, bool):
            raise TypeError(f"success must be True or False, but is {success!r}.")
        called = self._called.copy()
        for (loop, _), caller in called.items():
            loop.outcome(caller, success)
        if not called and (self.user or self.id):  # An outcome often comes later, in a block of its own.
            from wellworn.serving.loop import report_everywhere

            report_everywhere(self.user, self.id, success)


_current: ContextVar[ConversationScope | None] = ContextVar("wellworn.conversation", default=None)


@contextmanager
def conversation(user: str | int | None = None, id: str | int | None = None) -> Iterator[ConversationScope]:
    """Name the user, the conversation or both for the calls that wrapped clients make inside the block.

    Tasks started in the block inherit it. Threads do so only through `contextvars.copy_context`.
    """
    scope = ConversationScope(label("user", user), label("id", id))
    token = _current.set(scope)
    try:
        yield scope
    finally:
        with suppress(ValueError):  # A generator may be closed in another context than the one that it began in.
            _current.reset(token)


def current_scope() -> ConversationScope | None:
    """The `conversation` block around the caller, if there is one."""
    return _current.get()


def current_caller(agent: str, mode: Mode | None, loop: TakesOutcomes) -> Caller:
    """Who is calling now. The block around the call, if there is one, will report its outcome to `loop`."""
    scope = _current.get()
    if scope is None:
        return Caller(agent, mode=mode)
    caller = scope._called[loop, agent] = Caller(agent, scope.user, scope.id, mode, scope._token)
    return caller


def label(name: str, value: object) -> str | None:
    """A user's or a conversation's id as text."""
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise TypeError(f"{name} must be text or a whole number, but is a {type(value).__name__}.")
    return None if value is None else str(value) or None
