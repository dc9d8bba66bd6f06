from contextlib import closing

import pytest

from tests.support.loop import Desk
from tests.support.serving import ROUTINE


@pytest.fixture
def desk(home):
    """On a home that does not exist yet."""
    with closing(Desk(home)) as opened:
        yield opened


@pytest.fixture
def live(desk):
    desk.install(ROUTINE)
    return desk
