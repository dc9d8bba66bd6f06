import io
import json
import os
import subprocess
import sys

import pytest

TOOLS = """
    import os, wellworn

    @wellworn.tool(effect="write")
    def send(count: int, to: str):
        print("noise")
        os.write(1, b"as a program that it starts would print")
        if to == "nowhere":
            raise TimeoutError
        return {"sent": [count, to]}
"""


@pytest.fixture
def start(routine, write):
    file = routine(
        "ask_user: {question: To whom?, var: to}",
        "confirm: Send ${inputs.count} of ${inputs.code} to ${to}?",
        "send: {count: '${inputs.count}', to: '${to}', output: got}",
        more="inputs: {count: integer, code: string}\noutputs: {sent: '${got.sent}'}",
    )
    return "run", file, "--tools", write("tools.py", TOOLS), "--input", "count=2", "--input", "code=007"


def test_a_run_prints_its_status_and_outputs_and_nothing_of_the_tools(cli, start):
    done = cli(*start, "--answer", "to=a=b", "--answer", "confirm=yes", "--json")
    assert (done.code, done.json()["status"], done.json()["outputs"]) == (0, "done", {"sent": [2, "a=b"]})
    assert done.json()["inputs"] == {"count": 2, "code": "007"}


@pytest.mark.slow
def test_a_waiting_run_is_answered_from_another_process_and_folder(cli, start, home):
    run = cli(*start, "--json").json()["id"]
    assert "To whom?" in cli("runs", "list", "--status", "waiting").out
    assert f"wellworn runs answer {run} yes|no" in cli("runs", "answer", run, "Ann\x1b[2J").out
    answer = [sys.executable, "-m", "wellworn", "runs", "answer", run, "yes", "--json"]
    done = subprocess.run(answer, cwd=home, stdin=subprocess.DEVNULL, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["status"], b"would print" in done.stderr) == (0, "done", True)
    shown = cli("runs", "show", run).out
    assert ('Output sent: [2, "Ann' in shown, "\x1b" in shown) == (True, False)


def test_a_write_in_doubt_is_settled(cli, start):
    stuck = cli(*start, "--answer", "to=nowhere", "--answer", "confirm=y", "--id", "a")
    assert (stuck.code, "resume a --settle done" in stuck.out, "needs attention" in stuck.err) == (1, True, True)
    assert cli("runs", "resume", "a", "--result", "1").code == 2
    settled = cli("runs", "resume", "a", "--settle", "done", "--result", '{"sent": 5}', "--json")
    assert (settled.code, settled.json()["outputs"]) == (0, {"sent": 5})


def test_a_dry_run_and_a_cancelled_one(cli, start):
    assert "(write, skipped)" in cli(*start, "--answer", "to=nowhere", "--dry-run").out
    cli(*start, "--id", "a")
    assert cli("runs", "cancel", "a", "--by", "ana", "--json").json()["reason"] == "Cancelled by ana."


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("typed", "status"), [(b"Ann\ny\n", "done"), (b"Ann\n\n", "failed"), (b"Ann\n\x04", "waiting")]
)
def test_a_terminal_is_asked(cli, start, monkeypatch, typed, status):
    keyboard, terminal = os.openpty()
    with io.FileIO(keyboard, "w") as keys, os.fdopen(terminal) as stdin:
        keys.write(typed)
        monkeypatch.setattr(sys, "stdin", stdin)
        done = cli(*start, "--json")
    assert (done.json()["status"], "Send 2 of 007 to Ann? [y/N]" in done.err) == (status, True)


@pytest.mark.parametrize(
    ("more", "code", "message"),
    [
        (["--input", "count"], 2, "name=value"),
        (["--input", "count=3"], 2, "given twice"),
        (["--input", "cuont=3"], 1, 'Did you mean "count"'),
        (["--tools", "~no-such-user/gone.py"], 1, "gone.py: cannot be read"),
        (["--tools", "gone.py"], 1, "gone.py: cannot be read"),
    ],
)
def test_wrong_usage_is_named(cli, start, more, code, message):
    refused = cli(*start, *more)
    assert (refused.code, message in refused.err, refused.out) == (code, True, "")


def test_answers_that_come_with_a_second_start_are_not_dropped_in_silence(cli, start):
    assert [cli(*start, "--id", "a", "--answer", "to=Ann").code for _ in range(2)] == [0, 0]
    refused = cli(*start, "--id", "a", "--answer", "to=Ann", "--answer", "confirm=yes")
    assert (refused.code, "wellworn runs answer a" in refused.err) == (1, True)
