"""Runs and their receipts, for a person."""

import json
from collections.abc import Sequence

from wellworn.cli.common import out, printable
from wellworn.routines.project_steps import CHECK, READ, SHELL, TOOLS, spelled
from wellworn.runs.receipts import Receipt, Step, Summary

_WIDTH = 160
_LAST_LINES = 3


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


def _print_in_project(step: Step, whole: bool) -> None:
    """Commands and diffs are shown in full, since a person goes by them. The output of a failure is in the reason."""
    out.print(f"  {step.place}  {printable(spelled(step.name, step.arguments))}{_remarks(step)}")
    is_diff = step.name not in (SHELL, CHECK, READ)
    if step.status == "done" or (is_diff and step.status == "skipped") or (whole and step.status == "retried"):
        lines = str(step.result).splitlines()
        for line in lines if whole or is_diff else lines[-_LAST_LINES:]:
            out.print(f"  {'':<{len(step.place)}}  {printable(line)}", style="dim")


def _remarks(step: Step) -> str:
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
