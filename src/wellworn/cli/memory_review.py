"""`wellworn memory list`, `show`, `history`, `review`, `rollback` and `erase`. They reach across users."""

from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli.common import AnyAgent, AsJson, By, Home, emit_json, err, open_store, out, printable

if TYPE_CHECKING:
    from wellworn.memory.facts import Fact, Page


def _named(name: str | None) -> str | None:
    """An unset shell variable must not turn one user's fact into everyone's."""
    if name is not None and not name.strip():
        raise typer.BadParameter("it cannot be empty.")
    return name


User = Annotated[str | None, typer.Option("--user", metavar="U", callback=_named, help="Whose memory.")]
Thread = Annotated[str | None, typer.Option("--thread", metavar="ID", callback=_named, help="Within this thread.")]
Limit = Annotated[int, typer.Option("--limit", metavar="N", min=1, max=1000, help="At most so many.")]
AsOf = Annotated[str | None, typer.Option("--as-of", metavar="DATE", help="As it was believed then, in UTC.")]
Cursor = Annotated[str | None, typer.Option("--cursor", metavar="C", help="Go on from an earlier page.")]
Key = Annotated[str | None, typer.Option("--key", metavar="K", help="Only this key.")]
Id = Annotated[int, typer.Argument(metavar="ID", help="The fact's id.")]
AnyId = Annotated[int | None, typer.Argument(metavar="[ID]", help="A fact's id.")]


def list_(
    user: User = None,
    key: Key = None,
    status: Annotated[str, typer.Option("--status", metavar="STATUS", help="Such as live, stale or expired.")] = "live",
    scope: Annotated[str | None, typer.Option("--scope", metavar="SCOPE", help="Only this scope.")] = None,
    as_of: AsOf = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    agent: AnyAgent = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """What is believed now, or was on a date."""
    from wellworn.memory.review import FactReview

    with open_store(home, create=False) as store:
        page = FactReview(store).list(
            status=status, user=user, agent=agent, scope=scope, key=key, as_of=as_of, limit=limit, cursor=cursor
        )
    _print_page(page, as_json, "There is no such fact.")


def history(
    id: AnyId = None,
    user: User = None,
    key: Key = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    agent: AnyAgent = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Every version of one fact, of one key, or of all facts, newest first."""
    from wellworn.memory.review import FactReview

    if id is not None and (user or key or agent):
        raise typer.BadParameter("give either an ID, or --user, --key and --agent.")
    with open_store(home, create=False) as store:
        if id is None:
            page = FactReview(store).list(status=None, user=user, agent=agent, key=key, limit=limit, cursor=cursor)
        else:
            page = FactReview(store).history(id, limit=limit, cursor=cursor)
    _print_page(page, as_json, "There is no such fact.")


def show(id: Id, home: Home = None, as_json: AsJson = False) -> None:
    """One fact, with its writes and all that happened to it."""
    from wellworn.memory.review import FactReview

    with open_store(home, create=False) as store:
        fact, changes = FactReview(store).get(id), FactReview(store).changes(id)
    if as_json:
        emit_json(fact.to_json() | {"changes": [change.to_json() for change in changes]})
        return
    out.print(printable(fact.text))
    for name, value in fact.to_json().items():
        if name not in ("text", "writes", "source", "sources", "conversation", "evidence") and value is not None:
            out.print(f"  {name.replace('_', ' '):<12} {printable(value, width=300)}")
    for write in fact.writes:
        given = {"source": write.source, "conversation": write.conversation, "evidence": write.evidence}
        details = "".join(f"; {name}: {value}" for name, value in given.items() if value)
        undone = " (rolled back)" if write.undone else ""
        out.print(printable(f"Write {write.id}{undone} by {write.author}{details}", width=600))
    for change in changes:
        out.print(
            printable(f"{change.at:%Y-%m-%d %H:%M} {change.action} by {change.actor}: {change.reason}", width=300)
        )


def review(
    approve: Annotated[list[int] | None, typer.Option(metavar="ID", help="Make this fact live.")] = None,
    decline: Annotated[list[int] | None, typer.Option(metavar="ID", help="Turn it away, and erase its text.")] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is declined.")] = "",
    user: User = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    by: By = None,
    agent: AnyAgent = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """List the facts that wait for approval, or decide on some. Nobody can approve their own."""
    from wellworn.memory.review import FactReview

    with open_store(home, create=False) as store:
        facts = FactReview(store)
        if not approve and not decline:
            page = facts.list(status="pending", user=user, agent=agent, limit=limit, cursor=cursor)
            _print_page(page, as_json, "No fact waits for approval.", explain=True)
            if page.facts and not as_json:
                err.print("Decide with --approve ID or --decline ID.")
            return
        decided = []
        try:
            for id in approve or ():
                decided.append(facts.approve(id, by=by))
            for id in decline or ():
                decided.append(facts.decline(id, by=by, reason=reason))
        finally:  # What was decided before a refusal stands, and is reported.
            if decided:
                _print_facts(decided, as_json)


def rollback(
    id: AnyId = None,
    write: Annotated[int | None, typer.Option(metavar="N", help="One write, as `show` numbers them.")] = None,
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="Every write from it.")] = None,
    user: User = None,
    by: By = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Undo a fact, one write, or all that came from a conversation. What they superseded is live again."""
    from wellworn.memory.review import FactReview

    if [id, write, conversation].count(None) != 2:
        raise typer.BadParameter("give exactly one of ID, --write and --conversation.")
    with open_store(home, create=False) as store:
        _print_facts(FactReview(store).rollback(id, write=write, conversation=conversation, user=user, by=by), as_json)


def erase(id: Id, by: By = None, home: Home = None, as_json: AsJson = False) -> None:
    """Remove one version of a fact for good."""
    from wellworn.memory.review import FactReview

    with open_store(home, create=False) as store:
        FactReview(store).erase(id, by=by)
    emit_json({"erased": id}) if as_json else out.print(f"Erased fact {id}.")


COMMANDS = (list_, show, history, review, rollback, erase)


def _print_page(page: "Page", as_json: bool, empty: str, *, explain: bool = False) -> None:
    if as_json:
        emit_json(page.to_json())
        return
    for fact in page.facts:
        out.print(_line(fact))
        if explain:
            out.print(" " * 7 + printable(f"By {fact.author}. {fact.reason}", width=300))
    if not page.facts:
        err.print(empty)
    if page.cursor:
        err.print(f"There are more: add --cursor {page.cursor}.")


def _print_facts(facts: "list[Fact]", as_json: bool) -> None:
    if as_json:
        emit_json({"facts": [fact.to_json() for fact in facts]})
    else:
        out.print("\n".join(map(_line, facts)) or "Only queued writes were dropped.")


def _line(fact: "Fact") -> str:
    owner = {"workspace": "", "agent": fact.agent, "user": fact.user, "thread": fact.thread}[fact.scope]
    where = printable(f"{fact.scope} {owner}", width=40)
    text = printable(f"{fact.key}: {fact.text}" if fact.key else fact.text, width=300)
    return (
        f"{fact.id:>5}  {fact.created:%Y-%m-%d}  v{fact.version}  {fact.status.replace('_', ' '):<11}  {where}  {text}"
    )
