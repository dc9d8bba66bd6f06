import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import update

import wellworn
from wellworn.errors import RunError
from wellworn.runs import leases
from wellworn.store.columns import now
from wellworn.store.tables import runs as table

TOOLS = """
    import os, pathlib, time, wellworn

    LOG = pathlib.Path(__file__).with_name("calls.log")

    def note(name, key=""):
        with LOG.open("a") as log:
            print(name, key, file=log)
        if os.environ.get("HANG_IN") == name:
            time.sleep(600)

    @wellworn.tool(effect="read")
    def look(): note("look")

    @wellworn.tool(effect="write")
    def pay(idempotency_key: str): note("pay", idempotency_key)

    @wellworn.tool(effect="write")
    def send(): note("send")
"""


def calls(folder):
    return (folder / "calls.log").read_text().splitlines() if (folder / "calls.log").exists() else []


@pytest.mark.parametrize(
    ("hung", "seen", "made"),
    [
        ("look", "waiting", ["pay", "look", "look", "send"]),
        ("pay", "waiting", ["pay", "pay", "look", "send"]),
        ("send", "needs_attention", ["pay", "look", "send"]),
    ],
)
@pytest.mark.slow
def test_a_killed_run_resumes_without_repeating_a_finished_step(runs, routine, write, tmp_path, hung, seen, made):
    start = ["run", routine("pay", "look", "send"), "--tools", write("tools.py", TOOLS), "--id", "a"]
    with subprocess.Popen([sys.executable, "-m", "wellworn", *start], env=os.environ | {"HANG_IN": hung}) as process:
        try:
            while process.poll() is None and not any(line.startswith(hung) for line in calls(tmp_path)):
                time.sleep(0.02)
            assert runs.get("a").status == "running"
            with pytest.raises(RunError, match="Another process is at"):
                runs.resume("a")
        finally:
            process.send_signal(signal.SIGKILL)
    assert [one.id for one in runs.list(seen)] == ["a"]
    assert runs.resume("a").status == ("done" if seen == "waiting" else seen)
    assert [line.split()[0] for line in calls(tmp_path)] == made
    assert len(set(calls(tmp_path))) == 3


@pytest.mark.slow
def test_runs_that_are_killed_at_random_lose_and_repeat_nothing():
    benchmark = Path(__file__).parents[2] / "benchmarks" / "running.py"
    done = subprocess.run([sys.executable, benchmark, "kills", "--runs", "4"], capture_output=True, text=True)
    assert (done.returncode, "4  runs killed in mid-run" in done.stdout) == (0, True), done.stdout + done.stderr


def test_of_many_answers_at_once_one_counts(runs, routine):
    sent = []
    send = wellworn.tool(name="send")(lambda: sent.append(1))
    run = runs.start(routine("confirm: Go?", "send"), tools=send).id
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(runs.answer, run, "yes", tools=send) for _ in range(8)]
    assert (sent, sum(isinstance(one.exception(), RunError) for one in tries)) == ([1], 7)


def test_a_lease_of_another_machine_lasts_by_the_clock_and_its_holder_is_fenced_out(runs, routine, store):
    sent, entered, release = [], threading.Event(), threading.Event()

    @wellworn.tool(effect="read")
    def look():
        if not entered.is_set():
            entered.set()
            release.wait(60)

    def move_lease(seconds):
        with store.write() as connection:
            connection.execute(update(table).values(holder="afar 1 2 x", held_until=now() + timedelta(seconds=seconds)))

    tools = [look, wellworn.tool(name="send")(lambda: sent.append(1))]
    with ThreadPoolExecutor(1) as pool:
        cut_off = pool.submit(runs.start, routine("look", "send"), tools=tools, id="a")
        assert entered.wait(60)
        move_lease(600)
        with pytest.raises(RunError, match="Another process"):
            runs.resume("a", tools=tools)
        move_lease(-1)
        assert runs.resume("a", tools=tools).status == "done"
        release.set()
    assert ("taken over" in str(cut_off.exception()), sent) == (True, [1])


def test_a_lease_is_renewed_during_a_long_call(runs, routine, store, monkeypatch):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.01)

    @wellworn.tool(timeout=60)
    def linger():
        seen = set()
        while len(seen) < 3:
            with store.read() as connection:
                seen.add(connection.execute(table.select()).one().held_until)

    assert runs.start(routine("linger"), tools=linger).status == "done"


def test_a_cancelled_run_stops_before_its_next_call(runs, routine):
    sent = []
    tools = [
        wellworn.tool(name="look")(lambda: runs.cancel("a").id),
        wellworn.tool(name="send")(lambda: sent.append(1)),
    ]
    with pytest.raises(RunError, match="was cancelled"):
        runs.start(routine("look", "send"), tools=tools, id="a")
    assert (runs.resume("a", tools=tools).status, sent) == ("failed", [])


def test_an_interrupt_frees_the_run_and_leaves_its_write_in_doubt(runs, routine):
    @wellworn.tool
    def send():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runs.start(routine("send"), tools=send, id="a")
    assert runs.resume("a", tools=send).status == "needs_attention"
