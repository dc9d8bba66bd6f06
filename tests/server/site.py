"""A whole server in a thread, and a workspace with something on every page."""

import html
import re
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx2
from sqlalchemy import update

from tests.support.provider import Provider
from tests.support.serving import ROUTINE, eventually
from wellworn.access.tokens import AccessTokens
from wellworn.catalog.gaps import Gaps
from wellworn.history.history import History
from wellworn.library.entry import Disagreement, Proof
from wellworn.library.library import Library
from wellworn.memory.memory import Memory
from wellworn.messages.model import Assistant, Conversation, User
from wellworn.plans.plans import Plans
from wellworn.proving.report import Uncompiled
from wellworn.recording import trail
from wellworn.runs.runs import Runs
from wellworn.runs.tools import tool
from wellworn.server.assembly import assembled
from wellworn.server.listening import listen
from wellworn.server.upstreams import Upstreams
from wellworn.serving.calls import Caller
from wellworn.skills.skills import Skills
from wellworn.store import uncompiled
from wellworn.store.tables import conversations

CHAT = "/v1/chat/completions"
BARE = ("/admin", "/learning")
"""The pages on which `fill` may leave no mark."""

_ASKING = """\
routine: {name}
description: "{mark}"
tools: {{ship: write}}
inputs: {{note: string}}
steps:
  - ask_user: {{question: "Where to, ${{inputs.note}}?", var: place}}
  - ship: {{to: "${{place}}"}}
"""


@contextmanager
def site(home, *, address="127.0.0.1", **options):
    """It always listens on loopback. `address` is only what its guard is told."""
    with (
        Provider() as provider,
        listen("127.0.0.1", 0) as listener,
        assembled(home, address, Upstreams(provider.url), Caller("default"), **options) as server,
    ):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started)
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
                yield SimpleNamespace(url=url, http=http, provider=provider, app=server.config.app)
        finally:
            server.should_exit = True
            thread.join()


def patiently(condition):
    """For the work of a process that has a low priority."""
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)


def holding(token):
    return {"X-Wellworn-Token": token}


def make_token(store, role, name=None):
    return AccessTokens(store).create(name or role, role)[1]


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.text.partition("<main")[2])).split())


def form_key(page):
    return re.search(r'name="form_key" value="(\w+)"', page)[1]


@tool(effect="write")
def ship(to: str):
    if to == "nowhere":
        raise TimeoutError
    return {"shipped": to}


def fill(store, project, mark, name="one"):
    """`mark` is in every text, and `name` in every name. Returns the ids that the routes take."""
    library, runs, memory = Library(store), Runs(store), Memory(store, user=f"user-{name}")
    library.add(ROUTINE.replace("locate_parcel", f"locate_{name}"), "parcel.yaml", by=mark)
    library.promote(f"locate_{name}", by=mark)
    for text in (_ASKING, _ASKING + "  - say: Done.\n"):
        library.add(text.format(name=f"ship_{name}", mark=mark), "ship.yaml", by=mark)
    for run, answers in (("asking", {}), ("doubted", {"place": "nowhere"}), ("paused", {}), ("spare", {})):
        runs.start(f"ship_{name}", {"note": mark}, tools=ship, id=f"{run}-{name}", answers=answers)
    runs.answer(f"paused-{name}", mark, proceed=False)

    turns = (User(f"Hello {mark}"), Assistant(f"Hi {mark}"))
    History(store).add([Conversation(turns, group=f"user-{name}", id=f"talk-{name}")])
    called = {"at": datetime.now(UTC), "agent": "default", "api": "chat", "status": 200, "seconds": 1}
    with store.write() as connection:
        connection.execute(update(conversations).where(conversations.c.workspace == store.workspace).values(model=mark))
        trail.append(
            connection, store.workspace, [trail.TrailLine(**called, conversation=1, kind="forwarded", reason=mark)]
        )
    example = Disagreement(1, "another reply", mark, f"routine {mark}", f"agent {mark}")
    library.record_proof(f"ship_{name}", 2, Proof(False, mark, 9, 1, 5, 0.4, 7, 50, (example,)))
    uncompiled.keep(store, "default", [Uncompiled(f"job {mark}", 12, "too rare", mark)])

    liked = [memory.remember(f"Prefers {drink} with {mark}", "drink", force=True).fact.id for drink in ("tea", "cocoa")]
    pending = [
        memory.remember(f"Has {ill} {mark}", ill, kind="health", force=True).fact.id for ill in ("asthma", "gout")
    ]
    skills = Skills(store)
    for advice in ("Tape", "Glue"):
        skills.add_text(f'---\nname: pack-{name}\ndescription: "How to pack {mark}"\n---\n{advice} {mark}\n', by=mark)
    project.mkdir(parents=True, exist_ok=True)
    Plans(project).new(f"move-{name}", f"Move {mark}", [f"Pack {mark}"], by="someone")
    return SimpleNamespace(
        routine=f"ship_{name}",
        fact=liked[-1],
        pending=pending,
        gap=Gaps(store).file(f"Weigh {mark}").number,
        token=AccessTokens(store).create(f"{name} {mark}"[:64], "agent")[0].id if name != "one" else None,
        doubted=runs.get(f"doubted-{name}").steps[-1].started.isoformat(),
    )


def page_paths(ids, name="one"):
    """An address for each page, by its route."""
    lists = ["/", "/inbox", "/routines", "/conversations", "/runs", "/plans", "/facts", "/skills", "/audit", *BARE]
    return dict(zip(lists, lists, strict=True)) | {
        "/routines/{name}": f"/routines/{ids.routine}",
        "/conversations/{number}": "/conversations/1",
        "/runs/{id}": f"/runs/asking-{name}",
        "/plans/{name}": f"/plans/move-{name}",
        "/facts/{id}": f"/facts/{ids.fact}",
        "/skills/{name}": f"/skills/pack-{name}",
    }


def changes(ids, name="one"):
    """For each form, by its route: an address and fields that change something, in an order in which all do."""
    routine, seen = f"/routines/{ids.routine}", {"current": "2", "version": "1"}
    return {
        "/routines/{name}/promote": (f"{routine}/promote", seen),
        "/routines/{name}/suspend": (f"{routine}/suspend", {}),
        "/routines/{name}/rollback": (f"{routine}/rollback", seen),
        "/runs/{id}/answer": (f"/runs/asking-{name}/answer", {"answer": "Oslo", "place": "1"}),
        "/runs/{id}/settle": (f"/runs/doubted-{name}/settle", {"verdict": "done", "started": ids.doubted}),
        "/runs/{id}/resume": (f"/runs/paused-{name}/resume", {}),
        "/runs/{id}/cancel": (f"/runs/spare-{name}/cancel", {}),
        "/facts/{id}/approve": (f"/facts/{ids.pending[0]}/approve", {}),
        "/facts/{id}/decline": (f"/facts/{ids.pending[1]}/decline", {}),
        "/facts/{id}/rollback": (f"/facts/{ids.fact}/rollback", {}),
        "/gaps/{number}/close": (f"/gaps/{ids.gap}/close", {"note": "bought scales"}),
        "/skills/{name}/disable": (f"/skills/pack-{name}/disable", {}),
        "/skills/{name}/enable": (f"/skills/pack-{name}/enable", {"version": "1"}),
        "/admin/serving": ("/admin/serving", {"to": "off"}),
        "/admin/tokens": ("/admin/tokens", {"name": "new", "role": "admin"}),
        "/admin/tokens/{id}/revoke": (f"/admin/tokens/{ids.token}/revoke", {}),
    }
