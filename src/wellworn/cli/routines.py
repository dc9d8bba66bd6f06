"""`wellworn routines`: looking at routines, and deciding which are served."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli import routine_files, routine_trial
from wellworn.cli.common import Agent, AsJson, By, Home, emit_json, err, open_store, out, printable, report_problem
from wellworn.cli.routine_files import Version, draft
from wellworn.cli.routine_views import details, full_stop, print_details, print_diff, print_list, summary
from wellworn.library.entry import Entry
from wellworn.routines.project_steps import outline, works_in_project
from wellworn.settings import load_settings

if TYPE_CHECKING:
    from wellworn.library.library import Library

app = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The routine.")]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for the audit log.")]


class _Service(StrEnum):
    LIVE = "live"
    SHADOW = "shadow"


@app.callback()
def routines(home: Home = None) -> None:
    """Look at routines, add your own, and decide which are served."""


@app.command("list")
def list_(home: Home = None, agent: Agent = "default", as_json: AsJson = False) -> None:
    """List the routines, each with its state and what its proof showed."""
    from wellworn.store.database import MissingStoreError

    entries: list[Entry] = []
    with suppress(MissingStoreError), _library(home, agent) as library:
        entries = library.list()
    if as_json:
        emit_json([summary(entry) for entry in entries])
    elif entries:
        print_list(entries, load_settings(home).effects)
    else:
        whose = "There are" if agent == "default" else f'The agent "{printable(agent)}" has'
        out.print(f"{whose} no routines yet. Learn some with `wellworn learn FILE`, or see `wellworn demo`.")
    for entry in entries:
        _print_notes(entry)


@app.command()
def show(
    name: Name,
    version: Version = None,
    as_yaml: Annotated[bool, typer.Option("--yaml", help="Print the YAML alone.")] = False,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Show a routine: its YAML, state, proof, disagreements, guards and versions."""
    if as_yaml and as_json:
        raise typer.BadParameter("give --yaml or --json, not both.")
    with _library(home, agent) as library:
        entry, versions, events = library.get(name, version), library.versions(name), library.events(name)
    if as_json:
        emit_json(details(entry, versions, events))
    elif not as_yaml:
        print_details(entry, versions, events)
    elif sys.stdout.isatty():
        sys.stdout.write(printable(entry.text))
    else:  # a file that `add` will read must hold the very text, whatever the locale
        sys.stdout.buffer.write(entry.text.encode(errors="backslashreplace"))
    _print_notes(entry)


app.command()(routine_files.check)
app.command()(routine_files.add)
app.command()(draft)
app.command("try")(routine_trial.try_)


@app.command()
def diff(
    name: Name,
    a: Annotated[int | None, typer.Argument(metavar="[A]", help="By default, the version that B replaced.")] = None,
    b: Annotated[int | None, typer.Argument(metavar="[B]", help="By default, the current version.")] = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Show what changed from version A to version B."""
    with _library(home, agent) as library:
        changes = library.diff(name, a, b)
    if as_json:
        emit_json({"name": name, "diff": changes})
    else:
        print_diff(changes or "These versions are the same.")


@app.command()
def promote(
    name: Name,
    to: Annotated[_Service, typer.Option("--to", help="In shadow, a routine is not served.")] = _Service.LIVE,
    version: Version = None,
    reason: Reason = "",
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Serve a routine on your word, whatever its proof says. This also ends a suspension."""
    with _library(home, agent) as library:
        if to is _Service.LIVE:
            _show_commands(library.get(name, version))
        entry = library.promote(name, to.value, by=by, reason=reason, version=version)
    _report(entry, as_json)
    if entry.proof is None or not entry.proof.passed:
        proof = f"Its proof did not pass: {full_stop(entry.proof.reason)}" if entry.proof else "It has no proof."
        err.print(printable(f"{proof} Your word stands in the audit log."))
    if entry.routine and works_in_project(entry.routine):
        err.print("To let a coding agent find it: wellworn connect claude-code|codex")
    elif entry.routine and entry.routine.when is None:
        err.print("It has no `when`, so no conversation will start it.")
    elif entry.routine and entry.routine.when and entry.routine.when.guarded and not entry.guards:
        err.print("It is `guarded` but has no guards, so no conversation will start it.")


def _show_commands(entry: Entry) -> None:
    """A person who allows commands to be run has seen them."""
    if entry.routine and works_in_project(entry.routine):
        err.print(f"{entry.name} will do this in the project's folder:")
        for _, line in outline(entry.routine.steps, {}):
            err.print(f"  {printable(line)}")
        if sys.stdin is not None and sys.stdin.isatty():
            typer.confirm("Allow it?", abort=True, err=True)


@app.command()
def suspend(
    name: Name, reason: Reason = "", by: By = None, home: Home = None, agent: Agent = "default", as_json: AsJson = False
) -> None:
    """Stop serving a routine. No learning or proof brings it back; `promote` does."""
    with _library(home, agent) as library:
        _report(library.suspend(name, by=by, reason=reason), as_json)


@app.command()
def rollback(
    name: Name,
    version: Annotated[
        int | None, typer.Option("--version", metavar="N", help="By default, the one that the current one replaced.")
    ] = None,
    reason: Reason = "",
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Restore another version of a routine, with the guards, proof and state that it had."""
    with _library(home, agent) as library:
        _report(library.rollback(name, version, by=by, reason=reason), as_json)


@contextmanager
def _library(home: Path | None, agent: str) -> Iterator["Library"]:
    from wellworn.library.library import Library

    with open_store(home, create=False) as store:
        yield Library(store, agent, on_problem=report_problem)


def _report(entry: Entry, as_json: bool) -> None:
    if as_json:
        emit_json(summary(entry))
    else:
        turns = "" if entry.state == "live" else " Its turns go to the model."
        out.print(printable(f"{entry.name} is now at version {entry.version}, {entry.state}.{turns}"))


def _print_notes(entry: Entry) -> None:
    for problem in entry.problems:
        report_problem(problem)
    if entry.current and entry.latest > entry.version:
        restore = f"wellworn routines rollback {entry.name} --version {entry.latest}"
        err.print(printable(f"{entry.name} also has a newer version, which `{restore}` makes current."))
