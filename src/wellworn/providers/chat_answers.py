"""Reading a Chat Completions response, streamed or not."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from wellworn.messages.model import Assistant, Json, JsonObject
from wellworn.providers.chat_messages import read_content, read_messages
from wellworn.providers.codec import NO_ANSWER, Answer, Usage
from wellworn.providers.errors import WireError
from wellworn.providers.events import is_stream, read_events, read_json
from wellworn.providers.fields import an_object, count, objects, optional_object, optional_text, whole_number
from wellworn.providers.ids import is_served_id

_ENDED = ("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn")


def read_answer(content_type: str, content: bytes) -> Answer:
    try:
        streamed = is_stream(content_type, content)
        completion = _assemble(read_events(content)) if streamed else an_object(read_json(content), "the body")
        choice, place = next(objects(completion.get("choices"), "choices"), (dict[str, Json](), "choices[0]"))
        (turn,) = read_messages([an_object(choice.get("message"), f"{place}.message") | {"role": "assistant"}])
        model = optional_text(completion.get("model"), "model") or None
    except WireError:
        return NO_ANSWER
    assert isinstance(turn, Assistant)
    if is_served_id(str(completion.get("id"))):
        turn = replace(turn, served=True)
    finish = choice.get("finish_reason")
    # A whole body needs no finish reason to show that it was not cut off, and some servers give none.
    return Answer(turn, model, _read_usage(completion.get("usage")), finish in _ENDED or not (finish or streamed))


@dataclass(slots=True)
class _GrowingCall:
    id: str
    name: str
    arguments: list[str] = field(default_factory=list)


def _assemble(chunks: Iterable[JsonObject]) -> JsonObject:
    """The completion that the chunks add up to, with its first choice only."""
    head: JsonObject = {}
    said: list[str] = []
    calls: list[_GrowingCall] = []
    by_index: dict[int | None, _GrowingCall] = {}
    finish = None
    for chunk in chunks:
        if chunk.get("error"):
            finish = "error"
            break
        head |= {name: chunk[name] for name in ("id", "model", "usage") if chunk.get(name)}
        for choice, place in objects(chunk.get("choices"), "choices"):
            if choice.get("index"):
                continue
            finish = choice.get("finish_reason") or finish
            delta = optional_object(choice.get("delta"), f"{place}.delta")
            said.append(read_content(delta.get("content") or delta.get("refusal"), place)[0])
            legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else None
            for piece, _ in objects(delta.get("tool_calls") or legacy, "tool_calls"):
                _grow(calls, by_index, piece)
    made = [{"id": call.id, "function": {"name": call.name, "arguments": "".join(call.arguments)}} for call in calls]
    return head | {"choices": [{"message": {"content": "".join(said), "tool_calls": made}, "finish_reason": finish}]}


def _grow(calls: list[_GrowingCall], by_index: dict[int | None, _GrowingCall], piece: JsonObject) -> None:
    """Some servers give every call the index 0, or none. A new id then starts a new call, or failing ids, a name."""
    function = optional_object(piece.get("function"), "function")
    call_id, name = optional_text(piece.get("id"), "id"), optional_text(function.get("name"), "name")
    index = whole_number(piece, "index")
    call = by_index.get(index)
    if call and call_id and call.id and call_id != call.id and name:
        call = next((earlier for earlier in calls if earlier.id == call_id), None)
    elif call and call_id and not name:
        call = next((earlier for earlier in calls if earlier.id == call_id), call)
    elif call and name and not call_id and not call.id and "".join(call.arguments).rstrip().endswith("}"):
        call = None
    if call is None:
        calls.append(call := _GrowingCall(call_id, name))
    by_index[index] = call
    call.id, call.name = call.id or call_id, call.name or name
    call.arguments.append(optional_text(function.get("arguments"), "arguments"))


def _read_usage(usage: Json) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    return Usage(
        count(usage, "prompt_tokens"),
        count(usage, "completion_tokens"),
        count(usage, "prompt_tokens_details", "cached_tokens") or count(usage, "prompt_cache_hit_tokens"),
        count(usage, "prompt_tokens_details", "cache_write_tokens") or count(usage, "cache_creation_input_tokens"),
    )
