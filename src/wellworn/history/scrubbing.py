"""Emails, phone numbers, card numbers and secrets replaced by keyed stand-ins of the same shape.

One value always gets the same stand-in, however it is punctuated, so a value can still be followed from the user's
words into a call and its result.
"""

import hmac
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from hashlib import shake_256
from string import digits

from wellworn.history.disguises import ESCAPE, like, secret_values, secrets_of, split_at, stand_in
from wellworn.history.records import Record
from wellworn.language.secrets import check_digit
from wellworn.messages.model import Json
from wellworn.providers.chat_messages import read_messages
from wellworn.providers.errors import WireError

_NUMBER_SHAPES = (
    r"\d{4}(?P<gap>[ -])\d{4,6}(?P=gap)\d{4,5}(?:(?P=gap)\d{4}|(?P=gap)\d{1,3}(?![\d/]))?",  # a card
    r"\+\d(?:[ .()-]{0,2}\d){7,14}",
    r"(?:1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}",
    r"\(?0\d{1,4}\)?[ -]\d{3,4}[ -]?\d{3,4}",
    r"0\d(?:[ .]\d\d){4}",
    r"(?!1\d{9}(?:\d{3})?\b)\d{10,19}",  # but not a Unix time
)
PERSONAL = re.compile(
    r"(?P<email>(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){0,8}\.[A-Za-z]{2,24})"
    rf"|(?=[\d+(])(?<![A-Za-z0-9_#])(?<!\d[.-])(?:{'|'.join(_NUMBER_SHAPES)})(?![A-Za-z0-9_])"
)
_NOT_TEXT = frozenset({"tool_call_id", "image_url", "input_audio", "file_data"})
_SUBSCRIBER_DIGITS = 9
"""The end of a phone number, which is the same with a country code and without."""


class Scrubber:
    def __init__(self, key: bytes, spared: Iterable[str] = ()) -> None:
        self._key = key
        self._spared = frozenset(map(essence, spared))
        self.secrets: frozenset[str] = frozenset()

    def knowing(self, messages: Json) -> "Scrubber":
        """One that also replaces, wherever it stands, what only one of these messages shows to be a secret."""
        scrubber = copy(self)
        with suppress(WireError):  # Whoever stores such messages refuses them.
            scrubber.secrets = secrets_of(read_messages(messages))
        return scrubber

    def text(self, text: str) -> str:
        pieces = split_at(text, (one for one in self.secrets | secret_values(text) if not PERSONAL.fullmatch(one)))
        pieces[::2] = ["".join(PERSONAL.sub(self._stand_in, part) for part in ESCAPE.split(one)) for one in pieces[::2]]
        pieces[1::2] = [one if essence(one) in self._spared else stand_in(one, self._key) for one in pieces[1::2]]
        return "".join(pieces)

    def value(self, value: Json) -> Json:
        """Any JSON, with its keys and its whole numbers scrubbed too."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(inner) for inner in value]
        if isinstance(value, dict):
            return {self.text(key): self.value(inner) for key, inner in value.items()}
        return int(self.text(str(value))) if type(value) is int and 0 < value < 10**19 else value

    def record(self, record: Record) -> Record:
        scrubber = self.knowing(record.messages)
        return replace(
            record,
            messages=[scrubber.message(message) for message in record.messages],
            id=self.value(record.id),
            group=self.value(record.group),
            extra=scrubber.value(record.extra),
        )

    def message(self, part: Json) -> Json:
        """Ids and media stay as they are. Arguments given as an object may have keys of the same names."""
        if isinstance(part, list):
            return [self.message(inner) for inner in part]
        if not isinstance(part, dict) or not ("role" in part or "function" in part or part.keys() & _NOT_TEXT):
            return self.value(part)
        kept = _NOT_TEXT | {"id"} if "function" in part else _NOT_TEXT
        return {key: inner if key in kept else self.message(inner) for key, inner in part.items()}

    def _stand_in(self, found: re.Match[str]) -> str:
        value, core = found[0], essence(found[0])
        if core in self._spared:
            return value
        if found["email"]:
            name, dot, ending = value.rpartition(".")
            return _refill(name, self._noise(core), like) + dot + ending
        if len(every := re.sub(r"\D", "", value)) >= 13 and not value.startswith("+"):
            body = every[0] + self._digits(every, len(every) - 2)
            valid = check_digit(every[:-1]) == every[-1]
            changed = body + str((int(check_digit(body)) + (not valid)) % 10)
        else:
            changed = every[: -len(core)] + self._digits(core, len(core))
        return _refill(value, iter(map(int, changed)), lambda old, new: str(new), only_digits=True)

    def _noise(self, core: str) -> Iterator[int]:
        return iter(shake_256(hmac.digest(self._key, core.encode(), "sha256")).digest(800))

    def _digits(self, core: str, count: int) -> str:
        return "".join(digits[byte % 10] for byte, _ in zip(self._noise(core), range(count), strict=False))


def essence(value: str) -> str:
    """What two spellings of one email or number have in common."""
    if "@" in value:
        return value.lower()
    every = re.sub(r"\D", "", value)
    if len(every) >= 13 and not value.startswith("+"):
        return every
    return every[1:][-_SUBSCRIBER_DIGITS:]


def personal_values(text: str) -> set[str]:
    """The essence of all in a text that would be scrubbed."""
    return {essence(found[0]) for piece in ESCAPE.split(text) for found in PERSONAL.finditer(piece)}


def _refill(shape: str, source: Iterator[int], make: Callable[[str, int], str], only_digits: bool = False) -> str:
    counts = str.isdigit if only_digits else str.isalnum
    return "".join(make(old, next(source)) if counts(old) else old for old in shape)
