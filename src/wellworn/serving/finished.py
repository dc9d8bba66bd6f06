"""A passage, read into what is recorded of it. The caller waits for this, so it does no more than it must. No I/O."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from wellworn.deciding.decision import Served
from wellworn.messages.model import Assistant, Result, User
from wellworn.providers.codec import NO_ANSWER, Answer, ModelCall
from wellworn.providers.compression import decompressed
from wellworn.providers.ids import is_served_id
from wellworn.providers.structured_output import unwrapped
from wellworn.recording.entries import FinishedCall, Line, size_of
from wellworn.serving.calls import Passage

if TYPE_CHECKING:
    from wellworn.serving.loading import Loaded

_LARGEST_ANSWER = 64 * 2**20
_ID = re.compile(rb'"id": ?"([\w-]{24,64})"')


def read_passage(passage: Passage, loaded: "Loaded | None") -> FinishedCall:
    caller, verdict = passage.caller, passage.verdict
    call, answer = passage.call, _read_answer(passage)
    line = Line(
        at=datetime.fromtimestamp(passage.started, UTC),
        agent=caller.agent,
        user_group=caller.user,
        scope=caller.scope,
        api=passage.codec.name,
        model=(call and call.conversation.model) or answer.model,
        kind="forwarded",
        reason="" if isinstance(verdict, Served) else verdict.reason,
        status=passage.status,
        seconds=passage.seconds,
        answer_size=size_of(answer.turn),
    )
    seen = FinishedCall(line)
    if isinstance(verdict, Served):
        line.kind, line.routine = "served", verdict.routine
        line.reason = (
            f"calls {', '.join(dict.fromkeys(name for name, _ in verdict.calls))}" if verdict.calls else "replies"
        )
        seen.served_ids = sorted(set(filter(is_served_id, map(bytes.decode, _ID.findall(passage.response)))))
    elif usage := answer.usage:
        line.input_tokens, line.output_tokens = usage.input, usage.output
        line.cached_tokens, line.written_tokens = usage.cache_read + usage.cache_write, usage.cache_write
    if call is None:
        return seen

    request = call.conversation
    if not call.partial:
        line.request_size = size_of(*request.tools, *request.messages)
    if answer.complete and not call.partial and any(isinstance(one, User) for one in request.messages):
        turn = unwrapped(answer.turn, call.reply_field)
        messages = (*request.messages, replace(turn, served=turn.served or isinstance(verdict, Served)))
        seen.conversation = replace(request, messages=messages, id=caller.conversation, group=caller.user)
    elif not call.partial and any(isinstance(one, Assistant) for one in request.messages):
        seen.unanswered = replace(request, tools=(), id=caller.conversation, group=caller.user)
    if loaded:
        _relate(seen, passage, call, loaded)
    return seen


def _relate(seen: FinishedCall, passage: Passage, call: ModelCall, loaded: "Loaded") -> None:
    """Add what the call has to do with the routines in service."""
    # Both are slow to import, and have been by the time that routines are loaded.
    from wellworn.recording.comparison import proposal_of
    from wellworn.serving.gate import Withheld

    line, verdict, request = seen.line, passage.verdict, call.conversation
    standings = {name: one for (agent, name), one in loaded.standings.items() if agent == line.agent}
    mode = passage.caller.mode or loaded.settings.mode
    if isinstance(verdict, Withheld):
        line.routine = verdict.answer.routine
        if verdict.change:
            seen.changes.append((line.routine, verdict.version, verdict.change))
        else:
            line.kind, seen.ready = "spot check", (line.routine, verdict.version)
        if verdict.purpose == "spot check":
            seen.checks.append((line.routine, verdict.version, proposal_of(verdict.answer, request.tools), True))
    elif not isinstance(verdict, Served) and mode != "record" and not call.obstacle and seen.conversation:
        seen.all_in_shadow = mode == "shadow"
        seen.shadowed = call if seen.all_in_shadow or line.agent in loaded.shadows else None
    if line.kind != "forwarded":
        standing = standings.get(line.routine or "")
        line.worth = standing.worth if standing else 1.0
        if standing and isinstance(verdict, Served):
            seen.ready = verdict.routine, standing.version
    if not isinstance(verdict, Served):
        turns = sum(one.turns + 1 for one in standings.values())
        extra = sum(one.error * (one.turns + 1) for one in standings.values()) / max(turns, 1)
        results = (one for one in request.messages if isinstance(one, Result) and is_served_id(one.call_id))
        line.extra_size = extra and extra * size_of(*results)


def _read_answer(passage: Passage) -> Answer:
    try:
        content = decompressed(passage.response, passage.content_encoding, _LARGEST_ANSWER)
    except ValueError:
        return NO_ANSWER
    return passage.codec.read_answer(passage.content_type, content) if content and passage.status == 200 else NO_ANSWER
