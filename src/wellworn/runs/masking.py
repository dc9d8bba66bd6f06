"""Finding the secrets in a run, and hiding them wherever they turn up."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import quote, quote_plus

from wellworn.language.secrets import is_secret_name, secrets_in
from wellworn.messages.model import Json
from wellworn.runs.receipts import Step

MASK = "********"

_SHORTEST = 3
_SHORTEST_IN_WORDS = 6
"""A shorter secret is masked in text only where it stands alone, or "123" would spoil every id."""
_SHORTEST_FROM_ENVIRONMENT = 8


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

    def study_step(self, step: Step) -> None:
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

    def step(self, step: Step) -> Step:
        if not self.found:
            return step
        result = self.value(step.result, self._gives_secret(step))
        return replace(step, arguments=self.value(step.arguments), text=self.text(step.text), result=result)

    def _is_secret(self, name: str) -> bool:
        return name in self._names or is_secret_name(name)

    def _gives_secret(self, step: Step) -> bool:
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
