"""Threads over MCP."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from wellworn.catalog.guide import offset
from wellworn.errors import ThreadError
from wellworn.mcp.caller import Seat
from wellworn.mcp.paging import BUDGET, ITEMS, Cursor, each, more, page, plain, shortened, whole
from wellworn.mcp.toolset import grouped
from wellworn.memory.threads.records import Snapshot
from wellworn.memory.threads.threads import Threads
from wellworn.messages.model import JsonObject

Days = Annotated[float | None, Field(gt=0, le=36_500)]


def _threads(seat: Seat, user: str | None) -> Threads:
    return Threads(seat.store, seat.agent, user=seat.user_for(user))


def list_(seat: Seat, user: str | None = None, cursor: Cursor = None) -> JsonObject:
    """The threads, the last saved first."""
    found = _threads(seat, user).list(limit=ITEMS + 1, offset=offset(cursor))
    return {"threads": each(found[:ITEMS])} | more(offset(cursor) + ITEMS if found[ITEMS:] else None)


def checkpoints(seat: Seat, thread: str, user: str | None = None, cursor: Cursor = None) -> JsonObject:
    """A thread's checkpoints, newest first."""
    found = _threads(seat, user).checkpoints(thread, limit=ITEMS + 1, before=offset(cursor) or None)
    return {"checkpoints": each(found[:ITEMS])} | more(found[ITEMS - 1].number if found[ITEMS:] else None)


def get(
    seat: Seat, thread: str, checkpoint: int | None = None, user: str | None = None, cursor: Cursor = None
) -> JsonObject:
    """The state and the messages, at the latest checkpoint by default. What is long is cut short, with a cursor."""
    snapshot = _threads(seat, user).get(thread, checkpoint)
    full = plain(snapshot)
    return whole(full, cursor) if cursor else _overview(snapshot, full)


def append(
    seat: Seat,
    thread: str,
    messages: list[JsonObject] | None = None,
    state: JsonObject | None = None,
    label: str | None = None,
    after: int | None = None,
    expires_in_days: Days = None,
    user: str | None = None,
) -> JsonObject:
    """Add a checkpoint with more messages, and these keys of state. It starts the thread if there is none. With
    `after`, it is refused unless that is still the latest checkpoint."""
    lifetime = None if expires_in_days is None else timedelta(days=expires_in_days)
    threads = _threads(seat, user)
    return {
        "checkpoint": threads.append(thread, messages or (), state=state, label=label, after=after, expires_in=lifetime)
    }


def resume(seat: Seat, thread: str, checkpoint: int | None = None, user: str | None = None) -> JsonObject:
    """Take the work up again, from an earlier checkpoint if one is named."""
    return _overview(snapshot := _threads(seat, user).resume(thread, checkpoint, by=seat.actor), plain(snapshot))


def fork(seat: Seat, thread: str, new: str, checkpoint: int | None = None, user: str | None = None) -> JsonObject:
    """Start the thread `new` as a copy."""
    return _overview(snapshot := _threads(seat, user).fork(thread, new, checkpoint), plain(snapshot))


def compact(seat: Seat, thread: str, budget: int, user: str | None = None) -> JsonObject:
    """Fit the messages into `budget` tokens, and say what was dropped. The original stays readable."""
    short: JsonObject = shortened(plain(_threads(seat, user).compact(thread, budget), without=("messages",)))
    return short


def delete(seat: Seat, thread: str, user: str | None = None) -> JsonObject:
    """Delete a thread with all its checkpoints."""
    if not _threads(seat, user).delete(thread, by=seat.actor):
        raise ThreadError(f'There is no thread "{thread}".')
    return {"deleted": thread}


def _overview(snapshot: Snapshot, full: JsonObject) -> JsonObject:
    """A long thread shows its state and its last messages. The cursor leads through the whole of it."""
    if "next_cursor" not in whole(full, None):
        return full
    latest = page("messages", snapshot.messages[::-1], None)["messages"][::-1]
    short: JsonObject = shortened({"state": snapshot.state, "messages": latest}, BUDGET - 1_000)
    return full | short | more(0)


TOOLS = (
    grouped(
        "thread_read",
        "Read threads",
        "reads",
        "A thread holds the state of one piece of work, as checkpoints.",
        list=list_,
        checkpoints=checkpoints,
        get=get,
    ),
    grouped(
        "thread_write",
        "Save a thread",
        "changes",
        "Messages are objects with `role` and `content`. Nothing in a thread becomes a fact by itself.",
        append=append,
        resume=resume,
        fork=fork,
        compact=compact,
        delete=delete,
    ),
)
