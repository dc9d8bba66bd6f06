"""What awaits a person."""

from dataclasses import dataclass

from sqlalchemy import and_, func, select

from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.library.rows import load_proof
from wellworn.routines.model import may_write
from wellworn.runs.receipts import Summary
from wellworn.runs.records import CANCELLED_IN_DOUBT, ENDED, summary_of
from wellworn.store.database import Store
from wellworn.store.tables import catalog_gaps, facts, routine_versions, routines, runs

_MOST_RUNS = 1000


@dataclass(frozen=True, slots=True)
class Listed:
    agent: str
    entry: Entry
    writes: bool

    @classmethod
    def of(cls, library: Library, entry: Entry) -> "Listed":
        effects = library.store.settings.effects
        return cls(library.agent, entry, entry.routine is not None and may_write(entry.routine, effects))


def waiting_routines(store: Store) -> list[Listed]:
    """Those that write come first."""
    libraries = [(Library(store, agent), name) for agent, name in _routine_names(store)]
    found = [Listed.of(library, library.get(name)) for library, name in libraries]
    return sorted(found, key=lambda one: (not one.writes, one.agent, one.entry.name))


def waiting_runs(store: Store) -> list[Summary]:
    """Writes in doubt first, and then the latest. One that is only in a worker's queue awaits nobody."""
    query = select(runs).where(runs.c.workspace == store.workspace, runs.c.status.not_in(ENDED) | CANCELLED_IN_DOUBT)
    query = query.order_by(runs.c.status == "waiting", runs.c.pending.is_(None), runs.c.updated.desc())
    with store.read() as connection:
        found = map(summary_of, connection.execute(query.limit(_MOST_RUNS)).all())
    held = [one for one in found if one.status != "running" and not (one.waiting and one.waiting.kind == "worker")]
    return sorted(held, key=lambda one: (one.in_doubt, one.updated), reverse=True)


def count_waiting(store: Store) -> int:
    pending = select(func.count()).where(facts.c.workspace == store.workspace, facts.c.status == "pending")
    gaps = select(func.count()).where(catalog_gaps.c.workspace == store.workspace, catalog_gaps.c.closed_at.is_(None))
    with store.read() as connection:
        counted = sum(connection.scalar(query) or 0 for query in (pending, gaps))
    return counted + len(_routine_names(store)) + len(waiting_runs(store))


def _routine_names(store: Store) -> list[tuple[str, str]]:
    """Proposals that a person wrote, those that passed their proof and still need leave, and what traffic suspended."""
    version = routine_versions.c
    current = and_(*(routines.c[key] == version[key] for key in ("workspace", "agent", "name", "version")))
    undecided = (version.state == "proposed") | ((version.state == "suspended") & (version.decided_by == "traffic"))
    query = select(version.agent, version.name, version.state, version.origin, version.proof).join(routines, current)
    with store.read() as connection:
        rows = connection.execute(query.where(version.workspace == store.workspace, undecided)).all()
    return [
        (row.agent, row.name)
        for row in rows
        for proof in [load_proof(row.proof, ())]
        if row.state == "suspended" or row.origin != "learned" or (proof is not None and proof.passed)
    ]
