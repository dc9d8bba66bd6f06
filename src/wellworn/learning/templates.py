"""Reply templates: real replies cut down to what may be said to anyone, and the best of them for a situation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce

from wellworn.deciding.agreement import Point, difference_in_points, figures
from wellworn.language import english
from wellworn.language.consent import asks_consent
from wellworn.language.words import Text, stems, text_of
from wellworn.learning.claims import Claim, Claims, Limits, narrowed
from wellworn.learning.episodes import FEWEST_GROUPS, users
from wellworn.learning.wording import Reply, Sentence
from wellworn.routines.templates import split

_DEEDS = stems(english.DEEDS | {"ahead", "proceed"})
_BREVITY = 0.04
"""A further sentence must pay for itself by fitting this much more of the replies."""
_CANDIDATES = 30
_FINALISTS = 5
_TYPICAL = 0.6
"""Of wordings that fit about as well, the one that is most like the others is the least likely to be odd."""
_FEWEST_REPLIES = 4


@dataclass(frozen=True)
class Template:
    text: str
    slots: tuple[tuple[str, ...], ...]
    """The expressions in each sentence."""
    limits: Limits
    points: tuple[Point, ...]
    merit: float

    @cached_property
    def expressions(self) -> frozenset[str]:
        return frozenset(expression for expressions in self.slots for expression in expressions)

    @property
    def is_courtesy(self) -> bool:
        return all(point.courtesy for point in self.points)

    @property
    def weight(self) -> float:
        """What each reply that it fits counts for. Data is worth telling; set phrases are a risk."""
        return 1 + _BREVITY * (len(self.expressions) - sum(not point.courtesy for point in self.points))

    @property
    def wording(self) -> frozenset[str]:
        return frozenset[str]().union(*(point.words for point in self.points if self.is_courtesy or not point.courtesy))

    @cached_property
    def _stems(self) -> frozenset[str]:
        return text_of(" ".join(split(self.text)[::2])).stems

    def resemblance(self, reply: Reply) -> float:
        """The share of its words that a reply has too."""
        return len(self._stems & reply.terms) / max(len(self._stems), 1)

    def fits(self, reply: Reply, *, by_meaning: bool) -> bool:
        """Whether it tells what that reply told."""
        if reply.news:
            ours = figures(" ".join([self.text, *(reply.facts.texts.get(one, "") for one in self.expressions)]))
            if not reply.news <= ours:
                return False
        if by_meaning:
            return reply.means(self.text)
        filled = tuple(
            replace(point, words=point.words.union(*(text_of(reply.facts.texts[one]).content for one in slots)))
            if slots
            else point
            for point, slots in zip(self.points, self.slots, strict=True)
        )
        return difference_in_points(filled, reply.points, by_meaning=False) is None


def best_templates(
    replies: Sequence[Reply], claims: Claims, *, most: int, exclusive: bool
) -> list[tuple[Template, list[Reply]]]:
    """Templates that together stand for as many replies as they can, each with the replies that it stands for.

    With `exclusive`, each template takes every case that its limits allow, as the branches of a decision do.
    """
    candidates = []
    for template in _candidates(replies, claims):
        allowed = claims.within(template.limits)
        usable = {
            at for at, one in enumerate(replies) if allowed >> at & 1 and one.facts.texts.keys() >= template.expressions
        }
        candidates.append(
            (template, usable, {at for at in usable if template.fits(replies[at], by_meaning=not template.expressions)})
        )
    # A sentence with data has another vector for each reply, so only the likeliest are judged by their meaning.
    likeliest = sorted((one for one in candidates if one[0].expressions), key=lambda one: -one[0].weight * len(one[2]))
    for template, usable, fitting in likeliest[:_FINALISTS]:
        fitting |= {at for at in usable - fitting if fitting and template.fits(replies[at], by_meaning=True)}
    chosen: list[tuple[Template, list[Reply]]] = []
    open_ = set(range(len(replies)))
    while candidates and len(chosen) < most:
        misses = 0.4 if exclusive else 0
        best = max(
            candidates,
            key=lambda one: (
                one[0].weight * sum(1 + _TYPICAL * one[0].resemblance(replies[at]) for at in one[2] & open_)
                - misses * len((one[1] - one[2]) & open_)
            ),
        )
        candidates.remove(best)
        template, usable, fitting = best
        covered = [replies[at] for at in sorted(fitting & open_)]
        if len(covered) >= max(_FEWEST_REPLIES, 0.04 * len(replies)) and users(covered) >= FEWEST_GROUPS:
            chosen.append((template, covered))
            open_ -= usable if exclusive else fitting
    return chosen


def _candidates(replies: Sequence[Reply], claims: Claims) -> list[Template]:
    """The most promising templates, the best for each set of limits and each kind first."""
    found = {template.text: template for reply in replies if (template := _cut_down(reply, claims))}
    ranks: dict[object, int] = {}
    ranked = []
    for template in sorted(found.values(), key=lambda one: (-one.merit, one.text)):
        kind = (claims.within(template.limits), template.is_courtesy, any(point.question for point in template.points))
        ranks[kind] = ranks.get(kind, 0) + 1
        ranked.append((ranks[kind] / kind[0].bit_count(), template))
    return [template for _, template in sorted(ranked, key=lambda pair: pair[0])[:_CANDIDATES]]


def _cut_down(reply: Reply, claims: Claims) -> Template | None:
    """The reply without the passages that may not be said again, if what is left still reads as a whole."""
    kept: list[tuple[Sentence, Claim]] = []
    gap, text, dropped, led = "", "", False, not reply.moment.situation.last_batch
    for passage in _passages(claims.sentences(reply)):
        found = [(sentence, claim) for sentence in passage if (claim := claims.claim(sentence, reply))]
        leans_back = passage[0].text.words[:1] and passage[0].text.words[0] in english.BACK_REFERENCES
        gap = max(gap, passage[0].gap, key=lambda space: space.count("\n")) or passage[0].gap
        dropped = len(found) < len(passage) or bool(dropped and leans_back) or passage[-1].marked.endswith(":")
        if dropped and not led and not passage[0].point.courtesy:
            return None  # What came of a call is the first thing to say, and cannot be left out.
        if not dropped:
            led = led or not passage[0].point.courtesy
            text += "".join((one.gap if at else gap) + claim.template for at, (one, claim) in enumerate(found))
            kept += found
            gap = ""
    limits = reduce(narrowed, (claim.limits for _, claim in kept), Limits())
    if all(one.point.courtesy for one, _ in kept) and not all(point.courtesy for point in reply.points):
        return None
    if not kept or not claims.within(limits) or proposes_a_write(text):
        return None
    merit = sum(
        (claim.support - 0.2) * min(one.point.length, 120) * (0.3 if one.point.courtesy else 1) for one, claim in kept
    )
    text += "." * (text[-1] == "}" or text[-1].isalnum()) * (not kept[-1][0].in_list)
    return Template(
        text.strip(), tuple(claim.expressions for _, claim in kept), limits, tuple(one.point for one, _ in kept), merit
    )


@lru_cache(maxsize=2048)
def proposes_a_write(text: str) -> bool:
    """A yes to such a reply would be acted on, and a guard's estimate is no ground for that."""
    reply = Text(text)
    offers = any(reply.holds(text_of(phrase)) for phrase in english.OFFERS)
    return offers or (asks_consent(text) and not _DEEDS.isdisjoint(reply.stems))


def _passages(sentences: Sequence[Sentence]) -> Iterator[list[Sentence]]:
    """Sentences that stand or fall together: a list with its introduction."""
    passage: list[Sentence] = []
    in_item = False
    for sentence in sentences:
        in_item = sentence.in_list or (in_item and sentence.gap == " ")
        if passage and not (in_item or passage[-1].marked.endswith(":")):
            yield passage
            passage = []
        passage.append(sentence)
    if passage:
        yield passage
