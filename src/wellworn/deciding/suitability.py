"""Whether a routine's words suit the conversation: its topic, its language, and what they were learned for."""

from collections.abc import Sequence

from wellworn.deciding.situation import Situation, Utterance
from wellworn.language import english
from wellworn.language.everyday import EVERYDAY
from wellworn.language.languages import languages_of, plain_words
from wellworn.language.topics import sensitive_topic
from wellworn.language.values import mentions
from wellworn.language.words import Text, stem, stems, text_of
from wellworn.messages.model import User
from wellworn.messages.results import index
from wellworn.routines.guards import REPLY, Guarded

_STRANGE = 3
"""So many words that are new to a reply make a clause a subject of its own. Each usual word allows two more."""
_COURTESY = stems(english.PLEASANTRIES | english.THANKS | english.YES_WORDS | english.ASSENT)
_DULL = _COURTESY | EVERYDAY
_WISHING = english.word_set("like need please want")


def sensitive_turn(requests: Sequence[Utterance], topics: Sequence[str]) -> str:
    """Why these messages of the user are for the model to answer, or nothing."""
    topic = next(filter(None, (sensitive_topic(one.text, topics) for one in requests)), "")
    return topic and f"the user's words touch on {topic}"


def unsuitable(text: str, guarded: Guarded, situation: Situation, *, asks: bool) -> str:
    """Why a routine may not say this here, or nothing. If it `asks`, the text is a step of a dialogue."""
    if not _shares_language(text, guarded, situation):
        return "its words may not be in the conversation's language"
    guard = guarded.guards.get(REPLY)
    if asks or guard is None or guard.lexicon is None:
        return ""
    message, known = situation.requests[-1].text, guard.lexicon.words
    if guard.stemmer is not stem:  # The lists that these are compared with are matched by `stem`.
        known = frozenset(stem(word) for word in message.words if guard.stemmer(word) in known)
    if isinstance(situation.last_message, User):
        return "the message is unlike those that its reply was learned from" if _strays(message, known) else ""
    if not any(one.write or one.failed for one in situation.fresh):
        sent = (value for one in situation.fresh for value in index(one.call.arguments))
        if _asks_beyond(message, known | Text(" ".join((text, *sent))).stems):
            return "the user has asked about something that its report does not tell"
    return ""


def _shares_language(text: str, guarded: Guarded, situation: Situation) -> bool:
    """An "ok" or an id is in no language, so each side is judged by the latest of its messages that is in one."""
    if not (own := languages_of(text)):
        return True
    if spoken := [found for side in (situation.requests, situation.replies) if (found := _latest_languages(side))]:
        return all(own & one for one in spoken)
    when = guarded.routine.when
    assert when is not None
    known = text_of(" ".join((text, *when.requests, *when.mentions, *when.examples))).stems
    said = [stem(word) for one in situation.requests for word in plain_words(one.text.raw)]
    return len(said) < (1 if situation.fresh else 2) or bool(when.requests) or not known.isdisjoint(said)


def _latest_languages(side: Sequence[Utterance]) -> frozenset[str]:
    return next(filter(None, (languages_of(one.text.raw) for one in reversed(side))), frozenset())


def _strays(message: Text, known: frozenset[str]) -> bool:
    """A guard weighs a message whole, so a usual request would carry one unusual sentence along with it."""
    for content in map(_content, message.clauses):
        if len(content - known - _DULL) >= _STRANGE + 2 * len(content & known):
            return True
    # What is only told, and not asked for, is news unless it has a word of the usual subject.
    told = (one for one in message.sentences if not one.is_question and _WISHING.isdisjoint(one.words))
    return any(
        content - known - _DULL and len(content - known - _COURTESY) > 1 and not content & (known - EVERYDAY)
        for content in map(_content, told)
    )


def _asks_beyond(message: Text, known: frozenset[str]) -> bool:
    """Whether a message has a question on another subject, or a sum that nothing has come of.

    A history seldom shows that the same read serves other requests, so a guard has no examples against them.
    """
    asking = (one for one in message.clauses if one.is_question or not english.INQUIRIES.isdisjoint(one.words))
    sums = (Text(message.raw[one.start : one.end]) for one in mentions("amount", message.raw))
    return any(_content(one) - known - _DULL for one in asking) or any(one.stems.isdisjoint(known) for one in sums)


def _content(text: Text) -> set[str]:
    return set(map(stem, plain_words(text.raw))) - english.FUNCTION_WORDS - english.NEGATIONS
