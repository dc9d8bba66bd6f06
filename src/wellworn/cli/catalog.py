"""`wellworn catalog`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli.common import (
    Agent,
    AsJson,
    By,
    Home,
    ToolFiles,
    counted,
    diverted,
    emit_json,
    err,
    open_store,
    out,
    printable,
)
from wellworn.errors import CatalogError

if TYPE_CHECKING:
    from wellworn.catalog.catalog import Catalog
    from wellworn.catalog.gaps import Gap
    from wellworn.catalog.model import Project

app = typer.Typer(
    no_args_is_help=True, help="Register projects, whose files and release targets agents pick from menus."
)

_EMPTY = "The catalog is empty. Register a project with `wellworn catalog add FILE`."


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="catalog")


@contextmanager
def _catalog(
    home: Path | None, agent: str = "default", by: str | None = None, create: bool = False
) -> Iterator["Catalog"]:
    from wellworn.catalog.catalog import Catalog
    from wellworn.store.database import MissingStoreError

    try:
        store = open_store(home, create)
    except MissingStoreError as error:
        raise CatalogError(f"There is no store at {error.args[0]}. {_EMPTY}") from None
    with store:
        yield Catalog(store, agent, by=by)


@app.command()
def add(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The project's YAML.")],
    by: By = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Register a project, or bring it up to date after its file has changed."""
    with _catalog(home, by=by, create=True) as catalog:
        project, faults = catalog.add(file), catalog.faults()
    if as_json:
        emit_json(_as_data(project, faults))
    else:
        _show(project, faults)


@app.command("list")
def list_(as_json: AsJson = False, home: Home = None) -> None:
    """Show the projects, with their roots and targets."""
    with _catalog(home) as catalog:
        projects, faults = catalog.projects(), catalog.faults()
    if as_json:
        return emit_json({"projects": [_as_data(project, faults) for project in projects]})
    for project in projects:
        _show(project, faults)
    if not projects:
        out.print(_EMPTY)
    return None


@app.command()
def remove(
    project: Annotated[str, typer.Argument(metavar="PROJECT")],
    by: By = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Unregister a project. Its files stay as they are."""
    with _catalog(home, by=by) as catalog:
        catalog.remove(project)
    if as_json:
        emit_json({"removed": project})
    else:
        out.print(f"Removed {project}.")


@app.command()
def check(
    tools: ToolFiles = None,
    offline: Annotated[bool, typer.Option("--offline", help="Do not try the targets' checks.")] = False,
    agent: Agent = "default",
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Prove that every root, command, target and routine points at something real. What fails leaves the menus."""
    with _catalog(home, agent) as catalog:
        if not catalog.projects():
            raise CatalogError(_EMPTY)
        with diverted():
            verdicts = catalog.check(tools=tools, offline=offline)
    failed = sum(verdict.fault is not None for verdict in verdicts)
    if as_json:
        emit_json({"ok": not failed, "checked": [asdict(verdict) for verdict in verdicts]})
    else:
        for one in verdicts:
            out.print(
                printable(f"FAIL  {one.kind} {one.id}: {one.fault}" if one.fault else f"ok    {one.kind} {one.id}")
            )
    if failed:
        err.print(f"{failed} of {len(verdicts)} failed, and will stay out of the menus until a check passes.")
        raise typer.Exit(1)


@app.command()
def gaps(
    close: Annotated[int | None, typer.Option("--close", metavar="N", help="Take this gap off the list.")] = None,
    note: Annotated[str, typer.Option("--note", metavar="TEXT", help="With --close: what was done about it.")] = "",
    closed: Annotated[bool, typer.Option("--closed", help="List the closed gaps.")] = False,
    by: By = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """List what agents needed and did not find, the most frequent first."""
    if note and close is None:
        raise typer.BadParameter("it goes with --close.", param_hint="--note")
    with _catalog(home, by=by) as catalog:
        found = catalog.gaps(closed=closed) if close is None else [catalog.close_gap(close, note=note)]
    if as_json:
        emit_json({"gaps": [_gap_data(gap) for gap in found]})
    elif close is not None:
        out.print(f"Closed gap {close}. It comes back if an agent files it again.")
    elif not found:
        out.print(f"There are no {'closed' if closed else 'open'} gaps.")
    else:
        for gap in found:
            about = f"{counted(gap.times, 'time')}, last on {gap.last:%Y-%m-%d}" + (
                f", at {gap.place}" if gap.place else ""
            )
            out.print(printable(f"{gap.number:>4}  {gap.need}  ({about})"))


@app.command()
def releases(
    limit: Annotated[int, typer.Option("--limit", min=1, max=10_000, metavar="N", help="How many to show.")] = 20,
    accept: Annotated[
        int | None, typer.Option("--accept", metavar="N", help="Give your word that this unverified release is live.")
    ] = None,
    by: By = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Show the receipts of the latest releases."""
    with _catalog(home, by=by) as catalog:
        found = catalog.releases(limit) if accept is None else [catalog.accept(accept)]
    if as_json:
        return emit_json({"releases": [asdict(one) for one in found]})
    for one in found:
        why = f"Accepted as live by {one.accepted_by}." if one.accepted_by else one.reason
        out.print(printable(f"{one.number:>4}  {one.started[:19]}  {one.target}  {one.status}. {why}"))
    if not found:
        out.print("There have been no releases.")
    return None


def _gap_data(gap: "Gap") -> dict[str, object]:
    times = {"first": gap.first, "last": gap.last, "closed": gap.closed}
    return asdict(gap) | {name: at and at.isoformat() for name, at in times.items()}


def _as_data(project: "Project", faults: dict[str, str]) -> dict[str, object]:
    return {
        "project": project.id,
        "description": project.description,
        "file": str(project.file),
        "roots": [{"id": id, "path": str(one.folder), "fault": faults.get(id)} for id, one in project.roots.items()],
        "targets": [
            {"id": id, "covers": [*one.covers], "fault": faults.get(id)} for id, one in project.targets.items()
        ],
        "routines": project.routines,
    }


def _show(project: "Project", faults: dict[str, str]) -> None:
    out.print(printable(f"{project.id}: {project.description}"))
    parts = {id: f"root    {id}  {root.folder}" for id, root in project.roots.items()}
    parts |= {id: f"target  {id}  covers {', '.join(one.covers)}" for id, one in project.targets.items()}
    for id, line in parts.items():
        out.print(printable(f"  {line}" + (f"\n          Not in the menus: {faults[id]}" if id in faults else "")))
