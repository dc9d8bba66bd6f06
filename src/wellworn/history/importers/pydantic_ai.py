"""Pydantic AI's messages, as `all_messages_json` writes them."""

from collections.abc import Iterable, Iterator

from wellworn.history.importers.loose_json import as_text, label, objects
from wellworn.history.importers.turns import read_call, result_of
from wellworn.messages.model import Assistant, Json, JsonObject, Message, System, User


def is_message(data: Json) -> bool:
    return isinstance(data, dict) and data.get("kind") in ("request", "response") and "parts" in data


def read_messages(messages: list[JsonObject]) -> Iterator[Message]:
    # Every request repeats the instructions.
    if instructions := next(filter(None, (label(message, "instructions") for message in messages)), ""):
        yield System(instructions)
    for message in messages:
        parts = objects(message.get("parts"))
        if message.get("kind") == "response":
            texts = (as_text(part.get("content")) for part in parts if part.get("part_kind") == "text")
            calls = (read_call(part) for part in parts if part.get("part_kind") == "tool-call")
            yield Assistant("\n".join(texts), tuple(calls))
        else:
            yield from _read_request(parts)


def _read_request(parts: Iterable[JsonObject]) -> Iterator[Message]:
    for part in parts:
        kind, content, tool = part.get("part_kind"), part.get("content"), label(part, "tool_name")
        if kind == "system-prompt":
            yield System(as_text(content))
        elif kind == "tool-return" or (kind == "retry-prompt" and tool):
            failed = kind == "retry-prompt" or part.get("outcome") not in (None, "success")
            yield result_of(label(part, "tool_call_id"), content, error=failed, name=tool)
        elif kind == "retry-prompt":
            yield User(as_text(content))
        elif kind == "user-prompt":
            yield _read_prompt(content if isinstance(content, list) else [content])


def _read_prompt(items: list[Json]) -> User:
    texts, media = [], False
    for item in items:
        if not isinstance(item, dict):
            texts.append(as_text(item))
        elif item.get("kind") == "text-content":
            texts.append(as_text(item.get("content")))
        elif item.get("kind") != "cache-point":
            media = True
    return User("\n".join(texts), media)
