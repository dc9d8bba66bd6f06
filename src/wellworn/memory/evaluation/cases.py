"""Files of cases: JSON Lines, one case a line. docs/memory.md describes the types."""

import json
from dataclasses import dataclass
from pathlib import Path

from wellworn.errors import FactError, did_you_mean
from wellworn.files import decode_prose, read_bytes
from wellworn.messages.model import Json, JsonObject

HELD_OUT = tuple(map(Path(__file__).with_name, ("held_out.jsonl", "held_out_conversations.jsonl")))
"""Nothing is tuned on these. If it ever is, move them to benchmarks/memory_tuning and write new ones."""
BUNDLED = (Path(__file__).with_name("recall.jsonl"), *HELD_OUT)
"""The first has the cases of retrieval, staleness and tasks, of which none is held out."""
LARGEST_FILE = 20_000_000

_KEYS = {
    "source": (("name", "owns"), ("says",)),
    "write": (("text", "expect"), ("key", "user")),
    "retrieval": (("query", "expect"), ("facts", "user")),
    "staleness": (("query", "expect", "stale"), ("facts", "user")),
    "task": (("task", "expect"), ("facts", "user")),
    "stated": (("messages", "expect"), ()),
    "change": (("messages", "then", "stale"), ("expect",)),
    "addition": (("messages", "then"), ()),
    "voice": (("messages", "stale"), ()),
    "passing": (("messages",), ()),
}
"""What each type must have, and what it may."""
_LISTS = ("expect", "stale", "facts", "owns", "says")
_DECISIONS = ("store", "reject", "look_up")


@dataclass(frozen=True, slots=True)
class MemoryCase:
    where: str
    type: str
    text: str
    """The statement, the query, the task, the source's name, or all the messages."""
    expect: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()
    facts: tuple[tuple[str, str | None], ...] | None = None
    """Texts with their keys. None to ask the user's own store."""
    key: str | None = None
    user: str | None = None
    owns: tuple[str, ...] = ()
    says: tuple[str, ...] = ()
    messages: tuple[Json, ...] = ()
    then: tuple[Json, ...] = ()
    """A later conversation."""

    @property
    def texts(self) -> list[str]:
        return [one for one in (*self.messages, *self.then) if isinstance(one, str)] or [self.text]


class _BadCaseError(Exception):
    """What is wrong with one case, before its place is put in front."""


def read_cases(file: Path) -> list[MemoryCase]:
    data = read_bytes(file, LARGEST_FILE, FactError)
    cases = []
    for number, line in enumerate(decode_prose(data).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip():
            try:
                cases.append(_case(f"{file}:{number}", json.loads(line)))
            except (ValueError, RecursionError):
                raise FactError(
                    f"{file}:{number}: is not JSON. Write one case, as a JSON object, on each line."
                ) from None
            except _BadCaseError as error:
                raise FactError(f"{file}:{number}: {error}") from None
    if all(case.type == "source" for case in cases):
        raise FactError(f"{file}: has no case.")
    return cases


def _case(where: str, data: Json) -> MemoryCase:
    if not isinstance(data, dict) or not isinstance(data.get("type"), str) or data["type"] not in _KEYS:
        raise _BadCaseError(f'must be an object whose "type" is one of: {", ".join(_KEYS)}.')
    needed, allowed = _KEYS[data["type"]]
    given: JsonObject = {key: value for key, value in data.items() if key not in ("type", "note") and value is not None}
    for key in given:
        if key not in needed + allowed:
            raise _BadCaseError(f'a {data["type"]} case has no "{key}".{did_you_mean(key, needed + allowed)}')
    if missing := [key for key in needed if key not in given]:
        raise _BadCaseError(f'a {data["type"]} case needs "{missing[0]}".')
    if data["type"] == "write" and given["expect"] not in _DECISIONS:
        raise _BadCaseError(f'"expect" must be one of: {", ".join(_DECISIONS)}.')
    facts = given.pop("facts", None)
    spoken = {key: given.pop(key) for key in ("messages", "then") if key in given}
    if not all(isinstance(messages, list) and messages for messages in spoken.values()):
        raise _BadCaseError('"messages" and "then" must be lists of messages, in which plain text is the user\'s.')
    values: JsonObject = {
        key: _texts(key, value) if key in _LISTS else _text(key, value) for key, value in given.items()
    }
    if data["type"] == "task" and not values["expect"]:
        raise _BadCaseError('"expect" must name what a right answer holds.')
    if spoken:
        values |= {key: tuple(one) for key, one in spoken.items()}
        shown = (one if isinstance(one, str) else json.dumps(one) for messages in spoken.values() for one in messages)
        return MemoryCase(where, data["type"], " / ".join(shown), **values)
    return MemoryCase(
        where, data["type"], values.pop(needed[0]), facts=None if facts is None else _facts(facts), **values
    )


def _text(key: str, value: Json) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise _BadCaseError(f'"{key}" must be text that is not empty.')
    return str(value)


def _texts(key: str, value: Json) -> tuple[str, ...]:
    return tuple(_text(key, one) for one in (value if isinstance(value, list) else [value]))


def _facts(value: Json) -> tuple[tuple[str, str | None], ...]:
    items = [one if isinstance(one, dict) else {"text": one} for one in (value if isinstance(value, list) else [value])]
    if any(item.keys() - {"text", "key"} for item in items):
        raise _BadCaseError('each of "facts" must be text, or an object with "text" and "key".')
    return tuple(
        (_text("facts", item.get("text")), _text("key", item["key"]) if item.get("key") else None) for item in items
    )
