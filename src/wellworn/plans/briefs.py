"""What an agent is told: where a plan stands, and what one step asks. Each prints as text for a prompt."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wellworn.plans.model import ANSWERS, Evidence, LogEntry, Plan, Step, listed, stamp

LATEST_NOTES = 5
_DONE_IN_FULL = 20
_EVIDENCE = "--what TEXT --where TEXT --how TEXT --verified TEXT"


@dataclass(frozen=True, slots=True)
class Position:
    """All that a fresh agent needs to go on."""

    name: str
    path: Path
    goal: str
    done_when: str
    finished: bool
    done: tuple[Step, ...]
    unverified: tuple[Step, ...]
    claimed: tuple[Step, ...]
    next: Step | None
    """None if every step is done or, for a named agent, if all that are left are others' or must wait."""
    ready: tuple[int, ...]
    """The steps that could be claimed now."""
    remaining: int
    notes: tuple[LogEntry, ...]
    open_boxes: tuple[str, ...] = ()

    def __str__(self) -> str:
        name = shlex.quote(self.name)
        if self.next:
            task = [f"Next: step {self.next.number}. {self.next.text}", *_indented(list(_particulars(self.next)))]
            holder = f" --by {shlex.quote(self.next.claim.by)}" if self.next.claim else ""
            if self.next.claim:
                task.append("If that claim is not yours, leave the step alone.")
            if others := [number for number in self.ready if number != self.next.number]:
                task.append(f"Also free to claim: {listed(others)}.")
            task.append(f"When it is done: wellworn plan done {name} {self.next.number}{holder} {_EVIDENCE}")
        elif self.remaining:
            task = ["No step is free: each that is left is claimed, or waits for one that is."]
        elif self.open_boxes:
            task = ["Every step is done, but these boxes are open. Tick each in the file once it is done:"]
            task += _indented(self.open_boxes)
        elif self.finished:
            task = ["The plan is finished."]
        else:
            task = [f"Every step is done. If the definition of done is met: wellworn plan finish {name}"]
        return _paragraphs(
            [f"Plan {self.name} ({self.path})", f"Goal: {self.goal}", f"Definition of done: {self.done_when}"],
            _section("Done", _achievements(self.done)),
            _section("Unverified (ticked without evidence)", [f"{one.number}. {one.text}" for one in self.unverified]),
            _section("Claimed", [_held(step) for step in self.claimed]),
            task,
            _section("Latest notes", [entry_line(note) for note in self.notes]),
        )


@dataclass(frozen=True, slots=True)
class Brief:
    """One step, for the helper that claimed it."""

    plan: str
    goal: str
    step: Step
    done: tuple[Step, ...]
    others: tuple[Step, ...]
    """The steps that others hold."""
    notes: tuple[LogEntry, ...]
    attempts: int
    """How often it was claimed before, so that part of it may have been done."""
    recovery: tuple[str, ...]
    done_means: tuple[str, ...]

    def __str__(self) -> str:
        step = self.step
        lease = f"It is claimed by {step.claim.by} until {stamp(step.claim.until)}." if step.claim else ""
        state = [f"Done: {line}" for line in _achievements(self.done)] or ["No step is done yet."]
        state += [f"Not yours: {_held(other)}" for other in self.others]
        state += [f"Note: {entry_line(note)}" for note in self.notes]
        return _paragraphs(
            [f"Task: step {step.number} of plan {self.plan}. {step.text}", *_indented(step.details)],
            [f"Do this step and no other. {lease}", f"It serves the goal: {self.goal}"],
            _section("State now", state),
            _section("How to recover", self.recovery),
            _section("Done means", self.done_means),
        )


def claimable(plan: Plan) -> list[Step]:
    return [step for step in plan.having("open", "unverified") if not step.claim and not step.waits_for]


def next_step(plan: Plan, by: str | None) -> Step | None:
    """An agent's own claim, else the first that it could claim. For no one in particular, the first unchecked."""
    if by is None:
        steps = [step for step in (*plan.having("open", "claimed"), *plan.having("unverified")) if not step.waits_for]
    else:
        own = [step for step in plan.steps if (claim := step.claim or step.expired) and claim.by == by]
        steps = [step for step in own if not step.waits_for]
        steps += sorted(claimable(plan), key=lambda step: step.state == "unverified")
    return steps[0] if steps else None


def position_of(plan: Plan, by: str | None) -> Position:
    return Position(
        name=plan.name,
        path=plan.path,
        goal=plan.goal,
        done_when=plan.done_when,
        finished=plan.finished,
        done=plan.having("done"),
        unverified=plan.having("unverified"),
        claimed=tuple(step for step in plan.steps if step.claim),
        next=next_step(plan, by),
        ready=tuple(step.number for step in claimable(plan)),
        remaining=len(plan.steps) - len(plan.having("done")),
        notes=plan.notes()[-LATEST_NOTES:],
        open_boxes=plan.open_boxes,
    )


def brief_of(plan: Plan, number: int, by: str) -> Brief:
    step, name, signed = plan.step(number), shlex.quote(plan.name), f"--by {shlex.quote(by)}"
    target = f"{name} {number} {signed}"
    earlier = [entry for entry in plan.log if entry.kind == "claimed" and entry.step == number][:-1]
    recovery = [step.recover] if step.recover else []
    if earlier:
        recovery.append(f"It was claimed before, last by {earlier[-1].by}. See what is there before you redo it.")
    if step.state == "unverified":
        recovery.append("Its box was ticked without evidence. Find out whether the work was really done.")
    recovery += [
        f"Leave notes as you go: wellworn plan log {name} TEXT --step {number} {signed}",
        f"Before the lease runs out: wellworn plan renew {target}",
        f"To read this again after a restart: wellworn plan claim {target}",
        f"If you cannot do it: wellworn plan release {target} --note TEXT",
    ]
    means = [step.done_when] if step.done_when else []
    if step.check:
        means.append(f"This check passes, which Wellworn runs itself: {step.check}")
    means.append(f"You have given evidence: wellworn plan done {target} {_EVIDENCE}")
    wanted = {*plan.notes()[-LATEST_NOTES:], *plan.notes(number)[-LATEST_NOTES:]}
    return Brief(
        plan=plan.name,
        goal=plan.goal,
        step=step,
        done=plan.having("done"),
        others=tuple(other for other in plan.steps if other.claim and other is not step),
        notes=tuple(dict.fromkeys(note for note in plan.notes() if note in wanted)),
        attempts=len(earlier),
        recovery=tuple(recovery),
        done_means=tuple(means),
    )


def overview(plan: Plan) -> str:
    steps = []
    for step in plan.steps:
        steps.append(f"{step.number:>3}. [{step.state}] {step.text}")
        steps += [f"       {line}" for line in (_proof(step.evidence) if step.evidence else _particulars(step))]
    title = f"Plan {plan.name} ({plan.path}){', finished' if plan.finished else ''}"
    return _paragraphs(
        [title, f"Goal: {plan.goal}", f"Definition of done: {plan.done_when}"],
        steps,
        _section("Latest notes", [entry_line(note) for note in plan.notes()[-LATEST_NOTES:]]),
    )


def _proof(evidence: Evidence) -> Iterator[str]:
    yield f"By {evidence.by} at {stamp(evidence.at)}"
    for key in (*ANSWERS, "check", "receipt"):
        if text := getattr(evidence, key):
            yield f"{key.capitalize()}: {text}"


def _particulars(step: Step) -> Iterator[str]:
    """What there is to know of a step that is not done."""
    yield from step.details
    labelled = {"Waits for": listed(step.waits_for), "Done when": step.done_when, "Check": step.check}
    yield from (f"{label}: {text}" for label, text in (labelled | {"To recover": step.recover}).items() if text)
    if step.claim:
        yield f"Claimed by {step.claim.by} until {stamp(step.claim.until)}."
    if step.expired:
        yield f"The lease of {step.expired.by} ran out at {stamp(step.expired.until)}, so part of it may be done."


def entry_line(entry: LogEntry) -> str:
    kind = "" if entry.kind == "note" else entry.kind
    parts = (entry.at and stamp(entry.at), kind, entry.step and f"step {entry.step}", entry.by and f"({entry.by})")
    return ": ".join(filter(None, (" ".join(str(part) for part in parts if part), entry.text)))


def _achievements(done: Sequence[Step]) -> list[str]:
    earlier = [f"Steps {listed([step.number for step in done[:-_DONE_IN_FULL]])}."] if done[_DONE_IN_FULL:] else []
    return earlier + [
        f"{step.number}. {step.text}: {_cut(step.evidence.what)} ({_cut(step.evidence.where)})"
        for step in done[-_DONE_IN_FULL:]
        if step.evidence
    ]


def _cut(text: str) -> str:
    return text if len(text) <= 200 else text[:199] + "…"


def _held(step: Step) -> str:
    assert step.claim is not None
    return f"{step.number}. {step.text} ({step.claim.by}, until {stamp(step.claim.until)})"


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return [f"{title}:", *_indented(lines)] if lines else []


def _paragraphs(*paragraphs: Sequence[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
