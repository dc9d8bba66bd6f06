"""The fixtures through which tests reach a store, which is SQLite or PostgreSQL.

    source .ci/setup/postgres.sh            # starts a server, and puts its URL in WELLWORN_TEST_POSTGRES
    pytest                                  # on SQLite
    WELLWORN_TEST_STORE=postgres pytest     # the same tests, each in a new schema on that server

On PostgreSQL the store is named by WELLWORN_DATABASE_URL, so all homes of one test share it, as do its subprocesses.

    @pytest.mark.sqlite     the test is about SQLite itself, or its files, and is left out on PostgreSQL
    another_store()         moves the rest of the test to an empty store, and returns its home
    module_home             a home and store that all tests of a module share; a module's fixtures build on it
    postgres_url            an empty PostgreSQL store in either run. Without a server the test skips, or fails in CI

The embedding model is off, so that no result depends on whether it is cached. A test that needs it asks for `model`.

After each test, the environment, the log levels, the signal handlers and the import path are put back, and what `wrap`
started in the background is stopped.
"""

import gc
import json
import os
import sys
from contextlib import ExitStack, closing
from typing import NamedTuple

import pytest

from tests.support import shortcuts
from tests.support.databases import Schemas, missing, server_url
from tests.support.leftovers import process_restored
from wellworn.language.embeddings import embedder
from wellworn.serving.gateway import Gateway
from wellworn.settings import load_settings
from wellworn.store.database import Store

ON_POSTGRES = {"sqlite": False, "postgres": True}[os.environ.get("WELLWORN_TEST_STORE") or "sqlite"]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def pytest_configure(config):
    # Container images often turn bytecode off, and uv installs none. Every process would compile all that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    for name in list(os.environ):  # A developer's own settings would change what the tests see.
        if name.startswith(("WELLWORN_", "OTEL_")) and not name.startswith("WELLWORN_TEST_"):
            del os.environ[name]
    os.environ["WELLWORN_EMBEDDINGS"] = os.environ["WELLWORN_INFERENCE"] = "off"
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    config.addinivalue_line("markers", "sqlite: is about SQLite itself, and is left out on PostgreSQL")
    if ON_POSTGRES and not os.environ.get("WELLWORN_TEST_POSTGRES"):
        raise pytest.UsageError("WELLWORN_TEST_STORE=postgres needs a server's URL in WELLWORN_TEST_POSTGRES.")


def pytest_collection_modifyitems(config, items):
    if ON_POSTGRES:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("sqlite")])
        items[:] = [item for item in items if not item.get_closest_marker("sqlite")]


@pytest.fixture(scope="session", autouse=True)
def _shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        shortcuts.reuse_the_parser(patch)
        shortcuts.copy_migrated_stores(patch)
        yield


@pytest.fixture(scope="session", autouse=True)
def _time_to_decide():
    """A call that is not decided within a fifth of a second is forwarded, which a busy machine would bring about."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(Gateway.__init__.__kwdefaults__, "budget", 5.0)
        yield


@pytest.fixture(scope="session")
def schemas(slow):
    with closing(Schemas(server_url())) as opened:
        yield opened


def _use_empty_store(request, patch, stack):
    if ON_POSTGRES:
        patch.setenv("WELLWORN_DATABASE_URL", stack.enter_context(request.getfixturevalue("schemas").fresh()))
    else:
        patch.delenv("WELLWORN_DATABASE_URL", raising=False)


@pytest.fixture(scope="module", autouse=True)
def _restored_after_the_module():
    gc.freeze()  # Learning collects garbage often, and would each time walk all that other tests have imported.
    with process_restored():
        yield
    gc.collect()  # What a module left open is then warned of here, and not in some later one.


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch):
    """The home of this test, which does not exist yet. No test can reach a real one."""
    folder = tmp_path / "home"
    monkeypatch.setenv("WELLWORN_HOME", str(folder))
    with ExitStack() as stack:
        if "module_home" not in request.fixturenames:
            _use_empty_store(request, monkeypatch, stack)
        stack.enter_context(process_restored())  # Last in, so that loops end while their store is still there.
        yield folder


@pytest.fixture(scope="module")
def module_home(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        _use_empty_store(request, patch, stack)
        yield tmp_path_factory.mktemp("shared").resolve()


@pytest.fixture
def another_store(request, tmp_path_factory, monkeypatch):
    with ExitStack() as stack:

        def move():
            folder = tmp_path_factory.mktemp("another") / "home"
            monkeypatch.setenv("WELLWORN_HOME", str(folder))
            _use_empty_store(request, monkeypatch, stack)
            return folder

        yield move


@pytest.fixture
def postgres_url(schemas):
    with schemas.fresh() as url:
        yield url


@pytest.fixture
def store(home):
    with Store.open(load_settings(home)) as opened:
        yield opened


@pytest.fixture
def model(slow, monkeypatch, tmp_path):
    """Turns embeddings on, with the real model."""
    monkeypatch.delenv("WELLWORN_EMBEDDINGS")
    return embedder(tmp_path, download="patiently") or missing("The embedding model cannot be downloaded.")


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process: `code, out, err = cli("routines", "list")`."""
    from wellworn.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
