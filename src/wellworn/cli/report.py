"""`wellworn report` and `wellworn trail`: what was served and forwarded, in sum and call by call."""

import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli.common import AnyAgent, AsJson, Home, counted, emit_json, err, open_history, out, printable

if TYPE_CHECKING:
    from wellworn.recording.savings import Savings
    from wellworn.recording.trail import TrailLine
    from wellworn.store.database import Store

_LOOK_EVERY = 0.25
_PAGE = 500


def report(
    days: Annotated[int | None, typer.Option(min=1, max=36_500, metavar="N", help="Only the last N days.")] = None,
    home: Home = None,
    agent: AnyAgent = None,
    as_json: AsJson = False,
) -> None:
    """Show the calls, tokens, time and money that serving has saved."""
    with open_history(home) as store:
        from wellworn.recording.savings import savings
        from wellworn.recording.trail import fixes

        found = savings(store, agent, None if days is None else datetime.now(UTC) - timedelta(days=days))
        advice = list(map(str, fixes(store, agent)))
    if as_json:
        emit_json(asdict(found) | {"fixes": advice})
    else:
        for fix in advice:
            out.print(printable(fix, width=500))
        _print(found)


def _print(found: "Savings") -> None:
    if not found.switched_on:
        out.print("Serving is switched off. `wellworn on` starts it again.")
    if not found.calls:
        out.print("No call has been recorded yet. Wrap a client, or point one at `wellworn serve`.")
        return _print_helpers(found)
    out.print(
        f"{counted(found.calls, 'call')}: {found.served:,} served ({found.served / found.calls:.0%}), "
        f"{found.forwarded:,} forwarded, of which {counted(found.spot_checks, 'spot check')}."
    )
    if found.shadowed:
        out.print(f"In shadow, routines would have served {found.shadowed:,} more.")
    if found.unrecorded:
        out.print(f"{counted(found.unrecorded, 'call')} could not be recorded, and none of them is counted here.")
    _table(
        ("Saved, estimated", "Served", "Calls", "Tokens in", "Tokens out", "Cached", "Time", "Money"),
        (
            (
                one.model,
                one.served,
                round(one.calls),
                one.input_tokens,
                one.output_tokens,
                f"{one.cached_share:.0%}",
                _time(one.seconds),
                _money(one.dollars),
            )
            for one in found.models
        ),
    )
    _print_helpers(found)
    if len(found.models) > 1 or found.helpers:
        net = ", net of the helper" if found.helpers else ""
        out.print(
            f"In all{net}: {counted(round(found.calls_saved), 'call')}, {found.tokens_saved:,} tokens, "
            f"{_time(found.seconds_saved)} and {_money(found.dollars_saved)}."
        )
    _table(
        ("Routine", "Served", "Spot checks", "In shadow", "Agreed", "Disagreed"),
        (
            (
                one.routine if one.agent == "default" else f"{one.agent}: {one.routine}",
                one.served,
                one.spot_checks,
                one.shadowed,
                one.agreed,
                one.disagreed,
            )
            for one in found.routines
        ),
    )
    if found.notes:
        out.print("\n" + "\n".join(printable(note, width=500) for note in found.notes))
    return None


def _print_helpers(found: "Savings") -> None:
    _table(
        ("Spent on the helper", "Calls", "In proofs", "Failed", "Tokens", "Time", "Money"),
        (
            (one.model, one.calls, one.proof_calls, one.failed, one.tokens, _time(one.seconds), _money(one.dollars))
            for one in found.helpers
        ),
    )


def _table(heads: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    cells = [[f"{cell:,}" if isinstance(cell, int) else printable(cell, width=60) for cell in row] for row in rows]
    if cells:
        widths = [max(map(len, column)) for column in zip(heads, *cells, strict=True)]
        out.print()
        for row in (heads, *cells):
            out.print("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]))


def _time(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    return f"{seconds / 3600:,.1f} h" if seconds >= 7200 else f"{seconds:,.1f} s"


def _money(dollars: float | None) -> str:
    if dollars is None:
        return "no price"
    return f"{'-' if dollars < 0 else ''}${abs(dollars):,.{2 if abs(dollars) >= 1 else 4}f}"


def trail(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on showing calls as they are made.")] = False,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=0, max=1_000_000, metavar="N", help="How many past calls to show.")
    ] = 20,
    home: Home = None,
    agent: AnyAgent = None,
    as_json: AsJson = False,
) -> None:
    """Show the latest model calls: whether each was served or forwarded, and why.

    With --json it prints a list, or with --follow an object a line.
    """
    from wellworn.recording.trail import read

    with suppress(KeyboardInterrupt), _awaited_store(home) if follow else open_history(home) as store:
        lines = read(store, agent, max(limit, 1))
        last, lines = lines[-1][0] if lines else 0, lines if limit else []
        if as_json and not follow:
            return emit_json([_data(*each) for each in lines])
        if not last and not follow:
            err.print("No call has been recorded yet. Wrap a client, or point one at `wellworn serve`.")
        while True:
            for number, line in lines:
                if as_json:
                    emit_json(_data(number, line))
                else:
                    out.print(_text(line, named=agent is None))
                last = number
            if not follow:
                break
            sys.stdout.flush()
            time.sleep(0 if len(lines) == _PAGE else _LOOK_EVERY)
            lines = read(store, agent, _PAGE, after=last)
    return None


def _awaited_store(home: Home) -> "Store":
    from wellworn.store.database import MissingStoreError

    told = False
    while True:
        try:
            return open_history(home)
        except MissingStoreError as error:
            if not told:
                err.print(printable(f"Waiting for the first call to be recorded in {error.args[0]}."))
                told = True
            time.sleep(_LOOK_EVERY)


def _data(number: int, line: "TrailLine") -> dict[str, object]:
    plain = ("agent", "conversation", "api", "model", "kind", "routine", "reason", "status", "seconds")
    tokens = ("input_tokens", "output_tokens", "cached_tokens")
    head = {"number": number, "at": line.at.isoformat(), "served": line.kind == "served", "user": line.user_group}
    return head | {name: getattr(line, name) for name in (*plain, *tokens)}


def _text(line: "TrailLine", *, named: bool) -> str:
    served = line.kind == "served"
    why = f"{line.routine} {line.reason}" if served else line.reason
    failure = {200: "", 0: " (no answer)"}.get(line.status, f" (status {line.status})")
    agent = f"[{printable(line.agent, width=30)}] " if named and line.agent != "default" else ""
    conversation = f"#{line.conversation}" if line.conversation else "-"
    return (
        f"{line.at.astimezone():%Y-%m-%d %H:%M:%S}  {conversation:>6}  {'served' if served else 'forwarded':<9}  "
        f"{line.seconds * 1000:6,.0f} ms  {agent}{printable(why, width=200)}{failure}"
    )
