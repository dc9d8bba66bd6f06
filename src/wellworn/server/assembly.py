"""A whole server, with all that runs beside it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import uvicorn

from wellworn.access.keyring import Keyring
from wellworn.server.app import App
from wellworn.server.listening import create_server
from wellworn.server.upkeep import Upkeep
from wellworn.server.upstreams import Upstreams
from wellworn.server.workspaces import Workspaces
from wellworn.serving.calls import Caller
from wellworn.serving.logs import LogFormat, log_call
from wellworn.serving.telemetry import Listener, Reporter
from wellworn.serving.tracing import spans_from_environment


@contextmanager
def assembled(
    home: Path | None,
    address: str,
    upstreams: Upstreams,
    default: Caller,
    log_format: LogFormat = "text",
    *,
    frozen: bool = False,
    log_calls: bool = False,
) -> Iterator[uvicorn.Server]:
    """A server for a socket that listens on `address`. Leaving the block writes what it has recorded and traced."""
    with ExitStack() as stack:
        keyring = stack.enter_context(Keyring(home, address))
        spans = stack.enter_context(spans_from_environment())
        listeners: list[Listener] = [*([log_call] if log_calls else []), *([spans] if spans else [])]
        reporter = stack.enter_context(closing(Reporter(listeners, reads_answers=spans is not None)))
        upkeep = stack.enter_context(closing(Upkeep(keyring, frozen=frozen, log_format=log_format)))
        workspaces = Workspaces(upkeep.open_loop, upstreams, default, reporter)
        upkeep.start(workspaces.open)
        app = App(workspaces, keyring, frozen=frozen, run_in_background=None if frozen else upkeep.run)
        yield create_server(app, keyring.settings.shutdown_seconds)
