"""Keeping results short. A model pays for each character, and some clients drop a result that is too long."""

import json
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Annotated

from pydantic import Field

from wellworn.catalog.guide import offset
from wellworn.messages.model import Json, JsonObject

BUDGET = 12_000
"""Characters of JSON in one result."""
ITEMS = 20
_ITEM_BUDGET = 2_500
_CUTS = ((6_000, 200, 12), (2_000, 50, 8), (800, 30, 6), (250, 20, 5), (100, 20, 3), (60, 20, 2), (40, 12, 1))
"""Ever harder limits: on the characters of a text, the items of a list or object, and their depth."""

Cursor = Annotated[str | None, Field(description="The next_cursor of the page before.")]


def plain(value: object, *, without: Sequence[str] = ()) -> Json:
    """JSON. Of a dataclass, the fields that are None or empty text are left out; users' own data stays whole."""
    if is_dataclass(value):
        named = ((field.name, getattr(value, field.name)) for field in fields(value) if field.name not in without)
        return {name: plain(inner, without=without) for name, inner in named if inner is not None and inner != ""}
    if isinstance(value, dict):
        return {str(key): plain(inner, without=without) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner, without=without) for inner in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return value.isoformat() if isinstance(value, date) else str(value)


def dumps(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def page(name: str, items: Sequence[object], cursor: str | None, *, without: Sequence[str] = ()) -> JsonObject:
    """As many items as fit, each cut short if it is long."""
    start, size = offset(cursor), 0
    shown: list[Json] = []
    for item in items[start : start + ITEMS]:
        short = shortened(plain(item, without=without), _ITEM_BUDGET)
        if (size := size + len(dumps(short))) > BUDGET:
            break
        shown.append(short)
    return {name: shown} | more(start + len(shown) if start + len(shown) < len(items) else None)


def whole(value: Json, cursor: str | None) -> JsonObject:
    """An object as it is or, if it is long, a part of its JSON text."""
    text = dumps(value)
    return value if len(text) <= BUDGET and not cursor else part("json_part", text, cursor)


def part(name: str, text: str, cursor: str | None) -> JsonObject:
    start = offset(cursor)
    end = start + BUDGET // 2  # quotes and line ends take two characters in JSON
    return {name: text[start:end]} | more(end if end < len(text) else None)


def more(cursor: object) -> JsonObject:
    return {} if cursor is None else {"next_cursor": str(cursor)}


def each(items: Sequence[object], *, without: Sequence[str] = ()) -> list[Json]:
    """All the items of a page whose end is already settled. They share its budget."""
    return [shortened(plain(item, without=without), BUDGET // len(items)) for item in items]


def shortened(value: Json, budget: int = BUDGET) -> Json:
    """The value with its longest texts and lists cut until it fits. Each cut says how much is missing."""
    short = value
    for cut in _CUTS:
        if len(dumps(short)) <= budget:
            break
        short = _cut(value, *cut)
    return short


def _cut(value: Json, characters: int, items: int, depth: int) -> Json:
    if isinstance(value, str) and len(value) > characters:
        return f"{value[:characters]}… ({len(value) - characters:,} more characters)"
    if not isinstance(value, list | dict) or not value:
        return value
    if not depth:
        return "…"
    rest = f"… ({len(value) - items:,} more)" if len(value) > items else None
    if isinstance(value, list):
        return [_cut(inner, characters, items, depth - 1) for inner in value[:items]] + ([rest] if rest else [])
    kept = {_cut(key, characters, 0, 0): _cut(value[key], characters, items, depth - 1) for key in list(value)[:items]}
    return kept | ({"…": rest} if rest else {})
