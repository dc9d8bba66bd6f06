"""`wellworn worker` against Temporal's own development server, which .ci/setup/temporal.sh installs."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from tests.server import visitor
from tests.server.site import site

TOOLS = """
    import os, pathlib, time, wellworn

    HERE = pathlib.Path(__file__).parent

    @wellworn.tool(effect="write")
    def pay(n: int, idempotency_key: str):
        with (HERE / "calls.log").open("a") as log:
            print(n, os.getpid(), idempotency_key, file=log)
        while (HERE / f"hold-{n}").exists():
            time.sleep(0.02)
"""
UNSURE = """
    import wellworn

    @wellworn.tool(effect="write")
    def pay():
        raise TimeoutError
"""


def until(found, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := found()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.fixture
def spawn():
    with ExitStack() as stack:

        def spawn(*words, **options):
            process = stack.enter_context(subprocess.Popen([str(word) for word in words], **options))
            stack.callback(process.kill)
            return process

        yield spawn


@pytest.fixture
def temporal(slow, spawn, tmp_path):
    if not (program := os.environ.get("WELLWORN_TEST_TEMPORAL")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Source .ci/setup/temporal.sh first.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = spawn(program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, cwd=tmp_path)
    ask = [program, "operator", "namespace", "describe", "-n", "default", "--address", f"127.0.0.1:{port}"]
    until(lambda: server.poll() is not None or subprocess.run(ask, capture_output=True).returncode == 0)
    return f"127.0.0.1:{port}"


def test_a_run_outlives_its_workers(temporal, spawn, runs, routine, write, tmp_path, monkeypatch):
    def calls():
        return [line.split() for line in log.read_text().splitlines()]

    def start_worker():
        words = "-m", "wellworn", "worker", "--tools", tools, "--queue", "q", "--address", temporal
        process = spawn(sys.executable, *words, stderr=subprocess.PIPE, text=True)
        workers[str(process.pid)] = process
        return process

    log, tools, workers = write("calls.log", ""), write("tools.py", TOOLS), {}
    file = routine("pay: {n: 1}", "pay: {n: 2}", "confirm: Go on?", "pay: {n: 3}", "pay: {n: 4}", "catalog_browse")
    holds = write("hold-2", ""), write("hold-3", "")

    # Temporal is not told of this run: a worker finds it in the store.
    monkeypatch.delenv("TEMPORAL_ADDRESS", raising=False)
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", str(write("temporal.toml", "")))
    assert runs.start(file, queue="q", id="a").waiting.kind == "worker"
    for worker in [start_worker(), start_worker()]:
        assert any("Working on" in line for line in worker.stderr)

    until(lambda: len(calls()) == 2)
    workers[calls()[1][1]].kill()
    holds[0].unlink()
    until(lambda: (waiting := runs.get("a").waiting) and waiting.kind == "confirm")
    first, killed, again = calls()
    assert (first[0], again[0], again[2]) == ("1", "2", killed[2])
    assert again[1] != killed[1]

    # A worker that is asked to stop finishes its call, and another goes on from there.
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal)
    runs.answer("a", "yes")
    until(lambda: len(calls()) == 4)
    workers[again[1]].send_signal(signal.SIGTERM)
    assert any("Stopping" in line for line in workers[again[1]].stderr)
    holds[1].unlink()
    assert workers[again[1]].wait(60) == 0
    last = start_worker()
    until(lambda: runs.get("a").status == "done")
    assert [call[:2] for call in calls()[3:]] == [["3", again[1]], ["4", str(last.pid)]]


def test_a_queued_run_is_answered_and_settled_from_the_dashboard(
    temporal, spawn, runs, routine, write, home, monkeypatch
):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal)
    tools = write("tools.py", UNSURE)
    spawn(sys.executable, "-m", "wellworn", "worker", "--tools", tools, "--queue", "q", stderr=subprocess.DEVNULL)
    runs.start(routine("confirm: Pay?", "pay: {output: paid}", "say: ${paid.id}"), queue="q", id="a")
    with site(home, frozen=True) as running:
        for offer, typed in (("Yes", {}), ("Settle it", {"verdict": "done", "result": '{"id": "R1"}'})):
            until(lambda offer=offer: f">{offer}</button>" in running.http.get("/runs/a").text)
            assert visitor.press(running.http, running.http.get("/runs/a"), offer, **typed).status_code == 200
        until(lambda: runs.get("a").status == "done")
    assert (runs.get("a").said, [step.attempts for step in runs.get("a").steps if step.name == "pay"]) == (("R1",), [1])


def test_a_worker_without_a_server_says_so(cli):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        refused = cli("worker", "--address", f"127.0.0.1:{silent.getsockname()[1]}")
    assert (refused.code, "Temporal cannot be reached" in refused.err) == (1, True)
