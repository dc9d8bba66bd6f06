"""`wellworn worker`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli.common import Home, err, open_store, printable
from wellworn.errors import RunError

ToolFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--tools",
        metavar="FILE",
        help="A Python file with functions marked @wellworn.tool, or a TOML file of commands and MCP servers.",
    ),
]


def worker(
    tools: ToolFiles = None,
    queue: Annotated[str, typer.Option(metavar="NAME", help="The task queue.")] = "wellworn",
    address: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Temporal's address. By default $TEMPORAL_ADDRESS, else localhost:7233."
        ),
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many runs at a time.")] = 8,
    home: Home = None,
) -> None:
    """Take runs from a Temporal task queue, until stopped."""
    if find_spec("temporalio") is None:
        raise RunError("A worker needs Wellworn's `temporal` extra. Install it as `wellworn[temporal]`.")
    from wellworn.catalog.builtin import catalog_tools
    from wellworn.runs.temporal import RunWorker

    with open_store(home) as store:
        working = RunWorker(store, queue, tools, catalog_tools, concurrency=concurrency)
        working.serve(address, lambda news: err.print(printable(news)))
