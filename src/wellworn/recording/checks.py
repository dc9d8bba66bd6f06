"""Open checks, closed as their conversations go on or end."""

import json
import logging
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from wellworn.history.reading import stored_messages
from wellworn.library.watch import Suspension, Watch
from wellworn.messages.model import Message
from wellworn.providers.chat_messages import read_messages
from wellworn.recording.comparison import compare
from wellworn.settings import Settings
from wellworn.store.tables import checks, conversations

logger = logging.getLogger("wellworn")

_AT_A_TIME = 200


def close_checks(
    connection: Connection, settings: Settings, until: datetime, *, moved: Collection[int], ended: Collection[int]
) -> list[Suspension]:
    """Close what can be, in conversations that have `moved` on, have `ended`, or were long idle at the time `until`."""
    idle_since = until - timedelta(seconds=settings.idle_seconds)
    column = conversations.c
    query = select(checks, column.head, column.updated).join(conversations)
    query = query.where(checks.c.workspace == settings.workspace, checks.c.finding == "open")
    query = query.where(checks.c.conversation.in_({*moved, *ended}) | (column.updated < idle_since))
    read: dict[str, Sequence[Message]] = {}
    suspensions = []
    for row in connection.execute(query.order_by(checks.c.number).limit(_AT_A_TIME)).all():
        if row.head not in read:
            read[row.head] = read_messages(stored_messages(connection, settings.workspace, row.head))
        proposal, over = json.loads(row.proposal), row.conversation in ended or row.updated < idle_since
        try:
            finding = compare(proposal, row.step, read[row.head], settings.effects, ended=over)
        except Exception:  # Left open, it would fail every later write to the store.
            logger.exception("Wellworn could not compare a routine's turn with the model's.")
            finding = "void"
        if finding != "open":
            watch = Watch(connection, settings.workspace, row.agent, row.name, row.version)
            suspensions.append(watch.close_check(row.number, finding, write=proposal["writes"]))
    return [one for one in suspensions if one is not None]
