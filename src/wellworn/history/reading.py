"""Rows back into records, and finding conversations by what was said and looked up in them."""

import json
from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, and_, select, true

from wellworn.errors import StoreError
from wellworn.history.records import HistoryRecord
from wellworn.messages.model import JsonObject
from wellworn.store.database import Store
from wellworn.store.tables import conversations, messages, tool_lists
from wellworn.store.word_search import holding, words_of

_PAGE = 100

_PROMPTS = ('"role":"system"', '"role":"developer"')


def stored_records(store: Store, agent: str, after: int = 0) -> Iterator[tuple[int, HistoryRecord]]:
    """Every conversation of the agent, by rising number. No transaction stays open while the caller works."""
    while True:
        with store.read() as connection:
            try:
                page = _read_page(connection, store.workspace, agent, after)
            except (KeyError, ValueError) as error:
                raise StoreError(
                    f"The history in the store is damaged after conversation {after}. Restore it from a backup."
                ) from error
        yield from page
        if len(page) < _PAGE:
            return
        after = page[-1][0]


def stored_messages(connection: Connection, workspace: str, head: str) -> list[JsonObject]:
    """The messages of the conversation that ends in `head`."""
    return _chain(_read_tree(connection, workspace, {head}), head)


def _chain(tree: dict[str, tuple[str | None, JsonObject]], digest: str | None) -> list[JsonObject]:
    chain = []
    while digest is not None:
        digest, message = tree[digest]
        chain.append(message)
    return chain[::-1]


def _read_page(connection: Connection, workspace: str, agent: str, after: int) -> list[tuple[int, HistoryRecord]]:
    column = conversations.c
    query = select(conversations).where(column.workspace == workspace, column.agent == agent, column.number > after)
    rows = connection.execute(query.order_by(column.number).limit(_PAGE)).all()
    tree = _read_tree(connection, workspace, {row.head for row in rows})
    wanted = tool_lists.c.digest.in_({row.tool_list for row in rows})
    lists = select(tool_lists.c.digest, tool_lists.c.body).where(tool_lists.c.workspace == workspace, wanted)
    tools = {digest: json.loads(body) for digest, body in connection.execute(lists)}

    page = []
    for row in rows:
        offered, extra = row.tool_list and tools[row.tool_list], json.loads(row.extra or "{}")
        record = HistoryRecord(
            _chain(tree, row.head), offered, row.given_id, row.user_group, row.success, row.model, extra
        )
        page.append((row.number, record))
    return page


def _read_tree(connection: Connection, workspace: str, heads: set[str]) -> dict[str, tuple[str | None, JsonObject]]:
    """Digest → parent and body, for these messages and all that came before them."""
    mine = messages.c.workspace == workspace
    links = select(messages.c.digest, messages.c.parent, messages.c.body).where(mine)
    reached = links.where(messages.c.digest.in_(heads)).cte("reached", recursive=True)
    reached = reached.union(links.join(reached, messages.c.digest == reached.c.parent))
    rows = connection.execute(select(reached)).all()
    return {digest: (parent, json.loads(body)) for digest, parent, body in rows}


def with_all(workspace: str, typed: str) -> ColumnElement[bool]:
    """Conversations that have each word in some message but the prompt, or else in their user, id or agent.

    Messages are searched as they are stored, so the name of a field or the id of a call matches too.
    """
    return and_(true(), *(_with(workspace, word, f"after_{at}") for at, word in enumerate(words_of(typed))))


def _with(workspace: str, word: str, name: str) -> ColumnElement[bool]:
    message, column = messages.c, conversations.c
    digests = select(message.digest).where(message.workspace == workspace)
    hits = digests.where(holding(word, message.body), *(~message.body.contains(one) for one in _PROMPTS))
    reached = hits.cte(name, recursive=True)
    reached = reached.union(digests.join(reached, message.parent == reached.c.digest))
    # With OR in place of the union, PostgreSQL may search the hits anew for each conversation.
    numbers = select(column.number).where(column.workspace == workspace).correlate(None)
    labelled = numbers.where(holding(word, column.user_group, column.given_id, column.agent))
    return column.number.in_(numbers.where(column.head.in_(select(reached))).union(labelled))
