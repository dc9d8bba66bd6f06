"""What `import wellworn` gives. `tests/release` checks that all which was released is still there."""

import subprocess
import sys

import pytest

import wellworn

HEAVY = {"alembic", "anthropic", "numpy", "openai", "scipy", "sklearn", "sqlalchemy", "uvicorn"}


def test_the_public_names_are_these():
    assert sorted(wellworn.__all__) == [
        "Wellworn",
        "WellwornError",
        "async_http_client",
        "conversation",
        "http_client",
        "tool",
        "wrap",
    ]


@pytest.mark.parametrize("name", wellworn.__all__)
def test_each_public_name_is_there_and_documented(name):
    assert getattr(wellworn, name).__doc__


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Decider"):
        _ = wellworn.Decider


@pytest.mark.parametrize("statement", ["import wellworn", "from wellworn import wrap"])
def test_importing_loads_no_heavy_module(statement):
    command = [sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "wellworn" in loaded
    assert HEAVY.isdisjoint(loaded)
