"""`wellworn memory consolidate`, `policy`, `reindex` and `eval`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellworn.cli.common import Agent, AnyAgent, AsJson, By, Home, counted, emit_json, err, open_store, out, printable
from wellworn.cli.memory_review import Limit
from wellworn.errors import FactError

if TYPE_CHECKING:
    from wellworn.memory.evaluation.scoring import Scores

_MISSES_SHOWN = 20

Model = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="FILE.py:NAME",
        help="Extract with this function from a prompt to its answer, and not the helper.",
    ),
]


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


COMMANDS = (consolidate, policy, reindex, eval_)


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
