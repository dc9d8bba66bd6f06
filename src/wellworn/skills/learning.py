"""What learning does for skills: drafts for the jobs that it could not compile, and routines from uniform uses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from wellworn.history.history import History
from wellworn.learning.chores.actions import is_their_own
from wellworn.learning.episodes import Episode, episodes_of, unproven_details
from wellworn.learning.origins import PastCall, uses_of
from wellworn.learning.vocabulary import Vocabulary, usage_of
from wellworn.messages.model import Tool
from wellworn.proving.report import Report
from wellworn.proving.sampling import sample
from wellworn.skills import uses
from wellworn.skills.drafting import FEWEST_CALLS, draft, said_in
from wellworn.skills.folders import File
from wellworn.skills.model import Learned, Skill
from wellworn.skills.proposing import propose
from wellworn.skills.rows import SkillRows
from wellworn.skills.specification import SKILL_FILE, Manifest, write_manifest
from wellworn.store.database import Store

MOST_DRAFTS = 10
_ACTOR = "wellworn"


def learn_skills(store: Store, agent: str, report: Report) -> Learned:
    """Call it with the report of learning. It counts the uses in the history too, and changes no agent's behaviour."""
    history = History(store, agent)
    with store.read() as connection:
        shelf = SkillRows(connection, store.workspace, agent)
        known = shelf.versions()
    if known:
        seen = [one for one in uses.look_for(known, history.conversations()) if one.versions or one.reference]
        with store.write() as connection:
            uses.tie(SkillRows(connection, store.workspace, agent), seen)
    proposed = [propose(store, agent, skill) for skill in known if skill.state == "enabled"]
    return Learned(tuple(_store_drafts(store, agent, report)), tuple(filter(None, proposed)))


def _store_drafts(store: Store, agent: str, report: Report) -> list[Skill]:
    history = History(store, agent)
    tools = history.tools()
    jobs = [tools[one.job] for one in report.not_compiled if one.job in tools and one.calls >= FEWEST_CALLS]
    if not (jobs := [one for one in jobs if not is_their_own(one.name)]):
        return []
    episodes = episodes_of(sample(history.conversations())[0], store.settings.effects)
    drafts = {manifest.name: manifest for manifest in islice(_drafts(jobs, episodes), MOST_DRAFTS)}
    added = []
    with store.write() as connection:
        shelf = SkillRows(connection, store.workspace, agent)
        for name, manifest in drafts.items():
            versions = shelf.versions(name)
            # Once a person has written or deprecated a version, the skill is theirs.
            if all(one.origin == "drafted" and one.deprecated is None for one in versions):
                skill = shelf.append(manifest, {SKILL_FILE: File(write_manifest(manifest))}, "drafted", 0, _ACTOR)
                added += [skill] if skill.version > len(versions) else []
    return added


def _drafts(jobs: Sequence[Tool], episodes: Sequence[Episode]) -> Iterator[Manifest]:
    wanted = {tool.name for tool in jobs}
    found: dict[str, list[PastCall]] = defaultdict(list)
    for moment in (moment for episode in episodes for moment in episode.moments):
        if any(call.name in wanted for call in moment.turn.calls):
            for use in uses_of(moment):
                found[use.tool].append(use)
    vocabulary = Vocabulary(
        [(episode.group, usage_of(episode)) for episode in episodes], unproven_details(episodes).all
    )
    said = Counter(word for episode in episodes for word in said_in(episode.whole))
    everyday = {word: count / len(episodes) for word, count in said.items()}
    return filter(None, (draft(tool, found[tool.name], vocabulary, everyday) for tool in jobs))
