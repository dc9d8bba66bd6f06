"""Keeps Python's collector from going through the analysed history again and again while routines are proved."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_SELDOM = 1_000
"""Collections of the middle generation between two full ones. Python's own figure is 10."""
_in_charge = threading.Lock()
_may_freeze = ContextVar("may_freeze", default=False)


@contextmanager
def sweeping() -> Iterator[None]:
    """Leaves the collector as it was. It is not touched if the application has frozen objects of its own."""
    if gc.get_freeze_count() or not _in_charge.acquire(blocking=False):
        yield
        return
    token, usual = _may_freeze.set(True), gc.get_threshold()
    try:
        gc.set_threshold(*usual[:2], max(usual[2], _SELDOM))
        yield
    finally:
        gc.set_threshold(*usual)
        gc.unfreeze()
        _may_freeze.reset(token)
        _in_charge.release()


def sweep() -> None:
    """Free the garbage. What is left is passed over by the collector until `sweeping` ends."""
    gc.collect()
    if _may_freeze.get():
        gc.freeze()
