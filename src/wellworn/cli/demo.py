"""`wellworn demo`."""

import json
import os
import re
import shlex
import socket
import sys
import threading
from contextlib import chdir, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.syntax import Syntax
from rich.text import Text

from wellworn.cli.common import AsJson, counted, emit_json, err, nearest_home, out, printable
from wellworn.cli.learn import showing_progress
from wellworn.cli.serve import Port, run
from wellworn.demo.business import NAME
from wellworn.errors import WellwornError
from wellworn.messages.model import Assistant, JsonObject, User

if TYPE_CHECKING:
    from wellworn.demo.comparison import Comparison, CustomerVisit
    from wellworn.demo.learning import DemoLearning

CONVERSATIONS = 100
NEWCOMERS = 30
DAYS = 30

Keep = Annotated[
    Path | None,
    typer.Option(
        "--home",
        callback=nearest_home,
        metavar="FOLDER",
        show_default=False,
        help="Keep the demo's history and routines in this new or empty folder. By default nothing is kept.",
    ),
]
Serve = Annotated[bool, typer.Option("--serve", help="Then open the dashboard on the demo's data, until Ctrl-C.")]

_WIDEST = 100
_BAR = 36
_FOLDED = re.compile(r"(?m)(^description: >-\n  )(.+(?:\n  .+)*)")
_STYLES = {"customer": "bold", "served": "green", "forwarded": "yellow"}


def demo(home: Keep = None, serve: Serve = False, port: Port = 8484, as_json: AsJson = False) -> None:
    """See Wellworn learn, prove and serve for a made-up business: offline, with no key."""

    from wellworn.demo.learning import demo_home
    from wellworn.server.listening import listen

    # The port is taken first, so that a busy one is found before the work is done.
    with listen("127.0.0.1", port) if serve else nullcontext() as listener, demo_home(home) as folder:
        _tell(folder, folder if home else None, as_json)
        if listener:
            _open_dashboard(folder, listener)
        elif not as_json:
            print_next_steps(folder if home else None)


def _tell(folder: Path, kept: Path | None, as_json: bool) -> None:

    if not as_json:
        print_opening()
    with showing_progress() as progress:
        from wellworn.demo.learning import record_and_learn

        learned = record_and_learn(folder, CONVERSATIONS, progress)
    if not as_json:
        print_learned(learned, NEWCOMERS)
    from wellworn.demo.comparison import compare, newcomers

    comparison = compare(folder, newcomers(NEWCOMERS, known=CONVERSATIONS))
    if as_json:
        emit_json(summary(learned, comparison, kept))
    else:
        print_comparison(comparison)
    if not comparison.equal:
        raise WellwornError(
            "The business ended in another state with Wellworn than without. That is a bug in Wellworn."
        )


def _open_dashboard(folder: Path, listener: socket.socket) -> None:
    from wellworn.demo.dashboard_data import add_examples, pass_days
    from wellworn.demo.dialogue import ScriptedServer
    from wellworn.server.upstreams import Upstreams
    from wellworn.serving.calls import Caller

    sys.stdout.flush()
    err.print(f"\nFilling the dashboard with {DAYS} days at the desk. Ctrl-C ends the demo.")
    pass_days(folder, DAYS, known=CONVERSATIONS + NEWCOMERS)
    add_examples(folder)
    # The dashboard shows the plans of its working folder.
    with chdir(folder), ScriptedServer() as model:
        _browse(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        run(listener, folder, Upstreams(model.url), Caller("default"))


def _browse(url: str) -> None:
    """Only for a person at a screen: without one, `webbrowser` would start a browser in this very terminal."""
    import webbrowser

    screen = sys.platform in ("darwin", "win32") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if screen and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def summary(learned: "DemoLearning", comparison: "Comparison", kept: Path | None) -> JsonObject:
    plain, wrapped = comparison.plain, comparison.wrapped
    return {
        "business": NAME,
        "scripted": True,
        "home": kept and str(kept),
        "learned": asdict(learned.report),
        "routine": {"name": learned.best.name, "text": learned.best.text},
        "customers": len(wrapped.visits),
        "model_calls": {"without": plain.model_calls, "with": wrapped.model_calls, "saved": comparison.saved},
        "writes": {"without": plain.writes, "with": wrapped.writes},
        "equal_state": comparison.equal,
        "conversation": _turns(comparison.example),
        "odd_request": _turns(comparison.odd)[:2],
    }


def print_opening() -> None:
    out.print("Wellworn demo", style="bold")
    _print(
        f"The {NAME} is made up, its customers are simulated, and its agent is a script that stands in for a model. "
        "The learning, the proof and the serving are real, and nothing leaves this machine.",
        indent="",
    )


def print_learned(learned: "DemoLearning", newcomers: int) -> None:
    report = learned.report
    _heading("1. Record history")
    _print(f"{report.conversations:,} conversations took the scripted agent {report.calls:,} model calls.")

    _heading("2. Learn routines, and prove them on customers that they were not learned from")
    live = [one for one in report.routines if one.state == "live"]
    width = max(len(one.name) for one in live)
    out.print(f"  {'Live routine':<{width}}  Calls saved  Disagreed", style="dim")
    for one in live:
        proof = one.proof
        row = f"  {one.name:<{width}}  {proof.saved:>11}  {f'{proof.disagreed} of {proof.served}':>9}"
        out.print(Text.assemble(row, ("  writes" if one.writes else "", "yellow")))
    if unproved := len(report.routines) - len(live):
        _print(Text(f"{unproved} more did not pass, so their turns stay with the model.", "dim"))

    _heading("3. Read one")
    _print_yaml(learned.best.text)
    if best := learned.best.proof:
        out.print()
        _print(
            f"It {best.reason}. With 95% confidence it disagrees on at most {best.bound:.1%}.",
            Text("  Proof: ", "bold"),
        )
    _heading(f"4. Run {newcomers} new customers over HTTP, without Wellworn and with it")


def print_comparison(comparison: "Comparison") -> None:
    _print("A whole job, with an aside and a correction. A served turn comes from a routine, with no model call.")
    out.print()
    _print_turns(_turns(comparison.example))
    out.print()
    _print("A request that nobody has made before:")
    out.print()
    _print_turns(_turns(comparison.odd)[:2])

    plain, wrapped = comparison.plain, comparison.wrapped
    _heading("5. Count the model calls at the scripted model's server")
    block = "#" if out.options.ascii_only else "█"
    for label, calls, style in (("without", plain.model_calls, "yellow"), ("with", wrapped.model_calls, "green")):
        bar = block * round(_BAR * calls / max(plain.model_calls, wrapped.model_calls))
        out.print(Text.assemble(f"  {label + ' Wellworn':<17}{calls:>4}  ", (bar, style)))
    out.print()
    saved = f"{counted(comparison.saved, 'model call')} saved ({comparison.saved / plain.model_calls:.0%})."
    state = (
        f"The final state is equal: every loan, pickup and repair matches, after {counted(wrapped.writes, 'write')}."
        if comparison.equal
        else f"The final state differs, after {counted(plain.writes, 'write')} without and {wrapped.writes} with."
    )
    _print(Text(saved, "bold"))
    _print(Text(state, "bold" if comparison.equal else "bold red"))
    _print(Text("A script is more regular than a model, so expect a real agent to save less.", "dim"))


def print_next_steps(kept: Path | None) -> None:
    _heading("Now with your own agent")
    for step, remark in (
        ("wellworn learn history.jsonl", "a conversation a line, as OpenAI messages"),
        ("wellworn routines list", "writes stay proposed until you allow them"),
        ("client = wellworn.wrap(OpenAI())", "the one line to add to your code"),
    ):
        out.print(Text.assemble((f"  {step:<33}", "cyan"), (f"# {remark}", "dim")))
    out.print()
    _print("`wellworn demo --serve` shows all this in the dashboard.", "")
    if kept:
        out.print(printable(f"Look around the demo's home: wellworn routines list --home {shlex.quote(str(kept))}"))
    else:
        _print(Text("The demo left nothing behind. `wellworn demo --home FOLDER` keeps its routines.", "dim"), "")


def _print_yaml(text: str) -> None:
    """Folded text is joined, so that it is wrapped once, to this terminal."""
    joined = _FOLDED.sub(lambda block: block[1] + " ".join(block[2].split()), printable(text))
    for line in Syntax("", "yaml", theme="ansi_dark").highlight(joined).split():
        if line.plain.strip():
            depth = len(line.plain) - len(line.plain.lstrip(" -"))
            _print(line[depth:], Text.assemble("  ", line[:depth]))


def _turns(visit: "CustomerVisit") -> list[JsonObject]:
    labels = iter(visit.labels)
    turns: list[JsonObject] = []
    for message in visit.conversation.messages:
        if isinstance(message, User):
            turns.append({"by": "customer", "text": message.text})
        elif isinstance(message, Assistant):
            label = next(labels)
            by, key = ("served", "routine") if label.served else ("forwarded", "reason")
            calls = [{"name": call.name, "arguments": call.arguments} for call in message.calls]
            turns.append({"by": by, key: label.detail, "text": message.text, "calls": calls})
    return turns


def _print_turns(turns: list[JsonObject]) -> None:
    for turn in turns:
        calls = [f"{call['name']}({json.dumps([*call['arguments'].values()])[1:-1]})" for call in turn.get("calls", ())]
        text = Text(printable(turn["text"] or ", ".join(calls)), "cyan" if calls else "")
        if "reason" in turn:
            text.append(printable(f"\n({turn['reason']})"), "dim")
        _print(text, Text(f"  {turn['by']:<11}", _STYLES[turn["by"]]))


def _heading(text: str) -> None:
    out.print()
    _print(Text(text, "bold"), indent="")


def _print(text: str | Text, indent: str | Text = "  ") -> None:
    """Wrap to the terminal, with later lines under the first."""
    body = Text(text) if isinstance(text, str) else text
    for line in body.wrap(out, max(min(out.width, _WIDEST) - len(indent), 20)):
        line.rstrip()
        out.print(Text.assemble(indent, line))
        indent = " " * len(indent)
