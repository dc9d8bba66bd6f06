"""What learning and proving may change: anything but a person's word."""

from collections.abc import Container

from wellworn.library.entry import Finding, State
from wellworn.library.proof import Proof
from wellworn.library.rows import Shelf, Version
from wellworn.library.stored import dump_guards

_ACTOR = "wellworn"
_NOT_FOUND_AGAIN = "It was not found again when the history was last learned."


def settle_finding(
    shelf: Shelf, finding: Finding, text: str, baseline: str, learned_through: int, heeded: Container[tuple[str, int]]
) -> None:
    """`heeded` holds the lapsed versions whose old evidence was left out of the learning."""
    name, guards = finding.guarded.routine.name, dump_guards(finding.guarded.guards)
    versions = shelf.versions(name)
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
        shelf.set_learned_through(name, row.version, max(row.learned_through, learned_through))
    else:
        version = shelf.append(name, text, guards, "learned", learned_through, finding.proof.reason)
        if not pinned:
            shelf.make_current(name, version, pinned=False)
        shelf.log(_ACTOR, "routine.learn", name, version=version, current=not pinned)
        row = shelf.find(name, version)
    shelf.amend(name, row.version, baseline=baseline)
    judge(shelf, row, finding.proof, None if waits and row.state == "live" else finding.state)


def judge(shelf: Shelf, row: Version, proof: Proof, state: State | None) -> None:
    """Keep the proof, and take on the state that it earns unless a person or the traffic has decided that."""
    shelf.set_proof(row.name, row.version, proof)
    if state is not None and row.decided_by not in ("person", "traffic"):
        _decide(shelf, row, state, proof.reason)


def retire_others(shelf: Shelf, found: Container[str]) -> None:
    for row in shelf.current_versions():
        if row.name not in found and not row.pinned and row.state != "retired" and not row.lapse:
            _decide(shelf, row, "retired", _NOT_FOUND_AGAIN)


def _decide(shelf: Shelf, row: Version, state: State, reason: str) -> None:
    shelf.set_state(row.name, row.version, state, "proof", reason)
    if state != row.state and row.version == row.current:
        shelf.log(_ACTOR, "routine.prove", row.name, version=row.version, state=state, reason=reason)
