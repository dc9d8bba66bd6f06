"""Whether a user has agreed to what was read back, with nothing changed and nothing held back.

An answer is a yes only if every clause of it is recognised: as assent, as courtesy, as a restatement of the read-back,
or as a question about something else. What is not recognised is never a yes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise, starmap
from operator import attrgetter
from typing import Literal, NamedTuple

from wellworn.language import clauses, english
from wellworn.language.clauses import spaced, tokens
from wellworn.language.words import LONGEST_TEXT, Text, stem, stems, text_of

Answer = Literal["yes", "yes and more", "no", "other"]

_MOST_CLAUSES = 80
_GLUE = clauses.DETERMINERS | clauses.PRONOUNS | clauses.PREPOSITIONS
_EMPTY = english.FUNCTION_WORDS | _GLUE | {"please", "going", "get", "tell", "know", "let", "give", "like", "want"}
_TARGETS = ("to", "into", "onto", "for")
_TILL = ("before", "until", "longer")
_SENTENCE = re.compile(r"(.+?)((?:(?<= )[.?] )+|$)")
_HESITATION = re.compile(r"(?:\.\.|\u2026|:-?[(/])\s*$")
_SARCASM = re.compile(r"\bjust (?:brilliant|fantastic|great|lovely|super|terrific|wonderful) ")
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


@lru_cache(maxsize=4096)
def read_answer(answer: str, question: str = "", known: str = "") -> Answer:
    """What `answer` says to the read-back `question`.

    `known` is further text that the customer may restate without changing anything. It is trusted, so it must not hold
    a value that the deed replaces, nor a record that the deed leaves alone.
    """
    if len(answer) > LONGEST_TEXT:
        return "other"
    said = spaced(tokens(answer)).lstrip(". ")
    reading = _Reading(_read_back(question[-LONGEST_TEXT:], known[:LONGEST_TEXT]))
    in_doubt = _HESITATION.search(answer.rstrip()[-3:]) or (_SARCASM.search(said) and "yes" not in said.split())
    if reading.follows(said) and reading.agrees() and not in_doubt:
        return "yes and more" if "aside" in reading.kinds else "yes"
    return "no" if _refuses(said, reading.asked) else "other"


def is_yes(answer: str, question: str = "", known: str = "") -> bool:
    """Whether `answer` agrees to the deed as it was read back, whatever else it asks."""
    return read_answer(answer, question, known) in ("yes", "yes and more")


@lru_cache(maxsize=4096)
def leaves_open(text: str, question: str = "", known: str = "") -> bool:
    """Whether a message holds a question or a further request, beyond answering `question`. In doubt, it does."""
    answer = read_answer(text, question, known)
    if answer in ("yes", "yes and more") or len(text) > LONGEST_TEXT:
        return answer != "yes"
    asked = _read_back(question[-LONGEST_TEXT:], known[:LONGEST_TEXT])
    answered = False
    for sentence, is_question in _sentences(spaced(tokens(text))):
        wished = False
        for part in re.split(r"(?<= )(?:,|and|but) ", sentence):
            clause = _after_formulas(part)
            first = clause.partition(" ")[0]
            wish = clauses.WISH.match(clause)
            verb = (wish["verb"] or "").strip() if wish else first if first in _REQUEST_VERBS else None
            if _holds(clause, clauses.ADDITION) or _holds(clause[wish.end() if wish else 0 :], clauses.INTERROGATIVE):
                return True
            if verb is not None and not _only_answers(verb, clause, asked, answered):
                return True
            wished |= wish is not None
            answered |= any(_is_term(word) and word != "no" for word in clause.split())
        if is_question and not wished:
            return True
    return False


def _only_answers(verb: str, clause: str, asked: "_ReadBack", answered: bool) -> bool:
    """Whether a request is the answer itself, or repeats what was asked. Only the first thing said is the answer."""
    if verb and verb not in clauses.CHOOSING_VERBS and _is_term(verb) and not asked.has(verb):
        return False
    return not answered or all(asked.has(word) for word in clause.split() if _is_term(word) and word != verb)


def _after_formulas(clause: str) -> str:
    """A clause without the assent and courtesy that it starts with."""
    at = 0
    for _ in range(_MOST_CLAUSES):
        found = _formula_at(clause, at)
        if found is None or (
            clause[at : found.end] == "please " and found.end < len(clause) and _leads_request(clause, at)
        ):
            break
        at = found.end
    return clause[at:]


def _leads_request(clause: str, at: int) -> bool:
    """Whether the "please" that stands here leads a request of its own."""
    after = at + len("please ")
    return _formula_at(clause, after) is None and not clauses.WISH.match(clause, after)


def _holds(said: str, formula: re.Pattern[str]) -> bool:
    return any(formula.match(said, word.start()) for word in re.finditer(r"\S+", said))


def _refuses(said: str, asked: "_ReadBack") -> bool:
    refusal = clauses.REFUSAL.match(said)
    if refusal is None or said.startswith("? ", refusal.end()):
        return False
    if "cancel" in refusal[0].split() and asked.offers("cancel"):
        return False
    return not _GOES_AHEAD.search(said[refusal.end() - 1 :])


def _sentences(said: str) -> Iterator[tuple[str, bool]]:
    """Each sentence, and whether it has a question mark."""
    return ((found[1], "?" in found[2]) for found in _SENTENCE.finditer(said))


@lru_cache(maxsize=20_000)
def _root(word: str) -> str:
    """What a verb shares with its noun and its synonyms: "renew" and "renewal", "swap" and "exchange"."""
    root = stem(word)
    if root.isalpha() and len(root) > 6:
        root = stem(root.removesuffix("ment").removesuffix("al"))
    return _SAME_DEEDS.get(root, root)


def _is_figure(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))


def _is_term(word: str) -> bool:
    return _is_figure(word) or (word.isalpha() and word not in _EMPTY)


def _shape(figure: str) -> str:
    return "$" if not figure[0].isalnum() else re.sub(r"[^\W_]", "0", figure)


_SAME_DEEDS = {stem(word): stem(meaning) for word, meaning in clauses.SAME_DEEDS.items()}
_VERBS = frozenset(map(_root, english.DEEDS | clauses.CONTRARY_VERBS | set(clauses.SAME_DEEDS)))
_CONTRARY = frozenset(map(_root, clauses.CONTRARY_VERBS))
_LIGHT = frozenset(map(_root, clauses.LIGHT_VERBS | {"confirm", "go", "proceed", "continue", "help", "assist"}))
_PARTING = _CONTRARY | {_root("exchange")}
_ANY_DEED = frozenset(map(_root, clauses.DEED_NOUNS))
_ANY_VERB = _VERBS | _LIGHT
_REQUEST_VERBS = english.DEEDS | clauses.REQUEST_VERBS | clauses.CHOOSING_VERBS | set(clauses.SAME_DEEDS)
_GOES_AHEAD = re.compile(r"(?:[,.] |^ )(?:please |just )?(?:yes|go ahead|proceed|do it) (?:[,.] |please |thanks |$)")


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
            if not (word in ("for", "of") and _root(before) in _VERBS and not role) and before != "ending":
                role = word
        elif _is_term(word):
            if before == "to" and _OFFER.search(spaced(words[max(at - 2, 0) : at])):
                role = ""
            yield _Use(word, role, before, tuple(words[at + 1 : at + 3]))


class _ReadBack:
    """What a read-back says, in the detail needed to tell a restatement from a change."""

    def __init__(self, question: str, known: str) -> None:
        text = _NOT_OFFERED.sub(", ", spaced(tokens(question)))
        self.words = text.split()
        self.uses: dict[str, list[_Use]] = defaultdict(list)
        for use in _uses(self.words):
            self.uses[_root(use.word)].append(use)
        self.known = tokens(known)
        self.spellings = {*self.words, *self.known}
        self.roots = set(map(_root, self.spellings))
        self.deeds: set[str] = set()
        self.objects: set[str] = set()
        """What a deed is done to. "Cancel the booking" does not offer to book."""
        self.terms: set[str] = set()
        """The words of the sentences that offer a deed or ask for a yes."""
        self.lists = list(_bullets(question))
        for sentence, is_question in _sentences(text):
            self._learn(sentence.split(), is_question)
        self.left = {
            _root(word) for found in re.findall(r"\bfrom ((?:[^\s,.?]\S* ){1,6}?)to ", text) for word in found.split()
        }
        """The X of "from X to Y"."""

    def _learn(self, words: list[str], is_question: bool) -> None:
        verbs = [at for at in range(len(words)) if _offers(words, at)]
        self.deeds.update(_root(words[at]) for at in verbs)
        for at in verbs:
            self.objects.update(map(_root, _noun_phrase(words, at + 1)))
        if verbs or is_question or "confirm" in words:
            self.terms.update(words)
        if members := _members(words, verbs):
            self.lists.append(members)

    def has(self, word: str) -> bool:
        return _root(word) in self.roots

    def offers(self, verb: str) -> bool:
        """Whether this verb names the deed, or a part of it."""
        root = _root(verb)
        if root in self.deeds:
            return True
        if root in _CONTRARY:
            return not self.deeds and (root in self.uses or verb in self.known)
        return root in _VERBS and root in self.roots and root not in self.objects

    def gives_up(self, phrase: list[str]) -> bool:
        """Whether a phrase names what the deed does away with, so that to want it is not to want the deed."""
        head = set(map(_root, _noun_phrase(phrase, 0)))
        is_deed = not head.isdisjoint(self.deeds | _ANY_DEED)
        return not is_deed and not head.isdisjoint(self.objects) and not self.deeds.isdisjoint(_PARTING)

    def is_restated_by(self, phrase: list[str]) -> bool:
        """Whether a phrase holds only the read-back's own terms, each in its own role."""
        if phrase and phrase[-1] in clauses.PREPOSITIONS | {"a", "an", "the", "my", "our", "your"}:
            return False
        if phrase[:1] == ["all"] and phrase[-1] in clauses.DEED_NOUNS:
            phrase = ["the", *phrase[1:]]
        neighbours = zip(["", *phrase], phrase, [*phrase[1:], ""], strict=False)
        return all(starmap(self._allows, neighbours)) and all(map(self._keeps_role, _uses(phrase)))

    def _allows(self, before: str, word: str, after: str) -> bool:
        if word in ("a", "an", "one") and _is_term(after):
            return self._counts_of(after) <= {"1", "one"} and (word != "one" or bool(self._counts_of(after)))
        if word == "one":
            return not self.lists and (_is_term(before) or before in ("that", "this"))
        if word in clauses.WHOLES:
            return after != "my" and (bool(self.lists) or (word == "both" and len(self.deeds) == 2 and not after))
        if word in clauses.DEED_NOUNS | clauses.THINGS:
            definite = before in (clauses.DETERMINERS | clauses.WHOLES) - {"a", "an"} or _is_term(before)
            return definite or after in clauses.FILLERS
        if word in ("entire", "whole"):
            return _root(after) in self.objects
        if word in ("go", "sent", "be"):
            return (before, word) in (("to", "go"), ("to", "be"), ("be", "sent")) and after in ("to", "back", "sent")
        if word in ("me", "us"):
            return before not in clauses.PREPOSITIONS or (before, "you") in pairwise(self.words)
        if word in _GLUE or word in clauses.FILLERS or word in "()" or (word, after) == ("back", "to"):
            return True
        if not _is_term(word) or (word in clauses.QUALIFIERS and not self._has_pair(word, after)):
            return word in ("am", "may") and _is_figure(before + after) and word in self.words
        if _is_figure(word):
            return True
        if _root(word) in _CONTRARY:
            return self.offers(word)
        if word in clauses.TIMES:
            return word in self.terms
        more = word[:-1] in self.spellings and word not in self.spellings and word.endswith("s")
        return self.has(word) and not (more and not self.lists and _root(word) not in self.deeds)

    def _has_pair(self, word: str, after: str) -> bool:
        """Whether a word such as "next" or "first" is part of one of the read-back's terms."""
        return _is_term(after) and any(use.after[:1] == (after,) for use in self.uses.get(_root(word), ()))

    def _counts_of(self, unit: str) -> set[str]:
        root = _root(unit)
        return {use.before for use in self.uses.get(root, ()) if use.before.isdigit() or use.before == "one"}

    def _keeps_role(self, use: _Use) -> bool:
        root = _root(use.word)
        theirs = self.uses.get(root, [])
        roles = {one.role for one in theirs}
        if _is_figure(use.word) and not self._keeps_figure(use, theirs):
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
        unit = use.after[0] if use.after and (_is_term(use.after[0]) or use.after[0] == "am") else ""
        if unit in clauses.DEED_NOUNS | clauses.THINGS and use.word in {str(len(one)) for one in self.lists}:
            return True
        if not theirs:
            rivals = any(_is_figure(word) and _shape(word) == _shape(use.word) for word in self.words)
            if len(use.word) > 3:
                return use.word in self.spellings and not rivals
            return bool(unit) and not self._counts_of(unit) and (use.word, unit) in pairwise(self.known)
        if len(use.word) > 3 and ":" not in use.word and use.word[0].isalnum():
            return True
        return any(
            (not unit or _root(unit) in map(_root, one.after) or not use.word[0].isalnum())
            and (use.before == one.before or not {use.before, one.before} <= clauses.PREPOSITIONS)
            for one in theirs
        )

    def is_whole_in(self, restated: list[str]) -> bool:
        """Whether what an answer names, taken together, leaves out nothing listed and pairs nothing anew."""
        named = {_root(word) for word in restated}
        if any(0 < sum(not member.isdisjoint(named) for member in members) < len(members) for members in self.lists):
            return False
        figures = {word for word in restated if _is_figure(word) and word in self.uses}
        kinds = {(_shape(word), self.uses[word][0].role) for word in figures if len(word) > 3 and word[0].isalnum()}
        others = (word for word in self.uses.keys() - figures if _is_figure(word))
        if any((_shape(word), self.uses[word][0].role) in kinds for word in others):
            return False
        is_paired = len(set(map(_shape, figures))) < len(figures) or (self.lists and set(_TARGETS) & set(restated))
        return not is_paired or self._keeps_order(restated)

    def _keeps_order(self, restated: list[str]) -> bool:
        """Whether the terms that the read-back has once come in its order, so that each keeps its partner."""
        unique = (root for root in dict.fromkeys(map(_root, restated)) if len(self.uses.get(root, ())) == 1)
        remaining = map(_root, self.words)
        return all(root in remaining for root in unique if root not in _ANY_VERB)


_read_back = lru_cache(maxsize=128)(_ReadBack)


def _offers(words: list[str], at: int) -> bool:
    """Whether the word here is the verb of a deed that is offered."""
    root = _root(words[at])
    if not words[at].isalpha() or words[at] in _EMPTY or (root in _LIGHT and root != "send"):
        return False
    before = spaced(words[max(at - 3, 0) : at])
    return bool(_OFFER.search(before) or (root in _VERBS and _MAYBE_OFFER.search(before)))


def _noun_phrase(words: list[str], start: int) -> Iterator[str]:
    """The terms from here to the next preposition or mark, with those in brackets."""
    bracketed = False
    for word in words[start : start + 30]:
        bracketed = word == "(" or (bracketed and word != ")")
        if _is_term(word):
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
    members = [{_root(word) for word in words[start : breaks[0]] if _is_term(word)}] if breaks else []
    for at in breaks:
        if at + 1 not in verbs:
            members.append(set(map(_root, _member(words, at + 1, set(words[start : breaks[0]])))))
        elif all(word[0].isalnum() for word in _noun_phrase(words, at + 2)):
            # A second verb with a sum for its object tells what follows from the deed.
            members.append(set(map(_root, _noun_phrase(words, at + 2))))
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
        words = tokens(line)
        shapes = frozenset(_shape(word) for word in words if _is_figure(word) and len(word) > 3)
        if shapes or ":" not in line:
            alike[shapes].append({_root(word) for word in words if _is_term(word)})
    return filter(None, map(_distinct, alike.values()))


def _distinct(members: list[set[str]]) -> list[set[str]]:
    counts = Counter(root for member in members for root in member)
    own = ({root for root in member if counts[root] == 1 and root not in _ANY_VERB} for member in members)
    found = [member for member in own if member]
    return found if len(found) > 1 else []


class _Clause(NamedTuple):
    end: int
    kind: clauses.Kind | Literal["restatement", "aside"]
    restated: tuple[str, ...] = ()


def _longest(found: Iterable[_Clause]) -> _Clause | None:
    return max(found, key=attrgetter("end"), default=None)


def _formula_at(sentence: str, at: int) -> _Clause | None:
    if sentence.startswith(", ", at):
        return _Clause(at + 2, "link")
    return _longest(
        _Clause(one.end(), kind) for kind, formula in clauses.FORMULAS if (one := formula.match(sentence, at))
    )


def _is_imperative(phrase: list[str]) -> bool:
    """Whether a phrase starts with a verb. "Post 1234" is a thing, and "post it" is not."""
    second = "".join(phrase[1:2])
    has_object = _is_term(phrase[0]) and second in clauses.DETERMINERS | clauses.PRONOUNS
    return has_object or (phrase[0] in _REQUEST_VERBS and not _is_figure(second))


@dataclass
class _Reading:
    """An answer, taken clause by clause. At each place the longest clause wins."""

    asked: _ReadBack
    kinds: list[str] = field(default_factory=list)
    restated: list[str] = field(default_factory=list)

    def follows(self, said: str) -> bool:
        """Whether every clause is recognised."""
        for sentence, is_question in _sentences(said):
            at, asking = 0, False
            while at < len(sentence):
                clause = _longest(self._clauses_at(sentence, at, asking))
                if clause is None or len(self.kinds) == _MOST_CLAUSES:
                    return False
                self.kinds.append(clause.kind)
                self.restated += clause.restated
                at, asking = clause.end, asking or clause.kind == "aside"
            if is_question and not asking and not _holds(sentence, clauses.POLITE_REQUEST):
                return False
        return True

    def agrees(self) -> bool:
        """Whether the clauses add up to a yes. A mere "okay" is one only if nothing suggests that it puts off."""
        kinds = set(self.kinds)
        agreed = "yes" in kinds or ("okay" in kinds and kinds.isdisjoint(("content", "aside")))
        return agreed and self.asked.is_whole_in(self.restated)

    def _clauses_at(self, sentence: str, at: int, asking: bool) -> Iterator[_Clause]:
        if formula := _formula_at(sentence, at):
            yield formula
            if formula.end == len(sentence) or sentence[at] == ",":
                return
        # After a question, "and the blue one" is a part of it.
        if not asking:
            yield from self._restatements(sentence, at)
            yield from self._remarks(sentence, at)
        yield from self._asides(sentence, at, asking)

    def _restatements(self, sentence: str, at: int) -> Iterator[_Clause]:
        asked = self.asked
        if found := clauses.AGREES_TO.match(sentence, at):
            phrase = found["phrase"].split()
            if asked.is_restated_by(phrase) and not asked.gives_up(phrase):
                yield _Clause(found.end(), "yes", tuple(phrase))
        if found := clauses.COMMANDS.match(sentence, at):
            verb, phrase = found["verb"].strip(), (found["phrase"] or "").split()
            if self._is_the_deed(verb, phrase) and asked.is_restated_by(phrase):
                # With terms and no yes, a command is how people correct a read-back.
                by_name = len(phrase) == 2 and phrase[0] in ("the", "my") and _root(phrase[1]) in asked.objects
                bare = _root(verb) in asked.deeds and (by_name or phrase in (["it"], ["them"]))
                yield _Clause(found.end(), "yes" if bare or "go ahead" in found[0] else "restatement", tuple(phrase))
        stands_alone = at == 0 or sentence.endswith((", ", "and ", "yes ", "yeah ", "okay "), 0, at)
        if (found := clauses.NAMES.match(sentence, at)) and (stands_alone or found["lead"]):
            phrase = found["phrase"].split()
            anchored = any(_root(word) in asked.uses or (found["lead"] and asked.has(word)) for word in phrase)
            is_other_deed = _is_imperative(phrase) or ((found["wish"] or found["praise"]) and asked.gives_up(phrase))
            if anchored and not is_other_deed and asked.is_restated_by(phrase):
                yield _Clause(found.end(), "content" if found["praise"] else "restatement", tuple(phrase))

    def _is_the_deed(self, verb: str, phrase: list[str]) -> bool:
        head = set(map(_root, _noun_phrase(phrase, 0)))
        if verb == "confirm":
            return len(phrase) == 2 and not head.isdisjoint(self.asked.deeds)
        if _root(verb) in _PARTING and head & self.asked.uses.keys() and self.asked.objects:
            # "Return the box" is not "return the pen from the box".
            return self.asked.offers(verb) and not head.isdisjoint(self.asked.objects)
        if verb not in clauses.LIGHT_VERBS or _root(verb) in self.asked.deeds:
            return self.asked.offers(verb) and verb not in clauses.QUALIFIERS and not verb.endswith("ed")
        if phrase in (["it"], ["that"], ["this"], ["them"]):
            return verb in clauses.FINISHING_VERBS
        # "Make it Friday" corrects, and "do that on Friday" delays.
        if not phrase or phrase[0] in clauses.PRONOUNS or not clauses.TIMES.isdisjoint(phrase):
            return False
        return not self.asked.gives_up(phrase)

    def _remarks(self, sentence: str, at: int) -> Iterator[_Clause]:
        """Why the deed is wanted, and that nothing is missing from it."""
        asked = self.asked
        if (
            (found := clauses.NOTHING_ELSE.match(sentence, at))
            and (not found["verb"] or asked.offers(found["verb"].strip()))
            and asked.is_restated_by((found["phrase"] or "").split())
            and not (asked.lists and re.search("only (item|thing|one) ", found[0]))
        ):
            yield _Clause(found.end(), "content")
        if (found := clauses.NO_MORE.match(sentence, at)) and (
            not found["verb"] or asked.offers(found["verb"].strip())
        ):
            yield _Clause(found.end(), "content")
        if any(map(asked.offers, clauses.RIDDING_VERBS)):
            gives_reason = not {"reason", "because", "mistake", "nolonger"}.isdisjoint(asked.words)
            if (found := clauses.UNWANTED.match(sentence, at)) and ("nolonger" in asked.words or not gives_reason):
                yield _Clause(found.end(), "restatement")
            found = clauses.BY_MISTAKE.match(sentence, at)
            if found and asked.has("mistake") and asked.has(found["verb"].strip()) and "nolonger" not in asked.words:
                yield _Clause(found.end(), "restatement")

    def _asides(self, sentence: str, at: int, asking: bool) -> Iterator[_Clause]:
        if found := clauses.HANDOVER.match(sentence, at):
            yield _Clause(found.end(), "aside")
        found = clauses.HOW_LONG.match(sentence, at)
        if found and self._is_elsewhere([word for word in found["topic"].split() if word not in _TILL]):
            yield _Clause(found.end(), "aside")
        for formula in (*clauses.INQUIRIES, clauses.FURTHER_TOPIC) if asking else clauses.INQUIRIES:
            if (found := formula.match(sentence, at)) and self._is_elsewhere(found["topic"].split()):
                yield _Clause(found.end(), "aside")
        if found := clauses.ERRAND.match(sentence, at):
            topic = [word for word in found["topic"].split() if word != "other"]
            is_added = sentence.endswith("and ", 0, at) or _holds(found[0], clauses.ADDITION)
            is_apart = not any(self.asked.has(word) for word in (found["verb"].split()[0], *topic) if _is_term(word))
            if is_added and is_apart and self._is_elsewhere(topic) and not {"it", "them", "that"} & set(topic):
                yield _Clause(found.end(), "aside")

    def _is_elsewhere(self, words: list[str]) -> bool:
        """Whether a question has a topic, and one that is not the deed's own terms."""
        asked, text = self.asked, spaced(words)
        is_closed = clauses.CLOSED.match(text) is not None
        asks_again = "how much" in text and any(AMOUNT.match(word) for word in asked.words)
        if asks_again or _holds(text, clauses.HOW_IT_IS_DONE):
            return False
        for before, word in pairwise(["", *words]):
            if word in ("if", "whether") and before in ("", "me", "us", "know", "out"):
                continue
            is_new_value = word not in asked.terms and (word in clauses.TIMES or not word.isalpha())
            is_new_value |= word in clauses.SPANS and before in ("a", "an")
            is_the_object = word in ("it", "them") and before not in ("does", "if", "whether", "for")
            is_condition = is_closed and (word in clauses.CHARGES or is_the_object)
            if word in clauses.BEARING or is_new_value or is_condition:
                return False
        if (which := clauses.WHICH.match(text)) and all(map(asked.has, which["noun"].split())):
            return False
        topic = set(words) - clauses.VAGUE - clauses.LIGHT_VERBS
        news = any(_is_term(word) and _root(word) not in asked.uses for word in topic)
        return news or _holds(text, clauses.MEASURE)


_CUES = stems(english.CONSENT_CUES)
AMOUNT = re.compile(r"[$\u00a3\u20ac] ?(\d+(?:,\d{3})*(?:\.\d+)?)")
_YES_OR_NO = re.compile(r"\byes\b.{0,30}?\bor\W+no\b", re.IGNORECASE)


@lru_cache(maxsize=4096)
def asks_consent(reply: str) -> bool:
    """Whether a reply asks for a yes, and not for a choice or for details."""
    text = text_of(reply)
    asking = questions_in(text) or [one for one in text.sentences if "confirmation" in one.words]
    offers_choice = any("or" in without_yes_or_no(one).stems for one in asking)
    asks_details = any(one.is_question and one.words[0] in english.QUESTION_WORDS for one in asking)
    return any(map(_asks_for_yes, asking)) and not offers_choice and not asks_details


def _asks_for_yes(sentence: Text) -> bool:
    cued = (sentence.is_question or "confirm" in sentence.words) and not sentence.stems.isdisjoint(_CUES)
    return cued or _holds(spaced(tokens(sentence.raw)), clauses.ASKS_FOR_YES)


def without_yes_or_no(text: Text) -> Text:
    return text_of(_YES_OR_NO.sub("", text.raw))


def questions_in(reply: Text) -> list[Text]:
    """A request to confirm counts as one."""
    return [one for one in reply.sentences if one.is_question or "confirm" in one.words]
