"""How well `Memory.search` finds the evidence for the questions of LoCoMo.

    python benchmarks/locomo.py ../shared/locomo/first-five.json.gz

LoCoMo is by Maharana et al., Snap Research (CC BY-NC 4.0). Each session is indexed by one call, as one user's. Every
question that has evidence is asked, in all five categories. Nothing was fitted on it.
Set WELLWORN_EMBEDDINGS=off to measure search by words alone.
"""

import argparse
import gzip
import json
import re
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import wellworn

TURNS, SESSIONS = 10, 5
DEPTH = 100
"""Turns that are asked for, to find five sessions among."""


def sessions_of(conversation: dict[str, Any], captions: bool) -> Iterator[list[dict[str, str]]]:
    for name, turns in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            yield [
                {
                    "source": turn["dia_id"],
                    "speaker": turn["speaker"],
                    "text": f"{turn['text']} {turn.get('blip_caption', '') if captions else ''}".strip(),
                    "time": conversation[f"{name}_date_time"],
                }
                for turn in turns
            ]


def judged(first: list[str], deeper: list[str], evidence: set[str]) -> tuple[float, float]:
    """The share of the evidence in the first turns, and whether one of its sessions is among the first."""
    sessions = list(dict.fromkeys(source.partition(":")[0] for source in deeper))[:SESSIONS]
    return len(evidence & set(first)) / len(evidence), any(one.partition(":")[0] in sessions for one in evidence)


def measure(home: wellworn.Wellworn, sample: dict[str, Any], captions: bool) -> list[tuple[float, ...]]:
    """For each question: Wellworn's two figures, those of plain FTS5, and the seconds of one search."""
    memory, rows = home.memory(user=sample["sample_id"]), []
    with closing(sqlite3.connect(":memory:")) as plain:
        plain.execute("CREATE VIRTUAL TABLE turns USING fts5(source UNINDEXED, speaker, text, tokenize=porter)")
        for session in sessions_of(sample["conversation"], captions):
            memory.index(session)
            plain.executemany("INSERT INTO turns VALUES (:source, :speaker, :text)", session)
        for asked in sample["qa"]:
            if not (evidence := set(re.findall(r"D\d+:\d+", " ".join(asked.get("evidence", []))))):
                continue
            question, start = asked["question"], time.perf_counter()
            first = [str(turn.source) for turn in memory.search(question, limit=TURNS)]
            seconds = time.perf_counter() - start
            deeper = [str(turn.source) for turn in memory.search(question, limit=DEPTH)]
            words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
            matched = plain.execute("SELECT source FROM turns(?) ORDER BY rank LIMIT ?", (words, DEPTH))
            baseline = [source for (source,) in matched]
            rows.append((*judged(first, deeper, evidence), *judged(baseline[:TURNS], baseline, evidence), seconds))
    return rows


def report(name: str, rows: list[tuple[float, ...]]) -> None:
    *shares, seconds = zip(*rows, strict=True)
    figures = "".join(f"{statistics.fmean(share):>15.1%}" for share in shares)
    print(f"{name:<14}{len(rows):>10}{figures}{statistics.median(seconds) * 1000:>11.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="LoCoMo's JSON, plain or gzipped")
    parser.add_argument("--captions", action="store_true", help="add each image's caption to its turn")
    parser.add_argument("--first", type=int, help="only so many conversations")
    options = parser.parse_args()
    data = options.file.read_bytes()
    samples = json.loads(gzip.decompress(data) if options.file.suffix == ".gz" else data)[: options.first]
    heads = "".join(f"{head:>15}" for head in ("turns", "sessions", "FTS5 turns", "FTS5 sessions"))
    print(f"{'':<14}{'questions':>10}{heads}{'median ms':>11}")
    results = []
    with tempfile.TemporaryDirectory() as folder, wellworn.Wellworn(folder) as home:
        for sample in samples:
            results.append(measure(home, sample, options.captions))
            report(sample["sample_id"], results[-1])
    report("all", [row for rows in results for row in rows])


if __name__ == "__main__":
    main()
