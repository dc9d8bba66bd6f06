"""`wellworn trail`."""

import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli.common import AnyAgent, AsJson, Home, emit_json, err, open_history, out, printable

if TYPE_CHECKING:
    from wellworn.recording.trail import Line
    from wellworn.store.database import Store

_LOOK_EVERY = 0.25
_PAGE = 500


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


def _data(number: int, line: "Line") -> dict[str, object]:
    plain = ("agent", "conversation", "api", "model", "kind", "routine", "reason", "status", "seconds")
    tokens = ("input_tokens", "output_tokens", "cached_tokens")
    head = {"number": number, "at": line.at.isoformat(), "served": line.kind == "served", "user": line.user_group}
    return head | {name: getattr(line, name) for name in (*plain, *tokens)}


def _text(line: "Line", *, named: bool) -> str:
    served = line.kind == "served"
    why = f"{line.routine} {line.reason}" if served else line.reason
    failure = {200: "", 0: " (no answer)"}.get(line.status, f" (status {line.status})")
    agent = f"[{printable(line.agent, width=30)}] " if named and line.agent != "default" else ""
    conversation = f"#{line.conversation}" if line.conversation else "-"
    return (
        f"{line.at.astimezone():%Y-%m-%d %H:%M:%S}  {conversation:>6}  {'served' if served else 'forwarded':<9}  "
        f"{line.seconds * 1000:6,.0f} ms  {agent}{printable(why, width=200)}{failure}"
    )
