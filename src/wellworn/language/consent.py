"""Whether a user has agreed to what was read back, with nothing changed and nothing held back.

An answer is a yes only if every clause of it is recognised: as assent, as courtesy, as a restatement of the read-back,
or as a question about something else. What is not recognised is never a yes.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from typing import Literal, NamedTuple

from wellworn.language import clauses, english
from wellworn.language.clauses import spaced, tokens
from wellworn.language.forms import form_of
from wellworn.language.terms import Known, Terms, is_figure, is_term, root_of, sentences_of
from wellworn.language.words import LONGEST_TEXT, Text, stems, text_of

Answer = Literal["yes", "yes and more", "no", "other"]

_MOST_CLAUSES = 80
_POINTING = ("the", "this", "that", "my")
_TILL = ("before", "until", "longer")
_HESITATION = re.compile(r"(?:\.\.|\u2026|:-?[(/])\s*$")
_GLOWING = "(?:brilliant|fantastic|great|lovely|super|terrific|wonderful)"
_SARCASM = re.compile(rf"\bjust {_GLOWING} |^oh (?:, )?(?:{_GLOWING}|perfect) [,.] (?:\S+ ){{0,3}}\W\d")


@lru_cache(maxsize=4096)
def read_answer(answer: str, question: str = "", known: Known | str = "") -> Answer:
    """What `answer` says to the read-back `question`.

    `known` is what else the customer may restate without changing anything. As text it is trusted, so it must not hold
    a value that the deed replaces.
    """
    if len(answer) > LONGEST_TEXT:
        return "other"
    said = spaced(tokens(answer)).lstrip(". ")
    reading = _Reading(_terms(question, known))
    in_doubt = _HESITATION.search(answer.rstrip()[-3:]) or (_SARCASM.search(said) and "yes" not in said.split())
    if reading.follows(said) and reading.agrees() and not in_doubt:
        return "yes and more" if "aside" in reading.kinds else "yes"
    return "no" if _refuses(said, reading.asked) else "other"


def is_yes(answer: str, question: str = "", known: Known | str = "") -> bool:
    """Whether `answer` agrees to the deed as it was read back, whatever else it asks."""
    return read_answer(answer, question, known) in ("yes", "yes and more")


@lru_cache(maxsize=4096)
def leaves_open(text: str, question: str = "", known: Known | str = "") -> bool:
    """Whether a message holds a question or a further request, beyond answering `question`. In doubt, it does."""
    answer = read_answer(text, question, known)
    if answer in ("yes", "yes and more") or len(text) > LONGEST_TEXT:
        return answer != "yes"
    asked = _terms(question, known)
    answered = False
    for sentence, is_question in sentences_of(spaced(tokens(text))):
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
            answered |= any(is_term(word) and word != "no" for word in clause.split())
        if is_question and not wished:
            return True
    return False


@lru_cache(maxsize=128)
def _terms(question: str, known: Known | str) -> Terms:
    known = Known(known) if isinstance(known, str) else known
    return form_of(question[-LONGEST_TEXT:], known) or Terms(question[-LONGEST_TEXT:], known)


def _only_answers(verb: str, clause: str, asked: Terms, answered: bool) -> bool:
    """Whether a request is the answer itself, or repeats what was asked. Only the first thing said is the answer."""
    if verb and verb not in clauses.CHOOSING_VERBS and is_term(verb) and not asked.has(verb):
        return False
    return not answered or all(asked.has(word) for word in clause.split() if is_term(word) and word != verb)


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


def _refuses(said: str, asked: Terms) -> bool:
    refusal = clauses.REFUSAL.match(said)
    if refusal is None or said.startswith("? ", refusal.end()):
        return False
    if "cancel" in refusal[0].split() and asked.offers("cancel"):
        return False
    return not _GOES_AHEAD.search(said[refusal.end() - 1 :])


_REQUEST_VERBS = english.DEEDS | clauses.REQUEST_VERBS | clauses.CHOOSING_VERBS | set(clauses.SAME_DEEDS)
_GOES_AHEAD = re.compile(r"(?:[,.] |^ )(?:please |just )?(?:yes|go ahead|proceed|do it) (?:[,.] |please |thanks |$)")


class _Clause(NamedTuple):
    end: int
    kind: clauses.Kind
    restated: clauses.Restated | None = None


def _restated(found: re.Match[str]) -> clauses.Restated:
    verb, only = found.groupdict().get("verb") or "", found.groupdict().get("only")
    return clauses.Restated(verb.strip(), tuple((found["phrase"] or "").split()), only is not None)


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
    has_object = (
        is_term(phrase[0]) and phrase[0] not in ("only", "sending") and second in clauses.DETERMINERS | clauses.PRONOUNS
    )
    return has_object or (phrase[0] in _REQUEST_VERBS and not is_figure(second))


@dataclass
class _Reading:
    """An answer, taken clause by clause. At each place the longest clause wins."""

    asked: Terms
    kinds: list[str] = field(default_factory=list)
    restated: list[clauses.Restated] = field(default_factory=list)

    def follows(self, said: str) -> bool:
        """Whether every clause is recognised."""
        for number, (sentence, is_question) in enumerate(sentences_of(said)):
            at, asking = 0, False
            while at < len(sentence):
                clause = _longest(self._clauses_at(sentence, at, asking))
                if clause is None or len(self.kinds) == _MOST_CLAUSES:
                    return False
                self.kinds.append(clause.kind)
                self.restated += [clause.restated._replace(sentence=number)] if clause.restated else []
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
            if asked.is_restated_by(phrase) and not asked.gives_up(phrase, wanted=False):
                yield _Clause(found.end(), "yes", _restated(found))
        if found := clauses.COMMANDS.match(sentence, at):
            verb, phrase = found["verb"].strip(), (found["phrase"] or "").split()
            if asked.is_commanded(verb, phrase):
                # With terms and no yes, a command is how people correct a read-back.
                by_name = len(phrase) == 2 and phrase[0] in ("the", "my") and root_of(phrase[1]) in asked.objects
                bare = root_of(verb) in asked.deeds and (by_name or phrase in (["it"], ["them"]))
                kind: clauses.Kind = "yes" if bare or "go ahead" in found[0] else "restatement"
                yield _Clause(found.end(), kind, _restated(found))
        if (found := clauses.EQUATES.match(sentence, at)) and asked.is_said_of(
            found["subject"].split(), found["phrase"].split()
        ):
            yield _Clause(found.end(), "content", _restated(found))
        stands_alone = at == 0 or sentence.endswith((", ", "and ", "yes ", "yeah ", "okay "), 0, at)
        if (found := clauses.NAMES.match(sentence, at)) and (stands_alone or found["lead"]):
            phrase = found["phrase"].split()
            anchored = asked.is_named_in(phrase) or (found["lead"] and any(map(asked.has, phrase)))
            is_other_deed = _is_imperative(phrase) or bool(
                (found["wish"] or found["praise"]) and asked.gives_up(phrase, wanted=bool(found["wish"]))
            )
            is_other_deed |= bool(found["verb"]) and not asked.offers(found["verb"].strip())
            if anchored and not is_other_deed and asked.is_restated_by(phrase):
                yield _Clause(
                    found.end(),
                    "content" if found["praise"] or "understand" in found[0] else "restatement",
                    _restated(found),
                )

    def _remarks(self, sentence: str, at: int) -> Iterator[_Clause]:
        """Why the deed is wanted, that nothing is missing from it, and how the customer feels."""
        asked = self.asked
        found: re.Match[str] | None
        for found in filter(None, (formula.match(sentence, at) for formula in clauses.NOTHING_ELSE)):
            subject = (found.groupdict().get("subject") or "").split()
            if (
                (not found["verb"] or asked.offers(found["verb"].strip()))
                and all(asked.is_restated_by(one) for one in (subject, (found["phrase"] or "").split()))
                and asked.is_restated_by((found.groupdict().get("whole") or "").split())
                and not (asked.lists and re.search("only (item|thing|one) ", found[0]))
            ):
                yield _Clause(found.end(), "content", clauses.Restated("", tuple(subject), only=bool(subject)))
        if (found := clauses.FEELING.match(sentence, at)) and (words := self._pleasant(found["words"].split())):
            yield _Clause(found.start("words") + len(spaced(words)), "content")
        if (found := clauses.HASTENS.match(sentence, at)) and asked.offers(found["deed"].strip()):
            yield _Clause(found.end(), "yes")
        if any(map(asked.offers, clauses.RIDDING_VERBS)):
            gives_reason = not {"reason", "because", "mistake", "nolonger"}.isdisjoint(asked.words)
            if (found := clauses.UNWANTED.match(sentence, at)) and ("nolonger" in asked.words or not gives_reason):
                yield _Clause(found.end(), "restatement")
            found = clauses.BY_MISTAKE.match(sentence, at)
            if found and asked.has("mistake") and asked.has(found["verb"].strip()) and "nolonger" not in asked.words:
                yield _Clause(found.end(), "restatement")

    def _pleasant(self, words: list[str]) -> list[str]:
        """Those of a sentence's words that claim nothing, if they make up whole clauses."""
        for at, (before, word) in enumerate(pairwise(["", *words])):
            if word not in clauses.PLEASANT and not (before in _POINTING and self.asked.offers(word)):
                return words[: max((end for end in range(at + 1) if words[end] in ("and", "please")), default=0)]
        return words

    def _asides(self, sentence: str, at: int, asking: bool) -> Iterator[_Clause]:
        if found := clauses.HANDOVER.match(sentence, at) or clauses.MORE_TO_COME.match(sentence, at):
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
            is_apart = not any(self.asked.has(word) for word in (found["verb"].split()[0], *topic) if is_term(word))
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
            if word in clauses.BEARING or root_of(word) in asked.features or is_new_value or is_condition:
                return False
        if (which := clauses.WHICH.match(text)) and all(map(asked.has, which["noun"].split())):
            return False
        topic = set(words) - clauses.VAGUE - clauses.LIGHT_VERBS
        news = any(is_term(word) and root_of(word) not in asked.uses for word in topic)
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
