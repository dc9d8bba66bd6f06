"""What compaction must know of a saved message, in the shape of any provider or of LangChain.

A thread keeps messages as they were given, so this reads leniently, one at a time, and refuses nothing.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wellworn.messages.model import Call, Json, JsonObject, Result

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system", "function": "tool"}
_THINKING = ("thinking", "redacted_thinking", "reasoning_content")
_MEDIA = ("base64", "inline_data", "inlineData", "input_audio", "file_data")
_MEDIA_TOKENS = 1500


@dataclass(frozen=True, slots=True)
class Read:
    role: str
    """`system`, `user`, `assistant` or `tool`; `other` for what has no known role."""
    text: str = ""
    calls: tuple[Call, ...] = ()
    results: tuple[Result, ...] = ()
    reasoning: bool = False
    """An item of the Responses API, which is refused without the items that follow it."""

    def __str__(self) -> str:
        results = (result.text for result in self.results)
        return " ".join(filter(None, [self.text, *map(spelled, self.calls), *results]))


def spelled(call: Call) -> str:
    return f"{call.name}({call.malformed or json.dumps(call.arguments, ensure_ascii=False, sort_keys=True)})"


def read(message: JsonObject) -> Read:
    kind = str(message.get("type", ""))
    if "role" not in message and (item := _item(kind, message)):
        return item
    role = str(message.get("role", kind))
    role = _ROLES.get(role, role)
    content = message.get("content", message.get("parts"))
    if role == "tool":
        call = message.get("tool_call_id") or message.get("name")
        return Read(role, results=(Result(str(call), _text(content), message.get("status") == "error"),))
    blocks = _objects(content)
    calls = {call.id: call for call in _calls(message, blocks)}  # LangChain may hold a call in two shapes
    results = tuple(_results(blocks))
    role = "tool" if results and role != "assistant" else role if role in ("system", "user", "assistant") else "other"
    return Read(role, _text(content), tuple(calls.values()), results)


def without_thinking(message: JsonObject) -> JsonObject | None:
    """A message without Claude's thinking, which is signed for all that came before it. None if that was all it held.

    The reasoning of OpenAI and the signatures of Gemini stay, since those are refused if they are missing.
    """
    if message.get("type") == "reasoning":  # as the Agents SDK keeps it
        return None if "claude" in str(message.get("provider_data")).lower() else message
    rest = {key: value for key, value in message.items() if key != "thinking_blocks"}  # LiteLLM's
    for key in ("content", "reasoning_details"):
        if isinstance(blocks := rest.get(key), list):
            rest[key] = [block for block in blocks if not _is_thinking(block)]
    for key in ("additional_kwargs", "provider_specific_fields"):
        if isinstance(inner := rest.get(key), dict):
            rest[key] = without_thinking(inner) or {}
    return rest if rest == message or rest.get("content") or rest.get("tool_calls") or "content" not in rest else None


def _is_thinking(block: Json) -> bool:
    """In the shape of Anthropic, Bedrock, OpenRouter or LangChain."""
    if not isinstance(block, dict):
        return False
    if block.get("type") == "non_standard":
        return _is_thinking(block.get("value"))
    if block.get("type") == "reasoning":
        return any("signature" in extras for extras in _objects([block.get("extras")]))
    return block.get("type") in _THINKING or "reasoningContent" in block or "claude" in str(block.get("format"))


def _item(kind: str, item: JsonObject) -> Read | None:
    """An item of the Responses API that is no message."""
    call = str(item.get("call_id") or item.get("approval_request_id") or item.get("id"))
    if kind == "reasoning":
        return Read("assistant", reasoning=True)
    if kind.endswith(("_output", "_approval_response")):
        return Read("tool", results=(Result(call, _text(item.get("output"))),))
    if kind.endswith("_approval_request") or (kind.endswith("_call") and "call_id" in item):
        arguments: Json = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), {})
        return Read("assistant", calls=(_call(call, item.get("name", kind), arguments),))
    return Read("assistant", f"({kind})") if kind.endswith("_call") else None


def _calls(message: JsonObject, blocks: list[JsonObject]) -> Iterator[Call]:
    for call in _objects(message.get("tool_calls")) + _objects([message.get("function_call")]):
        inner = next(iter(_objects([call.get("function"), call.get("custom")])), call)
        arguments = inner.get("arguments", inner.get("args", inner.get("input")))
        yield _call(call.get("id"), inner.get("name"), arguments)
    for block in blocks:
        if block.get("type") == "tool_use":
            yield _call(block.get("id"), block.get("name"), block.get("input"))
        for call in _objects([block.get("functionCall"), block.get("function_call")]):
            yield _call(call.get("id"), call.get("name"), call.get("args"))


def _call(id: Json, name: Json, arguments: Json) -> Call:
    parsed = arguments or {}
    if isinstance(parsed, str):
        try:
            parsed = json.loads(parsed)
        except (ValueError, RecursionError):
            parsed = None
    if isinstance(parsed, dict):
        return Call(str(id or name), str(name), parsed)
    return Call(str(id or name), str(name), {}, malformed=str(arguments))


def _results(blocks: list[JsonObject]) -> Iterator[Result]:
    for block in blocks:
        if block.get("type") == "tool_result":
            yield Result(str(block.get("tool_use_id")), _text(block.get("content")), bool(block.get("is_error")))
        for result in _objects([block.get("functionResponse"), block.get("function_response")]):
            yield Result(str(result.get("id") or result.get("name")), _text(result.get("response")))


def _objects(value: Json) -> list[JsonObject]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _text(content: Json) -> str:
    if isinstance(content, list):
        texts = (one.get("text") if isinstance(one, dict) else one for one in content)
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else "" if content is None else json.dumps(content, ensure_ascii=False)


def stretches(messages: Sequence[Read]) -> list[range]:
    """The messages in runs that are kept or dropped whole: calls with their results, reasoning with what it led to."""
    ends = list(range(len(messages)))
    called: dict[str, int] = {}
    bound = False
    for at, message in enumerate(messages):
        if at and ((bound and message.role == "assistant") or message.role == "tool"):
            ends[at - 1] = at
        bound = message.role == "assistant" and (bound or message.reasoning or bool(message.calls))
        called |= {call.id: at for call in message.calls}
        for result in message.results:
            ends[called.get(result.call_id, at)] = at
    found, start, end = [], 0, 0
    for at, reach in enumerate(ends):
        end = max(end, reach)
        if at == end:
            found.append(range(start, at + 1))
            start = at + 1
    return found


def billed(message: JsonObject) -> tuple[str, int]:
    """A message's JSON without its images, sounds and files, and a flat number of tokens for those."""
    media = 0

    def without_media(value: Json) -> Json:
        nonlocal media
        if isinstance(value, list):
            return [without_media(inner) for inner in value]
        if isinstance(value, dict) and value.get("type") != "base64" and not any(map(value.get, _MEDIA)):
            return {key: without_media(inner) for key, inner in value.items()}
        if isinstance(value, dict) or (isinstance(value, str) and value[:5] == "data:" and ";base64," in value[:100]):
            media += 1
            return None
        return value

    return json.dumps(without_media(message), ensure_ascii=False), media * _MEDIA_TOKENS
