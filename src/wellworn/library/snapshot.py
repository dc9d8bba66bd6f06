"""What serving needs of the library, read in one go and then used from memory."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlalchemy import select

from wellworn.errors import Problem, RoutineError
from wellworn.library import switch
from wellworn.library.baseline import Baseline
from wellworn.library.rows import REVISION_COUNTER, Version, load_proof, load_routine, version_label
from wellworn.routines.guards import Aid, Guarded
from wellworn.routines.model import AskModel
from wellworn.settings import HelperSettings
from wellworn.store import counters
from wellworn.store.database import Store
from wellworn.store.tables import routine_versions, routines

VOID = "proved with a helper that is no longer set"
MOST_IDLE = 24
"""Of one agent. Each is tried on every forwarded turn, only to give the reason."""


@dataclass(frozen=True, slots=True)
class Standing:
    """What serving knows of a routine besides its steps and guards."""

    version: int
    live: bool
    baseline: Baseline
    turns: int
    """Those that it had been ready to serve when this was read."""
    suspected: bool
    worth: float
    """The model calls that one of its turns saves, by its proof."""
    error: float
    """The share of its turns that disagreed in its proof."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    revision: int = 0
    live: Mapping[str, tuple[Guarded, ...]] = field(default_factory=dict)
    """By agent, in the order of their names. An agent with none has no key."""
    shadow: Mapping[str, tuple[Guarded, ...]] = field(default_factory=dict)
    versions: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """By agent and name, for all of the above."""
    problems: tuple[Problem, ...] = ()
    """Why a routine that should be here is not."""
    standings: Mapping[tuple[str, str], Standing] = field(default_factory=dict)
    """By agent and name."""
    switched_on: bool = True
    idle: Mapping[str, tuple[tuple[Guarded, str], ...]] = field(default_factory=dict)
    """By agent, the suspended and proposed routines that a conversation could start, each with its state."""
    voided: tuple[tuple[str, str], ...] = ()
    """The agent and name of each routine that was proved with another helper. It goes without, if it passed so."""


def revision(store: Store) -> int:
    """A number that rises with every change to any routine. Reading it is one look-up by key."""
    with store.read() as connection:
        return counters.current(connection, store.workspace, REVISION_COUNTER)


def load_snapshot(store: Store) -> Snapshot:
    """Every agent's live and shadow routines. One that no longer loads is left out, and the others stand."""
    column = routine_versions.c
    query = select(routine_versions).join(routines)
    query = query.where(column.workspace == store.workspace)
    waiting = query.where(column.state.in_(["suspended", "proposed"]))
    with store.read() as connection:
        number = counters.current(connection, store.workspace, REVISION_COUNTER)
        rows = connection.execute(query.where(column.state.in_(["live", "shadow"]))).all()
        idle_rows = connection.execute(waiting.where(column.text.contains("when"))).all()
        switched_on = switch.is_on(connection, store.workspace)

    found: dict[str, dict[str, tuple[Guarded, ...]]] = {"live": {}, "shadow": {}}
    standings = {}
    problems: list[Problem] = []
    voided: list[tuple[str, str]] = []
    unproved: list[tuple[str, Guarded]] = []
    helper = store.settings.helper
    for row in sorted(rows, key=lambda row: (row.agent, row.name)):
        try:
            guarded = load_routine(row.text, row.guards, version_label(row.agent, row.name, row.version))
        except RoutineError as error:
            problems += error.problems
            continue
        aid = proof.aid if (proof := load_proof(row.proof, ())) else None
        if aid and not (helper and helper.identity == aid.helper):
            voided.append((row.agent, row.name))
            if aid.needed and row.decided_by != "person":
                unproved.append((row.agent, guarded))
                continue
        guarded = with_aid(guarded, aid, helper, on_their_word=row.decided_by == "person")
        found[row.state][row.agent] = (*found[row.state].get(row.agent, ()), guarded)
        standings[row.agent, row.name] = _standing(row)
    versions = {key: standing.version for key, standing in standings.items()}
    idle = _idle(idle_rows, found["live"].keys())
    for agent, guarded in unproved:
        idle[agent] = ((guarded, VOID), *idle.get(agent, ()))
    return Snapshot(
        number, found["live"], found["shadow"], versions, tuple(problems), standings, switched_on, idle, tuple(voided)
    )


def with_aid(guarded: Guarded, proved: Aid | None, helper: HelperSettings | None, *, on_their_word: bool) -> Guarded:
    """A routine may ask what it was proved to ask this very helper. On a person's word it may put its `ask_model`."""
    if helper is None:
        return guarded
    aid = proved if proved and proved.helper == helper.identity else None
    if on_their_word and any(isinstance(step, AskModel) for step in guarded.routine.every_step):
        aid = replace(aid or Aid(helper.identity), steps=True)
    return replace(guarded, aid=aid)


def _idle(rows: Sequence[Version], serving: Collection[str]) -> dict[str, tuple[tuple[Guarded, str], ...]]:
    """Those that a person is waiting on come first. Learned proposals alone are no reason to read an agent's calls."""
    found: dict[str, tuple[tuple[Guarded, str], ...]] = {}
    for row in sorted(rows, key=lambda row: (row.state != "suspended", row.origin == "learned", row.name)):
        wanted = row.state == "suspended" or row.origin != "learned" or row.agent in serving
        if wanted and len(found.get(row.agent, ())) < MOST_IDLE:
            with suppress(RoutineError):
                guarded = load_routine(row.text, row.guards, version_label(row.agent, row.name, row.version))
                if guarded.routine.when:
                    found[row.agent] = (*found.get(row.agent, ()), (guarded, row.state))
    return found


def _standing(row: Version) -> Standing:
    proof = load_proof(row.proof, ())
    worth, error = (proof.saved / proof.served, proof.disagreed / proof.served) if proof and proof.served else (1, 0)
    return Standing(
        row.version, row.state == "live", Baseline.load(row.baseline), row.turns, row.suspected, worth, error
    )
