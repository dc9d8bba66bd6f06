"""History in, routines out."""

from collections.abc import Sequence
from dataclasses import dataclass

from wellworn.learning.details import holds_any
from wellworn.learning.drafts import Draft, can_be_written
from wellworn.learning.episodes import Episode, unproven_details
from wellworn.learning.examples import with_examples
from wellworn.learning.guarding import GuardLearner
from wellworn.learning.jobs import job_drafts
from wellworn.learning.origins import PastCall, uses_of
from wellworn.learning.reads import read_drafts
from wellworn.learning.record_replies import record_reply_drafts
from wellworn.learning.replies import ReplyKind, occasion_of, reply_drafts
from wellworn.learning.requests import RequestLearner
from wellworn.learning.segments import Segment, segments_of
from wellworn.learning.vocabulary import Usage, Vocabulary, usage_of
from wellworn.learning.wording import Reply
from wellworn.routines.model import Step, Verify, called_tools


@dataclass(frozen=True)
class Notes:
    """What one conversation shows, whichever others it is learned with."""

    reads: list[PastCall]
    segments: list[Segment]
    replies: list[tuple[ReplyKind, Reply]]
    usage: Usage


def _reports(drafts: Sequence[Draft]) -> dict[str, tuple[Step, ...]]:
    """For each tool, the steps that tell of its result and need nothing but the call."""
    found = {}
    for routine in (draft.guarded.routine for draft in drafts):
        if "result" in routine.inputs and routine.inputs.keys() <= {"result", "sent"} and routine.when:
            usual = (Verify(routine.when.condition),) if routine.when.condition else ()
            found[routine.inputs["result"].tools[0]] = (*usual, *routine.steps)
    return found


class Learner:
    """Learns from any part of one history. Work on a conversation is done once, and shared between the parts."""

    def __init__(self) -> None:
        self._notes: dict[Episode, Notes] = {}
        self._guards = GuardLearner()
        self._requests = RequestLearner()
        self.withheld: list[Draft] = []
        """What the whole history gave, and was left out for holding what may be one person's details."""

    def notes(self, episode: Episode) -> Notes:
        if episode not in self._notes:
            self._notes[episode] = Notes(
                [use for moment in episode.moments for use in uses_of(moment) if not use.exchange.write],
                segments_of(episode),
                [(occasion, Reply(moment)) for moment in episode.moments if (occasion := occasion_of(moment))],
                usage_of(episode),
            )
        return self._notes[episode]

    def drop_examples(self) -> None:
        """Free what is kept for fitting guards, once no more parts are to be learned from."""
        self._guards = GuardLearner()

    def learn(self, episodes: Sequence[Episode], *, examples: bool = True) -> list[Draft]:
        notes = [self.notes(episode) for episode in episodes]
        personal = unproven_details(episodes).all
        vocabulary = Vocabulary([(episode.group, self.notes(episode).usage) for episode in episodes], personal)
        drafts = read_drafts([use for one in notes for use in one.reads])
        drafts += self._requests.drafts(episodes, vocabulary, [one.name for one in drafts])
        on_request = {tool for one in drafts if one.kind == "write" for tool in called_tools(one.guarded.routine)}
        replies = reply_drafts(
            [pair for one in notes for pair in one.replies], vocabulary, [one.name for one in drafts]
        )
        moments = [moment for episode in episodes for moment in episode.moments]
        replies += record_reply_drafts(moments, vocabulary, [one.name for one in (*drafts, *replies)])
        reports = _reports(replies)
        segments = [segment for one in notes for segment in one.segments]
        jobs = job_drafts(segments, episodes, reports, vocabulary, [one.name for one in (*drafts, *replies)])
        jobs = [one for one in jobs if not one.lacks or one.segments[0].tool not in on_request]
        written = [one for one in (*drafts, *jobs, *replies) if can_be_written(one.guarded.routine)]
        withheld = [one for one in written if holds_any(one.guarded.routine, personal)]
        self.withheld = withheld if examples else self.withheld
        written = [one for one in written if not any(one is other for other in withheld)]
        drafts = self._guards.guard(written, episodes, vocabulary)
        return [with_examples(draft, vocabulary) for draft in drafts] if examples else drafts
