"""Secrets replaced by stand-ins of the same shape, so that one can be followed from its source into a call."""

import hmac
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import shake_256
from itertools import chain, pairwise
from string import ascii_lowercase, digits

from wellworn.language.secrets import asks_for_secret, iban_check, identity_numbers_in, key_in, secrets_in
from wellworn.messages.model import Assistant, Conversation, Json, Message, User

ESCAPE = re.compile(r"(\\[bfnrt]|\\u[0-9a-fA-F]{4})")
"""In JSON text, the letter of `\\n` is no part of what follows."""

_SHORTEST = 3
_LONG = 30_000
_VENDOR = re.compile(r"(?:github_pat|[A-Za-z][A-Za-z0]{1,5})[-_.](?:(?:live|test|proj|ant)[-_])?|.{4}")
_BARE_ANSWER = re.compile(r"(?i)\s*(?:it(?:'s| is) )?(?P<value>(?=\S*\d)\S{4,100}?)\.?\s*")
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")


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
