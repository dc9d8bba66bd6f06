"""One report of several writes, put together from what is said of each when it is made alone."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from wellworn.deciding.agreement import point_of
from wellworn.language.words import split_sentences
from wellworn.learning.drafts import Draft, identifier
from wellworn.learning.episodes import FEWEST_GROUPS, Moment, count_groups
from wellworn.learning.facts import RESULT, SENT
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Decision, ForEach, Input, Routine, Say, SetVar, Step, Verify, When, walk

_NAMES = {RESULT: "write.result", SENT: "write.sent"}


def joint_report_drafts(
    moments: Sequence[Moment], reports: Mapping[str, tuple[Step, ...]], taken: Collection[str]
) -> list[Draft]:
    """`moments` are all the agent's turns, and `reports` has the steps that tell of each tool's result."""
    joint = [one for one in moments if not one.turn.calls and sum(it.write for it in one.situation.fresh) > 1]
    if count_groups(joint) < FEWEST_GROUPS:
        return []
    tools = sorted({one.call.name for moment in joint for one in moment.situation.fresh if one.write} & reports.keys())
    told = {tool: tuple(_without_closing(reports[tool])) for tool in tools if _can_stand_among_others(reports[tool])}
    if not told:
        return []
    each = tuple(Decision(f"${{write.tool == {json.dumps(tool)}}}", steps) for tool, steps in told.items())
    closings = [one for tool in told for one in _sentences(reports[tool]) if _is_closing(one)]
    routine = Routine(
        identifier(["report", "several", "writes"], taken),
        (ForEach("write", "${inputs.writes}", each), *map(Say, closings[:1])),
        "Tell the user what came of each of several writes.",
        When(follows=tuple(told), condition="${size(inputs.writes) > 1}", guarded=True),
        inputs={"writes": Input("list", source="calls", tools=tuple(told))},
    )
    return [Draft(Guarded(routine), "reply", "reply after several writes", joint)]


def _can_stand_among_others(report: Sequence[Step]) -> bool:
    """Whether it checks its result, and opens with what it is about."""
    return any(isinstance(one, Verify) for one in report) and "${" in next(_sentences(report), "")


def _sentences(steps: Sequence[Step]) -> Iterator[str]:
    return (sentence for one in walk(steps) if isinstance(one, Say) for sentence in split_sentences(one.text))


def _is_closing(sentence: str) -> bool:
    return "${" not in sentence and point_of(sentence).courtesy


def _without_closing(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        match step:
            case Say():
                kept = " ".join(one for one in split_sentences(step.text) if not _is_closing(one))
                yield from [Say(_renamed(kept))] if kept else []
            case Verify():
                yield Verify(_renamed(step.condition))
            case SetVar():
                yield SetVar({name: _renamed(template) for name, template in step.values.items()})
            case Decision():
                ways = (tuple(_without_closing(some)) for some in (step.if_true, step.if_false))
                yield replace(step, condition=_renamed(step.condition), if_true=next(ways), if_false=next(ways))
            case _:
                yield step


def _renamed(text: str) -> str:
    for name, other in _NAMES.items():
        text = text.replace(name, other)
    return text
