"""Whether a user has agreed to something, with nothing added and nothing held back."""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import Literal

from wellworn.language import english
from wellworn.language.words import Text, stem, stems, text_of

Answer = Literal["yes", "yes and more", "no", "other"]

_YES = tuple(map(Text, english.YES_PHRASES))
_HARMLESS = stems(english.ASSENT | english.FUNCTION_WORDS).union(*(phrase.stems for phrase in _YES))
_RESERVATIONS = english.RESERVATIONS | english.NEGATIONS | english.QUESTION_WORDS
_CUES = stems(english.CONSENT_CUES)
_BARE = _HARMLESS | _CUES | stems(english.ASKING)
_IDENTIFIER = re.compile(r"(?<![\w-])(?=[\w-]{4})[\w-]*\d[\w-]*")
_AMOUNT = re.compile(r"[$\u00a3\u20ac] ?(\d+(?:,\d{3})*(?:\.\d+)?)")
_YES_OR_NO = re.compile(r"\byes\b.{0,30}?\bor\W+no\b", re.IGNORECASE)
_ONLY_WORDS_AND_PUNCTUATION = re.compile(r"[\w\s.,!:;'\"\u2019#$\u00a3\u20ac@()/*-]*")


def read_answer(answer: str, question: str = "", known: str = "") -> Answer:
    """What `answer` says to the read-back `question`. `known` is further text that it may restate."""
    if is_plain_yes(answer, f"{question} {known}"):
        return "yes"
    return "no" if re.match(r"\W*(no|nope|never mind|forget it|stop)\b", answer, re.IGNORECASE) else "other"


def is_yes(answer: str, question: str = "", known: str = "") -> bool:
    """Whether `answer` agrees to the deed as it was read back, whatever else it asks."""
    return read_answer(answer, question, known) in ("yes", "yes and more")


def leaves_open(text: str, question: str = "", known: str = "") -> bool:
    """Whether a message holds a question or a further request, beyond answering `question`."""
    said = text_of(text)
    return not is_plain_yes(text, f"{question} {known}") and ("?" in text or bool(said.stems & english.ADDITIONS))


def is_plain_yes(answer: str, question: str = "") -> bool:
    """Whether `answer` says yes to `question` and nothing else. It may repeat the question's own words.

    Any word that is not known to be harmless counts against it, so riders and other languages are never a yes.
    """
    said, asked = text_of(answer), text_of(question)
    return (
        len(answer) == len(said.raw)
        and any(map(_says_yes, said.clauses))
        and _only_echoes(said, asked)
        and _RESERVATIONS.isdisjoint(said.words)
        and _ONLY_WORDS_AND_PUNCTUATION.fullmatch(answer) is not None
    )


def _says_yes(clause: Text) -> bool:
    """Whether a clause opens with a yes. "I confirm" does; "I need to confirm" does not."""
    for at, word in enumerate(clause.words):
        if any(clause.sequence[at : at + len(phrase.sequence)] == phrase.sequence for phrase in _YES):
            return True
        if word not in english.BEFORE_YES:
            return False
    return False


def _only_echoes(said: Text, asked: Text) -> bool:
    """Whether all that an answer adds is the question's own words, with its terms unchanged."""
    if not said.stems <= _HARMLESS | asked.stems:
        return False
    # Naming some of the ids of one form, and not the others, agrees to a part.
    named = {word for word in said.stems if not word.isalpha()}
    forms = {re.sub(r"\d", "0", word) for word in named}
    if any(re.sub(r"\d", "0", word) in forms for word in asked.stems - named):
        return False
    return not any(
        said.holds(text_of(f"{one} {word}")) and not asked.holds(text_of(f"{one} {word}"))
        for one, other in (("from", "to"), ("to", "from"))
        for before, word in pairwise(asked.words)
        if before == other and word not in english.FUNCTION_WORDS
    )


def _asking(reply: Text) -> list[Text]:
    return [one for one in reply.sentences if one.is_question or "confirm" in one.words]


def asks_only_for(reply: Text, deed: Text) -> bool:
    """Whether all that a reply asks is consent to this deed: by name, or with a bare "Shall I go ahead?"."""
    return all(
        text_of(_YES_OR_NO.sub("", one.raw)).content <= _BARE or (one.affirms(deed) and "before" not in one.words)
        for one in _asking(reply)
    )


def terms_of(reply: Text) -> dict[str, str]:
    """The words that say what is being agreed to, by their stems."""
    found = text_of(_YES_OR_NO.sub("", reply.raw)).words
    return {stem(word): word for word in found if word.isalpha() and stem(word) not in _BARE}


def amounts_in(reply: Text) -> list[str]:
    """The sums of money that a reply names, spelled as the numbers in results are."""
    return [str(float(amount.replace(",", ""))).removesuffix(".0") for amount in _AMOUNT.findall(reply.raw)]


def names_others(reply: Text, values: Collection[str]) -> bool:
    """Whether a reply holds an id that has the form of one of these values, and is none of them."""
    own = {found for value in values for found in _IDENTIFIER.findall(value)}
    forms = {_form(found) for found in own}
    return any(found not in own and _form(found) in forms for found in _IDENTIFIER.findall(reply.raw))


def _form(identifier: str) -> str:
    return re.sub(r"[A-Z\d]", "0", identifier)


def asks_consent(reply: str) -> bool:
    """Whether a reply asks for a yes, and not for a choice or for details."""
    asking = _asking(text_of(reply))
    offers_choice = any("or" in text_of(_YES_OR_NO.sub("", one.raw)).stems for one in asking)
    asks_details = any(one.is_question and one.words[0] in english.QUESTION_WORDS for one in asking)
    return any(not one.stems.isdisjoint(_CUES) for one in asking) and not offers_choice and not asks_details
