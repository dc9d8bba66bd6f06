"""Facts, sources, past conversations and context over MCP. Approving, forcing and forgetting are left to people."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from wellworn.context import assemble
from wellworn.mcp.toolset import (
    BUDGET,
    ITEMS,
    Cursor,
    MaybeBlank,
    McpCaller,
    dumps,
    each,
    grouped,
    more,
    page,
    part,
    plain,
    shortened,
    single,
    whole,
)
from wellworn.memory.facts import Fact, Page, Scope
from wellworn.memory.memory import Memory
from wellworn.memory.sources import Sources
from wellworn.messages.model import JsonObject

Limit = Annotated[int, Field(ge=1, le=100)]

_DETAILS = ("writes", "sources", "evidence", "reason", "agent", "score")


class SaidMessage(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    speaker: str | None = None
    source: str | None = None
    time: str | None = None


def _memory(caller: McpCaller, user: str | None, thread: str | None = None) -> Memory:
    return Memory(caller.store, caller.agent, user=caller.user_for(user), thread=thread)


def recall(
    caller: McpCaller,
    query: str,
    user: str | None = None,
    thread: str | None = None,
    as_of: str | None = None,
    limit: Limit = 10,
    cursor: Cursor = None,
) -> JsonObject:
    """The facts that bear on a query, or none. `as_of` is a date, for what was believed then."""
    found = _memory(caller, user, thread).recall(query, limit, as_of=as_of)
    return page("facts", [one.fact or one for one in found], cursor, without=_DETAILS)


def list_(
    caller: McpCaller,
    user: str | None = None,
    thread: str | None = None,
    as_of: str | None = None,
    cursor: Cursor = None,
) -> JsonObject:
    """All facts, newest first."""
    return _facts(_memory(caller, user, thread).list(as_of=as_of, limit=ITEMS, cursor=cursor))


def history(
    caller: McpCaller, fact: int, user: str | None = None, thread: str | None = None, cursor: Cursor = None
) -> JsonObject:
    """Every version of a fact in full, with its evidence."""
    return whole({"facts": plain(_approved(_memory(caller, user, thread).history(fact, limit=100)))}, cursor)


def look_up(
    caller: McpCaller,
    query: str,
    source: str | None = None,
    user: str | None = None,
    limit: Limit = 10,
    cursor: Cursor = None,
) -> JsonObject:
    """Ask the systems of record afresh. They outrank any fact; cite each passage's source."""
    failures: list[object] = []
    found = Sources(caller.store).ask(query, limit, source=source, user=caller.user_for(user), on_error=failures.append)
    return page("passages", found, cursor) | ({"failed": shortened(plain(failures), 1_000)} if failures else {})


def sources(caller: McpCaller, cursor: Cursor = None) -> JsonObject:
    """The systems of record, and what each owns."""
    return page("sources", Sources(caller.store).list(), cursor, without=("target", "query"))


def search(
    caller: McpCaller, query: str, user: str | None = None, limit: Limit = 10, cursor: Cursor = None
) -> JsonObject:
    """Turns of past conversations. They tell what was said, not what is true."""
    return page("turns", _memory(caller, user).search(query, limit), cursor, without=("score",))


def remember(
    caller: McpCaller,
    text: str,
    user: MaybeBlank = None,
    thread: str | None = None,
    scope: Scope | None = None,
    key: str | None = None,
    source: str | None = None,
    evidence: str | None = None,
    conversation: str | None = None,
    confidence: float = 1.0,
    valid_until: str | None = None,
    expected_version: int | None = None,
    later: bool = False,
) -> JsonObject:
    """Offer one lasting fact. The status says whether it was stored, waits for a person, or was turned away, and why.
    It supersedes the fact with the same `key`. Quirks of the environment go in the workspace `scope`."""
    user = user or None if scope else user  # a name that was lost on the way must not make a fact everyone's
    remembered = _memory(caller, user, thread).remember(
        text,
        key,
        source,
        scope=scope,
        by=caller.holder or None,  # under the token's own name, so that its holder cannot approve the fact either
        conversation=conversation,
        evidence=evidence,
        confidence=confidence,
        valid_until=valid_until,
        expected_version=expected_version,
        later=later,
    )
    short: JsonObject = shortened(plain(remembered, without=("writes", "evidence", "score")))
    return short


def add(
    caller: McpCaller,
    messages: list[JsonObject],
    user: str | None = None,
    thread: str | None = None,
    conversation: str | None = None,
    at: str | None = None,
) -> JsonObject:
    """Take the facts from a conversation's {role, content} messages. `at` is its date, if not now."""
    done = _memory(caller, user, thread).add(messages, conversation=conversation, at=at, by=caller.holder or None)

    def brief(fact: Fact) -> JsonObject:
        return {"id": fact.id, "text": fact.text, "source": fact.source}

    told = {name: [brief(fact) for fact in getattr(done, name)] for name in ("added", "retired", "pending")}
    replaced = [{"old": brief(one.old), "new": brief(one.new)} for one in done.replaced]
    short: JsonObject = shortened(told | {"replaced": replaced, "left_alone": plain(done.left_alone)})
    return short


def rollback(
    caller: McpCaller,
    write: int | None = None,
    conversation: str | None = None,
    user: str | None = None,
    thread: str | None = None,
) -> JsonObject:
    """Undo one `write`, or all from one `conversation`."""
    changed = _memory(caller, user, thread).rollback(write=write, conversation=conversation, by=caller.actor)
    return {"changed": shortened([{"id": fact.id, "status": fact.status} for fact in changed])}


def index(caller: McpCaller, turns: list[SaidMessage], user: str | None = None) -> JsonObject:
    """Make one conversation searchable. None of it becomes a fact."""
    return {"new_turns": _memory(caller, user).index([turn.model_dump() for turn in turns])}


def context(
    caller: McpCaller,
    query: str = "",
    user: str | None = None,
    thread: str | None = None,
    plan: str | None = None,
    by: str | None = None,
    view: str = "worker",
    budget: Annotated[int, Field(ge=1, le=100_000)] = 2_000,
    cursor: Cursor = None,
) -> JsonObject:
    """All that you should see for a task, within `budget` tokens: plan, thread, sources, facts and skills, each item
    labelled with its layer and origin. `view` is planner, worker or reviewer. `by` is your name in the plan."""
    about: JsonObject = {
        "user": caller.user_for(user),
        "thread": thread,
        "plan": plan,
        "by": by,
        "folder": caller.folder,
    }
    found = assemble(caller.store, caller.agent, query, budget=budget, view=view, **about)
    told = {
        "tokens": found.tokens,
        "items_left_out": len(found.omitted),
        "problems": shortened([*found.problems], 1_000),
    }
    return {"text": found.text} | told if len(dumps(found.text)) <= BUDGET else part("text", found.text, cursor) | told


def _approved(found: Page) -> list[object]:
    return [fact for fact in found.facts if fact.status != "pending"]


def _facts(found: Page) -> JsonObject:
    return {"facts": each(found.facts, without=_DETAILS)} | more(found.cursor)


TOOLS = (
    grouped(
        "memory_read",
        "Recall facts and ask sources",
        "reads",
        "A `user` or `thread` adds their facts to those of the workspace and of this agent.",
        recall=recall,
        list=list_,
        history=history,
        look_up=look_up,
        sources=sources,
        search=search,
    ),
    grouped(
        "memory_write",
        "Remember a fact",
        "changes",
        "Keep what will still be true and useful in a later conversation. Name the `user` whom it is about.",
        remember=remember,
        add=add,
        rollback=rollback,
        index=index,
    ),
    single("Assemble context", "reads", context),
)
