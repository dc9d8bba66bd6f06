"""The helper's calls in the store: its cache, its daily budget and its bill. No question is kept, only its digest."""

import secrets
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, func, insert, select, update

from wellworn.store.columns import now
from wellworn.store.tables import helper_calls

MEMORY = "memory"
"""The kind of a call that reads a conversation for its facts."""

_column = helper_calls.c


@dataclass(frozen=True, slots=True, kw_only=True)
class HelperCall:
    agent: str
    model: str
    serving: bool
    """False for a proof's and for memory's."""
    kind: str
    digest: str
    """Of the helper and the question."""
    answer: str | None
    """Tidied, and so empty if it lay outside the choices or the text was refused. None if there is none to keep."""
    failed: bool
    input_tokens: int
    output_tokens: int
    seconds: float


def add(connection: Connection, workspace: str, call: HelperCall) -> None:
    connection.execute(
        insert(helper_calls), asdict(call) | {"workspace": workspace, "id": secrets.token_hex(16), "at": now()}
    )


def answer_to(connection: Connection, workspace: str, digest: str) -> str | None:
    query = select(_column.answer).where(_column.workspace == workspace, _column.digest == digest)
    answer: str | None = connection.scalar(query.where(_column.answer.is_not(None)).order_by(_column.at).limit(1))
    return answer


def tokens_today(connection: Connection, workspace: str) -> int:
    """Since midnight UTC, of all agents and processes."""
    midnight = now().replace(hour=0, minute=0, second=0, microsecond=0)
    query = select(func.sum(_column.input_tokens + _column.output_tokens))
    return int(connection.scalar(query.where(_column.workspace == workspace, _column.at >= midnight)) or 0)


def erase_texts(connection: Connection, workspace: str) -> None:
    """Only an answer to `ask_model` can hold anyone's words. It is not known whose, so all of them go."""
    held = _column.workspace == workspace, _column.kind == "step", _column.answer.is_not(None)
    connection.execute(update(helper_calls).where(*held).values(answer=None))


def drop_before(connection: Connection, workspace: str, oldest: datetime) -> None:
    connection.execute(delete(helper_calls).where(_column.workspace == workspace, _column.at < oldest))
