"""An argument that is a choice among records: which records may be offered, and how each is shown."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wellworn.language.options import is_id, tokens
from wellworn.learning.checks import common_fields, is_state
from wellworn.learning.drafts import access
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.segments import Segment
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import follow, spelled
from wellworn.routines.functions import money

_MOST_STATES = 8
_SLIPS = 0.15
"""The share of cases in which the agent may have broken a rule, without that making it no rule."""
_CHANCE = 0.01
_FLAG_CHANCE = 0.15
"""A flag that every chosen record had is more often a rule than a coincidence."""
_MOST_FIELDS = 3
_FEW = 3
_SPOKEN_OF = 0.25
"""The share of cases in which a field must have come up for it to be shown."""


@dataclass(frozen=True)
class Pick:
    """One choice of the past."""

    segment: Segment
    options: list[Json]
    chosen: list[Json]


def preconditions(variable: str, picks: Sequence[Pick], refused: Sequence[Pick] = ()) -> list[str]:
    """What all the chosen records had in common, where that is no chance, or a call on another record failed."""
    tests = []
    for key in common_fields([one for pick in picks for one in pick.chosen]):
        seen = {spelled(one.get(key)) for pick in picks for one in pick.options if isinstance(one, dict)}
        taken = [one[key] for pick in picks for one in pick.chosen]
        counts = Counter(map(spelled, taken))
        values = list({spelled(one): one for one in taken if counts[spelled(one)] > _SLIPS * len(taken)}.values())
        if len(seen) > _MOST_STATES or not 0 < len(values) <= 2 or not all(map(is_state, values)):
            continue
        if sum(one in values for one in taken) < (1 - _SLIPS) * len(taken):
            continue
        kept = [pick for pick in picks if all(one[key] in values for one in pick.chosen)]
        odds = {(pick.segment.group, repr(pick.options[0])): _share(pick.options, key, values) for pick in kept}
        chance = 1.0
        for share in odds.values():
            chance *= share
        failed = any(one.get(key) not in values for pick in refused for one in pick.chosen)
        if chance < (_FLAG_CHANCE if values == [True] else _CHANCE) or (
            len(values) == 1 and (failed or key.lower() in ("status", "state"))
        ):
            field = access(variable, [key])
            if values == [True]:
                tests.append(field)
            else:
                tests.append(
                    f"{field} == {json.dumps(values[0])}"
                    if len(values) == 1
                    else f"{field} in {json.dumps(sorted(values))}"
                )
    return tests


def _share(options: Sequence[Json], key: str, values: Sequence[Json]) -> float:
    return sum(isinstance(one, dict) and one.get(key) in values for one in options) / len(options)


@dataclass(frozen=True)
class Label:
    """How a record is shown."""

    key: str
    """The field that the argument takes."""
    fields: tuple[str, ...]
    key_first: bool
    """Whether the key is what people call the record, and the fields only help to find it."""
    price: tuple[str, str] | None
    """A field with a sum of money, and the sign of its currency."""
    plain: bool = False
    """Whether its one field can be shown as it stands."""
    keyed: bool = False
    """Whether the agent tells customers the key too, so that a read-back shows all that the list does."""

    def in_list(self, variable: str) -> str:
        key = f"${{{access(variable, [self.key])}}}"
        if not self.fields:
            return key
        cost = f", ${{money({access(variable, [self.price[0]])}, '{self.price[1]}')}}" if self.price else ""
        described = f"${{{self._described(variable)}}}"
        if self.fields == (self.key,):
            return described
        return f"{key}: {described}" if self.key_first else f"{described}{cost} ({key})"

    def in_read_back(self, variable: str) -> str:
        """An expression."""
        if not self.keyed:
            return self.in_short(variable)
        cost = f" + ', ' + money({access(variable, [self.price[0]])}, '{self.price[1]}')" if self.price else ""
        return f"{self._described(variable)}{cost} + ' (' + {access(variable, [self.key])} + ')'"

    def in_short(self, variable: str) -> str:
        """An expression."""
        return access(variable, [self.key]) if self.key_first or not self.fields else self._described(variable)

    def _described(self, variable: str) -> str:
        if self.plain:
            return access(variable, self.fields)
        return f"describe({variable}, [{', '.join(map(repr, self.fields))}])"


def label_of(key: str, picks: Sequence[Pick]) -> Label:
    """The fields by which the customer or the agent spoke of the records that were chosen."""
    spoken: Counter[str] = Counter()
    had: Counter[str] = Counter()
    prices: Counter[tuple[str, str]] = Counter()
    varying: dict[str, set[str]] = defaultdict(set)
    common = common_fields([one for pick in picks for one in pick.options])
    for pick in picks:
        talk = " ".join(one.text.raw for one in (*pick.segment.said, *pick.segment.replies))
        words = set(pick.segment.spoken)
        record = pick.chosen[0]
        # Among a few, the customer may speak of any, and must be understood if it is one that cannot be had.
        records = [record, *(pick.options if len(pick.options) <= _FEW else ())]
        for path in dict.fromkeys(path for one in records if isinstance(one, dict) for path in _paths(one)):
            texts = [
                one
                for each in ([record] if "*" in path else records)
                for value in follow(each, path)
                for one in (value.values() if isinstance(value, dict) else [value])
            ]
            named = [{token.word for token in tokens(one)} for one in texts if isinstance(one, str)]
            had[path] += 1
            spoken[path] += any(one and one <= words for one in named)
            if len({repr(follow(one, path)) for one in pick.options}) > 1:
                varying[path].add(pick.segment.group)
        for name, value in record.items():
            if isinstance(value, float) and abs(value) < 1e12 and name in common:
                prices.update((name, sign) for sign in "$\u00a3\u20ac" if money(value, sign) in talk)
    if not any(is_id(token.word) for pick in picks for token in tokens(spelled(pick.chosen[0][key]))):
        return Label(key, (), key_first=True, price=None)
    telling = [
        path
        for path in had
        if path != key
        and spoken[path] >= max(2, _SPOKEN_OF * had[path])
        and (varying[path] or not varying)
        and not _holds_ids(path, picks)
    ]
    listed = [path for path in telling if "*" in path]
    if listed:  # A record that holds others goes by its id, and is found by their names.
        return Label(
            key, (max(listed, key=lambda path: (spoken[path], path.endswith("name"))),), key_first=True, price=None
        )
    price = next((one for one, count in prices.most_common(1) if count >= _SPOKEN_OF * len(picks)), None)
    best = sorted(telling, key=lambda path: -spoken[path] / had[path])[:_MOST_FIELDS]
    if not best and "_" in spelled(picks[0].chosen[0][key]):
        return Label(key, (key,), key_first=False, price=None)
    values = [one.get(best[0]) for pick in picks for one in pick.options] if len(best) == 1 else [None]
    plain = all(isinstance(one, str) and one and "_" not in one for one in values)
    fields = tuple(path for path in telling if path in best)
    keys = [(pick.chosen[0][key], pick.segment.replies) for pick in picks]
    told = sum(isinstance(value, str) and any(value in one.text.raw for one in replies) for value, replies in keys)
    keyed = bool(fields) and told >= _SPOKEN_OF * len(picks)
    return Label(key, fields, key_first=False, price=price, plain=plain, keyed=keyed)


def _paths(record: JsonObject) -> Iterator[str]:
    for key, value in record.items():
        if "." in key:
            continue
        if isinstance(value, str) or (isinstance(value, dict) and all(isinstance(one, str) for one in value.values())):
            yield key
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield from (
                f"{key}.*.{inner}" for inner, one in value[0].items() if isinstance(one, str) and "." not in inner
            )


def _holds_ids(path: str, picks: Sequence[Pick]) -> bool:
    """Whether a field is a long id, or takes the same word for everyone, and so tells a customer nothing."""
    values = [one for pick in picks for one in follow(pick.chosen[0], path) if isinstance(one, str)]
    if "*" in path and len(set(values)) < FEWEST_GROUPS:
        return True
    return any(sum(map(str.isdigit, one)) > 4 and " " not in one and "-" not in one for one in values)
