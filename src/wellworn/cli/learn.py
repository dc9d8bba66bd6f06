"""`wellworn learn` and `wellworn prove`."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli.common import Agent, AsJson, Home, counted, emit_json, err, open_history
from wellworn.cli.history import ProblemPrinter
from wellworn.cli.skill_views import print_learned
from wellworn.errors import HistoryError
from wellworn.proving.lock import in_turn

if TYPE_CHECKING:
    from wellworn.proving.report import Report


def _share(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise typer.BadParameter("it is a share between 0 and 1, such as 0.15.")
    return value


AllowWrites = Annotated[bool, typer.Option("--allow-writes", help="Make proven routines that write live too.")]
MaxError = Annotated[
    float | None,
    typer.Option(
        metavar="P",
        callback=_share,
        show_default=False,
        help="The cap on the 95% upper bound of the share of served turns that disagree. By default 0.15.",
    ),
]


def learn(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="History files or folders to import first.")
    ] = None,
    allow_writes: AllowWrites = False,
    max_error: MaxError = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Learn routines from the history, prove them, and make the proven ones live. Draft skills for the rest."""
    from wellworn.history.files import find_files
    from wellworn.history.history import History

    found = find_files(files or [])
    with open_history(home, create=bool(found)) as store:
        if found:
            imported = History(store, agent).import_files(found, on_problem=ProblemPrinter())
            if not imported.conversations and not imported.known:
                raise HistoryError("No conversation could be read, so nothing was learned.")
            skipped = f", and skipped {imported.skipped:,} that could not be read" if imported.skipped else ""
            err.print(f"Imported {counted(imported.conversations, 'new conversation')}{skipped}.")
        with in_turn(store, _say_waiting), showing_progress() as progress, _seldom_collecting():
            from wellworn.proving.pipeline import Course
            from wellworn.skills.learning import learn_skills

            report = Course(store, agent, allow_writes=allow_writes, max_error=max_error, progress=progress).learn()
            progress("Drafting skills", 0.99)
            skills = learn_skills(store, agent, report)
    if as_json:
        emit_json(asdict(report) | {"skills": skills.to_json()})
    else:
        _show(report, as_json, disagreements=0)
        print_learned(skills)


def prove(
    allow_writes: AllowWrites = False,
    max_error: MaxError = None,
    disagreements: Annotated[
        int, typer.Option(min=0, max=10, metavar="N", help="How many disagreements to show for each routine.")
    ] = 1,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Try the routines on conversations that they were not learned from, and decide their states."""
    with (
        open_history(home) as store,
        in_turn(store, _say_waiting),
        showing_progress() as progress,
        _seldom_collecting(),
    ):
        from wellworn.proving.pipeline import Course

        report = Course(store, agent, allow_writes=allow_writes, max_error=max_error, progress=progress).prove()
    _show(report, as_json, disagreements)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Learning keeps nearly all that it makes, so looking for garbage as often as usual costs a sixth of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000, 30, 100)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _say_waiting() -> None:
    err.print("Another process is learning from this store. Waiting for it to finish.")


def _show(report: "Report", as_json: bool, disagreements: int) -> None:
    from wellworn.cli.proofs import print_report

    if as_json:
        emit_json(asdict(report))
    else:
        print_report(report, disagreements)


@contextmanager
def showing_progress() -> Iterator[Callable[[str, float], object]]:
    """A bar on a terminal, and a line for each stage in a log."""
    if not err.is_terminal:
        yield lambda doing, share: err.print(f"[{share:4.0%}] {doing}")
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=err, transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda doing, share: bar.update(task, description=doing, completed=share)
