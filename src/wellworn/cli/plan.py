"""`wellworn plan`: work that outlives the agent which started it. Only citing a receipt opens the store."""

import re
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellworn.cli.common import Agent, AsJson, Home, emit_json, err, open_store, out, printable

if TYPE_CHECKING:
    from wellworn.plans.plans import Plans

app = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The plan.")]
Number = Annotated[int, typer.Argument(metavar="N", help="The step, counted from 1.")]
Who = Annotated[str | None, typer.Option("--by", metavar="WHO", help="Who acts. By default, your login.")]
Holder = Annotated[str, typer.Option("--by", metavar="WHO", help="The helper's name.")]
Lease = Annotated[float, typer.Option("--lease", metavar="SECONDS", help="How long the claim holds.")]


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="plan")


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


@app.callback()
def plan(home: Home = None) -> None:
    """Keep the place in long work: steps, claims and evidence, in a Markdown file in this folder."""


@app.command()
def new(
    name: Name,
    goal: Annotated[str, _option("TEXT", "What the work is for.")],
    step: Annotated[list[str], _option("TEXT", "A step. Give one for each, in order.")],
    done_when: Annotated[str, _option("TEXT", "The definition of done.")] = "",
    after: Annotated[list[str] | None, _option("N=M,...", "Step N waits for these steps.")] = None,
    check: Annotated[list[str] | None, _option("N=COMMAND", "Step N is done only if this succeeds.")] = None,
    step_done_when: Annotated[list[str] | None, _option("N=TEXT", "What done means for step N.")] = None,
    recover: Annotated[list[str] | None, _option("N=TEXT", "What to do if step N was left half done.")] = None,
    by: Who = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Start a plan, in plans/NAME.md."""
    from wellworn.plans.model import NewStep

    given = {"--after": after, "--step-done-when": step_done_when, "--check": check, "--recover": recover}
    waits, means, checks, recoveries = (_by_step(flag, values or [], len(step)) for flag, values in given.items())
    steps = [
        NewStep(text, _numbers(waits[at]), means[at], checks[at], recover=recoveries[at])
        for at, text in enumerate(step)
    ]
    made = _plans().new(name, goal, steps, done_when=done_when, by=by)
    _report(made, f"Wrote {made.path}. `wellworn plan next` says what to do.", as_json)


@app.command()
def add(
    name: Name,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The step.")],
    after: Annotated[str, _option("M,...", "The steps that it waits for.")] = "",
    done_when: Annotated[str, _option("TEXT", "What done means for it.")] = "",
    check: Annotated[str, _option("COMMAND", "It is done only if this succeeds.")] = "",
    timeout: Annotated[float | None, _option("SECONDS", "How long the check may take. By default 600.")] = None,
    recover: Annotated[str, _option("TEXT", "What to do if it was left half done.")] = "",
    by: Who = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Add a step after the last."""
    from wellworn.plans.model import NewStep

    step = _plans().add(name, NewStep(text, _numbers(after), done_when, check, timeout, recover), by=by)
    _report(step, f"Added step {step.number}.", as_json)


@app.command("next")
def next_(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="By default, the one that is yours.")] = None,
    by: Annotated[str | None, _option("WHO", "Your name: your own step comes first, and others' are skipped.")] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Say all that a fresh agent needs: the goal, what is done, the next step and the latest notes."""
    position = _plans().next(name, by=by)
    _report(position, str(position), as_json)


@app.command()
def claim(
    name: Name,
    by: Holder,
    number: Annotated[int | None, typer.Argument(metavar="[N]", help="By default, the first that is free.")] = None,
    lease: Lease = 1800,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Take a step under a lease, and print the step's brief."""
    brief = _plans().claim(name, number, by=by, lease=lease)
    _report(brief, str(brief), as_json)


@app.command()
def renew(
    name: Name, number: Number, by: Holder, lease: Lease = 1800, home: Home = None, as_json: AsJson = False
) -> None:
    """Extend your claim on a step."""
    _report(_plans().renew(name, number, by=by, lease=lease), f"Step {number} is yours for {lease:g} seconds.", as_json)


@app.command()
def release(
    name: Name,
    number: Number,
    by: Holder,
    note: Annotated[str, _option("TEXT", "For whoever takes it next.")] = "",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Give a claimed step back."""
    _report(_plans().release(name, number, by=by, note=note), f"Step {number} is free again.", as_json)


@app.command()
def done(
    name: Name,
    number: Number,
    what: Annotated[str, _option("TEXT", "What changed.")],
    where: Annotated[str, _option("TEXT", "Where it changed.")],
    how: Annotated[str, _option("TEXT", "How it was applied.")],
    verified: Annotated[str, _option("TEXT", "How it was verified.")],
    receipt: Annotated[str | None, _option("RUN", "The id of a run that did it.")] = None,
    by: Annotated[str | None, _option("WHO", "Who did it. By default, whoever claimed it.")] = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Tick a step, with evidence. Its check, if it has one, is run first."""
    from wellworn.plans.plans import Plans

    with nullcontext() if receipt is None else open_store(home, create=False) as store:
        plans = Plans(Path.cwd(), store, agent)
        step = plans.done(name, number, what=what, where=where, how=how, verified=verified, by=by, receipt=receipt)
    _report(step, f"Step {number} is done{', and its check passed' if step.check else ''}.", as_json)


@app.command()
def log(
    name: Name,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="A note to add.")] = None,
    step: Annotated[int | None, _option("N", "The step that the note, or the log to print, is about.")] = None,
    by: Who = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Add a note to the log or, without one, print the log."""
    from wellworn.plans.briefs import entry_line

    if text is not None:
        entry = _plans().log(name, text, step=step, by=by)
        _report(entry, entry_line(entry), as_json)
        return
    found = _plans().get(name)
    entries = [entry for entry in found.log if step is None or entry.step == found.step(step).number]
    _report(entries, "\n".join(map(entry_line, entries)) or "Nothing is logged.", as_json)


@app.command()
def show(name: Name, home: Home = None, as_json: AsJson = False) -> None:
    """Show every step with its state and evidence."""
    from wellworn.plans.briefs import overview

    found = _plans().get(name)
    _report(found, overview(found), as_json)


@app.command("list")
def list_(home: Home = None, as_json: AsJson = False) -> None:
    """List the plans in this folder."""
    from wellworn.plans.folder import progress

    plans = _plans().list()
    lines = [
        f"{one.name}: {printable(one.goal, width=80)} ({'finished' if one.finished else progress(one)})"
        for one in plans
    ]
    _report(plans, "\n".join(lines) or "There are no plans here. Start one with `wellworn plan new`.", as_json)
    for problem in _plans().problems().values():
        err.print(printable(problem))


@app.command()
def finish(name: Name, by: Who = None, home: Home = None, as_json: AsJson = False) -> None:
    """Close a plan. Refused while any step is open or unverified."""
    _report(_plans().finish(name, by=by), f'The plan "{name}" is finished.', as_json)


def _plans() -> "Plans":
    from wellworn.plans.plans import Plans

    return Plans(Path.cwd())


def _report(value: object, text: str, as_json: bool) -> None:
    from wellworn.plans.model import as_json as plain

    if as_json:
        emit_json(plain(value))
    else:
        out.print(printable(text))


def _by_step(flag: str, values: list[str], count: int) -> list[str]:
    """Each step's value, from `N=VALUE`."""
    found = [""] * count
    for value in values:
        given = re.fullmatch(r"([0-9]{1,4})=(.+)", value, re.DOTALL)
        if not given or not 1 <= int(given[1]) <= count:
            raise typer.BadParameter(f"write N=VALUE, where N is a step from 1 to {count}.", param_hint=flag)
        if found[int(given[1]) - 1]:
            raise typer.BadParameter(f"it is given twice for step {given[1]}.", param_hint=flag)
        found[int(given[1]) - 1] = given[2]
    return found


def _numbers(text: str) -> tuple[int, ...]:
    numbers = text.replace(",", " ").split()
    if not all(re.fullmatch(r"[0-9]{1,4}", number) for number in numbers):
        raise typer.BadParameter("it takes the numbers of steps, such as 1,2.", param_hint="--after")
    return tuple(map(int, numbers))
