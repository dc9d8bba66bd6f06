"""A job as a routine: its patterns, its inputs and its steps."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from wellworn.deciding.requests import reading_of
from wellworn.learning.drafts import Draft, identifier, listed
from wellworn.learning.errands.background import Background
from wellworn.learning.errands.cases import Case
from wellworn.learning.errands.errand import TODAY, Errand
from wellworn.learning.errands.plans import NONE, Job
from wellworn.learning.errands.script import Script
from wellworn.learning.errands.sheet import Sheet, UnsettledError
from wellworn.learning.errands.slots import input_of, name_of
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Input, Routine, When

MOST_PATTERNS = 30
_ATTEMPTS = 3
_WHICH = {
    "each": "each record that",
    "only": "the one record that",
    "earliest": "the earliest record that",
    "next": "the next record that",
    "latest": "the latest record that",
    "least": "the lowest record that",
    "most": "the highest record that",
}


def job_draft(job: Job, errands: Sequence[Errand], background: Background, taken: Collection[str]) -> Draft | None:
    """A wording on which the routine would ever have written what the agent did not is dropped."""
    inputs = _slots(job, background)
    if inputs is None:
        return None
    slots = list(inputs)
    counts = Counter(
        one.trace.wording.pattern([slots[number] for number in one.order])
        for one in job.instances
        if background.is_common(one.trace.wording.fixed) and one.trace.wording.fixed.content
    )
    patterns = sorted(counts, key=lambda pattern: (-counts[pattern], pattern))[:MOST_PATTERNS]
    dated = any("inputs.today" in action.text for action, _ in job.steps) or job.plan.cue == "next"
    fits = {
        pattern: {one: found for one in errands if (found := reading_of(pattern, inputs, one.said)) is not None}
        for pattern in patterns
    }
    for _ in range(_ATTEMPTS):
        readings = {errand: found for pattern in fits for errand, found in fits[pattern].items()}
        cases = [
            Case(errand, {"inputs": found | (errand.today if dated else {})})
            for errand, found in readings.items()
            if errand.today or not dated
        ]
        sheet = Sheet(job, slots, cases, background)
        try:
            Script(sheet).write()
        except UnsettledError:
            return None
        if not sheet.misled:
            inputs |= ({"today": TODAY} if dated else {}) | sheet.inputs
            routine = _routine(job, sheet, [pattern for pattern in fits if fits[pattern]], inputs, taken)
            moments = [case.errand.moment for case in cases]
            tools = " ".join(action.tool for action in job.plan.writes or job.plan.reads)
            wording = frozenset(one.trace.wording.text for one in job.instances)
            return Draft(
                Guarded(routine), "write" if job.plan.writes else "read", f"on request: {tools}", moments, wording
            )
        fits = {one: found for one, found in fits.items() if not any(case.errand in found for case in sheet.misled)}
    return None


def _slots(job: Job, background: Background) -> dict[str, Input] | None:
    actions = [*job.plan.writes, *(action for action, _ in job.steps)]
    inputs: dict[str, Input] = {}
    for slot, kind in enumerate(job.plan.kinds):
        samples = [(one.trace.errand.group, one.trace.slots[one.order.index(slot)].text) for one in job.instances]
        if (wanted := input_of(slot, kind, samples, actions, background)) is None:
            return None
        inputs[name_of(slot, kind, actions, inputs)] = wanted
    return inputs


def _routine(
    job: Job, sheet: Sheet, patterns: Sequence[str], inputs: Mapping[str, Input], taken: Collection[str]
) -> Routine:
    plan = job.plan
    tools = {action.tool: action.write for action, _ in job.steps}
    deeds = [tool for tool, write in tools.items() if write] or list(tools)[-1:]
    description, which = f"Call {listed(deeds)}", []
    if plan.source is not None and plan.writes:
        source = plan.reads[plan.source].tool
        description += (
            f" if {source} finds nothing," if plan.cue == NONE else f" for {_WHICH[plan.cue]} {source} finds,"
        )
        which = {NONE: ["if", "none"], "only": []}.get(plan.cue, [plan.cue])
    name = ["on", "request", "_and_".join(deeds), *which]
    # The name sorts after `look_up_…`, so that a read which both offer counts towards the opening's proof.
    return Routine(
        identifier(name, taken),
        tuple(sheet.steps),
        f"{description} when a request says that and nothing more.",
        When(requests=tuple(patterns)),
        {tool: "write" if write else "read" for tool, write in tools.items()},
        inputs,
    )
