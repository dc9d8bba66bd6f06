"""Wellworn itself: learned with its defaults and writes allowed, then served frozen, without the HTTP around it."""

import json
import math
import random
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.savings.scoring import Corpus, Json
from wellworn import Wellworn
from wellworn.proving.report import Report
from wellworn.serving.calls import Caller
from wellworn.serving.gateway import Gateway, Head
from wellworn.serving.loop import Loop

SIZES = (20, 40, 80, 160)
_HEAD = Head("POST", "/v1/chat/completions", {})


def measure_whole(corpus: Corpus) -> Json:
    return _measure(corpus, corpus.learn)


def measure_sizes(corpus: Corpus) -> list[Json]:
    """From random parts of the learn file, each of which holds the smaller ones."""
    order = random.Random(0).sample(range(len(corpus.learn)), len(corpus.learn))
    return [_measure(corpus, [corpus.learn[at] for at in sorted(order[:size])]) for size in SIZES if size < len(order)]


def _measure(corpus: Corpus, history: list[Json]) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        return scored(corpus, home, learned(home, history)) | {"history": len(history)}


def learned(home: Path, history: list[Json]) -> Report:
    file = home.with_name("history.jsonl")
    file.write_text("".join(f"{json.dumps(one)}\n" for one in history))
    with Wellworn(home) as wellworn:
        return wellworn.learn(file, allow_writes=True)


def scored(corpus: Corpus, home: Path, proof: Report) -> Json:
    with closing(Loop(home, frozen=True)) as loop:
        gateway = Gateway(loop, budget=math.inf)  # A busy machine must not change the figures.

        def answer(head: Json, messages: list[Json]) -> Json | None:
            body = json.dumps({"model": head["model"], "messages": messages, "tools": head["tools"]})
            response = gateway.handle(_HEAD, body.encode(), Caller("default")).response
            return None if response is None else json.loads(response.content)["choices"][0]["message"]

        report = corpus.score(answer) | {"live routines": len(loop.live_routines())}
    report["predicted saved %"] = round(100 * proof.saved / proof.calls, 1)
    if proof.served:
        report["predicted error %"] = round(100 * proof.disagreed / proof.served, 1)
        report["predicted bound %"] = round(100 * proof.bound, 1)
    return report
