"""From the store to deciders. Importing this takes most of a second, so it waits until there is a store to read."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Forwarded
from wellworn.errors import Problem
from wellworn.helper.asking import Helper
from wellworn.history.disguises import secret_values
from wellworn.language.languages import languages_of
from wellworn.library import switch
from wellworn.library.snapshot import Standing, load_snapshot, revision
from wellworn.messages.model import Conversation, Tool, User
from wellworn.recording.stored_responses import who_names
from wellworn.routines.guards import Guarded
from wellworn.routines.model import called_tools
from wellworn.serving.calls import Caller
from wellworn.serving.gate import Gate, Sampler
from wellworn.settings import Settings
from wellworn.store.database import Store

_LOCK_WAIT = 0.25


@dataclass(frozen=True, slots=True)
class Loaded:
    deciders: Mapping[str, Decider]
    problems: frozenset[Problem]
    settings: Settings
    revision: int
    shadows: Mapping[str, Decider]
    """For each agent with routines in shadow: those and its live ones, as they would work together."""
    standings: Mapping[tuple[str, str], Standing]
    switched_on: bool
    sampler: Sampler
    who_names: Mapping[str, bool]
    """For each agent of which it is known, whether it names stored responses."""
    helper: Helper | None = None

    def gate(self, caller: Caller, *, checked: bool) -> Gate | Forwarded:
        if (decider := self.deciders.get(caller.agent)) is None:
            return Forwarded("no routine is live")
        return Gate(decider, self.standings, self.settings, caller, self.sampler if checked else None, self.helper)


def load(settings: Settings, known: Loaded | None, *, frozen: bool = False) -> Loaded:
    """What is live now, which is `known` itself if neither the routines nor the settings have changed."""
    # Opened anew each time: a store that was replaced is then found, and no SQLite connection lives to cross a fork.
    with Store.open(settings, create=False, timeout=_LOCK_WAIT) as store:
        if known and (known.settings, known.revision) == (settings, revision(store)):
            return known
        snapshot = load_snapshot(store)
        with store.read() as connection:
            naming = who_names(connection, store.workspace)
    deciders = {
        agent: _warm_decider(snapshot.live.get(agent, ()), settings, snapshot.idle.get(agent, ()))
        for agent in {**snapshot.live, **snapshot.idle}
    }
    shadows = {
        agent: Decider((*shadow, *snapshot.live.get(agent, ())), settings.effects, topics=settings.sensitive_topics)
        for agent, shadow in snapshot.shadow.items()
    }
    problems, sampler = frozenset(snapshot.problems), known.sampler if known else Sampler()
    return Loaded(
        deciders,
        problems,
        settings,
        snapshot.revision,
        shadows,
        snapshot.standings,
        snapshot.switched_on,
        sampler,
        naming,
        _helper(settings, known, frozen=frozen),
    )


def _helper(settings: Settings, known: Loaded | None, *, frozen: bool) -> Helper | None:
    """Its cache, its count of tokens and its rest outlast a change of the routines."""
    if settings.helper is None:
        return None
    if known and known.helper and known.settings == settings:
        return known.helper
    secret_values("The rules for secrets are slow to load, and the first question must not wait for them.")
    return Helper(settings, keeps=not frozen)


def is_switched_on(settings: Settings) -> bool:
    with Store.open(settings, create=False, timeout=_LOCK_WAIT) as store, store.read() as connection:
        return switch.is_on(connection, store.workspace)


def _warm_decider(routines: Sequence[Guarded], settings: Settings, idle: Sequence[tuple[Guarded, str]]) -> Decider:
    """A decider that has been through one conversation, so that the first real one finds its caches filled."""
    decider = Decider(routines, settings.effects, idle, settings.sensitive_topics)
    names = {name for guarded in routines for name in called_tools(guarded.routine)}
    tools = tuple(Tool(name, parameters={"type": "object"}) for name in names)
    with suppress(Exception):  # The gateway reports a decider that fails, on a call that shows why.
        languages_of("Good morning")
        decider.decide(Conversation((User("Hello"),), tools))
    return decider
