"""How a routine is shown, to a person and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from wellworn.cli.common import counted, out, printable
from wellworn.library.entry import Disagreement, Entry, Proof
from wellworn.messages.effects import Effects
from wellworn.routines.guards import Guard
from wellworn.routines.model import may_write

if TYPE_CHECKING:
    from wellworn.store.audit import Event

_STATE_STYLES = {"live": "green", "shadow": "cyan", "suspended": "yellow", "retired": "dim"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_WEIGHTS_SHOWN = 6
_EVENTS_SHOWN = 10
_QUOTE_WIDTH = 300


def summary(entry: Entry) -> dict[str, object]:
    plain = ("name", "version", "state", "origin", "decided_by", "reason", "current", "pinned", "latest")
    proof = entry.proof and {key: value for key, value in asdict(entry.proof).items() if key != "disagreements"}
    return {key: getattr(entry, key) for key in plain} | {
        "description": entry.routine.description if entry.routine else "",
        "created": entry.created.isoformat(),
        "proof": proof,
        "problems": [asdict(problem) for problem in entry.problems],
    }


def details(entry: Entry, versions: Sequence[Entry], events: Sequence["Event"]) -> dict[str, object]:
    return summary(entry) | {
        "text": entry.text,
        "learned_through": entry.learned_through,
        "proof": entry.proof and asdict(entry.proof),
        "guards": {key: guard.to_json() for key, guard in entry.guards.items()},
        "versions": [summary(version) for version in versions],
        "events": [asdict(event) | {"at": event.at.isoformat()} for event in events],
    }


def print_list(entries: Sequence[Entry], effects: Effects) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in ("Routine", "State", "Origin", "Writes"):
        table.add_column(heading)
    for heading in ("Version", "Calls saved", "Disagreed"):
        table.add_column(heading, justify="right")
    for entry in entries:
        proof = entry.proof
        figures = (f"{proof.saved:,}", f"{proof.disagreed:,} of {proof.served:,}") if proof else ("-", "-")
        writes = "yes" if entry.routine and may_write(entry.routine, effects) else "no"
        table.add_row(Text(printable(entry.name)), _state(entry), entry.origin, writes, str(entry.version), *figures)
    # A name that is cut to fit cannot be typed into the next command, so the terminal is left to wrap.
    unlimited = out.options.update(width=1000)
    for line in out.render_lines(table, unlimited, pad=False):
        out.print(Text.assemble(*((part.text, part.style or "") for part in line)))


def print_details(entry: Entry, versions: Sequence[Entry], events: Sequence["Event"]) -> None:
    title = Text(printable(entry.name), "bold")
    out.print(Text.assemble(title, f", version {entry.version}, {entry.origin}: ", _state(entry)))
    if not entry.current:
        out.print(f"The current version is {next(version.version for version in versions if version.current)}.")
    out.print(printable(entry.reason), end="\n\n")
    out.print(printable(entry.text.rstrip()))

    _heading("Proof")
    if entry.proof is None:
        out.print("  None yet. `wellworn prove` replays the history against it.")
    else:
        _print_proof(entry.proof, serves=entry.routine is None or entry.routine.when is not None)
    if entry.guards:
        _heading("Guards")
        for key, guard in entry.guards.items():
            _print_guard(key, guard)
    if len(versions) > 1:
        _heading("Versions")
        for version in versions:
            line = f"  {version.version:>3}  {version.created:%Y-%m-%d %H:%M} UTC  {version.origin}  "
            out.print(Text.assemble(line, _state(version), "  (current)" if version.current else ""))
    _heading("Audit log" if len(events) <= _EVENTS_SHOWN else f"Audit log, the last {_EVENTS_SHOWN} of {len(events)}")
    for event in events[-_EVENTS_SHOWN:]:
        action, detail = event.action.removeprefix("routine."), event.detail
        outcome = "".join(f": {detail[key]}" for key in ("state", "reason") if detail.get(key))
        line = f"{event.at:%Y-%m-%d %H:%M} UTC, {event.actor}: {action} version {detail.get('version')}{outcome}"
        out.print("  " + printable(line, width=_QUOTE_WIDTH))


def print_diff(diff: str) -> None:
    for line in printable(diff).splitlines():
        out.print(line, style=_DIFF_STYLES.get(line[:1]))


def full_stop(reason: str) -> str:
    return reason.removesuffix(".") + "."


def _state(entry: Entry) -> Text:
    if entry.problems:
        return Text(printable(f"{entry.state} (broken)"), "red")
    return Text(printable(entry.state), _STATE_STYLES.get(entry.state, ""))


def _heading(text: str) -> None:
    out.print(f"\n{text}", style="bold")


def _print_proof(proof: Proof, *, serves: bool) -> None:
    out.print(printable(f"  {'Passed' if proof.passed else 'Not passed'}: {full_stop(proof.reason)}"))
    served = f"served {counted(proof.served, 'turn')} for {counted(proof.groups, 'user')}"
    out.print(
        f"  It would have {served if serves else 'been run ' + counted(proof.served, 'time')}, "
        f"and saved {proof.saved:,} of {counted(proof.calls, 'model call')}.\n"
        f"  It disagreed with the agent on {proof.disagreed:,}: at most {proof.bound:.1%}, with 95% confidence."
    )
    for failed, heading in ((False, "Disagreements"), (True, "Disagreements in conversations that failed")):
        if examples := [example for example in proof.disagreements if example.failed == failed]:
            _heading(heading)
            for example in examples:
                _print_disagreement(example)


def _print_disagreement(example: Disagreement) -> None:
    out.print(printable(f"  Conversation {example.conversation}: {example.kind}"))
    for label, quote in (("after", example.after), ("routine", example.routine_did), ("agent", example.agent_did)):
        out.print(f"    {label:<8} {printable(quote, width=_QUOTE_WIDTH)}")


def _print_guard(key: str, guard: Guard) -> None:
    out.print(printable(f"  {key}: goes ahead from a chance of {guard.threshold:.2f} (bias {guard.bias:+.2f})"))
    strongest = sorted(guard.weights.items(), key=lambda item: (-abs(item[1]), item[0]))
    for feature, weight in strongest[:_WEIGHTS_SHOWN]:
        out.print(f"    {weight:+6.2f}  {printable(feature, width=_QUOTE_WIDTH)}")
    if len(strongest) > _WEIGHTS_SHOWN:
        out.print(f"    and {counted(len(strongest) - _WEIGHTS_SHOWN, 'weaker weight')}, which --json gives")
