"""Facts as an operator sees them: listed across users, traced, approved and rolled back."""

import builtins
from collections.abc import Iterable
from datetime import date, datetime

from sqlalchemy import ColumnElement

from wellworn.errors import FactError
from wellworn.memory import checking, fact_rows
from wellworn.memory.facts import SCOPES, STATUSES, Fact, FactChange, Page
from wellworn.memory.ledger import Ledger, erase, roll_back, writes_of
from wellworn.memory.policy import MemoryPolicy, set_policy
from wellworn.memory.scopes import View
from wellworn.memory.search import index
from wellworn.settings import local_user
from wellworn.store import word_search
from wellworn.store.database import Store
from wellworn.store.tables import facts


class FactReview:
    """Every fact of the workspace. Agents get a `Memory`, which is this held to their scopes.

    `by` is who decides, for the audit log: the login by default.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._view = View(store.workspace, None)

    def list(
        self,
        *,
        status: str | None = "live",
        user: str | None = None,
        agent: str | None = None,
        scope: str | None = None,
        key: str | None = None,
        containing: str | None = None,
        as_of: datetime | date | str | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Page:
        """A page of facts, newest first. `status=None` gives every version, and `as_of` what was believed then.

        `agent` leaves out only the facts that belong to other agents. `containing` wants all of its words.
        """
        conditions: builtins.list[ColumnElement[bool]] = []
        if (when := checking.moment("as_of", as_of, end=True)) is not None:
            conditions.append(fact_rows.believed_at(when))
        elif status is not None:
            conditions.append(fact_rows.has_status(checking.one_of("status", status, STATUSES)))
        if user is not None:
            conditions.append(facts.c.user_id == user)
        if agent is not None:
            conditions.append((facts.c.agent == agent) | facts.c.agent.is_(None))
        if scope is not None:
            conditions.append(facts.c.scope == checking.one_of("scope", scope, SCOPES))
        if key is not None:
            conditions.append(fact_rows.has_key(key))
        if containing:
            conditions.append(word_search.holding_all(containing, facts.c.text))
        if cursor is not None:
            conditions.append(facts.c.number < checking.number("cursor", cursor))
        with self._store.read() as connection:
            found = fact_rows.find(connection, self._view, *conditions, limit=checking.limit(limit) + 1)
        return Page(tuple(found[:limit]), str(found[limit - 1].id) if len(found) > limit else None)

    def pending(self, *, limit: int = 50, cursor: str | None = None) -> Page:
        """The facts that wait for approval."""
        return self.list(status="pending", limit=limit, cursor=cursor)

    def get(self, id: int) -> Fact:
        with self._store.read() as connection:
            return fact_rows.one(connection, self._view, checking.number("id", id))

    def history(
        self, id: int | None = None, *, key: str | None = None, limit: int = 50, cursor: str | None = None
    ) -> Page:
        """Every version of one fact, or of one key, or else of all facts, newest first."""
        if id is None:
            return self.list(status=None, key=key, limit=limit, cursor=cursor)
        before = None if cursor is None else checking.number("cursor", cursor)
        with self._store.read() as connection:
            fact = fact_rows.one(connection, self._view, checking.number("id", id))
            found = fact_rows.versions(connection, self._view, fact.id, before, checking.limit(limit) + 1)
        return Page(tuple(found[:limit]), str(found[limit - 1].id) if len(found) > limit else None)

    def changes(self, id: int) -> builtins.list[FactChange]:
        """All that happened to one version, oldest first."""
        with self._store.read() as connection:
            fact = fact_rows.one(connection, self._view, checking.number("id", id))
            return fact_rows.changes(connection, self._view.workspace, fact.id)

    def users(self) -> dict[str, int]:
        """The users who have facts, each with the number that are live."""
        with self._store.read() as connection:
            return fact_rows.users(connection, self._view)

    def approve(self, id: int, *, by: str | None = None) -> Fact:
        """Make a pending fact live. Nobody who wrote it may."""
        with index.writing(self._store) as connection:
            fact = fact_rows.one(connection, self._view, checking.number("id", id))
            Ledger(connection, self._view.workspace, _actor(by)).approve(fact)
            return fact_rows.one(connection, self._view, fact.id)

    def decline(self, id: int, *, by: str | None = None, reason: str = "") -> Fact:
        """Turn a pending fact away. Its text and evidence are erased."""
        with index.writing(self._store, erases=True) as connection:
            fact = fact_rows.one(connection, self._view, checking.number("id", id))
            Ledger(connection, self._view.workspace, _actor(by)).decline(fact, reason)
            return fact_rows.one(connection, self._view, fact.id)

    def rollback(
        self,
        id: int | None = None,
        *,
        write: int | None = None,
        conversation: str | None = None,
        user: str | None = None,
        by: str | None = None,
    ) -> builtins.list[Fact]:
        """Undo the writes of one fact, or one write, or all from one conversation. Returns the facts that changed.

        A fact stands while any of its writes does. When it falls, what it superseded is live again. Where
        users share a conversation's id, `user` holds this to the writes for one.
        """
        if [id, write, conversation].count(None) != 2:
            raise FactError("Name exactly one thing to roll back: a fact, a write or a conversation.")
        with index.writing(self._store) as connection:
            ledger = Ledger(connection, self._view.workspace, _actor(by))
            roll_back(ledger, writes_of(connection, self._view, id, write, conversation, user))
            return fact_rows.find(connection, self._view, facts.c.number.in_(ledger.changed))

    def erase(self, id: int, *, by: str | None = None) -> None:
        """Remove one version for good, from the history too. What it superseded stays superseded."""
        with index.writing(self._store, erases=True) as connection:
            fact = fact_rows.one(connection, self._view, checking.number("id", id))
            erase(Ledger(connection, self._view.workspace, _actor(by)), fact.id)

    def policy(
        self,
        *,
        sensitive: Iterable[str] | None = None,
        unused_days: int | None = None,
        extract: bool | None = None,
        by: str | None = None,
    ) -> MemoryPolicy:
        """The workspace's rules, after changing those that are given."""
        return set_policy(self._store, sensitive=sensitive, unused_days=unused_days, extract=extract, by=by)


def _actor(by: str | None) -> str:
    return checking.name("by", by) or local_user()
