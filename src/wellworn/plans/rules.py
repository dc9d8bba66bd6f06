"""What may be done to a plan as it stands. Each refusal says what to do instead."""

from collections.abc import Sequence

from wellworn.errors import PlanError
from wellworn.plans.briefs import next_step
from wellworn.plans.model import Plan, Step, listed, stamp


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
