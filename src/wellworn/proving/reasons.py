"""Why the jobs that have no routine have none."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from wellworn.learning.episodes import FEWEST_GROUPS, Episode, Moment, count_groups
from wellworn.learning.learner import Learner
from wellworn.learning.origins import PastCall
from wellworn.proving.examination import Results
from wellworn.proving.report import Cause, Uncompiled
from wellworn.routines.model import called_tools

_PERSONAL = f"it rests on a value that may be one person's, and was not seen with {FEWEST_GROUPS} different users"


def uncompiled(episodes: Sequence[Episode], learner: Learner, results: Results) -> list[Uncompiled]:
    """Each tool and each occasion for a reply that no proven routine covers, the costliest first."""
    reads: dict[str, list[PastCall]] = defaultdict(list)
    jobs: dict[str, list[Moment]] = defaultdict(list)
    for notes in map(learner.notes, episodes):
        for use in notes.reads:
            reads[use.tool].append(use)
            jobs[use.tool].append(use.moment)
        for segment in (one for one in notes.segments if one.exchange.write):
            jobs[segment.tool].append(segment.moment)
        for occasion, reply in notes.replies:
            jobs[str(occasion)].append(reply.moment)
    withheld = {job for draft in learner.withheld for job in (draft.job, *called_tools(draft.guarded.routine))}
    found = (
        replace(one, cause="too rare", detail=_PERSONAL) if one.job in withheld else one
        for one in _explained(jobs, reads, results)
    )
    return sorted(found, key=lambda job: (-job.calls, job.job))


def _explained(
    jobs: dict[str, list[Moment]], reads: dict[str, list[PastCall]], results: Results
) -> Iterator[Uncompiled]:
    attempts: dict[str, list[str]] = defaultdict(list)
    for draft in results.drafts:
        tools = [draft.segments[0].tool] if draft.segments else called_tools(draft.guarded.routine)
        for job in tools or [draft.job]:
            attempts[job].append(draft.name)
    for job, found in jobs.items():
        proofs, moments = [results.proofs[name] for name in attempts[job]], set(found)
        if any(proof.passed for proof in proofs):
            continue
        cause: Cause
        if (groups := count_groups(moments)) < FEWEST_GROUPS:
            cause, detail = "too rare", f"only {groups} of the {FEWEST_GROUPS} users that a job needs had it"
        elif proofs:
            label, _, detail = max(proofs, key=lambda proof: proof.served).reason.partition(": ")
            cause = "too rare" if label == "too rare" else "unstable"
            if label == "unfinished":
                cause = "unconfirmed write" if "without asking" in detail else "argument of unknown origin"
        elif job in reads:
            cause, detail = _obstacle(reads[job])
        elif found[0].turn.calls:
            cause, detail = "too rare", f"it went well for fewer than {FEWEST_GROUPS} users"
        else:
            cause, detail = "unstable", "no wording fits enough users, or it states what no result holds"
        yield Uncompiled(job, len(moments), cause, detail)


def _obstacle(uses: Sequence[PastCall]) -> tuple[Cause, str]:
    """Why no routine could even be drafted for a read."""
    recurring = Counter(
        pair for use in uses for name, origins in use.origins.items() for pair in product([name], origins)
    )
    unknown = Counter(
        name
        for use in uses
        for name, origins in use.origins.items()
        if all(origin.source == "constant" and 2 * recurring[name, origin] < len(uses) for origin in origins)
    )
    for name, count in sorted(unknown.items(), key=lambda pair: (-pair[1], pair[0])):
        if count >= 0.3 * len(uses):
            return (
                "argument of unknown origin",
                f'"{name}" is in neither the user\'s words nor a result in {count} of {len(uses)} calls',
            )
    if len(uses) < 3 * FEWEST_GROUPS:
        return "too rare", f"it was called only {len(uses)} times"
    return "unstable", "the agent fills its arguments in too many different ways"
