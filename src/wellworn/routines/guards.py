"""Guards: learned weights that can withhold a step or choose among the values that a routine allows."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Self, TypeAlias

from wellworn.language.words import Stemmer, snowball_stem, stem
from wellworn.messages.model import JsonObject
from wellworn.routines.model import Routine

Features: TypeAlias = Mapping[str, float]

OPENING = "opening"
"""The guard on a job's start, where it must ask before it can read back. It may be stricter than the other."""
REPLY = "reply"
"""The key of the guard on whatever a routine says. See also `call_key` and `input_key`."""
START = "start"
"""The key of the guard on a job's taking up a matter. Once the job has asked something, it goes on without it."""
FIELD = "field: "
"""Starts the features that are the fields of the latest result."""
UNKNOWN_SHARE = "share of unknown words"

_SNOWBALL = "snowball 3"
"""Names the stems in a stored guard. A version of the library that makes other stems needs another name."""


def call_key(tool: str) -> str:
    return f"call {tool}"


def input_key(name: str) -> str:
    return f"input {name}"


@dataclass(frozen=True, slots=True)
class Lexicon:
    """Words that a guard knows, so that it can weigh how many of a request's words are among them."""

    prefix: str = ""
    """Of the features that are words of this kind."""
    words: frozenset[str] = frozenset()
    most_unknown: float = 1.0
    """A request with a greater share of other words is unlike those that were learned from, and is withheld."""

    def count(self, features: Features) -> tuple[int, int]:
        """How many of the features' words it knows, and how many there are."""
        found = [name[len(self.prefix) :] for name in features if name.startswith(self.prefix)]
        return len(self.words.intersection(found)), len(found)


def tally(known: int, total: int) -> dict[str, float]:
    """The features that come of a lexicon's count."""
    return {
        "a known word": float(known > 0),
        "several known words": float(known > 1),
        "unknown words": min(total - known, 12) / 4,
        UNKNOWN_SHARE: (total - known) / (total + 1),
    }


@dataclass(frozen=True, slots=True)
class Guard:
    """A logistic model of whether the agent would do the same, and the least chance at which to go ahead."""

    bias: float
    weights: Mapping[str, float]
    threshold: float = 0.5
    lexicon: Lexicon | None = None
    fields: frozenset[str] | None = None
    """Those that a result has had. One more than ever before may be a warning, so the step is then withheld."""
    stemmer: Stemmer = snowball_stem
    """What made the words in its features and its lexicon."""

    def chance(self, features: Features) -> float:
        if self.fields is not None and any(name.startswith(FIELD) and name not in self.fields for name in features):
            return 0.0
        score = self.bias + self._weigh(features)
        if self.lexicon is not None:
            counted = tally(*self.lexicon.count(features))
            if counted[UNKNOWN_SHARE] > self.lexicon.most_unknown:
                return 0.0
            score += self._weigh(counted)
        return 1 / (1 + math.exp(-max(score, -30)))

    def _weigh(self, features: Features) -> float:
        weights = self.weights
        return sum(weights[name] * value for name, value in features.items() if name in weights)

    def to_json(self) -> JsonObject:
        data: JsonObject = {"bias": self.bias, "weights": dict(self.weights), "threshold": self.threshold}
        if self.stemmer is snowball_stem:
            data["stemmer"] = _SNOWBALL
        if self.lexicon is not None:
            data["lexicon"] = asdict(self.lexicon) | {"words": sorted(self.lexicon.words)}
        return data if self.fields is None else data | {"fields": sorted(self.fields)}

    @classmethod
    def from_json(cls, data: JsonObject) -> Self:
        weights = {name: float(weight) for name, weight in data["weights"].items()}
        known = data.get("lexicon")
        lexicon = known and Lexicon(str(known["prefix"]), frozenset(known["words"]), float(known["most_unknown"]))
        fields = frozenset(map(str, data["fields"])) if "fields" in data else None
        stemmer = {None: stem, _SNOWBALL: snowball_stem}[data.get("stemmer")]
        return cls(float(data["bias"]), weights, float(data["threshold"]), lexicon or None, fields, stemmer)


def stemmer_of(guard: Guard | None) -> Stemmer:
    """With which a guard's features are made. Where there is no guard yet, they are for fitting a new one."""
    return guard.stemmer if guard else snowball_stem


@dataclass(frozen=True, slots=True)
class Aid:
    """What a routine may ask the helper model. Its guards' own thresholds are those that hold without an answer."""

    helper: str = ""
    """The identity of the helper that this was proved with."""
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """For each guard that the helper backs: the least chance, once it has agreed."""
    reading: bool = False
    """Whether it helps with options and values, and may veto a yes."""
    steps: bool = False
    """Whether it answers `ask_model`."""
    needed: bool = False
    """Whether the routine as a whole passed only with it."""

    @classmethod
    def from_json(cls, data: JsonObject) -> Self:
        thresholds = {key: float(one) for key, one in dict(data["thresholds"]).items()}
        flags = (bool(data[name]) for name in ("reading", "steps", "needed"))
        return cls(str(data["helper"]), thresholds, *flags)


@dataclass(frozen=True, slots=True)
class Guarded:
    """A routine with its guards: all that is needed to serve it."""

    routine: Routine
    guards: Mapping[str, Guard] = field(default_factory=dict)
    aid: Aid | None = None
