"""The home that release f73a8f2 made, and a server on it. `make.py` wrote everything in `f73a8f2/`."""

import gzip
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2

from tests.support.provider import Provider

FIXTURE = Path(__file__).with_name("f73a8f2")


def stored(name):
    text = (FIXTURE / name).read_bytes()
    return (gzip.decompress(text) if name.endswith(".gz") else text).decode()


def stored_lines(name):
    return [json.loads(line) for line in stored(name).splitlines()]


def bearer(name):
    """The header for one of the home's tokens. They open nothing but this home."""
    return {"X-Wellworn-Token": "wwt_" + json.loads(stored("tokens.json"))[name]}


def unpack(folder):
    """Puts the project in `folder` and its store where the environment says, and returns the home."""
    shutil.copytree(FIXTURE / "project", folder, dirs_exist_ok=True)
    if url := os.environ.get("WELLWORN_DATABASE_URL"):
        import psycopg

        with psycopg.connect(url) as connection:
            connection.execute(stored("postgres.sql.gz"))
    else:
        with closing(sqlite3.connect(folder / "home" / "wellworn.db")) as connection:
            connection.executescript(stored("sqlite.sql.gz"))
    return folder / "home"


@contextmanager
def serving(home):
    """A client of `wellworn serve`, which forwards to a stand-in for the providers."""
    with Provider() as provider:
        command = [sys.executable, "-m", "wellworn", "serve", "--port", "0", "--home", home, "--upstream", provider.url]
        environment = os.environ | {"WELLWORN_EMBEDDINGS": "off"}
        with subprocess.Popen(command, cwd=home.parent, env=environment, stderr=subprocess.PIPE, text=True) as process:
            log = threading.Thread(target=sys.stderr.writelines, args=[process.stderr])
            try:
                url = _address(process.stderr)
                log.start()
                with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                    yield client
                process.send_signal(signal.SIGINT)
                process.wait(60)
            finally:
                process.kill()
                if log.is_alive():
                    log.join()


def _address(log):
    lines = []
    for line in log:
        if found := re.search(r"http://127\.0\.0\.1:\d+", line):
            return found[0]
        lines.append(line)
    raise AssertionError(f"The server did not start:\n{''.join(lines)}")


def ask(client, agent, request, token="helpdesk"):
    return client.post("/v1/chat/completions", json=request, headers=bearer(token) | {"X-Wellworn-Agent": agent})


def served(response):
    """What a routine answered, or None if the call was forwarded."""
    label = response.raise_for_status().headers["X-Wellworn"]
    if label.startswith("forwarded"):
        return None
    message = response.json()["choices"][0]["message"]
    functions = [call["function"] for call in message.get("tool_calls") or []]
    return {
        "routine": label.removeprefix("served; routine="),
        "text": message["content"],
        "calls": [[function["name"], json.loads(function["arguments"])] for function in functions],
    }
