from functools import cache

import pytest
import typer.main

from tests.release.home import serving, unpack


@pytest.fixture(autouse=True)
def _search_by_words(monkeypatch):
    monkeypatch.setenv("WELLWORN_EMBEDDINGS", "off")


@pytest.fixture(autouse=True)
def _one_parser(monkeypatch):
    """Typer builds every command anew for each call, which would take most of these tests' time."""
    monkeypatch.setattr(typer.main, "get_command", cache(typer.main.get_command))


@pytest.fixture
def old_home(home, monkeypatch):
    """The release's home, not yet opened, with its project as the working folder."""
    monkeypatch.chdir(home.parent)
    return unpack(home.parent)


@pytest.fixture(scope="module")
def served_home(module_home):
    return unpack(module_home)


@pytest.fixture(scope="module")
def server(served_home):
    with serving(served_home) as client:
        yield client
