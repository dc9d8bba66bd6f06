"""Whether the names and texts that a routine took from the user's words have just one reading."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from wellworn.deciding.proposals import Proposal
from wellworn.deciding.requests import without_courtesies
from wellworn.deciding.situation import Exchange, Situation
from wellworn.language.everyday import names_a_thing
from wellworn.language.kinds import INPUT_KINDS, QUOTES, kind_named
from wellworn.language.names import is_ordinary
from wellworn.language.riders import may_hold_a_rider
from wellworn.language.words import name_words, text_of, words
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import Place, index, spelled
from wellworn.routines.model import CallTool, Choose, Routine, SetVar, Verify
from wellworn.routines.templates import condition_source, variables

_ADDRESS = re.compile(rf"(?<![\w.+-]){INPUT_KINDS['address']}")
_NAME = re.compile(r"[^\W\d_]{2,}(?:[ '.-]{1,2}[^\W\d_]+){0,5}\.?")
_QUALIFIER = re.compile(r" (?:[(\[][^()\[\]]{1,40}[)\]]|[-\u2013/|] [^-\u2013/|]{1,40})\Z")
"""What sets namesakes apart, as in "Ann (sales)"."""
_LONGEST_NAME = 60
_OF_WORDS = ("", "word", "phrase")
"""The kinds of input that take a name. The first is a regular expression."""
_OF_A_THING = frozenset({"body", "description", "event", "label", "notes", "subject", "summary", "task", "title"})
"""Words of a field that holds no person's name, however its value is written."""


def doubt_about_who(routine: Routine, proposal: Proposal, situation: Situation, sent: JsonObject | None = None) -> str:
    """Why a name that the user gave may mean someone else than the routine takes it for, or nothing.

    `sent` are the arguments of the call that it is about to make.
    """
    # Of the records that the user has chosen among, it is known which is meant.
    offered = [step.among for step in routine.every_step if isinstance(step, Choose)]
    reads = [one for one in situation.exchanges if not one.write and not _rests_on(routine, one.call.name, offered)]
    for said, value in _names(routine, proposal, situation) if reads else ():
        if _several_are_called(said, [one for one in reads if not one.failed]):
            return "a name in the request fits more than one person"
        answers = (one for one in reads if _looks_up(one, said) and one.identity in proposal.used)
        if any(_is_nobody(text, one) for one in answers for text in index(sent or {}) if text in one.result.places):
            return "a look-up has found no single person"
        calls = [one.call.arguments for one in situation.exchanges if one.identity in proposal.used]
        used = {text for arguments in (*calls, sent or {}) for text in index(arguments)}
        for meant in (one for one in used if one == value != said or _stands_for(one, said, routine)):
            if not all(_bears_out(one, said, meant, routine) for one in reads):
                return "a result does not bear out whom a name stands for"
    return ""


def takes_a_rider(routine: Routine, proposal: Proposal, situation: Situation, sent: JsonObject) -> bool:
    """Whether a write would hold words of the request that nothing marks off, and that may be more than the value."""
    request, written = situation.requests[-1].text.raw.strip(), " ".join(index(sent)).casefold()
    known = situation.returned.union(*(text_of(one).stems for one in situation.prompt))
    for name, wanted in routine.inputs.items():
        text = proposal.inputs.get(name)
        is_free = wanted.source == "request" and not wanted.choices and kind_named(wanted.pattern) in _OF_WORDS
        if not is_free or not isinstance(text, str) or text.casefold() not in written:
            continue
        before = request[: max(request.replace("\u2019", "'").rfind(text), 0)].rstrip()
        is_marked = before.endswith((":", *QUOTES)) or (text[0] in QUOTES and text.rstrip(".")[-1] in QUOTES)
        if is_marked or any(
            text.casefold() == one.casefold() for read in situation.exchanges for one in read.result.places
        ):
            continue
        open_ended = without_courtesies(request).endswith(text.rstrip(".!?"))
        if may_hold_a_rider(text, known, open_ended=open_ended):
            return True
    return False


def _names(routine: Routine, proposal: Proposal, situation: Situation) -> Iterator[tuple[str, str]]:
    """The user's words that may be a name, each with the value that the routine has for it."""
    for name, wanted in routine.inputs.items():
        value = proposal.inputs.get(name)
        if wanted.source in ("request", "user") and kind_named(wanted.pattern) in _OF_WORDS and isinstance(value, str):
            phrases = [one for one, meant in wanted.choices.items() if meant == value and situation.speaks_of(one)]
            yield from ((said, value) for said in phrases or [value] if _NAME.fullmatch(said))


def _several_are_called(name: str, reads: Sequence[Exchange]) -> bool:
    """Whether the results know two people of that name: by their addresses, their full names, or their ids."""
    sought = set(words(name))
    people: dict[object, set[str]] = defaultdict(set)
    for result in (one.result for one in reads if sought <= set(words(one.result.text.replace("_", " ")))):
        people["address"].update(one for one in _addresses(result.text) if _spells(one, name))
        for text, places in result.places.items():
            if _is_a_name(_QUALIFIER.sub("", text), sought):
                for place in (one for one in places if _OF_A_THING.isdisjoint(name_words(_key(one)))):
                    people[place.path].add(" ".join(sorted(words(text))))
                    for key, mark in _marks_beside(place):
                        people[place.path, key].add(mark)
    return any(len(found) > 1 for found in people.values())


def _is_a_name(text: str, sought: set[str]) -> bool:
    """Whether a value has these words, and no others but such as names are made of."""
    text = text.replace("_", " ")
    if (
        len(text) > _LONGEST_NAME
        or not sought <= set(said := words(text))
        or not _NAME.fullmatch(text.replace(",", ""))
    ):
        return False
    if any(one.isupper() for one in text) and all(one[0].isupper() for one in text.split()[:: len(said) - 1 or 1]):
        return not all(is_ordinary(word) or names_a_thing(word) for word in said)
    return not any(is_ordinary(word) or names_a_thing(word) for word in set(said) - sought)


def _marks_beside(place: Place) -> Iterator[tuple[str, str]]:
    """The address or id that a record gives for the person whom it names here, as `owner_id` does for `owner`."""
    whose = set(name_words(_key(place))) - {"name", "full", "first", "display"}
    for key, value in place.records[-1].items() if place.records and place.path[-1] != "*" else ():
        own, is_address = set(name_words(key)), bool(_ADDRESS.fullmatch(str(value)))
        is_nested = len(place.records) > 1 and place.path[-2] != "*"
        if (whose or is_nested or is_address) and own - whose in ({"id"}, {"email"}) and whose <= own:
            yield key, spelled(value).lower()


def _key(place: Place) -> str:
    return next((key for key in reversed(place.path) if key != "*"), "")


def _stands_for(value: str, name: str, routine: Routine) -> bool:
    """Whether a value is the address that is made of a name, or the id that one of the routine's tables has for it."""
    if _ADDRESS.fullmatch(value) and _spells(value, name):
        return True
    tables = (one for step in routine.every_step if isinstance(step, SetVar) for one in step.values.values())
    return bool(re.search(r"[\d@]", value)) and any(
        key.casefold() == name.casefold() and spelled(entry) == value
        for table in tables
        if isinstance(table, dict)
        for key, entry in table.items()
    )


def _bears_out(read: Exchange, name: str, meant: str, routine: Routine) -> bool:
    """A look-up of the name must return just that value. If it names nobody, the routine must have its own check."""
    found = _addresses(read.result.text) if "@" in meant else set()
    if meant.lower() not in found and any(_spells(one, name) for one in found):
        return False
    if not re.search(r"[\d@]", meant) or not _looks_up(read, name):
        return True
    if not re.search(rf"(?i)(?<![\w.]){re.escape(meant)}(?![\w@])", read.result.text):
        checks = [f"${{{condition_source(one.condition)}}}" for one in routine.every_step if isinstance(one, Verify)]
        return not found and not read.failed and _rests_on(routine, read.call.name, checks)
    paths = {place.path for place in read.result.places.get(meant, ())}
    beside = {text for text, places in read.result.places.items() if any(one.path in paths for one in places)}
    return len(beside or found) <= 1


def _is_nobody(value: str, read: Exchange) -> bool:
    """Whether what a look-up returned is blank, or is words where one person's address or id was wanted."""
    if value in ("", "null"):
        return True
    is_one = len(_addresses(value)) == 1 or (
        "@" not in value and re.search(r"[1-9]", value) and not text_of(value).negated
    )
    return value == read.value and not is_one


def _looks_up(read: Exchange, name: str) -> bool:
    return any(_NAME.fullmatch(one) and text_of(one).holds(text_of(name)) for one in index(read.call.arguments))


def _rests_on(routine: Routine, tool: str, templates: Sequence[Json]) -> bool:
    """Whether one of some templates depends on what a tool returned, be it through other variables."""
    holding = {step.output for step in routine.every_step if isinstance(step, CallTool) and step.tool == tool}
    given = [
        rf"inputs\.{name}\b" + r".*\.result" * (wanted.source == "calls")
        for name, wanted in routine.inputs.items()
        if tool in wanted.tools
    ]

    def reads_it(template: Json) -> bool:
        return not holding.isdisjoint(variables(template)) or any(re.search(one, str(template)) for one in given)

    for step in routine.every_step if templates else ():
        for name, template in step.values.items() if isinstance(step, SetVar) else ():
            holding |= {name} if reads_it(template) else set()
    return any(map(reads_it, templates))


def _addresses(text: str) -> set[str]:
    return {one.lower() for one in _ADDRESS.findall(text.replace("\\n", " "))} if "@" in text else set()


def _spells(address: str, name: str) -> bool:
    return set(words(name)) <= set(re.findall(r"[^\W\d_]+", address.partition("@")[0].lower()))
