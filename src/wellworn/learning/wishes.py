"""What a customer of the past wanted, in the terms of a job's slots. It is read from the call that the agent made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product

from wellworn.deciding.candidates import values_in
from wellworn.deciding.situation import Exchange, Situation
from wellworn.language.addresses import PARTS
from wellworn.language.kinds import kind_named
from wellworn.messages.model import Call, Json, JsonObject
from wellworn.messages.results import call_identity, index, spelled
from wellworn.routines.model import CallTool, Choose, Collect, ForEach, Routine, SetVar
from wellworn.routines.moves import Slot
from wellworn.routines.templates import expressions, variables

_MOST_GUESSES = 32


@dataclass(frozen=True)
class Wish:
    routine: Routine
    call: Call
    guesses: Mapping[str, Json] = field(default_factory=dict)
    """The value, or the option's position, for each slot of which the call shows nothing. See `wishes_for`."""

    def value_for(self, slot: Slot) -> Json:
        """What the slot must come to, or None if it cannot."""
        given = self.arguments_from(slot.var)
        if isinstance(slot.step, Collect):
            return self.guesses.get(slot.var, _collected(kind_named(slot.step.pattern), given))
        places = self.places_for(slot)
        values = [slot.options[at] for at in places]
        return None if not values else values if slot.step.several else values[0]

    def places_for(self, slot: Slot) -> list[int]:
        """The positions of the options that are wanted."""
        assert isinstance(slot.step, Choose)
        if slot.var in self.guesses:
            return [at for at in range(len(slot.options)) if at == self.guesses[slot.var]]
        given = [value for value, _ in self.arguments_from(slot.var)]
        wanted = [spelled(one) for value in given for one in (value if isinstance(value, list) else [value])]
        shares = [len(_own_values(option).intersection(wanted)) for option in slot.options]
        found = [at for at, share in enumerate(shares) if share and share == max(shares)]
        if not slot.step.several:
            return found[:1]
        # Of two options that are the same, the second is wanted only if its id was sent twice.
        return [
            at
            for at in found
            if slot.options[: at + 1].count(slot.options[at]) <= max(map(wanted.count, _own_values(slot.options[at])))
        ]

    def arguments_from(self, var: str, *, by_choices: bool = True) -> list[tuple[Json, Json]]:
        """The value and template of each argument that a variable goes into. Those that name it come before others."""
        templates = self._step.arguments if self._step else {}
        for names in self._reaches(var, by_choices):
            found = [
                (self.call.arguments[name], template)
                for name, template in templates.items()
                if name in self.call.arguments and not names.isdisjoint(variables(template))
            ]
            if found:
                return found
        return []

    @cached_property
    def _step(self) -> CallTool | None:
        steps = (step for step in self.routine.every_step if isinstance(step, CallTool))
        return next((step for step in steps if step.tool == self.call.name), None)

    def _reaches(self, var: str, by_choices: bool) -> Iterator[set[str]]:
        """The variable, and then with all that are worked out from it."""
        names = {var}
        yield set(names)
        for step in self.routine.every_step:
            if isinstance(step, SetVar):
                names.update(name for name, template in step.values.items() if names & variables(template))
            elif isinstance(step, ForEach) and step.output and names & variables(step.collect):
                names.add(step.output)
            elif by_choices and isinstance(step, Choose) and names & variables(step.among):
                names.add(step.var)
        yield names


def wishes_for(routine: Routine, call: Call, whole: Situation) -> list[Wish]:
    """One for each way of filling the slots that go into no argument, such as a reason that only a rule reads.

    The agent made the call, so its customer had an answer that allows it: one of the fixed options, or a value that
    they gave somewhere in the `whole` conversation.
    """
    plain, ways = Wish(routine, call), dict[str, Sequence[Json]]()
    for step in routine.every_step:
        if not isinstance(step, Choose | Collect) or plain.arguments_from(step.var, by_choices=False):
            continue
        if isinstance(step, Collect):
            said = (values_in(step.pattern, one.text.raw, whole.today, asked=False) for one in whole.requests)
            ways[step.var] = list({repr(it.value): it.value for some in said for it in some}.values()) or [None]
        elif isinstance(step.among, list):
            ways[step.var] = range(len(step.among))
    guesses = islice(product(*ways.values()), _MOST_GUESSES)
    return [Wish(routine, call, dict(zip(ways, one, strict=True))) for one in guesses]


def _own_values(option: Json) -> set[str]:
    fields = option.values() if isinstance(option, dict) else [option]
    return {spelled(one) for one in fields if isinstance(one, str | int) and not isinstance(one, bool)}


def _collected(kind: str, given: Sequence[tuple[Json, Json]]) -> Json:
    if not given:
        return None
    if kind == "postal":
        sources = [(value, " ".join(expressions(template))) for value, template in given]
        return {part: next((value for value, source in sources if f".{part}" in source), "") for part in PARTS}
    value = given[0][0]
    if kind in ("amount", "number") and isinstance(value, str):
        try:
            return float(value) if "." in value else int(value)
        except ValueError:
            return None
    if isinstance(value, str) and kind == "date":
        return value[:10]
    if isinstance(value, str) and kind == "time":
        return value[-8:][:5] if value.count(":") == 2 else value[-5:]
    return value


def same_call(one: Call, other: Call) -> bool:
    """Lists of one length are the columns of a table, whose rows may come in any order."""
    return call_identity(one.name, _as_rows(one.arguments)) == call_identity(other.name, _as_rows(other.arguments))


def _as_rows(arguments: JsonObject) -> JsonObject:
    lists = {name: value for name, value in sorted(arguments.items()) if isinstance(value, list)}
    if len({len(value) for value in lists.values()}) != 1:
        return arguments
    rows = sorted(zip(*lists.values(), strict=True), key=repr)
    return arguments | {name: [row[at] for row in rows] for at, name in enumerate(lists)}


def same_record(one: Call, other: Call) -> bool:
    """Whether two calls of a tool are about the same thing: they share an id, or have none."""
    ids = [{value for value in index(_scalars(call.arguments)) if _is_id(value)} for call in (one, other)]
    return one.name == other.name and (not ids[0] or 2 * len(ids[0] & ids[1]) >= len(ids[0]))


def _scalars(arguments: JsonObject) -> JsonObject:
    return {
        name: value for name, value in arguments.items() if name.lower().endswith("id") and not isinstance(value, list)
    }


def _is_id(value: str) -> bool:
    return any(map(str.isdigit, value))


def next_writes(ahead: Sequence[Exchange], spoke: Sequence[int]) -> list[Exchange]:
    """Of the calls still to come, the first writes that the agent made without the customer speaking in between."""
    writes = [one for one in ahead if one.write]
    end = next((at for at in spoke if writes and at > writes[0].at), None)
    return [one for one in writes if end is None or one.at < end]
