"""Past conversations, indexed turn by turn. They are kept apart from facts."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

from sqlalchemy import Connection, delete, func, insert, select

from wellworn.errors import FactError
from wellworn.files import decode_prose, read_bytes
from wellworn.history.reading import stored_messages
from wellworn.history.scrub_key import scrubber_of, spellings
from wellworn.language.dates import day_in
from wellworn.language.embeddings import embedder
from wellworn.memory import checking
from wellworn.memory.facts import IndexedTurn
from wellworn.memory.scopes import digest
from wellworn.memory.search.index import Index, bring_up_to_date, embed_waiting, shelf_of, writing
from wellworn.memory.search.turn_ranking import rank
from wellworn.messages.model import Assistant, JsonObject, User
from wellworn.providers.chat_messages import read_messages
from wellworn.store import counters
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import conversations, indexed_turns

MOST_TURNS = 50_000
LONGEST_TURN = 100_000

_Row = dict[str, str | None]

LARGEST_FILE = 100_000_000


def index(
    store: Store, agent: str, user: str | None, turns: Iterable[Mapping[str, object]], *, scrubbed: bool = False
) -> int:
    """Where the history is scrubbed, so are these, and they too belong to the user's stand-in."""
    rows = list(_checked(turns))
    if not scrubbed and (scrubber := scrubber_of(store)):
        user = user and scrubber.text(user)
        rows = [row | {"text": scrubber.text(row["text"] or "")} for row in rows]
    place, model = digest(agent, user), embedder(store.settings.home)
    owner = {"workspace": store.workspace, "agent": agent, "user_id": user, "place": place, "created": now()}
    with writing(store) as connection:
        added = sum(_add(connection, owner, sitting) for sitting in _sittings(rows))
    bring_up_to_date(store)
    if model is not None:
        embed_waiting(store, model, on=[shelf_of(store.workspace, "turns", place)])
    return added


def search(store: Store, agent: str, user: str | None, query: str, limit: int) -> list[IndexedTurn]:
    if not query.strip():
        return []
    found = [turn for place in _places(store, agent, user) for turn in rank(store, place, query, limit)]
    return sorted(found, key=lambda turn: -turn.score)[:limit]


def turns_before(store: Store, agent: str, user: str | None, turns: Sequence[IndexedTurn]) -> dict[IndexedTurn, str]:
    """What each of these turns came after."""
    this, before = indexed_turns.c, indexed_turns.alias().c
    query = select(this.source, this.text, before.text).where(
        this.workspace == store.workspace,
        this.place.in_(_places(store, agent, user)),
        this.text.in_([turn.text for turn in turns]),
        (before.workspace == this.workspace)
        & (before.sitting == this.sitting)
        & (before.position == this.position - 1),
    )
    with store.read() as connection:
        found = {(source, text): earlier for source, text, earlier in connection.execute(query)}
    return {turn: found.get((turn.source, turn.text), "") for turn in turns}


def _places(store: Store, agent: str, user: str | None) -> list[str]:
    return [digest(agent, name) for name in (sorted(spellings(store, user)) if user else [None])]


def expire(store: Store, before: datetime) -> None:
    """Erase the turns that were indexed before a time."""
    mine = indexed_turns.c.workspace == store.workspace
    old = select(indexed_turns.c.number).where(mine, indexed_turns.c.created < before).limit(5000)
    while True:
        with store.read() as connection:
            if not (numbers := connection.scalars(old).all()):
                return
        with writing(store, erases=True) as connection:
            Index(connection, store.workspace).remove("turn", numbers)
            connection.execute(delete(indexed_turns).where(mine, indexed_turns.c.number.in_(numbers)))


def _checked(turns: Iterable[Mapping[str, object]]) -> Iterator[_Row]:
    shape = 'a list of items such as {"source": "t1", "speaker": "Ana", "text": "Hello", "time": "2026-03-31"}'
    if isinstance(turns, str | bytes | Mapping) or not isinstance(turns, Iterable):
        raise FactError(f"A conversation must be {shape}.")
    for number, turn in enumerate(turns, 1):
        if number > MOST_TURNS:
            raise FactError(f"A conversation may have up to {MOST_TURNS:,} turns. Index it in parts.")
        if not isinstance(turn, Mapping) or "text" not in turn:
            raise FactError(f'Turn {number} has no "text". A conversation must be {shape}.')
        yield {
            "source": checking.name(f'The "source" of turn {number}', turn.get("source")),
            "speaker": checking.name(f'The "speaker" of turn {number}', turn.get("speaker")),
            "text": checking.text(f'The "text" of turn {number}', turn["text"], LONGEST_TURN),
            "time": _time(turn.get("time"), number),
        }


def _time(value: object, number: int) -> str | None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        try:
            value = datetime.fromtimestamp(value, UTC)
        except (OverflowError, OSError, ValueError):
            raise FactError(f'The "time" of turn {number} is {value}, which is not a Unix time in seconds.') from None
    return checking.name(f'The "time" of turn {number}', value.isoformat() if isinstance(value, date) else value)


def _sittings(rows: list[_Row]) -> list[list[_Row]]:
    """A conversation that goes on over several days is one sitting for each."""
    sittings: list[list[_Row]] = []
    current: date | None = None
    for row in rows:
        day = day_in(row["time"])
        if not sittings or (day and current and day != current):
            sittings.append([])
        current = day or current
        sittings[-1].append(row)
    return sittings


def _add(connection: Connection, owner: Mapping[str, object], rows: list[_Row]) -> int:
    """Store what is new of a sitting. If it goes on from the end of a stored one, it joins that."""
    column, chain = indexed_turns.c, [""]
    for row in rows:
        chain.append(digest(chain[-1], *row.values()))
    mine = column.workspace == owner["workspace"]
    known, last = len(rows), None
    while known:
        looked_for = chain[max(1, known - 499) : known + 1]
        query = select(column.digest, column.number, column.sitting).where(mine, column.place == owner["place"])
        if found := {row.digest: row for row in connection.execute(query.where(column.digest.in_(looked_for)))}:
            known = max(at for at in range(1, known + 1) if chain[at] in found)
            last = found[chain[known]]
            break
        known -= len(looked_for)
    if known == len(rows):
        return 0
    numbers = counters.take(connection, str(owner["workspace"]), "indexed turns", len(rows) - known)
    sitting, start = numbers[0], 0
    if last is not None:
        end = select(func.max(column.number), func.max(column.position) + 1).where(mine, column.sitting == last.sitting)
        newest, size = connection.execute(end).one()
        if newest == last.number:
            sitting, start = last.sitting, size
    new = [
        {**owner, **row, "number": number, "sitting": sitting, "position": position, "digest": link}
        for position, (number, row, link) in enumerate(
            zip(numbers, rows[known:], chain[known + 1 :], strict=True), start
        )
    ]
    connection.execute(insert(indexed_turns), new)
    return len(new)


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
                "text": message.text[:LONGEST_TURN],
                "time": row.created.isoformat(timespec="seconds"),
            }
            for at, message in enumerate(messages, 1)
            if isinstance(message, User | Assistant) and message.text.strip()
        ]
        added += index(store, agent, row.user_group, turns, scrubbed=True)
    return added
