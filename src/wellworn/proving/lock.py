"""One learner at a time, a server's included. Of two, the slower would undo what the other had decided."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from time import sleep
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wellworn.store.database import Store

_LOOK_EVERY = 0.25


@contextmanager
def in_turn(store: "Store", waiting: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Wait until no other process is learning. `waiting` is called once if one is."""
    for attempt in count():
        with store.alone("learning") as alone:
            if alone:
                yield
                return
        if not attempt:
            waiting()
        sleep(_LOOK_EVERY)
