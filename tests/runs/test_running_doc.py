import re
import subprocess
import sys
from pathlib import Path

import pytest

import wellworn
from wellworn.runs.registered_tools import CommandRegistration, ServerRegistration, read_registrations

ROOT = Path(__file__).parents[2]
SITE = ROOT / "examples" / "site_report"
PAGE = (ROOT / "docs" / "running.md").read_text(encoding="utf-8")


def example(language):
    (found,) = re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    return found


def test_the_python_example_runs(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("renew_loan.yaml", example("yaml"))
    exec(example("python"), names := {})
    assert names["receipt"].verified == ("${renewed.due} > ${loan.due}",)


def test_the_toml_example_is_valid_and_every_key_is_listed(write):
    assert read_registrations(write("tools.toml", example("toml"))).commands["recent_commits"].slots == [
        "count",
        "paths",
    ]
    assert [
        key for key in (*CommandRegistration.model_fields, *ServerRegistration.model_fields) if f"`{key}`" not in PAGE
    ] == []


@pytest.mark.slow
def test_the_site_report_is_the_same_written_and_learned(write):
    history = subprocess.run([sys.executable, SITE / "history.py"], capture_output=True, text=True, check=True).stdout
    with wellworn.Wellworn() as ww:
        (found,) = ww.learn(write("history.jsonl", history)).procedures
        assert (found.name, found.state, found.proof.disagreed) == ("progress_report", "proposed", 0)
        assert "${progress.delay_percent} > 10\n" in ww.routines.get(found.name).text

        def report(routine, site):
            receipt = ww.run(routine, {"site": site}, tools=SITE / "tools.py")
            for answer in ("2031-03-10 to 2031-04-20", "Frost."):
                receipt = ww.runs.answer(receipt.id, answer) if receipt.waiting else receipt
            return receipt.outputs

        for site, ending in (("north-yard", "It is on schedule."), ("river-gate", "It is 20% behind. Cause: Frost.")):
            written = report(SITE / "site_report.yaml", site)
            assert written == report(found.name, site)
            assert written["summary"].endswith(ending)
        assert written["progress"]["built_percent"] == pytest.approx(0.8 * 41, abs=0.1)

        vague = ww.runs.answer(ww.run(found.name, {"site": "a"}, tools=SITE / "tools.py").id, "last month")
        assert "must give start and end" in vague.reason

        ww.routines.promote(found.name)
        assert [(one.name, one.state) for one in ww.prove().procedures] == [(found.name, "live")]
        assert len(ww.routines.versions(found.name)) == 1
