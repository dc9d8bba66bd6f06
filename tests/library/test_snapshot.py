import pytest

from tests.support.library import damage, finding, proof, yaml
from wellworn.library.library import Library
from wellworn.library.snapshot import Snapshot, load_snapshot, revision


def test_an_empty_store_has_an_empty_snapshot(store):
    assert load_snapshot(store) == Snapshot()


def test_a_snapshot_holds_the_current_live_and_shadow_versions_by_agent(store, library):
    library.settle([finding("greet", "Old.")], learned_through=1)
    greet, watch, idea = finding("greet"), finding("watch", state="shadow"), finding("idea", state="proposed")
    library.settle([greet, watch, idea], learned_through=2)
    Library(store, "desk").settle([finding("part")], learned_through=2)
    snapshot = load_snapshot(store)
    assert snapshot.live == {"default": (greet.guarded,), "desk": (finding("part").guarded,)}
    assert snapshot.shadow == {"default": (watch.guarded,)}
    assert snapshot.versions == {("default", "greet"): 2, ("default", "watch"): 1, ("desk", "part"): 1}
    assert snapshot.revision == revision(store)


def test_learned_proposals_are_idle_only_beside_a_live_routine(store, library):
    idea = finding("idea", state="proposed")
    library.settle([idea], learned_through=1)
    assert load_snapshot(store).idle == {}
    library.settle([idea, finding("greet")], learned_through=2)
    assert load_snapshot(store).idle == {"default": ((idea.guarded, "proposed"),)}


def test_the_revision_rises_with_every_change_and_with_nothing_else(store, library):
    for change in (
        lambda: library.settle([finding()], learned_through=1),
        lambda: library.suspend("greet"),
        lambda: library.promote("greet"),
        lambda: library.add(yaml(says="Mine."), "f"),
        lambda: library.record_proof("greet", 2, proof(), "live"),
        lambda: library.rollback("greet"),
    ):
        before = revision(store)
        change()
        assert revision(store) == before + 1
    library.add(library.get("greet").text, "f")
    assert revision(store) == before + 1


@pytest.mark.parametrize(
    "broken",
    [
        {"text": "routine: part\nsteps:\n  - say: ${nothing}\n"},
        {"guards": "null"},
        {"guards": '{"reply": {"bias": 1}}'},
        {"guards": '{"reply": {"bias": 1, "weights": {}, "threshold": NaN}}'},
    ],
)
def test_a_routine_that_no_longer_loads_is_reported_and_the_others_serve(store, library, broken):
    library.settle([finding("greet"), finding("part")], learned_through=1)
    damage(store, "part", 1, **broken)
    snapshot = load_snapshot(store)
    assert snapshot.live == {"default": (finding("greet").guarded,)}
    assert [problem.file for problem in snapshot.problems] == ["part (version 1)"]
