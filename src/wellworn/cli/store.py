"""`wellworn store` and `wellworn doctor`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from wellworn.cli.common import AsJson, By, Home, counted, emit_json, out, printable
from wellworn.errors import StoreError
from wellworn.settings import DATABASE_FILE, SQLITE, base_settings

app = typer.Typer(no_args_is_help=True, help="Copy, back up and restore the store, with all its workspaces.")

Replace = Annotated[
    bool, typer.Option("--replace", help="Erase all that the target holds. By default it must be empty.")
]

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="store")
    root.command()(doctor)


@app.command()
def copy(
    to: Annotated[
        str | None,
        typer.Option("--to", metavar="URL", show_default=False, help="Copy the store that is in use to this database."),
    ] = None,
    replacing: Replace = False,
    by: By = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Copy the home's SQLite store into the database that WELLWORN_DATABASE_URL names. The source stays as it is."""
    from wellworn.store import transfer

    in_use = base_settings(home)
    if to is None:
        source, target = replace(in_use, database_url=f"{SQLITE}{in_use.home / DATABASE_FILE}"), in_use
        if source == target:
            raise StoreError("Name the database to copy into, in WELLWORN_DATABASE_URL or with --to URL.")
    else:
        source, target = in_use, replace(in_use, database_url=to)
    rows = transfer.copy(source, target, replacing=replacing, by=by)
    _report(rows, as_json, "Copied {}. Every process with that URL in WELLWORN_DATABASE_URL now uses the copy.")


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that does not exist yet.")],
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Write the store, as it is at one moment, to one file. Servers may go on running."""
    from wellworn.store import transfer

    rows = transfer.back_up(base_settings(home), file)
    _report(rows, as_json, "Backed up {}. The file holds your users' conversations, and only you can read it.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup of a SQLite or a PostgreSQL store.")],
    replacing: Replace = False,
    by: By = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Fill the store from a backup, wholly or not at all."""
    from wellworn.store import transfer

    rows = transfer.restore(file, base_settings(home), replacing=replacing, by=by)
    _report(rows, as_json, "Restored {}. Tokens revoked and users erased since the backup are back: redo those.")


def _report(rows: dict[str, int], as_json: bool, sentence: str) -> None:
    if as_json:
        emit_json({"rows": sum(rows.values()), "tables": rows})
    else:
        out.print(printable(sentence.format(counted(sum(rows.values()), "row"))))


def doctor(
    connect: Annotated[
        bool, typer.Option("--connect", help="Also ask each upstream in wellworn.toml for an answer, without a key.")
    ] = False,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Check the installation, the settings, the store and the routines, and say what to put right. Changes nothing."""
    from wellworn.cli.doctor_checks import check_up

    checks = list(check_up(home, connect=connect))
    failed, warned = (sum(check.status == status for check in checks) for status in ("failed", "warning"))
    if as_json:
        emit_json({"ok": not failed, "checks": [asdict(check) for check in checks]})
    else:
        width = max(len(check.name) for check in checks)
        for check in checks:
            status = (f"{check.status:<9}", _STYLES[check.status])
            out.print(Text.assemble(status, f"{check.name:<{width}}  ", printable(check.detail)))
        out.print(
            f"\n{counted(failed, 'failure')}, {counted(warned, 'warning')}." if failed + warned else "\nAll is well."
        )
    if failed:
        raise typer.Exit(1)
