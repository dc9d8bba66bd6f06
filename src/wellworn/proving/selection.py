"""Which routines may serve, and how sure their guards must be, for the error to stay under its cap."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

from wellworn.deciding.questions import questions_in
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.guarding import LOWEST_THRESHOLD
from wellworn.messages.effects import Effects
from wellworn.proving.bounds import error, least_bound, upper_bound
from wellworn.proving.replay import UNWARRANTED, Trial
from wellworn.routines.guards import OPENING, REPLY, START, Aid, Guarded, call_key
from wellworn.routines.model import CallTool, called_tools, may_write

FEWEST_TURNS = 5
FEWEST_WRITES = 12
FEWEST_WRITE_GROUPS = 6
FEWEST_JOBS = 5
"""A read-back and a yes stand between a job and its write, so it needs no more evidence than a read."""
_THRESHOLDS = (LOWEST_THRESHOLD, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
_NEVER = 2.0
_PRICES = (2, 3, 4, 6, 8, 10, 15, 30, 1000)
"""What a disagreement costs, in calls saved. It is never cheap, however much room the cap leaves."""
_JOB_PRICES = (2, 5, 15, 1000)
_ASTRAY_SHARE, _UNWARRANTED_SHARE = 1.2, 0.4
"""Of the cap: for the jobs that go astray in any way, and for those that offer a write which the agent never made."""
_JOB_SHARE = 1.7
"""No single job may pass this multiple of those."""
_JOB_BOUND = 2.3
"""Nor may the upper bound of its share that goes astray pass this multiple of the cap."""
_KIND_SHARES = {"read": 0.8, "reply": 0.6}
"""Each kind must stay under its share of the cap, so that neither hides behind the other. Replies get more room for
error in the estimate: new users bring new requests, which change what the agent says more than what it reads."""
_READ_SHARE, _MIXED_SHARE, _REPLY_SHARE = 2.0, 1.5, 1.3
"""No single routine may pass this multiple of the cap. A needless read costs tokens; a wrong reply reaches the user."""


@dataclass(frozen=True)
class Policy:
    """The routines that may serve, each with the least chance that its guards must give."""

    thresholds: Mapping[str, float]

    reports: Mapping[str, str] = field(default_factory=dict)
    """For each learned job, the routine that reports the same call in the same words."""

    openings: Mapping[str, float] = field(default_factory=dict)
    """For the jobs that write, where it is more: the least chance at which each may start with a question.

    It does not bind one that failed its proof, which a person may promote in order to have it ask.
    """

    helper: str = ""
    helped: frozenset[str] = frozenset()
    """Those that have the helper of that identity. Their thresholds are for chances that it has backed."""
    alone: "Policy | None" = None
    """What was proved without it, and so holds whenever it gives no answer."""

    def applied_to(self, guarded: Guarded) -> Guarded:
        """A job whose report has not earned its place leaves that to the model."""
        name = guarded.routine.name
        levels, report = self._levels(guarded), self.reports.get(name)
        if report is not None and name in self.thresholds:
            guarded = guarded if report in self.thresholds else without_report(guarded)
            levels[REPLY] = self.thresholds.get(report, LOWEST_THRESHOLD)
        aid = self.aid_for(guarded, levels)
        if aid and self.alone:
            unaided = self.alone._levels(guarded) | (
                {REPLY: self.alone.thresholds.get(report, _NEVER)} if report else {}
            )
            levels |= {key: unaided[key] for key in aid.thresholds}
        guards = {key: replace(one, threshold=levels.get(key, one.threshold)) for key, one in guarded.guards.items()}
        return Guarded(guarded.routine, guards, aid)

    def aid_for(self, guarded: Guarded, levels: Mapping[str, float] | None = None) -> Aid | None:
        """What a routine may ask. Without `levels` it is a person's, whose guards keep their own thresholds."""
        name, leads = guarded.routine.name, questions_in(guarded.routine).leads
        if self.alone is None or name not in self.thresholds:
            return None
        helped = name in self.helped
        keys = [START, OPENING, *map(call_key, called_tools(guarded.routine))] if helped and leads else []
        keys += [REPLY] if self.reports.get(name, name) in self.helped else []
        guards = {key: guarded.guards[key] for key in keys if key in guarded.guards}
        backed = {key: levels[key] if levels else guard.threshold for key, guard in guards.items()}
        needed = name not in self.alone.thresholds
        return Aid(self.helper, backed, helped, helped, needed) if helped or backed else None

    def _levels(self, guarded: Guarded) -> dict[str, float]:
        name = guarded.routine.name
        keys = (REPLY, START, *map(call_key, called_tools(guarded.routine)))
        levels = dict.fromkeys(keys, self.thresholds.get(name, LOWEST_THRESHOLD))
        levels[OPENING] = max(levels[START], self.openings.get(name, 0) if name in self.thresholds else 0)
        if name in self.reports and not may_write(guarded.routine, Effects()):
            levels[START] = self.thresholds.get(questions_of(name), _NEVER)
        return levels


def questions_of(job: str) -> str:
    """The questions of a job that only reads are proved apart, since its reads do not vouch for replies."""
    return f"{job}?"


def without_report(job: Guarded) -> Guarded:
    steps = job.routine.steps
    at, call = next((at, one) for at, one in reversed(list(enumerate(steps))) if isinstance(one, CallTool))
    guards = {key: one for key, one in job.guards.items() if key != REPLY}
    return Guarded(replace(job.routine, steps=(*steps[:at], replace(call, output=None))), guards)


def by_part(trials: Sequence[Trial]) -> Mapping[str, list[Trial]]:
    return _by_part(counted(trials))


def _by_part(trials: Sequence[Trial]) -> Mapping[str, list[Trial]]:
    found: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        found[trial.part].append(trial)
    return found


def counted(trials: Iterable[Trial]) -> list[Trial]:
    """Without the repeats of a job that went astray: a real customer would have said no the first time."""
    found: dict[object, Trial] = {}
    for trial in trials:
        astray = trial.disagreement if trial.kind == "job" else None
        found.setdefault((trial.matter, astray.kind) if astray else id(trial), trial)
    return list(found.values())


def pool(trials: Sequence[Trial], routines: Collection[str]) -> frozenset[str]:
    """Routines that one method learned vouch for each other, if their writes together meet the terms for one."""
    writes = [trial for trial in trials if trial.kind == "write" and trial.routine in routines]
    return frozenset(routines if writes and objection(writes, 0) is None else ())


def objection(trials: Sequence[Trial], max_error: float, *, pooled: bool = False) -> str | None:
    """Why one routine's own record does not allow it to serve. A `pooled` one needs no record of its own."""
    writes = [trial for trial in trials if trial.kind == "write"]
    if wrong := sum(trial.disagreement is not None for trial in writes):
        return f"unstable: {wrong} of its {len(writes)} writes disagreed with the agent, and a write may never"
    jobs = [trial for trial in trials if trial.kind == "job"]
    offers = [one for one in jobs if not one.failed]
    if jobs:
        if (unwarranted := _count(offers, UNWARRANTED)) > _JOB_SHARE * _UNWARRANTED_SHARE * max_error * len(offers):
            return (
                f"unstable: it made {len(offers)} offers, and {unwarranted} were of a write that the agent never made. "
                "The agent may follow a policy that this routine lacks, and a customer could say yes to what it forbids"
            )
        if error(offers) > _JOB_SHARE * _ASTRAY_SHARE * max_error:
            return f"unstable: it led to another call than the agent's in {error(offers):.0%} of {len(offers)} matters"
        shown, what, least, least_groups = (
            [one for one in jobs if not one.disagreement],
            "agreed jobs",
            FEWEST_JOBS,
            FEWEST_GROUPS,
        )
    elif writes:
        shown, what, least, least_groups = (
            [one for one in writes if not one.failed],
            "writes",
            FEWEST_WRITES,
            FEWEST_WRITE_GROUPS,
        )
    else:
        shown, what, least, least_groups = list(trials), "turns", FEWEST_TURNS, FEWEST_GROUPS
    groups = len({trial.group for trial in shown})
    if len(shown) < least or groups < least_groups:
        if pooled:
            return None
        return (
            f"too rare: it takes {least} {what} for {least_groups} users that it was not learned from, "
            f"and it had {len(shown)} for {groups}"
        )
    # The customer's case decides whether a job goes astray, so a second offer to one user shows nothing new.
    bound = max(upper_bound(offers), least_bound(offers, error(offers), each=1)) if jobs else 0
    if bound > _JOB_BOUND * max_error:
        users = len({one.group for one in offers})
        return f"too rare: with only {len(offers)} offers to {users} users to go by, up to {bound:.0%} may go astray"
    return _too_often_wrong(trials, max_error)


def _too_often_wrong(trials: Sequence[Trial], max_error: float) -> str | None:
    kinds = {trial.kind for trial in trials}
    if kinds <= {"read"}:
        wrong, reads = sum(one.wrong_parts for one in trials), sum(one.parts for one in trials)
        needless = wrong > _READ_SHARE * max_error * reads
        return f"unstable: the agent did not make {wrong} of its {reads} reads" if needless else None
    # One that does worse than replies may as a whole lives on the others' credit, and must show how much worse.
    on_credit = kinds == {"reply"} and error(trials) > _KIND_SHARES["reply"] * max_error
    if on_credit and error(trials) <= _REPLY_SHARE * max_error < upper_bound(trials):
        return f"too rare: with only {len(trials)} turns to go by, up to {upper_bound(trials):.0%} may differ"
    if error(trials) > (_REPLY_SHARE if "reply" in kinds and "job" not in kinds else _MIXED_SHARE) * max_error:
        return f"unstable: it disagreed with the agent on {error(trials):.0%} of {len(trials)} turns"
    return None


def _count(trials: Sequence[Trial], fault: str) -> int:
    return sum(one.disagreement is not None and one.disagreement.kind == fault for one in trials)


def is_within(trials: Sequence[Trial], max_error: float) -> bool:
    """Whether all that is served, taken together, stays under the cap."""
    for kind, share in _KIND_SHARES.items():
        of_kind = [trial for trial in trials if trial.kind == kind]
        if sum(one.wrong_parts for one in of_kind) > share * max_error * sum(one.parts for one in of_kind):
            return False
    offers = [trial for trial in trials if trial.kind == "job" and not trial.failed]
    if error(offers) > _ASTRAY_SHARE * max_error or _count(offers, UNWARRANTED) > _UNWARRANTED_SHARE * max_error * len(
        offers
    ):
        return False
    if asks_too_much(trials):
        return False
    replies = [trial for trial in trials if trial.kind == "reply"]
    # Replies are few beside reads, and thresholds chosen on few turns flatter them, so they get their own bound.
    if not _is_plain(replies) and max(upper_bound(replies), least_bound(replies, 0)) > max_error:
        return False
    return error(trials) <= max_error and upper_bound(trials) <= max_error


def _is_plain(replies: Sequence[Trial]) -> bool:
    """Whether they are flawless, and each was the agent's very words or rests on no guard. Those need no bound."""
    return not error(replies) and all(one.verbatim or one.chance == 1 for one in replies)


def asks_too_much(trials: Sequence[Trial]) -> bool:
    """Jobs may cost the customer one more message each, on average."""
    agreed = [one for one in trials if one.kind == "job" and not one.disagreement]
    return sum(max(one.added, 0) for one in agreed) > len(agreed)


def beyond_help(trials: Sequence[Trial], max_error: float, policy: Policy, adjustable: Collection[str]) -> set[str]:
    """The routines that disagree with the agent, and that no threshold makes fit to serve."""
    records = _by_part(trials)
    return {
        name
        for name, lowest in policy.thresholds.items()
        if error(records[name]) > max_error
        and not any(_choices(records[name], lowest, name in adjustable, max_error, False))
    }


def sure_openings(trials: Sequence[Trial], max_error: float, jobs: Collection[str]) -> dict[str, float]:
    """For each job whose opening questions are too often unwanted, the threshold that mends that, if one does.

    Such a question commits the customer to a job before anything shows that it is the right one. Among all replies it
    would hide behind the stock ones, since those that lead to a yes are not counted there.
    """

    def is_sure(some: Sequence[Trial]) -> bool:
        share = sum(one.kind == "reply" and one.disagreement is not None for one in some) / max(len(some), 1)
        return bool(some) and share <= max_error and least_bound(some, share) <= _JOB_BOUND * max_error

    found = {}
    for job in jobs:
        own = [one for one in trials if one.opens and one.routine == job]
        sure = (level for level in _THRESHOLDS if is_sure([one for one in own if one.chance >= level]))
        if own and (level := next(sure, _NEVER)) > LOWEST_THRESHOLD:
            found[job] = level
    return found


def best_policy(
    trials: Sequence[Trial], max_error: float, floor: Policy, adjustable: Collection[str], pooled: Collection[str] = ()
) -> Policy:
    """The policy that saves the most, judging by trials made under `floor`. It is at least as strict as that.

    A disagreement is given a price in calls, one for reads and one for replies, and each routine takes the threshold
    that pays best at that price. The prices are as low as the cap allows.
    """
    records = _by_part(trials)
    choices = {
        name: list(_choices(records[name], lowest, name in adjustable, max_error, name in pooled))
        for name, lowest in sorted(floor.thresholds.items())
    }
    options: dict[tuple[tuple[str, float], ...], list[_Choice]] = {}
    # Replies that disagree more often than the cap allows are not served on the credit of better ones.
    reply_prices = [one for one in _PRICES if one * max_error >= 1 - max_error] or _PRICES[-1:]
    for prices in product(_PRICES, reply_prices, _JOB_PRICES):
        picked = {name: _best(found, *prices) for name, found in choices.items()}
        kept = {name: choice for name, choice in picked.items() if choice}
        # No price drops what never disagrees. What is too rare or asks too much must not take all others with it.
        brief = {name: choice for name, choice in kept.items() if not asks_too_much(choice.trials)}
        mute = {name: choice for name, choice in kept.items() if all(one.kind != "reply" for one in choice.trials)}
        for some in (kept, brief, mute, {name: mute[name] for name in mute if name in brief}):
            options[tuple((name, choice.threshold) for name, choice in some.items())] = list(some.values())
    for thresholds, chosen in sorted(options.items(), key=lambda option: -sum(one.saved for one in option[1])):
        if chosen and is_within([trial for choice in chosen for trial in choice.trials], max_error):
            return replace(floor, thresholds=dict(thresholds))
    return replace(floor, thresholds={})


def lowest_threshold(trials: Sequence[Trial], max_error: float) -> float:
    """The least that one routine's guards must demand for its own record to pass. Where they start, if none does."""
    return next((one.threshold for one in _choices(trials, LOWEST_THRESHOLD, True, max_error, False)), LOWEST_THRESHOLD)


@dataclass(frozen=True)
class _Choice:
    threshold: float
    trials: list[Trial]
    saved: int
    faults: Counter[str]

    @cached_property
    def leads(self) -> bool:
        return any(one.kind == "job" for one in self.trials)

    @cached_property
    def reads(self) -> bool:
        return any(one.kind == "read" for one in self.trials)


def _choices(
    trials: Sequence[Trial], lowest: float, adjustable: bool, max_error: float, pooled: bool
) -> Iterator[_Choice]:
    for threshold in [one for one in _THRESHOLDS if one >= lowest] if adjustable else [lowest]:
        kept = counted(filter(None, (trial.above(threshold) for trial in trials)) if adjustable else trials)
        if objection(kept, max_error, pooled=pooled) is None:
            faults = Counter[str](
                trial.kind for trial in kept if trial.disagreement and not (trial.kind == "job" and trial.failed)
            )
            faults["read"] = sum(trial.wrong_parts for trial in kept if trial.kind == "read")
            yield _Choice(threshold, kept, sum(trial.saved for trial in kept), faults)


def _best(choices: Sequence[_Choice], read_price: float, reply_price: float, job_price: float) -> _Choice | None:
    # A job's few reads must not make dearer reads the only way to a stricter job.
    read_price = _PRICES[0] if any(one.leads for one in choices) else read_price
    # A reply that only followed from a needless read is that read's fault.
    reply_price = read_price if any(one.reads and not one.leads for one in choices) else reply_price

    def worth(choice: _Choice) -> float:
        return (
            choice.saved
            - read_price * choice.faults["read"]
            - reply_price * choice.faults["reply"]
            - job_price * choice.faults["job"]
        )

    best = max(choices, key=worth, default=None)
    return best if best and (worth(best) > 0 or not best.trials) else None
