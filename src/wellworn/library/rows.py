"""One agent's rows in the library's tables, within one transaction. The rules for changing them are elsewhere."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import lru_cache
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, delete, func, insert, select, update

from wellworn.errors import LibraryError, Problem, RoutineError, did_you_mean
from wellworn.library.entry import DecidedBy, Disagreement, Entry, Proof, RoutineOrigin, State
from wellworn.routines.guards import Aid, Guard, Guarded
from wellworn.routines.model import Routine
from wellworn.routines.reader import read_routine
from wellworn.store import audit, counters
from wellworn.store.columns import now
from wellworn.store.tables import checks, conversations, disagreements, routine_versions, routines

REVISION_COUNTER = counters.ROUTINES

Version: TypeAlias = Row[Any]
"""A row of `routine_versions`, with its routine's `current` version and whether that is `pinned`."""

_FIGURES = tuple(field.name for field in fields(Proof) if field.name not in ("disagreements", "aid"))


class LibraryRows:
    def __init__(self, connection: Connection, workspace: str, agent: str) -> None:
        self._connection = connection
        self._workspace = workspace
        self._agent = agent
        self.changed: set[str] = set()
        """The routines that this transaction has touched."""

    def current_versions(self) -> list[Version]:
        rows = self._select(routine_versions.c.version == routines.c.version)
        return sorted(rows, key=lambda row: row.name)

    def versions(self, name: str) -> list[Version]:
        """Oldest first. Empty for a name that is not known."""
        return self._select(routine_versions.c.name == name)

    def lapsed(self) -> list[Version]:
        return self._select(routine_versions.c.lapse.is_not(None))

    def find(self, name: str, version: int | None = None) -> Version:
        """One version, by default the current one, or a `LibraryError` that says what there is."""
        rows = self.versions(name)
        if not rows:
            names = [row.name for row in self.current_versions()]
            longer = [known for known in names if name in known]
            hint = did_you_mean(name, names) or did_you_mean(name, longer, cutoff=0)
            advice = " See `wellworn routines list`." if names else " There are none yet: run `wellworn learn FILE`."
            raise LibraryError(f'There is no routine "{name}".{hint or advice}')
        for row in rows:
            if row.version == (row.current if version is None else version):
                return row
        raise LibraryError(f"{name} has no version {version}. Its latest is {rows[-1].version}.")

    def entry(self, row: Version) -> Entry:
        try:
            guarded, problems = load_routine(row.text, row.guards, self.label(row)), None
        except RoutineError as error:
            guarded, problems = None, error.problems
        current = row.version == row.current
        return Entry(
            name=row.name,
            version=row.version,
            state=row.state if current else "proposed" if row.replaced is None else "retired",
            origin=row.origin,
            text=row.text,
            routine=guarded.routine if guarded else None,
            guards=guarded.guards if guarded else {},
            proof=load_proof(row.proof, self._disagreements(row)),
            learned_through=row.learned_through,
            decided_by=row.decided_by,
            reason=row.reason,
            created=row.created,
            current=current,
            pinned=current and row.pinned,
            latest=self._latest(row.name),
            problems=problems or (),
        )

    def label(self, row: Version) -> str:
        return version_label(self._agent, row.name, row.version)

    def append(
        self, name: str, text: str, guards: str, origin: RoutineOrigin, learned_through: int, reason: str
    ) -> int:
        """Store a new version, which is proposed and not yet current, and return its number."""
        version = self._latest(name) + 1
        content = {"text": text, "guards": guards, "origin": origin, "learned_through": learned_through}
        row = self._key(name, version) | content | {"state": "proposed", "reason": reason, "created": now()}
        self._connection.execute(insert(routine_versions), row)
        self._touch(name)
        return version

    def make_current(self, name: str, version: int, *, pinned: bool) -> None:
        before = self._connection.scalar(select(routines.c.version).where(self._where(routines, name)))
        if before is None:
            self._connection.execute(insert(routines), self._key(name, version) | {"pinned": pinned})
        else:
            change = update(routines).where(self._where(routines, name))
            self._connection.execute(change.values(version=version, pinned=pinned))
        first_time = self._where(routine_versions, name, version) & routine_versions.c.replaced.is_(None)
        self._connection.execute(update(routine_versions).where(first_time).values(replaced=before or 0))
        self._touch(name)

    def set_state(self, name: str, version: int, state: State, decided_by: DecidedBy | None, reason: str) -> None:
        self._update(name, version, state=state, decided_by=decided_by, reason=reason)

    def amend(self, name: str, version: int, **columns: object) -> None:
        self._update(name, version, **columns)

    def start_afresh(self, name: str, version: int) -> None:
        """Set aside all that traffic has shown against a version."""
        self._update(name, version, lapse=None, lapsed_through=None, suspected=False, witnesses=None)
        self._connection.execute(update(checks).where(self._where(checks, name, version)).values(counts=False))

    def set_learned_through(self, name: str, version: int, number: int) -> None:
        self._update(name, version, learned_through=number)

    def set_proof(self, name: str, version: int, proof: Proof) -> None:
        self._update(name, version, proof=dump_proof(proof))
        self._connection.execute(delete(disagreements).where(self._where(disagreements, name, version)))
        # A conversation that was erased while it was being replayed must not come back as a quotation.
        quoted = conversations.c.number.in_({example.conversation for example in proof.disagreements})
        query = select(conversations.c.number).where(self._where(conversations), quoted)
        kept = set(self._connection.scalars(query))
        examples = [example for example in proof.disagreements if example.conversation in kept]
        if rows := [self._key(name, version) | asdict(each) | {"position": at} for at, each in enumerate(examples)]:
            self._connection.execute(insert(disagreements), rows)

    def log(self, actor: str, action: str, name: str, **detail: object) -> None:
        audit.record(self._connection, self._workspace, audit.Event(actor, action, name, self._agent, detail))

    def _select(self, condition: ColumnElement[bool]) -> list[Version]:
        same = and_(*(routines.c[key] == routine_versions.c[key] for key in ("workspace", "agent", "name")))
        query = select(routine_versions, routines.c.version.label("current"), routines.c.pinned).join(routines, same)
        query = query.where(self._where(routine_versions), condition).order_by(routine_versions.c.version)
        return list(self._connection.execute(query))

    def _latest(self, name: str) -> int:
        query = select(func.max(routine_versions.c.version)).where(self._where(routine_versions, name))
        return self._connection.scalar(query) or 0

    def _disagreements(self, row: Version) -> tuple[Disagreement, ...]:
        query = select(*(disagreements.c[field.name] for field in fields(Disagreement)))
        query = query.where(self._where(disagreements, row.name, row.version)).order_by(disagreements.c.position)
        return tuple(Disagreement(*example) for example in self._connection.execute(query))

    def _update(self, name: str, version: int, **values: object) -> None:
        self._connection.execute(update(routine_versions).where(self._where(routine_versions, name, version)), values)
        self._touch(name)

    def _touch(self, name: str) -> None:
        if not self.changed:
            counters.take(self._connection, self._workspace, REVISION_COUNTER)
        self.changed.add(name)

    def _key(self, name: str | None, version: int | None) -> dict[str, object]:
        return {"workspace": self._workspace, "agent": self._agent, "name": name, "version": version}

    def _where(self, table: Table, name: str | None = None, version: int | None = None) -> ColumnElement[bool]:
        return and_(*(table.c[key] == value for key, value in self._key(name, version).items() if value is not None))


def version_label(agent: str, name: str, version: int) -> str:
    """What stands for the file in a stored routine's problems."""
    return f"{name} (version {version}{'' if agent == 'default' else f' of agent {agent}'})"


def load_routine(text: str, guards: str, file: str) -> Guarded:
    """A stored routine with its guards. If either is broken, in whatever way, this raises a `RoutineError`."""
    try:
        return Guarded(_read(text, file), load_guards(guards, file))
    except RoutineError:
        raise
    except Exception as error:  # one row must never take the others down with it
        raise RoutineError([Problem(file, 0, f"cannot be loaded: {error!r}")]) from error


@lru_cache(maxsize=1024)
def _read(text: str, file: str) -> Routine:
    return read_routine(text, file, tools=None, routines=None)


def load_guards(text: str, file: str) -> dict[str, Guard]:
    try:
        guards = {key: Guard.from_json(data) for key, data in json.loads(text).items()}
        if all(math.isfinite(n) for g in guards.values() for n in (g.bias, g.threshold, *g.weights.values())):
            return guards
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        pass
    raise RoutineError([Problem(file, 0, "its guards are damaged. Learn again, or roll back to another version")])


def dump_guards(guards: Mapping[str, Guard]) -> str:
    """Equal guards give equal text."""
    exact = {key: Guard.from_json(guard.to_json()).to_json() for key, guard in guards.items()}
    return json.dumps(exact, sort_keys=True, separators=(",", ":"))


def dump_proof(proof: Proof) -> str:
    aid = {"aid": asdict(proof.aid)} if proof.aid else {}
    return json.dumps({name: getattr(proof, name) for name in _FIGURES} | aid)


def load_proof(text: str | None, disagreements: tuple[Disagreement, ...]) -> Proof | None:
    """A proof that cannot be read proves nothing, so it counts as none."""
    try:
        figures = json.loads(text or "")
        aid = Aid.from_json(figures["aid"]) if "aid" in figures else None
        return Proof(
            **{name: figures[name] for name in _FIGURES if name in figures}, disagreements=disagreements, aid=aid
        )
    except (LookupError, TypeError, ValueError):
        return None
