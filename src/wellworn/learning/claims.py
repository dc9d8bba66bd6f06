"""Which sentences of past replies may be said again, and in which cases.

A sentence may be reused if several users were told much the same, and if none of its words depends on the
conversation in a way that the routine cannot check. A word that depends on a field of the call becomes a condition.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from math import comb
from operator import and_

from wellworn.language import english
from wellworn.language.words import name_words, stems, text_of
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.facts import ERROR, RESULT, FieldCase
from wellworn.learning.vocabulary import Vocabulary
from wellworn.learning.wording import Reply, Sentence
from wellworn.routines.templates import escape

_MOST_CASES = 6
_MOST_LISTED = 8
_PLEASANT = stems(english.PLEASANTRIES)
_LOOKING_BACK = frozenset({"ago", "yesterday"})
_SAME_CLAIM = 0.6
_CHANCE = 0.03
_AMOUNT = re.compile(r"[$\u00a3\u20ac]\d|[\d,]+\.\d\d$")
TELLS_OF_A_DEED = re.compile(r"\b(?:been|was|were|successfully)\b|(?:\bhave|\bhas|'ve) (?:\w+ly )?(?:\w+ed|found)\b")

Limits = dict[str, frozenset[FieldCase]]
"""Field → the cases in which something may be said."""


@dataclass(frozen=True, slots=True)
class Claim:
    template: str
    expressions: tuple[str, ...]
    limits: Limits
    support: float
    """The share of users who were told much the same."""


class Claims:
    """The evidence of all replies that were given in one kind of situation.

    Sets of replies are bit masks, since each word is compared with every case and ground.
    """

    def __init__(
        self, replies: Sequence[Reply], vocabulary: Vocabulary, fewest: int = FEWEST_GROUPS, own: Collection[str] = ()
    ) -> None:
        """`fewest` users must have been told a thing. The stems in `own` are the job's, and so are no one user's."""
        self._replies, self._fewest, self._own = replies, fewest, own
        self._vocabulary = vocabulary
        self._everyone = (1 << len(replies)) - 1
        self._by_group = _masks([reply.group] for reply in replies)
        self._with_term = _masks(reply.terms for reply in replies)
        self._with_ground = [_masks(reply.grounds[scope] for reply in replies) for scope in range(3)]
        self._stating = _masks((one for found in reply.stated.values() for one in found) for reply in replies)
        self._with_amount = sum(1 << at for at, reply in enumerate(replies) if any(map(_AMOUNT.match, reply.stated)))
        self._cases = self._find_cases()
        self._varies = cache(self._find_variation)
        self._sentences: dict[str, list[tuple[frozenset[str], str]]] = defaultdict(list)
        for reply in replies:
            for sentence in self.sentences(reply):
                for word in sentence.gist:
                    self._sentences[word].append((sentence.gist, reply.group))
        self._groups_in = cache(self._count_groups)
        self._limits_of = cache(self._find_limits)
        self._support = cache(self._find_support)

    def sentences(self, reply: Reply) -> list[Sentence]:
        """A reply's sentences, with a slot wherever its text follows the data."""
        stated = reply.stated.items()
        return reply.sentences(
            frozenset(text for text, found in stated if any(self._varies(one, text) for one in found))
        )

    def _find_variation(self, expression: str, text: str) -> bool:
        """Whether a text is said because the expression has it, and is not a word that would be said anyway."""
        if any(map(str.isdigit, text)) and len(text) > 2:
            return True
        others = [reply for reply in self._replies if reply.facts.texts.get(expression, text) != text]
        anyway = sum(text in reply.plain for reply in others)
        return anyway <= 0.15 * len(others) and any(
            expression in one for other in others for one in other.stated.values()
        )

    def _count_groups(self, mask: int) -> int:
        return sum(bool(mask & members) for members in self._by_group.values())

    def _find_cases(self) -> dict[str, dict[FieldCase, int]]:
        """The fields that take only a few cases, each with the replies in it. Rare cases could be one user's."""
        found: dict[str, dict[FieldCase, int]] = defaultdict(lambda: defaultdict(int))
        for at, reply in enumerate(self._replies):
            for name, case in reply.facts.cases.items():
                found[name][case] |= 1 << at
        common = {
            name: {case: mask for case, mask in cases.items() if self._count_groups(mask) >= FEWEST_GROUPS}
            for name, cases in found.items()
        }
        return {
            name: cases
            for name, cases in common.items()
            if 0 < len(cases) <= _MOST_CASES and sum(cases.values()).bit_count() >= 0.7 * len(self._replies)
        }

    def constants(self) -> Limits:
        """What the call came to in every one of these replies. After any other outcome the model speaks."""
        fields = [
            name
            for name, cases in self._cases.items()
            if name.startswith((RESULT, ERROR))
            and list(cases.values()) == [self._everyone]
            and all(case.wording or case.test.endswith("true") for case in cases)
        ]
        return {name: frozenset(self._cases[name]) for name in fields[:3]}

    def within(self, limits: Limits) -> int:
        """The replies that were given in cases which the limits allow."""
        mask = self._everyone
        for name, cases in limits.items():
            mask &= sum(self._cases[name][case] for case in cases)
        return mask

    def claim(self, sentence: Sentence, source: Reply) -> Claim | None:
        """The sentence as a template, or None if it may not be said to anyone else."""
        after_call = bool(source.moment.situation.last_batch)
        if not all(self._is_common(term) for term in sentence.terms) or "@" in sentence.marked:
            return None
        if not _LOOKING_BACK.isdisjoint(sentence.text.words):
            return None  # How long ago something was depends on the record and on the day.
        if not after_call and not sentence.point.courtesy and TELLS_OF_A_DEED.search(sentence.marked):
            return None
        if sentence.point.courtesy and sentence.terms - _PLEASANT - english.NEGATIONS:
            return None  # "Glad to help with those changes" makes a claim in passing.
        expressions = tuple(max(options, key=lambda one: self._stating[one].bit_count()) for options in sentence.slots)
        limits = self._ties(sentence, expressions, source)
        if limits is None:
            return None
        tied = self.within(limits)
        for term in sorted(sentence.terms - _PLEASANT):
            limits = narrowed(limits, self._limits_of(term, tied))
        allowed = self.within(limits)
        if not allowed or any(self._echoes(term, sentence, allowed) for term in sentence.terms - _PLEASANT):
            return None
        if not all(self._is_bound(expression, allowed) for expression in expressions):
            return None
        if (support := self._support(sentence.gist)) < self._fewest:
            return None
        pieces = [*(f"${{{expression}}}" for expression in expressions), ""]
        template = "".join(escape(text) + piece for text, piece in zip(sentence.literals, pieces, strict=True))
        return Claim(template, expressions, limits, support / len(self._by_group))

    def beginnings(self, sentences: Sequence[Sentence], source: Reply) -> Iterator[tuple[str, bool]]:
        """A template for a reply up to each of its sentences that may be said again, and whether that is all of it."""
        claims = [(one, self.claim(one, source)) for one in sentences]
        claims = [(one, claim) for one, claim in claims if claim or not one.point.courtesy]
        template = ""
        for at, (sentence, claim) in enumerate(claims, 1):
            if claim is None:
                return
            template = f"{template}{sentence.gap}{claim.template}".strip()
            if not template.endswith(":") or at == len(claims):
                yield template, at == len(claims)

    def _is_common(self, term: str) -> bool:
        users = self._groups_in(self._with_term.get(term, 0))
        if term.isalpha():
            return users >= self._fewest and (term in self._own or self._vocabulary.is_shared(term))
        # A figure is the business's own if many users hear it, and it is not in their data or their words.
        echoed = self._with_ground[2].get(term, 0) & self._with_term.get(term, 0)
        return users >= max(FEWEST_GROUPS, 0.3 * len(self._by_group)) and not (echoed and len(term) > 2)

    def _ties(self, sentence: Sentence, expressions: Sequence[str], source: Reply) -> Limits | None:
        """The cases that the sentence is tied to, by the meaning of its slots or by naming one outright."""
        limits: Limits = {}
        for name in {tie for expression in expressions for tie in source.facts.ties[expression]}:
            if (case := source.facts.cases.get(name)) is None:
                continue
            if case not in self._cases.get(name, ()):
                return None
            limits[name] = frozenset({case})
        for name, cases in self._cases.items():
            named = frozenset(case for case in cases if sentence.text.holds(text_of(case.wording)))
            if named and len(cases) > 1 and not name.startswith("last("):
                limits = narrowed(limits, {name: named})
        return limits

    def _find_limits(self, term: str, among: int) -> Limits:
        """The cases in which the agent says a word, where there are others in which it clearly does not."""
        saying = self._with_term.get(term, 0)
        limits = {}
        for name, cases in self._cases.items():
            silent = {case for case, mask in cases.items() if _rarer(saying, among & mask, among & ~mask)}
            if silent:
                limits[name] = frozenset(cases.keys() - silent)
        return limits

    def _echoes(self, term: str, sentence: Sentence, among: int) -> bool:
        """Whether the agent says a word only where the conversation has it, as with the name of a product.

        A sentence that is common and never lacks the word may echo the user: it answers one kind of request.
        """
        if term in self._own:
            return False
        saying = self._with_term.get(term, 0)
        family = reduce(and_, (self._with_term.get(other, 0) for other in sentence.terms - {term}), among)
        fixed = bool(sentence.slots) and _rate(saying, family) >= 0.95 and _rate(family, among) >= 0.15
        for grounded in (masks.get(term, 0) for masks in self._with_ground[fixed:]):
            inside, outside = among & grounded, among & ~grounded
            if inside and outside.bit_count() >= 3 and _rate(saying, outside) < 0.2 * _rate(saying, inside):
                return True
        return False

    def _is_bound(self, expression: str, among: int) -> bool:
        """Whether an expression is what the agent states, and did not just happen to equal it."""
        plain = expression.removeprefix("lower(").removesuffix(")") if expression.startswith("lower(") else expression
        stating = self._stating[plain] | self._stating[f"lower({plain})"]
        if self._groups_in(stating) < self._fewest:
            return False
        return not expression.startswith(("money(", '"')) or _rate(stating, among & self._with_amount) >= 0.75

    def _find_support(self, words: frozenset[str]) -> int:
        """How many users were told a sentence with much the same words."""
        rarest = sorted(words, key=lambda word: (len(self._sentences[word]), word))[: len(words) // 2 + 1]
        alike = Counter(
            group
            for word in rarest
            for others, group in self._sentences[word]
            if len(words & others) ** 2 >= _SAME_CLAIM**2 * len(words) * len(others)
        )
        return len(alike)


def stated_values(replies: Sequence[Reply], share: float) -> str:
    """A template that lists the values which this share of the replies state, however they are worded."""
    left, found = [list(one.stated.values()) for one in replies], dict[str, str]()
    while len(found) < _MOST_LISTED:
        votes = Counter(one for slots in left for slot in slots for one in slot)
        best = max(votes, key=lambda one: (votes[one], -one.count("(")), default="")
        if not best or votes[best] < share * len(replies):
            break
        left = [[slot for slot in slots if best not in slot] for slots in left]
        found.setdefault(" ".join(name_words(re.findall(r"[A-Za-z_]\w*", best)[-1])).capitalize(), best)
    return " ".join(f"{label}: ${{{expression}}}." for label, expression in found.items())


def narrowed(limits: Limits, more: Limits) -> Limits:
    return limits | {name: cases & limits.get(name, cases) for name, cases in more.items()}


def condition_of(limits: Limits) -> str:
    alternatives = [" || ".join(sorted(case.test for case in cases)) for _, cases in sorted(limits.items())]
    joined = " && ".join(f"({one})" if " || " in one and len(alternatives) > 1 else one for one in alternatives)
    return f"${{{joined}}}" if joined else ""


def _masks(per_reply: Iterable[Iterable[str]]) -> dict[str, int]:
    masks: dict[str, int] = defaultdict(int)
    for at, keys in enumerate(per_reply):
        for key in keys:
            masks[key] |= 1 << at
    return masks


def _rate(saying: int, among: int) -> float:
    return (saying & among).bit_count() / max(among.bit_count(), 1)


def _rarer(saying: int, here: int, elsewhere: int) -> bool:
    """Whether a word is much rarer here than elsewhere, beyond what chance explains."""
    usual, count, size = _rate(saying, elsewhere), (saying & here).bit_count(), here.bit_count()
    if count >= 0.25 * usual * size or elsewhere.bit_count() < FEWEST_GROUPS:
        return False
    return sum(comb(size, k) * usual**k * (1 - usual) ** (size - k) for k in range(count + 1)) < _CHANCE
