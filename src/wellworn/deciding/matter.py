"""The stretch of a conversation in which a job is, or could be, dealing with one request."""

from collections.abc import Sequence
from dataclasses import dataclass

from wellworn.deciding.questions import Questions, Turn
from wellworn.deciding.recent_features import deed_of, object_of, tool_stems
from wellworn.deciding.situation import Exchange, Situation
from wellworn.deciding.wishes import Deeds
from wellworn.routines.model import Routine, called_tools

LONGEST_MATTER = 24
"""Turns. What was said before that settles nothing."""


def goals_of(routine: Routine, situation: Situation) -> tuple[list[str], bool]:
    """The tools with which a matter ends: a job's writes, or else its last read. And whether they are writes."""
    tools, declared = called_tools(routine), routine.tools or {}
    writes = [one for one in tools if situation.effects.of(situation.tool(one), None, declared.get(one)) == "write"]
    return writes or tools[-1:], bool(writes)


@dataclass(frozen=True, slots=True)
class Matter:
    goals: tuple[str, ...]
    writes: bool
    """Whether the goals are writes."""
    start: int
    """The position of the call that ended the matter before it, or -1."""
    stages: tuple[Exchange, ...]
    """The job's own writes after which it asked on. What was settled before one stays as it is."""
    stale: int
    """The position of the latest other write. A read from before it may be out of date."""
    turns: tuple[Turn, ...]
    deeds: Deeds


_NONE = Matter((), False, -1, (), -1, (), Deeds())


def matter_of(routine: Routine, questions: Questions, situation: Situation) -> Matter:
    """A routine that leads no dialogue has the whole conversation for its matter."""
    if not questions.steps:
        return _NONE
    goals, writes = goals_of(routine, situation)
    start, stages, stale = -1, [], -1
    for exchange in situation.exchanges if questions.leads else ():
        if exchange.at > situation.last_request_at:
            break
        own = exchange.call.name in goals
        reply = next((one.text for one in situation.replies if one.at > exchange.at), None)
        if own and writes and questions.step_of(reply):
            stages.append(exchange)
        elif not exchange.failed and not (own and writes and exchange.value == []):
            start, stages = (exchange.at, []) if own else (start, stages)
            stale = exchange.at if exchange.write or (own and writes) else stale
    replies = {reply.at: reply.text for reply in situation.replies if reply.at > start}
    turns = []
    for request in situation.requests:
        if request.at > start:
            asked = replies.get(situation.before(request.at))
            until = next((one.at for one in situation.requests if one.at > request.at), len(situation.messages))
            calls = [
                one.call for one in situation.exchanges if request.at < one.at < until and one.call.name not in goals
            ]
            spent = frozenset(value for call in calls for value in call.arguments.values() if isinstance(value, str))
            turns.append(Turn(request.at, request.text, True, asked, questions.step_of(asked), spent))
    opened = turns[0].at if turns and start >= 0 else -1  # The report of the matter before says nothing of this one.
    fetched = next((one.at for one in situation.exchanges if not one.failed), len(situation.messages))
    turns += [
        Turn(at, text, False, blind=at < fetched, dated=at < stale)
        for at, text in replies.items()
        if at > opened and not questions.step_of(text)
    ]
    turns.sort(key=lambda turn: turn.at)
    deeds = _deeds_of(goals, situation) if writes else Deeds()
    return Matter(tuple(goals), writes, start, tuple(stages), stale, tuple(turns[-LONGEST_MATTER:]), deeds)


def _deeds_of(goals: Sequence[str], situation: Situation) -> Deeds:
    own, words = frozenset(map(deed_of, goals)), frozenset[str]().union(*map(tool_stems, goals))
    writes = [one.name for one in situation.tools if situation.effects.of(one) == "write"]
    others = {tool: object_of(tool) for tool in writes if deed_of(tool) in own and object_of(tool) not in words}
    since = max((one.at for one in situation.exchanges if one.call.name in others and not one.failed), default=-1)
    return Deeds(own, frozenset(map(deed_of, writes)) - own, object_of(goals[-1]), frozenset(others.values()), since)
