"""`wellworn memory`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellworn.cli.common import Agent, AnyAgent, AsJson, By, Home, counted, emit_json, err, open_store, out, printable
from wellworn.cli.history import forget
from wellworn.errors import FactError

if TYPE_CHECKING:
    from wellworn.memory.evaluation.scoring import Scores
    from wellworn.memory.facts import Fact, Page
    from wellworn.memory.memory import Memory


app = typer.Typer(no_args_is_help=True, help="Remember facts, recall them, and search past conversations.")

_MISSES_SHOWN = 20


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

Model = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="FILE.py:NAME",
        help="Extract with this function from a prompt to its answer, and not the helper.",
    ),
]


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
    model: Model = None,
    by: By = None,
    agent: Agent = "default",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Take the facts from a conversation, and say what was added, replaced, retired and left alone."""
    from wellworn.memory.transcripts import read_turns
    from wellworn.settings import local_user

    messages, function = read_turns(file), function_named(model)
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
    from wellworn.settings import local_user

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


def consolidate(
    model: Model = None,
    agent: AnyAgent = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Draw facts from finished conversations, decide on queued writes, merge duplicates and expire what is unused."""
    from wellworn.memory import consolidation

    function = function_named(model)
    with open_store(home, create=False) as store:
        done = consolidation.consolidate(store, agent=agent, model=function, most=None)
    if done.busy:
        raise FactError("Another process is consolidating this workspace. Try again when it has finished.")
    if as_json:
        emit_json(done.to_json())
    else:
        out.print(
            f"Read {counted(done.conversations, 'conversation')}. Facts: {done.stored:,} stored, {done.replaced:,} "
            f"replaced, {done.retired:,} retired, {done.pending:,} waiting for approval, {done.merged:,} merged, "
            f"{done.turned_away:,} turned away, {done.expired:,} expired."
        )


def policy(
    sensitive: Annotated[
        str | None, typer.Option(metavar="KINDS", help='The kinds that need approval, with commas; "" for none.')
    ] = None,
    unused_days: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="When unsure facts expire; 0 for never.")
    ] = None,
    extract: Annotated[bool | None, typer.Option(help="Whether consolidation draws facts from the history.")] = None,
    by: By = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Show the workspace's rules for facts, or change them."""
    from wellworn.memory.policy import set_policy

    kinds = None if sensitive is None else sensitive.replace(",", " ").split()
    with open_store(home, create=(sensitive, unused_days, extract) != (None, None, None)) as store:
        rules = set_policy(store, sensitive=kinds, unused_days=unused_days, extract=extract, by=by)
    if as_json:
        emit_json(rules.to_json())
        return
    out.print(f"Kinds that wait for approval: {', '.join(rules.sensitive) or 'none'}.")
    unused = f"after {counted(rules.unused_days, 'day')} without use" if rules.unused_days else "never"
    out.print(f"Facts with a confidence below 1 expire: {unused}.")
    out.print(f"Consolidation draws facts from the history: {'yes' if rules.extract else 'no'}.")


def reindex(home: Home = None, as_json: AsJson = False) -> None:
    """Build the search index afresh. This waits for memory's models to download."""
    from wellworn.language.embeddings import embedder
    from wellworn.language.inference import pair_reader
    from wellworn.memory.search import index

    with open_store(home) as store:
        model = embedder(store.settings.home, download="patiently")
        pair_reader(store.settings.home, download="patiently")
        count = index.rebuild(store, model)
    if as_json:
        emit_json({"entries": count, "embeddings": model is not None})
    else:
        out.print(f"Indexed {count:,} facts and turns, by words{' and by meaning' if model else ' alone'}.")


def eval_(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Your cases, as JSON Lines. By default the bundled."),
    ] = None,
    held_out: Annotated[bool, typer.Option("--held-out", help="The bundled cases that nothing was tuned on.")] = False,
    solver: Annotated[
        str | None,
        typer.Option(metavar="FILE.py:NAME", help="Your agent, as a function of a task and a list of facts."),
    ] = None,
    model: Model = None,
    limit: Limit = 5,
    at_least: Annotated[float, typer.Option(metavar="P", min=0, max=1, help="Fail if a score is below this.")] = 0.0,
    agent: Agent = "default",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Score what is taken from conversations, write decisions, retrieval, staleness and tasks."""
    from wellworn.memory.evaluation import cases, scoring
    from wellworn.store.database import MissingStoreError

    if files and held_out:
        raise typer.BadParameter("give either your own files or --held-out.")
    found = [
        case for file in files or (cases.HELD_OUT if held_out else cases.BUNDLED) for case in cases.read_cases(file)
    ]
    with ExitStack() as stack:
        store = None
        with suppress(MissingStoreError):
            store = stack.enter_context(open_store(home, create=False)) if files else None
        scores = scoring.evaluate(
            found, store, agent, solver=function_named(solver), limit=limit, model=function_named(model)
        )
    emit_json(scores.to_json()) if as_json else _print_scores(scores, bundled=not files)
    held = (getattr(scores, name) for name in scoring.MEASURES if name != "task_without_memory")
    if any(score and score.right / score.cases < at_least for score in held):
        err.print(f"A score is below {at_least:.0%}.")
        raise typer.Exit(1)


def function_named(target: str | None) -> Any:
    from wellworn.memory.source_kinds import functions

    return None if target is None else functions.load(functions.checked(target) or "")


def _print_scores(scores: "Scores", bundled: bool) -> None:
    from wellworn.memory.evaluation.scoring import MEASURES

    if bundled:
        out.print("The bundled cases, which are model-labelled:")
    for measure, name in MEASURES.items():
        if score := getattr(scores, measure):
            out.print(f"{name:<21} {score.share:>6.1%}  ({score.right} of {score.cases})")
    if scores.task_with_memory and not scores.solver:
        out.print("With no --solver, a task counts as done if what its answer needs was at hand.")
    for miss in scores.misses[:_MISSES_SHOWN]:
        out.print(f"\n{printable(Path(miss.where).name if bundled else miss.where)}: {printable(miss.text, width=200)}")
        out.print(f"  expected {printable(miss.expected, width=200)}; got {printable(miss.got, width=200)}")
    if len(scores.misses) > _MISSES_SHOWN:
        out.print(f"\n--json has all {len(scores.misses):,} misses.")


app.command()(forget)
for _command in (list_, show, history, review, rollback, erase, consolidate, policy, reindex, eval_):
    app.command(_command.__name__.rstrip("_"))(_command)


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="memory")
