"""Changing a plan: what may be done to it as it stands, and the lines that Wellworn puts into it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields

from wellworn.errors import PlanError
from wellworn.language.secrets import key_in
from wellworn.plans.briefs import next_step
from wellworn.plans.checks import BadCommandError, split_command
from wellworn.plans.markdown import Document, as_prose
from wellworn.plans.model import (
    ANSWERS,
    Evidence,
    GivenStep,
    LogEntry,
    NewStep,
    Plan,
    Step,
    StepClaim,
    listed,
    seal,
    stamp,
)
from wellworn.plans.reader import written_steps
from wellworn.settings import local_user

LONGEST_TEXT = 10_000
MOST_STEPS = 1_000

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


# What may be done to a plan as it stands. Each refusal says what to do instead.


def workable(plan: Plan, number: int, by: str | None) -> Step:
    """A step that `by` may claim or complete. Whoever gives no name is taken for the holder of the claim."""
    step = plan.step(number)
    if step.evidence:
        raise PlanError(
            f'Step {number} of "{plan.name}" is already done, by {step.evidence.by} at {stamp(step.evidence.at)}. '
            "To do it again, clear its box in the file."
        )
    refuse_stranger(plan, step, by)
    if step.waits_for:
        steps = "step" if len(step.waits_for) == 1 else "steps"
        raise PlanError(f'Step {number} of "{plan.name}" waits for {steps} {listed(step.waits_for)} to be done.')
    return step


def refuse_stranger(plan: Plan, step: Step, by: str | None) -> None:
    if step.claim and by not in (None, step.claim.by):
        raise PlanError(
            f'Step {step.number} of "{plan.name}" is claimed by {step.claim.by} until {stamp(step.claim.until)}. '
            "Take another, or wait for the lease to run out."
        )


def first_free(plan: Plan, by: str) -> int:
    if step := next_step(plan, by):
        return step.number
    if len(plan.having("done")) == len(plan.steps):
        raise PlanError(f'Every step of "{plan.name}" is done.')
    raise PlanError(f'No step of "{plan.name}" is free: each that is left is claimed, or waits for one that is.')


def refuse_unfinished(plan: Plan) -> None:
    faults = [
        f"Step {step.number} is unverified: it is ticked without accepted evidence. Give it with `wellworn plan done`."
        if step.state == "unverified"
        else f"Step {step.number} is not done: {step.text}"
        for step in plan.steps
        if step.state != "done"
    ]
    faults += [f"A box is open. Tick it in the file once it is done, or delete it: {box}" for box in plan.open_boxes]
    if faults or not plan.steps:
        raise PlanError("\n".join([f'The plan "{plan.name}" cannot be finished.', *(faults or ["It has no steps."])]))


def own_plan(active: Sequence[Plan], by: str | None) -> Plan:
    """The plan that is meant if none is named: where `by` holds a step, else has worked, else the only one."""
    holding = [
        plan for plan in active if any((claim := one.claim or one.expired) and claim.by == by for one in plan.steps)
    ]
    worked = [plan for plan in active if any(entry.by == by for entry in plan.log)]
    meant = holding or worked or active
    if not meant:
        raise PlanError("There is no active plan here. Start one with `wellworn plan new`.")
    if len(meant) > 1:
        raise PlanError(f"Several plans are active: {', '.join(plan.name for plan in meant)}. Name yours.")
    return meant[0]


def clean(text: object, what: str, *, required: bool = True, lines: bool = False) -> str:
    """Text as a plan can hold it: on one line unless `lines` is set, and with control characters spelled out."""
    if not isinstance(text, str):
        raise PlanError(f"{what} must be text, but is {type(text).__name__}.")
    if len(text) > LONGEST_TEXT:
        raise PlanError(f"{what} has {len(text):,} characters, and the limit is {LONGEST_TEXT:,}. Point to a file.")
    if key := key_in(text):
        raise PlanError(f"{what} holds {key}, and a plan is a file that others read. Say where it is kept instead.")
    kept = "\n".join(text.strip().splitlines()) if lines else " ".join(text.split())
    if required and not kept:
        raise PlanError(f"{what} is blank.")
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], kept)


def who(by: object) -> str:
    """A name as the log spells it, where brackets enclose it. None stands for the user of this machine."""
    name = clean(local_user() if by is None else by, "The name of who does this").replace("(", "[").replace(")", "]")
    if len(name) > 100:
        raise PlanError("The name of who does this is longer than 100 characters.")
    return name


def new_steps(given: Sequence[GivenStep], *, checks: bool) -> list[NewStep]:
    if not isinstance(given, list | tuple) or not given:
        raise PlanError("A plan needs a list of at least one step.")
    keys = [field.name for field in fields(NewStep)]
    for one in given:
        if isinstance(one, Mapping) and ("text" not in one or one.keys() - keys):
            raise PlanError(f'A step has "text" and optionally {", ".join(keys[1:])}, but this has {list(one)}.')
    steps = [
        one if isinstance(one, NewStep) else NewStep(**one) if isinstance(one, Mapping) else NewStep(one)
        for one in given
    ]
    if not checks and any(step.check for step in steps):
        raise PlanError("A step cannot be given a check here. Write it into the plan's file.")
    return steps


def new_plan(name: str, goal: str, done_when: str, steps: Sequence[NewStep]) -> bytes:
    lines = [
        f"# Plan: {name}",
        "## Goal",
        as_prose(clean(goal, "The goal", lines=True)),
        "## Definition of done",
        as_prose(clean(done_when, "The definition of done", required=False, lines=True))
        or "Every step is done, with evidence.",
        "## Steps",
        "\n".join(line for number, step in enumerate(steps, 1) for line in step_lines(number, step)),
        "## Log\n",
    ]
    return "\n\n".join(lines).encode()


def step_lines(number: int, step: NewStep) -> list[str]:
    if number > MOST_STEPS:
        raise PlanError(f"A plan has at most {MOST_STEPS:,} steps. Split the work into several plans.")
    if not isinstance(step.after, list | tuple) or not all(type(one) is int for one in step.after):
        raise PlanError(f'"after" of step {number} must be a list of step numbers.')
    values = {
        "after": ", ".join(map(str, step.after)),
        "done when": clean(step.done_when, f"What done means for step {number}", required=False),
        "check": _code(step.check, number) if step.check else "",
        "timeout": "" if step.timeout is None else clean(str(step.timeout), "The timeout").removesuffix(".0"),
        "recover": clean(step.recover, f"How to recover step {number}", required=False),
    }
    head = f"- [ ] {number}. {clean(step.text, f'Step {number}')}"
    return [head, *(f"  - {key}: {value}" for key, value in values.items() if value)]


def _code(command: str, number: int) -> str:
    """A command keeps its spaces, so it stands in a code span."""
    clean(command, f"The check of step {number}")
    try:
        if "\n" in command.strip() or _CONTROL.search(command.strip()):
            raise BadCommandError("must be one line. Put a longer one in a script")
        split_command(command)
    except BadCommandError as error:
        raise PlanError(f"The check of step {number} {error}.") from None
    ticks = "`" * (1 + max(map(len, re.findall("`+", command)), default=0))
    gap = " " if "`" in command else ""
    return f"{ticks}{gap}{command.strip()}{gap}{ticks}"


def log(document: Document, entry: LogEntry) -> None:
    assert entry.at is not None
    step = "" if entry.step is None else f" step {entry.step}"
    text = f": {entry.text}" if entry.text else ""
    document.add_to("log", [f"- {stamp(entry.at)} {entry.kind}{step} ({entry.by}){text}"])


def set_claim(document: Document, number: int, claim: StepClaim | None) -> None:
    if line := written_steps(document)[number].lines.get("claimed"):
        document.remove(line)
    if claim:
        _add_under(document, number, [f"- claimed: {claim.by} until {stamp(claim.until)}"])


def record(document: Document, step: Step, evidence: Evidence) -> None:
    """Tick a step. Earlier evidence stays above the new, since a person may have written in it."""
    set_claim(document, step.number, None)
    values = {key: getattr(evidence, key) for key in ANSWERS} | {"checked": evidence.check, "receipt": evidence.receipt}
    sealed = seal(evidence, step.number, step.text, step.check)
    head = f"- evidence: {stamp(evidence.at)} by {evidence.by} (seal {sealed})"
    _add_under(document, step.number, [head, *(f"  - {key}: {value}" for key, value in values.items() if value)])
    document.tick(written_steps(document)[step.number].box)


def _add_under(document: Document, number: int, lines: list[str]) -> None:
    """A step that someone works on must keep its number, whatever is put before it meanwhile."""
    step = written_steps(document)[number]
    document.add_under(step.box, lines if step.numbered else [f"- number: {number}", *lines])
