"""What a result showed every time that the agent went on. The history says nothing of any other."""

import json
import re
from collections.abc import Iterator, Sequence

from wellworn.deciding.situation import Exchange
from wellworn.learning.drafts import access
from wellworn.messages.model import Json
from wellworn.messages.success import is_note_field, is_state_field, read_success

_DEEPEST = 2
_MOST_STATES = 5
_STATE = re.compile(r"[A-Za-z][A-Za-z _()-]{0,30}[.!]?")
_MESSAGE = re.compile(r"[A-Za-z ,.!_-]{0,80}")
_TOKEN = r"^[^ ]*[0-9][^ ]*$"


def common_fields(records: Sequence[Json]) -> list[str]:
    """The fields that all of them have."""
    if not records or not all(isinstance(one, dict) for one in records):
        return []
    return [key for key in records[0] if all(key in one for one in records)]


def is_state(value: Json) -> bool:
    return isinstance(value, bool) or (isinstance(value, str) and _STATE.fullmatch(value) is not None)


def states(variable: str, results: Sequence[Json]) -> list[str]:
    """Conditions on what always had one value: a status, a flag, or a field that was always empty."""
    return [f"{access(variable, path)} == {json.dumps(value)}" for path, value in _fixed(results)]


def _fixed(results: Sequence[Json], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    if not results:
        return
    first = results[0]
    if not all(isinstance(result, dict) for result in results):
        if (is_state(first) or (path and first in (None, []))) and all(result == first for result in results):
            yield path, first
    elif len(path) <= _DEEPEST and any(value is not None for value in first.values()):
        for key in common_fields(results):
            yield from _fixed([result[key] for result in results], (*path, key))


def brief_signs(variable: str, sent: str, calls: Sequence[Exchange]) -> list[str]:
    """The few conditions that show a write's usual result: its status, or the very values that were `sent`."""
    calls = [one for one in calls if one.value != []]
    listed = bool(calls) and all(isinstance(one.value, list) and len(one.value) == 1 for one in calls)
    root, records = (
        (f"only({variable})" if listed else variable),
        [one.value[0] if listed else one.value for one in calls],
    )
    if not calls or not all(isinstance(record, dict) for record in records):
        return signs_of_success(variable, [one.value for one in calls]) or []
    given, pairs = calls[0].call.arguments, list(zip((one.call.arguments for one in calls), records, strict=True))
    telling = [(path, one) for path, one in _fixed(records) if len(path) == 1 and one and one not in given.values()][:2]
    doubts = read_success(records[0], calls[0].call).doubts
    fixed = [pair for pair in _fixed(records) if pair in telling or pair[0] in doubts]
    echoes = {name: sum(name in own and record.get(name) == own[name] for own, record in pairs) for name in given}
    usual = [name for name, count in echoes.items() if 2 * count > len(pairs)]
    # A value that has come back changed before may do so again, and the model must then say so.
    changed = [name for name in usual if echoes[name] < len(pairs) and isinstance(given[name], str)]
    checks = [f"{access(root, path)} == {json.dumps(value)}" for path, value in fixed]
    checks += _outcomes(root, records, [*given, *(path[0] for path, _ in fixed)])
    checks += [f"{access(root, [name])} == {access(sent, [name])}" for name in changed or usual[: not fixed]]
    return checks or signs_of_success(root, records) or []


def _outcomes(variable: str, records: Sequence[Json], checked: Sequence[str]) -> Iterator[str]:
    """Conditions that each other field which tells how a write went has one of its few values, or its usual form."""
    for key in (key for key in common_fields(records) if key not in checked):
        field, values = access(variable, [key]), [one[key] for one in records]
        seen = sorted(set(map(json.dumps, values)))
        if is_state_field(key) and all(map(is_state, values)) and len(seen) <= _MOST_STATES:
            yield f"{field} in [{', '.join(seen)}]"
        elif is_note_field(key) and all(isinstance(value, str) and " " in value for value in values):
            yield from signs_of_success(field, values) or ()


def signs_of_success(variable: str, results: Sequence[Json]) -> list[str] | None:
    """Conditions that tell a write's usual result from any other. None if there is no telling."""
    if not results:
        return None
    if all(isinstance(result, dict) for result in results):
        keys = sorted(set.intersection(*map(set, results)))
        usual = [*states(variable, results), *_outcomes(variable, results, [path[0] for path, _ in _fixed(results)])]
        return usual or [f"{json.dumps(key)} in {variable}" for key in keys[:3]] or None
    if all(isinstance(result, str) and re.fullmatch(_TOKEN, result) for result in results):
        digits = all(result.isdigit() for result in results)
        return [f"{variable}.matches('{f'^[0-9]{{{min(map(len, results))},}}$' if digits else _TOKEN}')"]
    first = results[0]
    if isinstance(first, str) and _MESSAGE.fullmatch(first) and all(result == first for result in results):
        return [f"{variable} == {json.dumps(first)}"]
    forms = {
        re.sub(r"\S*[\d@]\S*", "[^ ]+", result).replace(".", "[.]") for result in results if isinstance(result, str)
    }
    if len(forms) == 1 and _MESSAGE.fullmatch(re.sub(r"\[\^ \]\+|\[\.\]", "", form := forms.pop())):
        return [f"{variable}.matches('^{form}$')"]
    return None
