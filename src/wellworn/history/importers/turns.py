"""Messages with each result held by its call, which is the form in which parts of a conversation can be joined."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from wellworn.errors import HistoryError
from wellworn.history.importers.loose_json import as_object, as_text, decoded, first, label, objects
from wellworn.messages.model import Assistant, Call, Json, JsonObject, Message, Result, System, User
from wellworn.providers import chat_messages

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_TEXTS = frozenset({"text", "input_text", "output_text", "refusal"})
_CALLS = frozenset({"tool_use", "tool_call", "tool-call", "function_call"})
_RESULTS = frozenset({"tool_result", "tool-result", "tool_call_response"})
_MEDIA = frozenset(
    {"audio", "audio_url", "binary", "blob", "document", "file", "image", "image_url", "media", "uri", "video"}
    | {"input_audio", "input_file", "input_image"}
)
_THOUGHTS = frozenset({"reasoning", "thinking", "redacted_thinking"})
_BEDROCK = {"toolUse": "tool_use", "toolResult": "tool_result", "reasoningContent": "reasoning", "image": "image"}
_CALL_ID = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_TOOL_NAME = ("name", "tool_name", "toolName", "tool.name")


@dataclass(frozen=True, slots=True)
class NamedResult(Result):
    """A result that names its tool, which matters where it has no id."""

    name: str = ""


@dataclass(slots=True)
class CallWithResult:
    call: Call
    result: Result | None = None
    traced: bool = False
    """Whether the span of the tool's own run has been found."""

    def same_as(self, call: Call) -> bool:
        """Ids alone will not do: tracers drop them, or give one id in a response and another in the next request."""
        mine = self.call
        same = (mine.arguments, mine.malformed) == (call.arguments, call.malformed)
        return mine.name == call.name and (same or (mine.id == call.id != ""))

    def answer(self, result: Result) -> None:
        """The result as the model saw it. That it was an error is often known only from the tool's span."""
        self.result = replace(result, error=True) if self.result and self.result.error else result


@dataclass(slots=True, eq=False)
class ImportedTurn:
    text: str = ""
    uses: list[CallWithResult] = field(default_factory=list)
    served: bool = False
    inferred: bool = False
    """Known only from the span of a tool."""


ImportedEntry: TypeAlias = System | User | ImportedTurn


def read_entries(messages: Sequence[Message]) -> tuple[list[ImportedEntry], list[Result]]:
    """The entries, and the results whose call is not among them. Turns that say nothing are left out."""
    entries: list[ImportedEntry] = []
    strays: list[Result] = []
    answered = {message.call_id for message in messages if isinstance(message, Result)} - {""}
    called = {call.id for message in messages if isinstance(message, Assistant) for call in message.calls} - {""}
    by_id: dict[str, deque[CallWithResult]] = {}
    latest: list[CallWithResult] = []
    for message in messages:
        if isinstance(message, Assistant):
            if message.text or message.calls:
                uses = [CallWithResult(call) for call in message.calls]
                entries.append(ImportedTurn(message.text, uses, message.served))
                latest = uses or latest
                for use in uses:
                    by_id[use.call.id] = deque()
                for use in uses:
                    by_id[use.call.id].append(use)
        elif not isinstance(message, Result):
            entries.append(message)
        elif message.call_id in called:
            if waiting := by_id.get(message.call_id):
                waiting.popleft().result = message
        elif found := _awaiting(latest, message, answered):
            found.call, found.result = replace(found.call, id=message.call_id or found.call.id), message
        else:
            strays.append(message)
    return entries, strays


def _awaiting(uses: list[CallWithResult], result: Result, answered: set[str]) -> CallWithResult | None:
    name = result.name if isinstance(result, NamedResult) else ""
    waiting = (use for use in uses if use.result is None and use.call.id not in answered)
    return next((use for use in waiting if name in ("", use.call.name)), None)


def write_entries(entries: Iterable[ImportedEntry]) -> Iterator[Message]:
    """Each result comes straight after its turn, and each call has an id of its own."""
    ids: set[str] = set()
    for entry in entries:
        if not isinstance(entry, ImportedTurn):
            yield entry
            continue
        calls, results = [], []
        for use in entry.uses:
            call_id = use.call.id
            while not call_id or call_id in ids:
                call_id = f"{call_id or 'call'}_{len(ids) + 1}"
            ids.add(call_id)
            calls.append(replace(use.call, id=call_id))
            if use.result:
                results.append(Result(call_id, use.result.text, use.result.error, use.result.media))
        yield Assistant(entry.text, tuple(calls), entry.served)
        yield from results


def tidy(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The messages as a provider would take them. A result that answers no call is left out."""
    return tuple(write_entries(read_entries(messages)[0]))


def joined(before: Assistant, after: Assistant) -> Assistant:
    text = "\n".join(filter(None, (before.text, after.text)))
    return Assistant(text, before.calls + after.calls, before.served or after.served)


def join_turns(messages: Iterable[Message], *, texts: bool) -> list[Message]:
    """Make one turn of those that follow each other. Without `texts`, a turn that says something starts a new one."""
    whole: list[Message] = []
    for message in messages:
        last = whole[-1] if whole else None
        if isinstance(last, Assistant) and isinstance(message, Assistant) and (texts or not message.text):
            whole[-1] = joined(last, message)
        else:
            whole.append(message)
    return whole


# One message with a role, whose content may be in any of the dialects that tracers and frameworks mix.
#
# These are the chat shape, the blocks of Anthropic, Bedrock and LangChain, and the parts of OpenTelemetry and of the
# Vercel AI SDK.


def read_message(message: JsonObject) -> list[Message]:
    """Results that the message carries come first, each as a message of its own."""
    if (role := _ROLES.get(label(message, "role").lower())) is None:
        raise HistoryError('has a message whose "role" is not system, user, assistant or tool')
    content = first(message, "parts", "content", "refusal")
    parts = list(map(_typed, content)) if isinstance(content, list) else [content]
    results: list[Message] = [_read_result(part) for part in parts if _kind(part) in _RESULTS]
    if role in ("assistant", "tool") and (calls := calls_in(content)):
        return [Assistant("", calls)]
    if role == "tool":
        return results or [_read_result(message)]
    text, media = read_content([part for part in parts if _kind(part) not in _RESULTS])
    if role == "assistant":
        listed = objects(first(message, "tool_calls", "toolCalls") or message.get("function_call"))
        calls = tuple(map(read_call, listed or [part for part in parts if _kind(part) in _CALLS]))
        return [Assistant(text, calls, served=message.get("served") is True)]
    if results and not text and not media:
        return results
    return [*results, System(text) if role == "system" else User(text, media)]


def calls_in(content: Json) -> tuple[Call, ...]:
    """The calls, where a tracer has written a list of them in place of a message's text."""
    if not isinstance(content, str) or not content.startswith("["):
        return ()
    listed = objects(content)
    if all(
        "tool.name" in item or "toolName" in item or "arguments" in as_object(item.get("function")) for item in listed
    ):
        return tuple(map(read_call, listed))
    return ()


def unpacked(content: Json) -> Json:
    """The parts, where a tracer has written them as text because an attribute can hold nothing else."""
    if isinstance(content, str) and isinstance(parts := decoded(content), list) and parts:
        kinds = {_kind(_typed(part)) for part in parts}
        if kinds <= _TEXTS | _CALLS | _RESULTS | _MEDIA | _THOUGHTS:
            return parts
    return content


def read_content(content: Json) -> tuple[str, bool]:
    """The text, and whether there was also an image, a sound or a file. Reasoning is neither."""
    texts, media = [], False
    for part in content if isinstance(content, list) else [content]:
        if (kind := _kind(part)) in _TEXTS:
            texts.append(as_text(first(part, "text", "content", "refusal")))
        elif kind:
            media = media or kind in _MEDIA
        else:
            texts.append(as_text(part["text"] if isinstance(part, dict) and "text" in part else part))
    return "\n".join(filter(None, texts)), media


def read_call(call: JsonObject) -> Call:
    function = as_object(first(call, "function", "custom")) or call
    if not (name := label(function, *_TOOL_NAME)):
        raise HistoryError("has a tool call without a name")
    return call_of(label(call, *_CALL_ID), name, first(function, "arguments", "args", "input", "tool.args"))


def call_of(call_id: str, name: str, written: Json) -> Call:
    """Tracers may encode the arguments once more than the model did."""
    arguments = decoded(written)
    return chat_messages.call_of(call_id, name, arguments if isinstance(arguments, dict) else written)


def result_of(call_id: str, value: Json, *, error: bool = False, name: str = "") -> Result:
    """What a tool returned: text, parts, or a value that the application had yet to make text of."""
    parts = value if isinstance(value, list) else [value]
    if parts and all(_is_part(part) for part in parts):
        text, media = read_content(parts)
    else:
        text, media = as_text(value), False
    return NamedResult(call_id, text, error, media, name)


def _read_result(part: JsonObject) -> Result:
    value = first(part, "content", "response", "result", "output")
    error = part.get("is_error") is True or part.get("isError") is True or part.get("status") == "error"
    if _kind(part) == "tool-result" and isinstance(value, dict) and value.keys() == {"type", "value"}:
        value, error = value["value"], error or _kind(value).startswith("error")
    if "toolUseId" in part:
        value = "\n".join(as_text(first(block, "text", "json")) for block in objects(value))
    return result_of(label(part, *_CALL_ID), value, error=error, name=label(part, *_TOOL_NAME))


def _is_part(part: Json) -> bool:
    # A tool's own record may well have a type such as "file", so what else it holds must fit too.
    kind = _kind(part)
    if kind in _TEXTS:
        return isinstance(first(part, "text", "content") or "", str) and ("text" in part or "content" in part)
    return kind in _MEDIA and (len(part) == 1 or not part.keys().isdisjoint(("source", "data", "base64", "image_url")))


def _typed(part: Json) -> Json:
    """A block of Bedrock's has its type as its only field."""
    if isinstance(part, dict) and len(part) == 1:
        [(name, value)] = part.items()
        if name in _BEDROCK and isinstance(value, dict):
            return value | {"type": _BEDROCK[name]}
        if name == "text" and isinstance(value, str):
            return {"type": "text", "text": value}
    return part


def _kind(part: Json) -> str:
    return label(part, "type") if isinstance(part, dict) else ""
