import pytest

from tests.release.home import serving, unpack


@pytest.fixture
def old_home(home, monkeypatch):
    """The release's home, not yet opened, with its project as the working folder."""
    monkeypatch.chdir(home.parent)
    return unpack(home.parent)


@pytest.fixture(scope="module")
def served_home(module_home):
    return unpack(module_home)


@pytest.fixture(scope="module")
def server(slow, served_home):
    with serving(served_home) as client:
        yield client
