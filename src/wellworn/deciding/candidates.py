"""What one turn says of one slot, and what stands for the slot after it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from wellworn.deciding.cast import Turn
from wellworn.deciding.spans import matches
from wellworn.language import english
from wellworn.language.kinds import kind_named
from wellworn.language.options import is_denied, names_all, namings
from wellworn.language.values import mentions
from wellworn.messages.model import Json
from wellworn.routines.model import Choose, Confirm, Input
from wellworn.routines.moves import Slot

_ADDING = frozenset({"add", "also", "too", "well", "plus", "additionally"})


@dataclass(frozen=True, slots=True)
class Candidate:
    """A stretch of one turn that may settle a slot."""

    value: Json
    """For a choice, the option's position."""
    start: int
    end: int
    evidence: str
    denied: bool = False
    words: frozenset[str] = frozenset()


def takes_several(slot: Slot) -> bool:
    return isinstance(slot.step, Choose) and slot.step.several


def default_of(slot: Slot) -> list[Json]:
    """A default of a choice is an option, or the id or another field of just one."""
    if slot.default is None or not slot.options:
        return [] if slot.default is None else [slot.default]
    found = []
    for wanted in slot.default if takes_several(slot) and isinstance(slot.default, list) else [slot.default]:
        fitting = [one for one in slot.options if one == wanted or (isinstance(one, dict) and wanted in one.values())]
        if len(fitting) != 1:
            return []
        found += fitting
    return found


def names_excluded(slot: Slot, turn: Turn) -> bool:
    """Whether the customer names a record that is not on offer, in words that fit none that is."""
    found = namings(slot.labels + slot.excluded, turn.text.raw, asked=False) if slot.excluded else ()
    offered = {one.words for one in found if one.option < len(slot.labels)}
    return any(one.option >= len(slot.labels) and one.words not in offered and not one.denied for one in found)


def options_in(slot: Slot, turn: Turn, *, asked: bool) -> list[Candidate]:
    text = turn.text.raw
    found = [
        Candidate(one.option, one.start, one.end, one.evidence, one.denied, one.words)
        for one in namings(slot.labels, text, asked=asked)
        if turn.by_customer or not one.denied
    ]
    wanted = [one for one in found if not one.denied]
    if not takes_several(slot):
        sure = [one for one in wanted if one.evidence in ("id", "place")]
        found = [one for one in found if one.denied] + (sure or wanted)
        sure = sure or [one for one in wanted if one.evidence == "name" and not turn.by_customer]
        # A reply that goes through the options singles out none.
        return (
            found if turn.by_customer else (sure or wanted) if len({one.value for one in sure or wanted}) == 1 else []
        )
    if not asked:  # "the black one" may be about another thing altogether
        found = [one for one in found if one.evidence != "detail" or isinstance(turn.step, Confirm)]
        wanted = [one for one in found if not one.denied]
    if turn.by_customer and not wanted and names_all(text):
        left_out = {one.value for one in found}
        return [Candidate(number, 0, 0, "all") for number in range(len(slot.options)) if number not in left_out]
    return found if turn.by_customer or len({one.value for one in wanted}) < max(len(slot.options), 2) else []


def values_in(pattern: str, text: str, today: date | None, *, asked: bool) -> Iterator[Candidate]:
    if kind := kind_named(pattern):
        marked = mentions(kind, text, today=today)
        for one in marked or (mentions(kind, text, today=today, asked=True) if asked else ()):
            yield Candidate(one.value, one.start, one.end, "form" if marked else "bare", is_denied(text, one.start))
    else:
        for value, start, _ in matches(Input(pattern=pattern), text):
            yield Candidate(value, start, start + len(value), "form", is_denied(text, start))


def standing_after(
    slot: Slot, turn: Turn, state: list[Candidate], found: list[Candidate], unsure: bool
) -> tuple[list[Candidate], bool]:
    """What stands for the slot after one more turn, and whether that is in doubt."""
    wanted = list({repr(one.value): one for one in found if not one.denied}.values())
    denied = [one.value for one in found if one.denied]
    kept = [one for one in state if one.value not in denied]
    if not takes_several(slot):
        both = [one for one in kept if any(one.value == other.value for other in wanted)]
        state = both if len(wanted) > 1 and both else wanted or kept
        return state, len(state) > 1
    if not wanted:
        return kept, unsure
    # Two options with the very same words, such as two lamps, are both meant only if the customer says so.
    alike = [one.words for one in wanted if one.words]
    unsure = len(set(alike)) < len(alike) and english.SEVERAL.isdisjoint(turn.text.words)
    if not _ADDING.isdisjoint(turn.text.words) and turn.by_customer:
        wanted += [one for one in kept if all(one.value != other.value for other in wanted)]
    return sorted(wanted, key=lambda one: int(one.value)), unsure
