"""`wellworn serve`, `wellworn off` and `wellworn on`."""

import logging
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from wellworn.cli.common import Agent, AsJson, By, Home, emit_json, err, open_store, out, printable
from wellworn.settings import Mode, load_settings

if TYPE_CHECKING:
    from wellworn.server.upstreams import Upstreams
    from wellworn.serving.calls import Caller

Host = Annotated[
    str, typer.Option("--host", metavar="HOST", help="The address to listen on. Any but loopback needs a token.")
]
Port = Annotated[int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 takes any free port.")]
UpstreamUrl = Annotated[
    str | None,
    typer.Option(
        "--upstream",
        metavar="URL",
        show_default=False,
        help="One base URL, with its /v1, for every API. By default those in wellworn.toml, else each provider's own.",
    ),
]
Frozen = Annotated[
    bool, typer.Option("--frozen", help="Serve the live routines as they are: no recording, learning or spot checks.")
]
ModeOption = Annotated[
    Mode | None,
    typer.Option("--mode", show_default=False, help="Serve, compare or only record. By default as in wellworn.toml."),
]
LogFormat = Annotated[
    Literal["text", "json"], typer.Option("--log-format", help="The form of the log on standard error.")
]
LogCalls = Annotated[bool, typer.Option("--log-calls", help="Log a line for each call, without any message text.")]

Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for the audit log.")]


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8484,
    upstream: UpstreamUrl = None,
    mode: ModeOption = None,
    frozen: Frozen = False,
    log_format: LogFormat = "text",
    log_calls: LogCalls = False,
    agent: Agent = "default",
    home: Home = None,
) -> None:
    """Run the proxy, which serves turns from the live routines and forwards the rest, with the dashboard and MCP."""
    from wellworn.server.listening import listen
    from wellworn.server.upstreams import Upstreams
    from wellworn.serving.calls import Caller

    # Settings that cannot be read stop the start only if they might name the provider: keys must not go to another.
    if upstream is None:
        settings = load_settings(home)
        upstreams = Upstreams(settings.upstream, settings.upstreams)
    else:
        upstreams = Upstreams(upstream)
    with listen(host, port) as listener:
        run(listener, home, upstreams, Caller(agent, mode=mode), frozen, log_format, log_calls)


def run(
    listener: socket.socket,
    home: Path | None,
    upstreams: "Upstreams",
    default: "Caller",
    frozen: bool = False,
    log_format: Literal["text", "json"] = "text",
    log_calls: bool = False,
) -> None:
    """Serve until a signal comes."""
    from wellworn.server.assembly import assembled
    from wellworn.server.listening import with_ipv6
    from wellworn.serving import logs

    logs.configure(log_format)
    address, port = listener.getsockname()[:2]
    # By default a call waits up to 5 ms for the recorder's thread, each time that it needs the interpreter.
    sys.setswitchinterval(0.0005)
    # The server raises a signal again once it has stopped. Unhandled, that would end the process unflushed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options = {"frozen": frozen, "log_calls": log_calls}
    with (
        suppress(KeyboardInterrupt),
        with_ipv6(listener) as listeners,
        assembled(home, address, upstreams, default, log_format, **options) as server,
    ):
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        for line in (f"Dashboard: {url}/", f"Base URL: {url}/v1, forwarding to {upstreams}"):
            if log_format == "json":
                logging.getLogger("wellworn").info("%s", line)
            else:
                err.print(printable(line))
        with suppress(KeyboardInterrupt):
            server.run(listeners)


def off(reason: Reason = "", by: By = None, home: Home = None, as_json: AsJson = False) -> None:
    """Stop all serving in this workspace, for every agent and client. Calls go to the model, and are still recorded."""
    _turn(False, home, by, reason, as_json)


def on(reason: Reason = "", by: By = None, home: Home = None, as_json: AsJson = False) -> None:
    """Serve again after `wellworn off`."""
    _turn(True, home, by, reason, as_json)


def _turn(serving: bool, home: Path | None, by: str | None, reason: str, as_json: bool) -> None:
    from wellworn.library import switch

    # Switching off a store that was made just now, in the wrong folder, would look like success and stop nothing.
    with open_store(home, create=False) as store:
        switch.turn(store, serving, by=by, reason=reason)
    if as_json:
        emit_json({"serving": serving})
    else:
        out.print(f"Serving is {'on' if serving else 'off'}. Running clients follow within about a second.")
    if serving and store.settings.switched_off:
        err.print("WELLWORN_SERVING keeps it off in any process that has this shell's environment.")
