"""Whether a job may speak after what the customer has said. It is asked once a pass has read the slots."""

import re
from collections.abc import Sequence
from itertools import pairwise

from wellworn.deciding.candidates import is_among_records
from wellworn.deciding.dialogue import Dialogue
from wellworn.deciding.questions import Turn
from wellworn.deciding.recent_features import tool_stems
from wellworn.deciding.unmet_terms import unmet_term
from wellworn.deciding.wishes import puts_off, stipulates
from wellworn.language import english
from wellworn.language.answers import holds_only, is_empty
from wellworn.language.consent import asks_consent, leaves_open, read_answer
from wellworn.language.options import is_denied
from wellworn.language.words import Text, text_of
from wellworn.routines.model import AskUser, Choose, Collect, Confirm
from wellworn.routines.moves import Calls, Move, ReadBack, Slot

MOST_UNREAD = 2
"""After this many answers that it could not read, a job stays out of the matter."""
_LONGEST_ASIDE = 2
"""Replies of the model, after which the matter is the model's."""
_FOR_HELP = re.compile(r"(?i)\b(?:can|could|will|would) you (?:please )?(?:help|assist)\b")
_UNMARKED = re.compile(
    r"(?i)\W*(?:how (?:much|many|long)"
    r"|(?:what|when|where|why|who|how)(?:['\u2019]?s| (?:is|are|was|do|does|did|will)))\b"
)
"""The start of a question that was typed without its mark."""
_TO_KNOW = re.compile(r"(?i)\bknow\b(?<!you know)|\bdo you know\b")
_TO_BE_TOLD = re.compile(
    r"(?i)\b(?:tell (?:me|us)|(?:provide|give|show|list)(?: me| us)?(?: with)? (?:the |a )?(?:details|list|options))\b"
)
_GO_AHEAD = re.compile(r"(?i)\b(?:go ahead|proceed)\b")
_TELL = re.compile(r"(?i)\b(?:(?:tell|show) (?:me|us)|let (?:me|us) know (?:what|when|where|how)|what'?s)\b")


def objection_to_starting(dialogue: Dialogue, move: Move) -> str:
    """Why a job that writes may not come in after the customer's last message, or nothing."""
    if (last := dialogue.last) is None:
        return "nothing has been said since its last matter"
    said = [turn for turn in dialogue.turns if turn.by_customer]
    # What the model said before it had fetched anything has answered nothing.
    answered = max((turn.at for turn in dialogue.turns if not (turn.by_customer or turn.blind)), default=-1)
    waiting = [last] if dialogue.engaged else [turn for turn in said if turn.at > answered or turn is last]
    reads_back = isinstance(move, ReadBack)
    if any(_asks_for_information(turn.text) or _first_wants_to_hear(dialogue, turn.text) for turn in waiting):
        return "the customer has asked a question"
    if puts_off(last.text):
        return "the customer is not ready"
    if any(stipulates(turn.text) for turn in (waiting if reads_back else [last])):
        return "the customer has set a condition"
    if dialogue.deeds.is_undone_in(last.text.raw):
        return "the customer wants it undone"
    if term := unmet_term(dialogue):
        return term
    if reason := _doubt_about_the_deed(dialogue, said, speaks=not isinstance(move, Calls)):
        return reason
    if isinstance(move, Slot) and is_among_records(move) and answered >= 0 and _says_go_ahead(last.text):
        return "the customer takes it as settled"
    agrees = not english.YES_WORDS.isdisjoint(last.text.words[:3])
    if agrees and asks_consent(last.question) and _confirms_a_deed(dialogue, last, reads_back=reads_back):
        return "the customer has already said yes to the model"
    return ""


def _doubt_about_the_deed(dialogue: Dialogue, said: Sequence[Turn], *, speaks: bool) -> str:
    """Why this job may not be the one that is wanted now, or nothing."""
    deeds = dialogue.deeds
    for turn in reversed(said):
        if (wanted := deeds.wanted_in(turn.text.raw)) == "own":
            break
        if wanted or deeds.is_declined_in(turn.text.raw):
            return "the customer has asked for something else" if wanted else "the customer does not want it"
    if not deeds.other_things or dialogue.engaged:
        return ""
    slots = (step.var for step in dialogue.questions.steps if isinstance(step, Choose | Collect))
    nouns = frozenset[str]().union(*map(tool_stems, slots))
    if any(deeds.is_for_another_thing(turn.text, nouns) for turn in said if turn.at > deeds.since):
        return "the customer has asked for something else"
    if speaks and not any(deeds.thing in turn.text.stems or dialogue.touches_an_option(turn) for turn in said):
        return "the customer has not said what it is about"
    return ""


def _says_go_ahead(message: Text) -> bool:
    return any(not is_denied(message.raw, found.start()) for found in _GO_AHEAD.finditer(message.raw))


def _confirms_a_deed(dialogue: Dialogue, yes: Turn, *, reads_back: bool) -> bool:
    """Whether the model has a write to make on this yes, whatever the customer goes on to ask for."""
    goes_on = not english.ADDITIONS.isdisjoint(yes.text.words) and dialogue.deeds.wanted_in(yes.question) != ""
    return (reads_back and not dialogue.has_changed(yes.at)) or (goes_on and "also" in yes.text.words)


def objection_to_going_on(dialogue: Dialogue, move: Move) -> str:
    """Why a job that has asked something may not take this turn, or nothing."""
    idle = [turn for turn in dialogue.turns if turn.step and not dialogue.has_changed(turn.at)]
    if any(map(_refuses, idle)):
        return "the customer said no"
    statements = (turn for turn in idle if "?" not in turn.text.raw and not turn.agrees(dialogue.known))
    unread = [turn for turn in statements if not dialogue.has_heard(turn.at)]
    if len(unread) >= MOST_UNREAD:
        return "it could not read two answers"
    last = dialogue.last
    assert last is not None
    if last.step:
        agreed = isinstance(last.step, Confirm) and not dialogue.has_changed(last.at)
        unmet = "" if agreed or not dialogue.deeds.own else unmet_term(dialogue)
        return _objection_to_answer(dialogue, last) or unmet
    return _objection_to_resuming(dialogue, last) or objection_to_starting(dialogue, move)


def passed_over_a_question(dialogue: Dialogue) -> bool:
    """Whether the customer asked something to which the job replied with a question of its own."""
    return any(
        turn.by_customer
        and following.step
        and (not turn.step or dialogue.has_heard(turn.at))  # The model has answered an aside, however it ended.
        and _inquires(dialogue, turn)
        for turn, following in pairwise(dialogue.turns)
    )


def _objection_to_answer(dialogue: Dialogue, turn: Turn) -> str:
    if not dialogue.has_heard(turn.at):
        return "the answer is an aside, or cannot be read"
    agreed = isinstance(turn.step, Confirm) and not dialogue.has_changed(turn.at)
    if agreed or isinstance(turn.step, AskUser) or dialogue.only_settles(turn):
        return ""
    return "the answer comes with something else" if leaves_open(turn.text.raw, turn.question, dialogue.known) else ""


def _objection_to_resuming(dialogue: Dialogue, last: Turn) -> str:
    left = max(turn.at for turn in dialogue.turns if turn.step)
    since = [turn for turn in dialogue.turns if turn.at >= left]
    if sum(not turn.by_customer for turn in since) > _LONGEST_ASIDE:
        return "the model has taken the matter over"
    missed = any(_is_missed(dialogue, turn) for turn in since[:-1])
    if missed and isinstance(since[0].step, Confirm):
        return "it could not read what may be a correction"
    if not dialogue.has_changed(last.at) and (missed or not last.agrees(dialogue.known)):
        return "the aside is not over"
    return ""


def _is_missed(dialogue: Dialogue, turn: Turn) -> bool:
    """Whether the customer has stated something of which the job's next words would show no trace."""
    if not turn.by_customer or dialogue.has_changed(turn.at) or is_empty(turn.text):
        return False
    asks = "?" in turn.text.raw or turn.text.words[0] in english.INQUIRIES
    return not asks and not turn.agrees(dialogue.known)


def _asks_for_information(text: Text) -> bool:
    """Whether a message has a question that no job's question or read-back would answer."""
    asking = (one for one in text.sentences if one.is_question or _TO_KNOW.search(one.raw) or _UNMARKED.match(one.raw))
    return any(not english.INQUIRIES.isdisjoint(sentence.words) for sentence in asking if not sentence.negated)


def _first_wants_to_hear(dialogue: Dialogue, text: Text) -> bool:
    """Whether a message asks to be told something before it asks for the deed."""
    found = _TO_BE_TOLD.search(text.raw)
    return found is not None and dialogue.deeds.wanted_in(text.raw[: found.start()]) != "own"


def _inquires(dialogue: Dialogue, turn: Turn) -> bool:
    if turn.step and dialogue.only_settles(turn):
        return False
    asking = (one for one in turn.text.sentences if one.is_question or _TELL.search(one.raw))
    return any(_asks_more(dialogue, turn, one) for one in asking)


def _asks_more(dialogue: Dialogue, turn: Turn, sentence: Text) -> bool:
    """A plain "Can you help me with this?" asks only for the job."""
    found = _FOR_HELP.search(sentence.raw)
    if found is None or not english.INQUIRIES.isdisjoint(sentence.words):
        return leaves_open(sentence.raw, turn.question, dialogue.known)
    topic = sentence.raw[found.end() :]
    return not holds_only(topic, (), "") and text_of(topic).content.isdisjoint(
        text_of(dialogue.questions.deeds).content
    )


def _refuses(turn: Turn) -> bool:
    return not isinstance(turn.step, AskUser) and read_answer(turn.text.raw, turn.question) == "no"
