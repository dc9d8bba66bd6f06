"""What Wellworn keeps for the life of a process must not reach from one test into the next."""

import logging
import os
import signal
import sys
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from wellworn.serving import loop


@contextmanager
def process_restored():
    """Ends the loops that the block started, and puts back the environment, logging, signals and the import path."""
    with ExitStack() as stack:
        stack.callback(_restore_environment, dict(os.environ))
        stack.enter_context(patch.object(sys, "path", list(sys.path)))
        for logger in (logging.getLogger(), logging.getLogger("wellworn")):
            stack.callback(logger.setLevel, logger.level)
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.getsignal(number))
        stack.callback(_close_loops, set(loop._shared))
        yield


def _restore_environment(before):
    """Without emptying it meanwhile, since the server of a module's fixture goes on reading it."""
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before.items() - os.environ.items())


def _close_loops(kept):
    """A loop polls its store and logs for as long as it is open, and hears of outcomes that name no home."""
    for home in set(loop._shared) - kept:
        if not (left := loop._shared.pop(home)).closed:
            left.close()
