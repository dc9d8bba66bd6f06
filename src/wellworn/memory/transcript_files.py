"""Turns to index, from a file or from the history."""

import json
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from wellworn.errors import FactError
from wellworn.files import decode_prose, read_bytes
from wellworn.history.reading import stored_messages
from wellworn.history.stand_ins import spellings
from wellworn.memory import transcripts
from wellworn.messages.model import Assistant, JsonObject, User
from wellworn.providers.chat_messages import read_messages
from wellworn.store.database import Store
from wellworn.store.tables import conversations

LARGEST_FILE = 100_000_000


def read_turns(file: Path) -> list[JsonObject]:
    """A JSON list of turns, or JSON Lines with one on each."""
    data = read_bytes(file, LARGEST_FILE, FactError)
    text = decode_prose(data).replace("\r\n", "\n").replace("\r", "\n")
    with suppress(ValueError, RecursionError, KeyError, TypeError):  # as a request or a line of a history has them
        text = json.dumps(json.loads(text)["messages"])
    whole = text.lstrip().startswith("[")
    turns: list[JsonObject] = []
    for skipped, piece in enumerate([text] if whole else text.split("\n")):
        try:
            turns += json.loads(piece) if whole else [json.loads(piece)] if piece.strip() else []
        except (ValueError, RecursionError) as error:
            line = skipped + getattr(error, "lineno", 1)
            raise FactError(f"{file}:{line}: is not JSON. Give a list of turns, or one turn on each line.") from None
    if not turns:
        raise FactError(f"{file}: has no turn.")
    return turns


def index_history(store: Store, agent: str, user: str | None) -> int:
    """Index what users and the agent said, each conversation for its own user, and return how many turns were new."""
    column, added = conversations.c, 0
    query = select(column.number).where(column.workspace == store.workspace, column.agent == agent)
    query = query if user is None else query.where(column.user_group.in_(spellings(store, user)))
    with store.read() as connection:
        numbers = connection.scalars(query.order_by(column.number)).all()
    for number in numbers:
        with store.read() as connection:
            row = connection.execute(query.with_only_columns(conversations).where(column.number == number)).first()
            if row is None:
                continue
            messages = read_messages(stored_messages(connection, store.workspace, row.head))
        turns = [
            {
                "source": f"{(row.given_id or f'#{number}')[:400]}:{at}",
                "speaker": "user" if isinstance(message, User) else "assistant",
                "text": message.text[: transcripts.LONGEST_TURN],
                "time": row.created.isoformat(timespec="seconds"),
            }
            for at, message in enumerate(messages, 1)
            if isinstance(message, User | Assistant) and message.text.strip()
        ]
        added += transcripts.index(store, agent, row.user_group, turns, scrubbed=True)
    return added
