"""Learning leaves the application's garbage collector as it found it."""

import gc

import pytest

from wellworn.proving.garbage import sweep, sweeping


@pytest.fixture(autouse=True)
def thawed():
    gc.unfreeze()
    yield
    gc.unfreeze()


def test_nothing_stays_changed_even_after_an_error():
    frozen, thresholds = [], gc.get_threshold()

    @sweeping()
    def fail():
        sweep()
        frozen.append(gc.get_freeze_count())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert (frozen[0] > 0, gc.get_freeze_count(), gc.get_threshold()) == (True, 0, thresholds)


def test_what_the_application_froze_stays_frozen_and_is_not_added_to():
    gc.freeze()
    later = []
    with sweeping():
        sweep()
    assert gc.get_freeze_count() > 0
    assert any(one is later for one in gc.get_objects())
