"""Guards for a routine that the learner did not write."""

from collections.abc import Sequence
from dataclasses import replace

from wellworn.deciding.questions import questions_in
from wellworn.learning.drafts import Draft
from wellworn.learning.episodes import Episode, unproven_details
from wellworn.learning.guarding import GuardLearner
from wellworn.learning.jobs import MOST_SEGMENTS
from wellworn.learning.replies import ReplyKind, occasion_of, reply_drafts
from wellworn.learning.segments import segments_of
from wellworn.learning.vocabulary import Vocabulary, usage_of
from wellworn.learning.wording import Reply
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Routine


class WrittenGuards:
    """Fits them on any part of one history, for routines that end in a call to one tool."""

    def __init__(self, episodes: Sequence[Episode], tool: str) -> None:
        self._occasion, self._learner = ReplyKind(tool), GuardLearner()
        self._usages = {one: usage_of(one) for one in episodes}
        self._segments = [it for one in episodes for it in segments_of(one) if it.tool == tool and it.teaches]
        self._reports = [Reply(it) for one in episodes for it in one.moments if occasion_of(it) == self._occasion]

    def fit(self, routine: Routine, episodes: Sequence[Episode]) -> Guarded:
        seen = set(episodes)
        segments = [one for one in self._segments if one.moment.episode in seen][-MOST_SEGMENTS:]
        if not (segments and routine.when and routine.when.guarded):
            return Guarded(routine)
        usages = [(one.group, self._usages[one]) for one in episodes]
        vocabulary = Vocabulary(usages, unproven_details(episodes).all)
        moments = [one.moment for one in segments]
        # The examples that are gathered are kept by `job`, and each text has its own.
        drafts = [Draft(Guarded(routine), "job", repr(routine), moments, segments=segments)]
        # Its report takes the guard of the reply that would be learned for the same call.
        if questions_in(routine).leads:
            told = [(self._occasion, one) for one in self._reports if one.moment.episode in seen]
            drafts += reply_drafts(told, vocabulary, [routine.name])
        else:
            drafts = [replace(drafts[0], kind="read", segments=())]
        return self._learner.guard(drafts, episodes, vocabulary)[0].guarded
