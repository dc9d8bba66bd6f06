"""Each form takes effect once, however often it is sent and to whichever replica."""

import time
from collections.abc import Callable

from wellworn.access.keys import digest
from wellworn.server.dashboard.visit import FormResult
from wellworn.store import notes
from wellworn.store.database import Store

_KIND = "form"
_KEPT = 24 * 3600
_PATIENCE = 30.0
_LOOK_EVERY = 0.05


def once(store: Store, sending: str, act: Callable[[], FormResult], meanwhile: FormResult) -> FormResult:
    """Act, or else lead to where the same `sending` led before. One that was refused does not count.

    If the first is still at work after a while, the visitor is led to `meanwhile`.
    """
    name, deadline = digest(sending), time.monotonic() + _PATIENCE

    def note(value: str | None) -> None:
        with store.write() as connection:
            notes.write_expiring(connection, store.workspace, _KIND, name, value, time.time() + _KEPT)

    while True:
        with store.write() as connection:
            if (address := notes.read_expiring(connection, store.workspace, _KIND, name)) is None:
                notes.write_expiring(connection, store.workspace, _KIND, name, "", time.time() + _KEPT)
                break
        if address or time.monotonic() > deadline:
            return FormResult(address) if address else meanwhile
        time.sleep(_LOOK_EVERY)
    try:
        done = act()
    except Exception:
        note(None)
        raise
    note(done.url)
    return done
