"""JSON as the standard has it, within a limit of nesting."""

import json

from pydantic_core import from_json

from wellworn.messages.model import Json

MAX_NESTING = 200
"""The limit of the parser, which refuses deeper values without recursing into them."""


def loads(text: str | bytes) -> Json:
    """Parse `text`. Raises ValueError for bad syntax or Unicode, for NaN or Infinity, and past `MAX_NESTING`."""
    return from_json(text.encode() if isinstance(text, str) else text, allow_inf_nan=False)


def dumps(value: Json) -> str:
    """Compact JSON, as models write it. Raises ValueError for NaN or Infinity."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
