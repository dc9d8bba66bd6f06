"""`wellworn mcp` and `wellworn connect`."""

import logging
import signal
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli.common import Agent, Home, ToolFiles, err, open_store, out, printable
from wellworn.errors import SettingsError

if TYPE_CHECKING:
    from wellworn.mcp.toolset import McpCaller

_HOST, _PORT = "127.0.0.1", 8485
_LAST_CALLS = 5.0

Project = Annotated[Path | None, typer.Option(metavar="FOLDER", help="The project's folder. By default, this one.")]


def register(root: typer.Typer) -> None:
    root.command()(mcp)


def mcp(
    http: Annotated[bool, typer.Option("--http", help="Speak Streamable HTTP, in place of stdio.")] = False,
    host: Annotated[str | None, typer.Option(metavar="HOST", help=f"With --http. By default {_HOST}.")] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help=f"With --http. By default {_PORT}; 0 takes any.")
    ] = None,
    tools: ToolFiles = None,
    project: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="The folder of the plans, and of routines' commands. By default, this one."
        ),
    ] = None,
    user: Annotated[str | None, typer.Option("--user", metavar="USER", help="The only user that may be named.")] = None,
    agent: Agent = "default",
    home: Home = None,
) -> None:
    """Offer routines, the catalog, plans and memory to an MCP client."""
    import anyio

    from wellworn.mcp.server import serve_stdio
    from wellworn.mcp.toolset import McpCaller

    if not http and (host is not None or port is not None):
        raise typer.BadParameter("they go with --http.", param_hint="--host and --port")
    if user is not None and not user.strip():  # as from a variable that is not set, which must not open all users
        raise typer.BadParameter("a user's name cannot be empty.", param_hint="--user")
    files = tuple(file.expanduser().resolve() for file in tools or ())
    folder = (project or Path()).expanduser().resolve()
    if missing := [path for path in files if not path.is_file()] + [folder] * (not folder.is_dir()):
        raise SettingsError(f"{missing[0]} does not exist. A client may start this in any folder, so give full paths.")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    with open_store(home) as store, suppress(KeyboardInterrupt):
        caller = McpCaller(store, agent, user=user, project=folder, tools=files)
        if http:
            _serve_http(caller, host or _HOST, _PORT if port is None else port)
        else:
            anyio.run(serve_stdio, caller)


def _serve_http(caller: "McpCaller", host: str, port: int) -> None:
    from wellworn.access.keyring import Keyring
    from wellworn.mcp.server import PATH, create_app
    from wellworn.server.listening import create_server, listen

    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        with Keyring(caller.store.settings.home, address) as keyring:
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # the server raises it again once it has stopped
            err.print(printable(f"MCP: http://{f'[{address}]' if ':' in address else address}:{port}{PATH}"))
            create_server(create_app(keyring, caller), _LAST_CALLS).run([listener])


class CodingAgent(StrEnum):
    claude_code = "claude-code"
    codex = "codex"


def connect(
    client: Annotated[CodingAgent, typer.Argument(help="The coding agent.")],
    project: Project = None,
    home: Home = None,
    agent: Agent = "default",
) -> None:
    """Let a coding agent find the live routines in this project: over MCP, and as Agent Skills."""
    from wellworn.mcp import clients

    with open_store(home, create=True) as store:
        told = clients.connect(store, agent, client.value, (project or Path()).expanduser().resolve())
    for line in told:
        out.print(printable(line))
