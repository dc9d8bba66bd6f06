"""What one turn says of one slot, and what stands for the slot after it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from wellworn.deciding.questions import Turn
from wellworn.deciding.spans import matches
from wellworn.deciding.wishes import Deeds
from wellworn.language import dates, english
from wellworn.language.answers import holds_only
from wellworn.language.consent import asks_consent
from wellworn.language.kinds import kind_named
from wellworn.language.names import cuts_a_name
from wellworn.language.options import is_denied, names_all, namings, tokens
from wellworn.language.values import mentions
from wellworn.language.words import name_words, text_of
from wellworn.messages.model import Json
from wellworn.routines.model import Choose, Confirm, Input
from wellworn.routines.moves import Slot

_ADDING = frozenset({"add", "also", "too", "well", "plus", "additionally"})
REMOVING = frozenset({"drop", "exclude", "minus", "remove"})
_THANKED = re.compile(r"(?i)\bthank(?:s| you) \Z")
_JOINT = re.compile(r"(?i)(?:,|,? and|,? &|,? plus) (?:(?:the|my|a|an) )?")
_AS_A_MARK = re.compile(
    r"(?i)\b(?:one|that|which|it)(?: (?!along|together)\w+)? (?:with|has|had|containing|contains) [^.,;]*\Z"
)
_CAME_WITH = re.compile(r"(?i)\b(?:came|comes|arrived|received|bought|ordered|got)(?: \w+){0,4} with (?:\w+ ){0,2}\Z")
_PLAINLY_ALL = re.compile(
    r"(?i)\b(?:everything|(?:all|both|entire|whole)(?: of)?(?: the| my)? \w+)"
    r"(?:\W*\Z|[.,]| (?:but|except|from|in|for)\b)"
)
_THING = rf"(?P<thing>(?:(?!(?:{'|'.join(sorted(english.FUNCTION_WORDS))})\b)[^\W\d]+\b ?){{1,2}})"
_NEXT_IN_LIST = re.compile(rf"(?i),? and (?:the|my) {_THING}(?:[.,!?]|\Z|(?:and|from|I|please)\b)")
_LAST_IN_LIST = re.compile(rf"(?i)\b(?:the|my) {_THING},? ?and (?:the|my) \Z")
_SENTENCE = re.compile(r"[^.!?\n]+")
_TURNING = r"\b(?:because|but|since|so)\b"
_CLAUSE = re.compile(rf"(?i)(?:{_TURNING} )?\b(?:(?!{_TURNING})[^,;])+")
_STATES = r"(?:is|are|was|does|has|can|fits?|stays?|works?)(?:n['\u2019]t)?"
_REMARK = re.compile(
    rf"(?i)(?:(?:but|so) )?(?:because|since|I|it|they|we|(?:the|my) (?:(?!that|which)\w+ ){{1,3}}{_STATES})\b"
)
_INCLUDING = re.compile(r"(?i)\b(?:add|along|also|as well|both|either|plus|same|them|too(?! \w))\b")
_IN_ITS_PLACE = re.compile(r"(?i)\b(?:for|into|to) (?:(?:a|an|the) )?(?:\w+ )?\Z")
_ONLY = re.compile(r"(?i)\b(?:only|just)\b(?: [\w'\u2019-]+){0,7} \Z")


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


def is_among_records(slot: Slot) -> bool:
    """Whether it is a choice whose options are worked out, and not written in the routine."""
    return isinstance(slot.step, Choose) and not isinstance(slot.step.among, list)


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


def excluded_in(slot: Slot, turn: Turn) -> list[int]:
    """Where the customer names a record that is not on offer, in words that fit none that is."""
    found = namings(slot.labels + slot.excluded, turn.text.raw, asked=False) if slot.excluded else ()
    offered = {one.words for one in found if one.option < len(slot.labels)}
    return [
        one.start for one in found if one.option >= len(slot.labels) and one.words not in offered and not one.denied
    ]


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
    if isinstance(turn.step, Confirm):
        if _removes(turn):
            return [replace(one, denied=True) for one in wanted]
        if found == wanted and any(one.denied for one in tokens(text)):
            return []  # "The lid is fine, I'll keep it" does not ask for the lid.
        if not found and not english.YES_WORDS.isdisjoint(turn.text.words[:1]):
            return []  # "Yes, all of them" is about those that were read back.
    if not asked:  # "the black one" may be about another thing altogether
        vague = [one for one in found if one.evidence == "detail" and _lacks_its_name(slot, one)]
        found = [one for one in found if one not in vague or isinstance(turn.step, Confirm)]
        wanted = [one for one in found if not one.denied]
    agrees = not asked and not english.YES_WORDS.isdisjoint(turn.text.words[:1]) and asks_consent(turn.question)
    if turn.by_customer and not wanted and not agrees and names_all(text):
        left_out = {one.value for one in found}
        return [Candidate(number, 0, 0, "all") for number in range(len(slot.options)) if number not in left_out]
    return found if turn.by_customer or len({one.value for one in wanted}) < max(len(slot.options), 2) else []


def _removes(turn: Turn) -> bool:
    """Whether a correction only takes something off the list. To remove may also be the deed itself."""
    verbs = REMOVING.intersection(turn.text.words).difference(turn.asked.words if turn.asked else ())
    return bool(verbs) and not turn.text.negated and _ADDING.isdisjoint(turn.text.words)


def is_open_ended(turn: Turn, meant: list[Candidate]) -> bool:
    """Whether a message describes what it wants without naming it all: "the lid and the rest", "all that is blue"."""
    if meant[0].evidence == "all":
        return _PLAINLY_ALL.search(turn.text.raw) is None
    return not english.THE_REST.isdisjoint(turn.text.words) and not asks_consent(turn.question)


def is_a_part(slot: Slot, candidate: Candidate) -> bool:
    """Whether a record that holds several things is named by just one of them."""
    held = slot.labels[candidate.value].partition(": ")[2].split(", ") if slot.options else []
    return candidate.evidence != "id" and sum(text_of(one).stems.isdisjoint(candidate.words) for one in held if one) > 0


def is_spelled_out(slot: Slot, candidate: Candidate) -> bool:
    """Whether an option is named by several words, which no other has all of."""
    fitting = (one for one in slot.labels if candidate.words <= text_of(one).stems)
    return len(candidate.words) > 1 and sum(1 for _ in fitting) == 1


def is_quoted(candidate: Candidate, turn: Turn) -> bool:
    """Whether it only stands in a line that the customer copied from the options of another question."""
    lines = turn.question.splitlines()[1:] if isinstance(turn.step, Choose) else []
    spans = ((turn.text.raw.find(label := line.partition(". ")[2]), len(label)) for line in lines)
    return any(0 <= start <= candidate.start < candidate.end <= start + size for start, size in spans)


def leaves_some_out(slot: Slot, turn: Turn, state: list[Candidate]) -> bool:
    """Whether a message names some of several that stand, and not the others."""
    named = {one.value for one in options_in(slot, turn, asked=False) if one.evidence != "detail"}
    return 0 < sum(one.value in named for one in state) < len(state)


def listed_with(turn: Turn, meant: list[Candidate], found: list[Candidate]) -> list[Candidate]:
    """Those that are meant, and those in one list with them: "the lid and the base"."""
    rows: list[list[Candidate]] = []
    for one in sorted(found, key=lambda one: one.start):
        if rows and _JOINT.fullmatch(turn.text.raw[rows[-1][-1].end : one.start]):
            rows[-1].append(one)
        else:
            rows.append([one])
    return [one for row in rows if any(one in meant for one in row) for one in row]


def lists_a_stranger(turn: Turn, meant: list[Candidate], found: list[Candidate]) -> bool:
    """Whether what is meant stands in one list with a thing that fits no option: "the lid and the thingy"."""
    text, named = turn.text.raw, [one for one in meant if one.evidence in ("name", "word") and not one.denied]
    others = [_NEXT_IN_LIST.match(text, one.end) for one in named]
    others += [_LAST_IN_LIST.search(text, max(0, one.start - 80), one.start) for one in named]
    spans = (other.span("thing") for other in others if other)
    return any(all(one.end <= start or end <= one.start for one in found) for start, end in spans)


def in_passing(turn: Turn, found: list[Candidate], deeds: Deeds) -> list[Candidate]:
    """Those that a remark names, in one sentence with a request for others: "I love the lid, but return the base"."""
    remarked: list[Candidate] = []
    for sentence in _SENTENCE.finditer(turn.text.raw) if len(found) > 1 else ():
        parts = _CLAUSE.finditer(turn.text.raw, *sentence.span())
        held = {part[0]: [one for one in found if part.start() <= one.start < part.end()] for part in parts}
        request = text_of(" ".join(part for part in held if deeds.wanted_in(part) == "own"))
        asked = [one for one in found if not one.words.isdisjoint((*request.stems, *request.words))]
        if asked and not _INCLUDING.search(sentence[0]):
            remarks = (part for part in held if _REMARK.match(part) and not deeds.wanted_in(part))
            remarked += (one for part in remarks for one in held[part] if not one.denied and one not in asked)
    return remarked


def is_a_target(turn: Turn, candidate: Candidate) -> bool:
    """Whether it is what something is to become: "for a size 9"."""
    return _IN_ITS_PLACE.search(turn.text.raw[: candidate.start][-40:]) is not None


def only_describes(slot: Slot, candidate: Candidate, state: list[Candidate]) -> bool:
    """Whether a correction such as "the black one" fits an option only by a feature, and not one that stands."""
    return _lacks_its_name(slot, candidate) and all(_name_of(slot, one) != _name_of(slot, candidate) for one in state)


def _lacks_its_name(slot: Slot, candidate: Candidate) -> bool:
    name = text_of(_name_of(slot, candidate))
    return candidate.evidence in ("detail", "word") and candidate.words.isdisjoint((*name.stems, *name.words))


def _name_of(slot: Slot, candidate: Candidate) -> str:
    label: str = slot.labels[candidate.value]
    return label.partition(", ")[0]


def only_points(turn: Turn, candidate: Candidate) -> bool:
    """Whether a part is named only to tell which whole is meant: "the one with the lid", "the lid one"."""
    text = turn.text.raw
    before, after = text[: candidate.start][-80:], text[candidate.end :][:40]
    if isinstance(turn.step, Choose):  # To "Which box?", "the box with the lid" is "the one with the lid".
        whole = rf"(?i)\b{re.escape(name_words(turn.step.var)[-1])}\b"
        before, after = re.sub(whole, "one", before), re.sub(whole, "one", after)
    return bool(_AS_A_MARK.search(before) or _CAME_WITH.search(before) or re.match(r"(?i) one\b", after))


def singled_out(turn: Turn, found: list[Candidate]) -> list[Candidate]:
    """Those after an "only" or a "just", where a message names others too: "only the lid, the base is fine"."""
    marked = [one for one in found if not one.denied and _ONLY.search(turn.text.raw[: one.start][-80:])]
    return listed_with(turn, marked, found) if turn.by_customer else []


def still_meant(slot: Slot, turn: Turn, state: list[Candidate], found: list[Candidate]) -> list[Candidate]:
    """Those that stood, and that a message names again by any word of their names: "the garden" for a garden hose."""
    said = {one.word for one in tokens(turn.text.raw) if not one.denied} - english.FUNCTION_WORDS
    taken = frozenset[str]().union(*(text_of(slot.labels[one.value]).stems for one in found))
    left = (one for one in state if all(one.value != other.value for other in found))
    return [one for one in left if said & text_of(slot.labels[one.value].partition(",")[0]).content - taken]


def are_separate(turn: Turn, found: list[Candidate]) -> bool:
    """Whether two values are for two requests, as in "$10 to Ann and $20 to Bo"."""
    marked = sorted((one for one in found if one.evidence == "form"), key=lambda one: one.start)
    between = turn.text.raw[marked[0].end : marked[-1].start] if len(marked) > 1 else ""
    return re.search(r"(?i)\w.* and (?:then |also |another )*\Z", between) is not None


def values_in(pattern: str, text: str, today: date | None, *, asked: bool) -> Iterator[Candidate]:
    if kind := kind_named(pattern):
        marked = mentions(kind, text, today=today)
        lacking = asked and all(is_denied(text, one.start) for one in marked)
        for one in mentions(kind, text, today=today, asked=True) if lacking else marked:
            evidence = "form" if one in marked else "bare"
            if kind != "name" or not _THANKED.search(text[: one.start][-12:]):
                yield Candidate(one.value, one.start, one.end, evidence, is_denied(text, one.start))
    else:
        for value, start, _ in matches(Input(pattern=pattern), text):
            if not cuts_a_name(text, start, start + len(value)):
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
    said = turn.text.words
    if wanted[0].evidence == "all" and "both" in said and len(slot.options) > 2:
        return kept, len(kept) != 2
    # Two options with the same name or words, such as two lamps, are both meant only if the customer says so.
    worded = [one for one in wanted if one.words and one.evidence != "id"]
    names = {_name_of(slot, one) for one in worded}
    alike = min(len(names), len({one.words for one in worded})) < len(worded)
    unsure = alike and (english.SEVERAL.isdisjoint(said) or not turn.by_customer or "one" in said)
    counted = {dates.number_of(word) for word in said if word in ("two", "three", "four")}
    among_kept = all(one.value in [it.value for it in kept] for one in wanted)
    if len(wanted) < len(kept) and len(kept) in counted and among_kept:
        return kept, unsure  # "The red lid. Those are the only two" speaks of one, and still wants both.
    before = text_of(turn.text.raw[: min(one.start for one in wanted)]).words
    goes_on = [word for word in before if word not in english.YES_WORDS][:1] == ["and"]
    # "The lid should be red" says how one of them is to change, and takes no other off the list.
    terms = " ".join([turn.question.rpartition("\n")[2], *(_name_of(slot, one) for one in wanted)])
    named = [(one.start, one.end) for one in wanted]
    tells_more = isinstance(turn.step, Confirm) and among_kept and not holds_only(turn.text.raw, named, terms)
    amends = (goes_on or tells_more or len(kept) < len(state)) and {"just", "only"}.isdisjoint(said)
    if turn.by_customer and (amends or not _ADDING.isdisjoint(said)):
        wanted += [one for one in kept if all(one.value != other.value for other in wanted)]
    return sorted(wanted, key=lambda one: int(one.value)), unsure
