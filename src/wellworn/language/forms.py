"""A read-back that is a form, with one `- Label: value` to a line, and the phrases that restate it.

A line holds one thing, or several parted by semicolons. A phrase is cut at its prepositions into mentions. Each
mention must be made wholly of the words of one thing, and stand in a role which that thing's line can have. So "to the
red one" restates a new thing, and changes the deed if only the old one is red.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from wellworn.language import clauses, english
from wellworn.language.clauses import spaced, tokens
from wellworn.language.english import word_set
from wellworn.language.terms import PARTING, Known, Record, Terms, is_figure, is_term, root_of, shape_of

_MOST_PARTS = 200
_LONGEST_PART = 8
_LINE = re.compile(r"[ \t]*[-*\u2022][ \t]+([^:\d]{1,60}):(.*\w.*)")
_NEW = word_set("new replacement")
_TO = _NEW | word_set("destination receiver recipient target to")
_FROM = word_set("current from old origin sender source")
_MEANS = word_set("means method via way")
_ABSENT = english.NEGATIONS | {"false"}
_ONLY = word_set("just only")
_SAME = word_set("original same")
_DEFINITE = clauses.DETERMINERS - {"a", "an"}
_LEADING = clauses.DETERMINERS | _ONLY | word_set("all any both")
_SORTS = word_set("account configuration model one option type variant version")
"""Nouns that add nothing to the value before them: "the red version"."""
_SUMS = word_set("amount cost total")
_CURRENCIES = "$\u00a3\u20ac"
_MORE = frozenset(map(root_of, ("additional", "extra")))
_PADDING = re.compile(
    r"(?<!\S)(?:(?:(?:to|will|should) be|being) (?=\w+ed |sent )(?:sent |processed |issued |applied )?"
    r"|(?:to|will|should) go (?=back |to )|(?:sent |going |processed |issued |applied )?(?:back )?(?=(?:to|on|onto) )"
    r"|(?:that ends|ending) (?:in |with )?(?=\d)|(?:(?<=all )|(?<=both )|(?<= \d ))of (?=th)|(?<=to )have "
    r"|priced (?=at ))"
)
"""Words that only join the mentions of a phrase."""

_Side = Literal["from", "to", "means", "sum", ""]


class _Value(NamedTuple):
    kind: Literal["name", "id", "shown", "hidden"]
    keys: frozenset[str] = frozenset()
    """What may stand beside it, as "colour" does beside "red"."""


@dataclass(eq=False)
class _Line:
    label: frozenset[str]
    side: _Side
    things: list["_Thing"] = field(default_factory=list)
    replaces: "_Line | None" = None
    is_replaced: bool = False
    has_rival: bool = False
    """Whether another line has a value of the same shape, so that only its label or its role tells them apart."""


@dataclass(eq=False)
class _Thing:
    line: _Line
    place: int
    parts: list[str]
    values: dict[str, _Value] = field(default_factory=dict)
    """By every spelling."""
    original: bool = False


@dataclass
class _Mention:
    """A noun phrase."""

    role: str
    """Its preposition, or "object" after the deed."""
    leading: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    """A value of several words counts as one."""
    deeds: list[str] = field(default_factory=list)
    things: list[_Thing] = field(default_factory=list)
    """What it may stand for."""

    def kinds(self, thing: _Thing) -> set[str]:
        return {thing.values[word].kind for word in self.words if word in thing.values}

    @property
    def count(self) -> int | None:
        return next((2 if word == "both" else int(word) for word in self.leading if word in _COUNTS), None)


_COUNTS = frozenset({"both", *map(str, range(2, 13))})


def form_of(question: str, known: Known) -> "Form | None":
    """The read-back as a form, if the text around its lines names one deed and no values."""
    rows = [(row, _LINE.fullmatch(row)) for row in question.splitlines()]
    lines = {found[1].strip(" *").lower(): found[2] for _, found in rows if found}
    prose = "\n".join(row for row, found in rows if not found)
    if (
        not lines
        or len(lines) < sum(bool(found) for _, found in rows)
        or len(re.findall("[,;\n]", question)) > _MOST_PARTS
    ):
        return None
    frame = Terms(prose, Known())
    if (
        len(frame.deeds) != 1
        or frame.lists
        or any(map(is_figure, frame.words))
        or re.search(r"(?m)^\s*[-*\u2022] ", prose)
    ):
        return None
    return Form(question, known, frame, lines)


class Form(Terms):
    def __init__(self, question: str, known: Known, frame: Terms, lines: dict[str, str]) -> None:
        super().__init__(question, known)
        self.deeds, self.objects = frame.deeds, frame.objects
        self._adjectives = {word for word in tokens(known.words) if is_term(word)} | frame.objects
        self._lines = [_line(label, value, known.records) for label, value in lines.items()]
        named = [one for one in self._lines if one.label & self.objects and one.side != "sum"]
        self._object = min(named, key=self._distance, default=None) or _line(" ".join(self.objects), "", ())
        self._lines += [] if named else [self._object]
        for line in self._lines:
            self._relate(line)
        self._things = [thing for line in self._lines for thing in line.things]
        self._signs = set(question).intersection(_CURRENCIES)
        for thing in self._things:
            self._spell(thing, known.records)
        self._spellings = {spelling for thing in self._things for spelling in thing.values}
        self._names = {word for one in self._object.things for word, it in one.values.items() if it.kind == "name"}
        self._changes = any(not one.label.isdisjoint(_NEW) for one in self._lines)
        self._sides = set(self._verbs_of_means())
        self.lists = [[set(one.parts) for one in line.things] for line in self._lines if len(line.things) > 1]

    def _distance(self, line: _Line) -> tuple[bool, int]:
        return line.side == "to", len(line.label - self.objects)

    def _relate(self, line: _Line) -> None:
        others = [one for one in self._lines if one is not line]
        if line.side == "to":
            alike = (one for one in others if one.side != "to" and _bare(one.label) == _bare(line.label))
            is_new = not line.label.isdisjoint(_NEW)
            old = next(alike, self._object if is_new and not _bare(line.label) and line is not self._object else None)
            if old:
                old.side, old.is_replaced, line.replaces = "from", is_new, old if is_new else None
        if line.side == "sum":
            is_difference = any(not one.label.isdisjoint(_NEW) for one in others)
            line.label |= set(map(root_of, {"amount", "difference"} if is_difference else _SUMS))
        rivals = (one for one in others if one.side not in ("sum", "means") and self._object not in (line, one))
        line.has_rival = any(_shapes(line) & _shapes(one) for one in rivals)

    def _spell(self, thing: _Thing, records: Iterable[Record]) -> None:
        """Note the ways in which a thing may be named: by what its line shows, and by the rest of its record."""
        line = thing.line
        record = next((one for one in records if _holds(one, thing.parts)), Record(()))
        thing.original = record.original and line is not self._object
        elsewhere = {root for one in self._lines if one is not line and one.side != "sum" for root in one.label}
        for key, text in record.fields:
            keys, value = frozenset(map(root_of, filter(is_term, tokens(key)))), " ".join(tokens(text))
            shown = next((part for part in thing.parts if part == value or _is_keyed(part, key, value)), None)
            if shown or (keys.isdisjoint(elsewhere - line.label) and _ABSENT.isdisjoint(value.split())):
                kind: Literal["id", "hidden"] = "id" if keys & english.ID_WORDS else "hidden"
                thing.values[shown or value] = _Value("shown" if shown else kind, keys)
                if kind == "id" and is_figure(value.rpartition(" ")[2]):
                    thing.values.setdefault(value.rpartition(" ")[2], _Value(kind, keys))
                if re.fullmatch(r"\d+\.\d\d", value):
                    thing.values |= {sign + value: _Value("hidden", keys) for sign in self._signs}
        for part in thing.parts:
            keys = thing.values.pop(part, _Value("shown")).keys | (_MORE if part.endswith(" more") else set())
            thing.values |= dict.fromkeys(_spellings_of(part, line.side), _Value("shown", keys))
        old = line.replaces.things[thing.place :] if line.replaces else []
        # A new thing that is told in fewer parts than the old one has kept its name.
        kept = old[0] if old and len(old[0].parts) > len(thing.parts) else None
        if (named := kept or (thing if line is self._object and line.side != "to" else None)) and named.parts:
            words = named.parts[0].split()
            endings = (" ".join(words[at:]) for at in range(len(words)) if is_term(words[at]))
            thing.values |= dict.fromkeys(endings, _Value("name", frozenset({"id"})))

    def _verbs_of_means(self) -> Iterator[str]:
        """What is done by the means that a line names. A verb in re- undoes, so the deed must give something back."""
        gives_back = any(map(self.offers, clauses.RIDDING_VERBS))
        is_less = any(part.endswith(" less") for one in self._things if one.line.side == "sum" for part in one.parts)
        for line in (one for one in self._lines if one.side == "means"):
            for group in (one for one in english.ALIKE_DEEDS if line.label & one):
                for verb in group - clauses.LIGHT_VERBS - set(clauses.SAME_DEEDS):
                    if (gives_back or is_less) if verb.startswith("re") else not gives_back:
                        yield root_of(verb)

    def offers(self, verb: str) -> bool:
        return root_of(verb) in self.deeds or (self._changes and root_of(verb) in _CHANGING)

    def is_named_in(self, phrase: list[str]) -> bool:
        """A label alone names nothing: in "pick-up: Paris" it would be parted from its value."""
        mentions = self._read(phrase) or []
        return any(one.deeds or one.count or self._is_object(one) or self._has_a_value(one) for one in mentions)

    def is_commanded(self, verb: str, phrase: list[str]) -> bool:
        if self.offers(verb) or root_of(verb) in self._sides:
            return not verb.endswith("ed") and self._read([verb, *phrase], led=True) is not None
        return super().is_commanded(verb, phrase)

    def gives_up(self, phrase: list[str]) -> bool:
        head, *rest = self._read(phrase) or [_Mention("")]
        if head.deeds or not head.words or any(one.role == "for" and any(map(self.offers, one.deeds)) for one in rest):
            return False
        is_parted_with = self._is_object(head) and not self.deeds.isdisjoint(PARTING)
        return is_parted_with or any(one.line.is_replaced for one in head.things)

    def is_restated_by(self, phrase: list[str]) -> bool:
        return self._read(phrase) is not None

    def is_whole_in(self, said: list[clauses.Restated]) -> bool:
        """An "only" leaves out whatever the rest of its sentence does not name."""
        found: list[tuple[clauses.Restated, _Mention]] = []
        for one in said:
            led = self.offers(one.verb) or root_of(one.verb) in self._sides
            mentions = self._read([one.verb, *one.phrase] if led else list(one.phrase), led=led) or []
            if one.only and not any(self._is_object(it) or it.role == "object" for it in mentions):
                return False
            found += [(one, mention) for mention in mentions]
        for at, (one, mention) in enumerate(found):
            if one.only or not _ONLY.isdisjoint(mention.leading):
                since = (it for clause, it in found[at:] if clause.sentence == one.sentence)
                if not self._is_whole([it for clause, it in found[:at] if clause is one] + list(since), only=True):
                    return False
        return self._is_whole([mention for _, mention in found], only=False)

    def _is_whole(self, mentions: list[_Mention], *, only: bool) -> bool:
        """Whether each list is named whole or not at all, and each new thing follows the one that it replaces."""
        named: dict[_Line, set[int]] = {}
        latest: set[int] = set()
        for mention in (one for one in mentions if self._has_a_value(one)):
            first = mention.things[0]
            line, places = first.line.replaces or first.line, {one.place for one in mention.things}
            if len(line.things) < 2:
                continue
            if (
                line is not self._object
                or "name" in mention.kinds(first)
                or (not latest and "id" in mention.kinds(first))
            ):
                if first.line.replaces and latest and mention.role and latest.isdisjoint(places):
                    return False
                if len(places) > 1 and not self._is_plural(mention):
                    return False
                latest = places
                named.setdefault(line, set()).update(places)
            elif not latest or not latest <= places:
                return False
        if any(len(places) < len(line.things) for line, places in named.items()):
            return False
        return not only or self._names_every_change(mentions)

    def _names_every_change(self, mentions: list[_Mention]) -> bool:
        """Whether they tell all that is new or none of it. "Only to red" is a change if the size is new as well."""
        said = {word for one in mentions for word in one.words}
        told = [
            not said.isdisjoint(_spellings_of(part, "to"))
            for thing in self._things
            for part in thing.parts
            if thing.line.side == "to"
            and not any(part in old.parts for old in (thing.line.replaces.things if thing.line.replaces else ()))
        ]
        return all(told) or not any(told)

    def _read(self, phrase: list[str], *, led: bool = False) -> list[_Mention] | None:
        """The mentions of a phrase, if each restates something in its role. If `led`, it starts with its verb."""
        mentions = list(self._mentions(self._words(phrase), led=led))
        for old, new in pairwise(mentions[:2]):
            # After "swap this for that, and", the next pair has no verb of its own.
            if not old.role and new.role in ("for", "to", "with") and self._is_a_pair(old, new):
                old.role = "object"
        for before, mention in pairwise([_Mention(""), *mentions]):
            if mention.deeds and not (led and mention is mentions[0]) and not self._is_the_deed_named(mention):
                return None
            if mention.words:
                fitting = [
                    one for one in self._things if self._spells(mention, one) and self._fits(before, mention, one)
                ]
                mention.things = [one for one in fitting if "name" in mention.kinds(one)] or fitting
                mention.things = [one for one in mention.things if one.line is mention.things[0].line]
                if not mention.things or not self._is_counted_right(mention):
                    return None
            elif not mention.deeds and not self._is_a_pronoun(mention):
                return None
        undoes = any(root_of(word).startswith("re") and root_of(word) in self._sides for word in phrase)
        if undoes and self._changes and not any(word == "difference" or word[0] in _CURRENCIES for word in phrase):
            return None  # It may be asked for instead of the change.
        return mentions

    def _is_a_pair(self, old: _Mention, new: _Mention) -> bool:
        pairs = (zip(one.replaces.things, one.things, strict=False) for one in self._lines if one.replaces)
        return any("name" in old.kinds(was) and "shown" in new.kinds(now) for some in pairs for was, now in some)

    def _words(self, phrase: list[str]) -> Iterator[str]:
        text = _PADDING.sub("", spaced(phrase)).replace(" to cover ", " for ")
        words = text.replace(" on file ", " on-file ").split()
        at = 0
        while at < len(words):
            ends = range(min(len(words), at + _LONGEST_PART), at + 1, -1)
            end = next((one for one in ends if self._singular(" ".join(words[at:one])) in self._spellings), at + 1)
            word = " ".join(words[at:end])
            if word not in self._spellings and self._singular(word) in self._spellings:
                yield from (self._singular(word), "-s")
            else:
                yield word
            at = end

    def _singular(self, word: str) -> str:
        return word if word in self._spellings else word.removesuffix("s")

    def _mentions(self, words: Iterable[str], *, led: bool) -> Iterator[_Mention]:
        mention = _Mention("")
        for at, word in enumerate(words):
            is_value = word in self._spellings and not (led and at == 0)
            is_deed = not is_value and (self.offers(word) or root_of(word) in self._sides or word in clauses.DEED_NOUNS)
            is_leading = not is_value and (word in _LEADING or word in _COUNTS or word in ("it", "them"))
            if not is_value and (word in clauses.PREPOSITIONS or word == "("):
                if at:
                    yield mention
                mention = _Mention("with" if word == "(" else word)
                continue
            if word == "only" and mention.words and len(self._object.things) == 1:
                mention.leading.append(word)
                continue
            after_deed = mention.deeds and not mention.words and (not is_deed or (led and at == 1))
            if after_deed or (is_leading and mention.words):
                yield mention
                is_object = after_deed and self.offers(mention.deeds[-1])
                mention = _Mention("object" if is_object else "")
            if word != ")":
                (mention.deeds if is_deed else mention.leading if is_leading else mention.words).append(word)
        if mention.role or mention.leading or mention.words or mention.deeds:
            yield mention

    def _is_the_deed_named(self, mention: _Mention) -> bool:
        """Not so in "with a change", "both returns" of one thing, or "cancel the request"."""
        several = len(self._object.things)
        own = [word for word in mention.deeds if word not in clauses.DEED_NOUNS]
        if mention.count not in (None, several) or (several == 1 and any(word.endswith("s") for word in own)):
            return False
        if not _ONLY.isdisjoint(mention.leading) and not mention.words:
            return False
        is_definite = bool(own) or not _DEFINITE.isdisjoint(mention.leading) or mention.leading == ["all"]
        return is_definite and "any" not in mention.leading and mention.role not in ("object", "from")

    def _is_a_pronoun(self, mention: _Mention) -> bool:
        several, leading = len(self._object.things), set(mention.leading)
        if mention.role not in ("", "object", "of", "for", "with") or mention.count not in (None, several):
            return False
        if leading & {"it", "this", "that"}:
            return len(leading) == 1 and (several == 1 or mention.role in ("", "with"))
        is_plural = mention.count or leading & {"them", "these", "those"}
        return (
            bool(is_plural) and (several > 1 or "all" not in leading) and leading.isdisjoint({"a", "an", "any", *_ONLY})
        )

    def _spells(self, mention: _Mention, thing: _Thing) -> bool:
        """Whether every word of a mention belongs to this thing."""
        words, line, kinds = mention.words, thing.line, mention.kinds(thing)
        is_labelled = any(root_of(word) in line.label for word in words)
        is_generic = line is self._object and not clauses.THINGS.union(("one",)).isdisjoint(words)
        beside: frozenset[str] = frozenset()
        for at, word in enumerate(words):
            ahead = (thing.values[one].keys for one in words[at + 1 : at + 3] if one in thing.values)
            if word in thing.values:
                beside = thing.values[word].keys
                if word.isdigit() and len(word) < 4 and not is_labelled:
                    return False
            elif word in _SAME:
                if not thing.original:
                    return False
            elif root_of(word) in line.label:
                if word.endswith("s") and word not in self.spellings and len(line.things) == 1:
                    return False
            elif word in _SORTS or word in ("-s", "on-file"):
                if not (kinds or (is_generic and len(words) == 1) or (at and words[at - 1] in _NEW)):
                    return False
            elif word in clauses.FILLERS or (word in clauses.THINGS and is_generic):
                continue
            elif word in ("entire", "whole") or word in self._adjectives or root_of(word) in self._adjectives:
                if not is_labelled or (word in ("entire", "whole") and (line is not self._object or self.lists)):
                    return False
            elif not line.side and line is not self._object and word in self._names:
                if not line.label.intersection(map(root_of, words[at + 1 : at + 2])):
                    return False  # Only in "the lamp parcel" does a thing tell which whole is meant.
            elif root_of(word) not in beside | next(ahead, frozenset()):
                return False
        return bool(kinds - {"hidden"}) or is_labelled or is_generic or (bool(kinds) and mention.role in ("with", "at"))

    def _fits(self, before: _Mention, mention: _Mention, thing: _Thing) -> bool:
        """Whether a thing can have the role that a mention gives it."""
        line, role, kinds = thing.line, mention.role, mention.kinds(thing)
        follows_deed = bool(before.deeds) and not before.words
        if role == "of" and follows_deed:
            role = "object" if any(map(self.offers, before.deeds)) else "for"
        if role == "object" or (mention.deeds and any(map(self.offers, mention.deeds))):
            if self._object.things[0].parts or self._changes:
                return line is self._object and (line.side != "to" or not kinds)
            return line is self._object or line.side in ("sum", "")
        is_continued = any(one.line is line or one.line is line.replaces for one in before.things)
        if kinds == {"hidden"} and not is_continued:
            return False
        is_only_a_label = before.things and not self._has_a_value(before) and not self._is_object(before)
        if kinds and is_only_a_label and not is_continued and before.things[0].line.side not in ("sum", "means"):
            return False
        words = " ".join(mention.words).split()
        if role not in ("", "for") and any(word.removesuffix("s") in clauses.SPANS for word in words):
            return False
        if line.side == "from":
            return role == "from" or self._is_only_named(before, mention, thing)
        if role in ("to", "into", "onto"):
            return line.side in ("to", "means")
        if role == "from":
            return not line.side and not line.has_rival and any(root_of(word) in line.label for word in words)
        if line.has_rival and kinds and not line.side:
            return any(root_of(word) in line.label for word in words)
        return role != "by" and (role != "of" or is_continued or line.side == "sum" or line is self._object)

    def _is_only_named(self, before: _Mention, mention: _Mention, thing: _Thing) -> bool:
        """Whether what is given up is named only to tell which is meant, and not wished for."""
        kinds = mention.kinds(thing)
        if mention.role == "with":
            return kinds == {"id"} and bool(before.things)
        is_kept = any(one.line.replaces is thing.line and "name" in mention.kinds(one) for one in self._things)
        if kinds - {"name", "id"} or (kinds and not is_kept):
            return False
        return not mention.role or (
            mention.role == "for" and (bool(before.deeds) or not (before.role or before.leading))
        )

    def _is_counted_right(self, mention: _Mention) -> bool:
        """Whether its "the", "both" or "only" leaves the things as many as they are."""
        leading, line, found = set(mention.leading), mention.things[0].line, len(mention.things)
        has_value = self._has_a_value(mention)
        if leading & {"it", "them"} or ("any" in leading and line.side != "sum"):
            return False
        if leading & {"a", "an"} and (line is self._object or not has_value):
            return False
        if leading & _ONLY and (line is not self._object or line.side == "to"):
            return False
        if "all" in leading and (found == 1 or not (mention.count or leading & {"these", "those"})):
            return False
        if mention.words[0] == "one" and (found > 1 or len(mention.words) > 1 or not leading & {"this", "that"}):
            return False
        if "-s" in mention.words and found == 1:
            return False
        if mention.count and (mention.count != found or line is not self._object):
            # "Both the pen and the cup" are counted with the rest of the answer.
            return mention.leading[0] == "both" and has_value and len(line.things) == 2
        return has_value or found == 1 or self._is_plural(mention)

    def _is_plural(self, mention: _Mention) -> bool:
        return bool(mention.count) or any(
            word.endswith("s") and word not in self._spellings for word in mention.words[-1:]
        )

    def _is_object(self, mention: _Mention) -> bool:
        return any(one.line is self._object for one in mention.things)

    def _has_a_value(self, mention: _Mention) -> bool:
        return any(mention.kinds(one) or not _SAME.isdisjoint(mention.words) for one in mention.things)


_CHANGING = frozenset(map(root_of, english.CHANGES - {"adjust", "upgrade"}))


def _line(label: str, value: str, records: Iterable[Record]) -> _Line:
    words = set(tokens(label))
    sides: tuple[tuple[_Side, bool], ...] = (
        ("sum", re.match(rf"\W*[{_CURRENCIES}]\d", value) is not None),
        ("to", not words.isdisjoint(_TO)),
        ("from", not words.isdisjoint(_FROM)),
        ("means", not words.isdisjoint(_MEANS)),
    )
    line = _Line(frozenset(map(root_of, filter(is_term, words))), next((side for side, holds in sides if holds), ""))
    members = [_parts(one) for one in value.split(";")]
    # Commas may part things as well as the features of one, and only a record can tell.
    if len(members) == 1 and len(members[0]) > 1 and not any(_holds(one, members[0]) for one in records):
        members = [[part] for whole in members[0] for part in whole.split(" and ")]
    elif (
        len(members) == 1 and " and " in "".join(members[0][:1]) and not any(_holds(one, members[0]) for one in records)
    ):
        members = [[part] for part in members[0][0].split(" and ")]
    line.things = [_Thing(line, place, parts) for place, parts in enumerate(members)]
    return line


def _parts(member: str) -> list[str]:
    parts = (" ".join(tokens(one)).removeprefix("and ").strip(" .") for one in re.split(r", |[()]", member))
    return [part for part in parts if part]


def _holds(record: Record, parts: list[str]) -> bool:
    """Whether a record has the first of these parts, and most of the rest."""
    words = {word for key, value in record.fields for word in tokens(f"{key} {value}")}
    held = [words.issuperset(part.split()) for part in parts]
    return bool(held) and held[0] and 2 * sum(held) > len(held)


def _is_keyed(part: str, key: str, value: str) -> bool:
    """Whether a part is a value after its key, as "size 8" is."""
    return part.endswith(f" {value}") and spaced(tokens(key)).endswith(part.removesuffix(value))


def _spellings_of(part: str, side: _Side) -> list[str]:
    """A part is said whole, since "large" is not "extra large". A figure that counts nothing may stand for it."""
    words = part.split()
    if not _ABSENT.isdisjoint(words):
        return []
    figures = [word for word in words if is_figure(word) and not (word.isdigit() and len(word) < 4)]
    return [part.removesuffix(" yes").removesuffix(" true"), *figures, *(words[-1:] if side == "means" else ())]


def _bare(label: frozenset[str]) -> frozenset[str]:
    return label - set(map(root_of, _TO | _FROM))


def _shapes(line: _Line) -> set[str]:
    words = [word for thing in line.things for part in thing.parts for word in part.split()]
    return {
        "time" if word in clauses.TIMES else shape_of(word)
        for word in words
        if word in clauses.TIMES or (is_figure(word) and len(word) > 3)
    }
