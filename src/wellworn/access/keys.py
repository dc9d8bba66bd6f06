"""The secrets of a token, and the hashes that are kept of them.

A token has 192 random bits, so a fast hash is enough: there is nothing to guess from.
"""

import hashlib
import hmac
import json
import logging
import os
import re
import secrets
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from wellworn.access.identity import Identity, Role
from wellworn.settings import DATABASE_FILE, SQLITE, Settings

PREFIX = "wwt_"
TOKEN = re.compile(rf"{PREFIX}[0-9a-f]{{48}}")
SESSION_SECONDS = 12 * 3600

_SESSION = re.compile(r"([0-9a-f]{64})\.([0-9]{1,12})\.([0-9a-f]{16})?([0-9a-f]{64})")

logger = logging.getLogger("wellworn")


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


def save(settings: Settings, keys: Sequence[Key]) -> None:
    """Never raises: a home that cannot be written only goes without the copy."""
    file = _file(settings)
    try:
        if not keys:
            return file.unlink(missing_ok=True)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=file.parent, prefix=file.name)
        with os.fdopen(handle, "w") as stream:
            json.dump({"format": 1, "keys": [asdict(key) for key in keys]}, stream)
        Path(draft).replace(file)
    except OSError as error:
        logger.warning("Wellworn cannot keep a copy of the tokens' hashes in %s: %s.", file.parent, error.strerror)
    return None


def load(settings: Settings) -> list[Key] | None:
    """None if there is no copy. One that cannot be read still shows that there are tokens, and gives none."""
    try:
        return [Key(**fields) for fields in json.loads(_file(settings).read_bytes())["keys"]]
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        logger.warning("Wellworn cannot read %s, and accepts no token until it has reached the store.", _file(settings))
        return []


def _file(settings: Settings) -> Path:
    """Named for its database, but for the password, so that one store's tokens never open another."""
    place = settings.database_url
    if place == f"{SQLITE}{settings.home / DATABASE_FILE}":  # The home may be moved.
        place = ""
    elif not place.startswith(SQLITE):
        try:
            url = urlsplit(place)
            place = f"{url.netloc.rpartition('@')[2]}{url.path}?{url.query}"
        except ValueError:
            pass
    return settings.home / f"{DATABASE_FILE}.tokens-{digest(place)[:8]}"
