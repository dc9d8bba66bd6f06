"""Why the jobs that have no routine have none."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from wellworn.learning.episodes import FEWEST_GROUPS, Episode, Moment, count_groups
from wellworn.learning.learner import Learner
from wellworn.learning.origins import Use
from wellworn.learning.recaps import RECAP
from wellworn.learning.replies import Occasion
from wellworn.learning.writes import is_confirmed
from wellworn.proving.examination import Results
from wellworn.proving.report import Cause, Uncompiled
from wellworn.routines.model import called_tools


def uncompiled(episodes: Sequence[Episode], learner: Learner, results: Results) -> list[Uncompiled]:
    """Each tool and each occasion for a reply that no proven routine covers, the costliest first."""
    uses: dict[str, list[Use]] = defaultdict(list)
    replies: dict[Occasion, list[Moment]] = defaultdict(list)
    for notes in map(learner.notes, episodes):
        for use in (*notes.reads, *notes.writes):
            uses[use.tool].append(use)
        for occasion, reply in notes.replies:
            replies[occasion].append(reply.moment)
    return sorted(_explained(uses, replies, results), key=lambda job: (-job.calls, job.job))


def _explained(
    uses: dict[str, list[Use]], replies: dict[Occasion, list[Moment]], results: Results
) -> Iterator[Uncompiled]:
    attempts: dict[str, list[str]] = defaultdict(list)
    for draft in results.lesson.drafts:
        for job in called_tools(draft.guarded.routine) or [draft.job]:
            attempts[job].append(draft.name)
        if draft.job == RECAP:
            for tool in draft.guarded.routine.inputs["calls"].tools:
                attempts[str(Occasion(tool))].append(draft.name)
    jobs = {tool: list(dict.fromkeys(use.moment for use in found)) for tool, found in uses.items()}
    jobs |= {str(occasion): moments for occasion, moments in replies.items()}
    for job, moments in jobs.items():
        proofs = [results.proofs[name] for name in attempts[job]]
        if any(proof.passed for proof in proofs):
            continue
        cause: Cause
        if (groups := count_groups(moments)) < FEWEST_GROUPS:
            cause, detail = "too rare", f"only {groups} of the {FEWEST_GROUPS} users that a job needs had it"
        elif proofs:
            label, _, detail = max(proofs, key=lambda proof: proof.served).reason.partition(": ")
            cause = "too rare" if label == "too rare" else "unstable"
        elif job in uses:
            cause, detail = _obstacle(uses[job], results.lesson.unsettled.get(job))
        else:
            cause, detail = "unstable", "no wording fits enough users, or it states what no result holds"
        yield Uncompiled(job, len(moments), cause, detail)


def _obstacle(uses: Sequence[Use], unsettled: str | None) -> tuple[Cause, str]:
    """Why no routine could even be drafted for a tool."""
    if unsettled:
        return "argument of unknown origin", f'no rule settles "{unsettled}" from what the agent reads back'
    if uses[0].moment.episode.is_write(uses[0].exchange.call):
        confirmed = sum(map(is_confirmed, uses))
        if 2 * confirmed > len(uses):
            return "unconfirmed write", "the agent's questions before it do not name the action"
        return "unconfirmed write", f"{confirmed} of {len(uses)} calls stood alone after a plain yes and went well"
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
