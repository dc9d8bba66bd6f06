"""Live turns into conversations, without an id to go by.

A conversation is known by its steps: what the user said and what the tools returned. The assistant's turns and the
system prompt are left out of that, since clients write them anew, and often differently, for every request.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from hashlib import blake2b
from itertools import takewhile
from typing import Any

from sqlalchemy import BindParameter, Connection, Executable, Row, bindparam, func, insert, select, update

from wellworn.history.overlaps import InCommon, Overlap, gist_of, overlap_of, turns_in
from wellworn.history.reading import stored_messages
from wellworn.history.writing import CONVERSATION_COUNTER, GROWING, MessageTree, compact, prune
from wellworn.messages.model import Assistant, Conversation, JsonObject, Message, Result, System, User
from wellworn.providers.chat_messages import read_messages, write_message, write_tool
from wellworn.store import bulk, counters
from wellworn.store.tables import conversations, messages, served_replies

STEP = 12
"""Characters for each step in the column `steps`."""
_LOOK_BACK = 200
"""How many steps a conversation may have gained since it was last seen."""
_CANDIDATES = 50
_RETRY_WITHIN = timedelta(minutes=10)

_column = conversations.c
_space = _column.workspace == bindparam("space")
_rows = (
    select(_column.number, _column.head, _column.steps, _column.user_group, _column.given_id, _column.updated)
    .add_columns(_column.tool_list, messages.c.parent.label("asked"))
    .join(messages)
    .where(_space, _column.agent.concat("") == bindparam("name"))  # not by its index, which holds nearly every row
)
_threads = _column.thread.in_(bindparam("threads", expanding=True))
_BY_HEAD = _rows.where(_column.head.in_(bindparam("heads", expanding=True)), _column.steps.is_not(None))
_BY_HEAD = _BY_HEAD.where(func.coalesce(_column.user_group, bindparam("user")).is_not_distinct_from(bindparam("user")))
_BY_HEAD = _BY_HEAD.where(func.coalesce(_column.given_id, bindparam("id")).is_not_distinct_from(bindparam("id")))
_BY_HEAD = _BY_HEAD.limit(_CANDIDATES)
_AHEAD = _rows.where(
    _column.updated > bindparam("at"),
    _column.user_group.concat("").is_not_distinct_from(bindparam("user")),
    _column.given_id.concat("").is_not_distinct_from(bindparam("id")),
    _column.steps.like(bindparam("longer")),
).limit(1)
_MARKS = select(served_replies.c.digest).distinct().where(served_replies.c.workspace == bindparam("space"))
_MARKS = _MARKS.where(served_replies.c.digest.in_(bindparam("digests", expanding=True)))
_UPDATE_ROW = update(conversations).where(_space, _column.number == bindparam("row"))
_INSERT_ROW = insert(conversations)

LONGEST_JOINED = 200
"""Steps. Joining reads the whole conversation at every turn, so one that never ends is stored in parts."""
_MOST_READ = 8
_heads = select(_column.head, _column.steps).where(_column.workspace == bindparam("space"))
_BY_ENDING = _heads.where(_column.ending == bindparam("ending")).order_by(_column.updated.desc()).limit(_CANDIDATES)

_MOST_ALIKE = 100
"""Thousands of conversations may stand at the same greeting, so no query reads them all."""
_STANDING = (
    select(_column.number, _column.steps, _column.head, _column.user_group, _column.given_id, _column.tool_list)
    .where(_space, _column.thread.in_(bindparam("threads", expanding=True)))
    .where(_column.agent.concat("") == bindparam("name"))  # not by its index, which holds nearly every row
    .limit(bindparam("most"))
)
_first_step = func.substr(_column.steps, 1, STEP)
_OPENINGS_AHEAD = select(_first_step).where(_space, _column.updated > bindparam("at"))
_OPENINGS_AHEAD = _OPENINGS_AHEAD.where(_first_step.in_(bindparam("steps", expanding=True)))


@cache
def _of_the_caller(has_user: bool, has_id: bool) -> tuple[Executable, Executable]:
    """Their conversations with the very same steps, and the longest one with some of them.

    PostgreSQL uses no index for IS NOT DISTINCT FROM, and after IS NULL uses its order only if that column is sorted.
    """
    theirs = _rows.where(
        _column.user_group == (bindparam("user") if has_user else None),
        _column.given_id == (bindparam("id") if has_id else None),
    )
    latest = (_column.user_group.desc(), _column.given_id.desc(), _column.updated.desc())
    again = theirs.where(_column.thread == bindparam("thread")).order_by(*latest).limit(_CANDIDATES)
    return again, theirs.where(_threads).order_by(func.length(_column.steps).desc(), _column.updated.desc()).limit(1)


class RecordedConversations:
    """One agent's recorded conversations, within one transaction."""

    def __init__(self, connection: Connection, workspace: str, agent: str) -> None:
        self._connection = connection
        self._workspace = workspace
        self._agent = agent

    def record(self, given: Conversation, at: datetime) -> int:
        """Store a request's messages and the turn that answered it, which is the last. `at` is when it was sent.

        Returns the conversation's number.
        """
        steps = steps_of(given.messages)
        shown = (*self._marked(given.messages[:-1]), given.messages[-1])
        tree = MessageTree(self._workspace)
        chain = tree.add_messages(map(write_message, shown))
        caller = {"space": self._workspace, "name": self._agent, "user": given.group, "id": given.id}
        row = self._continued(given, steps, chain, caller, at)
        if row is None and (ahead := self._first(_AHEAD, caller | {"at": at, "longer": f"{steps}_%"})):
            return self._catch_up(ahead, shown)
        if row is not None and row.head not in chain and shown != tuple(given.messages):
            # The model may have said here what a routine has said to someone else.
            stored = self._stored(row)
            own = {digest for at, digest in replies(self._agent, stored) if not _is_served(stored[at])}
            shown, tree = (
                (*self._marked(given.messages[:-1], but=own), given.messages[-1]),
                MessageTree(self._workspace),
            )
            chain = tree.add_messages(map(write_message, shown))

        values = _row_of(self._agent, given, steps, chain[-1], tree, at, opens=row is None)
        if row is not None and row.head in chain:
            tree.write_beyond(self._connection, {row.tool_list, *chain[: chain.index(row.head) + 1]})
        else:
            tree.write(self._connection)
        if row is None:
            (number,) = _insert_rows(self._connection, self._workspace, self._agent, [values])
        else:
            number = row.number
            self._rewrite(row, values, chain)
        self._note_if_served(number, shown)
        return number

    def continued_by(self, given: Conversation, at: datetime) -> int | None:
        """The conversation that `record` would add this to, if it would not begin one."""
        chain = MessageTree(self._workspace).add_messages(map(write_message, self._marked(given.messages)))
        caller = {"space": self._workspace, "name": self._agent, "user": given.group, "id": given.id}
        row = self._continued(given, steps_of(given.messages), chain, caller, at)
        return None if row is None else int(row.number)

    def served_among(self, digests: Set[str]) -> set[str]:
        """Those of these `replies` that a routine gave."""
        served: set[str] = set()
        for some in bulk.in_parts(digests):
            served.update(self._connection.scalars(_MARKS, {"space": self._workspace, "digests": some}))
        return served

    def _continued(
        self, given: Conversation, steps: str, chain: list[str], caller: JsonObject, at: datetime
    ) -> Row[Any] | None:
        """The conversation that this turn extends, or whose last turn it takes the place of."""
        exact = self._connection.execute(_BY_HEAD, caller | {"heads": chain[-_LOOK_BACK:-1]}).all()
        best = max(exact, key=lambda row: (len(row.steps), bool(row.given_id), bool(row.user_group)), default=None)
        if best is not None and len(best.steps) == len(steps) - STEP * _fresh(given.messages):
            return best

        lengths = range(len(steps), max(0, len(steps) - STEP * _LOOK_BACK), -STEP)
        again, by_thread = _of_the_caller(given.group is not None, given.id is not None)
        for row in self._connection.execute(again, caller | {"thread": _thread_of(steps)}).all():
            # Strangers open with the same words, so a first turn is a retry only if the answer is the same too.
            alone = given.id or given.group or len(steps) > STEP
            same = row.head == chain[-1] or (alone and row.asked == chain[-2])
            if given.id or (same and abs(at - row.updated) < _RETRY_WITHIN):
                return row
        shorter = [_thread_of(steps[:length]) for length in lengths[1:]]
        loose = self._first(by_thread, caller | {"threads": shorter}) if shorter else None
        return max(filter(None, (best, loose)), key=lambda row: len(row.steps), default=None)

    def _catch_up(self, row: Row[Any], shown: tuple[Message, ...]) -> int:
        """Another replica has already stored a later turn, and could not know whether this one was served."""
        self._note_if_served(row.number, shown)
        stored, late = self._stored(row), dict(replies(self._agent, shown)).get(len(shown) - 1)
        places, served = {at for at, digest in replies(self._agent, stored) if digest == late}, _is_served(shown[-1])
        whole = [
            replace(one, served=served) if at in places and isinstance(one, Assistant) else one
            for at, one in enumerate(stored)
        ]
        tree = MessageTree(self._workspace)
        chain = tree.add_messages(map(write_message, whole))
        tree.write(self._connection)
        self._rewrite(row, {"head": chain[-1]}, chain)
        return int(row.number)

    def _rewrite(self, row: Row[Any], values: JsonObject, chain: list[str]) -> None:
        self._connection.execute(_UPDATE_ROW, values | {"space": self._workspace, "row": row.number})
        if row.head not in chain:
            prune(self._connection, self._workspace, [row.head])

    def _stored(self, row: Row[Any]) -> tuple[Message, ...]:
        return read_messages(stored_messages(self._connection, self._workspace, row.head))

    def _marked(self, given: Sequence[Message], but: Set[str] = frozenset()) -> tuple[Message, ...]:
        digests = dict(replies(self._agent, given))
        return marked(given, digests, self.served_among(set(digests.values()) - but))

    def _note_if_served(self, number: int, given: Sequence[Message]) -> None:
        if digest := _mark_of(self._agent, given):
            _insert_marks(self._connection, self._workspace, [(digest, number)])

    def _first(self, query: Any, values: JsonObject) -> Row[Any] | None:
        return self._connection.execute(query, values).first()


def _row_of(
    agent: str, given: Conversation, steps: str, head: str, tree: MessageTree, at: datetime, *, opens: bool
) -> JsonObject:
    """The columns that a turn sets. Its tools are added to `tree`."""
    turns = () if given.tools else (one for one in given.messages if isinstance(one, Assistant))
    called = sorted({call.name for turn in turns for call in turn.calls})
    values: JsonObject = {
        "head": head,
        "tool_list": tree.add_tools([write_tool(tool) for tool in given.tools] or None),
        "called": compact(called) if called else None,
        "given_id": given.id,
        "user_group": given.group,
        "model": given.model,
        "updated": at,
        "steps": steps,
        "thread": _thread_of(steps),
        "ending": _ending_of(agent, given, given.messages[-1]),
    }
    if opens:
        values |= {"identity": secrets.token_hex(16), "created": at}
    elif not given.tools and not called:  # A last call often offers none, to force a reply.
        del values["tool_list"]
    return values


def _insert_rows(connection: Connection, workspace: str, agent: str, rows: Sequence[JsonObject]) -> range:
    """Returns the numbers that the new conversations were given."""
    numbers = counters.take(connection, workspace, CONVERSATION_COUNTER, len(rows))
    owner = {"workspace": workspace, "agent": agent}
    connection.execute(_INSERT_ROW, [row | owner | {"number": n} for row, n in zip(rows, numbers, strict=True)])
    bulk.note_growth(connection, numbers, GROWING)
    return numbers


def _insert_marks(connection: Connection, workspace: str, marks: Sequence[tuple[str, int]]) -> None:
    """Each is the digest of a served reply, with the number of its conversation."""
    if rows := [{"workspace": workspace, "digest": digest, "conversation": number} for digest, number in marks]:
        connection.execute(bulk.insert_if_new(served_replies, connection.dialect.name), rows)


def replies(agent: str, given: Sequence[Message]) -> Iterator[tuple[int, str]]:
    """The position and digest of each reply. It covers two steps, so that it holds when older ones are trimmed."""
    before = last = ""
    for at, one in enumerate(given):
        if isinstance(one, User | Result):
            before, last = last, one.text
        elif isinstance(one, Assistant) and not one.calls:
            yield at, _hash("\0".join(_plain(text) for text in (agent, before, last, one.text)))


def _mark_of(agent: str, given: Sequence[Message]) -> str | None:
    """The digest of the last turn, if it is a served reply. Unlike a call, that has no id to be known by later."""
    turn = given[-1]
    if isinstance(turn, Assistant) and turn.served and not turn.calls:
        return dict(replies(agent, given))[len(given) - 1]
    return None


def marked(given: Sequence[Message], digests: Mapping[int, str], served: Set[str]) -> tuple[Message, ...]:
    return tuple(
        replace(one, served=True) if isinstance(one, Assistant) and digests.get(at) in served else one
        for at, one in enumerate(given)
    )


def count_steps(given: Sequence[Message]) -> int:
    return sum(isinstance(one, User | Result) for one in given)


def steps_of(given: Sequence[Message]) -> str:
    said = (type(one).__name__ + one.text.strip() for one in given if isinstance(one, User | Result))
    return "".join(_hash(text)[:STEP] for text in said)


def _thread_of(steps: str) -> str:
    return _hash(steps)


def _ending_of(agent: str, caller: Conversation, turn: Message) -> str:
    return _hash(repr((agent, caller.group, caller.id, gist_of(turn))))


def _is_served(message: Message) -> bool:
    return isinstance(message, Assistant) and message.served


def _fresh(given: Sequence[Message]) -> int:
    """The steps between the last two turns."""
    turn = max((at for at, one in enumerate(given[:-1]) if isinstance(one, Assistant)), default=0)
    return count_steps(given[turn:])


def _plain(text: str) -> str:
    return " ".join(text.split())


def _hash(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


@cache
def _heads_of_the_caller(has_user: bool, has_id: bool) -> tuple[Executable, Executable]:
    """One of their conversations with the very same steps, and their latest ones."""
    user: BindParameter[str] | None = bindparam("user") if has_user else None
    given_id: BindParameter[str] | None = bindparam("id") if has_id else None
    # With `concat`, a column is not looked up by its index, which would hold far more rows than the other one's.
    mine = _heads.where(_column.agent.concat("") == bindparam("name"), _column.steps.is_not(None))
    same = mine.where(_column.thread == bindparam("thread"), _column.user_group == user, _column.given_id == given_id)
    if has_id:  # An id has few, and to sort them would lead SQLite to the index of all conversations by time.
        latest = mine.where(_column.given_id == given_id, _column.user_group.concat("") == user)
    else:
        latest = mine.where(_column.user_group == user, _column.given_id.concat("").is_(None))
        latest = latest.order_by(_column.user_group.desc(), _column.updated.desc())
    return same.limit(1), latest.limit(_CANDIDATES)


def made_whole(connection: Connection, workspace: str, agent: str, given: Conversation) -> Conversation:
    """A request and its answer, after the stored messages that it goes on from, if it is clear which those are.

    The application may have dropped or reworded older messages. Without this, a sliding window would be a new
    conversation at every turn, and each turn stored and counted many times.
    """
    if not (turns := turns_in(given.messages[:-1])):
        return given
    sent, fresh = given.messages[: turns[-1] + 1], given.messages[turns[-1] + 1 :]
    old, new = steps_of(sent), steps_of(fresh)
    same, latest = _heads_of_the_caller(given.group is not None, given.id is not None)
    caller = {"space": workspace, "name": agent, "user": given.group, "id": given.id}
    if connection.execute(same, caller | {"thread": _thread_of(old)}).first():  # Nothing was dropped.
        return given
    ending = {"space": workspace, "ending": _ending_of(agent, given, sent[-1])}
    rows = [(row, False) for row in connection.execute(_BY_ENDING, ending)]
    rows += [(row, True) for row in connection.execute(latest, caller) if new and row.steps.endswith(new)]
    steps = [old[at : at + STEP] for at in range(0, len(old), STEP)]
    rows.sort(key=lambda pair: -sum(step in pair[0].steps for step in steps))
    shared: InCommon = "id" if given.id else "user" if given.group else "nothing"
    found = list(
        _overlaps(connection, workspace, [(row.head, again) for row, again in rows[:_MOST_READ]], sent, shared)
    )
    if not found:
        return given
    best, again, stored = max(found, key=lambda one: one[0])
    if shared == "nothing" and not best.whole and any(one[0] == best and one[2] != stored for one in found):
        return given  # Two strangers have come to the same words.
    if not again and len(steps_of(stored)) > LONGEST_JOINED * STEP and any(isinstance(one, User) for one in fresh):
        return replace(given, messages=(*takewhile(lambda one: isinstance(one, System), sent), *_from_user(fresh)))
    # The results that follow name the calls by the ids that they have now.
    turn = sent[-1] if _ids(sent[-1]) != _ids(stored[-1]) else stored[-1]
    return replace(given, messages=(*stored[:-1], turn, *fresh))


def _overlaps(
    connection: Connection, workspace: str, heads: list[tuple[str, bool]], sent: tuple[Message, ...], shared: InCommon
) -> Iterator[tuple[Overlap, bool, tuple[Message, ...]]]:
    """Each with whether the request has been answered before, and the stored messages up to its last turn."""
    for head, again in heads:
        stored = read_messages(stored_messages(connection, workspace, head))
        for end in turns_in(stored[:-1] if again else stored)[-1:]:
            if overlap := overlap_of(stored[: end + 1], sent, shared):
                yield overlap, again, stored[: end + 1]
                if overlap.certain:
                    return


def _from_user(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    return messages[next(at for at, one in enumerate(messages) if isinstance(one, User)) :]


def _ids(turn: Message) -> list[str]:
    return [call.id for call in turn.calls] if isinstance(turn, Assistant) else []


@dataclass(slots=True, eq=False)
class _Row:
    values: JsonObject
    number: int = 0
    """0 until it has been written."""


class _Turn:
    def __init__(self, agent: str, given: Conversation, at: datetime) -> None:
        self.given, self.at = given, at
        self.steps = steps_of(given.messages)
        self.replies = dict(replies(agent, given.messages[:-1]))
        self.known = max(turns_in(given.messages[:-1]), default=-1) + 1
        """How many of its messages the turn before has stored."""
        self.earlier_steps = self.steps[: STEP * count_steps(given.messages[: self.known])]
        self.opens = not self.known and len(self.steps) == STEP


def record_all(
    connection: Connection, workspace: str, agent: str, given: Sequence[tuple[Conversation, datetime]]
) -> list[tuple[int, int]]:
    """As `RecordedConversations.record` for each, made whole.

    Returns for each its conversation's number, and its count of steps.
    """
    turns = [_Turn(agent, *one) for one in given]
    batch = _Batch(connection, workspace, agent, turns)
    recorded = [batch.add(turn) or batch.add_alone(turn) for turn in turns]
    batch.write()
    return [(row.number, len(steps) // STEP) for row, steps in recorded]


class _Batch:
    """Nearly every turn either goes on from the last turn of a stored conversation, or opens one with words that no
    other conversation stands at. A few queries tell that for a whole batch, and a few more write it. Any other turn,
    such as a retry or a trimmed request, is recorded alone in its place in the order, so the result is the same.
    """

    def __init__(self, connection: Connection, workspace: str, agent: str, turns: Sequence[_Turn]) -> None:
        self._connection, self._workspace, self._agent = connection, workspace, agent
        self._alone = RecordedConversations(connection, workspace, agent)
        self._served = self._alone.served_among({digest for turn in turns for digest in turn.replies.values()})
        self._rows: dict[tuple[str, str | None, str | None], list[_Row]] = {}
        """By their steps, user and id."""
        self._taken: set[str] = set()
        """The first steps with which a turn might be a retry, or have been overtaken by a later one."""
        self._tree = MessageTree(workspace)
        self._changed: dict[_Row, None] = {}
        self._marks: list[tuple[str, _Row]] = []
        self._read_standing({turn.steps if turn.opens else turn.earlier_steps for turn in turns} - {""})
        openings = [turn for turn in turns if turn.opens]
        for some in bulk.in_parts({turn.steps for turn in openings}):
            since = min(turn.at for turn in openings)
            self._taken.update(connection.scalars(_OPENINGS_AHEAD, {"space": workspace, "at": since, "steps": some}))

    def add(self, turn: _Turn) -> tuple[_Row, str] | None:
        """Its conversation and the steps of that, or None if it is no plain turn."""
        given = turn.given
        standing = self._rows.get((turn.earlier_steps, given.group, given.id), [])
        if not (standing or (turn.opens and turn.steps not in self._taken)):
            return None
        tree = MessageTree(self._workspace)
        chain = tree.add_messages(map(write_message, marked(given.messages, turn.replies, self._served)))
        if turn.opens:
            row = _Row({})
        elif continued := [row for row in standing if row.values["head"] == chain[turn.known - 1]]:
            standing.remove(row := continued[0])
        else:
            return None
        row.values |= _row_of(self._agent, given, turn.steps, chain[-1], tree, turn.at, opens=turn.opens)
        self._changed[row] = None
        self._tree.take_from(tree, but=set(chain[: turn.known]))
        self._rows.setdefault((turn.steps, given.group, given.id), []).append(row)
        self._taken.add(turn.steps[:STEP])
        if mark := _mark_of(self._agent, given.messages):
            self._served.add(mark)
            self._marks.append((mark, row))
        return row, turn.steps

    def add_alone(self, turn: _Turn) -> tuple[_Row, str]:
        self.write()
        whole = made_whole(self._connection, self._workspace, self._agent, turn.given)
        number = self._alone.record(whole, turn.at)
        steps = turn.steps if whole is turn.given else steps_of(whole.messages)
        self._taken.add(steps[:STEP])
        if mark := _mark_of(self._agent, whole.messages):
            self._served.add(mark)
        for rows in self._rows.values():  # What is known of it here no longer holds.
            rows[:] = [row for row in rows if row.number != number]
        return _Row({}, number), steps

    def write(self) -> None:
        connection, space = self._connection, self._workspace
        self._tree.write_beyond(connection, ())
        if grown := [row.values | {"space": space, "row": row.number} for row in self._changed if row.number]:
            connection.execute(_UPDATE_ROW, grown)
        if new := [row for row in self._changed if not row.number]:
            numbers = _insert_rows(connection, space, self._agent, [row.values for row in new])
            for row, number in zip(new, numbers, strict=True):
                row.number, row.values = number, {name: row.values[name] for name in ("head", "tool_list")}
        _insert_marks(connection, space, [(mark, row.number) for mark, row in self._marks])
        self._tree, self._changed, self._marks = MessageTree(space), {}, []

    def _read_standing(self, wanted: set[str]) -> None:
        """At least one of the conversations that have just these steps, for each where there are any."""
        for some in bulk.in_parts(wanted):
            left = some
            while left:
                most = len(left) + _MOST_ALIKE
                which = {"space": self._workspace, "name": self._agent, "threads": [*map(_thread_of, left)]}
                found = self._connection.execute(_STANDING, which | {"most": most}).all()
                for one in found:
                    row = _Row({"head": one.head, "tool_list": one.tool_list}, one.number)
                    self._rows.setdefault((one.steps, one.user_group, one.given_id), []).append(row)
                seen = {one.steps for one in found}
                self._taken |= seen
                left = [steps for steps in left if steps not in seen] if len(found) == most else []
