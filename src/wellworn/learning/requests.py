"""Routines for an agent that does a whole job on one request, without asking. docs/requests.md shows one."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache

from wellworn.deciding.requests import LONGEST_REQUEST, reading_of
from wellworn.language.words import name_words
from wellworn.learning.drafts import Draft, identifier, listed
from wellworn.learning.episodes import Episode
from wellworn.learning.names import from_its_verb, told_apart
from wellworn.learning.request_calls import TODAY, Argument, CallForm, Request
from wellworn.learning.request_openings import Tokens, opening_drafts
from wellworn.learning.request_plans import NONE, Job, instance_of, jobs_of
from wellworn.learning.request_steps import Builder
from wellworn.learning.request_tables import Tables, code_tables, input_of, phrases_in, slot_name
from wellworn.learning.request_wording import interchanged, loosened
from wellworn.learning.request_writes import JobWriter
from wellworn.learning.scopes import Scope, UnsettledError
from wellworn.learning.segments import Segment, first_request
from wellworn.learning.vocabulary import Vocabulary
from wellworn.messages.model import JsonObject
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Input, Routine, When

_MOST_REQUESTS = 2_000
_MOST_JOBS = 40
_MOST_PATTERNS = 30
_ATTEMPTS = 3
_CALLED = {"each": "each", "earliest": "first", "next": "next", "latest": "last", "least": "lowest", "most": "highest"}


class RequestLearner:
    """Keeps what it finds out about each conversation, since every fold asks again."""

    def __init__(self) -> None:
        self._segment_of, self._instance_of, self._tokens_of = cache(first_request), cache(instance_of), cache(Tokens)
        self._requests: dict[tuple[Segment, tuple[tuple[Argument, str], ...]], Request] = {}

    def drafts(self, episodes: Sequence[Episode], vocabulary: Vocabulary, taken: Collection[str]) -> list[Draft]:
        segments = [one for one in map(self._segment_of, episodes) if one and len(one.request.raw) <= LONGEST_REQUEST]
        if not any(one.teaches for one in segments):
            return []
        plain = [self._request(one, {}) for one in segments[-_MOST_REQUESTS:]]
        codes = code_tables([one for one in plain if one.teaches])
        teaching = [self._request(one.segment, phrases_in(one, codes)) for one in plain if one.teaches]
        tables = Tables(teaching, codes)
        drafts = opening_drafts([self._tokens_of(one) for one in plain], tables)
        jobs = jobs_of([one for request in teaching if (one := self._instance_of(request))])[:_MOST_JOBS]
        verbs: dict[tuple[CallForm, ...], set[frozenset[str]]] = defaultdict(set)
        for job in (job for job in jobs if job.plan.writes):
            verbs[job.plan.writes] |= interchanged(one.request.wording for one in job.instances)
        drafts += filter(None, (_draft(job, plain, tables, vocabulary, verbs[job.plan.writes]) for job in jobs))
        return told_apart(drafts, {*taken, *(call.call.name for one in segments for call in one.calls)})

    def _request(self, segment: Segment, phrases: Mapping[Argument, str]) -> Request:
        key = segment, tuple(phrases.items())
        if key not in self._requests:
            self._requests[key] = Request(segment, phrases)
        return self._requests[key]


def _draft(
    job: Job, requests: Sequence[Request], tables: Tables, vocabulary: Vocabulary, verbs: Collection[frozenset[str]]
) -> Draft | None:
    """A wording on which the routine would ever have written what the agent did not is dropped.

    `verbs` are those that users have put in each other's place when they asked for these writes.
    """
    inputs = _slots(job, tables)
    if inputs is None:
        return None
    slots = list(inputs)
    counts = Counter(
        one.request.wording.pattern([slots[number] for number in one.order])
        for one in job.instances
        if tables.is_common(one.request.wording.fixed) and one.request.wording.fixed.content
    )
    patterns = sorted(counts, key=lambda pattern: (-counts[pattern], pattern))[:_MOST_PATTERNS]
    actions = [*(action for action, _ in job.steps), *(read for one in job.instances for read in one.plan.reads)]
    dated = any("inputs.today" in action.text for action in actions) or job.plan.cue == "next"
    loose = {pattern: loosened(pattern, job.plan.cue, verbs) for pattern in patterns}
    fits = {
        pattern: {one: found for one in requests if (found := reading_of(pattern, inputs, one.said)) is not None}
        for pattern in dict.fromkeys([*loose.values(), *patterns])
    }
    for _ in range(_ATTEMPTS):
        readings = {one: found for pattern in fits for one, found in fits[pattern].items()}
        cases = [
            _scope(one, found | (one.today if dated else {}))
            for one, found in readings.items()
            if one.today or not dated
        ]
        builder = Builder(job, slots, cases, tables)
        try:
            JobWriter(builder, vocabulary).write()
        except UnsettledError:
            return None
        if not builder.misled:
            inputs |= ({"today": TODAY} if dated else {}) | builder.inputs
            kept = dict.fromkeys(loose[one] if loose[one] in fits else one for one in patterns if fits.get(one))
            routine = _routine(job, builder, list(kept), inputs)
            moments = [case.segment.moment for case in cases]
            tools = " ".join(action.tool for action in job.plan.writes or job.plan.reads)
            wording = frozenset(one.request.wording.text for one in job.instances)
            return Draft(
                Guarded(routine), "write" if job.plan.writes else "read", f"on request: {tools}", moments, wording
            )
        misled = {case.segment for case in builder.misled}
        fits = {pattern: found for pattern, found in fits.items() if not any(one.segment in misled for one in found)}
    return None


def _scope(request: Request, inputs: JsonObject) -> Scope:
    scope = Scope(request.segment, list(request.segment.calls), request.teaches)
    for name, value in inputs.items():
        scope.give(name, value)
    return scope


def _slots(job: Job, tables: Tables) -> dict[str, Input] | None:
    actions = [*job.plan.writes, *(action for action, _ in job.steps)]
    inputs: dict[str, Input] = {}
    for slot, kind in enumerate(job.plan.kinds):
        samples = [(one.group, one.request.slots[one.order.index(slot)].text) for one in job.instances]
        if (wanted := input_of(slot, kind, samples, actions, tables)) is None:
            return None
        inputs[slot_name(slot, job.plan.kinds, actions, inputs)] = wanted
    return inputs


def _name(job: Job, deeds: Sequence[str]) -> str:
    """For what the job does, as in `scrap_first_launch`, and for the field that a write names."""
    plan = job.plan
    (verb, *things), *others = map(from_its_verb, deeds)
    if not plan.writes:
        return identifier(["answer", "about", *(things or [verb])])
    which = [_CALLED[plan.cue]] if plan.cue in _CALLED else []
    results = (one.result.places.values() for one in job.instances[0].request.segment.reads)
    fields = {key for result in results for places in result for place in places for key in place.path}
    named = (value for value in plan.writes[0].arguments.values() if isinstance(value, str) and value in fields)
    things += [word for value in named for word in name_words(value) if word not in things]
    further = (word for words in others for word in ("and", *words))
    return identifier([verb, *which, *things, *further, *(["if none found"] if plan.cue == NONE else [])])


def _routine(job: Job, builder: Builder, patterns: Sequence[str], inputs: Mapping[str, Input]) -> Routine:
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
        tuple(builder.steps),
        f"{description} when a request says that and nothing more.",
        When(requests=tuple(patterns)),
        {tool: "write" if write else "read" for tool, write in tools.items()},
        inputs,
    )
