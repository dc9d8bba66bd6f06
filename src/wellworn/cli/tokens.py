"""`wellworn tokens`."""

from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from wellworn.access.identity import Role
from wellworn.cli.common import AsJson, By, Home, counted, emit_json, err, open_store, out, printable
from wellworn.settings import workspace_name

if TYPE_CHECKING:
    from wellworn.access.tokens import AccessToken, AccessTokens
    from wellworn.store.database import Store

app = typer.Typer(no_args_is_help=True, help="Make, list and revoke the tokens that the server asks for.")

Workspace = Annotated[
    str | None,
    typer.Option("--workspace", metavar="NAME", help="By default $WELLWORN_WORKSPACE, else the one named default."),
]


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="tokens")


@app.command()
def create(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who or what will use it, for the audit log.")],
    role: Annotated[
        Role, typer.Option("--role", help="An agent calls, a reviewer also approves, an admin also manages tokens.")
    ] = "agent",
    workspace: Workspace = None,
    days: Annotated[float | None, typer.Option("--days", metavar="N", help="Let it expire. By default, never.")] = None,
    by: By = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Make a token, and print it this once. From then on the server asks every caller for one."""
    with open_store(home) as store:
        token, secret = _tokens(store, workspace).create(name, role, days=days, by=by)
    if as_json:
        return emit_json(_plain(token) | {"token": secret})
    out.print(secret)
    err.print(
        f"This {token.role} token is for the workspace {token.workspace}, and has the id {token.id}. "
        "Keep it now, since only its hash is stored. Send it in the header X-Wellworn-Token."
    )
    return None


@app.command("list")
def list_(
    workspace: Annotated[
        str | None, typer.Option("--workspace", metavar="NAME", help="Only this workspace. By default, all.")
    ] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """List the tokens, without the tokens themselves."""
    from wellworn.access.tokens import every_token
    from wellworn.store.database import MissingStoreError

    try:
        with open_store(home, create=False) as store:
            found = _tokens(store, workspace).list() if workspace else every_token(store)
    except MissingStoreError:
        found = []
    if as_json:
        return emit_json([_plain(token) for token in found])
    if not found:
        return out.print("There are no tokens. Make one with `wellworn tokens create NAME --role ROLE`.")
    table = Table("Id", "Name", "Workspace", "Role", "State", "Made", "Expires", box=None, pad_edge=False)
    for one in found:
        expires = f"{one.expires:%Y-%m-%d}" if one.expires else "never"
        table.add_row(
            one.id, printable(one.name), one.workspace, one.role, one.state, f"{one.created:%Y-%m-%d}", expires
        )
    return out.print(table)


@app.command()
def revoke(
    which: Annotated[str, typer.Argument(metavar="ID|NAME", help="The token's id, or its name.")],
    workspace: Workspace = None,
    by: By = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Revoke a token, and end the dashboard sessions that were opened with it."""
    with open_store(home, create=False) as store:
        token = _tokens(store, workspace).revoke(which, by=by)
    if as_json:
        return emit_json(_plain(token))
    return out.print(printable(f"Revoked {token.name} ({token.id}). Running servers refuse it within about a second."))


@app.command()
def clear(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    by: By = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Delete the tokens of every workspace. A server on loopback then asks for none."""
    from wellworn.access import tokens

    with open_store(home, create=False) as store:
        if not yes:
            typer.confirm("Delete the tokens of every workspace?", abort=True, err=True)
        count = tokens.clear(store, by=by)
    if as_json:
        return emit_json({"deleted": count})
    return out.print(f"Deleted {counted(count, 'token')}. A server on loopback now asks for none.")


def _tokens(store: "Store", workspace: str | None) -> "AccessTokens":
    from wellworn.access.tokens import AccessTokens

    return AccessTokens(store if workspace is None else store.of(workspace_name(workspace, "--workspace")))


def _plain(token: "AccessToken") -> dict[str, object]:
    fields = asdict(token) | {"state": token.state}
    return {key: value.isoformat() if isinstance(value, datetime) else value for key, value in fields.items()}
