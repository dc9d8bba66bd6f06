"""How answers to a read-back are read: those that people wrote, and those in agents' recorded conversations.

    python benchmarks/consent.py --shared PATH

The rules were written with the even lines of `answers.jsonl.gz` in view, and the `learn` part of each corpus. The odd
lines were only scored. In a conversation, the read-back is the agent's own reply, and nothing else is `known`.
"""

import argparse
import gzip
import json
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from wellworn.language.consent import Answer, asks_consent, read_answer

CORPORA = ("retail-gemini", "retail-mini", "airline", "bank", "clinic")
Exchange = tuple[str, str]
"""An answer, and the read-back before it."""


def lines(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def exchanges(corpus: Path) -> Iterator[tuple[bool, Exchange]]:
    """Each answer to a reply that asks for a yes, and whether the agent wrote before it spoke again."""
    writes = set(json.loads((corpus / "writes.json").read_text()))
    for conversation in lines(corpus / "learn.jsonl.gz"):
        messages = conversation["messages"]
        for at in range(1, len(messages) - 1):
            reply, answer = messages[at - 1 : at + 1]
            if (reply["role"], answer["role"]) != ("assistant", "user") or not asks_consent(reply["content"] or ""):
                continue
            called = set()
            for message in messages[at + 1 :]:
                if message["role"] == "user":
                    break
                called.update(call["function"]["name"] for call in message.get("tool_calls") or ())
            yield not writes.isdisjoint(called), (answer["content"], reply["content"])


def report(name: str, found: list[Exchange]) -> None:
    counts = Counter(read_answer(*exchange) for exchange in found)
    shares = "".join(f"{counts[kind]:>8} {counts[kind] / max(len(found), 1):6.1%}" for kind in get_args(Answer))
    print(f"{name:<34}{len(found):>6}{shares}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True, help="the folder that holds corpora/")
    corpora = parser.parse_args().shared / "corpora"
    answers = lines(corpora / "answers.jsonl.gz")

    times = []
    for row in answers:
        start = time.thread_time()
        read_answer(row["answer"], row["question"])
        times.append((time.thread_time() - start) * 1000)

    print(f"{'':<34}{'of':>6}" + "".join(f"{kind:>15}" for kind in get_args(Answer)))
    for half, rows in (("even", answers[::2]), ("odd", answers[1::2])):
        for label in ("yes", "yes and a question", "no"):
            report(
                f"{half} lines: {label}", [(one["answer"], one["question"]) for one in rows if one["label"] == label]
            )
    for name in CORPORA:
        found = list(exchanges(corpora / name))
        report(f"{name}: a write followed", [exchange for wrote, exchange in found if wrote])
        report(f"{name}: none followed", [exchange for wrote, exchange in found if not wrote])
    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    print(f"\nCPU time for one answer: median {median:.2f} ms, p99 {p99:.2f} ms")


if __name__ == "__main__":
    main()
