"""History in, routines out."""

from collections.abc import Sequence
from dataclasses import dataclass

from wellworn.errors import RoutineError
from wellworn.learning.accounts import Account, accounts_of
from wellworn.learning.drafts import Draft
from wellworn.learning.episodes import Episode
from wellworn.learning.examples import with_examples
from wellworn.learning.guarding import GuardLearner
from wellworn.learning.origins import Use, uses_of
from wellworn.learning.reads import read_drafts
from wellworn.learning.recaps import with_recap
from wellworn.learning.replies import Occasion, occasion_of, reply_drafts
from wellworn.learning.requests import RequestLearner
from wellworn.learning.vocabulary import Usage, Vocabulary, usage_of
from wellworn.learning.wording import Reply
from wellworn.learning.writes import write_drafts
from wellworn.routines.reader import read_routine
from wellworn.routines.writer import write_routine


@dataclass(frozen=True)
class Notes:
    """What one conversation shows, whichever others it is learned with."""

    reads: list[Use]
    writes: list[Use]
    replies: list[tuple[Occasion, Reply]]
    accounts: list[Account]
    usage: Usage


@dataclass(frozen=True)
class Lesson:
    drafts: list[Draft]
    unsettled: dict[str, str]
    """Write tool → an argument that its read-backs do not settle."""


def _can_be_written(draft: Draft) -> bool:
    """A history may hold names that the routine language cannot spell."""
    try:
        return read_routine(write_routine(draft.guarded.routine)) == draft.guarded.routine
    except RoutineError:
        return False


class Learner:
    """Learns from any part of one history. Work on a conversation is done once, and shared between the parts."""

    def __init__(self) -> None:
        self._notes: dict[Episode, Notes] = {}
        self._guards = GuardLearner()
        self._requests = RequestLearner()

    def notes(self, episode: Episode) -> Notes:
        if episode not in self._notes:
            uses = [use for moment in episode.moments for use in uses_of(moment)]
            self._notes[episode] = Notes(
                [use for use in uses if not episode.is_write(use.exchange.call)],
                [use for use in uses if episode.is_write(use.exchange.call)],
                [(occasion, Reply(moment)) for moment in episode.moments if (occasion := occasion_of(moment))],
                [account for moment in episode.moments for account in accounts_of(moment)],
                usage_of(episode),
            )
        return self._notes[episode]

    def learn(self, episodes: Sequence[Episode], *, examples: bool = True) -> Lesson:
        notes = [self.notes(episode) for episode in episodes]
        vocabulary = Vocabulary([(episode.group, self.notes(episode).usage) for episode in episodes])
        drafts = read_drafts([use for one in notes for use in one.reads])
        writes, unsettled = write_drafts([use for one in notes for use in one.writes], [one.name for one in drafts])
        drafts += writes
        drafts += self._requests.drafts(episodes, [one.name for one in drafts])
        drafts += reply_drafts(
            [pair for one in notes for pair in one.replies], vocabulary, [one.name for one in drafts]
        )
        drafts = with_recap(drafts, [account for one in notes for account in one.accounts], vocabulary)
        drafts = [self._guards.guard(draft, episodes, vocabulary) for draft in drafts if _can_be_written(draft)]
        return Lesson([with_examples(draft, vocabulary) for draft in drafts] if examples else drafts, unsettled)
