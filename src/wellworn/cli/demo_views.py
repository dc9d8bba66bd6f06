"""How the demo is shown, to a person and as JSON."""

import json
import re
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from rich.syntax import Syntax
from rich.text import Text

from wellworn.cli.common import counted, out, printable
from wellworn.demo.business import NAME
from wellworn.messages.model import Assistant, JsonObject, User

if TYPE_CHECKING:
    from wellworn.demo.comparison import Comparison, Visit
    from wellworn.demo.lesson import Learned

_WIDEST = 100
_BAR = 36
_FOLDED = re.compile(r"(?m)(^description: >-\n  )(.+(?:\n  .+)*)")
_STYLES = {"customer": "bold", "served": "green", "forwarded": "yellow"}


def summary(learned: "Learned", comparison: "Comparison", kept: Path | None) -> JsonObject:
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


def print_learned(learned: "Learned", newcomers: int) -> None:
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
    _heading(f"4. Run {newcomers} new customers through the OpenAI SDK, without Wellworn and with it")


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


def _turns(visit: "Visit") -> list[JsonObject]:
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
