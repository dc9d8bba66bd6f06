"""What several users' requests share: words, addresses, codes, the size of results, and what a slot may take."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

import regex

from wellworn.deciding.requests import SLOT
from wellworn.language import english
from wellworn.language.everyday import EVERYDAY
from wellworn.language.kinds import INPUT_KINDS, NOT_IN_A_NAME, may_be
from wellworn.language.words import Text, stem, text_of
from wellworn.learning.drafts import identifier
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.names import fresh
from wellworn.learning.origins import ADDRESSES, TEXTS, first_name
from wellworn.learning.request_calls import MARK, Argument, CallForm, Request, mark
from wellworn.learning.request_plans import FEWEST_USERS, size_of
from wellworn.learning.request_wording import CUE_WORDS
from wellworn.learning.segments import Segment
from wellworn.learning.shapes import Sample, shape_of
from wellworn.messages.results import index
from wellworn.routines.model import Input

_T = TypeVar("_T")
_LONGEST_PHRASE = 3
_PLAIN_WORD = re.compile(r"(?<!\S)[a-z]+(?=[,.!?:]?(?:\s|$))")
_NAMES = {"date": "day", "weekday": "day", "word": "name", "phrase": "name", "quoted": "text"}


class Tables:
    """What the requests show taken together."""

    def __init__(self, requests: Sequence[Request], codes: Mapping[tuple[str, str], Mapping[str, str]]) -> None:
        self.codes = codes
        """Tool and argument → phrase → code."""
        segments = [request.segment for request in requests]
        seen = [
            (value, segment.group)
            for segment in segments
            for one in segment.calls
            for value in (*one.result.places, *index(one.call.arguments))
            if "@" in value and first_name(value)
        ]
        self._addresses, self._known = self._shared(seen), {address for address, _ in seen}
        self.first_names = frozenset(map(first_name, self._known))
        self.values = self._shared((slot.text.lower(), one.group) for one in requests for slot in one.slots)
        said = ((word, one.group) for one in requests for word in one.wording.fixed.stems | _plain_words(one.segment))
        self._words = (self._shared(said) | EVERYDAY | CUE_WORDS) - set(map(stem, self.first_names))
        sizes = [
            ((one.call.name, size), segment.group)
            for segment in segments
            for one in segment.calls
            if (size := size_of(one.value))
        ]
        self.longest = dict(sorted(pair for pair, _ in sizes))
        """Tool → the most records that it ever returned."""
        self.paged = {tool for tool, size in self._shared(sizes) if size == self.longest[tool] > 2}
        """The tools that often stop at one length. Behind a list that long, more records may wait on a next page."""
        """Tools that stop at that number so often that there may be more."""
        writes = ((Counter(one.call.name for one in segment.writes), segment.group) for segment in segments)
        self.repeated = self._shared((tool, user) for made, user in writes for tool in made if made[tool] > 1)
        """Tools with which the agent has written several times on one request."""

    def is_common(self, text: Text) -> bool:
        """Whether fixed words hold nothing that is one user's."""
        own = text.stems - english.FUNCTION_WORDS - english.NEGATIONS
        return "@" not in text.raw and all(word.isalpha() and word in self._words for word in own)

    def addresses(self, domains: Collection[str]) -> dict[str, str]:
        """First name → address, for the people whom several users deal with, and whose name nobody else has."""
        by_name: dict[str, set[str]] = defaultdict(set)
        for address in sorted(self._known):
            if address.partition("@")[2] in domains:
                by_name[first_name(address)].add(address)
        return {name: min(found) for name, found in by_name.items() if len(found) == 1 and found <= self._addresses}

    def _shared(self, uses: Iterable[tuple[_T, str]]) -> set[_T]:
        """Of things paired with users, those that enough users had."""
        users: dict[_T, set[str]] = defaultdict(set)
        for thing, user in uses:
            users[thing].add(user)
        return {thing for thing, found in users.items() if len(found) >= FEWEST_GROUPS}


def _plain_words(segment: Segment) -> frozenset[str]:
    """The stems in the report, and of the lower-case words in the results and the tools' names."""
    texts = (f"{one.result.wording.raw} {one.call.name.replace('_', ' ')}" for one in segment.calls)
    found = (word for text in texts for word in _PLAIN_WORD.findall(text))
    return text_of(segment.report.turn.text if segment.report else "").stems.union(map(stem, found))


def code_tables(requests: Sequence[Request]) -> dict[Argument, dict[str, str]]:
    """A phrase stands for a code if it always came with it, and if putting another in its place changed the code."""
    seen: dict[tuple[Argument, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    frames: dict[tuple[Argument, str, str], set[str]] = defaultdict(set)
    for request in requests:
        constants = _constants(request)
        for before, phrase, after in _phrases(request.wording.text) if constants else ():
            for argument, code in constants.items():
                seen[argument, phrase][code].add(request.group)
                frames[argument, before, after].add(phrase)
    meant = {
        key: code
        for key, codes in seen.items()
        for code, users in codes.items()
        if len(codes) == 1 and len(users) >= FEWEST_USERS
    }
    tables: dict[Argument, dict[str, str]] = defaultdict(dict)
    for (argument, _, _), phrases in frames.items():
        table = {phrase: meant[argument, phrase] for phrase in phrases if (argument, phrase) in meant}
        ends = ({phrase.split()[end] for phrase in table} for end in (0, -1))
        if len(set(table.values())) > 1 and all(len(words) > 1 for words in ends):
            tables[argument] |= table
    return {argument: dict(sorted(table.items())) for argument, table in sorted(tables.items())}


def phrases_in(request: Request, tables: Mapping[Argument, Mapping[str, str]]) -> dict[Argument, str]:
    """For each argument of the segment that a table explains, the phrase."""
    return {
        argument: phrase
        for argument, code in _constants(request).items()
        for phrase, meant in sorted(tables.get(argument, {}).items(), key=lambda entry: len(entry[0]))
        if meant == code and re.search(rf"\b{re.escape(phrase)}\b", request.wording.text)
    }


def _constants(request: Request) -> dict[Argument, str]:
    """The arguments that nothing else explains, and that have one value in the segment."""
    found: dict[Argument, set[str]] = defaultdict(set)
    for action in (one for one in request.actions if one.text):
        for name, term in action.arguments.items():
            if isinstance(term, str) and "${" not in term and "@" not in term:
                found[action.tool, name].add(term)
    return {argument: codes.pop() for argument, codes in found.items() if len(codes) == 1}


def _phrases(wording: str) -> list[tuple[str, str, str]]:
    """Each short run of fixed words, with all that stands before and after it."""
    words = list(re.finditer(r"[^\W\d_]+", SLOT.sub(lambda slot: "_" * len(slot[0]), wording)))
    spans = [(one.start(), other.end()) for at, one in enumerate(words) for other in words[at : at + _LONGEST_PHRASE]]
    return [
        (wording[:start], phrase, wording[end:])
        for start, end in spans
        if (phrase := wording[start:end]).replace(" ", "").isalpha() and NOT_IN_A_NAME.isdisjoint(phrase.split())
    ]


def slot_name(slot: int, kinds: Sequence[str], actions: Sequence[CallForm], taken: Collection[str]) -> str:
    """After an argument that is made of the slot alone, or after its kind where that says as much."""
    kind, alone = kinds[slot], [("s", str(slot))]
    terms = ((name, str(term)) for action in actions for name, term in action.arguments.items())
    names = [identifier([name]) for name, term in terms if MARK.findall(term) == alone][:1]
    usual = identifier([_NAMES.get(kind, kind)])
    return fresh(names if names and (kind in TEXTS or kinds.count(kind) > 1) else [usual], [*taken, "today"])


def input_of(
    slot: int, kind: str, samples: Sequence[tuple[str, str]], actions: Sequence[CallForm], tables: Tables
) -> Input | None:
    """`samples` pairs users with their texts. Words that hardly vary may be settings, so only those seen are taken."""
    marked, terms = mark("s", slot), " ".join(action.text for action in actions)
    texts = {text.lower() for _, text in samples}
    if kind == "phrase" and 2 * sum(" " in text for _, text in samples) < len(samples):
        kind = "word"
    if kind == "code" or (kind == "number" and f"${{{marked}}}" in terms):
        shape = shape_of([Sample(user, text, text) for user, text in samples], "request")
        return shape.input if shape else None
    if kind in ("word", "phrase") and f"{ADDRESSES}[lower({marked})]" not in terms:
        fewest = FEWEST_GROUPS if any(one.write and marked in one.text for one in actions) else FEWEST_USERS
        varied = len(texts) >= max(fewest, len({user for user, _ in samples}) / 3)
        fitting = sum(
            bool(regex.fullmatch(INPUT_KINDS[kind], text)) and may_be(f"<{kind}>", text) for _, text in samples
        )
        coded = re.search(rf"\[lower\({marked}\)\]", terms)
        if coded or not ((varied or texts <= tables.first_names) and 2 * fitting > len(samples)):
            common = {text for text in texts if text in tables.values or tables.is_common(Text(text))}
            fitting_tables = [table for table in tables.codes.values() if coded and texts <= table.keys()]
            choices = sorted(fitting_tables[0] if fitting_tables else common - tables.first_names)
            return Input(source="request", choices={text: text for text in choices}) if choices else None
    return Input(source="request", pattern=f"<{kind}>")
