"""The check that CI makes with the referee, here against a stand-in that prints a file."""

import json

import pytest

from benchmarks import floor

STAND_IN = """
import os, pathlib, sys
assert "WELLWORN_HOME" not in os.environ
print(pathlib.Path(sys.argv[1]).read_text())
"""
GOOD = {"clean": True, "calls saved %": 65.1}


@pytest.fixture
def check(tmp_path, capsys):
    def run(report, figure=65.1):
        for folder in ("referee", "corpora"):
            (tmp_path / folder).mkdir()
        (tmp_path / "referee" / "referee.py").write_text(STAND_IN)
        (tmp_path / "corpora" / "first").write_text(json.dumps(GOOD))
        if report:
            (tmp_path / "corpora" / "second").write_text(json.dumps(report))
        kept = tmp_path / "kept.json"
        kept.write_text(json.dumps({"first": {"calls saved %": 65.1}, "second": {"calls saved %": figure}}))
        return floor.main(["--shared", str(tmp_path), "--kept", str(kept)]), capsys.readouterr().err

    return run


@pytest.mark.parametrize("saved", [62.2, 65.1, 80])
def test_a_clean_run_passes_until_it_has_fallen_by_three_points(check, saved):
    assert check(GOOD | {"calls saved %": saved}) == (0, "")


def test_a_fall_of_three_points_fails(check):
    assert check(GOOD | {"calls saved %": 62.1}) == (1, 'second: "calls saved %" has fallen from 65.1 to 62.1.\n')


def test_a_run_that_is_not_clean_fails_whatever_it_saves(check):
    assert check({"clean": False, "calls saved %": 99}) == (1, "second: the run is not clean.\n")


def test_a_figure_that_is_not_kept_yet_fails_and_is_told(check):
    code, err = check(GOOD, figure=None)
    assert (code, "is 65.1" in err) == (1, True)


def test_a_referee_that_fails_is_quoted(check):
    code, err = check(None)
    assert (code, err.startswith("second: the referee failed."), "FileNotFoundError" in err) == (1, True, True)
