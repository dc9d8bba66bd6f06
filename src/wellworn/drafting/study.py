"""One job's history, divided into the users that a drafter may see and those that prove the draft."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from wellworn.deciding.matter import goals_of
from wellworn.errors import HistoryError, LibraryError, did_you_mean
from wellworn.history.history import History
from wellworn.history.scrubbing import Scrubber, personal_values
from wellworn.language.words import text_of, verb_of
from wellworn.learning.episodes import FEWEST_GROUPS, Episode, episodes_of
from wellworn.learning.groups import people
from wellworn.learning.names import job_name
from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.proving.drafted import shown_users
from wellworn.proving.evidence import still_true
from wellworn.proving.sampling import sample

_SHOWN_SHARE = 1 / 3
_MOST_SHOWN = 10
"""Users for whom the job was done, and as many for whom it was not."""


@dataclass
class Study:
    library: Library
    name: str
    tool: str
    """The call in which the job ends."""
    start: Entry | None
    """The routine as it stands, if there is one."""
    episodes: Sequence[Episode]
    shown: frozenset[str] = frozenset()
    """The groups from which instances and counter-examples are taken. The proof leaves them out."""

    @classmethod
    def of(cls, library: Library, job: str) -> "Study":
        """`job` names a routine or a tool. The first study of a job sets users aside, and later ones keep to them."""
        store, effects = library.store, library.store.settings.effects
        taken, _ = sample(History(store, library.agent).conversations())
        if not (episodes := episodes_of(still_true(taken, library.lapses(), effects), effects)):
            raise HistoryError("There is no history to draft from. Give `wellworn learn` a file, or record some calls.")
        study = cls(library, *_job_named(job, library.list(), episodes), episodes)
        before = shown_users(store, library.agent, study.name, episodes)
        more = [*_to_set_aside(study.done, before), *_to_set_aside(study.not_done, before, study.done)]
        study.shown = shown_users(store, library.agent, study.name, episodes, adding=more)
        return study

    @cached_property
    def done(self) -> list[Episode]:
        """The conversations in which the agent did the job, and that did not go badly."""
        found = [one for one in self.episodes if self.instances_in(one)]
        return [one for one in found if not one.failed] or found

    @cached_property
    def not_done(self) -> list[Episode]:
        """Those in which the job came up and was not done. They show what the agent refuses."""
        when = self.start.routine.when if self.start and self.start.routine else None
        phrases = [text_of(one) for one in (when and when.mentions) or (verb_of(self.tool),)]
        return [
            one
            for one in self.episodes
            if self.tool not in one.whole.succeeded
            and (
                any(it.call.name == self.tool for it in one.whole.exchanges)
                or any(said.text.affirms(phrase) for said in one.whole.requests for phrase in phrases)
            )
        ]

    def instances_in(self, episode: Episode) -> int:
        return sum(not one.served for one in episode.whole.succeeded.get(self.tool, ()))

    @cached_property
    def latest(self) -> Episode:
        """The conversation whose prompt and tools stand for the agent's."""
        offering = (one for one in reversed(self.episodes) if any(it.name == self.tool for it in one.whole.tools))
        return next(offering, self.episodes[-1])

    @cached_property
    def common_prompt(self) -> str:
        """The lines of the prompt that are not about one user. Several people had them, or else all conversations."""
        prompts = [(one.group, set("\n".join(one.whole.prompt).splitlines())) for one in self.episodes]
        lines = "\n".join(self.latest.whole.prompt).splitlines()
        had = {line: [group for group, prompt in prompts if line in prompt] for line in lines}
        return "\n".join(one for one in lines if people(had[one]) >= FEWEST_GROUPS or len(had[one]) == len(prompts))

    @cached_property
    def scrubber(self) -> Scrubber:
        """The same history gives the same stand-ins. Whoever reads one lacks the key, a conversation not shown."""
        hidden = next((one for one in self.episodes if one.group not in self.shown), self.episodes[0])
        return Scrubber(repr(hidden.conversation).encode(errors="replace"), personal_values(self.common_prompt))


def _job_named(job: str, entries: Sequence[Entry], episodes: Sequence[Episode]) -> tuple[str, str, Entry | None]:
    made = {tool: one for one in episodes for tool, calls in one.whole.succeeded.items() if not calls[0].served}
    ends = {
        one.name: goals[-1]
        for one in entries
        if one.routine and one.routine.when and (goals := goals_of(one.routine, episodes[-1].whole)[0])
    }
    by_name = {one.name: one for one in entries}
    if job in ends and ends[job] in made:
        return job, ends[job], by_name[job]
    if job in made:
        name = job_name(job, [one for one in by_name if ends.get(one) != job])
        return name, job, by_name.get(name)
    if job in by_name:
        raise LibraryError(f"{job} is no job that can be drafted: it is not served, or ends in no call of the history.")
    hint = did_you_mean(job, {*ends, *made}, cutoff=0.6) or " See `wellworn routines list`."
    raise LibraryError(f'"{job[:100]}" is neither a routine nor a tool that the agent has called.{hint}')


def _to_set_aside(episodes: Iterable[Episode], shown: Collection[str], but: Iterable[Episode] = ()) -> list[str]:
    """As many more of their users as make up the share that is shown."""
    first: dict[str, int] = {}
    for one in episodes:
        first.setdefault(one.group, one.number)
    groups = sorted(first.keys() - {one.group for one in but}, key=lambda one: zlib.crc32(str(first[one]).encode()))
    share = min(max(round(_SHOWN_SHARE * len(groups)), 1), _MOST_SHOWN)
    return [one for one in groups if one not in shown][: max(share - sum(one in shown for one in groups), 0)]
