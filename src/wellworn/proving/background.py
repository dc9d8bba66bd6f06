"""The process in which the server learns: `python -m wellworn.proving.background HOME`. It ends when its input does."""

import logging
import os
import signal
import sys
import threading

from wellworn.errors import StoreError, WellwornError
from wellworn.library.backlog import due_agents, note_attempt
from wellworn.settings import load_settings
from wellworn.store.database import Store

logger = logging.getLogger("wellworn")


def relearn(store: Store) -> list[str]:
    """Learn each agent that has enough new history, unless another process is at it. No write is made live."""
    learned = []
    with store.alone("learning") as alone:
        for agent, through in (due_agents(store) if alone else {}).items():
            from wellworn.proving.pipeline import Course

            try:
                report = Course(store, agent).learn()
            except StoreError:  # It may well pass, so this does not count as an attempt.
                raise
            except Exception:  # The other agents still get their turn.
                logger.exception("Wellworn could not learn the agent %r.", agent)
            else:
                live = sum(one.state == "live" for one in report.routines)
                logger.info(
                    "Learned the agent %r from %d conversations. Live routines: %d.", agent, report.conversations, live
                )
                learned.append(agent)
            note_attempt(store, agent, through)
    return learned


def _end_with_input() -> None:
    while os.read(0, 1024):
        pass
    os._exit(0)  # An open transaction is rolled back by whoever opens the store next.


def _main(home: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this process.
    threading.Thread(target=_end_with_input, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logger.setLevel(logging.INFO)
    try:
        with Store.open(load_settings(home), create=False) as store:
            relearn(store)
    except WellwornError as error:
        sys.exit(f"Wellworn could not learn again: {error}")


if __name__ == "__main__":
    _main(sys.argv[1])
