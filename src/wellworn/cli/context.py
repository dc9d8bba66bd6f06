"""`wellworn context`."""

from typing import Annotated

import typer

from wellworn.cli.common import Agent, AsJson, Home, counted, emit_json, err, open_store, out, printable


def context(
    query: Annotated[
        str, typer.Argument(metavar="[QUERY]", show_default=False, help="The task. By default, the plan's next step.")
    ] = "",
    view: Annotated[
        str, typer.Option("--view", metavar="NAME", help="planner, worker, reviewer, or one from views.toml.")
    ] = "worker",
    budget: Annotated[int, typer.Option("--budget", min=1, metavar="TOKENS", help="What it must fit in.")] = 2000,
    user: Annotated[str | None, typer.Option("--user", metavar="USER", help="Whose facts and threads.")] = None,
    thread: Annotated[str | None, typer.Option("--thread", metavar="THREAD", help="The thread of this work.")] = None,
    plan: Annotated[str | None, typer.Option("--plan", metavar="NAME", help="By default, the active one.")] = None,
    by: Annotated[str | None, typer.Option("--by", metavar="WHO", help="Whose step of the plan to show.")] = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Print what an agent should see for a task, from every kind of memory, within a token budget."""
    from wellworn.context import assemble

    with open_store(home) as store:  # a project may have plans and no store yet
        found = assemble(store, agent, query, user=user, budget=budget, view=view, thread=thread, plan=plan, by=by)
    if as_json:
        emit_json(found.to_json())
    elif found.items:
        out.print(printable(found.text))
    elif found.omitted:
        err.print(f"The budget has no room for any of {counted(len(found.omitted), 'item')}.")
    else:
        err.print("Nothing in memory bears on this.")
    for problem in found.problems:
        err.print(printable(problem))
