"""What a report of a write would bury: a second request, a question, or something that the model promised."""

import re
from collections.abc import Iterator, Sequence

from wellworn.deciding.recent_features import SAME_DEED, deed_of, tool_stems
from wellworn.deciding.situation import Exchange, Situation, Utterance
from wellworn.language import english
from wellworn.language.consent import leaves_open, read_answer
from wellworn.language.options import is_id, tokens
from wellworn.language.words import Text, name_words, stem, stems, text_of

_WISHING = stems(frozenset({"also", "and", "like", "need", "please", "then", "want", "you", "just", "let"}))
_PROMISE = re.compile(
    r"(?i)\b(?:I|we)(?:['\u2019]ll| will| can then| am going to|['\u2019]m going to)\b"
    r"((?:(?!\byou(?: will|['\u2019]ll)\b|\bhow to\b|\w+ the (?:\w+ )?status\b)[^.!?\n])*)"
)
"""A new status is only the trace of a deed."""
_PERSON = stems(english.PEOPLE_IN_CHARGE)
_FURTHER = english.ADDITIONS | english.INQUIRIES | {"after", "afterwards", "tell", "then", "too"}
_REACH = 6
"""Words from a deed to the thing that it is done to."""


def still_open(situation: Situation, *, answered: bool) -> str:
    """Why the model must have the last word, or nothing. If `answered`, the last message holds no more."""
    last = situation.requests[-1].text
    question = situation.read_back.text.raw if situation.read_back else ""
    done = [one for one in situation.exchanges if one.write and not one.failed]
    if not answered and asks_more(last, question, done):
        return "the user has asked something else as well"
    undone = [
        tool.name
        for tool in situation.tools
        if situation.effects.of(tool) == "write" and all(one.call.name != tool.name for one in done)
    ]
    if any(_wishes(situation.requests, tool, done) for tool in undone) or _names_other_records(situation, done):
        return "a second request is still open"
    promises = (text_of(one[1]) for reply in situation.replies[-3:] for one in _PROMISE.finditer(reply.text.raw))
    if any(True for promise in promises for tool in undone for _ in _deeds_in(promise, tool, done)):
        return "the model has promised something more"
    wants_a_person = any(not _PERSON.isdisjoint(one.text.stems) for one in situation.requests[-3:])
    return "the user has asked for a person" if wants_a_person and undone else ""


def asks_more(message: Text, question: str, done: Sequence[Exchange]) -> bool:
    """Whether a message has a question or a further request. One that only asks for these very calls has neither."""
    known = " ".join(f"{one.call.name.replace('_', ' ')} {one.call.arguments}" for one in done[-3:])
    if (answer := read_answer(message.raw, question, known)) in ("yes", "yes and more"):
        return answer != "yes"
    # The model has read it and written. What it has only told, such as why, needs no answer.
    asking = (one for one in message.sentences if one.is_question or not _FURTHER.isdisjoint(one.words))
    return any(leaves_open(one.raw, question, known) for one in asking)


def _wishes(requests: Sequence[Utterance], tool: str, done: Sequence[Exchange]) -> bool:
    """Whether the user has asked for what a tool does, and not taken it back."""
    wished = False
    made = {deed_of(one.call.name) for one in done}
    for sentence in (one for request in requests[-8:] for one in request.text.sentences):
        said = tokens(sentence.raw)
        deeds = [SAME_DEED.get(one.word, one.word) for one in said]
        if "instead" in sentence.words and not made.isdisjoint(deeds):
            wished = False
        for at in _deeds_in(sentence, tool, done):
            if "or" in deeds[max(0, at - 1) : at + 2] and not made.isdisjoint(deeds[max(0, at - 2) : at + 3]):
                continue  # Either would do, and one is done.
            if said[at].denied:
                wished = False
            elif at == 0 or not _WISHING.isdisjoint(one.word for one in said[max(0, at - 3) : at]):
                wished = True
    return wished


def _deeds_in(sentence: Text, tool: str, done: Sequence[Exchange]) -> Iterator[int]:
    """Where a sentence names a tool's deed. If a like deed has been done, it must name what sets this one apart."""
    deed = deed_of(tool)
    if deed not in {SAME_DEED.get(word, word) for word in sentence.stems}:
        return
    alike = [one.call.name for one in done if deed_of(one.call.name) == deed]
    own = frozenset(map(stem, name_words(tool)[-1:])).difference(*map(tool_stems, alike))
    said = tokens(sentence.raw)
    for at, token in enumerate(said):
        is_deed = SAME_DEED.get(token.word, token.word) == deed
        if is_deed and (not alike or not own.isdisjoint(one.word for one in said[at : at + _REACH])):
            yield at


def _names_other_records(situation: Situation, done: Sequence[Exchange]) -> bool:
    """Whether the user named, in one breath with a record that has been written to, another that has not."""
    written = {token.word for one in done for token in tokens(str(one.call.arguments)) if is_id(token.word)}
    forms = {re.sub(r"\d", "0", word) for word in written if not word.isdigit()}
    for request in situation.requests[-8:]:
        ids = {one.word for one in tokens(request.text.raw) if not one.denied and re.sub(r"\d", "0", one.word) in forms}
        if ids & written and ids - written:
            return True
    return False
