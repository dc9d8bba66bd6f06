"""`wellworn threads` and `context`."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table
from rich.text import Text

from wellworn.cli.common import Agent, AsJson, By, Home, counted, emit_json, err, open_store, out, printable
from wellworn.cli.context import context

if TYPE_CHECKING:
    from wellworn.memory.threads.records import Checkpoint, Compaction, Thread, ThreadSnapshot
    from wellworn.memory.threads.threads import Threads

app = typer.Typer(no_args_is_help=True, help="The saved state of each piece of work: inspect, resume, fork, compact.")

Id = Annotated[str, typer.Argument(metavar="THREAD", help="The thread's id.")]
User = Annotated[
    str | None, typer.Option("--user", metavar="USER", help="Whose threads. By default, those of no user.")
]
At = Annotated[int | None, typer.Option("--checkpoint", min=1, metavar="N", help="By default, the latest.")]
Limit = Annotated[int, typer.Option("--limit", min=1, metavar="N", help="At most this many.")]

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

_DROPPED_SHOWN = 20


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="threads")
    root.command()(context)


@contextmanager
def _threads(home: Path | None, agent: str, user: str | None, *, create: bool = False) -> Iterator["Threads"]:
    from wellworn.memory.threads.threads import Threads

    with open_store(home, create=create) as store:
        yield Threads(store, agent, user=user)


def _duration(text: str) -> timedelta | None:
    if text == "never":
        return None
    if not (found := re.fullmatch(r"(\d{1,6}(?:\.\d+)?)([smhdw])", text)) or not float(found[1]):
        raise typer.BadParameter(f'"{printable(text)}" is no length of time. Write it like 90m, 12h or 30d, or never.')
    return timedelta(**{_UNITS[found[2]]: float(found[1])})


@app.command("list")
def list_(
    limit: Limit = 50,
    offset: Annotated[int, typer.Option("--offset", min=0, metavar="N", help="Skip this many.")] = 0,
    user: User = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """List the threads, the last saved first."""
    with _threads(home, agent, user) as threads:
        found = threads.list(limit=limit, offset=offset)
    if as_json:
        emit_json([thread.to_json() for thread in found])
    elif found:
        print_threads(found)
    else:
        out.print("There are no threads." + ("" if user else " For a user's threads, add --user."))


@app.command()
def checkpoints(
    thread: Id,
    limit: Limit = 50,
    before: Annotated[int | None, typer.Option("--before", min=1, metavar="N", help="Only older ones.")] = None,
    user: User = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """List a thread's checkpoints, newest first."""
    with _threads(home, agent, user) as threads:
        found = threads.checkpoints(thread, limit=limit, before=before)
    if as_json:
        emit_json([checkpoint.to_json() for checkpoint in found])
    else:
        print_checkpoints(found)


@app.command()
def show(
    thread: Id, at: At = None, user: User = None, home: Home = None, agent: Agent = "default", as_json: AsJson = False
) -> None:
    """Print the state and the messages of a checkpoint."""
    with _threads(home, agent, user) as threads:
        print_snapshot(threads.get(thread, at), as_json)


@app.command()
def save(
    thread: Id,
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(metavar="FILE", help='JSON: a list of messages, or {"messages": …, "state": …}. - for stdin.'),
    ],
    append: Annotated[bool, typer.Option("--append", help="Add to the thread's messages and state.")] = False,
    label: Annotated[str | None, typer.Option("--label", metavar="TEXT", help="A name for the checkpoint.")] = None,
    after: Annotated[
        int | None, typer.Option("--after", min=0, metavar="N", help="Refuse unless N is the latest checkpoint.")
    ] = None,
    user: User = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Add a checkpoint, and start the thread if it is new."""
    from wellworn.memory.threads.contents import read_checkpoint

    messages, state = read_checkpoint(file)
    with _threads(home, agent, user, create=True) as threads:
        if append:
            saved = threads.append(thread, messages or (), state=state, label=label, after=after)
        else:
            saved = threads.save(thread, messages, state=state, label=label, after=after)
    if as_json:
        emit_json(saved.to_json())
    else:
        out.print(f"Saved checkpoint {saved.number}, with {counted(saved.message_count, 'message')}.")


@app.command()
def resume(
    thread: Id,
    at: At = None,
    by: By = None,
    user: User = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Make a checkpoint the latest, and print it. Those that came after it stay readable."""
    with _threads(home, agent, user) as threads:
        print_snapshot(threads.resume(thread, at, by=by), as_json)


@app.command()
def fork(
    thread: Id,
    new: Annotated[str, typer.Argument(metavar="NEW", help="The id of the copy.")],
    at: At = None,
    user: User = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Start a new thread as a copy of this one, up to a checkpoint."""
    with _threads(home, agent, user) as threads:
        forked = threads.fork(thread, new, at)
    if as_json:
        emit_json(forked.to_json())
    else:
        out.print(printable(f'Forked "{thread}" at checkpoint {forked.number} as "{new}".'))


@app.command()
def compact(
    thread: Id,
    budget: Annotated[int, typer.Option("--budget", min=1, metavar="TOKENS", help="What the messages must fit in.")],
    infer: Annotated[bool, typer.Option(help="Read notes from the messages too, and not only from the state.")] = True,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and save nothing.")] = False,
    user: User = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Fit a thread's messages into a token budget, and say what was dropped. The original stays readable."""
    with _threads(home, agent, user) as threads:
        done = threads.compact(thread, budget, infer=infer, save=not dry_run)
    if as_json:
        emit_json(done.to_json())
    else:
        print_compaction(done)
    if done.warning:
        err.print(printable(done.warning))


@app.command()
def expire(
    thread: Id,
    after: Annotated[str, typer.Argument(metavar="AFTER", help="How long it may go unused: 90m, 12h, 30d or never.")],
    by: By = None,
    user: User = None,
    home: Home = None,
    agent: Agent = "default",
) -> None:
    """Set when a thread expires."""
    lifetime = _duration(after)
    with _threads(home, agent, user) as threads:
        threads.expire(thread, lifetime, by=by)
    out.print(f"It expires at {when(datetime.now() + lifetime)}, unless it is used." if lifetime else "It is kept.")


@app.command()
def prune(
    thread: Annotated[str | None, typer.Argument(metavar="[THREAD]", help="By default, all of the user's.")] = None,
    keep: Annotated[int | None, typer.Option("--keep", min=1, metavar="N", help="Keep N checkpoints of each.")] = None,
    originals: Annotated[bool, typer.Option("--originals", help="Also delete what compactions were made of.")] = False,
    all_users: Annotated[bool, typer.Option("--all-users", help="Apply --keep to every user's threads.")] = False,
    by: By = None,
    user: User = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Delete the expired threads of every user and, with --keep, older checkpoints."""
    with _threads(home, agent, user) as threads:
        pruned = threads.prune(thread, keep=keep, originals=originals, all_users=all_users, by=by)
    if as_json:
        emit_json(pruned.to_json())
    else:
        out.print(
            f"Deleted {counted(pruned.threads, 'expired thread')} and {counted(pruned.checkpoints, 'checkpoint')}, "
            f"which frees {counted(pruned.bytes, 'byte')}."
        )


@app.command()
def delete(thread: Id, by: By = None, user: User = None, home: Home = None, agent: Agent = "default") -> None:
    """Delete a thread with all its checkpoints."""
    with _threads(home, agent, user) as threads:
        if not threads.delete(thread, by=by):
            err.print(printable(f'There is no thread "{thread}".' + ("" if user else " For a user's, add --user.")))
            raise typer.Exit(1)
    out.print(printable(f'Deleted "{thread}".'))


def when(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}" if moment else "never"


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else cell, width=300)) for cell in row))
    out.print(table)


def print_threads(found: Sequence["Thread"]) -> None:
    rows = [(one.id, one.checkpoints, when(one.updated), when(one.expires), one.forked_from) for one in found]
    _table(("Thread", "Checkpoints", "Saved", "Expires", "Forked from"), rows)


def print_checkpoints(found: Sequence["Checkpoint"]) -> None:
    rows = [(one.number, one.parent, when(one.at), one.message_count, one.label) for one in found]
    _table(("Checkpoint", "Parent", "Saved", "Messages", "Label"), rows)


def print_snapshot(found: "ThreadSnapshot", as_json: bool) -> None:
    from wellworn.memory.threads.message_shapes import read

    if as_json:
        emit_json(found.to_json())
        return
    label = f" ({found.label})" if found.label else ""
    out.print(printable(f'Checkpoint {found.number} of "{found.thread}"{label}, saved {when(found.at)}'))
    if found.key:
        out.print(printable(f"checkpoint_id: {found.key}"))
    for key, value in found.state.items():
        out.print(printable(f"{key}: {json.dumps(value, ensure_ascii=False)}"))
    for position, message in enumerate(map(read, found.messages)):
        out.print(printable(f"\n[{position}] {message.role}: {message}"))


def print_compaction(done: "Compaction") -> None:
    if not done.dropped:
        out.print(f"The thread takes {done.tokens_before:,} of {done.budget:,} tokens, so nothing was dropped.")
        return
    out.print(f"From {done.tokens_before:,} to {done.tokens_after:,} tokens, of a budget of {done.budget:,}.")
    out.print(f"Kept {counted(len(done.messages) - 1, 'message')}, and these notes:")
    for key, value in done.notes.items():
        for line in value if isinstance(value, list) else [value]:
            out.print(printable(f"  {key}: {line}"))
    out.print(f"Dropped {counted(len(done.dropped), 'message')}:")
    for one in done.dropped[:_DROPPED_SHOWN]:
        out.print(printable(f"  [{one.position}] {one.role}, {counted(one.tokens, 'token')}: {one.preview}"))
    if len(done.dropped) > _DROPPED_SHOWN:
        out.print(f"  and {len(done.dropped) - _DROPPED_SHOWN:,} more, which --json lists.")
    if done.checkpoint is None:
        out.print("Nothing was saved.")
    else:
        out.print(f"Saved as checkpoint {done.checkpoint}. Checkpoint {done.original} still holds every message.")
