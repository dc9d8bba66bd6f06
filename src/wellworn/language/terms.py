"""What a read-back in prose says, in the detail needed to tell a restatement of it from a change."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, starmap
from typing import NamedTuple

from wellworn.language import clauses, english
from wellworn.language.clauses import spaced, tokens
from wellworn.language.words import LONGEST_TEXT, stem

_GLUE = clauses.DETERMINERS | clauses.PRONOUNS | clauses.PREPOSITIONS
_EMPTY = english.FUNCTION_WORDS | _GLUE | {"please", "going", "get", "tell", "know", "let", "give", "like", "want"}
_TARGETS = ("to", "into", "onto", "for")
_SENTENCE = re.compile(r"(.+?)((?:(?<= )[.?] )+|$)")
_BULLET = re.compile(r"^[ \t]*(?:[-*\u2022]|\d{1,2}[.)])[ \t]+(.*)", re.MULTILINE)
_NOT_OFFERED = re.compile(
    r"\b(?:no|not|never|without|instead of|rather than|otherwise|unless|you (?:can|may|could)(?! confirm))"
    r" (?:(?!but |and i )[^\s,.?()]\S* )*"
)
_OFFER = re.compile(
    r"\b(?:(?:shall|should|can|may) (?:i|we)|(?:i|we) (?:can|will|shall)(?: now| certainly| also)?|will be|ahead and"
    r"|(?:me|us|want|like|wish|going|about|ready|proceed|confirm) to) $"
)
_MAYBE_OFFER = re.compile(r"(?:^|[,.?] |\b(?:and|to|(?:with|confirm)(?: the| this| your| a| an)?) )$")


class Record(NamedTuple):
    """Something that the customer chose or gave."""

    fields: tuple[tuple[str, str], ...]
    """The words of each key and of the keys above it, and its value."""
    original: bool = False
    """Whether it is the one option that an earlier record refers to, and so "the same" as that has."""


class Known(NamedTuple):
    """What a customer may restate besides the read-back. It must not hold a record that the deed leaves alone."""

    words: str = ""
    records: tuple[Record, ...] = ()


def sentences_of(said: str) -> Iterator[tuple[str, bool]]:
    """Each sentence, and whether it has a question mark."""
    return ((found[1], "?" in found[2]) for found in _SENTENCE.finditer(said))


@lru_cache(maxsize=20_000)
def root_of(word: str) -> str:
    """What a verb shares with its noun and its synonyms: "renew" and "renewal", "swap" and "exchange"."""
    root = stem(word)
    if root.isalpha() and len(root) > 6:
        root = stem(root.removesuffix("ment").removesuffix("al"))
    return _SAME_DEEDS.get(root, root)


def is_figure(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))


def is_term(word: str) -> bool:
    return is_figure(word) or (word.isalpha() and word not in _EMPTY)


def shape_of(figure: str) -> str:
    return "$" if not figure[0].isalnum() else re.sub(r"[^\W_]", "0", figure)


_SAME_DEEDS = {stem(word): stem(meaning) for word, meaning in clauses.SAME_DEEDS.items()}
_VERBS = frozenset(map(root_of, english.DEEDS | clauses.CONTRARY_VERBS | set(clauses.SAME_DEEDS)))
_CONTRARY = frozenset(map(root_of, clauses.CONTRARY_VERBS))
_LIGHT = frozenset(map(root_of, clauses.LIGHT_VERBS | {"confirm", "go", "proceed", "continue", "help", "assist"}))
PARTING = _CONTRARY | {root_of("exchange")}
_ANY_DEED = frozenset(map(root_of, clauses.DEED_NOUNS))
_ANY_VERB = _VERBS | _LIGHT


class _Use(NamedTuple):
    """A word where it stands."""

    word: str
    role: str
    """The preposition that governs it, if any."""
    before: str
    after: tuple[str, ...]


def _uses(words: list[str]) -> Iterator[_Use]:
    role = outside = ""
    for at, word in enumerate(words):
        before = words[at - 1] if at else ""
        if word == "(":
            outside = role
        elif word == ")":
            role = outside
        elif word in (".", "?", "and") or (word == "," and role != outside):
            role = outside = ""
        elif word in clauses.PREPOSITIONS:
            # "The return for the lamp" and "the card ending in 12" name no new party.
            if not (word in ("for", "of") and root_of(before) in _VERBS and not role) and before != "ending":
                role = word
        elif is_term(word):
            if before == "to" and _OFFER.search(spaced(words[max(at - 2, 0) : at])):
                role = ""
            yield _Use(word, role, before, tuple(words[at + 1 : at + 3]))


class Terms:
    """A read-back, taken as sentences."""

    def __init__(self, question: str, known: Known) -> None:
        text = _NOT_OFFERED.sub(", ", spaced(tokens(question)))
        self.words = text.split()
        self.uses: dict[str, list[_Use]] = defaultdict(list)
        for use in _uses(self.words):
            self.uses[root_of(use.word)].append(use)
        # Where the read-back speaks of a field, the record's value may be the very one that the deed replaces.
        fields = (field for record in known.records for field in record.fields)
        unspoken = (value for key, value in fields if self.uses.keys().isdisjoint(map(root_of, key.split())))
        self.known = tokens(" ".join([known.words, *unspoken])[:LONGEST_TEXT])
        self.spellings = {*self.words, *self.known}
        self.roots = set(map(root_of, self.spellings))
        self.deeds: set[str] = set()
        self.objects: set[str] = set()
        """What a deed is done to. "Cancel the booking" does not offer to book."""
        self.terms: set[str] = set()
        """The words of the sentences that offer a deed or ask for a yes."""
        self.features: set[str] = set()
        """What the new thing was chosen by, such as its colour. To ask about one is to be choosing still."""
        self.lists = list(filter(None, _bullets(question)))
        for sentence, is_question in sentences_of(text):
            self._learn(sentence.split(), is_question)
        self.left = {
            root_of(word) for found in re.findall(r"\bfrom ((?:[^\s,.?]\S* ){1,6}?)to ", text) for word in found.split()
        }
        """The X of "from X to Y"."""

    def _learn(self, words: list[str], is_question: bool) -> None:
        verbs = [at for at in range(len(words)) if _offers(words, at)]
        self.deeds.update(root_of(words[at]) for at in verbs)
        for at in verbs:
            self.objects.update(map(root_of, _noun_phrase(words, at + 1)))
        if verbs or is_question or "confirm" in words:
            self.terms.update(words)
        if members := _members(words, verbs):
            self.lists.append(members)

    def has(self, word: str) -> bool:
        return root_of(word) in self.roots

    def offers(self, verb: str) -> bool:
        """Whether this verb names the deed, or a part of it."""
        root = root_of(verb)
        if root in self.deeds:
            return True
        if root in _CONTRARY:
            return not self.deeds and (root in self.uses or verb in self.known)
        return root in _VERBS and root in self.roots and root not in self.objects

    def is_named_in(self, phrase: list[str]) -> bool:
        """Whether a phrase without a verb has a term of the read-back itself."""
        return any(root_of(word) in self.uses for word in phrase)

    def is_said_of(self, subject: list[str], phrase: list[str]) -> bool:
        """Whether "`subject` is `phrase`" is what the read-back says. Prose does not show that."""
        return False

    def is_commanded(self, verb: str, phrase: list[str]) -> bool:
        """Whether a verb and what follows it ask for the deed, on its terms."""
        return self._is_the_deed(verb, phrase) and self.is_restated_by(phrase)

    def _is_the_deed(self, verb: str, phrase: list[str]) -> bool:
        head = set(map(root_of, _noun_phrase(phrase, 0)))
        if verb == "confirm":
            return len(phrase) == 2 and not head.isdisjoint(self.deeds)
        if root_of(verb) in PARTING and head & self.uses.keys() and self.objects:
            # "Return the box" is not "return the pen from the box".
            return self.offers(verb) and not head.isdisjoint(self.objects)
        if verb not in clauses.LIGHT_VERBS or root_of(verb) in self.deeds:
            return self.offers(verb) and verb not in clauses.QUALIFIERS and not verb.endswith("ed")
        if phrase in (["it"], ["that"], ["this"], ["them"]):
            return verb in clauses.FINISHING_VERBS
        # "Make it Friday" corrects, and "do that on Friday" delays.
        if not phrase or phrase[0] in clauses.PRONOUNS or not clauses.TIMES.isdisjoint(phrase):
            return False
        return not self.gives_up(phrase, wanted=True)

    def gives_up(self, phrase: list[str], *, wanted: bool) -> bool:
        """Whether a phrase names what the deed does away with, so that to approve of it is not to want the deed.

        If `wanted`, the customer asks to have it.
        """
        head = set(map(root_of, _noun_phrase(phrase, 0)))
        is_deed = not head.isdisjoint(self.deeds | _ANY_DEED)
        return not is_deed and not head.isdisjoint(self.objects) and not self.deeds.isdisjoint(PARTING)

    def is_restated_by(self, phrase: list[str]) -> bool:
        """Whether a phrase holds only the read-back's own terms, each in its own role."""
        if phrase and phrase[-1] in clauses.PREPOSITIONS | {"a", "an", "the", "my", "our", "your"}:
            return False
        if phrase[:1] == ["all"] and phrase[-1] in clauses.DEED_NOUNS:
            phrase = ["the", *phrase[1:]]
        neighbours = zip(["", *phrase], phrase, [*phrase[1:], ""], strict=False)
        return all(starmap(self._allows, neighbours)) and all(map(self._keeps_role, _uses(phrase)))

    def _allows(self, before: str, word: str, after: str) -> bool:
        if word in ("a", "an", "one") and is_term(after):
            return self._counts_of(after) <= {"1", "one"} and (word != "one" or bool(self._counts_of(after)))
        if word == "one":
            return not self.lists and (is_term(before) or before in ("that", "this"))
        if word in clauses.WHOLES:
            return after != "my" and (bool(self.lists) or (word == "both" and len(self.deeds) == 2 and not after))
        if word in clauses.DEED_NOUNS | clauses.THINGS:
            definite = before in (clauses.DETERMINERS | clauses.WHOLES) - {"a", "an"} or is_term(before)
            return definite or after in clauses.FILLERS
        if word in ("entire", "whole"):
            return root_of(after) in self.objects
        if word in ("go", "sent", "be"):
            return (before, word) in (("to", "go"), ("to", "be"), ("be", "sent")) and after in ("to", "back", "sent")
        if word in ("me", "us"):
            return before not in clauses.PREPOSITIONS or (before, "you") in pairwise(self.words)
        if word in _GLUE or word in clauses.FILLERS or word in "()" or (word, after) == ("back", "to"):
            return True
        if not is_term(word) or (word in clauses.QUALIFIERS and not self._has_pair(word, after)):
            return word in ("am", "may") and is_figure(before + after) and word in self.words
        if is_figure(word):
            return True
        if root_of(word) in _CONTRARY:
            return self.offers(word)
        if word in clauses.TIMES:
            return word in self.terms
        more = word[:-1] in self.spellings and word not in self.spellings and word.endswith("s")
        return self.has(word) and not (more and not self.lists and root_of(word) not in self.deeds)

    def _has_pair(self, word: str, after: str) -> bool:
        """Whether a word such as "next" or "first" is part of one of the read-back's terms."""
        return is_term(after) and any(use.after[:1] == (after,) for use in self.uses.get(root_of(word), ()))

    def _counts_of(self, unit: str) -> set[str]:
        root = root_of(unit)
        return {use.before for use in self.uses.get(root, ()) if use.before.isdigit() or use.before == "one"}

    def _keeps_role(self, use: _Use) -> bool:
        root = root_of(use.word)
        theirs = self.uses.get(root, [])
        roles = {one.role for one in theirs}
        if is_figure(use.word) and not self._keeps_figure(use, theirs):
            return False
        if not theirs or use.role in roles or use.word in clauses.DEED_NOUNS | clauses.THINGS | clauses.FILLERS:
            return True
        if use.word in clauses.TIMES and use.role and not {use.role, *roles} <= {"on", "for", "to", ""}:
            return False
        if roles == {"from"}:
            return root not in self.left and use.role not in ("to", "into", "onto")
        if use.role == "from":
            return roles.isdisjoint(_TARGETS)
        return not (use.role in _TARGETS and roles == {""} and root in self.objects and root not in _VERBS)

    def _keeps_figure(self, use: _Use, theirs: list[_Use]) -> bool:
        """Whether a figure is the read-back's, and still counts the same thing."""
        unit = use.after[0] if use.after and (is_term(use.after[0]) or use.after[0] == "am") else ""
        if unit in clauses.DEED_NOUNS | clauses.THINGS and use.word in {str(len(one)) for one in self.lists}:
            return True
        if not theirs:
            rivals = any(is_figure(word) and shape_of(word) == shape_of(use.word) for word in self.words)
            if len(use.word) > 3:
                return use.word in self.spellings and not rivals
            return bool(unit) and not self._counts_of(unit) and (use.word, unit) in pairwise(self.known)
        if len(use.word) > 3 and ":" not in use.word and use.word[0].isalnum():
            return True
        return any(
            (not unit or root_of(unit) in map(root_of, one.after) or not use.word[0].isalnum())
            and (use.before == one.before or not {use.before, one.before} <= clauses.PREPOSITIONS)
            for one in theirs
        )

    def is_whole_in(self, said: list[clauses.Restated]) -> bool:
        """Whether what an answer names, taken together, leaves out nothing listed and pairs nothing anew."""
        if any(one.only for one in said):
            return False  # Prose may list more than can be told.
        restated = [word for one in said for word in one.phrase]
        named = {root_of(word) for word in restated}
        if any(0 < sum(not member.isdisjoint(named) for member in members) < len(members) for members in self.lists):
            return False
        figures = {word for word in restated if is_figure(word) and word in self.uses}
        kinds = {(shape_of(word), self.uses[word][0].role) for word in figures if len(word) > 3 and word[0].isalnum()}
        others = (word for word in self.uses.keys() - figures if is_figure(word))
        if any((shape_of(word), self.uses[word][0].role) in kinds for word in others):
            return False
        is_paired = len(set(map(shape_of, figures))) < len(figures) or (self.lists and set(_TARGETS) & set(restated))
        return not is_paired or self._keeps_order(restated)

    def _keeps_order(self, restated: list[str]) -> bool:
        """Whether the terms that the read-back has once come in its order, so that each keeps its partner."""
        unique = (root for root in dict.fromkeys(map(root_of, restated)) if len(self.uses.get(root, ())) == 1)
        remaining = map(root_of, self.words)
        return all(root in remaining for root in unique if root not in _ANY_VERB)


def _offers(words: list[str], at: int) -> bool:
    """Whether the word here is the verb of a deed that is offered."""
    root = root_of(words[at])
    if not words[at].isalpha() or words[at] in _EMPTY or (root in _LIGHT and root != "send"):
        return False
    before = spaced(words[max(at - 3, 0) : at])
    return bool(_OFFER.search(before) or (root in _VERBS and _MAYBE_OFFER.search(before)))


def _noun_phrase(words: list[str], start: int) -> Iterator[str]:
    """The terms from here to the next preposition or mark, with those in brackets."""
    bracketed = False
    for word in words[start : start + 30]:
        bracketed = word == "(" or (bracketed and word != ")")
        if is_term(word):
            yield word
        elif not bracketed and word not in clauses.DETERMINERS and word != ")":
            return


def _members(words: list[str], verbs: list[int]) -> list[set[str]]:
    """What tells apart the things that a sentence lists."""
    start = verbs[0] + 1 if verbs else 0
    last_and = max((at for at, word in enumerate(words) if word == "and"), default=0)
    breaks, bracketed, in_object = [], False, bool(verbs)
    for at in range(start + 1, len(words) - 1):
        bracketed = words[at] == "(" or (bracketed and words[at] != ")")
        in_object &= bracketed or words[at] not in clauses.PREPOSITIONS
        comma = words[at] == "," and (in_object or at < last_and or words[at + 1] == "the")
        if not bracketed and (words[at] == "and" or comma):
            breaks.append(at)
    members = [{root_of(word) for word in words[start : breaks[0]] if is_term(word)}] if breaks else []
    for at in breaks:
        if at + 1 not in verbs:
            members.append(set(map(root_of, _member(words, at + 1, set(words[start : breaks[0]])))))
        elif all(word[0].isalnum() for word in _noun_phrase(words, at + 2)):
            # A second verb with a sum for its object tells what follows from the deed.
            members.append(set(map(root_of, _noun_phrase(words, at + 2))))
    return _distinct(members)


def _member(words: list[str], start: int, first: set[str]) -> list[str]:
    """One of a list. A preposition that the first has too is its own: "$20 to Ann and $30 to Bo"."""
    head = list(_noun_phrase(words, start))
    for at, word in enumerate(words[start : start + 30], start):
        if word in clauses.PREPOSITIONS and word in first:
            return [*head, *_noun_phrase(words, at + 1)]
        if word in clauses.PREPOSITIONS or word in ("and", ","):
            break
    return head


def _bullets(question: str) -> Iterator[list[set[str]]]:
    """The lines of a list that are alike, and so name things of one kind."""
    alike: dict[frozenset[str], list[set[str]]] = defaultdict(list)
    for line in _BULLET.findall(question):
        if ";" in line:
            members = line.split(":", 1)[-1].split(";")
            yield _distinct([{root_of(word) for word in tokens(one) if is_term(word)} for one in members])
        words = tokens(line)
        shapes = frozenset(shape_of(word) for word in words if is_figure(word) and len(word) > 3)
        if shapes or ":" not in line:
            alike[shapes].append({root_of(word) for word in words if is_term(word)})
    yield from map(_distinct, alike.values())


def _distinct(members: list[set[str]]) -> list[set[str]]:
    counts = Counter(root for member in members for root in member)
    own = ({root for root in member if counts[root] == 1 and root not in _ANY_VERB} for member in members)
    found = [member for member in own if member]
    return found if len(found) > 1 else []
