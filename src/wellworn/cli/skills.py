"""`wellworn skills`: advice for the model, by version."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli.common import Agent, AsJson, By, Home, counted, emit_json, err, open_store, out, printable

if TYPE_CHECKING:
    from wellworn.skills.model import Learned, Skill, SkillVerdict
    from wellworn.skills.skills import Skills

app = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The skill.")]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for the audit log.")]
Current = Annotated[int | None, typer.Option("--version", metavar="N", help="By default, the one that is enabled.")]
Latest = Annotated[int | None, typer.Option("--version", metavar="N", help="By default, the latest.")]


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="skills")


@app.callback()
def skills(home: Home = None) -> None:
    """Keep SKILL.md folders by version, test them, and decide which each agent is given."""


@app.command("list")
def list_(home: Home = None, agent: Agent = "default", as_json: AsJson = False) -> None:
    """List the skills, each with its state and success rate for this agent."""
    from wellworn.store.database import MissingStoreError

    found: list[Skill] = []
    with suppress(MissingStoreError), _skills(home, agent) as skills:
        found = skills.list()
    if as_json:
        emit_json([_summary(skill) for skill in found])
    elif found:
        print_list(found)
    else:
        out.print("There are no skills yet. Add one with `wellworn skills add FOLDER`.")


@app.command()
def show(
    name: Name, version: Current = None, home: Home = None, agent: Agent = "default", as_json: AsJson = False
) -> None:
    """Show a skill's instructions and files, and the success rate of each version."""
    with _skills(home, agent) as skills:
        skill, versions, files = skills.get(name, version), skills.versions(name), list(skills.files(name, version))
    if as_json:
        emit_json(skill.to_json() | {"files": files, "versions": [_summary(one) for one in versions]})
    else:
        print_details(skill, versions, files)


@app.command()
def add(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder that holds SKILL.md.")],
    enable: Annotated[bool, typer.Option(help="Whether this agent is given it.")] = True,
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Check a skill against the Agent Skills specification, and keep it as a new version."""
    from wellworn.skills.skills import obstacle

    with _skills(home, agent, create=True) as skills:
        skill = skills.add(folder, enable=enable, by=by)
    _report(skill, as_json)
    if enable and skill.state == "disabled":
        err.print(printable(obstacle(skill)))


@app.command("test")
def run_tests(
    name: Name,
    version: Latest = None,
    answer: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Your agent, for tests that ask. It reads JSON, and prints.")
    ] = None,
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Run the tests in a version's tests.yaml. They are programs, and run as you."""
    from wellworn.skills.testing import asking

    with _skills(home, agent) as skills:
        verdicts = skills.test(name, version, answer=None if answer is None else asking(answer), by=by)
    if as_json:
        emit_json([asdict(verdict) for verdict in verdicts])
    else:
        print_verdicts(verdicts)
    if failed := sum(not verdict.passed for verdict in verdicts):
        err.print(f"{failed} of {counted(len(verdicts), 'test')} failed.")
        raise typer.Exit(1)


@app.command()
def enable(
    name: Name,
    version: Latest = None,
    force: Annotated[bool, typer.Option("--force", help="Even if its tests have not passed.")] = False,
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Give an agent one version of a skill."""
    with _skills(home, agent) as skills:
        _report(skills.enable(name, version, force=force, by=by), as_json)


@app.command()
def disable(name: Name, by: By = None, home: Home = None, agent: Agent = "default", as_json: AsJson = False) -> None:
    """Take a skill from one agent."""
    with _skills(home, agent) as skills:
        _report(skills.disable(name, by=by), as_json)


@app.command()
def deprecate(
    name: Name,
    version: Annotated[int | None, typer.Option("--version", metavar="N", help="By default, all.")] = None,
    reason: Reason = "",
    undo: Annotated[bool, typer.Option("--undo", help="Give it back to the agents that had it.")] = False,
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Take a skill, or one version of it, from every agent."""
    with _skills(home, agent) as skills:
        _report(skills.deprecate(name, version, reason=reason, undo=undo, by=by), as_json)


@app.command()
def rollback(
    name: Name,
    version: Annotated[int | None, typer.Option("--version", metavar="N", help="By default, the one before.")] = None,
    reason: Reason = "",
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Give an agent back the version that it had before."""
    with _skills(home, agent) as skills:
        _report(skills.rollback(name, version, reason=reason, by=by), as_json)


@app.command()
def record(
    name: Name,
    success: Annotated[bool, typer.Option("--success/--failure", help="How it went.", show_default=False)],
    version: Current = None,
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="The conversation that used it.")] = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Report how one use of a skill went."""
    with _skills(home, agent) as skills:
        skill = skills.record(name, success=success, version=version, conversation=conversation)
    known = counted(skill.successes + skill.failures, "use")
    _report(skill, as_json, f"Version {skill.version} of {skill.name} has succeeded in {skill.successes:,} of {known}.")


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where your agent looks for skills.")],
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="One skill, whatever its state.")] = None,
    version: Current = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Make a folder hold the agent's enabled skills, or write one into it to edit."""
    if name is None and version is not None:
        raise typer.BadParameter("it needs the name of a skill.", param_hint="--version")
    with _skills(home, agent) as skills:
        written = [str(path) for path in skills.export(folder, name, version)]
    if as_json:
        emit_json(written)
    else:
        out.print(printable("\n".join(f"Wrote {path}" for path in written) or "No skill is enabled."))


@app.command()
def note(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A quirk of the environment.")],
    key: Annotated[str | None, typer.Option(metavar="K", help="A later note with this key replaces it.")] = None,
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Note a quirk of the environment, as a fact that every agent in the workspace can recall."""
    with _skills(home, agent, create=True) as skills:
        noted = skills.note(text, key=key, by=by)
    if as_json:
        emit_json(noted.to_json())
    else:
        (out if noted.fact else err).print(printable(f"{'Noted' if noted.fact else 'Not noted'}. {noted.reason}"))
    if not noted.fact:
        raise typer.Exit(1)


@contextmanager
def _skills(home: Path | None, agent: str, *, create: bool = False) -> Iterator["Skills"]:
    from wellworn.skills.skills import Skills

    with open_store(home, create=create) as store:
        yield Skills(store, agent)


def _summary(skill: "Skill") -> dict[str, object]:
    return {key: value for key, value in skill.to_json().items() if key != "instructions"}


def _report(skill: "Skill", as_json: bool, text: str = "") -> None:
    if as_json:
        emit_json(_summary(skill))
    else:
        out.print(text or standing(skill))


def print_list(skills: Sequence["Skill"]) -> None:
    width = max(len("Skill"), *(len(skill.name) for skill in skills))
    out.print(f"{'Skill':<{width}}  Version  {'State':<10}  {'Success':<14}  Description", style="bold")
    for skill in skills:
        version = str(skill.version) if skill.version == skill.latest else f"{skill.version} of {skill.latest}"
        description = printable(skill.description, width=60)
        out.print(f"{skill.name:<{width}}  {version:<7}  {skill.state:<10}  {_success(skill):<14}  {description}")


def print_details(skill: "Skill", versions: Sequence["Skill"], files: Sequence[str]) -> None:
    out.print(standing(skill), style="bold")
    out.print(printable(f"{skill.description}\n\n{skill.instructions}\n\nFiles: {', '.join(files)}\n"))
    out.print(f"Version  {'State':<10}  {'Added':<10}  {'Origin':<7}  {'Tests':<7}  Uses  Success", style="bold")
    for one in versions:
        tests = {None: "not run", True: "passed", False: "failed"}[one.passed] if one.tests else "none"
        out.print(
            f"{one.version:>7}  {one.state:<10}  {one.created:%Y-%m-%d}  {one.origin:<7}  {tests:<7}  "
            f"{one.uses:>4}  {_success(one)}"
        )


def standing(skill: "Skill") -> str:
    state = {"draft": "a draft", "disabled": "not enabled"}.get(skill.state, skill.state)
    reason = f": {printable(skill.deprecated).rstrip('.')}" if skill.deprecated else ""
    return f"Version {skill.version} of {skill.name} is {state}{reason}."


def print_verdicts(verdicts: Sequence["SkillVerdict"]) -> None:
    for verdict in verdicts:
        out.print(f"{'passed' if verdict.passed else 'FAILED'}  {printable(verdict.name, width=100)}")
        for line in verdict.detail.splitlines():
            out.print(f"        {printable(line)}")


def print_learned(learned: "Learned") -> None:
    if learned.drafted:
        names = ", ".join(skill.name for skill in learned.drafted)
        out.print(f"\nDrafted {counted(len(learned.drafted), 'skill')} for jobs that were not compiled: {names}.")
        out.print("Read one with `wellworn skills show NAME`. None is used before `wellworn skills enable NAME`.")
    for one in learned.proposed:
        out.print(
            f"\n{one.alike} of the last {one.uses} uses of the skill {one.skill} fit one routine, which is "
            f"proposed. Read it with `wellworn routines show {one.routine}`."
        )


def _success(skill: "Skill") -> str:
    rate = skill.success_rate
    return "-" if rate is None else f"{rate:.0%} of {skill.successes + skill.failures:,}"
