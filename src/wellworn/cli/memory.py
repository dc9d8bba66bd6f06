"""`wellworn memory`: writing and finding. Its other commands, and `wellworn sources`, have modules of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli import history, memory_review, memory_upkeep, sources
from wellworn.cli.common import Agent, AsJson, By, Home, counted, emit_json, err, open_store, out, printable
from wellworn.cli.memory_review import AsOf, Limit, Thread, User

if TYPE_CHECKING:
    from wellworn.memory.memory import Memory

app = typer.Typer(no_args_is_help=True, help="Remember facts, recall them, and search past conversations.")


@contextmanager
def _memory(home: Path | None, agent: str, user: str | None, thread: str | None, create: bool) -> Iterator["Memory"]:
    from wellworn.memory.memory import Memory

    with open_store(home, create=create) as store:
        yield Memory(store, agent, user=user, thread=thread)


@app.command()
def add(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="One conversation: a JSON list of messages, or one on each line.")
    ],
    user: User = None,
    thread: Thread = None,
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="The id that its facts cite.")] = None,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="When it took place, if not just now.")] = None,
    model: memory_upkeep.Model = None,
    by: By = None,
    agent: Agent = "default",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Take the facts from a conversation, and say what was added, replaced, retired and left alone."""
    from wellworn.memory.transcripts import read_turns
    from wellworn.store.audit import local_user

    messages, function = read_turns(file), memory_upkeep.function_named(model)
    with _memory(home, agent, user, thread, create=True) as memory:
        done = memory.add(messages, conversation=conversation, at=at, model=function, by=by or local_user())
    if as_json:
        emit_json(done.to_json())
        return
    lines = [
        *(f"Added fact {fact.id}: {fact.text}  ({fact.source})" for fact in done.added),
        *(
            f"Replaced fact {one.old.id}: {one.old.text}  By fact {one.new.id}: {one.new.text}  ({one.new.source})"
            for one in done.replaced
        ),
        *(f"Retired fact {fact.id}: {fact.text}" for fact in done.retired),
        *(f"Fact {fact.id} waits for `wellworn memory review`: {fact.text}" for fact in done.pending),
        *(f"Left alone: {one.text}  {one.reason}" for one in done.left_alone),
    ]
    for line in lines or ["It holds nothing to remember." + ("" if user else " A person's facts need --user.")]:
        out.print(printable(line))


@app.command()
def remember(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The fact, as a sentence.")],
    user: User = None,
    key: Annotated[str | None, typer.Option(metavar="K", help="A new value for a key supersedes the old.")] = None,
    source: Annotated[str | None, typer.Option(metavar="TEXT", help="Where it was heard.")] = None,
    scope: Annotated[
        str | None,
        typer.Option("--scope", metavar="SCOPE", help="workspace, agent, user or thread. By default the narrowest."),
    ] = None,
    thread: Thread = None,
    kind: Annotated[str | None, typer.Option(metavar="WORD", help="Such as preference. By default inferred.")] = None,
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="The conversation that it is from.")] = None,
    evidence: Annotated[str | None, typer.Option(metavar="TEXT", help="What shows that it is true.")] = None,
    confidence: Annotated[float, typer.Option(metavar="P", min=0, max=1, help="Below 1, it expires if unused.")] = 1.0,
    valid_from: Annotated[str | None, typer.Option(metavar="DATE", help="When it starts to hold.")] = None,
    valid_until: Annotated[str | None, typer.Option(metavar="DATE", help="When it ends.")] = None,
    expected_version: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Refuse unless the fact is at this version; 0 for none.")
    ] = None,
    later: Annotated[bool, typer.Option("--later", help="Leave it to consolidation.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Overrule admission, unless it holds a secret.")] = False,
    by: By = None,
    agent: Agent = "default",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Offer a fact. The exit status is 1 if it is rejected or left to a source."""
    from wellworn.store.audit import local_user

    with _memory(home, agent, user, thread, create=True) as memory:
        outcome = memory.remember(
            text,
            key,
            source,
            scope=scope,
            kind=kind,
            by=by or local_user(),
            conversation=conversation,
            evidence=evidence,
            confidence=confidence,
            valid_from=valid_from,
            valid_until=valid_until,
            expected_version=expected_version,
            later=later,
            force=force,
        )
    if as_json:
        emit_json(outcome.to_json())
    if outcome.decision != "store":
        err.print(printable(f"Not stored. {outcome.reason}"))
        for passage in outcome.passages:
            err.print(printable(f"  {passage.source}: {passage.text}", width=300))
        raise typer.Exit(1)
    if not as_json:
        id = outcome.fact and outcome.fact.id
        opening = {"stored": f"Stored as fact {id}. ", "pending": f"Fact {id} waits for `wellworn memory review`. "}
        replaced = "".join(f" It supersedes fact {old}." for old in outcome.superseded)
        out.print(printable(opening.get(outcome.status, "") + outcome.reason + replaced))


@app.command()
def recall(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    user: User = None,
    thread: Thread = None,
    limit: Limit = 10,
    as_of: AsOf = None,
    agent: Agent = "default",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """The facts that bear on a query, best first. There may be none."""
    with _memory(home, agent, user, thread, create=False) as memory:
        found = memory.recall(query, limit, as_of=as_of)
    if as_json:
        emit_json([one.to_json() for one in found])
        return
    for one in found:
        origin = [f"fact {one.fact.id}", one.fact.scope] if one.fact else ["overrules a fact"]
        out.print(f"{printable(one.text, width=2000)}  ({printable(', '.join([*origin, *one.sources]), width=200)})")
    if not found:
        err.print("Nothing is remembered on that.")


@app.command()
def index(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="One conversation: a JSON list of turns, or one on each line."),
    ] = None,
    from_history: Annotated[
        bool, typer.Option("--history", help="Index the history, each conversation for its user.")
    ] = False,
    user: User = None,
    agent: Agent = "default",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Make past conversations searchable. A turn is {"source", "speaker", "text", "time"}."""
    from wellworn.memory import transcripts

    if (file is not None) == from_history:
        raise typer.BadParameter("give either a FILE or --history.")
    turns = transcripts.read_turns(file) if file else None
    with open_store(home, create=not from_history) as store:
        if turns is None:
            added = transcripts.index_history(store, agent, user)
        else:
            added = transcripts.index(store, agent, user, turns)
    emit_json({"turns": added}) if as_json else out.print(f"Indexed {counted(added, 'new turn')}.")


@app.command()
def search(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    user: User = None,
    limit: Limit = 10,
    agent: Agent = "default",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """The indexed turns that bear on a query, best first."""
    with _memory(home, agent, user, None, create=False) as memory:
        found = memory.search(query, limit)
    if as_json:
        emit_json([turn.to_json() for turn in found])
        return
    for turn in found:
        cited = printable(", ".join(filter(None, (turn.source, turn.time))), width=200)
        said = printable(f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text, width=500)
        out.print(f"{said}  ({cited})" if cited else said)
    if not found:
        err.print("No indexed turn bears on that.")


app.command()(history.forget)
for _command in (*memory_review.COMMANDS, *memory_upkeep.COMMANDS):
    app.command(_command.__name__.rstrip("_"))(_command)


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="memory")
    root.add_typer(sources.app, name="sources")
