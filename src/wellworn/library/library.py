"""One agent's routines, and every way to change them. docs/library.md gives the rules."""

import builtins
import difflib
import json
import logging
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from wellworn.errors import LibraryError, Problem, RoutineError
from wellworn.history.history import History
from wellworn.language.secrets import is_secret_name, key_in, secret_in
from wellworn.library import exports
from wellworn.library.baseline import SAMPLE, Baseline, Survey
from wellworn.library.entry import Entry, Finding, Lapse, Proof, RoutineOrigin, State
from wellworn.library.rows import (
    LibraryRows,
    Version,
    dump_guards,
    load_guards,
    load_routine,
)
from wellworn.messages.model import Tool
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Routine, called_tools
from wellworn.routines.reader import read_routine
from wellworn.routines.writer import write_routine
from wellworn.settings import local_user
from wellworn.store import audit
from wellworn.store.database import Store

_DRAFTED = "Drafted by a model. Only a person can make it live."
_WHEN = re.compile(r"(?m)^when:")
_LITERAL = re.compile(
    r"(?P<name>[\w-]+): +[\"']?(?!(?:string|number|integer|any)\b)(?P<value>[^\s\"'${}\[,>|]{4,})[\"']?(?= *(?:[,}]|$))"
)

_log = logging.getLogger(__name__)

_ACTOR = "wellworn"
_NOT_FOUND_AGAIN = "It was not found again when the history was last learned."


class Library:
    """`by` names the person behind a change, for the audit log; by default it is the user of this machine.

    `on_problem` hears of an export that could not be brought up to date. The change itself is stored all the same.
    """

    def __init__(
        self, store: Store, agent: str = "default", on_problem: Callable[[Problem], object] = _log.warning
    ) -> None:
        self.store = store
        self.agent = agent
        self._on_problem = on_problem

    def list(self) -> builtins.list[Entry]:
        """The current version of each routine, by name."""
        with self._reading() as rows:
            return [rows.entry(row) for row in rows.current_versions()]

    def get(self, name: str, version: int | None = None) -> Entry:
        with self._reading() as rows:
            return rows.entry(rows.find(name, version))

    def versions(self, name: str) -> builtins.list[Entry]:
        """Oldest first."""
        with self._reading() as rows:
            return [rows.entry(row) for row in rows.versions(rows.find(name).name)]

    def events(self, name: str) -> builtins.list[audit.Event]:
        """The routine's part of the audit log, oldest first."""
        with self.store.read() as connection:
            return audit.events(connection, self.store.workspace, agent=self.agent, subject=name)

    def export_path(self, name: str) -> Path:
        return exports.export_path(self.store.settings.home, self.store.workspace, self.agent, name)

    def check(self, text: str, file: str, *, beside: Iterable[Routine] = ()) -> Routine:
        """Read a routine against the tools in the history, if there are any, and the routines that it could call.

        Those are the library's and any given `beside` it. Raises a `RoutineError` with every fault found.
        A routine without `when` is only ever run, and so may also call tools that the history does not know.
        """
        known = {entry.name: entry.routine for entry in self.list() if entry.routine is not None}
        known |= {routine.name: routine for routine in beside}
        text, tools = exports.normalise(text), History(self.store, self.agent).tools()
        if problems := list(_secrets(text, file)):
            raise RoutineError(problems)
        # The pattern only spares a first reading, whose faults would hide those of the calls.
        if tools and not _WHEN.search(text) and (routine := read_routine(text, file, routines=known)).when is None:
            tools = {**{name: Tool(name) for name in (*called_tools(routine), *(routine.tools or ()))}, **tools}
        return read_routine(text, file, tools=tools or None, routines=known)

    def add(
        self,
        text: str,
        file: str,
        *,
        by: str | None = None,
        beside: Iterable[Routine] = (),
        origin: RoutineOrigin = "written",
    ) -> Entry:
        """Check a routine and make it the current version: proposed, without a proof, and so not served.

        It keeps the guards of the version that it edits. Text that is unchanged adds nothing.
        """
        name, text = self.check(text, file, beside=beside).name, exports.normalise(text)
        with self._changing() as rows:
            before = rows.find(name) if rows.versions(name) else None
            if before is None or before.text != text:
                guards, learned_through = _inheritance(before)
                why = _why_proposed(before) if origin == "written" else "Learned, and not yet promoted."
                version = rows.append(name, text, guards, origin, learned_through, why)
                rows.make_current(name, version, pinned=True)
                rows.log(by or local_user(), "routine.add", name, version=version)
            rows.changed.add(name)  # even if nothing is added, an export that was deleted comes back
            return rows.entry(rows.find(name))

    def add_draft(self, guarded: Guarded, proof: Proof, *, learned_through: int, by: str | None = None) -> Entry:
        """Store a model's draft with its proof. It is current only if the routine had no version before."""
        name, text, guards = guarded.routine.name, write_routine(guarded.routine), dump_guards(guarded.guards)
        load_routine(text, guards, name)  # store nothing that would not load
        with self._changing() as rows:
            first = not rows.versions(name)
            version = rows.append(name, text, guards, "drafted", learned_through, _DRAFTED)
            if first:
                rows.make_current(name, version, pinned=True)
            rows.set_proof(name, version, proof)
            rows.log(by or local_user(), "routine.draft", name, version=version)
            return rows.entry(rows.find(name, version))

    def diff(self, name: str, a: int | None = None, b: int | None = None) -> str:
        """A unified diff from version `a` to `b`: by default, to the current one from the one that it replaced."""
        with self._reading() as rows:
            new = rows.find(name, b)
            old = rows.find(name, _predecessor(new) if a is None else a)
            lines = difflib.unified_diff(
                old.text.splitlines(), new.text.splitlines(), rows.label(old), rows.label(new), lineterm=""
            )
            guards = ["The guards differ."] if old.guards != new.guards else []
        return "".join(f"{line}\n" for line in (*lines, *guards))

    def promote(
        self,
        name: str,
        to: Literal["live", "shadow"] = "live",
        *,
        by: str | None = None,
        reason: str = "",
        seen: Entry | None = None,
        version: int | None = None,
    ) -> Entry:
        """Put a version, by default the current one, in service on a person's word, with or without a proof.

        The tools and the prompt of the latest conversations become its baseline: after a change, those since.
        With the entry that the person has `seen`, it is refused if the routine no longer stands so.
        """
        if to not in ("live", "shadow"):
            raise LibraryError(f'A routine is promoted to "live" or "shadow", not to "{to}".')
        with self._reading() as rows:
            row = _loadable(rows, rows.find(name, version), "promoted")
        baseline = self._baseline(row, after=row.lapsed_through if row.lapse in ("tool", "prompt") else 0)
        with self._changing() as rows:
            _expect(rows.find(name), seen)
            rows.start_afresh(name, row.version)
            rows.amend(name, row.version, baseline=baseline)
            return _give_word(rows, row, to, "promote", "Promoted" if to == "live" else "Put in shadow", by, reason)

    def suspend(self, name: str, *, by: str | None = None, reason: str = "") -> Entry:
        """Stop serving a routine until a person says otherwise."""
        with self._changing() as rows:
            return _give_word(rows, rows.find(name), "suspended", "suspend", "Suspended", by, reason)

    def rollback(
        self,
        name: str,
        version: int | None = None,
        *,
        by: str | None = None,
        reason: str = "",
        seen: Entry | None = None,
    ) -> Entry:
        """Make a version current again, with its guards, proof and state: by default, the one last replaced."""
        with self._changing() as rows:
            _expect(current := rows.find(name), seen)
            row = rows.find(name, _predecessor(current) if version is None else version)
            if row.version == current.version:
                raise LibraryError(f"Version {row.version} of {name} is already the current one.")
            row = _loadable(rows, row, "restored")
            return _give_word(rows, row, _state_if_restored(row), "rollback", "Restored", by, reason)

    def state_if_restored(self, name: str, version: int | None = None) -> tuple[Entry, State]:
        """The version that `rollback` would make current, and the state that it would have."""
        with self._reading() as rows:
            row = rows.find(name, _predecessor(rows.find(name)) if version is None else version)
            return rows.entry(row), _state_if_restored(row)

    def settle(
        self,
        findings: Sequence[Finding],
        *,
        learned_through: int,
        heeded: Iterable[Lapse] = (),
        kept: Iterable[str] = (),
    ) -> builtins.list[Entry]:
        """Take in all that one run of learning found, in one transaction, and retire what it did not find again.

        Routines that are `kept` stay as they are, though they were not found.
        Returns the current version for each finding, in order. Where that is `pinned`, it may not be the one found.
        A routine that traffic suspended comes back only if its lapse was `heeded`, and so not on the old evidence.
        """
        names = [finding.guarded.routine.name for finding in findings]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise LibraryError(f"Two routines cannot share a name: {', '.join(twice)}.")
        texts = [write_routine(finding.guarded.routine) for finding in findings]
        for name, text, finding in zip(names, texts, findings, strict=True):  # store nothing that would not load
            load_routine(text, dump_guards(finding.guarded.guards), name)
        with self._reading() as rows:
            serving = {row.name: Baseline.load(row.baseline) for row in rows.current_versions() if row.state == "live"}
            changed = max((row.lapsed_through for row in rows.lapsed() if row.lapse != "drift"), default=0)
        survey = Survey(History(self.store, self.agent).latest(SAMPLE, after=changed, through=learned_through))
        baselines = [
            survey.baseline(called_tools(finding.guarded.routine), serving.get(name)).dump()
            for name, finding in zip(names, findings, strict=True)
        ]
        known = {(lapse.name, lapse.version) for lapse in heeded}
        with self._changing() as rows:
            for finding, text, baseline in zip(findings, texts, baselines, strict=True):
                settle_finding(rows, finding, text, baseline, learned_through, known)
            retire_others(rows, {*names, *kept})
        with self._reading() as rows:
            return [rows.entry(rows.find(name)) for name in names]

    def record_proof(self, name: str, version: int, proof: Proof, state: State | None = None) -> Entry:
        """Keep a version's proof. It takes on `state`, if one is given, unless a person decided its state."""
        with self._reading() as rows:
            row = rows.find(name, version)
        baseline = self._baseline(row) if state == "live" and row.state == "proposed" else None
        with self._changing() as rows:
            if baseline:
                rows.amend(name, version, baseline=baseline)
            judge(rows, rows.find(name, version), proof, state)
            return rows.entry(rows.find(name, version))

    def lapses(self) -> builtins.list[Lapse]:
        """Every version that traffic has suspended and no person has promoted since."""
        with self._reading() as rows:
            lapsed = rows.lapsed()
            return [
                Lapse(row.name, row.version, row.lapse, row.lapsed_through, rows.entry(row).guarded) for row in lapsed
            ]

    def _baseline(self, row: Version, after: int = 0) -> str:
        survey = Survey(History(self.store, self.agent).latest(SAMPLE, after=after))
        return survey.baseline(called_tools(load_routine(row.text, row.guards, row.name).routine)).dump()

    @contextmanager
    def _reading(self) -> Iterator[LibraryRows]:
        with self.store.read() as connection:
            yield LibraryRows(connection, self.store.workspace, self.agent)

    @contextmanager
    def _changing(self) -> Iterator[LibraryRows]:
        with self.store.write() as connection:
            rows = LibraryRows(connection, self.store.workspace, self.agent)
            yield rows
        for name in sorted(rows.changed):
            self._export(name)

    def _export(self, name: str) -> None:
        with self._reading() as rows:
            current, texts = rows.find(name), {row.text for row in rows.versions(name)}
        text = None if current.state == "retired" else str(current.text)
        if problem := exports.export(self.export_path(name), text, texts):
            self._on_problem(problem)


def _secrets(text: str, file: str) -> Iterator[Problem]:
    """The keys and passwords that stand in a routine, which is a file to keep in git."""
    for number, line in enumerate(text.splitlines(), 1):
        given = (found for found in _LITERAL.finditer(line) if is_secret_name(found["name"]))
        what = key_in(line) or next(
            filter(None, (secret_in(json.dumps({one["name"]: one["value"]})) for one in given)), None
        )
        if what:
            yield Problem(file, number, f"holds {what}. Take it from an input, or let the tool read it by itself.")


def _give_word(
    rows: LibraryRows, row: Version, state: State, action: str, done: str, by: str | None, reason: str
) -> Entry:
    by = by or local_user()
    rows.make_current(row.name, row.version, pinned=True)
    # Restoring a proposal is no verdict on it, so a proof may still make it live.
    decided_by: Literal["person"] | None = None if state == "proposed" else "person"
    rows.set_state(row.name, row.version, state, decided_by, f"{done} by {by}" + (f": {reason}" if reason else "."))
    rows.log(by, f"routine.{action}", row.name, version=row.version, state=state, reason=reason)
    return rows.entry(rows.find(row.name))


def _expect(current: Version, seen: Entry | None) -> None:
    if seen and (current.version, current.state, current.reason) != (seen.version, seen.state, seen.reason):
        raise LibraryError(f"{current.name} has just changed: version {current.version} is now {current.state}.")


def _state_if_restored(row: Version) -> State:
    state: State = row.state
    return "proposed" if state == "retired" else state


def _loadable(rows: LibraryRows, row: Version, done: str) -> Version:
    try:
        load_routine(row.text, row.guards, rows.label(row))
    except RoutineError as error:
        raise LibraryError(f"{rows.label(row)} cannot be {done}, because it no longer loads:\n{error}") from error
    return row


def _predecessor(row: Version) -> int:
    """The version that this one took over from or, if it has never been current, would."""
    if row.replaced == 0:
        raise LibraryError(f"Version {row.version} of {row.name} is its first, so there is none before it.")
    return int(row.replaced or row.current)


def _inheritance(before: Version | None) -> tuple[str, int]:
    """The guards that an edit keeps, and how far into the history they and the text were learned."""
    if before is None:
        return dump_guards({}), 0
    try:
        return dump_guards(load_guards(before.guards, before.name)), before.learned_through
    except RoutineError:  # damaged guards would make every later edit unloadable too
        return dump_guards({}), before.learned_through


def _why_proposed(before: Version | None) -> str:
    if before is None:
        return "Written, and not yet proved or promoted."
    unserved = ", which was live and is no longer served," if before.state == "live" else ","
    return f"Edited from version {before.version}{unserved} and not yet proved or promoted."


# What learning and proving may change: anything but a person's word.


def settle_finding(
    rows: LibraryRows,
    finding: Finding,
    text: str,
    baseline: str,
    learned_through: int,
    heeded: Container[tuple[str, int]],
) -> None:
    """`heeded` holds the lapsed versions whose old evidence was left out of the learning."""
    name, guards = finding.guarded.routine.name, dump_guards(finding.guarded.guards)
    versions = rows.versions(name)
    current = next((row for row in versions if row.version == row.current), None)
    if current is not None and current.lapse:
        fresh = (name, current.version) in heeded and learned_through > current.lapsed_through
        if not (fresh and finding.proof.passed):
            return
    # A finding that passed and is only proposed lacks the leave to write, which the version in service has.
    waits = finding.proof.passed and finding.state == "proposed"
    pinned = current is not None and (current.pinned or (waits and current.state == "live"))
    # Behind a pinned version, the same finding would otherwise be stored again by every run.
    comparable = versions if pinned else [current] if current else []
    same = [row for row in comparable if (row.text, row.guards) == (text, guards) and not row.lapse]
    if same:
        row = current if current is not None and current in same else same[-1]
        rows.set_learned_through(name, row.version, max(row.learned_through, learned_through))
    else:
        version = rows.append(name, text, guards, "learned", learned_through, finding.proof.reason)
        if not pinned:
            rows.make_current(name, version, pinned=False)
        rows.log(_ACTOR, "routine.learn", name, version=version, current=not pinned)
        row = rows.find(name, version)
    rows.amend(name, row.version, baseline=baseline)
    judge(rows, row, finding.proof, None if waits and row.state == "live" else finding.state)


def judge(rows: LibraryRows, row: Version, proof: Proof, state: State | None) -> None:
    """Keep the proof, and take on the state that it earns unless a person or the traffic has decided that."""
    rows.set_proof(row.name, row.version, proof)
    if state is not None and row.decided_by not in ("person", "traffic"):
        _decide(rows, row, state, proof.reason)


def retire_others(rows: LibraryRows, found: Container[str]) -> None:
    for row in rows.current_versions():
        if row.name not in found and not row.pinned and row.state != "retired" and not row.lapse:
            _decide(rows, row, "retired", _NOT_FOUND_AGAIN)


def _decide(rows: LibraryRows, row: Version, state: State, reason: str) -> None:
    rows.set_state(row.name, row.version, state, "proof", reason)
    if state != row.state and row.version == row.current:
        rows.log(_ACTOR, "routine.prove", row.name, version=row.version, state=state, reason=reason)
