"""From a plan's lines to its steps, their states and its log. docs/plans.md describes the file."""

import math
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from graphlib import CycleError, TopologicalSorter
from itertools import count
from pathlib import Path

from wellworn.plans.markdown import Checkbox, Document, PlanLine
from wellworn.plans.model import (
    ANSWERS,
    CHECK_SECONDS,
    Evidence,
    LogEntry,
    Plan,
    Step,
    StepClaim,
    StepState,
    seal,
    seal_fits,
)

_NUMBERED = re.compile(r"([1-9][0-9]{0,3})\\?[.)]\s+(.*)")
_FIELD = re.compile(r"\**([A-Za-z]+(?: [A-Za-z]+)?)\**:\**\s*(.*)")
_KEYS = ("number", "after", "done when", "check", "timeout", "recover", "claimed")
_RECORDED = re.compile(r"(\S+) by (.+) \(seal ([0-9a-f]+)\)")
_ENTRY = re.compile(r"(\d{4}-\S+) ([a-z]+)(?: step ([0-9]{1,4}))?(?: \(([^()]*)\))?(?:: (.*))?")
_KINDS = ("created", "added", "claimed", "released", "failed", "done", "finished", "note")


@dataclass(slots=True)
class WrittenStep:
    """What stands under one checkbox."""

    box: Checkbox
    text: str
    number: int = 0
    numbered: bool = False
    """False if its number comes from its place, and would change if a step were put before it."""
    values: dict[str, str] = field(default_factory=dict)
    lines: dict[str, PlanLine] = field(default_factory=dict)
    evidence: dict[str, str] = field(default_factory=dict)
    """The last that was recorded."""
    details: list[str] = field(default_factory=list)


def read_plan(document: Document, name: str, path: Path, now: datetime) -> Plan:
    written = written_steps(document)
    steps = [_step(document, one, now) for one in written.values()]
    _check_order(document, written, steps)
    done = {step.number for step in steps if step.state == "done"}
    for at, step in enumerate(steps):
        if step.state != "done" and (waits := tuple(number for number in step.after if number not in done)):
            steps[at] = replace(step, waits_for=waits, state="blocked" if step.state == "open" else step.state)
    log = [entry for section in ("notes", "log") for entry in _entries(document.sections.get(section, []))]
    last = next((entry.kind for entry in reversed(log) if entry.kind in ("done", "finished")), None)
    boxes = tuple(f"line {line.at + 1}: {line.text.strip()}" for line in document.open_boxes())
    finished = last == "finished" and len(done) == len(steps) and not boxes
    return Plan(
        name, path, document.prose("goal"), document.prose("done_when"), tuple(steps), tuple(log), finished, boxes
    )


def written_steps(document: Document) -> dict[int, WrittenStep]:
    """By number, in the file's order. Steps without a number take the lowest that are free."""
    steps = [_written(document, box) for box in document.boxes]
    taken: dict[int, WrittenStep] = {}
    for step in (step for step in steps if step.numbered):
        if (first := taken.setdefault(step.number, step)) is not step:
            message = f"step {step.number} is also on line {first.box.line.at + 1}. Give one another number, or none."
            raise document.fault(step.box.line, message)
    free = (number for number in count(1) if number not in taken)
    for step in steps:
        step.number = step.number or next(free)
    return {step.number: step for step in steps}


def _written(document: Document, box: Checkbox) -> WrittenStep:
    step = WrittenStep(box, box.text)
    evidence: PlanLine | None = None
    for line in box.body:
        found = _FIELD.fullmatch((line.item or "").replace("\xa0", " "))
        key, value = (found[1].lower(), found[2]) if found else ("", "")
        if evidence and line.indent > evidence.indent and key in (*ANSWERS, "checked", "receipt"):
            step.evidence[key] = value
        elif key == "evidence" and _RECORDED.fullmatch(value):
            evidence, step.evidence = line, {key: value}
        elif key in step.values:
            raise document.fault(line, f'this step already has "{key}", on line {step.lines[key].at + 1}. Keep one.')
        elif key in _KEYS:
            step.values[key], step.lines[key] = value, line
        else:
            step.details.append(line.text.strip())
    if numbered := _NUMBERED.fullmatch(box.text):
        step.number, step.text, step.numbered = int(numbered[1]), numbered[2], True
    elif "number" in step.values:
        if not re.fullmatch(r"[1-9][0-9]{0,3}", step.values["number"]):
            raise document.fault(step.lines["number"], '"number" must be a whole number from 1 to 9999.')
        step.number, step.numbered = int(step.values["number"]), True
    return step


def _step(document: Document, written: WrittenStep, now: datetime) -> Step:
    values = written.values
    check = values.get("check", "")
    if span := re.fullmatch(r"(`+)(?!`)(.*)\1", check):
        check = span[2].strip()
    claim = _claim(document, written)
    live = claim if claim and claim.until > now else None
    # A claim after the evidence means that the step was opened again, so the evidence is of an earlier attempt.
    evidence = _evidence(written, check) if written.box.ticked and not claim else None
    state: StepState = "done" if evidence else "unverified" if written.box.ticked else "claimed" if live else "open"
    return Step(
        number=written.number,
        text=written.text,
        state=state,
        after=_after(document, written),
        done_when=values.get("done when", ""),
        check=check,
        timeout=_timeout(document, written),
        recover=values.get("recover", ""),
        details=tuple(written.details),
        claim=live,
        expired=None if live else claim,
        evidence=evidence,
    )


def _after(document: Document, written: WrittenStep) -> tuple[int, ...]:
    numbers = re.sub(r"(?i)\b(?:steps?|and)\b|[,;#]", " ", written.values.get("after", "")).split()
    if not all(re.fullmatch(r"[0-9]{1,4}", number) for number in numbers):
        raise document.fault(written.lines["after"], '"after" takes the numbers of steps, as in "after: 1, 2".')
    return tuple(dict.fromkeys(map(int, numbers)))


def _timeout(document: Document, written: WrittenStep) -> float:
    try:
        seconds = float(written.values.get("timeout", CHECK_SECONDS))
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise document.fault(written.lines["timeout"], '"timeout" is a number of seconds, up to a day.')
    return seconds


def _claim(document: Document, written: WrittenStep) -> StepClaim | None:
    if "claimed" not in written.values:
        return None
    by, _, until = written.values["claimed"].rpartition(" until ")
    if not by or (moment := _moment(until)) is None:
        shape = '"claimed: WHO until 2030-01-31T12:00:00Z"'
        raise document.fault(written.lines["claimed"], f"a claim reads {shape}. Delete the line to free the step.")
    return StepClaim(by, moment)


def _evidence(written: WrittenStep, check: str) -> Evidence | None:
    given = written.evidence
    recorded = _RECORDED.fullmatch(given.get("evidence", ""))
    if not recorded or (at := _moment(recorded[1])) is None:
        return None
    what, where, how, verified = (given.get(key, "") for key in ANSWERS)
    evidence = Evidence(what, where, how, verified, recorded[2], at, given.get("checked", ""), given.get("receipt", ""))
    return evidence if seal_fits(recorded[3], seal(evidence, written.number, written.text, check)) else None


def _moment(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _entries(lines: list[PlanLine]) -> list[LogEntry]:
    entries = []
    for line in lines:
        found = _ENTRY.fullmatch((line.item or "").replace("\xa0", " "))
        if found and found[2] in _KINDS and (at := _moment(found[1])):
            entries.append(LogEntry(found[2], found[5] or "", at, found[4] or "", int(found[3]) if found[3] else None))
        elif line.text.strip() and not line.quoted:
            entries.append(LogEntry("note", line.item or line.text.strip()))
    return entries


def _check_order(document: Document, written: dict[int, WrittenStep], steps: list[Step]) -> None:
    for step in steps:
        if missing := [number for number in step.after if number not in written]:
            message = f"step {step.number} comes after step {missing[0]}, but there is no such step."
            raise document.fault(written[step.number].lines["after"], message)
    try:
        TopologicalSorter({step.number: step.after for step in steps}).prepare()
    except CycleError as error:
        circle = error.args[1]
        message = f"steps wait for each other in a circle ({' → '.join(map(str, circle))}), so none could start."
        raise document.fault(written[circle[0]].lines["after"], message) from None
