"""Keeps Python's collector from going through the analysed history again and again while routines are proved."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_may_freeze = ContextVar("may_freeze", default=False)


@contextmanager
def sweeping() -> Iterator[None]:
    """Leaves the collector as it was. Nothing is frozen where the application has frozen objects of its own."""
    token = _may_freeze.set(not gc.get_freeze_count())
    try:
        yield
    finally:
        if _may_freeze.get():
            gc.unfreeze()
        _may_freeze.reset(token)


def sweep() -> None:
    """Free the garbage. What is left is passed over by the collector until `sweeping` ends."""
    gc.collect()
    if _may_freeze.get():
        gc.freeze()
