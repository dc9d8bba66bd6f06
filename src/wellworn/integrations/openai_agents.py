"""A session for the OpenAI Agents SDK. docs/framework-memory.md shows its use."""

import asyncio
from datetime import timedelta
from typing import TYPE_CHECKING, cast

from wellworn.api import Wellworn
from wellworn.integrations.storage import AdapterStorage, GivenUser, conversation_user
from wellworn.memory.threads.records import checked_lifetime, checked_name

if TYPE_CHECKING:
    from agents import SessionSettings, TResponseInputItem

__all__ = ["WellwornSession"]


class WellwornSession:
    """A session that is kept as the thread `session_id`, with a checkpoint for each change.

    It belongs to `user`; by default, to the user of the `wellworn.conversation` block in which it is made or used.
    """

    def __init__(
        self,
        session_id: str,
        ww: Wellworn | None = None,
        *,
        user: GivenUser = None,
        expires_in: timedelta | None = None,
        session_settings: "SessionSettings | None" = None,
    ) -> None:
        self.session_id = checked_name(session_id, "A session's id")
        self.session_settings = session_settings
        checked_lifetime(expires_in)
        self._expires_in = expires_in
        self._keeper = AdapterStorage(ww, (conversation_user() or conversation_user) if user is None else user)

    async def get_items(self, limit: int | None = None) -> list["TResponseInputItem"]:
        """The latest `limit` items, or all, oldest first."""
        if limit is None and self.session_settings is not None:
            limit = self.session_settings.limit
        items = await asyncio.to_thread(self._keeper.threads().messages, self.session_id)
        return cast("list[TResponseInputItem]", items if limit is None else items[-limit:] if limit > 0 else [])

    async def add_items(self, items: list["TResponseInputItem"]) -> None:
        if items:
            await asyncio.to_thread(self._keeper.threads().append, self.session_id, items, expires_in=self._expires_in)

    async def pop_item(self) -> "TResponseInputItem | None":
        """Take off the latest item. Earlier checkpoints still hold it."""
        return cast("TResponseInputItem | None", await asyncio.to_thread(self._keeper.threads().pop, self.session_id))

    async def clear_session(self) -> None:
        """Delete the thread, with all its checkpoints."""
        await asyncio.to_thread(self._keeper.threads().delete, self.session_id)
