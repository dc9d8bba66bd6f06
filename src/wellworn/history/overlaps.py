"""Whether a request goes on from an earlier one, although the application has dropped or reworded what it sends again.

Applications slide a window over the messages, put a summary in their place, clear old results, and add retrieved text
to the latest message only. The model's turns are what they leave alone, so those are what is compared.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, TypeAlias

from wellworn.messages.model import Assistant, Message, System

InCommon: TypeAlias = Literal["id", "user", "nothing", "other ids"]
"""What else the two have in common."""

_UNIQUE_ID = 12
"""Characters. A shorter id of a call may have been counted off, and be the same in every conversation."""
_TELLING = {"user": 0, "nothing": 40, "other ids": 200}
"""Characters from which a single exchange is too much to be alike by chance."""
_LONG_ADDITION = 30


@dataclass(frozen=True, slots=True, order=True)
class Overlap:
    """The greater of two is the likelier."""

    certain: bool
    """Whether both hold one and the same call."""
    exchanges: int
    whole: bool
    """Whether neither holds anything before it."""


def overlap_of(earlier: Sequence[Message], later: Sequence[Message], shared: InCommon) -> Overlap | None:
    """How two runs of messages that both end in a turn of the model overlap. None if strangers' might do so too."""
    stored, sent = _exchanges(earlier), _exchanges(later)
    pairs = zip(reversed(stored), reversed(sent), strict=False)
    alike = list(takewhile(lambda pair: gist_of(pair[0].turn) == gist_of(pair[1].turn), pairs))
    calls = (pair for one, other in alike for pair in zip(one.turn.calls, other.turn.calls, strict=False))
    same_ids = [one.id == other.id for one, other in calls if min(len(one.id), len(other.id)) >= _UNIQUE_ID]
    certain = any(same_ids)
    if not alike or (same_ids and not certain and shared != "id"):
        return None
    repeated = [again for _, again in takewhile(lambda pair: _led_to_by_the_same(*pair), alike)]
    count, size = len(repeated), sum(len(text) for one in repeated for text in one.texts)
    found = Overlap(certain, count, count == len(stored) == len(sent))
    if certain or shared == "id":
        return found
    known = {text for one in stored for text in one.texts}
    before = [text for one in sent[: len(sent) - count] for text in one.texts]
    # What stands before the overlap may have been pinned there. If it is new, it is a summary or a stranger's words.
    if not known.issuperset(before) and (count < len(stored) or shared != "user"):
        return found if count > 2 else None
    return found if count > 1 or (count and (size >= _TELLING[shared] or found.whole)) else None


def turns_in(messages: Sequence[Message]) -> list[int]:
    return [at for at, one in enumerate(messages) if isinstance(one, Assistant)]


def gist_of(turn: Message) -> str:
    """What stays when it is sent again. Clients rename calls, and drop white space and the text beside calls."""
    if isinstance(turn, Assistant) and turn.calls:
        return json.dumps([(call.name, call.arguments) for call in turn.calls], sort_keys=True)
    return " ".join(turn.text.split())


@dataclass(frozen=True, slots=True)
class _Exchange:
    heard: list[str]
    """What the user said and the tools returned before the turn."""
    turn: Assistant

    @property
    def texts(self) -> list[str]:
        return [*self.heard, gist_of(self.turn)]


def _exchanges(messages: Sequence[Message]) -> list[_Exchange]:
    found: list[_Exchange] = []
    heard: list[str] = []
    for message in messages:
        if isinstance(message, Assistant):
            found.append(_Exchange(heard, message))
            heard = []
        elif not isinstance(message, System):
            heard.append("\n".join(" ".join(line.split()) for line in message.text.strip().splitlines()))
    return found


def _led_to_by_the_same(one: _Exchange, other: _Exchange) -> bool:
    """Either may have a message more, since retrieved text comes and goes, and a window may start anywhere."""
    fewer, more = sorted((one.heard, other.heard), key=len)
    return all(any(_is_same(text, rival) for rival in more) for text in fewer)


def _is_same(one: str, other: str) -> bool:
    """Whether two texts are equal, or one is the other with something added that no person would have typed."""
    short, long = sorted((one, other), key=len)
    added = long.replace(short, "", 1)
    return not added or (short in long and (len(added) >= _LONG_ADDITION or any(mark in added for mark in "\n:[<{(")))
