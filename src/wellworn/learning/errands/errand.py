"""One request, and all that the agent did about it before anyone spoke again."""

import re
from dataclasses import dataclass
from functools import cached_property

from wellworn.deciding.requests import LONGEST_REQUEST, without_courtesies
from wellworn.deciding.situation import Exchange, Situation
from wellworn.deciding.spans import matches
from wellworn.language.words import stem, text_of
from wellworn.learning.episodes import Episode, Moment
from wellworn.messages.model import JsonObject
from wellworn.routines.model import Input

TODAY = Input(source="prompt", pattern="<today>")

_LONGEST_WORDING = 500
_MOST_CALLS = 30
_PLAIN_WORD = re.compile(r"(?<!\S)[a-z]+(?=[,.!?:]?(?:\s|$))")


@dataclass(eq=False)
class Errand:
    moment: Moment
    """The agent's first turn."""
    exchanges: list[Exchange]
    writes: list[Exchange]
    reply: str

    @property
    def group(self) -> str:
        return self.moment.episode.group

    @property
    def said(self) -> str:
        return self.moment.situation.requests[0].text.raw

    @cached_property
    def request(self) -> str:
        return without_courtesies(self.said)

    @property
    def last(self) -> Situation:
        """Where things stood when the agent replied."""
        return [one.situation for one in self.moment.episode.moments if not one.situation.replies][-1]

    @cached_property
    def reads(self) -> list[Exchange]:
        """Those before the first write."""
        return self.exchanges[: self.exchanges.index(self.writes[0])] if self.writes else self.exchanges

    @cached_property
    def today(self) -> JsonObject:
        """The input `today`, if the prompt gives it."""
        found = {value for text in self.moment.situation.prompt for value, _, _ in matches(TODAY, text)}
        return {"today": found.pop()} if len(found) == 1 else {}

    @cached_property
    def plain_words(self) -> frozenset[str]:
        """The stems in the reply, and of the lower-case words in the results and the tools' names."""
        texts = (f"{one.result.wording.raw} {one.call.name.replace('_', ' ')}" for one in self.exchanges)
        found = (word for text in texts for word in _PLAIN_WORD.findall(text))
        return text_of(self.reply).stems.union(map(stem, found))

    @cached_property
    def teaches(self) -> bool:
        """Whether it is a whole job that went well. Any other can only speak against a routine."""
        episode = self.moment.episode
        return (
            not episode.failed
            and (bool(self.writes) or len(episode.whole.requests) == 1)
            and 0 < len(self.exchanges) <= _MOST_CALLS
            and len(self.request) <= _LONGEST_WORDING
            and not any(mark in self.request for mark in "{}|…\ue000")
            and not any(one.failed or one.call.malformed is not None for one in self.exchanges)
        )


def errand_of(episode: Episode) -> Errand | None:
    """The conversation's first request, unless a routine had a hand in it."""
    whole = episode.whole
    if not episode.moments or len(episode.moments[0].situation.requests) != 1:
        return None
    start = whole.requests[0].at
    end = min((one.at for one in (*whole.requests, *whole.replies) if one.at > start), default=len(whole.messages))
    exchanges = [one for one in whole.exchanges if one.at < end]
    if len(whole.requests[0].text.raw) > LONGEST_REQUEST or any(one.served or one.at < start for one in exchanges):
        return None
    replies = [one.turn.text for one in episode.moments if len(one.situation.messages) == end]
    writes = [one for one in exchanges if episode.is_write(one.call)]
    return Errand(episode.moments[0], exchanges, writes, "".join(replies))
