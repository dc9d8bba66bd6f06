"""How long learning takes and in how much memory, and how long deciding then takes for each model call.

    python benchmarks/deciding.py                         # on the demo's made-up history
    python benchmarks/deciding.py --corpus FOLDER         # learns learn.jsonl.gz, decides on test.jsonl.gz

Deciding is timed from the bytes of a request to the bytes of the answer, on conversations that the process has not
seen before, turn by turn as an agent would send them.
"""

import argparse
import gzip
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.demo.dialogue import history
from wellworn.library.snapshot import load_snapshot
from wellworn.providers import strict_json
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.chat_messages import write_message, write_tool
from wellworn.settings import load_settings
from wellworn.store.database import Store


def made_up(folder: Path) -> Path:
    for name, count, seed in (("learn", 200, 0), ("test", 100, 1)):
        with gzip.open(folder / f"{name}.jsonl.gz", "wt") as file:
            for one in history(count, seed):
                messages, tools = list(map(write_message, one.messages)), list(map(write_tool, one.tools))
                print(json.dumps({"messages": messages, "tools": tools, "group": one.group}), file=file)
    return folder


def requests_of(path: Path) -> Iterator[bytes]:
    with gzip.open(path) as lines:
        for conversation in map(json.loads, lines):
            messages = conversation["messages"]
            for at, message in enumerate(messages):
                if message["role"] == "assistant" and any(one["role"] == "user" for one in messages[:at]):
                    yield json.dumps(
                        {"model": "any", "messages": messages[:at], "tools": conversation["tools"]}
                    ).encode()


def time_learning(corpus: Path, home: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "wellworn", "learn", str(corpus / "learn.jsonl.gz"), "--allow-writes"]
    start = time.perf_counter()
    subprocess.run([*command, "--home", str(home)], check=True, capture_output=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"learn s": round(time.perf_counter() - start, 1), "learn MB": round(peak)}


def time_deciding(corpus: Path, home: Path) -> dict[str, float]:
    with Store.open(load_settings(home), create=False) as store:
        routines = load_snapshot(store).live.get("default", ())
        decider, codec = Decider(routines, store.settings.effects), ChatCompletions()
    times, parsing, served = [], [], 0
    for body in requests_of(corpus / "test.jsonl.gz"):
        start = time.perf_counter()
        call = codec.read("/v1/chat/completions", strict_json.loads(body))
        verdict = decider.decide(call.conversation, call.limits)
        if isinstance(verdict, Served):
            codec.write(call, verdict.text, verdict.calls)
            served += 1
        decided = time.perf_counter()
        json.loads(body)
        times.append(1000 * (decided - start))
        parsing.append(1000 * (time.perf_counter() - decided))
    return {
        "routines": len(routines),
        "calls": len(times),
        "served": served,
        "decide ms p50": round(statistics.median(times), 2),
        "decide ms p99": round(statistics.quantiles(times, n=100)[98], 2),
        "times json.loads of the body, p50": round(statistics.median(times) / statistics.median(parsing), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, help="a folder with learn.jsonl.gz and test.jsonl.gz")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        corpus, home = arguments.corpus or made_up(Path(folder)), Path(folder) / "home"
        print(json.dumps(time_learning(corpus, home) | time_deciding(corpus, home)))


if __name__ == "__main__":
    main()
