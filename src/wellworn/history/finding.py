"""Finding conversations by what was said and looked up in them."""

from sqlalchemy import ColumnElement, and_, select, true

from wellworn.store.matching import holding, words_of
from wellworn.store.tables import conversations, messages

_PROMPTS = ('"role":"system"', '"role":"developer"')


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
