"""`wellworn run` and `wellworn runs`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellworn.cli import routines
from wellworn.cli.common import Agent, AsJson, By, Home, emit_json, err, open_store, out, printable
from wellworn.cli.connect import Project
from wellworn.cli.routine_schema import schema
from wellworn.cli.tool_output import diverted
from wellworn.cli.worker import ToolFiles, worker
from wellworn.errors import RunError

if TYPE_CHECKING:
    from wellworn.runs.receipts import Receipt
    from wellworn.runs.runs import Runs

app = typer.Typer(no_args_is_help=True, help="See, answer and resume runs.")

Id = Annotated[str, typer.Argument(metavar="RUN", help="The id of the run.")]


class Status(StrEnum):
    done = "done"
    waiting = "waiting"
    failed = "failed"
    needs_attention = "needs_attention"
    running = "running"


class Verdict(StrEnum):
    done = "done"
    retry = "retry"
    failed = "failed"


def register(root: typer.Typer) -> None:
    root.command()(run)
    root.add_typer(app, name="runs")
    root.command()(worker)
    routines.app.command()(schema)


def run(
    routine: Annotated[str, typer.Argument(metavar="NAME|FILE", help="A routine of the library, or its YAML file.")],
    tools: ToolFiles = None,
    inputs: Annotated[list[str] | None, typer.Option("--input", metavar="K=V", help="An input.")] = None,
    answers: Annotated[
        list[str] | None,
        typer.Option("--answer", metavar="VAR=V", help="The answer to one question. For a confirm step: confirm=yes."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Make the reads, and only show the writes.")] = False,
    user: Annotated[
        str | None, typer.Option(metavar="U", help="Whom the run is for, so it is erased with them.")
    ] = None,
    id: Annotated[
        str | None, typer.Option("--id", metavar="RUN", help="Its id. Giving the same one again resumes the run.")
    ] = None,
    queue: Annotated[str | None, typer.Option(metavar="NAME", help="Leave it to the workers of this queue.")] = None,
    project: Project = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Run a routine with real tools, and print its receipt."""
    from wellworn.library.library import Library
    from wellworn.runs.orders import find_order, from_text

    given, answered = _pairs("--input", inputs), _pairs("--answer", answers)
    if len(dict(given)) < len(given):
        raise typer.BadParameter("an input is given twice.", param_hint="--input")
    with _runs(home, agent, create=True) as runs:
        declared = find_order(Library(runs.store, agent), routine).routine.inputs
        typed = {key: from_text(text, key not in declared or declared[key].type == "string") for key, text in given}
        options: dict[str, Any] = {"answers": answered, "user": user, "dry_run": dry_run, "id": id, "queue": queue}
        options["project"] = project or "."
        _carry_out(runs, lambda **means: runs.start(routine, typed, **options, **means), tools, None, as_json)


@app.command("list")
def list_(
    status: Annotated[Status | None, typer.Option(help="Only runs with this status.")] = None,
    routine: Annotated[str | None, typer.Option(metavar="NAME", help="Only runs of this routine.")] = None,
    user: Annotated[str | None, typer.Option(metavar="U", help="Only runs for this user.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="How many to show.")] = 50,
    before: Annotated[str | None, typer.Option(metavar="RUN", help="Only runs that started before this one.")] = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """List the latest runs."""
    from wellworn.cli.run_views import print_runs

    with _runs(home, agent) as runs:
        found = runs.list(status.value if status else None, routine=routine, user=user, limit=limit, before=before)
    if as_json:
        emit_json([one.to_json() for one in found])
    elif found:
        print_runs(found)
    else:
        out.print("There are no such runs.")


@app.command()
def show(id: Id, home: Home = None, agent: Agent = "default", as_json: AsJson = False) -> None:
    """Print a run's receipt."""
    with _runs(home, agent) as runs:
        _show(runs.get(id), as_json, whole=True)


@app.command()
def answer(
    id: Id,
    value: Annotated[str, typer.Argument(metavar="ANSWER", help="Text; yes or no for confirm; JSON for ask_model.")],
    place: Annotated[
        str | None, typer.Option(metavar="STEP", help="Refuse unless the question is that of this step.")
    ] = None,
    tools: ToolFiles = None,
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Answer the question that a run waits on, and go on with it."""
    with _runs(home, agent) as runs:
        _carry_out(runs, lambda **means: runs.answer(id, value, place=place, by=by, **means), tools, by, as_json)


@app.command()
def resume(
    id: Id,
    settle: Annotated[
        Verdict | None,
        typer.Option(help="Of a write in doubt: it took effect (done), or did not and shall be made (retry) or fail."),
    ] = None,
    result: Annotated[str | None, typer.Option(metavar="JSON", help="With --settle done: what it returned.")] = None,
    skip: Annotated[bool, typer.Option("--skip", help="The write that failed has been made by other means.")] = False,
    tools: ToolFiles = None,
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Go on with a run whose process stopped, or that needs attention."""
    from wellworn.runs.orders import from_text

    if result is not None and settle is not Verdict.done:
        raise typer.BadParameter("it goes with --settle done.", param_hint="--result")
    if skip and settle:
        raise typer.BadParameter("it does not go with --settle.", param_hint="--skip")
    value = None if result is None else from_text(result, is_text=False)
    with _runs(home, agent) as runs:

        def go_on(**means: Any) -> "Receipt":
            if settle:
                return runs.settle(id, settle.value, result=value, by=by, **means)
            return runs.resume(id, skip=skip, by=by, **means)

        _carry_out(runs, go_on, tools, by, as_json)


@app.command()
def cancel(id: Id, by: By = None, home: Home = None, agent: Agent = "default", as_json: AsJson = False) -> None:
    """End a run as failed. Nothing that it did is undone."""
    with _runs(home, agent) as runs:
        _show(runs.cancel(id, by=by), as_json)


@contextmanager
def _runs(home: Path | None, agent: str, create: bool = False) -> Iterator["Runs"]:
    from wellworn.catalog.builtin import catalog_tools
    from wellworn.runs.runs import Runs

    with open_store(home, create=create) as store:
        yield Runs(store, agent, catalog_tools)


def _pairs(option: str, given: list[str] | None) -> list[tuple[str, str]]:
    if any("=" not in one[1:] for one in given or ()):
        raise typer.BadParameter("give a name and a value, as in name=value.", param_hint=option)
    return [(name, value) for name, _, value in (one.partition("=") for one in given or ())]


def _carry_out(
    runs: "Runs", first: Callable[..., "Receipt"], tools: list[Path] | None, by: str | None, as_json: bool
) -> None:
    """Take the run on, asking its questions if a person is there. It waits in the store while they think."""
    live = sys.stdin is not None and sys.stdin.isatty()
    means: dict[str, Any] = {"tools": tools, "on_say": (lambda text: err.print(printable(text))) if live else None}
    with diverted():
        receipt = first(**means)
        while live and (question := receipt.waiting) and question.kind in ("ask_user", "confirm"):
            if (typed := _prompt(question.text, question.kind == "confirm", question.var)) is None:
                break
            receipt = runs.answer(receipt.id, typed, place=question.place, by=by, **means)
    _show(receipt, as_json)
    if receipt.status in ("failed", "needs_attention"):
        raise RunError(f"The run {receipt.id} {'failed' if receipt.status == 'failed' else 'needs attention'}.")


def _prompt(text: str, yes_or_no: bool, variable: str) -> str | None:
    """None if the person leaves the question open."""
    from getpass import getpass

    from wellworn.language.secrets import is_secret_name

    try:
        err.print(printable(text), end=" [y/N] " if yes_or_no else " ")
        return getpass("") if is_secret_name(variable) else input()
    except (EOFError, KeyboardInterrupt):
        err.print()
        return None


def _show(receipt: "Receipt", as_json: bool, whole: bool = False) -> None:
    from wellworn.cli.run_views import print_receipt

    if as_json:
        emit_json(receipt.to_json())
    else:
        print_receipt(receipt, whole=whole)
