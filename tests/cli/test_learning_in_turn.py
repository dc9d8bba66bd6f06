from contextlib import ExitStack

import pytest

from wellworn.errors import HistoryError


@pytest.mark.parametrize("command", ["learn", "prove"])
def test_waits_for_another_learner_and_then_keeps_others_out(cli, store, monkeypatch, command):
    def work(course):
        with store.alone("learning") as alone:
            raise HistoryError("Others are let in." if alone else "Others are kept out.")

    monkeypatch.setattr(f"wellworn.proving.pipeline.Pipeline.{command}", work)
    with ExitStack() as other:
        assert other.enter_context(store.alone("learning"))
        monkeypatch.setattr("wellworn.proving.lock.sleep", lambda seconds: other.close())
        said = cli(command).err
    assert ("Another process is learning" in said, "kept out" in said) == (True, True)
