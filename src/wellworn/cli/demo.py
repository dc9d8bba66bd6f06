"""`wellworn demo`."""

import os
import socket
import sys
import threading
from contextlib import chdir, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli.common import AsJson, emit_json, err, nearest_home
from wellworn.cli.learn import showing_progress
from wellworn.cli.serve import Port, run
from wellworn.errors import WellwornError

CONVERSATIONS = 100
NEWCOMERS = 30
DAYS = 30

Keep = Annotated[
    Path | None,
    typer.Option(
        "--home",
        callback=nearest_home,
        metavar="FOLDER",
        show_default=False,
        help="Keep the demo's history and routines in this new or empty folder. By default nothing is kept.",
    ),
]
Serve = Annotated[bool, typer.Option("--serve", help="Then open the dashboard on the demo's data, until Ctrl-C.")]


def demo(home: Keep = None, serve: Serve = False, port: Port = 8484, as_json: AsJson = False) -> None:
    """See Wellworn learn, prove and serve for a made-up business: offline, with no key."""
    from wellworn.cli import demo_views as views
    from wellworn.demo.home import demo_home
    from wellworn.server.listening import listen

    # The port is taken first, so that a busy one is found before the work is done.
    with listen("127.0.0.1", port) if serve else nullcontext() as listener, demo_home(home) as folder:
        _tell(folder, folder if home else None, as_json)
        if listener:
            _open_dashboard(folder, listener)
        elif not as_json:
            views.print_next_steps(folder if home else None)


def _tell(folder: Path, kept: Path | None, as_json: bool) -> None:
    from wellworn.cli import demo_views as views

    if not as_json:
        views.print_opening()
    with showing_progress() as progress:
        from wellworn.demo.lesson import record_and_learn

        learned = record_and_learn(folder, CONVERSATIONS, progress)
    if not as_json:
        views.print_learned(learned, NEWCOMERS)
    from wellworn.demo.comparison import compare, newcomers

    comparison = compare(folder, newcomers(NEWCOMERS, known=CONVERSATIONS))
    if as_json:
        emit_json(views.summary(learned, comparison, kept))
    else:
        views.print_comparison(comparison)
    if not comparison.equal:
        raise WellwornError(
            "The business ended in another state with Wellworn than without. That is a bug in Wellworn."
        )


def _open_dashboard(folder: Path, listener: socket.socket) -> None:
    from wellworn.demo.month import pass_days
    from wellworn.demo.office import furnish
    from wellworn.demo.server import ScriptedServer
    from wellworn.server.routing import Upstreams
    from wellworn.serving.calls import Caller

    sys.stdout.flush()
    err.print(f"\nFilling the dashboard with {DAYS} days at the desk. Ctrl-C ends the demo.")
    pass_days(folder, DAYS, known=CONVERSATIONS + NEWCOMERS)
    furnish(folder)
    # The dashboard shows the plans of its working folder.
    with chdir(folder), ScriptedServer() as model:
        _browse(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        run(listener, folder, Upstreams(model.url), Caller("default"))


def _browse(url: str) -> None:
    """Only for a person at a screen: without one, `webbrowser` would start a browser in this very terminal."""
    import webbrowser

    screen = sys.platform in ("darwin", "win32") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if screen and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
