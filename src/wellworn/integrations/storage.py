"""Where a framework's adapter keeps its data, and for whom."""

from collections.abc import Callable
from typing import TypeAlias

from wellworn.api import Wellworn
from wellworn.memory.threads.rows import ThreadRows
from wellworn.memory.threads.threads import Threads
from wellworn.serving.conversation import current_scope, label

GivenUser: TypeAlias = str | int | Callable[[], str | int | None] | None
"""A user's id, or a function that gives the id of whoever is being served now."""


def conversation_user() -> str | None:
    """The user that the surrounding `wellworn.conversation` block names."""
    scope = current_scope()
    return scope.user if scope else None


class AdapterStorage:
    def __init__(self, ww: Wellworn | None, user: GivenUser) -> None:
        if ww is not None and not isinstance(ww, Wellworn):
            raise TypeError(f"ww must be a Wellworn, as in Wellworn(home), but is a {type(ww).__name__}.")
        if not callable(user):
            label("user", user)
        self._ww = ww or Wellworn()
        self._user = user
        self.store = self._ww._store

    def thread_rows(self) -> ThreadRows:
        user = label("user", self._user() if callable(self._user) else self._user)
        return ThreadRows(self.store.workspace, self._ww._agent, user)

    def threads(self) -> Threads:
        return self._ww.threads(self.thread_rows().user)
