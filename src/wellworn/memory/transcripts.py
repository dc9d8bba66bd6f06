"""Past conversations, indexed turn by turn. They are kept apart from facts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime

from sqlalchemy import Connection, delete, func, insert, select

from wellworn.errors import FactError
from wellworn.history.stand_ins import scrubber_of, spellings
from wellworn.language.dates import day_in
from wellworn.language.embeddings import embedder
from wellworn.memory import checking
from wellworn.memory.facts import Turn
from wellworn.memory.scopes import digest
from wellworn.memory.search import indexing
from wellworn.memory.search.index import Index, shelf_of
from wellworn.memory.search.turn_ranking import rank
from wellworn.store import counters
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import indexed_turns

MOST_TURNS = 50_000
LONGEST_TURN = 100_000

_Row = dict[str, str | None]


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
    with indexing.writing(store) as connection:
        added = sum(_add(connection, owner, sitting) for sitting in _sittings(rows))
    indexing.bring_up_to_date(store)
    if model is not None:
        indexing.embed_waiting(store, model, on=[shelf_of(store.workspace, "turns", place)])
    return added


def search(store: Store, agent: str, user: str | None, query: str, limit: int) -> list[Turn]:
    if not query.strip():
        return []
    found = [turn for place in _places(store, agent, user) for turn in rank(store, place, query, limit)]
    return sorted(found, key=lambda turn: -turn.score)[:limit]


def turns_before(store: Store, agent: str, user: str | None, turns: Sequence[Turn]) -> dict[Turn, str]:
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
        with indexing.writing(store, erases=True) as connection:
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
