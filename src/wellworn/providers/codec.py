"""What every provider's API is reduced to."""

import re
import secrets
import string
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeAlias

from wellworn.messages.model import Assistant, Conversation, Json, JsonObject, Limits, Message, Result, System
from wellworn.providers import strict_json

NamedCalls: TypeAlias = Sequence[tuple[str, JsonObject]]
"""Tool names with their arguments. The codec gives them ids."""
Harmless: TypeAlias = frozenset[str]
"""The names of parameters and fields that, by the user's word, ask nothing of an answer."""

PARTIAL = "the provider holds part of the transcript"

# No tokenizer is at hand, and each model has its own. Prose takes about four bytes a token, ids and numbers two.
_BYTES_PER_TOKEN = 2
_TOKENS_PER_CALL = 10

# A short mark would not do: one in 3,844 of a provider's random ids starts with any two given letters.
MARK = "wellworn"
_SHORT_MARK = "wWrn"

_FOR_A_REPLY = re.compile(r"(?:answer|message|reply|response|to_?user)(?:_?text)?$|^(?:content|text)$", re.IGNORECASE)
_NOTES = frozenset({"$schema", "description", "title"})
_OF_THE_OBJECT = _NOTES | {"additionalProperties", "properties", "propertyOrdering", "required"}


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelCall:
    """One request for a turn."""

    conversation: Conversation
    limits: Limits
    obstacle: str | None = None
    """Why no routine could answer it, whatever the answer. The conversation is read all the same."""
    call_obstacle: str | None = None
    """Why the provider would later refuse a served call, though not a served reply."""
    partial: bool = False
    """Whether the provider holds earlier messages, so that `conversation` is only the end of the transcript."""
    stored: bool = False
    """Whether the provider would keep its response, for the application to name or fetch."""
    names_stored: bool = False
    """Whether it names an earlier response, or an item of one, by its id."""
    structured: bool = False
    """Whether any text of the answer must be JSON that no routine can write."""
    reply_field: str | None = None
    """The one field of the JSON object in which a reply must be wrapped. `conversation` has the replies without it."""
    stream: bool = False
    stream_usage: bool = False
    """Whether a stream must report usage, in an API where that is optional."""
    stops: tuple[str, ...] = ()
    max_tokens: int | None = None
    particulars: JsonObject = field(default_factory=dict)
    """What else the codec that read the request needs, to write its answer."""

    def wrapped(self, text: str) -> str:
        """A reply in the format that the request asks for."""
        return strict_json.dumps({self.reply_field: text}) if text and self.reply_field is not None else text

    def objection(self, text: str, calls: NamedCalls) -> str | None:
        """Why the provider could not have given this answer in full, if there is a reason."""
        if calls and self.call_obstacle:
            return self.call_obstacle
        # A routine that was learned from imported logs may have the wrapping in its words, with nothing escaped.
        unwrappable = self.reply_field is not None and (calls or text.lstrip().startswith("{"))
        if text and (self.structured or unwrappable):
            return "the request asks for structured output"
        pieces = [self.wrapped(text), *(name + strict_json.dumps(arguments) for name, arguments in calls)]
        if any(stop in piece for stop in self.stops for piece in pieces):
            return "the answer holds a stop sequence"
        tokens = sum(len(piece.encode()) for piece in pieces) / _BYTES_PER_TOKEN + _TOKENS_PER_CALL * len(calls)
        if self.max_tokens is not None and tokens > self.max_tokens:
            return "the answer may pass the token limit"
        return None


@dataclass(frozen=True, slots=True)
class Body:
    """A whole response body. A served stream is one too, since nothing in it has to be waited for."""

    content_type: str
    content: bytes


@dataclass(frozen=True, slots=True)
class TokenUsage:
    """Tokens. `input` includes those read from and written to the cache, and `output` includes reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True, slots=True)
class Answer:
    """What a response holds."""

    turn: Assistant
    model: str | None
    usage: TokenUsage | None
    complete: bool
    """Whether the model ended the turn itself: the body was not cut off, and no limit, filter or error stopped it."""


NO_ANSWER = Answer(Assistant(), None, None, complete=False)


class Codec(Protocol):
    """One API of one provider."""

    name: str

    def matches(self, method: str, path: str) -> bool:
        """Whether this is a request for a turn. The path has no query, and may have any prefix."""

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        """Read a parsed body. Raises WireError if it does not have the API's shape. Nothing of `query` is kept."""

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        """Read a decompressed response body, streamed or not. One that cannot be read gives `NO_ANSWER`."""

    def write(self, call: ModelCall, text: str, calls: NamedCalls) -> Body:
        """The answer as the provider would send it, streamed if `call` asks for that."""

    def write_error(self, code: str, message: str) -> Body:
        """An error in the shape that the provider's SDK reads."""


def history_obstacle(messages: Sequence[Message]) -> str | None:
    """Why these messages are for the provider to answer, or to refuse."""
    awaited: list[str] = []
    last: Message | None = None
    for message in messages:
        if isinstance(message, Result):
            if message.call_id not in awaited:
                return "a result answers no call"
            awaited.remove(message.call_id)
        elif awaited:
            break
        elif isinstance(message, Assistant):
            if any(call.malformed is not None for call in message.calls):
                return "a call has arguments that are not a JSON object"
            awaited = [call.id for call in message.calls]
        if not isinstance(message, System):
            last = message
    if awaited:
        return "a call has no result"
    return "the last message is the assistant's" if isinstance(last, Assistant) else None


def direct_only(
    limits: Limits, conversation: Conversation, tools: Sequence[JsonObject] | None, withdrawn: Collection[str] = ()
) -> Limits:
    """Without the tools that the model cannot simply call: those `withdrawn`, to be searched for, or run by code."""
    barred = [
        tool.get("name")
        for tool in tools or ()
        if tool.get("defer_loading")
        or tool.get("async")
        or "direct" not in str(tool.get("allowed_callers") or "direct")
    ]
    barred += withdrawn
    if not barred:
        return limits
    allowed = (tool.name for tool in conversation.tools) if limits.tools is None else limits.tools
    return replace(limits, tools=frozenset(name for name in allowed if name not in barred))


def new_id(prefix: str) -> str:
    """The prefix (such as `call_`) and 24 letters and digits, as OpenAI writes its call ids."""
    return f"{prefix}{MARK}{secrets.token_hex(8)}"


def new_short_id() -> str:
    """Nine letters and digits, the only form of call id that Mistral's models take."""
    return _SHORT_MARK + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(5))


def is_served_id(value: str) -> bool:
    """Whether this module made the id, with whatever prefix."""
    return value[-24:-16] == MARK or (len(value) == 9 and value.startswith(_SHORT_MARK))


def with_format(call: ModelCall, kind: Json, schema: Json = None) -> ModelCall:
    """The call, given the type of its output format and the schema, which may still be JSON text.

    Structured output binds a reply and leaves calls free. A format with just one field, of any text and named for a
    reply, only wraps what the model says. Such a reply is read without its wrapping and served with it. Any other
    format asks for something else, such as a judgement or a city, so there every reply is the model's.
    """
    if kind in (None, "text"):
        return call
    if kind not in ("json_object", "json_schema"):
        return replace(call, obstacle=call.obstacle or "the request asks for an unknown output format")
    if kind == "json_object" or (field := _only_field(_parsed(schema))) is None:
        return replace(call, limits=replace(call.limits, text=False), structured=True)
    messages = tuple(unwrapped(one, field) if isinstance(one, Assistant) else one for one in call.conversation.messages)
    return replace(call, conversation=replace(call.conversation, messages=messages), reply_field=field)


def unwrapped(turn: Assistant, field: str | None) -> Assistant:
    value = None if field is None or turn.calls else _parsed(turn.text)
    if isinstance(value, dict) and list(value) == [field] and isinstance(value[field], str):
        return replace(turn, text=value[field])
    return turn


def _only_field(schema: Json) -> str | None:
    if not _is_any(schema, "object", _OF_THE_OBJECT) or not isinstance(fields := schema.get("properties"), dict):
        return None
    if len(fields) != 1 or schema.get("required") not in (None, [], list(fields)):
        return None
    ((name, field),) = fields.items()
    return name if _FOR_A_REPLY.search(name) and _is_any(field, "string", _NOTES) else None


def _is_any(schema: Json, kind: str, keywords: frozenset[str]) -> bool:
    """Whether it has this type, and no keyword but these to narrow it."""
    return isinstance(schema, dict) and schema.get("type") == kind and schema.keys() - keywords == {"type"}


def _parsed(value: Json) -> Json:
    with suppress(ValueError):
        return strict_json.loads(value) if isinstance(value, str) else value
    return None
