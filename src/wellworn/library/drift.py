"""What live traffic shows about one version of a routine, and when that suspends it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from math import log
from typing import Literal, TypeAlias

from sqlalchemy import Connection, insert, select, update

from wellworn.errors import RoutineError
from wellworn.history.writing import CONVERSATION_COUNTER
from wellworn.library.baseline import BaselineChange
from wellworn.library.entry import SuspensionCause
from wellworn.library.rows import (
    LibraryRows,
    Version,
    load_proof,
    load_routine,
    version_label,
)
from wellworn.messages.model import JsonObject
from wellworn.routines.model import Confirm
from wellworn.store import counters
from wellworn.store.columns import now
from wellworn.store.tables import checks, conversations, routine_versions

CheckFinding: TypeAlias = Literal["open", "agreed", "disagreed", "void"]

WITNESSES = 3
"""Users in a row whose requests must show a change. Where none is named, each conversation counts as one."""
_WITNESSES_OF_ONE_USER = 10
_CHECKS_WEIGHED = 300
_UNPROVEN = 0.15
_TURNS_OF_A_JOB = 3
"""A proof counts a job's start, its write and its report, of which the start is what goes wrong and is checked."""

CHECKS_TO_A_FALSE_ALARM = 1000
_THRESHOLD = log(CHECKS_TO_A_FALSE_ALARM)
# Below 5%, two unlucky checks would be enough. Above 50%, hardly any number would.
_LOWEST, HIGHEST = 0.05, 0.5


@dataclass(frozen=True, slots=True)
class Suspension:
    agent: str
    routine: str
    version: int
    cause: SuspensionCause
    reason: str


def _turns_in_a_check(row: Version) -> int:
    """For how many of the turns in its proof one check of a routine stands."""
    try:
        routine = load_routine(row.text, row.guards, version_label(row.agent, row.name, row.version)).routine
    except RoutineError:
        return 1
    reads_back = any(isinstance(step, Confirm) for step in routine.every_step)
    return _TURNS_OF_A_JOB if reads_back and not (routine.when and routine.when.read_back) else 1


class Watch:
    """One version, within one transaction. A method that returns a `Suspension` has just made it."""

    def __init__(self, connection: Connection, workspace: str, agent: str, name: str, version: int) -> None:
        self._connection = connection
        self._workspace = workspace
        self._agent, self._name, self._version = agent, name, version
        self._rows = LibraryRows(connection, workspace, agent)
        self._key = {"workspace": workspace, "agent": agent, "name": name, "version": version}

    def count_turns(self, count: int) -> None:
        """It was ready to serve so many turns, with its tools and prompt unchanged."""
        self._note(turns=routine_versions.c.turns + count, witnesses=None)

    def saw_change(self, change: BaselineChange, conversation: int) -> Suspension | None:
        """One odd request proves nothing, so this takes several in a row, with no ordinary one between them."""
        row = self._rows.find(self._name, self._version)
        witnesses = sorted({*json.loads(row.witnesses or "[]"), conversation})[-_WITNESSES_OF_ONE_USER:]
        self._note(witnesses=json.dumps(witnesses))
        column = conversations.c
        query = select(column.number, column.user_group, column.given_id).where(column.workspace == self._workspace)
        users = {
            one.user_group or one.given_id or one.number
            for one in self._connection.execute(query.where(column.number.in_(witnesses)))
        }
        if len(users) < WITNESSES and len(witnesses) < _WITNESSES_OF_ONE_USER:
            return None
        return self._suspend(change.cause, change.reason, witnesses[0] - 1)

    def open_check(self, conversation: int, step: int, proposal: JsonObject, *, counts: bool) -> None:
        """Note what it would have served, unless this turn was checked before or it is still waiting for a read."""
        column = checks.c
        same = select(column.step, column.finding, column.proposal).where(column.conversation == conversation)
        same = same.where(column.workspace == self._workspace, column.name.concat("") == self._name)
        text = json.dumps(proposal)
        if not any(row.step == step or row.proposal == text for row in self._connection.execute(same)):
            number = counters.take(self._connection, self._workspace, "checks")[0]
            row = {"number": number, "conversation": conversation, "step": step, "proposal": text, "counts": counts}
            self._connection.execute(insert(checks), self._key | row | {"finding": "open", "at": now()})

    def close_check(self, number: int, finding: CheckFinding, *, write: bool) -> Suspension | None:
        change = update(checks).where(checks.c.workspace == self._workspace, checks.c.number == number)
        if not self._connection.scalar(change.values(finding=finding, proposal=None).returning(checks.c.counts)):
            return None
        if write and finding == "disagreed":
            return self._suspend("drift", "in a spot check, the model did not make the write that it would have made")
        return self._weigh()

    def _weigh(self) -> Suspension | None:
        row = self._rows.find(self._name, self._version)
        proof = load_proof(row.proof, ())
        proven = proof.bound if proof and proof.passed else _UNPROVEN
        proven = min(proven * _turns_in_a_check(row), max(proven, HIGHEST))
        query = select(checks.c.conversation, checks.c.finding).filter_by(**self._key, counts=True)
        query = query.where(checks.c.finding != "void").order_by(checks.c.number.desc()).limit(_CHECKS_WEIGHED)
        # An open check counts as agreed, so the sum can only be too low. The turns of one conversation are alike, so
        # only its first disagreement counts.
        results, doubted = [], set()
        for conversation, finding in reversed(self._connection.execute(query).all()):
            if finding != "disagreed":
                results.append(False)
            elif conversation not in doubted:
                doubted.add(conversation)
                results.append(True)
        total, highest = drift_evidence(results, proven)
        if highest >= 1:
            latest = results[-10:]
            figures = f"{sum(latest)} of its last {len(latest)} spot checks disagreed, where {proven:.0%} may"
            return self._suspend("drift", figures)
        if row.suspected != (total > 0):
            self._rows.amend(self._name, self._version, suspected=total > 0)
        return None

    def _suspend(self, cause: SuspensionCause, reason: str, through: int | None = None) -> Suspension | None:
        row = self._rows.find(self._name, self._version)
        if row.state != "live" or row.version != row.current:
            return None
        if through is None:
            through = counters.current(self._connection, self._workspace, CONVERSATION_COUNTER)
        self._rows.set_state(self._name, self._version, "suspended", "traffic", f"Suspended, since {reason}.")
        self._rows.amend(self._name, self._version, lapse=cause, lapsed_through=through, witnesses=None)
        self._rows.log("wellworn", "routine.suspend", self._name, version=row.version, state="suspended", reason=reason)
        return Suspension(self._agent, self._name, self._version, cause, reason)

    def _note(self, **values: object) -> None:
        """A change that serving need not hear of, and that therefore leaves the library's revision as it is."""
        self._connection.execute(update(routine_versions).filter_by(**self._key).values(**values))


# Whether a routine's spot checks show more disagreement than its proof allowed.
#
# This is Page's CUSUM: a running log-likelihood ratio, floored at zero, of a raised rate of disagreement against the
# proven one. While the true rate is at most the proven one, a false alarm takes on average at least e^threshold checks
# (Lorden, 1971), however often the sum is looked at.


def drift_evidence(disagreements: Iterable[bool], proven: float) -> tuple[float, float]:
    """The sum after these checks and the highest that it reached, each as a share of the threshold."""
    allowed = min(max(proven, _LOWEST), HIGHEST)
    drifted = (1 + allowed) / 2
    up, down = log(drifted / allowed), log((1 - drifted) / (1 - allowed))
    total = highest = 0.0
    for disagreed in disagreements:
        total = max(0.0, total + (up if disagreed else down))
        highest = max(highest, total)
    return total / _THRESHOLD, highest / _THRESHOLD
