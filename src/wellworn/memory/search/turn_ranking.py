"""Ranking the turns of past conversations.

A turn seldom stands alone: "Last June" answers the question before it. So a turn is scored with its neighbours and with
the best of its sitting, and by whether the query names its speaker or its day. The weights are not fitted. Each kind of
evidence counts as one: the words, the meaning, the sitting and the day. A hint counts as a quarter of that, and a
neighbour's share falls by a quarter with each step away. An answer has all the words of its question.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from wellworn.language.dates import CalendarPeriod, day_in, period_in
from wellworn.memory.facts import IndexedTurn
from wellworn.memory.search.finding import Finder, SearchHit, finding
from wellworn.memory.search.index import shelf_of
from wellworn.memory.search.terms import terms
from wellworn.store.database import Store
from wellworn.store.tables import indexed_turns

_LENT = {offset: 1 - abs(offset) / 4 for offset in (0, -1, 1, -2, 2)}
"""How much a word counts for a turn, by where it stands from that turn."""
_HINT = 1 / 4
_FULL_LENGTH = 40
_UNRELATED, _ALIKE = 0.2, 0.35
"""The similarity that any two sentences may have, and that from which a turn is found without a shared word."""
_CANDIDATES = 50
_TOLD_WITHIN = timedelta(days=10)
"""People tell of a day on it, or soon after."""
_MOST_SPEAKERS = 1000

_ASKS_WHEN = re.compile(r"(?i)^\W*when\b|\bhow long\b|\b(?:which|what) (?:year|month|week|day|date)\b")
_SAYS_WHEN = re.compile(
    r"(?i)\b(?:yesterday|today|tonight|tomorrow|ago|recently|\d{4}|years?|months?|weeks?"
    r"|(?:last|next|this|past|on) (?:night|weekend|spring|summer|fall|autumn|winter|(?:mon|tue|wed|thu|fri|sat"
    r"|sun)\w*))\b"
)
_column = indexed_turns.c
_day_in = lru_cache(maxsize=4096)(day_in)


class _Stored(NamedTuple):
    number: int
    sitting: int
    position: int
    source: str | None
    speaker: str | None
    text: str
    time: str | None


def rank(store: Store, place: str, query: str, limit: int) -> list[IndexedTurn]:
    mine = _column.workspace == store.workspace
    with store.read() as connection:
        distinct = select(_column.speaker).distinct().where(mine, _column.place == place).limit(_MOST_SPEAKERS)
        named, subject = _apart_from_speakers(query, filter(None, connection.scalars(distinct)))
    shelf, period = shelf_of(store.workspace, "turns", place), period_in(query)
    with finding(store, [shelf], terms(subject, asking=True), subject) as finder:
        found = finder.best(max(_CANDIDATES, limit))
        dated = _of_period(finder.connection, mine & (_column.place == place), period, limit) if period else []
        if not dated and not any(_bears(one, finder) for one in found.values()):
            return []
        turns = _around(finder.connection, store.workspace, {*found, *dated})
        found |= finder.these(store.workspace, "turn", [turn.number for turn in turns if turn.number not in found])
    sittings: defaultdict[int, dict[int, tuple[_Stored, SearchHit]]] = defaultdict(dict)
    for turn in turns:
        if turn.number in found:
            sittings[turn.sitting][turn.position] = (turn, found[turn.number])
    scorer = _Scorer(finder, named, period, asks_when=bool(_ASKS_WHEN.search(query)))
    scored = [pair for sitting in sittings.values() for pair in scorer.scores(sitting)]
    best = sorted(scored, key=lambda pair: (-pair[0], -pair[1].number))[:limit]
    return [IndexedTurn(turn.source, turn.speaker, turn.text, turn.time, round(score, 3)) for score, turn in best]


def _apart_from_speakers(query: str, speakers: Iterable[str]) -> tuple[set[str], str]:
    """The speakers that a query names, and the rest of it. As a word, a name finds the turns that greet its owner."""
    named, rest = set(), query
    for speaker in sorted(speakers, key=len, reverse=True):
        for name in (speaker, speaker.split()[0]):
            if len(name) > 1 and name.casefold() in rest.casefold():
                # A name that is written with a capital is not the word that is written without: Will, will.
                written = f"(?i:{re.escape(name)})" if name.islower() or query.islower() else re.escape(name)
                rest, count = re.subn(rf"(?<!\w){written}(?:['\u2019]s)?(?!\w)", "", rest)
                named |= {speaker} if count else set()
    return named, rest if terms(rest) else query


def _bears(candidate: SearchHit, finder: Finder) -> bool:
    shared = len(candidate.counts)
    if candidate.similarity is None:
        return shared > 0
    return candidate.similarity >= (_UNRELATED if shared else _ALIKE) or 2 * shared >= len(finder.weights) > 0


def _of_period(connection: Connection, here: ColumnElement[bool], period: CalendarPeriod, limit: int) -> list[int]:
    """Turns from the time that a query names, which it may have nothing else in common with."""
    times = connection.execute(select(_column.sitting, func.min(_column.time)).where(here).group_by(_column.sitting))
    near = sorted(((_nearness(period, time), sitting) for sitting, time in times), reverse=True)[:5]
    sittings = [sitting for nearness, sitting in near if nearness]
    query = select(_column.number).where(here, _column.sitting.in_(sittings)).order_by(_column.position)
    return list(connection.scalars(query.limit(max(2 * _CANDIDATES, limit)))) if sittings else []


def _nearness(period: CalendarPeriod | None, time: str | None) -> float:
    """1 for words spoken within the period, less for the days after it, and else 0."""
    if period and (spoken := _day_in(time)):
        with suppress(ValueError):
            first, last = period.days(spoken)
            if first <= spoken:
                return max(0.0, 1 - max(timedelta(0), spoken - last) / _TOLD_WITHIN)
    return 0.0


def _around(connection: Connection, workspace: str, numbers: set[int]) -> list[_Stored]:
    """These turns, with those that they lend their words to."""
    centre = indexed_turns.alias().c
    beside = (_column.workspace == centre.workspace) & (_column.sitting == centre.sitting)
    near = _column.position.between(centre.position + min(_LENT), centre.position + max(_LENT))
    query = select(*(_column[name] for name in _Stored._fields)).where(beside, near)
    rows = connection.execute(query.where(centre.workspace == workspace, centre.number.in_(numbers)))
    return list({row[0]: _Stored(*row) for row in rows}.values())


class _Scorer:
    def __init__(self, finder: Finder, named: set[str], period: CalendarPeriod | None, *, asks_when: bool) -> None:
        known = {term: weight for term, weight in finder.weights.items() if finder.has(term)}
        self._shares = {term: weight / sum(known.values()) for term, weight in known.items()}
        self._named = named
        self._period = period
        self._asks_when = asks_when

    def scores(self, sitting: dict[int, tuple[_Stored, SearchHit]]) -> Iterable[tuple[float, _Stored]]:
        """Those turns of a sitting that have anything to do with the query."""
        alike = {at: one.similarity for at, (_, one) in sitting.items() if one.similarity is not None}
        spoken = {term for _, one in sitting.values() for term in one.counts}
        whole = max(alike.values()) if alike else _HINT * self._share(spoken)
        for at, (turn, candidate) in sitting.items():
            lent: dict[str, float] = {}
            for offset, weight in _LENT.items():
                for term in sitting[at + offset][1].counts if at + offset in sitting else ():
                    lent.setdefault(term, 1 if offset == -1 and sitting[at - 1][0].text.endswith("?") else weight)
            nearness = _nearness(self._period, turn.time)
            if not lent and not nearness and max(alike.get(at, 0), alike.get(at - 1, 0)) < _UNRELATED:
                continue
            words = sum(self._shares[term] * weight for term, weight in lent.items())
            own = alike.get(at, 0)
            meaning = (own + max(own, *(alike.get(at + offset, 0) * weight for offset, weight in _LENT.items()))) / 2
            tells_when = bool(self._asks_when and _SAYS_WHEN.search(turn.text))
            hints = (turn.speaker in self._named) + tells_when + min(candidate.length / _FULL_LENGTH, 1)
            yield words + meaning + whole + nearness + _HINT * hints, turn

    def _share(self, found: set[str]) -> float:
        return sum(self._shares[term] for term in found)
