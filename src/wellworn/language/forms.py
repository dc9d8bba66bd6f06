"""A read-back that is a form, with one `- Label: value` to a line, and the phrases that restate it.

A phrase is cut at its prepositions into mentions. Each must be made wholly of the words of one thing on one line, and
stand in a role which that line can have. So "to the red one" restates a new thing, and changes the deed if only the
old one is red.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from wellworn.language import clauses, english
from wellworn.language.clauses import spaced, tokens
from wellworn.language.english import word_set
from wellworn.language.form_lines import CURRENCIES, MORE, NEW, Layout, Line, Side, Thing, spellings_of
from wellworn.language.terms import PARTING, Known, Terms, is_figure, is_term, root_of

_MOST_PARTS = 100
_LONGEST_PART = 8
_LINE = re.compile(r"[ \t]*[-*\u2022][ \t]+([^:\d]{1,60}):(.*\w.*)")
_INTO = word_set("into onto to")
_ONLY = word_set("just only")
_SAME = word_set("original same")
_DEFINITE = clauses.DETERMINERS - {"a", "an"}
_COUNTS = frozenset({"both", *map(str, range(2, 13))})
_CHANGING = frozenset(map(root_of, english.CHANGES - {"adjust", "upgrade"}))
_LEADING = clauses.DETERMINERS | _ONLY | word_set("all any both")
_SORTS = word_set("account configuration model one option type variant version")
"""Nouns that add nothing to the value before them: "the red version"."""
_A_COUNT = re.compile(r"(?:quantity |qty |x ?)?\d{1,3}$")
_MOVED = "(?:sent|processed|issued|applied|paid|credited)"
_REWORDINGS = tuple(
    (re.compile(rf"(?<!\S)(?:{source})"), plain)
    for source, plain in (
        (rf"(?:(?:to|will|should) be|being|is|gets) (?=\w+ed |{_MOVED} )", ""),
        (rf"(?:(?:(?:to|will|should) go|goes|going|{_MOVED}) )?(?:back )?(?=(?:to|on|onto|via|with) )", ""),
        (r"(?:that ends|ending) (?:in |with )?(?=\d)|priced (?=at )|^sending |(?<=to )have ", ""),
        (r"(all|both|\d) of (?=th)", r"\1 "),
        (r"the (?:(?:listed|above) (\w+)|(\w+) (?:(?:you )?listed(?: above)?|above)) ", r"those \1\2 "),
        (r"(?:to cover|to pay for|due to) ", "for "),
        (r"(?:that|which) has ", "with "),
        (r"on file ", "on-file "),
    )
)
"""They leave of a phrase only its mentions and the prepositions between them."""


@dataclass
class _Mention:
    """A noun phrase."""

    role: str
    """Its preposition, or "object" after the deed."""
    leading: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    """A value of several words counts as one."""
    deeds: list[str] = field(default_factory=list)
    things: list[Thing] = field(default_factory=list)
    """What it may stand for."""

    def kinds(self, thing: Thing) -> set[str]:
        return {thing.values[word].kind for word in self.words if word in thing.values}

    @property
    def side(self) -> Side:
        return self.things[0].line.side if self.things else ""

    @property
    def count(self) -> int | None:
        return next((2 if word == "both" else int(word) for word in self.leading if word in _COUNTS), None)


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
    """The `frame` is the text around the lines, which names the deed."""

    def __init__(self, question: str, known: Known, frame: Terms, lines: dict[str, str]) -> None:
        super().__init__(question, known)
        # "Proceed with this return?" does not say of what, and the name of the write does.
        self.deeds, self.objects = frame.deeds, frame.objects or set(map(root_of, tokens(known.words)[-1:]))
        self._adjectives = {word for word in tokens(known.words) if is_term(word)} | frame.objects
        layout = Layout(lines, self.objects, known.records)
        self._lines, self._object, self._things = layout.lines, layout.object, layout.things
        self._spellings = {spelling for thing in self._things for spelling in thing.values}
        self._names = {word for one in self._object.things for word, it in one.values.items() if it.kind == "name"}
        self._changes = any(not one.label.isdisjoint(NEW) for one in self._lines)
        sums = (part for one in self._things if one.line.side == "sum" for part in one.parts)
        self._gives_back = any(map(self.offers, clauses.RIDDING_VERBS)) or any(one.endswith(" less") for one in sums)
        self._sides = set(self._verbs_of_means())
        shown = [one for thing in self._things for one in thing.values.values() if one.kind == "shown"]
        self.features = {key for one in shown for key in one.keys} if self._changes else set()
        self._has_counts = any(_A_COUNT.match(part) for thing in self._things for part in thing.parts)
        self.lists = [[set(one.parts) for one in line.things] for line in self._lines if len(line.things) > 1]

    def _verbs_of_means(self) -> Iterator[str]:
        """The verbs that are alike to the one in a label such as "Payment method", if they go the way of the deed."""
        for line in (one for one in self._lines if one.side == "means"):
            for group in (one for one in english.ALIKE_DEEDS if line.label & one):
                verbs = group - clauses.LIGHT_VERBS - set(clauses.SAME_DEEDS)
                yield from map(root_of, verbs - clauses.CHARGES if self._gives_back else verbs & clauses.CHARGES)

    def offers(self, verb: str) -> bool:
        return root_of(verb) in self.deeds or (self._changes and root_of(verb) in _CHANGING)

    def is_named_in(self, phrase: list[str]) -> bool:
        """A label alone names nothing: in "pick-up: Paris" it would be parted from its value."""
        mentions = self._read(phrase) or []
        return any(
            one.deeds or one.count or self._is_object(one) or self._has_a_value(one) or one.side == "sum"
            for one in mentions
        )

    def is_said_of(self, subject: list[str], phrase: list[str]) -> bool:
        first, second = (self._read(one) or [_Mention("")] for one in (subject, phrase))
        lines = {one.line for mention in (first[0], second[0]) for one in mention.things}
        return len(lines) == 1 and bool(first[0].things and second[0].things) and first[0].side != "from"

    def is_commanded(self, verb: str, phrase: list[str]) -> bool:
        if root_of(verb) == root_of("change") and phrase in ([], ["that"], ["this"]):
            return False  # It may be the form that is to change.
        if self.offers(verb) or root_of(verb) in self._sides:
            return not verb.endswith("ed") and self._read([verb, *phrase], led=True) is not None
        if verb in ("put", "send") and phrase[:1] == ["it"] and self._gives_back and not self._changes:
            return [one.side for one in self._read(phrase[1:]) or ()] == ["means"]
        return super().is_commanded(verb, phrase)

    def gives_up(self, phrase: list[str], *, wanted: bool) -> bool:
        head, *rest = self._read(phrase) or [_Mention("")]
        if head.deeds or any(one.role == "for" and any(map(self.offers, one.deeds)) for one in rest):
            return False
        if head.side == "sum":
            return wanted and not self._gives_back
        if head.words in ([], ["one"]):
            return wanted and bool(head.leading) and not self.deeds.isdisjoint(PARTING)
        return (self._is_object(head) and not self.deeds.isdisjoint(PARTING)) or any(
            one.line.is_replaced for one in head.things
        )

    def is_restated_by(self, phrase: list[str]) -> bool:
        return self._read(phrase) is not None

    def is_whole_in(self, said: list[clauses.Restated]) -> bool:
        """An "only" leaves out whatever the rest of its sentence does not name."""
        found: list[tuple[clauses.Restated, _Mention]] = []
        for one in said:
            led = self.offers(one.verb) or root_of(one.verb) in self._sides
            mentions = self._read([one.verb, *one.phrase] if led else list(one.phrase), led=led)
            if mentions is None:
                return False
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
        named: dict[Line, set[int]] = {}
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
            not said.isdisjoint(spellings_of(part, "to"))
            for thing in self._things
            for part in thing.parts
            if thing.line.side == "to"
            and not any(part in old.parts for old in (thing.line.replaces.things if thing.line.replaces else ()))
        ]
        return all(told) or not any(told)

    def _read(self, phrase: list[str], *, led: bool = False) -> list[_Mention] | None:
        """The mentions of a phrase, if each restates something in its role. If `led`, it starts with its verb."""
        if led and root_of(phrase[0]) in self._sides and phrase[1:] in (["process"], ["request"]):
            phrase = phrase[:1]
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
        return mentions if self._goes_the_same_way(phrase, mentions) else None

    def _goes_the_same_way(self, phrase: list[str], mentions: list[_Mention]) -> bool:
        """Whether what a phrase sends somewhere is what the deed sends there."""
        has_side_verb = any(root_of(word) in self._sides for one in mentions for word in one.deeds)
        has_sum = any(word == "difference" or word[0] in CURRENCIES for word in phrase)
        if not {"back", "credited"}.isdisjoint(phrase) and not self._gives_back:
            return False
        if not self._changes or not mentions:
            return True
        is_priced = any(one.side != "sum" and word[0] in CURRENCIES for one in mentions for word in one.words)
        if is_priced and (has_side_verb or any(one.side == "means" for one in mentions)):
            return False  # What is paid is the difference, and not the price of either thing.
        is_definite = any(root_of(word) in self._sides and before == "the" for before, word in pairwise(phrase))
        names_a_thing = any(one.side == "from" for one in mentions)
        if has_side_verb and self._gives_back and not has_sum and (names_a_thing or not is_definite):
            return False  # It may be asked for instead of the change.
        if mentions[-1].role == "with" and mentions[-1].side == "from" and phrase[-1] != ")":
            return False
        return has_side_verb or has_sum or not any(one.side == "means" and one.role in _INTO for one in mentions)

    def _is_a_pair(self, old: _Mention, new: _Mention) -> bool:
        pairs = (zip(one.replaces.things, one.things, strict=False) for one in self._lines if one.replaces)
        return any("name" in old.kinds(was) and "shown" in new.kinds(now) for some in pairs for was, now in some)

    def _words(self, phrase: list[str]) -> Iterator[str]:
        text = spaced(phrase)
        for wording, plain in _REWORDINGS:
            text = wording.sub(plain, text)
        words = text.split()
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
        is_open = mention.role == "to" and not mention.leading and root_of(mention.deeds[0]) == root_of("change")
        if is_open or any(word.endswith("ed") for word in mention.deeds[1:]):
            return False
        if mention.count not in (None, several) or (several == 1 and any(word.endswith("s") for word in own)):
            return False
        if not _ONLY.isdisjoint(mention.leading) and not mention.words:
            return False
        is_definite = bool(own) or not _DEFINITE.isdisjoint(mention.leading) or mention.leading == ["all"]
        is_any = "any" in mention.leading and any(root_of(word) not in self._sides for word in mention.deeds)
        return is_definite and not is_any and mention.role not in ("object", "from")

    def _is_a_pronoun(self, mention: _Mention) -> bool:
        several, leading = len(self._object.things), set(mention.leading)
        if mention.role not in ("", "object", "of", "for", "with") or mention.count not in (None, several):
            return False
        if leading & {"it", "this", "that"}:
            return len(leading) == 1 and (several == 1 or mention.role in ("", "with"))
        is_plural = mention.count or leading & {"them", "these", "those"}
        # One pair of shears is "them" too.
        sounds_plural = self._has_counts or all(name.endswith("s") for name in self._names)
        may_be = several > 1 or (sounds_plural and "all" not in leading)
        return bool(is_plural) and may_be and leading.isdisjoint({"a", "an", "any", *_ONLY})

    def _spells(self, mention: _Mention, thing: Thing) -> bool:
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
            elif word in ("current", "old") and line.is_replaced:
                if mention.role not in ("object", "of"):
                    return False
            elif word in _SAME:
                if not thing.original:
                    return False
            elif root_of(word) in line.label:
                if word.endswith("s") and word not in self.spellings and len(line.things) == 1:
                    return False
            elif word in _SORTS or word in ("-s", "on-file"):
                if not (kinds or (is_generic and word == "one" and not at) or (at and words[at - 1] in NEW)):
                    return False
            elif root_of(word) in MORE and line.side == "sum" and mention.deeds and not self._gives_back:
                is_labelled = True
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

    def _fits(self, before: _Mention, mention: _Mention, thing: Thing) -> bool:
        """Whether a thing can have the role that a mention gives it."""
        line, role, kinds = thing.line, mention.role, mention.kinds(thing)
        follows_deed = bool(before.deeds) and not before.words
        if role == "of" and follows_deed:
            is_in_whole = self.deeds.isdisjoint(PARTING) and line is not self._object and not line.side
            role = "object" if any(map(self.offers, before.deeds)) and not is_in_whole else "for"
        if role == "object" or (mention.deeds and any(map(self.offers, mention.deeds))):
            if self._object.things[0].parts or self._changes:
                return line is self._object and (line.side != "to" or not kinds)
            return line is self._object or line.side in ("sum", "")
        if follows_deed and not role and not line.side and line is not self._object and self._object.things[0].parts:
            return False  # "Refund the parcel" asks for more than some things in it.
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
        if line.side == "to" and role in ("at", "in", "on") and before.side != "to":
            return False  # "Move it on Friday" may say when to do it.
        if role in _INTO:
            return line.side in ("to", "means")
        if role == "from":
            return not line.side and not line.has_rival and any(root_of(word) in line.label for word in words)
        if line.has_rival and kinds and not line.side:
            return any(root_of(word) in line.label for word in words)
        return role != "by" and (role != "of" or is_continued or line.side == "sum" or line is self._object)

    def _is_only_named(self, before: _Mention, mention: _Mention, thing: Thing) -> bool:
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
        if mention.words[0] == "one" and (found > 1 or self._has_counts or not leading & {"this", "that", "the"}):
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
