"""The report of `learn` and `prove`, for a person."""

from collections.abc import Sequence

from wellworn.cli.common import counted, out, printable
from wellworn.library.proof import Disagreement
from wellworn.proving.report import BillShare, Judged, Report

_JOBS_SHOWN = 15


def print_report(report: Report, disagreements: int = 0) -> None:
    """`disagreements` is how many to quote for each routine."""
    out.print(
        f"{counted(report.conversations, 'conversation')} with {counted(report.groups, 'user')} "
        f"took {counted(report.calls, 'model call')}."
    )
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
    else:
        out.print("No routine could be proved, so every call still goes to the model.", style="bold")
    for note in report.notes:
        out.print(note)
    _print_routines(report.routines)
    if disagreements:
        _print_disagreements(report.routines, disagreements, failed=False)
        _print_disagreements(report.routines, disagreements, failed=True)
    _print_jobs(report)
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


def _print_jobs(report: Report) -> None:
    if report.not_compiled:
        out.print("\nNot compiled", style="bold")
    for job in report.not_compiled[:_JOBS_SHOWN]:
        out.print(printable(f"{job.job} ({counted(job.calls, 'call')}): {job.cause}; {job.detail}.", width=300))
    if len(report.not_compiled) > _JOBS_SHOWN:
        out.print(f"… and {len(report.not_compiled) - _JOBS_SHOWN} cheaper ones, which --json lists.")
