"""`wellworn run`, `wellworn runs` and `wellworn worker`."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellworn.cli import routines
from wellworn.cli.common import Agent, AsJson, By, Home, ToolFiles, diverted, emit_json, err, open_store, out, printable
from wellworn.cli.mcp import Project
from wellworn.cli.routine_files import schema
from wellworn.errors import RunError
from wellworn.routines.project_steps import CHECK, READ, SHELL, TOOLS, spelled
from wellworn.runs.receipts import Receipt, ReceiptStep, Summary

if TYPE_CHECKING:
    from wellworn.runs.runs import Runs


app = typer.Typer(no_args_is_help=True, help="See, answer and resume runs.")

Id = Annotated[str, typer.Argument(metavar="RUN", help="The id of the run.")]

_WIDTH = 160
_LAST_LINES = 3


class StatusChoice(StrEnum):
    done = "done"
    waiting = "waiting"
    failed = "failed"
    needs_attention = "needs_attention"
    running = "running"


class WriteOutcome(StrEnum):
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
    status: Annotated[StatusChoice | None, typer.Option(help="Only runs with this status.")] = None,
    routine: Annotated[str | None, typer.Option(metavar="NAME", help="Only runs of this routine.")] = None,
    user: Annotated[str | None, typer.Option(metavar="U", help="Only runs for this user.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="How many to show.")] = 50,
    before: Annotated[str | None, typer.Option(metavar="RUN", help="Only runs that started before this one.")] = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """List the latest runs."""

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
        WriteOutcome | None,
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

    if result is not None and settle is not WriteOutcome.done:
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
    from wellworn.catalog.tools import catalog_tools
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

    if as_json:
        emit_json(receipt.to_json())
    else:
        print_receipt(receipt, whole=whole)


def print_runs(runs: Sequence[Summary]) -> None:
    ids, names = (
        max(len(one) for one in column) for column in zip(*((run.id, run.routine) for run in runs), strict=True)
    )
    ids, names = max(ids, len("Run")), max(names, len("Routine"))
    out.print(f"{'Run':<{ids}}  {'Routine':<{names}}  {'Status':<15}  Started", style="bold")
    for run in runs:
        note = ("(dry run) " if run.dry_run else "") + (run.waiting.text if run.waiting else run.reason)
        started = f"{run.started.astimezone():%Y-%m-%d %H:%M}"
        line = f"{run.id:<{ids}}  {run.routine:<{names}}  {run.status:<15}  {started}  {printable(note, width=60)}"
        out.print(line.rstrip())


def print_receipt(receipt: Receipt, *, whole: bool = False) -> None:
    """With `whole`, no value is cut short."""

    def shown(value: object) -> str:
        return printable(json.dumps(value, ensure_ascii=False), width=None if whole else _WIDTH)

    version = f"version {receipt.version}" if receipt.version else f"from a file ({receipt.digest[:12]})"
    kind, status = "Dry run" if receipt.dry_run else "Run", receipt.status.replace("_", " ")
    out.print(f"{kind} {receipt.id} of {receipt.routine}, {version}: {status}", style="bold")
    if whole:
        user = f" for {printable(receipt.user)}" if receipt.user else ""
        out.print(f"Started {receipt.started.astimezone():%Y-%m-%d %H:%M:%S}{user}")
    for name, value in receipt.inputs.items():
        out.print(f"Input {name}: {shown(value)}")
    if receipt.project:
        out.print(f"In {printable(receipt.project)}")
    for step in receipt.steps:
        if step.name in TOOLS:
            _print_in_project(step, whole)
            continue
        what = f"{printable(step.name)} {shown(step.arguments)}" if step.kind == "call" else step.kind
        out.print(f"  {step.place}  {what}{f' {shown(step.text)}' if step.text else ''}{_remarks(step)}")
        if step.kind != "say" and step.status in ("done", "failed", "retried"):
            out.print(f"  {'':<{len(step.place)}}  → {shown(step.result)}", style="dim")
    for condition in receipt.verified:
        out.print(f"Verified: {printable(condition)}")
    for name, value in receipt.outputs.items():
        out.print(f"Output {printable(name)}: {printable(json.dumps(value, ensure_ascii=False))}")
    for line in filter(None, (receipt.reason, *_what_next(receipt))):
        out.print(printable(line))


def _print_in_project(step: ReceiptStep, whole: bool) -> None:
    """Commands and diffs are shown in full, since a person goes by them. The output of a failure is in the reason."""
    out.print(f"  {step.place}  {printable(spelled(step.name, step.arguments))}{_remarks(step)}")
    is_diff = step.name not in (SHELL, CHECK, READ)
    if step.status == "done" or (is_diff and step.status == "skipped") or (whole and step.status == "retried"):
        lines = str(step.result).splitlines()
        for line in lines if whole or is_diff else lines[-_LAST_LINES:]:
            out.print(f"  {'':<{len(step.place)}}  {printable(line)}", style="dim")


def _remarks(step: ReceiptStep) -> str:
    retried = "did not take effect" if step.effect == "write" and step.name not in TOOLS else "made again"
    remarks = [
        "write" if step.effect == "write" else "",
        {"done": "", "unknown": "outcome unknown", "retried": retried}.get(step.status, step.status),
        f"{step.attempts} attempts" if step.attempts > 1 else "",
        f"by {printable(step.by)}" if step.by else "",
        f"{step.seconds:.3f} s" if step.kind == "call" and step.status != "skipped" else "",
    ]
    return f"  ({', '.join(filter(None, remarks))})" if any(remarks) else ""


def _what_next(receipt: Receipt) -> list[str]:
    resume, waiting = f"wellworn runs resume {receipt.id}", receipt.waiting
    if receipt.remaining:
        left = ["What remains:", *(f"  {line}" for line in receipt.remaining)]
        if receipt.status != "needs_attention":
            return left
        skippable = receipt.steps and (receipt.steps[-1].status, receipt.steps[-1].effect) == ("failed", "write")
        skip = f"If you have made the first of them yourself: {resume} --skip" if skippable else ""
        return [*left, f"Mend the cause, and then: {resume}", skip]
    if receipt.in_doubt and receipt.steps[-1].status != "unknown":
        return [f"To give it again: {resume} --settle done --result JSON"]
    if receipt.in_doubt and receipt.status == "failed":
        return [f"Find out whether it took effect, and then: {resume} --settle done|failed"]
    if receipt.in_doubt:
        keyed = [f"  to try again with the same key: {resume}"] if receipt.steps[-1].idempotency_key else []
        return [
            "Find out what happened, and then:",
            f"  if it took effect:              {resume} --settle done [--result JSON]",
            f"  if not, to make the call:       {resume} --settle retry",
            f"  if not, to count it as failed:  {resume} --settle failed",
            *keyed,
        ]
    if waiting is None:
        return []
    if not waiting.is_question:
        return [waiting.text, f"To go on: {resume}" if waiting.kind == "resume" else ""]
    answer = {"confirm": "yes|no", "ask_model": "JSON"}.get(waiting.kind, "TEXT")
    schema = f"The answer must fit {json.dumps(waiting.schema)}" if waiting.schema else ""
    return [f"It asks: {waiting.text}", schema, f"To answer: wellworn runs answer {receipt.id} {answer}"]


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
    from wellworn.catalog.tools import catalog_tools
    from wellworn.runs.temporal import RunWorker

    with open_store(home) as store:
        working = RunWorker(store, queue, tools, catalog_tools, concurrency=concurrency)
        working.serve(address, lambda news: err.print(printable(news)))
