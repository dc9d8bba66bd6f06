"""A corpus, and the referee's score for anything that answers in the model's place."""

import hashlib
import importlib
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]
Answerer: TypeAlias = Callable[[Json, list[Json]], Json | None]
"""Given a conversation's group, model and tools, and its transcript so far: a turn, or None to ask the model."""
Tallies: TypeAlias = Mapping[str, Counter[str]]
"""The referee's counts for each group."""

_FAULTS = (
    *("extra reads", "different replies", "wrong writes", "invented figures"),
    *("dropped jobs", "unwarranted offers", "blind offers"),
)


def _counting(replay: Any) -> type:
    """The referee's replay, which also counts turns as the proof does: a job's questions and read-back are one.

    The referee asks about transcripts that it then drops, and takes back its tally when a job goes astray. So turns are
    counted where it judges them, and in that very tally.
    """

    class Counting(replay):  # type: ignore[misc]
        def _faults(self) -> int:
            return sum(self.tally[name] for name in _FAULTS)

        def _accept_calls(self, *turn: object) -> bool:
            faults, owed = self._faults(), len(self.owed_writes)
            accepted: bool = super()._accept_calls(*turn)
            self.tally["served turns"] += 1
            self.tally["sound turns"] += self._faults() == faults
            self.tally["right writes"] += owed - len(self.owed_writes)
            return accepted

        def _hear(self, *turn: object) -> str:
            faults = self._faults()
            outcome: str = super()._hear(*turn)
            sound = outcome in ("same", "agreed")
            self.tally["served turns"] += sound or self._faults() > faults
            self.tally["sound turns"] += sound
            return outcome

    return Counting


class Corpus:
    """Only counts leave it: an answerer sees a test conversation as a proxy would, and nothing else does."""

    def __init__(self, shared: Path, name: str) -> None:
        if (folder := str(shared / "referee")) not in sys.path:
            sys.path.insert(0, folder)
        self._referee, self._replay = importlib.import_module("referee"), importlib.import_module("replay")
        self.folder = shared / "corpora" / name
        self.learn: list[Json] = self._referee.load(self.folder / "learn.jsonl.gz")
        self._test: list[Json] = self._referee.load(self.folder / "test.jsonl.gz")
        self.writes: set[str] = set(json.loads((self.folder / "writes.json").read_text()))
        lookups = self._referee.load(self.folder / "lookups.jsonl.gz")
        self._lookups = {self._replay.key(row["name"], row["arguments"]): row["result"] for row in lookups}

    def score(self, answer: Answerer) -> Json:
        """The referee's report on the test file, with an interval for the prompt and the share of faulted turns."""
        groups = self._play(self._test, answer, _counting(self._replay.Replay))
        report = self._summary(groups) | {"conversations": len(self._test), "groups": len(groups)}
        _, report["prompt saved 95% interval"] = self._share_saved(groups, "model prompt", "recorded prompt")
        whole = sum(groups.values(), Counter[str]())
        report["prompt characters saved"] = whole["recorded prompt"] - whole["model prompt"]
        serving = {group: tally for group, tally in groups.items() if tally["served turns"]}
        report |= {name: sum(tally[name] for tally in serving.values()) for name in ("served turns", "right writes")}
        if serving:
            report["faulted %"], report["faulted 95% interval"] = self._share_saved(
                serving, "sound turns", "served turns"
            )
        return report

    def rehearse(self, answer: Answerer) -> Json:
        """The referee's counts on the learn file, for choosing settings. Prompts go unmeasured, which is quicker."""
        quick = type("QuickReplay", (self._replay.Replay,), {"_prompt_size": lambda *_: 1})
        return self._summary({"all": sum(self._play(self.learn, answer, quick).values(), Counter[str]())})

    def _play(self, conversations: list[Json], answer: Answerer, replay: type) -> Tallies:
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        for conversation in conversations:
            groups[conversation["group"]].update(self._tally(conversation, answer, replay))
        return groups

    def _tally(self, conversation: Json, answer: Answerer, replay: type) -> Counter[str]:
        head = {key: conversation[key] for key in ("group", "model", "tools")}
        played = replay(conversation, self.writes, self._lookups, lambda messages, _: answer(head, messages)).run()
        return Counter[str](played.tally)

    def _summary(self, groups: Tallies) -> Json:
        replays = [SimpleNamespace(conversation={"group": group}, tally=tally) for group, tally in groups.items()]
        return dict(self._referee.summarize(replays))

    def _share_saved(self, groups: Tallies, part: str, whole: str) -> tuple[float, list[float]]:
        """100 * (1 - part / whole) and its interval, by the very resampling that the referee uses for calls."""
        as_calls = {
            group: Counter({"model calls": tally[part], "recorded calls": tally[whole], "recorded prompt": 1})
            for group, tally in groups.items()
        }
        summary = self._summary(as_calls)
        return summary["calls saved %"], summary["calls saved 95% interval"]


def fingerprint(shared: Path, name: str) -> str:
    """Changes when the corpus or the referee does."""
    files = [*sorted((shared / "corpora" / name).glob("*.json*")), *sorted((shared / "referee").glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
