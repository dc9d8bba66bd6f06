"""A passage, read: what goes into the history and the trail, and what it shows about routines. No I/O."""

import re
import time
import zlib
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib import import_module

from wellworn.deciding.decision import Served
from wellworn.history.scrubbing import Scrubber
from wellworn.library.baseline import Change
from wellworn.messages.model import Assistant, Conversation, JsonObject, Message, Result, User
from wellworn.recording.comparison import is_comparable, proposal_of
from wellworn.recording.trail import Line
from wellworn.serving.gate import Withheld
from wellworn.serving.loading import Loaded
from wellworn.serving.passage import Passage
from wellworn.wire import strict_json
from wellworn.wire.chat_messages import read_messages, write_message
from wellworn.wire.codec import NO_ANSWER, Answer, ModelCall
from wellworn.wire.errors import WireError
from wellworn.wire.ids import is_served_id

_LARGEST_ANSWER = 64 * 2**20
_SHADOW_BUDGET = 1.0
_ID = re.compile(rb'"id": ?"([\w-]{24,64})"')


@dataclass(slots=True)
class Sighting:
    line: Line
    scope: str | None
    conversation: Conversation | None = None
    """With the answer as its last turn. None if there was no whole answer, or the request is not a whole transcript."""
    served_ids: set[str] = field(default_factory=set)
    ready: tuple[str, int] | None = None
    """The routine and version that was ready to serve this turn."""
    changes: list[tuple[str, int, Change]] = field(default_factory=list)
    checks: list[tuple[str, int, JsonObject, bool]] = field(default_factory=list)
    """Each with whether it counts towards a suspension."""


def read_passage(passage: Passage, loaded: Loaded | None, scrubber: Scrubber | None) -> Sighting:
    caller, verdict = passage.caller, passage.verdict
    call, answer = passage.call or _read_call(passage), _read_answer(passage)
    user, given_id = (
        scrubber.value([caller.user, caller.conversation]) if scrubber else (caller.user, caller.conversation)
    )
    line = Line(
        at=datetime.fromtimestamp(passage.started, UTC),
        agent=caller.agent,
        user_group=user,
        api=passage.codec.name,
        model=(call and call.conversation.model) or answer.model,
        kind="forwarded",
        reason="" if isinstance(verdict, Served) else verdict.reason,
        status=passage.status,
        seconds=passage.seconds,
        answer_size=_size(answer.turn),
    )
    seen = Sighting(line, caller.scope)
    if isinstance(verdict, Served):
        line.kind, line.routine = "served", verdict.routine
        line.reason = (
            f"calls {', '.join(dict.fromkeys(name for name, _ in verdict.calls))}" if verdict.calls else "replies"
        )
        seen.served_ids = set(filter(is_served_id, map(bytes.decode, _ID.findall(passage.response))))
    elif usage := answer.usage:
        line.input_tokens, line.output_tokens = usage.input, usage.output
        line.cached_tokens = usage.cache_read + usage.cache_write
    if call is None:
        return seen

    request = call.conversation
    if not call.partial:
        tools = sum(len(tool.description) + len(str(tool.parameters)) for tool in request.tools)
        line.request_size = tools + sum(map(_size, request.messages))
    if answer.complete and not call.partial and any(isinstance(one, User) for one in request.messages):
        messages = (*request.messages, replace(answer.turn, served=answer.turn.served or isinstance(verdict, Served)))
        if scrubber:
            messages = read_messages([scrubber.message(write_message(one)) for one in messages])
        seen.conversation = replace(request, messages=messages, id=given_id, group=user)
    if loaded:
        _relate(seen, passage, call, loaded)
        if scrubber:
            seen.checks = [(name, version, scrubber.value(one), counts) for name, version, one, counts in seen.checks]
    return seen


def _relate(seen: Sighting, passage: Passage, call: ModelCall, loaded: Loaded) -> None:
    """Add what the call has to do with the routines in service."""
    line, verdict, request = seen.line, passage.verdict, call.conversation
    standings = {name: one for (agent, name), one in loaded.standings.items() if agent == line.agent}
    if isinstance(verdict, Withheld):
        line.routine = verdict.answer.routine
        if verdict.change:
            seen.changes.append((line.routine, verdict.version, verdict.change))
        else:
            line.kind, seen.ready = "spot check", (line.routine, verdict.version)
        if verdict.purpose == "spot check":
            seen.checks.append((line.routine, verdict.version, proposal_of(verdict.answer, request.tools), True))
    elif not isinstance(verdict, Served):
        _shadow(seen, call, loaded, passage.caller.mode or loaded.settings.mode)
    if line.kind != "forwarded":
        standing = standings.get(line.routine or "")
        line.worth = standing.worth if standing else 1.0
        if standing and isinstance(verdict, Served):
            seen.ready = verdict.routine, standing.version
    if not isinstance(verdict, Served):
        # A routine whose arguments no longer fit a tool has no answer to withhold, so each is asked here.
        seen.changes += [
            (name, one.version, change)
            for name, one in standings.items()
            if one.live and name != line.routine and (change := one.baseline.changed_tool(request.tools))
        ]
        turns = sum(one.turns + 1 for one in standings.values())
        extra = sum(one.error * (one.turns + 1) for one in standings.values()) / max(turns, 1)
        line.extra_size = extra * sum(
            len(one.text) for one in request.messages if isinstance(one, Result) and is_served_id(one.call_id)
        )


def _shadow(seen: Sighting, call: ModelCall, loaded: Loaded, mode: str) -> None:
    """Decide a forwarded turn after the fact, with the routines that are in shadow or, in that mode, with all."""
    line, request = seen.line, call.conversation
    decider = loaded.shadows.get(line.agent) or (loaded.deciders.get(line.agent) if mode == "shadow" else None)
    if decider is None or mode == "record" or call.obstacle or seen.conversation is None:
        return
    answer = decider.decide(request, call.limits, deadline=time.monotonic() + _SHADOW_BUDGET)
    if not isinstance(answer, Served) or call.objection(answer.text, answer.calls):
        return
    standing = loaded.standings[line.agent, answer.routine]
    if standing.live and mode != "shadow":
        return
    line.routine = answer.routine
    if change := standing.baseline.change_in(request):
        line.reason = f"{answer.routine}: {change.reason}"
        if standing.live:
            seen.changes.append((answer.routine, standing.version, change))
    else:
        line.kind, line.reason = "shadow", f"{answer.routine} would have served"
        seen.ready = answer.routine, standing.version
        if is_comparable(answer):
            seen.checks.append((answer.routine, standing.version, proposal_of(answer, request.tools), standing.live))


def _read_call(passage: Passage) -> ModelCall | None:
    try:
        return passage.codec.read(passage.path, strict_json.loads(passage.request))
    except (ValueError, WireError):
        return None


def _read_answer(passage: Passage) -> Answer:
    content = _decoded(passage.response, passage.content_encoding) if passage.status == 200 else None
    return passage.codec.read_answer(passage.content_type, content) if content else NO_ANSWER


def _decoded(content: bytes, encoding: str | None) -> bytes | None:
    """None if it cannot be, as when a proxy lacks the package with which its client reads brotli or zstd."""
    try:
        match (encoding or "identity").strip().lower():
            case "identity":
                return content
            case "gzip" | "x-gzip" | "deflate":
                return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(content, _LARGEST_ANSWER)
            case "br":
                return bytes(import_module("brotli").decompress(content))
            case "zstd":
                return bytes(import_module("zstandard").ZstdDecompressor().stream_reader(content).read(_LARGEST_ANSWER))
    except Exception:  # Each of those packages has an error of its own.
        pass
    return None


def _size(message: Message) -> int:
    calls = message.calls if isinstance(message, Assistant) else ()
    return len(message.text) + sum(len(call.name) + len(str(call.arguments)) for call in calls)
