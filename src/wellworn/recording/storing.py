"""Finished calls and outcomes into the history and the trail, within one transaction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from wellworn.history import outcomes, stored_turns
from wellworn.history.live_turns import RecordedConversations
from wellworn.history.plain_turns import record_all
from wellworn.history.trimmed import made_whole
from wellworn.library.watch import Suspension, Watch
from wellworn.messages.model import Assistant, Conversation
from wellworn.recording import erasing, trail
from wellworn.recording.entries import Ending, Entry, FinishedCall
from wellworn.recording.spot_checks import close_checks
from wellworn.settings import Settings


@dataclass(frozen=True, slots=True)
class Stored:
    suspensions: list[Suspension]
    unmatched: list[Ending]
    """The outcomes that name a conversation which is not there."""
    changed: bool
    """Whether the routines in service may have changed."""


def store_entries(connection: Connection, settings: Settings, entries: Sequence[Entry], until: datetime) -> Stored:
    """`until` is the time up to which all calls are then stored, by which a conversation counts as idle."""
    workspace = settings.workspace
    entries = erasing.not_erased(connection, workspace, entries)
    calls = [one for one in entries if isinstance(one, FinishedCall)]
    suspensions = _take_in(connection, workspace, calls)
    trail.append(connection, workspace, [call.line for call in calls])
    ended, unmatched = _end(connection, workspace, [one for one in entries if isinstance(one, Ending)])
    moved = {call.line.conversation for call in calls if call.line.conversation and call.conversation}
    suspensions += close_checks(connection, settings, until, moved=moved, ended=ended)
    return Stored(suspensions, unmatched, bool(suspensions or ended) or any(call.checks for call in calls))


def _take_in(connection: Connection, workspace: str, calls: Sequence[FinishedCall]) -> list[Suspension]:
    suspensions = []
    ready: Counter[tuple[str, str, int]] = Counter()
    kept_ids = stored_turns.kept_among(connection, workspace, [id for call in calls for id in call.served_ids])
    steps = _record(connection, workspace, calls)
    for place, call in enumerate(calls):
        line, agent = call.line, call.line.agent
        if call.ready:
            ready[agent, *call.ready] += 1
        if call.conversation is not None and line.conversation is not None:
            for name, version, change in call.changes:
                watch = Watch(connection, workspace, agent, name, version)
                if turns := ready.pop((agent, name, version), 0):
                    watch.count_turns(turns)
                suspensions.append(watch.saw_change(change, line.conversation))
            for name, version, proposal, counts in call.checks:
                watch = Watch(connection, workspace, agent, name, version)
                watch.open_check(line.conversation, steps[place], proposal, counts=counts)
            if call.success is not None:
                outcomes.set_outcome(connection, workspace, [line.conversation], call.success)
        if kept_ids.intersection(call.served_ids):
            stored_turns.attribute(connection, workspace, call.served_ids, line.user_group, line.conversation)
    for key, turns in ready.items():
        Watch(connection, workspace, *key).count_turns(turns)
    return [one for one in suspensions if one is not None]


def _record(connection: Connection, workspace: str, calls: Sequence[FinishedCall]) -> dict[int, int]:
    """Give each line its conversation. Returns, by the place of each answered call, how many steps that has by then."""
    steps = {}
    waiting: dict[str, dict[int, tuple[Conversation, datetime]]] = {}

    def record(agent: str) -> None:
        turns = waiting.pop(agent, {})
        for place, found in zip(turns, record_all(connection, workspace, agent, [*turns.values()]), strict=True):
            calls[place].line.conversation, steps[place] = found

    for place, call in enumerate(calls):
        line, agent = call.line, call.line.agent
        if call.conversation is not None:
            waiting.setdefault(agent, {})[place] = call.conversation, line.at
        elif asked := call.unanswered:
            record(agent)
            whole = made_whole(connection, workspace, agent, replace(asked, messages=(*asked.messages, Assistant())))
            line.conversation = RecordedConversations(connection, workspace, agent).continued_by(whole, line.at)
    for agent in list(waiting):
        record(agent)
    return steps


def _end(connection: Connection, workspace: str, endings: Sequence[Ending]) -> tuple[set[int], list[Ending]]:
    """Store outcomes. Returns the conversations that have ended, and the outcomes that found none."""
    ended: set[int] = set()
    unmatched = []
    for ending in endings:
        numbers = trail.conversations_of(connection, workspace, ending.agent, ending.scope) if ending.scope else set()
        if ending.id or not ending.scope:
            numbers |= set(outcomes.find_conversations(connection, workspace, ending.agent, ending.user, ending.id))
            if not numbers:
                unmatched.append(ending)
        outcomes.set_outcome(connection, workspace, numbers, ending.success)
        ended |= numbers
    return ended, unmatched
