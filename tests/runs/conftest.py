import textwrap

import pytest

from wellworn.runs import driver
from wellworn.runs.runs import Runs


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(driver, "_FIRST_PAUSE", 0)


@pytest.fixture
def runs(store):
    return Runs(store)


@pytest.fixture
def write(tmp_path):
    """Writes an indented text to a file of this test, and returns its path."""

    def write(name, text):
        (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def routine(write):
    """Writes a routine with these steps, each one line of YAML, and returns its path."""

    def routine(*steps, name="job", more=""):
        return write(f"{name}.yaml", f"routine: {name}\n{more}\nsteps:\n" + "".join(f"  - {one}\n" for one in steps))

    return routine
