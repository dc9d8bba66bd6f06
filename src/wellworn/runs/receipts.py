"""What a run did, as people and programs see it. Secrets in all of it are masked."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Literal, TypeAlias
from urllib.parse import quote, quote_plus

from wellworn.language.secrets import is_secret_name, secrets_in
from wellworn.messages.effects import Effect
from wellworn.messages.model import Json, JsonObject

RunStatus: TypeAlias = Literal["done", "waiting", "failed", "needs_attention", "running"]
"""`running` is seen only from outside, while a process is at the run."""

StepKind: TypeAlias = Literal["call", "say", "ask_user", "confirm", "ask_model"]
StepStatus: TypeAlias = Literal["done", "failed", "skipped", "unknown", "retried"]

CONFIRM = "confirm"
"""The name under which a `confirm` step is answered, since it has no variable."""


MASK = "********"

_SHORTEST = 3
_SHORTEST_IN_WORDS = 6
"""A shorter secret is masked in text only where it stands alone, or "123" would spoil every id."""
_SHORTEST_FROM_ENVIRONMENT = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class ReceiptStep:
    """One call, statement or question."""

    place: str
    kind: StepKind
    name: str = ""
    """The tool, or the variable that takes the answer."""
    arguments: JsonObject = field(default_factory=dict)
    text: str = ""
    """What was said or asked."""
    result: Json = None
    """What came back or was answered. For a failure, its text."""
    status: StepStatus = "done"
    """`skipped` is what a dry run left out. `unknown` is a write that was begun and has not come back.

    `retried` is such a write that a person found not to have taken effect. The next attempt follows it.
    """
    effect: Effect | None = None
    idempotency_key: str | None = None
    attempts: int = 1
    """It is 0 for a call that was refused before it reached the tool, as for arguments that do not fit."""
    by: str | None = None
    """Who answered it, or settled its outcome."""
    started: datetime
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Waiting:
    """What a run waits for: the answer to a step of that kind, or a process to take it up (`resume`, `worker`)."""

    kind: Literal["ask_user", "confirm", "ask_model", "resume", "worker"]
    text: str
    place: str = ""
    var: str = ""
    schema: JsonObject | None = None
    """For `ask_model`: the JSON Schema of the answer."""

    @property
    def is_question(self) -> bool:
        return self.kind not in ("resume", "worker")


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Where a run stands."""

    id: str
    status: RunStatus
    routine: str
    version: int | None
    """None for a routine that was run from its file."""
    agent: str
    user: str | None
    dry_run: bool
    queue: str | None
    started: datetime
    updated: datetime
    waiting: Waiting | None = None
    reason: str = ""
    """Why it failed or needs attention, or why a dry run ended early."""
    handed_over: bool = False
    """Whether it is `failed` because the routine gave way: by `hand_over`, or for want of a yes or of a value."""
    in_doubt: bool = False
    """Whether a write waits to be settled. It still does once the run is cancelled."""

    def to_json(self) -> JsonObject:
        return asdict(self, dict_factory=plain)


@dataclass(frozen=True, kw_only=True)
class Receipt(Summary):
    """All that a run has done so far."""

    digest: str
    """The SHA-256 of the routine's text."""
    inputs: JsonObject
    steps: tuple[ReceiptStep, ...]
    outputs: JsonObject
    verified: tuple[str, ...]
    """The conditions of the `verify` steps that held, once the run has ended."""
    project: str | None = None
    """The folder of its commands and file steps, if it has any."""
    remaining: tuple[str, ...] = ()
    """Where such a run has stopped short: the step that failed and those after it, a line for each."""

    @property
    def said(self) -> tuple[str, ...]:
        return tuple(step.text for step in self.steps if step.kind == "say")


def plain(fields: list[tuple[str, object]]) -> JsonObject:
    """A dataclass's fields as JSON."""
    return {
        name: value.isoformat() if isinstance(value, datetime) else list(value) if isinstance(value, tuple) else value
        for name, value in fields
    }


class Mask:
    """Learns secrets from the values that it is shown, and then hides them in any value."""

    def __init__(self, names: Iterable[str] = (), known: Iterable[str] = ()) -> None:
        self.found = set(known)
        self._names = frozenset(names)
        self._environment = [
            value
            for name, value in os.environ.items()
            if len(value) >= _SHORTEST_FROM_ENVIRONMENT and is_secret_name(name)
        ]
        self._pattern: tuple[int, re.Pattern[str] | None] = (0, None)

    def study(self, value: Json, secret: bool = False) -> None:
        if isinstance(value, dict):
            for key, inner in value.items():
                self.study(inner, secret or self._is_secret(key))
        elif isinstance(value, list):
            for inner in value:
                self.study(inner, secret)
        elif isinstance(value, str):
            self.found.update(value[one.start : one.end] for one in secrets_in(value, by_looks=False))
            self.found.update(one for one in self._environment if one in value)
            if secret and value:
                self.found.add(value)
        elif secret and type(value) in (int, float):
            self.found.add(str(value))

    def study_step(self, step: ReceiptStep) -> None:
        self.study(step.arguments)
        self.study(step.text)
        self.study(step.result, self._gives_secret(step))

    def value(self, value: Json, secret: bool = False) -> Json:
        if not self.found:
            return value
        if isinstance(value, dict):
            return {self.text(key): self.value(inner, secret or self._is_secret(key)) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.value(inner, secret) for inner in value]
        if isinstance(value, str):
            return MASK if secret and value else self.text(value)
        if type(value) in (int, float) and (secret or (len(str(value)) >= _SHORTEST and str(value) in self.found)):
            return MASK
        return value

    def text(self, text: str) -> str:
        if self._pattern[0] != len(self.found):
            self._pattern = len(self.found), _pattern_of(self.found)
        return self._pattern[1].sub(MASK, text) if self._pattern[1] else text

    def step(self, step: ReceiptStep) -> ReceiptStep:
        if not self.found:
            return step
        result = self.value(step.result, self._gives_secret(step))
        return replace(step, arguments=self.value(step.arguments), text=self.text(step.text), result=result)

    def _is_secret(self, name: str) -> bool:
        return name in self._names or is_secret_name(name)

    def _gives_secret(self, step: ReceiptStep) -> bool:
        """As the answer for `password` does, or the bare text that `get_token` returns."""
        whole = step.kind != "call" or isinstance(step.result, str)
        return step.status == "done" and whole and self._is_secret(step.name)


def _pattern_of(secrets: Iterable[str]) -> re.Pattern[str] | None:
    spellings = {
        spelling for secret in secrets if len(secret) >= _SHORTEST and secret != MASK for spelling in _spellings(secret)
    }
    options = [
        re.escape(one) if len(one) >= _SHORTEST_IN_WORDS else rf"(?<!\w){re.escape(one)}(?!\w)"
        for one in sorted(spellings, key=len, reverse=True)
    ]
    return re.compile("|".join(options)) if options else None


def _spellings(secret: str) -> set[str]:
    """An error's text often quotes a value as Python, JSON or a URL would spell it."""
    quoted = repr(secret), json.dumps(secret), json.dumps(secret, ensure_ascii=False)
    encoded = (encode(secret, safe=safe, errors="replace") for encode in (quote, quote_plus) for safe in ("", "/"))
    return {secret, *(one[1:-1] for one in quoted), *encoded}
