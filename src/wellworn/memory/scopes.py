"""Who may see which facts. Every query of facts is built from a `View`, so no caller can leave the filter out."""

import json
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

from sqlalchemy import ColumnElement

from wellworn.errors import FactError
from wellworn.history.scrub_key import spellings
from wellworn.memory.facts import SCOPES, Scope
from wellworn.store.database import Store
from wellworn.store.tables import facts


def digest(*parts: str | None) -> str:
    """Digests are stored, so this never changes."""
    return blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


@dataclass(frozen=True)
class FactPlace:
    """Where a fact belongs. A user's facts are shared by the workspace's agents; a thread's are not."""

    scope: Scope
    agent: str | None = None
    user: str | None = None
    thread: str | None = None

    @cached_property
    def digest(self) -> str:
        return digest(self.scope, self.agent, self.user, self.thread)


@dataclass(frozen=True, slots=True)
class View:
    """The part of a workspace that one reader sees."""

    workspace: str
    places: tuple[FactPlace, ...] | None
    """From the widest to the narrowest. None for an operator, who sees them all."""

    @classmethod
    def of(cls, store: Store, agent: str, user: str | None, thread: str | None) -> "View":
        places = [FactPlace("workspace"), FactPlace("agent", agent)]
        if user is not None:
            # What is extracted from a scrubbed history belongs to the user's stand-in.
            stand_ins = sorted(spellings(store, user) - {user}) if store.settings.scrub else []
            places += [FactPlace("user", user=name) for name in (*stand_ins, user)]
        if thread is not None:
            places.append(FactPlace("thread", agent, user, thread))
        return cls(store.workspace, tuple(places))

    @property
    def condition(self) -> ColumnElement[bool]:
        mine = facts.c.workspace == self.workspace
        return mine if self.places is None else mine & facts.c.place.in_([place.digest for place in self.places])

    def sees(self, place: str) -> bool:
        """`condition`, for a row that was read by its number."""
        return self.places is None or any(one.digest == place for one in self.places)

    @property
    def users(self) -> list[str]:
        return [place.user for place in self.places or () if place.scope == "user" and place.user]

    def place(self, scope: str | None) -> FactPlace:
        """Where a write goes: to the scope named, else to the narrowest."""
        if scope is not None and scope not in SCOPES:
            raise FactError(f"{scope!r} is not a scope. Use one of: {', '.join(SCOPES)}.")
        for place in reversed(self.places or ()):
            if scope in (None, place.scope):
                return place
        raise FactError(f"A fact in the {scope} scope needs a {scope}. Name one, or choose a wider scope.")
