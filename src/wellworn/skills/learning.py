"""What learning does for skills: drafts for the jobs that it could not compile, and routines from uniform uses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile

from wellworn.errors import RoutineError
from wellworn.history.history import History
from wellworn.learning.chores.actions import is_their_own
from wellworn.learning.drafts import identifier
from wellworn.learning.episodes import Episode, episodes_of, unproven_details
from wellworn.learning.origins import PastCall, uses_of
from wellworn.learning.vocabulary import Vocabulary, usage_of
from wellworn.library.entry import Proof
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, Call, Conversation, Message, Result, Tool
from wellworn.messages.results import index
from wellworn.proving.chores import bare_calls, proved_chores
from wellworn.proving.report import Report
from wellworn.proving.sampling import sample
from wellworn.routines.model import Routine
from wellworn.routines.writer import write_routine
from wellworn.skills import uses
from wellworn.skills.drafting import FEWEST_CALLS, draft, said_in
from wellworn.skills.folders import SKILL_FILE, File, Manifest, write_manifest
from wellworn.skills.model import Learned, ProposedRoutine, Skill
from wellworn.skills.rows import SkillRows, subject
from wellworn.store import audit
from wellworn.store.database import Store

_MOST_DRAFTS = 10
_ACTOR = "wellworn"

_LATEST_USES = 30
_FEWEST_USES = 8
ALIKE = 0.9


def learn_skills(store: Store, agent: str, report: Report) -> Learned:
    """Call it with the report of learning. It counts the uses in the history too, and changes no agent's behaviour."""
    history = History(store, agent)
    with store.read() as connection:
        rows = SkillRows(connection, store.workspace, agent)
        known = rows.versions()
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
    drafts = {manifest.name: manifest for manifest in islice(_drafts(jobs, episodes), _MOST_DRAFTS)}
    added = []
    with store.write() as connection:
        rows = SkillRows(connection, store.workspace, agent)
        for name, manifest in drafts.items():
            versions = rows.versions(name)
            # Once a person has written or deprecated a version, the skill is theirs.
            if all(one.origin == "drafted" and one.deprecated is None for one in versions):
                skill = rows.append(manifest, {SKILL_FILE: File(write_manifest(manifest))}, "drafted", 0, _ACTOR)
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


def propose(store: Store, agent: str, skill: Skill) -> ProposedRoutine | None:
    """Once for each version. The routine has no `when`, so it is never served, and runs only when it is asked for."""
    with store.read() as connection:
        outcomes = uses.latest(SkillRows(connection, store.workspace, agent), skill, _LATEST_USES)
        events = audit.events(connection, store.workspace, agent=agent, subject=subject(skill.name))
    proposed = [event.detail["version"] for event in events if event.action == "skill.propose"]
    if len(outcomes) < _FEWEST_USES or skill.version in proposed:
        return None
    history = takewhile(
        lambda one: one[0] <= max(outcomes), History(store, agent).conversations(after=min(outcomes) - 1)
    )
    good = ((number, _work(one, skill)) for number, one in history if outcomes.get(number, False) is not False)
    episodes = episodes_of(sample(good)[0], store.settings.effects)
    for routine, alike, proof in _candidates(episodes, store.settings.max_error):
        if alike >= ALIKE * len(outcomes) and (name := _shelve(Library(store, agent), skill, routine, proof)):
            with store.write() as connection:
                rows = SkillRows(connection, store.workspace, agent)
                rows.log(_ACTOR, "propose", skill.name, version=skill.version, routine=name)
            return ProposedRoutine(skill.name, skill.version, name, len(outcomes), alike)
    return None


def _candidates(episodes: Sequence[Episode], max_error: float) -> Iterator[tuple[Routine, int, Proof | None]]:
    """Each with the number of conversations that it fits. The whole job comes first, but takes many users to prove."""
    for whole in proved_chores(episodes, max_error):
        yield whole.routine, whole.proof.served - whole.proof.disagreed, whole.proof
    if calls := bare_calls(episodes):
        yield *calls, None


def _shelve(library: Library, skill: Skill, routine: Routine, proof: Proof | None) -> str | None:
    """The routine's name in the library, where learning may have put the same steps already."""
    entries = library.list()
    for entry in entries:
        if (
            entry.state != "retired"
            and entry.routine
            and not entry.routine.when
            and entry.routine.steps == routine.steps
        ):
            return entry.name
    name = identifier([skill.name], [entry.name for entry in entries])
    named = replace(routine, name=name, description=f"What the skill {skill.name} does in version {skill.version}.")
    try:
        entry = library.add(write_routine(named), f"{name}.yaml", by=_ACTOR, origin="learned")
    except RoutineError:  # a history may hold names that the routine language cannot spell
        return None
    if proof:
        library.record_proof(name, entry.version, proof)
    return name


def _work(conversation: Conversation, skill: Skill) -> Conversation:
    """The conversation without the calls that load the skill or report on it, which are no part of the job."""

    def names_it(call: Call) -> bool:
        values = index(call.arguments)
        return any(value == skill.name or f"{skill.name}/SKILL.md" in value.replace("\\", "/") for value in values)

    dropped: set[str] = set()
    kept: list[Message] = []
    for message in conversation.messages:
        if isinstance(message, Assistant) and message.calls:
            dropped = {call.id for call in message.calls if names_it(call)}
            if calls := tuple(call for call in message.calls if call.id not in dropped):
                kept.append(replace(message, calls=calls))
        elif not (isinstance(message, Result) and message.call_id in dropped):
            kept.append(message)
    return replace(conversation, messages=tuple(kept))
