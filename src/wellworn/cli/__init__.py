"""The command line. Its modules import the heavy parts inside their commands, so that `--help` stays quick."""

import errno
import io
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from wellworn.cli import (
    catalog,
    demo,
    history,
    learn,
    mcp,
    memory,
    plan,
    report,
    routines,
    runs,
    serve,
    skills,
    sources,
    store,
    threads,
    tokens,
)
from wellworn.cli.common import Home, err, printable
from wellworn.errors import WellwornError


def _hide_flag_types(command: Any, ctx: Any) -> None:
    """Typer's help writes `<bool>` after a flag, as if it took a value."""
    for parameter in command.get_params(ctx):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for inner in getattr(command, "commands", {}).values():
        _hide_flag_types(inner, ctx)


class _Commands(TyperGroup):
    """Turns what a person can put right into a message and exit status 1."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _hide_flag_types(self, ctx)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()  # a closed pipe must show here, where Typer ends quietly, and not at exit
        except WellwornError as error:
            err.print(printable(error))
            raise typer.Exit(1) from error
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            err.print("The disk is full, so the output is incomplete.")
            raise typer.Exit(1) from error


app = typer.Typer(
    name="wellworn",
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"wellworn {version('wellworn')}")
        raise typer.Exit


@app.callback()
def _wellworn(
    home: Home = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Learn the jobs that an agent repeats, prove them on its history, and do them without the model."""


app.command()(demo.demo)
app.command("import")(history.import_)
app.command()(history.export)
app.command()(history.forget)
app.command()(learn.learn)
app.command()(learn.prove)
app.command()(serve.serve)
app.command()(report.trail)
app.command()(report.report)
app.command()(serve.off)
app.command()(serve.on)
app.command()(mcp.connect)
app.add_typer(routines.app, name="routines")
for _commands in (runs, catalog, mcp, plan, memory, sources, threads, skills, tokens, store):
    _commands.register(app)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a narrow locale must not end a report
    app(arguments, prog_name="wellworn")
