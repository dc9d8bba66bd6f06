"""ShareGPT data sets, with calls in turns of their own (as LLaMA-Factory has them) or in tags (as Hermes has)."""

import re
from collections.abc import Iterator
from dataclasses import replace

from wellworn.errors import HistoryError
from wellworn.history.importers.bodies import read_tools, to_record
from wellworn.history.importers.loose_json import as_list, as_object, as_text, decoded, first, label, objects
from wellworn.history.importers.partial_conversations import ImportedItem, ValueOrigin
from wellworn.history.importers.turns import join_turns, read_call, result_of, tidy
from wellworn.messages.model import Assistant, Call, Conversation, Json, JsonObject, Message, System, User

_THOUGHT = re.compile(r"\A\s*<think>.*?</think>\s*", re.DOTALL)


def recognises(data: JsonObject) -> bool:
    turns = first(data, "conversations", "conversation")
    return isinstance(turns, list) and any(isinstance(turn, dict) and "from" in turn for turn in turns)


def read(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    messages: list[Message] = [System(system)] if (system := label(data, "system")) else []
    for turn in objects(first(data, "conversations", "conversation")):
        value = first(turn, "value", "text")
        match label(turn, "from").lower():
            case "system":
                messages.append(System(as_text(value)))
            case "human" | "user":
                messages.append(User(as_text(value)))
            case "gpt" | "chatgpt" | "assistant" | "model" | "bing" | "bard":
                text, tagged = _untag(_THOUGHT.sub("", as_text(value)), "tool_call")
                messages.append(Assistant(text, _read_calls(tagged)))
            case "function_call":
                text, tagged = _untag(_THOUGHT.sub("", as_text(value)), "tool_call")
                messages.append(Assistant(text if tagged else "", _read_calls(tagged or as_list(text))))
            case "observation" | "tool" | "function" | "function_response":
                last = messages[-1] if messages else None
                messages += _read_results(value, len(last.calls) if isinstance(last, Assistant) else 1)
            case _:
                raise HistoryError('has a turn whose "from" is not system, human, gpt, function_call or observation')
    conversation = Conversation(tidy(join_turns(messages, texts=False)), read_tools(data.get("tools")))
    # A data set may hold one conversation several times. Each counts, and is still known when it is imported again.
    source.copies[content := hash(repr(conversation))] += 1
    copy = source.copies[content]
    yield to_record(replace(conversation, id=f"copy {copy}") if copy > 1 else conversation, data)


def _untag(text: str, tag: str) -> tuple[str, list[str]]:
    """The text without these tags, and what each of them held."""
    outside, *rest = text.split(f"<{tag}>")
    held = [part.partition(f"</{tag}>") for part in rest]
    if not held:
        return text, []
    return (outside + "".join(after for _, _, after in held)).strip(), [inside.strip() for inside, _, _ in held]


def _read_calls(written: list[Json]) -> tuple[Call, ...]:
    if not all(map(as_object, written)):
        raise HistoryError("has a function call that is not a JSON object")
    return tuple(read_call(as_object(call)) for call in written)


def _read_results(value: Json, calls: int) -> Iterator[Message]:
    if tagged := _untag(as_text(value), "tool_response")[1]:
        for text in tagged:
            named = as_object(text)
            yield (
                result_of("", named["content"], name=label(named, "name"))
                if "content" in named
                else result_of("", text)
            )
    elif calls > 1 and isinstance(each := decoded(value), list) and len(each) == calls:
        yield from (result_of("", item) for item in each)
    else:
        yield result_of("", value)
