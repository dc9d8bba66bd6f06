"""What a result showed every time that the agent went on. The history says nothing of any other."""

import json
import re
from collections.abc import Sequence

from wellworn.learning.drafts import access
from wellworn.messages.model import Json

_DEEPEST = 2
_STATE = re.compile(r"[A-Za-z _-]{1,30}[.!]?")
_MESSAGE = re.compile(r"[A-Za-z ,.!_-]{0,80}")
_TOKEN = r"^[^ ]*[0-9][^ ]*$"


def common_fields(records: Sequence[Json]) -> list[str]:
    """The fields that all of them have."""
    if not records or not all(isinstance(one, dict) for one in records):
        return []
    return [key for key in records[0] if all(key in one for one in records)]


def states(variable: str, results: Sequence[Json], depth: int = 0) -> list[str]:
    """Conditions on what always had one value: a status, a flag, or a field that was always empty."""
    if not results:
        return []
    first = results[0]
    if all(isinstance(result, dict) for result in results):
        keys = [key for key in first if all(key in result for result in results)]
        if depth > _DEEPEST or all(value is None for value in first.values()):
            return []
        return [one for key in keys for one in states(access(variable, [key]), [r[key] for r in results], depth + 1)]
    is_state = isinstance(first, bool) or (isinstance(first, str) and _STATE.fullmatch(first))
    if (is_state or (depth and first in (None, []))) and all(result == first for result in results):
        return [f"{variable} == {json.dumps(first)}"]
    return []


def signs_of_success(variable: str, results: Sequence[Json]) -> list[str] | None:
    """Conditions that tell a write's usual result from any other. None if there is no telling."""
    if not results:
        return None
    if all(isinstance(result, dict) for result in results):
        keys = sorted(set.intersection(*map(set, results)))
        return states(variable, results) or [f"{json.dumps(key)} in {variable}" for key in keys[:3]] or None
    if all(isinstance(result, str) and re.fullmatch(_TOKEN, result) for result in results):
        return [f"{variable}.matches('{_TOKEN}')"]
    first = results[0]
    if isinstance(first, str) and _MESSAGE.fullmatch(first) and all(result == first for result in results):
        return [f"{variable} == {json.dumps(first)}"]
    forms = {
        re.sub(r"\S*[\d@]\S*", "[^ ]+", result).replace(".", "[.]") for result in results if isinstance(result, str)
    }
    if len(forms) == 1 and _MESSAGE.fullmatch(re.sub(r"\[\^ \]\+|\[\.\]", "", form := forms.pop())):
        return [f"{variable}.matches('^{form}$')"]
    return None
