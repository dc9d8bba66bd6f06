from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wellworn.errors import ThreadError
from wellworn.memory.threads import pieces


@pytest.mark.slow
def test_500_turns_saved_whole_grow_the_store_linearly_and_pruning_frees_it(threads, prose, stored_bytes):
    messages, sizes = [], []
    for _ in range(500):
        messages.append({"role": "user", "content": prose()})
        threads.save("t", messages)
        if len(messages) % 250 == 0:
            sizes.append(stored_bytes())
    text = 500 * 2048
    assert sizes[1] < 2.1 * sizes[0]
    assert sizes[1] < 1.8 * text
    assert threads.get("t", 123).messages == messages[:123]

    pruned = threads.prune("t", keep=1)
    assert (pruned.checkpoints, pruned.bytes) == (499, sizes[1] - stored_bytes())
    assert stored_bytes() < 1.1 * text
    assert threads.messages("t") == messages
    threads.save("t", messages[-5:])
    threads.prune(keep=1)
    assert stored_bytes() < 6 * 2048


@pytest.mark.parametrize(
    "state",
    [
        lambda turns: {"window": turns[-20:]},
        lambda turns: {"count": len(turns), "inner": {"log": "".join(turns)}},
        lambda turns: {"newest_first": turns[::-1]},
        lambda turns: {"same": [{"n": number, "text": "x" * 2048} for number in range(len(turns))]},
    ],
)
def test_a_state_of_any_shape_adds_only_what_changed(threads, prose, stored_bytes, state):
    turns = []
    for _ in range(60):
        turns.append(prose())
        threads.save("t", state=state(turns))
    assert stored_bytes() < 3 * 60 * 2048
    assert threads.get("t").state == state(turns)


@settings(derandomize=True, database=None, max_examples=12, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.text(max_size=30), st.integers(0, 3000)), min_size=2, max_size=4))
def test_pruning_never_takes_a_piece_that_is_still_used(threads, repeats):
    texts = [text * times for text, times in repeats]
    saved = [threads.save("t", state={"texts": texts[: end + 1]}) for end in range(len(texts))]
    threads.prune(keep=2)
    assert [threads.get("t", one.number).state["texts"] for one in saved[-2:]] == [texts[:-1], texts]


@pytest.mark.sqlite
def test_pruning_makes_the_file_smaller(threads, prose, store):
    def size():
        return sum(path.stat().st_size for path in (Path(store.location), Path(f"{store.location}-wal")))

    store.wipe_deleted()
    empty = size()
    for _ in range(60):
        threads.append("t", [{"role": "user", "content": prose()}])
    store.wipe_deleted()
    full = size() - empty
    threads.prune(keep=1)
    assert size() - empty < 0.85 * full
    threads.delete("t")
    threads.prune()
    assert size() - empty < 0.1 * full


def test_pruning_reaches_other_users_only_when_asked(ww, threads):
    for _ in range(3):
        ww.threads("u2").save("t")
    assert threads.prune(keep=1).checkpoints == 0
    assert threads.prune(keep=1, all_users=True).checkpoints == 2


def test_a_value_past_the_limit_is_refused(threads, monkeypatch):
    monkeypatch.setattr(pieces, "LARGEST", 1000)
    with pytest.raises(ThreadError, match="the limit is 1,000"):
        threads.save("t", state={"text": "x" * 1000})
