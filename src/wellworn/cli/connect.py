"""`wellworn connect`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli.common import Agent, Home, open_store, out, printable

Project = Annotated[Path | None, typer.Option(metavar="FOLDER", help="The project's folder. By default, this one.")]


class Client(StrEnum):
    claude_code = "claude-code"
    codex = "codex"


def connect(
    client: Annotated[Client, typer.Argument(help="The coding agent.")],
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
