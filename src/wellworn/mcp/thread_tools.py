"""Threads over MCP."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from wellworn.catalog.menus import offset
from wellworn.errors import ThreadError
from wellworn.mcp.toolset import BUDGET, ITEMS, Cursor, McpCaller, each, grouped, more, page, plain, shortened, whole
from wellworn.memory.threads.records import ThreadSnapshot
from wellworn.memory.threads.threads import Threads
from wellworn.messages.model import JsonObject

Days = Annotated[float | None, Field(gt=0, le=36_500)]


def _threads(caller: McpCaller, user: str | None) -> Threads:
    return Threads(caller.store, caller.agent, user=caller.user_for(user))


def list_(caller: McpCaller, user: str | None = None, cursor: Cursor = None) -> JsonObject:
    """The threads, the last saved first."""
    found = _threads(caller, user).list(limit=ITEMS + 1, offset=offset(cursor))
    return {"threads": each(found[:ITEMS])} | more(offset(cursor) + ITEMS if found[ITEMS:] else None)


def checkpoints(caller: McpCaller, thread: str, user: str | None = None, cursor: Cursor = None) -> JsonObject:
    """A thread's checkpoints, newest first."""
    found = _threads(caller, user).checkpoints(thread, limit=ITEMS + 1, before=offset(cursor) or None)
    return {"checkpoints": each(found[:ITEMS])} | more(found[ITEMS - 1].number if found[ITEMS:] else None)


def get(
    caller: McpCaller, thread: str, checkpoint: int | None = None, user: str | None = None, cursor: Cursor = None
) -> JsonObject:
    """The state and the messages, at the latest checkpoint by default. What is long is cut short, with a cursor."""
    snapshot = _threads(caller, user).get(thread, checkpoint)
    full = plain(snapshot)
    return whole(full, cursor) if cursor else _overview(snapshot, full)


def append(
    caller: McpCaller,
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
    threads = _threads(caller, user)
    return {
        "checkpoint": threads.append(thread, messages or (), state=state, label=label, after=after, expires_in=lifetime)
    }


def resume(caller: McpCaller, thread: str, checkpoint: int | None = None, user: str | None = None) -> JsonObject:
    """Take the work up again, from an earlier checkpoint if one is named."""
    return _overview(snapshot := _threads(caller, user).resume(thread, checkpoint, by=caller.actor), plain(snapshot))


def fork(
    caller: McpCaller, thread: str, new: str, checkpoint: int | None = None, user: str | None = None
) -> JsonObject:
    """Start the thread `new` as a copy."""
    return _overview(snapshot := _threads(caller, user).fork(thread, new, checkpoint), plain(snapshot))


def compact(caller: McpCaller, thread: str, budget: int, user: str | None = None) -> JsonObject:
    """Fit the messages into `budget` tokens, and say what was dropped. The original stays readable."""
    short: JsonObject = shortened(plain(_threads(caller, user).compact(thread, budget), without=("messages",)))
    return short


def delete(caller: McpCaller, thread: str, user: str | None = None) -> JsonObject:
    """Delete a thread with all its checkpoints."""
    if not _threads(caller, user).delete(thread, by=caller.actor):
        raise ThreadError(f'There is no thread "{thread}".')
    return {"deleted": thread}


def _overview(snapshot: ThreadSnapshot, full: JsonObject) -> JsonObject:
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
