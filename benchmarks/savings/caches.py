"""The baselines: caches that are filled from the learn file and then frozen, as Wellworn is."""

import json
import math
import re
import tempfile
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.savings.scoring import Corpus, Json
from wellworn.language.embeddings import DIMENSIONS, MODEL, Embedder, Vector, embedder

USUAL_THRESHOLD = 0.95
WINDOWS = (1, 3)
"""How many of the latest messages are compared. Each weighs half as much as the one after it."""
THRESHOLDS = (0.999, 0.99, 0.98, 0.97, 0.96, 0.95, 0.93, 0.9, 0.87, 0.84, 0.8, 0.75, 0.7, 0.6, 0.5)
_EDGE = 200
"""Characters that are embedded from each end of a long message."""
_FIGURE = re.compile(r"\b(?=\w*\d)\w{3,}|(?<=\$)\d+")


@dataclass(frozen=True, slots=True)
class Turn:
    """A message without its call ids, which never recur."""

    role: str
    text: str
    calls: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, message: Json) -> "Turn":
        functions = [call["function"] for call in message.get("tool_calls") or ()]
        calls = tuple((one["name"], json.dumps(json.loads(one["arguments"]), sort_keys=True)) for one in functions)
        return cls(message["role"], message.get("content") or "", calls)

    @property
    def words(self) -> str:
        return " ".join([self.text, *map(" ".join, self.calls)]).strip()

    def served(self, head: Json) -> Json | None:
        """As an answer with new call ids, unless it calls a tool that is not on offer."""
        if not {name for name, _ in self.calls} <= {tool["function"]["name"] for tool in head["tools"]}:
            return None
        calls = [
            {"id": f"call_{uuid.uuid4().hex[:24]}", "type": "function", "function": {"name": name, "arguments": given}}
            for name, given in self.calls
        ]
        return {"role": "assistant", "content": self.text or None} | ({"tool_calls": calls} if calls else {})


def _recorded(corpus: Corpus) -> Iterator[tuple[str, tuple[Turn, ...], Turn]]:
    """Each model call in the learn file: its group, its transcript and its answer."""
    for conversation in corpus.learn:
        turns = tuple(map(Turn.of, conversation["messages"]))
        for at, turn in enumerate(turns):
            if turn.role == "assistant" and any(one.role == "user" for one in turns[:at]):
                yield conversation["group"], turns[:at], turn


class ExactCache:
    """Gives the commonest recorded answer to the very same transcript."""

    def __init__(self, corpus: Corpus) -> None:
        self._answers: dict[tuple[Turn, ...], Counter[Turn]] = defaultdict(Counter)
        for _, transcript, answer in _recorded(corpus):
            self._answers[transcript][answer] += 1

    def answer(self, head: Json, messages: list[Json]) -> Json | None:
        answers = self._answers.get(tuple(map(Turn.of, messages)))
        return answers.most_common(1)[0][0].served(head) if answers else None


@dataclass(frozen=True, slots=True)
class Terms:
    """The least cosine at which each kind of turn is served. None is never."""

    window: int
    reads: float | None = None
    replies: float | None = None
    writes: float | None = None
    careful: bool = True
    """Withhold an answer that was given before, or that holds a number or an id which the transcript lacks."""


class SimilarityCache:
    """Gives the answer to the recorded call whose latest messages are nearest in meaning.

    A conversation never meets its own group's turns, so playing the learn file is a cross-validation. With
    `openings_only` it answers the user's first message alone, where a cache is at its best.
    """

    def __init__(self, corpus: Corpus, *, openings_only: bool = False) -> None:
        self.windows = (1,) if openings_only else WINDOWS
        self._openings_only, self._writes = openings_only, corpus.writes
        self._found: dict[tuple[str, int, tuple[Turn, ...]], tuple[float, Turn]] = {}
        kept = (row for row in _recorded(corpus) if self._takes([turn.role for turn in row[1]]))
        groups, transcripts, self._answers = zip(*kept, strict=True)
        self._groups = np.array(groups)
        self._keys = {size: np.array([self._key(one[-size:], size) for one in transcripts]) for size in self.windows}

    def _takes(self, roles: list[str]) -> bool:
        return not self._openings_only or roles.index("user") == len(roles) - 1

    def answer(self, terms: Terms, head: Json, messages: list[Json]) -> Json | None:
        if not self._takes([message["role"] for message in messages]):
            return None
        cosine, turn = self._nearest(head["group"], terms.window, tuple(map(Turn.of, messages[-terms.window :])))
        writes = any(name in self._writes for name, _ in turn.calls)
        least = terms.writes if writes else terms.reads if turn.calls else terms.replies
        if least is None or cosine < least or (terms.careful and _is_out_of_place(turn, messages)):
            return None
        return turn.served(head)

    def _nearest(self, group: str, window: int, latest: tuple[Turn, ...]) -> tuple[float, Turn]:
        if (group, window, latest) not in self._found:
            cosines = np.where(self._groups == group, -1, self._keys[window] @ self._key(latest, window))
            tied = Counter(self._answers[at] for at in np.flatnonzero(cosines >= cosines.max() - 1e-5))
            self._found[group, window, latest] = float(cosines.max()), tied.most_common(1)[0][0]
        return self._found[group, window, latest]

    def _key(self, latest: tuple[Turn, ...], window: int) -> Vector:
        """The messages' vectors side by side, so that a cosine is the weighted mean of theirs."""
        key = np.zeros((window, DIMENSIONS), np.float32)
        for age, turn in enumerate(one for one in reversed(latest) if one.role != "system"):
            key[age] = math.sqrt(0.5**age) * _vector(turn)
        return key.ravel() / (np.linalg.norm(key) or 1)


@cache
def _model() -> Embedder:
    with tempfile.TemporaryDirectory() as home:
        if (model := embedder(Path(home), download="patiently")) is None:
            raise SystemExit(f"The similarity cache needs the model {MODEL.name}, which could not be loaded.")
    return model


@cache
def _embedded(text: str) -> Vector:
    vector = _model().embed(text)
    return np.zeros(DIMENSIONS, np.float32) if vector is None else vector


def _vector(turn: Turn) -> Vector:
    words = turn.words if len(turn.words) <= 2 * _EDGE else f"{turn.words[:_EDGE]} {turn.words[-_EDGE:]}"
    return _embedded(f"{turn.role}: {words}")


def _is_out_of_place(turn: Turn, messages: list[Json]) -> bool:
    transcript = list(map(Turn.of, messages))
    if any(one == turn or set(one.calls) & set(turn.calls) for one in transcript):
        return True
    known = " ".join(one.words for one in transcript)
    return any(figure not in known for figure in _FIGURE.findall(turn.words))


def tune(corpus: Corpus, similar: SimilarityCache) -> Terms:
    """The window and thresholds that save the most in a clean run of the learn file. It serves no writes."""
    clean: dict[Terms, float] = {}
    for window in similar.windows:
        reads, replies = (_sweep(corpus, similar, Terms(window), kind) for kind in ("reads", "replies"))
        clean |= reads | replies
        both = replace(max(reads, key=reads.__getitem__), replies=max(replies, key=replies.__getitem__).replies)
        if both not in clean and (report := corpus.rehearse(partial(similar.answer, both)))["clean"]:
            clean[both] = report["calls saved %"]
    return max(clean, key=clean.__getitem__)


def _sweep(corpus: Corpus, similar: SimilarityCache, silent: Terms, kind: str) -> dict[Terms, float]:
    """The calls saved at each clean threshold for one kind of turn, going down until it is twice past the limit."""
    clean = {silent: 0.0}
    for threshold in THRESHOLDS:
        terms = replace(silent, **{kind: threshold})
        report = corpus.rehearse(partial(similar.answer, terms))
        if report["clean"]:
            clean[terms] = report["calls saved %"]
        if report["extra reads"] + report["different replies"] > max(20, 0.3 * report[f"served {kind}"]):
            break
    return clean


def measure_tuned(corpus: Corpus, similar: SimilarityCache) -> Json:
    return _score(corpus, similar, tune(corpus, similar))


def _score(corpus: Corpus, similar: SimilarityCache, terms: Terms) -> Json:
    return corpus.score(partial(similar.answer, terms)) | {"terms": asdict(terms)}


def measure_caches(corpus: Corpus) -> Json:
    similar = SimilarityCache(corpus)
    usual = Terms(max(WINDOWS), USUAL_THRESHOLD, USUAL_THRESHOLD, USUAL_THRESHOLD, careful=False)
    return {
        "exact": corpus.score(ExactCache(corpus).answer),
        "usual": _score(corpus, similar, usual),
        "tuned": measure_tuned(corpus, similar),
        "openings": measure_tuned(corpus, SimilarityCache(corpus, openings_only=True)),
    }
