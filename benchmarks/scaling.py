"""How learning grows with the history, and deciding with the transcript. All times are CPU time, compared in one run.

    python benchmarks/scaling.py                          # learns from 100 and from 1,000 conversations
    python benchmarks/scaling.py --conversations 400      # 4,000 are more than the learner takes, and it says so
    python benchmarks/scaling.py --corpus FOLDER --conversations 300    # only learns, from copies of learn.jsonl.gz

The history is the demo's, with another user in each conversation. Each size is learned in a new process, and the time
leaves out Python's imports. A long transcript is many visits in a row, by one member or by different ones, and each
model call of its last visit is timed from the bytes of the request to the verdict.
"""

import argparse
import gzip
import json
import os
import random
import re
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeAlias

import wellworn.proving.pipeline
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.demo.dialogue import history
from wellworn.history.records import record_of
from wellworn.library.snapshot import load_snapshot
from wellworn.providers import strict_json
from wellworn.providers.chat import ChatCompletions
from wellworn.proving.sampling import MOST_MESSAGES
from wellworn.settings import load_settings
from wellworn.store.database import Store

Json: TypeAlias = dict[str, Any]

VISITS = (1, 4, 16, 64)
TRANSCRIPTS = 12
_BATCH = 100
_ID = re.compile(r"(?<=_)\d{4,}|(?<![\d.])\d{5,}")


def conversations(first_batch: int) -> Iterator[Json]:
    """Without end. The demo has few users, so each batch's number goes into its ids and addresses."""
    for batch in count(first_batch):
        for conversation in history(_BATCH, batch):
            line = json.dumps(record_of(conversation).to_json())
            yield json.loads(re.sub(r"(?<=\b[ML]-)(?=\d)|(?=@example\.)", str(batch), line))


def copies(corpus: Path) -> Iterator[Json]:
    """A recorded history, over and over. Each copy has other users and other ids, so no result is met twice."""
    for copy in count():
        digits = str.maketrans("0123456789", "".join(random.Random(copy).sample("0123456789", 10)))
        with gzip.open(corpus / "learn.jsonl.gz") as lines:
            for one in map(json.loads, lines):
                messages = [each if each["role"] == "system" else renumbered(each, digits) for each in one["messages"]]
                yield one | {"messages": messages} | {key: f"{one[key]} {copy}" for key in ("id", "group")}


def renumbered(message: Json, digits: dict[int, int]) -> Json:
    """The first digit of an id stays, so that no number starts with a zero."""
    text = json.dumps(message, ensure_ascii=False)
    return dict(json.loads(_ID.sub(lambda found: found[0][0] + found[0][1:].translate(digits), text)))


def learn(file: Path, home: Path) -> Json:
    start = time.process_time()
    with wellworn.Wellworn(home) as opened:
        report = opened.learn(file, allow_writes=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {
        "learned from": report.conversations,
        "users": report.groups,
        "live routines": sum(one.state == "live" for one in report.routines),
        "CPU s": round(time.process_time() - start, 2),
        "peak MB": round(peak),
    }


def time_learning(size: int, home: Path, corpus: Path | None) -> Json:
    file, messages = home.with_suffix(".jsonl"), 0
    with file.open("w") as lines:
        for conversation in islice(copies(corpus) if corpus else conversations(100), size):
            messages += len(conversation["messages"])
            print(json.dumps(conversation), file=lines)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return {"conversations": size, "messages": messages} | process.submit(learn, file, home).result()


def learning_growth(small: Json, large: Json) -> Json:
    ratio = large["CPU s"] / small["CPU s"]
    growth = {
        "times the conversations": large["conversations"] // small["conversations"],
        "times the CPU": round(ratio, 1),
        "at most twelve times": ratio <= 12,
        "at most 1.5 GB": large["peak MB"] <= 1536,
    }
    if large["learned from"] < large["conversations"]:
        growth["note"] = f"The learner's cap of {MOST_MESSAGES:,} messages was reached, so it learned from a sample."
    return growth


def requests_of(visits: list[Json]) -> Iterator[bytes]:
    """The model calls of the last visit, with all the others before it."""
    messages = visits[0]["messages"][:1]
    for number, visit in enumerate(visits):
        for message in json.loads(json.dumps(visit["messages"][1:])):
            for call in message.get("tool_calls") or ():
                call["id"] += f"_{number}"
            if message["role"] == "tool":
                message["tool_call_id"] += f"_{number}"
            if message["role"] == "assistant" and number == len(visits) - 1:
                yield json.dumps({"model": "any", "messages": messages, "tools": visit["tools"]}).encode()
            messages.append(message)


def time_deciding(decider: Decider, transcripts: list[list[Json]]) -> Json:
    """The first call of a transcript is the worst case, since the process has seen none of its results before."""
    codec, sizes, lengths, served = ChatCompletions(), [], [], 0
    first: list[float] = []
    later: list[float] = []
    for visits in transcripts:
        for at, body in enumerate(requests_of(visits)):
            start = time.process_time()
            call = codec.read("/v1/chat/completions", strict_json.loads(body))
            served += isinstance(decider.decide(call.conversation, call.limits), Served)
            (later if at else first).append(1000 * (time.process_time() - start))
            sizes.append(len(body))
            lengths.append(len(call.conversation.messages))
    return {
        "messages": round(statistics.mean(lengths)),
        "bytes": round(statistics.mean(sizes)),
        "calls": len(sizes),
        "served": served,
        "first call ms": round(statistics.mean(first), 2),
        "later calls ms": round(statistics.mean(later), 2),
    }


def deciding_growth(short: Json, long: Json) -> Json:
    length = long["messages"] / short["messages"]
    ratios = {kind: long[f"{kind} ms"] / short[f"{kind} ms"] for kind in ("first call", "later calls")}
    return {
        "times the messages": round(length, 1),
        **{f"times the CPU, {kind}": round(ratio, 1) for kind, ratio in ratios.items()},
        "no faster than the transcript": max(ratios.values()) <= length,
    }


def deciding(home: Path) -> Iterator[Json]:
    with Store.open(load_settings(home), create=False) as store:
        if not (routines := load_snapshot(store).live.get("default")):
            raise SystemExit("No routine went live, so there is nothing to time. Give more --conversations.")
        decider = Decider(routines, store.settings.effects)
    unseen = conversations(500)
    time_deciding(decider, [[one] for one in islice(unseen, TRANSCRIPTS)])  # Expressions are compiled at first use.
    for shape in ("one member", "different members"):
        rows = []
        for length in VISITS:
            transcripts = [
                [next(unseen)] * length if shape == "one member" else list(islice(unseen, length))
                for _ in range(TRANSCRIPTS)
            ]
            rows.append(time_deciding(decider, transcripts))
            yield {"deciding": shape} | rows[-1]
        # Fixed costs flatter the shortest transcript, so the last step is judged by itself as well.
        yield {"deciding": shape, "from": "shortest to longest"} | deciding_growth(rows[0], rows[-1])
        yield {"deciding": shape, "from": "next longest to longest"} | deciding_growth(rows[-2], rows[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--conversations", type=int, default=100, help="in the smaller history (default: 100)")
    parser.add_argument("--corpus", type=Path, help="a folder with learn.jsonl.gz (default: the demo's history)")
    arguments = parser.parse_args()
    size, corpus = arguments.conversations, arguments.corpus
    if corpus and not (corpus / "learn.jsonl.gz").is_file():
        parser.error(f"{corpus} holds no learn.jsonl.gz.")
    if size < 20:
        parser.error("--conversations must be at least 20, since less proves nothing.")
    for name in [name for name in os.environ if name.startswith("WELLWORN_")]:
        del os.environ[name]  # Neither the caller's store nor their settings may count.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # An idle thread that spins counts as CPU time.
    with tempfile.TemporaryDirectory() as folder:
        small = time_learning(size, Path(folder) / "small", corpus)
        large = time_learning(10 * size, Path(folder) / "large", corpus)
        for row in (small, large, learning_growth(small, large)):
            print(json.dumps(row), flush=True)
        for row in () if corpus else deciding(Path(folder) / "large"):
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
