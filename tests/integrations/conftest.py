import pytest

import wellworn
from tests.support.provider import Provider
from tests.support.serving import FakeLoop, make_live, proxy
from wellworn.serving.loop import shared_loop


@pytest.fixture(scope="module")
def running_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    return running_provider


@pytest.fixture
def root(provider):
    return provider.url.removesuffix("/v1")


@pytest.fixture(scope="module")
def live_home(module_home):
    make_live(module_home)
    (module_home / "wellworn.toml").write_text("spot_check_share = 0")
    yield module_home
    shared_loop(module_home).close()


@pytest.fixture(scope="module")
def running_loop(live_home):
    """The home's real routines, with what would be recorded or kept left in plain sight."""
    return FakeLoop(shared_loop(live_home).decider_for)


@pytest.fixture
def loop(running_loop, live_home):
    running_loop.decider_for = shared_loop(live_home).decider_for
    running_loop.reset()
    return running_loop


@pytest.fixture(scope="module")
def proxy_root(running_loop, running_provider):
    with proxy(running_loop, running_provider.url) as port:
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def wrapping(loop, monkeypatch):
    """`wellworn.wrap`, with `loop` as the loop of every home."""
    monkeypatch.setattr("wellworn.integrations.wrap.shared_loop", lambda home: loop)
    return wellworn.wrap


@pytest.fixture(params=["wrap", "proxy"])
def door(request, provider, wrapping):
    """The first arguments of a `Talk`."""
    if request.param == "wrap":
        return provider.url.removesuffix("/v1"), wrapping
    return (request.getfixturevalue("proxy_root"),)
