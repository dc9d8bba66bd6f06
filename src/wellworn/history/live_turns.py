"""Live turns into conversations, without an id to go by.

A conversation is known by its steps: what the user said and what the tools returned. The assistant's turns and the
system prompt are left out of that, since clients write them anew, and often differently, for every request.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection, Executable, Row, bindparam, func, insert, select, update

from wellworn.history.overlaps import gist_of
from wellworn.history.reading import stored_messages
from wellworn.history.writing import CONVERSATION_COUNTER, GROWING, MessageTree, compact, in_parts, insert_if_new, prune
from wellworn.messages.model import Assistant, Conversation, JsonObject, Message, Result, User
from wellworn.providers.chat_messages import read_messages, write_message, write_tool
from wellworn.store import counters, planner_statistics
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
UPDATE_ROW = update(conversations).where(_space, _column.number == bindparam("row"))
INSERT_ROW = insert(conversations)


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

        values = row_of(self._agent, given, steps, chain[-1], tree, at)
        if row is not None and row.head in chain:
            tree.write_beyond(self._connection, {row.tool_list, *chain[: chain.index(row.head) + 1]})
        else:
            tree.write(self._connection)
        if row is None:
            (number,) = numbers = counters.take(self._connection, self._workspace, CONVERSATION_COUNTER)
            key = {"workspace": self._workspace, "number": number, "agent": self._agent}
            self._connection.execute(INSERT_ROW, values | key | {"identity": secrets.token_hex(16), "created": at})
            planner_statistics.note_growth(self._connection, numbers, GROWING)
        else:
            number = row.number
            if not given.tools and not values["called"]:  # A last call often offers none, to force a reply.
                del values["tool_list"]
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
        for some in in_parts(digests):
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
        for row in self._connection.execute(again, caller | {"thread": thread_of(steps)}).all():
            # Strangers open with the same words, so a first turn is a retry only if the answer is the same too.
            alone = given.id or given.group or len(steps) > STEP
            same = row.head == chain[-1] or (alone and row.asked == chain[-2])
            if given.id or (same and abs(at - row.updated) < _RETRY_WITHIN):
                return row
        shorter = [thread_of(steps[:length]) for length in lengths[1:]]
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
        self._connection.execute(UPDATE_ROW, values | {"space": self._workspace, "row": row.number})
        if row.head not in chain:
            prune(self._connection, self._workspace, [row.head])

    def _stored(self, row: Row[Any]) -> tuple[Message, ...]:
        return read_messages(stored_messages(self._connection, self._workspace, row.head))

    def _marked(self, given: Sequence[Message], but: Set[str] = frozenset()) -> tuple[Message, ...]:
        digests = dict(replies(self._agent, given))
        return marked(given, digests, self.served_among(set(digests.values()) - but))

    def _note_if_served(self, number: int, given: Sequence[Message]) -> None:
        if digest := mark_of(self._agent, given):
            mark = {"workspace": self._workspace, "digest": digest, "conversation": number}
            self._connection.execute(insert_if_new(served_replies, self._connection.dialect.name), mark)

    def _first(self, query: Any, values: JsonObject) -> Row[Any] | None:
        return self._connection.execute(query, values).first()


def row_of(agent: str, given: Conversation, steps: str, head: str, tree: MessageTree, at: datetime) -> JsonObject:
    """The columns that each turn sets. Its tools are added to `tree`."""
    turns = () if given.tools else (one for one in given.messages if isinstance(one, Assistant))
    called = sorted({call.name for turn in turns for call in turn.calls})
    return {
        "head": head,
        "tool_list": tree.add_tools([write_tool(tool) for tool in given.tools] or None),
        "called": compact(called) if called else None,
        "given_id": given.id,
        "user_group": given.group,
        "model": given.model,
        "updated": at,
        "steps": steps,
        "thread": thread_of(steps),
        "ending": ending_of(agent, given, given.messages[-1]),
    }


def replies(agent: str, given: Sequence[Message]) -> Iterator[tuple[int, str]]:
    """The position and digest of each reply. It covers two steps, so that it holds when older ones are trimmed."""
    before = last = ""
    for at, one in enumerate(given):
        if isinstance(one, User | Result):
            before, last = last, one.text
        elif isinstance(one, Assistant) and not one.calls:
            yield at, _hash("\0".join(_plain(text) for text in (agent, before, last, one.text)))


def mark_of(agent: str, given: Sequence[Message]) -> str | None:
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


def thread_of(steps: str) -> str:
    return _hash(steps)


def ending_of(agent: str, caller: Conversation, turn: Message) -> str:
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
