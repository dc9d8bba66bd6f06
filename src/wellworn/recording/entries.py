"""Finished calls and outcomes, and the lines as which they wait in the spool. No I/O.

A line is the time at which it was made, and then JSON. The next release may be the one to read it, so it only grows.
"""

import json
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from hashlib import blake2b
from string import ascii_letters
from typing import Literal, TypeAlias

from pydantic_core import from_json, to_json

from wellworn.history.scrubbing import Scrubber
from wellworn.library.baseline import BaselineChange
from wellworn.messages.model import Assistant, Conversation, Json, JsonObject, Limits, Message, Tool
from wellworn.providers.chat_messages import read_messages, read_tools, write_message, write_tool
from wellworn.providers.codec import ModelCall

Handling: TypeAlias = Literal["served", "forwarded", "spot check", "shadow"]
"""The last two are forwarded as well, although a routine had an answer."""

_STAMP = 20
_PROSE = f"{ascii_letters} ".encode()
_REMEMBERED_BYTES = 16 * 2**20
_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@dataclass(kw_only=True)
class TrailLine:
    """Of the trail."""

    at: datetime
    agent: str
    user_group: str | None = None
    conversation: int | None = None
    scope: str | None = None
    """Equal for the calls of one `wellworn.conversation` block, so that its outcome finds them."""
    api: str
    model: str | None = None
    kind: Handling
    routine: str | None = None
    reason: str
    status: int
    seconds: float
    request_size: int = 0
    """Of messages and tools, by `size_of`, from which the tokens of a served turn are estimated."""
    answer_size: int = 0
    extra_size: float = 0.0
    """How much of the request is estimated to be results of reads that the model would not have made."""
    worth: float = 0.0
    """The model calls that a turn of this routine saves, by its proof: less than one if some reads are extra."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    """The input that was read from the provider's prompt cache or written to it."""
    written_tokens: int | None = None
    """The part of that which was written."""


@dataclass(slots=True)
class FinishedCall:
    line: TrailLine
    conversation: Conversation | None = None
    """With the answer as its last turn. None if there was no whole answer, or the request is not a whole transcript."""
    unanswered: Conversation | None = None
    """The request, if it got no whole answer. It is not stored, and only tells which conversation the line is of."""
    served_ids: list[str] = field(default_factory=list)
    ready: tuple[str, int] | None = None
    """The routine and version that was ready to serve this turn."""
    changes: list[tuple[str, int, BaselineChange]] = field(default_factory=list)
    checks: list[tuple[str, int, JsonObject, bool]] = field(default_factory=list)
    """Each with whether it counts towards a suspension."""
    shadowed: ModelCall | None = None
    """The request, if routines in shadow are to be tried on it."""
    all_in_shadow: bool = False
    """Whether the live ones count among those, as in the mode `shadow`."""
    success: bool | None = None
    """The outcome of its block, if that was given first."""


@dataclass(frozen=True, slots=True)
class Ending:
    """A caller's word on how a conversation went. An empty `agent` stands for any."""

    agent: str
    user: str | None
    id: str | None
    scope: str | None
    success: bool
    at: float = field(default_factory=time.time)


SpoolEntry: TypeAlias = FinishedCall | Ending


class Scrubbing:
    """Scrubs entries. Every request repeats the messages of the one before, so it remembers what became of them."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._known: dict[bytes, JsonObject] = {}
        self._bytes = 0

    def applied_to(self, data: JsonObject) -> JsonObject:
        personal: JsonObject = {key: self._scrubber.value(data[key]) for key in ("user", "id", "stops") if key in data}
        if "messages" in data:
            scrubber = self._scrubber.knowing(data["messages"])
            personal["messages"] = [self._message(one, scrubber) for one in data["messages"]]
            personal["checks"] = [[*one[:2], scrubber.value(one[2]), one[3]] for one in data["checks"]]
        return data | personal | {"scrubbed": True}

    def _message(self, message: JsonObject, scrubber: Scrubber) -> JsonObject:
        text = _json([message, *sorted(scrubber.secrets)])
        if (scrubbed := self._known.get(key := blake2b(text, digest_size=16).digest())) is None:
            if self._bytes > _REMEMBERED_BYTES:
                self._known, self._bytes = {}, 0
            scrubbed = self._known[key] = scrubber.message(message)
            self._bytes += len(text) + 500  # What a small dictionary takes beyond its text.
        return scrubbed


def encode(entry: SpoolEntry, scrubbing: Scrubbing | None) -> bytes:
    if isinstance(entry, Ending):
        data = {name: getattr(entry, name) for name in ("user", "id", "agent", "scope", "success", "at")}
    else:
        data = _of_call(entry)
    data = scrubbing.applied_to(data) if scrubbing else data
    start = _start(data.pop("user"))
    return b"%0*d%s%s\n" % (_STAMP, time.time_ns(), start, memoryview(_json(data))[1:])


def decode(line: bytes, scrubbing: Scrubbing | None) -> SpoolEntry:
    """`scrubbing` is for a line that was made without it."""
    try:
        data = from_json(line[_STAMP:])
    except ValueError:  # As in `_json`.
        data = json.loads(line[_STAMP:])
    if scrubbing and not data.pop("scrubbed", False):
        data = scrubbing.applied_to(data)
    if "line" in data:
        return _to_call(data)
    return Ending(data["agent"], data["user"], data["id"], data["scope"], data["success"], data["at"])


def stamp(line: bytes) -> bytes:
    """Sorts lines by when they were made."""
    return line[:_STAMP]


def is_of(user: str, line: bytes) -> bool:
    """It holds for half a line too, and parses nothing."""
    return line.startswith(_start(user), _STAMP)


def size_of(*parts: Message | Tool) -> int:
    """The size of a request or an answer in the trail: its characters, where digits and signs count thrice.

    A tokenizer cuts JSON and ids far finer than prose, and what routines serve is mostly that.
    """
    texts = []
    for part in parts:
        if isinstance(part, Tool):
            texts += [part.description, str(part.parameters)]
        else:
            calls = part.calls if isinstance(part, Assistant) else ()
            texts += [part.text, *(call.name + str(call.arguments) for call in calls)]
    text = "".join(texts)
    return len(text) + 2 * len(text.encode("ascii", "ignore").translate(None, _PROSE))


def _start(user: str | None) -> bytes:
    return b'{"user":%s,' % _dumps(user).encode()


def _json(data: Json) -> bytes:
    try:
        return to_json(data)
    except ValueError:  # It takes a third of the time, but neither half a surrogate pair nor deep nesting.
        return _dumps(data).encode()


def _of_call(call: FinishedCall) -> JsonObject:
    line = vars(call.line) | {"at": call.line.at.timestamp()}
    data: JsonObject = {"user": line.pop("user_group"), "line": line}
    data |= {"served_ids": call.served_ids, "ready": call.ready}
    if whole := call.conversation or call.unanswered:
        data |= {
            "unanswered": call.conversation is None,
            "id": whole.id,
            "model": whole.model,
            "messages": [write_message(one) for one in whole.messages],
            "tools": [write_tool(one) for one in whole.tools],
            "changes": [(name, version, one.cause, one.reason) for name, version, one in call.changes],
            "checks": call.checks,
            "success": call.success,
        }
    if request := call.shadowed:
        limits = request.limits
        data |= {
            "all_in_shadow": call.all_in_shadow,
            "limits": (limits.text, None if limits.tools is None else sorted(limits.tools), limits.parallel),
            "call_obstacle": request.call_obstacle,
            "structured": request.structured,
            "stops": request.stops,
            "max_tokens": request.max_tokens,
        }
    return data


def _to_call(data: JsonObject) -> FinishedCall:
    line = TrailLine(
        **data["line"] | {"at": datetime.fromtimestamp(data["line"]["at"], UTC), "user_group": data["user"]}
    )
    call = FinishedCall(line, served_ids=data["served_ids"], ready=tuple(data["ready"] or ()) or None)
    if "messages" not in data:
        return call
    messages, tools = read_messages(data["messages"]), read_tools(data["tools"])
    whole = Conversation(messages, tools, data["id"], data["user"], model=data["model"])
    if data.get("unanswered"):
        return replace(call, unanswered=whole)
    call.conversation = whole
    call.changes = [(name, version, BaselineChange(cause, reason)) for name, version, cause, reason in data["changes"]]
    call.checks, call.success = data["checks"], data["success"]
    if "limits" in data:
        text, allowed, parallel = data["limits"]
        call.all_in_shadow = data["all_in_shadow"]
        call.shadowed = ModelCall(
            conversation=replace(call.conversation, messages=messages[:-1]),
            limits=Limits(text, None if allowed is None else frozenset(allowed), parallel),
            call_obstacle=data["call_obstacle"],
            structured=data["structured"],
            stops=tuple(data["stops"]),
            max_tokens=data["max_tokens"],
        )
    return call
