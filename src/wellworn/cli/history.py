"""`wellworn import`, `wellworn export` and `wellworn forget`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli.common import (
    Agent,
    AsJson,
    By,
    Home,
    counted,
    emit_json,
    err,
    open_history,
    open_store,
    out,
    printable,
    report_problem,
)
from wellworn.errors import Problem

_PROBLEMS_SHOWN = 50


class ProblemPrinter:
    """Prints the first problems of an import. A thousand more of the same would hide them."""

    def __init__(self) -> None:
        self._seen = 0

    def __call__(self, problem: Problem) -> None:
        self._seen += 1
        if self._seen <= _PROBLEMS_SHOWN:
            report_problem(problem)
        elif self._seen == _PROBLEMS_SHOWN + 1:
            err.print(f"Only the first {_PROBLEMS_SHOWN} problems are shown.")


def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="History files, or folders of them.")],
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Add conversations to the history. Those that it already has are not added again."""
    from wellworn.history.files import find_files
    from wellworn.history.history import History

    found = find_files(files)  # a mistyped path should leave no new home behind
    with open_store(home) as store:
        imported = History(store, agent).import_files(found, on_problem=ProblemPrinter())
    if as_json:
        emit_json({name: getattr(imported, name) for name in ("conversations", "tool_calls", "skipped")})
    else:
        out.print(
            f"Imported {counted(imported.conversations, 'conversation')} "
            f"with {counted(imported.tool_calls, 'tool call')}."
            + (f" The history already had {imported.known:,}." if imported.known else "")
            + (f" Of those, {imported.grown:,} had grown." if imported.grown else "")
            + (f" Skipped {imported.skipped:,} that could not be read." if imported.skipped else "")
        )
    if not imported.conversations and not imported.known:
        raise typer.Exit(1)


def export(home: Home = None, agent: Agent = "default") -> None:
    """Write the history to standard output as JSON Lines, which `import` and `learn` read."""
    from wellworn.history.history import History

    with open_history(home) as store:
        history = History(store, agent)
        if not history.count():
            err.print(printable(f'The agent "{agent}" has no history yet. Add some with `wellworn import FILE`.'))
        sys.stdout.writelines(history.export())


def forget(
    user: Annotated[str, typer.Option("--user", metavar="USER", help="The user's id, as it was recorded or imported.")],
    by: By = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Erase one user with every agent: conversations, facts, indexed turns, threads, runs, and all that quotes them."""
    from wellworn.memory import forgetting

    with open_history(home) as store:
        erased = forgetting.forget(store, user, by=by)
    counts = {name: count for name, count in erased.to_json().items() if name != "wiped"}
    if as_json:
        emit_json(counts)
    else:
        *most, last = (counted(count, name.removesuffix("s")) for name, count in counts.items())
        out.print(f"Erased {', '.join(most)} and {last}.")
    if not erased.wiped:
        err.print(
            "Another process was reading, so copies may linger in the store's log file. Run this again to wipe it."
        )
