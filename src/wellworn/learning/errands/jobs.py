"""A job as a routine: its patterns, its inputs and its steps."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from wellworn.deciding.requests import reading_of
from wellworn.language.words import name_words
from wellworn.learning.drafts import Draft, identifier, listed
from wellworn.learning.errands.background import Background
from wellworn.learning.errands.cases import Case
from wellworn.learning.errands.errand import TODAY, Errand
from wellworn.learning.names import from_its_verb
from wellworn.learning.errands.plans import NONE, Job
from wellworn.learning.errands.script import Script
from wellworn.learning.errands.sheet import Sheet, UnsettledError
from wellworn.learning.errands.slots import input_of, name_of
from wellworn.learning.errands.wording import loosened
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Input, Routine, When

MOST_PATTERNS = 30
_ATTEMPTS = 3
_CALLED = {"each": "each", "earliest": "first", "next": "next", "latest": "last", "least": "lowest", "most": "highest"}


def job_draft(
    job: Job, errands: Sequence[Errand], background: Background, verbs: Collection[frozenset[str]]
) -> Draft | None:
    """A wording on which the routine would ever have written what the agent did not is dropped.

    `verbs` are those that users have put in each other's place when they asked for these writes.
    """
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
    actions = [*(action for action, _ in job.steps), *(read for one in job.instances for read in one.plan.reads)]
    dated = any("inputs.today" in action.text for action in actions) or job.plan.cue == "next"
    loose = {pattern: loosened(pattern, job.plan.cue, verbs) for pattern in patterns}
    fits = {
        pattern: {one: found for one in errands if (found := reading_of(pattern, inputs, one.said)) is not None}
        for pattern in dict.fromkeys([*loose.values(), *patterns])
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
            kept = dict.fromkeys(loose[one] if loose[one] in fits else one for one in patterns if fits.get(one))
            routine = _routine(job, sheet, list(kept), inputs)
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
        inputs[name_of(slot, job.plan.kinds, actions, inputs)] = wanted
    return inputs


def _name(job: Job, deeds: Sequence[str]) -> str:
    """For what the job does, as in `scrap_first_launch`, and for the field that a write names."""
    plan = job.plan
    (verb, *things), *others = map(from_its_verb, deeds)
    if not plan.writes:
        return identifier(["answer", "about", *(things or [verb])])
    which = [_CALLED[plan.cue]] if plan.cue in _CALLED else []
    results = (one.result.places.values() for one in job.instances[0].trace.errand.reads)
    fields = {key for result in results for places in result for place in places for key in place.path}
    named = (value for value in plan.writes[0].arguments.values() if isinstance(value, str) and value in fields)
    things += [word for value in named for word in name_words(value) if word not in things]
    further = (word for words in others for word in ("and", *words))
    return identifier([verb, *which, *things, *further, *(["if none found"] if plan.cue == NONE else [])])


def _routine(job: Job, sheet: Sheet, patterns: Sequence[str], inputs: Mapping[str, Input]) -> Routine:
    plan = job.plan
    tools = {action.tool: action.write for action, _ in job.steps}
    deeds = [tool for tool, write in tools.items() if write] or list(tools)[-1:]
    description = f"Call {listed(deeds)}"
    if plan.source is not None and plan.writes:
        source = plan.reads[plan.source].tool
        which = "each" if plan.cue == "each" else f"the {_CALLED.get(plan.cue, 'one')}"
        description += (
            f" if {source} finds nothing," if plan.cue == NONE else f" for {which} record that {source} finds,"
        )
    return Routine(
        _name(job, deeds),
        tuple(sheet.steps),
        f"{description} when a request says that and nothing more.",
        When(requests=tuple(patterns)),
        {tool: "write" if write else "read" for tool, write in tools.items()},
        inputs,
    )
