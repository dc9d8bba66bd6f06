"""`wellworn routines try`: a conversation from the keyboard or a file, played against the routines."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli.common import Agent, AsJson, Home, emit_json, err, open_store, out, printable, report_problem
from wellworn.cli.routine_files import Version, read_file
from wellworn.deciding.decision import Served
from wellworn.errors import HistoryError, LibraryError, Problem, RoutineError
from wellworn.messages.model import Assistant, Call, Conversation, JsonObject, Message, User
from wellworn.settings import load_settings

if TYPE_CHECKING:
    from wellworn.library.library import Library
    from wellworn.serving.trial import Player, TrialEvent, TriedRoutine

_WIDTH = 200


def try_(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A routine or a YAML file, to try beside the live ones.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="A history, or text with one message of the customer a line."),
    ] = None,
    why: Annotated[bool, typer.Option("--why", help="Say at each turn what stops every routine.")] = False,
    version: Version = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Play a conversation, and see what would be served or why not. Proposed routines play too, and nothing changes."""
    from wellworn.history.history import History
    from wellworn.library.library import Library
    from wellworn.serving.trial import RoutineTrial, routines_to_try
    from wellworn.store.database import MissingStoreError

    if version is not None and (name is None or _is_file(name)):
        raise typer.BadParameter("--version needs the name of a stored routine.")
    with ExitStack() as stack:
        library = history = None
        with suppress(MissingStoreError):
            store = stack.enter_context(open_store(home, create=False))
            library, history = Library(store, agent), History(store, agent)
        tried = _tried(name, library, version) if name else None
        routines = routines_to_try(library.list() if library else [], tried)
        trial = RoutineTrial(routines, load_settings(home), history, tried.name if tried else None)
        played: list[JsonObject] = []
        for number, (player, start) in enumerate(_players(file), 1):
            events = map(_to_json, trial.play(player, start))
            if as_json:
                played.append({"id": start.id, "events": list(events)})
                continue
            if start.id or number > 1:
                out.print(printable(f"\nConversation {start.id or number}"), style="bold")
            for event in events:
                if not (isinstance(player, _Keyboard) and event["kind"] in ("customer", "model")):
                    _print(event, why=why or tried is not None)
    if as_json:
        emit_json(played)


def _tried(name: str, library: "Library | None", version: int | None) -> "TriedRoutine":
    from wellworn.routines.guards import Guarded
    from wellworn.serving.trial import TriedRoutine

    if _is_file(name):
        routine = read_file(Path(name))
        # As with `add`, an edit keeps the guards of the routine that it edits.
        guards = next((one.guards for one in (library.list() if library else ()) if one.name == routine.name), {})
        return TriedRoutine(Guarded(routine, guards), "from a file")
    if library is None:
        raise LibraryError(f'There is no routine "{name}". To try a file, name one that ends in .yaml.')
    entry = library.get(name, version)
    if entry.guarded is None:
        raise RoutineError(list(entry.problems))
    return TriedRoutine.of(entry, entry.guarded)


def _is_file(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml")) or Path(name).name != name


def _players(file: Path | None) -> Iterator[tuple["Player", Conversation]]:
    from wellworn.serving.trial import read_scripts, script_of

    if file is None and sys.stdin.isatty():
        err.print("You are the customer, and an empty line ends the conversation.")
        err.print('Where the model would speak, type its reply, or `call TOOL: {"name": "value"}`, or nothing.')
        yield _Keyboard(), Conversation(())
        return
    faulty = False
    for found in read_scripts(file) if file else [script_of(sys.stdin.read().removeprefix("\ufeff"), "<stdin>")]:
        if isinstance(found, Problem):
            report_problem(found)
            faulty = True
        else:
            yield found, found.start
    if faulty:
        raise HistoryError(f"{file}: not all of it could be read.")


class _Keyboard:
    def customer(self) -> str | None:
        return _typed("customer")

    def model(self, messages: Sequence[Message]) -> Assistant | None:
        from wellworn.serving.trial import model_turn

        while line := _typed("model"):
            try:
                return model_turn(line)
            except HistoryError as error:
                err.print(printable(error))
        return None

    def result(self, call: Call, *, known: bool) -> str | None:
        return None if known else _typed(f"result of {call.name}")


def _typed(prompt: str) -> str | None:
    err.print(printable(f"{prompt}> "), end="")
    try:
        return input().strip() or None
    except EOFError:
        err.print()
        return None


def _to_json(event: "TrialEvent") -> JsonObject:
    from wellworn.serving.trial import Stopped, ToolReturn

    match event:
        case User():
            return {"kind": "customer", "text": event.text}
        case Assistant():
            calls = [{"tool": call.name, "arguments": call.arguments} for call in event.calls]
            return {"kind": "model", "text": event.text, "calls": calls}
        case ToolReturn():
            return {"kind": "result", **asdict(event)}
        case Stopped():
            return {"kind": "stopped", "tool": event.call.name, "arguments": event.call.arguments}
    verdict, reasons = event.verdict, [asdict(one) for one in event.reasons]
    if not isinstance(verdict, Served):
        return {"kind": "forwarded", "reason": verdict.reason, "reasons": reasons}
    calls = [{"tool": tool, "arguments": arguments} for tool, arguments in verdict.calls]
    turn = {"text": verdict.text, "calls": calls, "writes": verdict.writes}
    return {"kind": "served", "routine": verdict.routine, "state": event.state, **turn, "reasons": reasons}


def _print(event: JsonObject, *, why: bool) -> None:
    lines = event.get("text", "").splitlines()
    verb = "writes" if event.get("writes") else "calls"
    lines += [
        f"{verb} {one['tool']} {json.dumps(one['arguments'], ensure_ascii=False)}" for one in event.get("calls", ())
    ]
    match event["kind"]:
        case "served":
            lines.insert(0, f"{event['routine']} ({event['state']})")
        case "forwarded":
            lines = [event["reason"]]
        case "result":
            source = " (from the history)" if event["source"] == "history" else ""
            lines = [f"{event['tool']}{source}: {printable(event['text'], width=_WIDTH)}"]
        case "stopped":
            lines = [f"Nothing gives the result of this call. In a script, add the line: result {event['tool']}: …"]
    for at, line in enumerate(lines):
        out.print(printable(f"{'' if at else event['kind']:<10}{line}").rstrip())
    for one in event.get("reasons", ()) if why else ():
        out.print(printable(f"{'':<10}- {one['routine']} ({one['state']}): {one['reason']}"), style="dim")
