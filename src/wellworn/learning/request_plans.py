"""From requests to jobs: wordings on which the agent does the same."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from wellworn.learning.episodes import users
from wellworn.learning.request_calls import MARK, CallForm, Request, mark
from wellworn.learning.request_wording import Wording
from wellworn.messages.model import Json
from wellworn.routines.functions import records

FEWEST_USERS = 2
"""A plan is read off one segment, so a second user with the very same plan is a test of it."""
NONE = "none"
"""The cue of a job that acts only if a search finds nothing."""


@dataclass(frozen=True)
class JobPlan:
    """What a job's outcome rests on. Slots and results are numbered as the writes come to need them."""

    kinds: tuple[str, ...]
    writes: tuple[CallForm, ...]
    reads: tuple[CallForm, ...]
    """Those whose results are needed, in the order of their numbers."""
    lists: tuple[tuple[int, tuple[str, ...]], ...]
    source: int | None
    """The read whose list the cue speaks of."""
    cue: str
    qualifiers: frozenset[str]
    twins: frozenset[tuple[int, ...]]

    @cached_property
    def outline(self) -> "JobPlan":
        """Without those arguments of its reads that owe nothing to the request, such as a bound at today."""
        return replace(self, reads=tuple(read.only(MARK) for read in self.reads))

    @property
    def unused(self) -> set[int]:
        """The slots that no call takes. The job accounts for them only if they choose among records."""
        used = {slot for action in (*self.writes, *self.reads) for slot in action.marks("s")}
        return set(range(len(self.kinds))) - used - {slot for pair in self.twins if used & {*pair} for slot in pair}


@dataclass(frozen=True)
class Instance:
    """One request in the terms of its plan."""

    request: Request
    plan: JobPlan
    order: tuple[int, ...]
    """The plan's number for each slot of the wording."""
    steps: tuple[tuple[CallForm, int | None], ...]
    """All calls in the agent's order, each with the number of its result if that is needed."""

    @property
    def group(self) -> str:
        return self.request.group


@dataclass
class Job:
    plan: JobPlan
    instances: list[Instance] = field(default_factory=list)

    @property
    def groups(self) -> int:
        return users(self.instances)

    @property
    def steps(self) -> tuple[tuple[CallForm, int | None], ...]:
        return Counter(one.steps for one in self.instances if one.plan == self.plan).most_common(1)[0][0]


def jobs_of(instances: Sequence[Instance]) -> list[Job]:
    """Each wording goes to the plan that most users had, among those that it was itself seen with.

    Two plans with one outline that were seen on one wording are one job, in which the agent words a read in two ways.
    """
    had: dict[JobPlan, set[str]] = defaultdict(set)
    by_wording: dict[Wording, list[Instance]] = defaultdict(list)
    for instance in instances:
        had[instance.plan].add(instance.group)
        by_wording[instance.request.wording].append(instance)
    ranks = {plan: (bool(plan.writes), len(had[plan]), -at) for at, plan in enumerate(had)}
    usual: dict[JobPlan, JobPlan] = {}
    jobs: dict[JobPlan, Job] = {}
    bests = [(max(found, key=lambda one: ranks[one.plan]), found) for found in by_wording.values()]
    for best, found in sorted(bests, key=lambda pair: ranks[pair[0].plan], reverse=True):
        plan = usual.get(best.plan, best.plan)
        agreeing = [one for one in found if (one.plan.outline, one.order) == (plan.outline, best.order)]
        usual = {one.plan: plan for one in agreeing} | usual
        jobs.setdefault(plan, Job(plan)).instances += agreeing
    return sorted((job for job in jobs.values() if job.groups >= FEWEST_USERS), key=lambda job: -job.groups)


def size_of(result: Json) -> int | None:
    """The length of a result that is a list, wraps one, or says that nothing was found."""
    try:
        return len(records(result))
    except ValueError:
        return None


def instance_of(request: Request) -> Instance | None:
    """None if the agent's outcome rests on something that the request does not explain."""
    actions, results = request.actions, [one.value for one in request.segment.calls]
    writes = [at for at, action in enumerate(actions) if action.write]
    empty = [at for at in range(len(request.segment.reads)) if size_of(results[at]) == 0]
    needed = _needed(actions, writes)
    taken = [at for at in sorted(request.lists) if any(at in actions[one].marks("i") for one in (*writes, *needed))]
    cue = request.wording.cue
    if not writes:
        source: int | None = len(actions) - 1
        if request.wording.is_conditional or request.wording.names_a_deed:
            return None
    elif taken:
        source = next((at for at in taken if (size_of(results[at]) or 0) > 1), taken[0])
        if cue == "only" and len({actions[at] for at in writes}) < len(writes):
            cue = "each"
    else:
        source, cue = (empty[-1], NONE) if empty else (None, "")
    if source is None and request.segment.reads and request.wording.compares:
        return None  # The agent chose by what it read, and the history may only show one winner.
    if source is not None and source not in needed:
        needed = list(dict.fromkeys([*needed, source, *_needed(actions, [source])]))
    kept = _kept(actions, needed)
    unexplained = [at for at in kept if at not in (*needed, *writes) and size_of(results[at]) is not None]
    if unexplained or not all(actions[at].text for at in kept) or (request.wording.is_conditional and cue != NONE):
        return None
    if not writes and size_of(results[-1]) is None:
        source, cue = None, ""
    return _numbered(request, kept, needed, source, cue)


def _needed(actions: Sequence[CallForm], start: Sequence[int]) -> list[int]:
    """The calls whose results these rest on."""
    found: list[int] = []
    for at in (waiting := list(start)):
        fresh = [one for one in actions[at].marks("ri") if one not in found]
        found += fresh
        waiting += fresh
    return found


def _kept(actions: Sequence[CallForm], needed: Sequence[int]) -> list[int]:
    """Without repeats, the later rounds of a loop, and first tries at a search."""
    searches = {actions[at].tool for at in needed}
    return [
        at
        for at, action in enumerate(actions)
        if at in needed
        or ((action.write or action.tool not in searches) and action not in actions[:at])
        or (action.write and not action.marks("i"))
    ]


def _numbered(request: Request, kept: list[int], needed: list[int], source: int | None, cue: str) -> Instance | None:
    actions = request.actions
    writes = [at for at in kept if actions[at].write]
    used = [slot for at in (*writes, *needed) for slot in actions[at].marks("s")]
    unused = sorted(range(len(request.slots)), key=lambda slot: request.slots[slot].kind)
    slots = list(dict.fromkeys([*used, *unused]))
    order = tuple(slots.index(slot) for slot in range(len(slots)))
    names = {mark("s", slot): mark("s", number) for slot, number in enumerate(order)}
    names |= {mark(role, at): mark(role, number) for number, at in enumerate(needed) for role in "ri"}
    if any(at not in needed for one in kept for at in actions[one].marks("ri")):
        return None
    renamed = {at: actions[at].caseless.named(names) for at in kept}
    tools = [action.tool for action in actions]
    written = " ".join(actions[at].text for at in writes)
    # What a write takes as it is said may be one word or several, and the job stays the same.
    free = {slot for slot in slots if mark("s", slot) in written and f"lower({mark('s', slot)})" not in written}
    plan = JobPlan(
        tuple(
            "phrase" if slot in free and request.slots[slot].kind == "word" else request.slots[slot].kind
            for slot in slots
        ),
        tuple(renamed[at] for at in writes),
        tuple(renamed[at] for at in needed),
        tuple((needed.index(at), path) for at, path in sorted(request.lists.items()) if at in needed),
        None if source is None else needed.index(source),
        cue,
        request.wording.qualifiers(tools) if cue not in ("", NONE) else frozenset(),
        frozenset(tuple(sorted(order[slot] for slot in pair)) for pair in request.twins),
    )
    if not writes:
        plan = replace(plan, qualifiers=request.wording.fixed.content)  # The calls do not show what was asked.
    if plan.unused and cue in ("", NONE):
        return None
    return Instance(
        request, plan, order, tuple((renamed[at], needed.index(at) if at in needed else None) for at in kept)
    )
