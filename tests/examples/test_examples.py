"""Each example, run as its reader would run it, with the real framework and a stand-in for the model."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.provider import MODEL_TEXT, Provider

EXAMPLES = Path(__file__).parents[2] / "examples"
SCRIPTS = sorted(path for path in EXAMPLES.glob("*.py") if path.stem != "parcel_desk")


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_two_turns_are_served_and_the_model_takes_the_third(script, cli, home):
    assert cli("routines", "add", EXAMPLES / "locate_parcel.yaml").code == 0
    assert cli("routines", "promote", "locate_parcel").code == 0
    (home / "wellworn.toml").write_text("spot_check_share = 0")
    with Provider() as provider:
        # Nothing else is inherited, so no key, proxy or tracing that the machine has set up comes into play.
        inherited = ("PATH", "SYSTEMROOT", "WELLWORN_HOME", "WELLWORN_DATABASE_URL")
        environment = {name: os.environ[name] for name in inherited if name in os.environ}
        environment |= {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "key", "PYTHONUTF8": "1"}
        done = subprocess.run(
            [sys.executable, script], env=environment, capture_output=True, encoding="utf-8", timeout=120
        )
    assert (done.returncode, done.stdout.splitlines()) == (0, ["Parcel P17 is in Tromsø.", MODEL_TEXT]), done.stderr
    (forwarded,) = provider.received
    assert b"Parcel P17 is in" in forwarded.body


def test_the_manual_shows_every_example():
    manual = (EXAMPLES.parent / "docs" / "frameworks.md").read_text(encoding="utf-8")
    assert SCRIPTS
    assert [script.name for script in SCRIPTS if f"examples/{script.name}" not in manual] == []
