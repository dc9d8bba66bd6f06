"""What every command shares: its options, its consoles and the way to the store."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from wellworn.errors import Problem
from wellworn.settings import load_settings

if TYPE_CHECKING:
    from wellworn.store.database import Store

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

_WORTH_A_WORD = 4 * 2**20

# Control characters but for tab and newline, the marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def nearest_home(context: typer.Context, home: Path | None) -> Path | None:
    """The one that stands last on the command line, however many groups lie between it and the command."""
    outer = context.parent
    while home is None and outer is not None:
        home, outer = outer.params.get("home"), outer.parent
    return home


def _named_agent(agent: str) -> str:
    if not agent.strip():
        raise typer.BadParameter("an agent's name cannot be empty.")
    return agent


Home = Annotated[
    Path | None,
    typer.Option(
        "--home",
        callback=nearest_home,
        metavar="FOLDER",
        show_default=False,
        help="The home folder. By default $WELLWORN_HOME, else ./.wellworn.",
    ),
]
Agent = Annotated[
    str, typer.Option("--agent", callback=_named_agent, metavar="NAME", help="Whose history and routines to use.")
]
AnyAgent = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="Only this agent. By default, all.")]
ToolFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--tools",
        metavar="FILE",
        help="A Python file with functions marked @wellworn.tool, or a TOML file of commands and MCP servers.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
By = Annotated[
    str | None, typer.Option("--by", metavar="WHO", help="Who decides this, for the audit log. By default, your login.")
]


def open_store(home: Path | None, create: bool = True) -> "Store":
    """The store of this home. Use it in a `with` statement."""
    from wellworn.store.database import Store

    return Store.open(load_settings(home), create=create)


def open_history(home: Path | None, create: bool = False) -> "Store":
    """The same for a command that reads recorded calls, which first stores those that wait in the spool."""
    from wellworn.recording.spool import Spool

    settings = load_settings(home)
    if size := Spool(settings).size():
        from wellworn.serving.loop import store_waiting

        if size > _WORTH_A_WORD:
            err.print(f"Storing {size / 2**20:,.0f} MB of recorded calls first.")
        if not store_waiting(settings):
            err.print("Some recorded calls are still waiting for the store, and are left out here.")
    return open_store(home, create)


def emit_json(data: object) -> None:
    """Print one line of JSON. It is pure ASCII, so no text in it can act on a terminal."""
    sys.stdout.write(json.dumps(data) + "\n")


def printable(text: object, *, width: int | None = None) -> str:
    """Text from users, tools or files, with all that could act on a terminal spelled out.

    With `width`, it is also put on one line and cut to that many characters.
    """
    shown = str(text)
    if width is not None:
        shown = " ".join(shown.split())
        shown = shown if len(shown) <= width else shown[: width - 1] + "…"
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], shown)


def report_problem(problem: Problem) -> None:
    err.print(printable(problem))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def diverted() -> Iterator[None]:
    """Send standard output to standard error, also for the programs and C libraries that a tool uses."""
    with ExitStack() as stack:
        with suppress(OSError):  # one of the two is closed
            kept = os.dup(1)
            stack.callback(os.close, kept)
            os.dup2(2, 1)
            stack.callback(os.dup2, kept, 1)
        stack.enter_context(redirect_stdout(sys.stderr))
        yield
