"""`wellworn learn` and `wellworn prove`."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli.common import Agent, AsJson, Home, counted, emit_json, err, open_history, out, printable
from wellworn.cli.history import ProblemPrinter
from wellworn.cli.skills import print_learned
from wellworn.errors import HistoryError
from wellworn.library.entry import Disagreement
from wellworn.proving.lock import in_turn
from wellworn.proving.report import BillShare, Judged, Report

_JOBS_SHOWN = 15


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
    project_logs: Annotated[
        bool, typer.Option("--project-logs", help="Also import this folder's logs of Claude Code and Codex.")
    ] = False,
    allow_writes: AllowWrites = False,
    max_error: MaxError = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Learn routines from the history, prove them, and make the proven ones live. Draft skills for the rest."""
    from wellworn.history.files import find_files, logs_of
    from wellworn.history.history import History

    found = find_files([*(files or []), *(logs_of(Path()) if project_logs else ())])
    with open_history(home, create=bool(found)) as store:
        if found:
            imported = History(store, agent).import_files(found, on_problem=ProblemPrinter())
            if not imported.conversations and not imported.known:
                raise HistoryError("No conversation could be read, so nothing was learned.")
            skipped = f", and skipped {imported.skipped:,} that could not be read" if imported.skipped else ""
            err.print(f"Imported {counted(imported.conversations, 'new conversation')}{skipped}.")
        with in_turn(store, _say_waiting), showing_progress() as progress, _seldom_collecting():
            from wellworn.proving.pipeline import Pipeline
            from wellworn.skills.learning import learn_skills

            report = Pipeline(
                store, agent, allow_writes=allow_writes, max_error=max_error, progress=progress, announce=_announce
            ).learn()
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
        from wellworn.proving.pipeline import Pipeline

        report = Pipeline(
            store, agent, allow_writes=allow_writes, max_error=max_error, progress=progress, announce=_announce
        ).prove()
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


def _announce(text: str) -> None:
    err.print(printable(text, width=300))


def _say_waiting() -> None:
    err.print("Another process is learning from this store. Waiting for it to finish.")


def _show(report: "Report", as_json: bool, disagreements: int) -> None:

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


def print_report(report: Report, disagreements: int = 0) -> None:
    """`disagreements` is how many to quote for each routine."""
    users = f" with {counted(report.groups, 'user')}" if report.groups or not report.chores else ""
    out.print(f"{counted(report.conversations, 'conversation')}{users} took {counted(report.calls, 'model call')}.")
    if report.served:
        out.print(
            f"The proven routines would have saved {report.saved:,} of them ({report.saved / report.calls:.0%}), "
            f"on {'users' if report.groups > 1 else 'conversations'} that they were not learned from.",
            style="bold",
        )
        if report.bill:
            out.print(_of_bill(report.bill))
        out.print(
            f"They disagreed with the agent on {report.disagreed:,} of {counted(report.served, 'served turn')} "
            f"({report.disagreed / report.served:.1%}; at most {report.bound:.1%} with 95% confidence, "
            f"against a cap of {report.max_error:.0%})."
        )
    elif not any(one.proposed for one in report.chores):
        out.print("No routine could be proved, so every call still goes to the model.", style="bold")
    for note in report.notes:
        out.print(note)
    _print_routines(report.routines)
    if disagreements:
        _print_disagreements(report.routines, disagreements, failed=False)
        _print_disagreements(report.routines, disagreements, failed=True)
    _print_jobs(report)
    _print_chores(report)
    if report.routines and not disagreements:
        out.print("\nRead a routine and its proof with `wellworn routines show NAME`.")


def _of_bill(bill: BillShare) -> str:
    start = f"That is about {bill.saved:.0%} of the bill"
    if bill.without_caching is None:
        return f"{start}, going by the usage of the recorded calls."
    if f"{bill.without_caching:.0%}" == f"{bill.saved:.0%}":
        return f"{start}."
    return f"{start} if the provider caches prompts, and {bill.without_caching:.0%} if it does not."


def _print_routines(routines: Sequence[Judged]) -> None:
    if not routines:
        return
    width = max(len(one.name) for one in routines)
    out.print(f"\n{'Routine':<{width}}  {'State':<9}  Saves  Turns  Disagree  At most  Users", style="bold")
    for one in routines:
        proof = one.proof
        out.print(
            f"{one.name:<{width}}  {one.state:<9}  {proof.saved:>5}  {proof.served:>5}  {proof.disagreed:>8}  "
            f"{proof.bound:>7.0%}  {proof.groups:>5}{'  writes' if one.writes else ''}"
        )
        if not proof.passed:
            out.print(f"  {proof.reason}", style="dim")


def _print_disagreements(routines: Sequence[Judged], most: int, *, failed: bool) -> None:
    quoted: list[tuple[str, Disagreement]] = []
    for one in routines:
        quoted += [(one.name, found) for found in one.proof.disagreements if found.failed == failed][:most]
    if quoted:
        out.print(f"\nDisagreements{' in conversations that went badly' if failed else ''}", style="bold")
    for name, found in quoted:
        out.print(f"{name} {found.kind}, in conversation {found.conversation}")
        for label, text in (("after", found.after), ("routine", found.routine_did), ("agent", found.agent_did)):
            out.print(f"  {label:<8}{printable(text, width=160)}")


def _print_chores(report: Report) -> None:
    if not (chores := report.chores[:_JOBS_SHOWN] + tuple(one for one in report.chores[_JOBS_SHOWN:] if one.proposed)):
        return
    routines, width = {one.name: one for one in report.procedures}, max(5, *(len(one.name) for one in chores))
    out.print(f"\n{'Chore':<{width}}  Occasions  Calls      Tokens  Routine", style="bold")
    for chore in chores:
        state = "none"
        if chore.proposed and (routine := routines.get(chore.name)):
            proof = routine.proof
            state = f"{routine.state}; did as the agent on {proof.served - proof.disagreed} of {proof.served}"
        out.print(f"{chore.name:<{width}}  {chore.occasions:>9}  {chore.calls:>5}  {chore.tokens:>10,}  {state}")
        for note in chore.unsettled:
            out.print("  " + printable(f"{note[:1].upper()}{note[1:]}.", width=300), style="dim")
    if len(chores) < len(report.chores):
        out.print(f"… and {len(report.chores) - len(chores)} cheaper ones, which --json lists.")
    if any(one.proposed for one in chores):
        out.print(
            "\nRead a chore with `wellworn routines show NAME`, and allow it with `wellworn routines promote NAME`."
        )


def _print_jobs(report: Report) -> None:
    if report.not_compiled:
        out.print("\nNot compiled", style="bold")
    for job in report.not_compiled[:_JOBS_SHOWN]:
        out.print(printable(f"{job.job} ({counted(job.calls, 'call')}): {job.cause}; {job.detail}.", width=300))
    if len(report.not_compiled) > _JOBS_SHOWN:
        out.print(f"… and {len(report.not_compiled) - _JOBS_SHOWN} cheaper ones, which --json lists.")
