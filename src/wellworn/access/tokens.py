"""Making, listing and revoking tokens."""

import secrets
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, insert, select, update

from wellworn.access import keys
from wellworn.access.identity import ROLES, Identity, Role
from wellworn.errors import AccessError
from wellworn.settings import local_user, workspace_name
from wellworn.store import audit, notes
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import tokens

_MAX_NAME = 64
_MAX_DAYS = 36_500
_SIGNED_OUT = "signed out"


@dataclass(frozen=True, slots=True)
class AccessToken:
    """All about a token but the token itself."""

    workspace: str
    id: str
    name: str
    role: Role
    created: datetime
    expires: datetime | None = None
    revoked: datetime | None = None

    @property
    def state(self) -> Literal["active", "expired", "revoked"]:
        return "revoked" if self.revoked else "expired" if self.expires and self.expires <= now() else "active"


class AccessTokens:
    """The tokens of the store's workspace."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def create(
        self, name: str, role: str, *, days: float | None = None, by: str | None = None, seed: str = ""
    ) -> tuple[AccessToken, str]:
        """The token's record, and the token, which cannot be had again.

        All requests with one `seed` make one token between them. It must be as hard to guess as a token.
        """
        name = name.strip()
        if not 0 < len(name) <= _MAX_NAME or not name.isprintable():
            raise AccessError(f"A token needs a name of 1 to {_MAX_NAME} printable characters.")
        if role not in ROLES:
            raise AccessError(f"The role must be one of: {', '.join(ROLES)}.")
        if days is not None and not 0 < days <= _MAX_DAYS:
            raise AccessError(f"A token's days must be above 0, and at most {_MAX_DAYS:,}.")
        workspace, secret = workspace_name(self._store.workspace), keys.new_token(seed)
        expires = None if days is None else now() + timedelta(days=days)
        token = AccessToken(workspace, secrets.token_hex(4), name, ROLES[ROLES.index(role)], now(), expires)
        with self._store.write() as connection:
            same = select(tokens.c.id).where(tokens.c.workspace == workspace, tokens.c.digest == keys.digest(secret))
            if made := connection.scalar(same):
                return next(one for one in _listed(connection, workspace) if one.id == made), secret
            connection.execute(
                insert(tokens).values(
                    workspace=workspace,
                    id=token.id,
                    name=name,
                    role=role,
                    digest=keys.digest(secret),
                    session_digest=keys.digest(keys.session_secret(secret)),
                    created=token.created,
                    expires=expires,
                )
            )
            _audit(connection, token, "token.create", by)
        _copy_to_home(self._store)
        return token, secret

    def list(self) -> list[AccessToken]:
        """Oldest first, with those that have expired or were revoked."""
        with self._store.read() as connection:
            return _listed(connection, self._store.workspace)

    def revoke(self, which: str, *, by: str | None = None) -> AccessToken:
        """By its id, or by a name that only one active token has."""
        workspace = self._store.workspace
        with self._store.write() as connection:
            active = [token for token in _listed(connection, workspace) if token.state == "active"]
            found = [one for one in active if one.id == which] or [one for one in active if one.name == which]
            if not found:
                raise AccessError(f"The workspace {workspace} has no active token with that id or name.")
            if len(found) > 1:
                raise AccessError(f"Several tokens have that name. Give an id: {', '.join(one.id for one in found)}.")
            mine = (tokens.c.workspace == workspace, tokens.c.id == found[0].id)
            connection.execute(update(tokens).where(*mine).values(revoked=now()))
            _audit(connection, found[0], "token.revoke", by)
            token = next(one for one in _listed(connection, workspace) if one.id == found[0].id)
        _copy_to_home(self._store)
        return token

    def sign_out(self, identity: Identity) -> None:
        """End one session on every replica."""
        name, until = f"{identity.token} {identity.session}", time.time() + keys.SESSION_SECONDS
        with self._store.write() as connection:
            notes.write_expiring(connection, self._store.workspace, _SIGNED_OUT, name, "", until)


def every_token(store: Store) -> list[AccessToken]:
    """Those of all workspaces, for whoever has the database itself."""
    with store.read() as connection:
        return _listed(connection, None)


def every_key(store: Store) -> list[keys.Key]:
    """The hashes of all workspaces, since a request names its workspace by its token alone."""
    with store.read() as connection:
        rows = connection.execute(select(tokens).order_by(tokens.c.workspace, tokens.c.id)).all()
        ended = defaultdict[str, list[str]](list)
        for token, session in map(str.split, notes.expiring_names(connection, _SIGNED_OUT) if rows else ()):
            ended[token].append(session)
    return [
        keys.Key(row.workspace, row.id, row.name, row.role, row.digest, row.session_digest, _end(row), ended[row.id])
        for row in rows
        if row.role in ROLES
    ]


def clear(store: Store, *, by: str | None = None) -> int:
    """Delete the tokens of all workspaces, so that a server on loopback asks for none. Returns how many there were."""
    with store.write() as connection:
        gone = _listed(connection, None)
        connection.execute(delete(tokens))
        for token in gone:
            _audit(connection, token, "token.delete", by)
    _copy_to_home(store)
    return len(gone)


def _end(row: Row[Any]) -> float | None:
    # A revocation holds at once, also on a machine whose clock is behind.
    return 0 if row.revoked else row.expires.timestamp() if row.expires else None


def _listed(connection: Connection, workspace: str | None) -> list[AccessToken]:
    query = select(tokens).order_by(tokens.c.workspace, tokens.c.created, tokens.c.id)
    rows = connection.execute(query if workspace is None else query.where(tokens.c.workspace == workspace))
    return [
        AccessToken(row.workspace, row.id, row.name, row.role, row.created, row.expires, row.revoked) for row in rows
    ]


def _audit(connection: Connection, token: AccessToken, action: str, by: str | None) -> None:
    event = audit.Event(by or local_user(), action, token.name, detail={"id": token.id, "role": token.role})
    audit.record(connection, token.workspace, event)


def _copy_to_home(store: Store) -> None:
    keys.save(store.settings, every_key(store))
