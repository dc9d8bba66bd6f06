"""`wellworn sources`."""

from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli.common import AsJson, By, Home, emit_json, err, open_store, out, printable
from wellworn.cli.memory import Limit, User
from wellworn.errors import SourceError

app = typer.Typer(no_args_is_help=True, help="The systems of record, which are asked afresh and overrule facts.")

Name = Annotated[str, typer.Argument(metavar="NAME")]


@app.command()
def add(
    name: Name,
    folder: Annotated[Path | None, typer.Option("--folder", metavar="FOLDER", help="A folder of documents.")] = None,
    sql: Annotated[
        str | None, typer.Option(metavar="QUERY", help="A SELECT, which may use :query, :key, :user.")
    ] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="Its database, or env:VARIABLE.")] = None,
    function: Annotated[str | None, typer.Option(metavar="FILE.py:NAME", help="A function of the query.")] = None,
    owns: Annotated[
        list[str] | None, typer.Option(metavar="PHRASE", help="What it is the record for, or a pattern of keys.")
    ] = None,
    description: Annotated[str, typer.Option(metavar="TEXT")] = "",
    by: By = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Add a source, or replace the one of that name."""
    from wellworn.memory.sources import Sources

    if [folder, sql, function].count(None) != 2 or (sql is None) != (url is None):
        raise typer.BadParameter("give exactly one of --folder, --sql with --url, and --function.")
    with open_store(home) as store:
        sources = Sources(store)
        if folder is not None:
            source = sources.add_folder(name, folder, owns=owns or (), description=description, by=by)
        elif sql is not None and url is not None:
            source = sources.add_sql(name, url, sql, owns=owns or (), description=description, by=by)
        else:
            source = sources.add_function(name, function or "", owns=owns or (), description=description, by=by)
    emit_json(source.to_json()) if as_json else out.print(f"Added {name}. Try it with `wellworn sources ask QUERY`.")


@app.command("list")
def list_(home: Home = None, as_json: AsJson = False) -> None:
    """The sources, with what each owns."""
    from wellworn.memory.sources import Sources

    with open_store(home, create=False) as store:
        found = Sources(store).list()
    if as_json:
        emit_json([source.to_json() for source in found])
        return
    for source in found:
        owns = f"  owns: {', '.join(source.owns)}" if source.owns else ""
        out.print(printable(f"{source.name}  {source.kind}  {source.target or '(within one process)'}{owns}"))
    if not found:
        err.print("There is no source yet. Add one with `wellworn sources add`.")


@app.command()
def ask(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Only this source.")] = None,
    user: User = None,
    limit: Limit = 5,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """What the sources say now, with citations. The exit status is 1 if any of them failed."""
    from wellworn.memory.sources import Sources

    failures: list[SourceError] = []
    with open_store(home, create=False) as store:
        found = Sources(store).ask(query, limit, source=source, user=user, on_error=failures.append)
    if as_json:
        emit_json([passage.to_json() for passage in found])
    else:
        for passage in found:
            out.print(f"{printable(passage.text, width=2000)}  ({printable(passage.source, width=200)})")
        if not found:
            err.print("No source has anything on that.")
    for failure in failures:
        err.print(printable(failure))
    if failures:
        raise typer.Exit(1)


@app.command()
def remove(name: Name, by: By = None, home: Home = None, as_json: AsJson = False) -> None:
    """Stop asking a source. Its documents or data are not touched."""
    from wellworn.memory.sources import Sources

    with open_store(home, create=False) as store:
        Sources(store).remove(name, by=by)
    emit_json({"removed": name}) if as_json else out.print(f"Removed {name}.")


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="sources")
