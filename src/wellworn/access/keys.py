"""The secrets of a token, and what is kept of them. No I/O.

A token has 192 random bits, so a fast hash is enough: there is nothing to guess from.
"""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from wellworn.access.identity import Identity, Role

PREFIX = "wwt_"
TOKEN = re.compile(rf"{PREFIX}[0-9a-f]{{48}}")
SESSION_SECONDS = 12 * 3600

_SESSION = re.compile(r"([0-9a-f]{64})\.([0-9]{1,12})\.([0-9a-f]{16})?([0-9a-f]{64})")


@dataclass(frozen=True, slots=True)
class Key:
    """What a server knows of one token. Neither the token nor a session can be made from it."""

    workspace: str
    id: str
    name: str
    role: Role
    digest: str = field(repr=False)
    session_digest: str = field(repr=False)
    ends: float | None
    """When it expires or was revoked, by `time.time()`."""
    signed_out: Sequence[str] = ()
    """Its sessions that were ended before their time."""

    @property
    def valid(self) -> bool:
        return self.ends is None or time.time() < self.ends

    def identity(self, session: str = "") -> Identity:
        return Identity(self.workspace, self.role, self.name, self.id, _sign(self.digest, "form"), session)

    def in_session(self, cookie: str) -> Identity | None:
        """Who has this cookie, if it is of a session of this token that still lasts."""
        found = _SESSION.fullmatch(cookie)
        if found is None or time.time() >= int(found[2]):
            return None
        session = digest(cookie)[:32]
        signed = hmac.compare_digest(found[4], _sign(self.digest, _salted(f"{found[1]}.{found[2]}", found[3])))
        return self.identity(session) if signed and session not in self.signed_out else None


def new_token(seed: str = "") -> str:
    """With a `seed`, which must be as hard to guess as a token, it is the same each time."""
    return PREFIX + (_sign(seed, "token")[:48] if seed else secrets.token_hex(24))


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def session_secret(token: str) -> str:
    return digest(f"session {token}")


def new_session(token: str) -> str:
    """A cookie that any replica can check.

    Whoever takes the cookie lacks the digest that signs its end, and whoever reads the store lacks the secret in it.
    """
    claim, salt = f"{session_secret(token)}.{int(time.time()) + SESSION_SECONDS}", secrets.token_hex(8)
    return f"{claim}.{salt}{_sign(digest(token), _salted(claim, salt))}"


def _salted(claim: str, salt: str | None) -> str:
    """The salt tells two sessions of one second apart. Those that an older release opened have none."""
    return f"{claim}.{salt}" if salt else claim


def _sign(key: str, text: str) -> str:
    return hmac.digest(key.encode(), text.encode(), "sha256").hex()
