from dataclasses import replace

import pytest
from sqlalchemy import delete

from tests.support.library import finding, history_file, proof, record, yaml
from wellworn.errors import LibraryError, RoutineError
from wellworn.history.history import History
from wellworn.library.entry import Disagreement
from wellworn.routines.guards import Guard
from wellworn.store.tables import conversations


def settle(library, *findings, through=1):
    return library.settle(findings, learned_through=through)


def standing(library):
    return {entry.name: (entry.version, entry.state) for entry in library.list()}


def test_a_finding_is_stored_with_all_that_it_holds(library):
    found = finding()
    [entry] = settle(library, found, through=9)
    assert (entry.guarded, entry.proof, entry.state) == (found.guarded, found.proof, "live")
    assert (entry.origin, entry.decided_by, entry.learned_through) == ("learned", "proof", 9)


def test_the_same_finding_renews_the_proof_without_a_new_version(library):
    settle(library, finding())
    [entry] = settle(library, finding(state="proposed"), through=5)
    assert (entry.latest, entry.state, entry.proof.passed, entry.learned_through) == (1, "proposed", False, 5)


@pytest.mark.parametrize("change", [{"says": "Welcome."}, {"bias": 2.0}])
def test_other_text_or_guards_make_a_new_version(library, change):
    settle(library, finding())
    settle(library, finding(**change))
    assert standing(library) == {"greet": (2, "live")}


def test_a_learned_routine_is_retired_while_it_is_not_found(library):
    settle(library, finding("greet"), finding("part"))
    settle(library, finding("greet"))
    assert standing(library) == {"greet": (1, "live"), "part": (1, "retired")}
    settle(library, finding("part"))
    assert standing(library) == {"greet": (1, "retired"), "part": (1, "live")}


WORDS = {
    "suspended": (lambda library: library.suspend("greet"), (2, "suspended")),
    "promoted": (lambda library: library.promote("greet", "shadow"), (2, "shadow")),
    "rolled back": (lambda library: library.rollback("greet"), (1, "live")),
    "written": (lambda library: library.add(yaml(says="Mine."), "f"), (3, "proposed")),
}


@pytest.mark.parametrize("word", WORDS)
@pytest.mark.parametrize("found", [[], ["One."], ["Two."], ["New."]])
def test_learning_never_overrides_a_person(library, word, found):
    act, expected = WORDS[word]
    settle(library, finding(says="One."))
    settle(library, finding(says="Two."))
    act(library)
    for state in ("live", "proposed"):
        settle(library, *(finding(says=says, state=state) for says in found))
        assert standing(library) == {"greet": expected}


def test_what_is_learned_behind_a_persons_version_is_stored_once_and_can_be_restored(library):
    library.add(yaml(says="Mine."), "f")
    settle(library, finding())
    [current] = settle(library, finding())
    assert (current.version, current.pinned, current.latest) == (1, True, 2)
    assert library.get("greet", 2).state == "proposed"
    restored = library.rollback("greet", 2)
    assert (restored.state, restored.proof) == ("live", proof())


def test_a_proof_decides_the_state_of_a_written_routine(library):
    library.add(yaml(), "f")
    assert library.record_proof("greet", 1, proof(), None).state == "proposed"
    entry = library.record_proof("greet", 1, proof(), "live")
    assert (entry.state, entry.decided_by, entry.reason) == ("live", "proof", proof().reason)


def test_a_proof_is_kept_but_does_not_override_a_person(library):
    library.add(yaml(), "f")
    library.promote("greet")
    entry = library.record_proof("greet", 1, proof(passed=False), "proposed")
    assert (entry.state, entry.proof.passed) == ("live", False)
    library.suspend("greet")
    assert library.record_proof("greet", 1, proof(), "live").state == "suspended"


def test_a_proof_of_a_version_that_was_edited_meanwhile_does_not_make_the_edit_live(library):
    library.add(yaml(), "f")
    library.add(yaml(says="Later."), "f")
    library.record_proof("greet", 1, proof(), "live")
    assert standing(library) == {"greet": (2, "proposed")}


def test_findings_are_settled_all_or_not_at_all(library):
    unstorable = replace(finding("part"), proof=replace(proof(), bound=object()))
    with pytest.raises(TypeError):
        settle(library, finding("greet"), unstorable)
    assert library.list() == []


def test_a_finding_that_would_not_load_is_refused(library):
    found = finding()
    with pytest.raises(RoutineError, match="guards"):
        settle(library, replace(found, guarded=replace(found.guarded, guards={"reply": Guard(float("nan"), {})})))


def test_two_findings_cannot_share_a_name(library):
    with pytest.raises(LibraryError, match="share a name: greet"):
        settle(library, finding(), finding(says="Other."))


def test_a_disagreement_lives_no_longer_than_its_conversation(store, library, tmp_path):
    History(store).import_files([history_file(tmp_path, record(1), record(2))])
    first, second, erased = (Disagreement(number, "reply", "Hi\x00", "Hello.", "Yo.") for number in (1, 2, 3))
    [entry] = settle(library, finding(disagreements=[second, erased, first]))
    assert entry.proof.disagreements == (second, first)
    with store.write() as connection:
        connection.execute(delete(conversations).where(conversations.c.number == 2))
    assert library.get("greet").proof.disagreements == (first,)
