"""Emails, phone numbers, card numbers and secrets replaced by keyed stand-ins of the same shape.

One value always gets the same stand-in, however it is punctuated, so a value can still be followed from the user's
words into a call and its result.
"""

import hmac
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import lru_cache
from hashlib import shake_256
from itertools import chain, pairwise
from string import ascii_lowercase, digits

from wellworn.history.records import HistoryRecord
from wellworn.language.secrets import asks_for_secret, check_digit, iban_check, identity_numbers_in, key_in, secrets_in
from wellworn.messages.model import Assistant, Conversation, Json, Message, User
from wellworn.providers.chat_messages import read_messages
from wellworn.providers.fields import WireError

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

ESCAPE = re.compile(r"(\\[bfnrt]|\\u[0-9a-fA-F]{4})")
"""In JSON text, the letter of `\\n` is no part of what follows."""

_SHORTEST = 3
_LONG = 30_000
_VENDOR = re.compile(r"(?:github_pat|[A-Za-z][A-Za-z0]{1,5})[-_.](?:(?:live|test|proj|ant)[-_])?|.{4}")
_BARE_ANSWER = re.compile(r"(?i)\s*(?:it(?:'s| is) )?(?P<value>(?=\S*\d)\S{4,100}?)\.?\s*")
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")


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

    def record(self, record: HistoryRecord) -> HistoryRecord:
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


def secret_values(text: str) -> frozenset[str]:
    """The credentials and identity numbers in a text, as it spells them."""
    return (_of_long_texts if len(text) > _LONG else _of_short_texts)(text)


def _values(text: str) -> frozenset[str]:
    found = (text[one.start : one.end].strip() for one in chain(secrets_in(text), identity_numbers_in(text)))
    return frozenset(one for one in found if len(one) >= _SHORTEST)


_of_short_texts, _of_long_texts = lru_cache(maxsize=2048)(_values), lru_cache(maxsize=16)(_values)


def secrets_of(messages: Sequence[Message]) -> frozenset[str]:
    """All that any part of a conversation shows to be a secret, in each spelling that another part may have."""
    found = set[str]().union(*(secret_values(one.text) for one in messages))
    for call in (call for one in messages if isinstance(one, Assistant) for call in one.calls):
        found |= secret_values(call.malformed or json.dumps(call.arguments, ensure_ascii=False))
    for question, answer in pairwise(messages):
        bare = isinstance(answer, User) and _BARE_ANSWER.fullmatch(answer.text)
        if bare and not _EMAIL.fullmatch(bare["value"]) and asks_for_secret(question.text[-200:]):
            found.add(bare["value"])
    return frozenset(spelling for one in found for spelling in _spellings(one))


def _spellings(secret: str) -> Iterator[str]:
    yield from (secret, json.dumps(secret)[1:-1])
    if "\\" in secret:
        try:
            yield json.loads(f'"{secret}"')
        except ValueError:
            return


def split_at(text: str, secrets: Iterable[str]) -> list[str]:
    """The text in pieces, of which every second is a secret. A short one counts only where it stands alone."""
    held = sorted((one for one in secrets if one in text), key=lambda one: (-len(one), one))
    ways = (
        re.escape(one) if len(one) > 7 else rf"(?:(?<![\w.\\-])|(?<=\\[nrt])){re.escape(one)}(?!\w|[.-]\d)"
        for one in held
    )
    return re.split(f"({'|'.join(ways)})", text) if held else [text]


def stand_in(secret: str, key: bytes) -> str:
    """A key keeps its vendor's prefix and an IBAN stays valid, so that each is still known for what it is."""
    is_iban = any(one.what == "an IBAN" and one.end - one.start == len(secret) for one in identity_numbers_in(secret))
    vendor = _VENDOR.match(secret) if key_in(secret) and " " not in secret else None
    kept = secret[:4] if is_iban else vendor[0] if vendor else ""
    pieces = ESCAPE.split(secret[len(kept) :])
    core = "".join(filter(str.isalnum, "".join(pieces[::2])))
    noise = iter(shake_256(hmac.digest(key, core.encode(errors="replace"), "sha256")).digest(len(core)))
    pieces[::2] = ["".join(like(one, next(noise)) if one.isalnum() else one for one in piece) for piece in pieces[::2]]
    made = kept + "".join(pieces)
    if is_iban:
        return made[:2] + iban_check(made) + made[4:]
    return f"1{made[1:]}" if made[0] == "0" != secret[0] else made  # A number in JSON cannot start with a zero.


def like(old: str, noise: int) -> str:
    """A digit for a digit, and a letter of the same case for a letter."""
    new = digits[noise % 10] if old.isdigit() else ascii_lowercase[noise % 26]
    return new.upper() if old.isupper() else new


def disguised(conversation: Conversation, salt: str) -> Conversation:
    """With a stand-in for each secret. Under salts of their own, no two conversations share one.

    What is learned from them can therefore take a secret from where the agent got it, and never hold it as a constant.
    """
    if not (secrets := secrets_of(conversation.messages)):
        return conversation
    # The same for each run of learning. Whoever reads a stand-in in a proof lacks the rest, and cannot test a guess.
    key = shake_256(f"{salt} {conversation.messages}".encode(errors="replace")).digest(32)

    def text(given: str) -> str:
        pieces = split_at(given, secrets)
        pieces[1::2] = [stand_in(one, key) for one in pieces[1::2]]
        return "".join(pieces)

    def value(given: Json) -> Json:
        if isinstance(given, dict):
            return {text(name): value(inner) for name, inner in given.items()}
        if isinstance(given, list):
            return list(map(value, given))
        return text(given) if isinstance(given, str) else int(text(str(given))) if type(given) is int else given

    def message(one: Message) -> Message:
        if isinstance(one, Assistant):
            one = replace(one, calls=tuple(replace(call, arguments=value(call.arguments)) for call in one.calls))
        return replace(one, text=text(one.text))

    return replace(conversation, messages=tuple(map(message, conversation.messages)))
