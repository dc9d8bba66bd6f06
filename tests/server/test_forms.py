"""Forms that are sent twice, from a stale page, or without a second thought, and what the next page says."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from types import SimpleNamespace

import httpx2
import pytest
from sqlalchemy import func, select, update

from tests.server import visitor
from tests.server.site import fill, holding, make_token, ship, site, words
from wellworn.access.tokens import AccessTokens
from wellworn.catalog.gaps import Gaps
from wellworn.library import switch
from wellworn.library.library import Library
from wellworn.memory.review import FactReview
from wellworn.runs.runs import Runs
from wellworn.settings import load_settings
from wellworn.skills.skills import Skills
from wellworn.store.database import Store
from wellworn.store.tables import audit_log, facts

_NUMBERS = count()


@pytest.fixture(scope="module")
def server(module_home, tmp_path_factory):
    with Store.open(load_settings(module_home)) as store, chdir(tmp_path_factory.mktemp("project")):
        make_token(store, "admin")
        with site(module_home, frozen=True) as running:
            yield SimpleNamespace(url=running.url, store=store, home=module_home)


@pytest.fixture
def desk(server):
    """A filled workspace of its own, with ana as its admin."""
    store = server.store.of(name := f"w{next(_NUMBERS)}")
    ids, token = fill(store, server.home / "workspaces" / name, "mark"), make_token(store, "admin", "ana")
    with httpx2.Client(base_url=server.url, trust_env=False, timeout=60, headers=holding(token)) as http:
        press = partial(visitor.press, http)
        yield SimpleNamespace(store=store, ids=ids, http=http, get=http.get, press=press, token=token)


def notice(page):
    """Its tone and its text."""
    return re.search(r'class="notice (\w+)[^>]*role="status">(.*?)</p>', page.text, re.DOTALL).groups()


def entries(store):
    with store.read() as connection:
        return connection.scalar(select(func.count()).where(audit_log.c.workspace == store.workspace))


def test_each_form_takes_effect_once_when_it_is_sent_twice_at_once(desk, tmp_path):
    (file := tmp_path / "ask.yaml").write_text("routine: ask\nsteps: [confirm: Go on, confirm: Really]")
    Runs(desk.store).start(file, id="ask")
    make_token(desk.store, "agent", "spare")
    for path, label, typed in [
        ("/runs/ask", "Yes", {}),
        ("/runs/doubted-one", "Settle it", {"verdict": "done"}),
        ("/inbox", "Approve", {}),
        ("/inbox", "Close", {"note": "bought"}),
        (f"/facts/{desk.ids.fact}", "Roll back", {}),
        ("/routines/ship_one", "Shadow", {}),
        ("/routines/ship_one", "Roll back", {}),
        ("/routines", "Suspend", {}),
        ("/skills/pack-one", "Disable", {}),
        ("/admin", "Revoke spare", {}),
        ("/admin", "Switch off", {}),
        ("/admin", "Make the token", {"name": "new", "role": "agent"}),
    ]:
        page, before = desk.get(path), entries(desk.store)
        with ThreadPoolExecutor() as pool:
            sent = [pool.submit(desk.press, page, label, **typed) for _ in range(2)]
        made = entries(desk.store) - before
        assert [one.result().status_code for one in sent] == [200, 200], label
        assert words(sent[0].result()) == words(sent[1].result()), label
        assert made == (2 if path.startswith("/facts") else 1), label  # A fact's fall restores the one before.
    assert Runs(desk.store).get("ask").waiting.text == "Really"


def test_a_word_from_a_stale_page_changes_nothing_and_shows_what_is_true(desk):
    library, skills = Library(desk.store), Skills(desk.store)
    library.promote("locate_one", "shadow")
    switch.turn(desk.store, False)
    for path, label, colleague, truth in [
        ("/routines/locate_one", "Promote", lambda: library.suspend("locate_one", by="bo"), "Suspended by bo"),
        ("/routines/ship_one", "Roll back", lambda: library.suspend("ship_one", by="bo"), "Suspended by bo"),
        ("/inbox", "Close", lambda: Gaps(desk.store).close(desk.ids.gap, "bo", "bought scales"), "bought scales"),
        ("/skills/pack-one", "Disable", lambda: skills.enable("pack-one", 1), "Version 1 is enabled"),
        ("/admin", "Switch on", lambda: switch.turn(desk.store, False, by="bo", reason="a leak"), "a leak"),
        ("/runs/spare-one", "Cancel", lambda: Runs(desk.store).cancel("spare-one", by="bo"), "Cancelled by bo"),
    ]:
        page = desk.get(path)
        colleague()
        before, after = entries(desk.store), desk.press(page, label)
        assert (after.status_code, entries(desk.store), truth in words(after)) == (409, before, True), path
    assert Gaps(desk.store).close(desk.ids.gap, "cy", "").note == "bought scales"


def test_a_skill_that_is_disabled_and_enabled_again_is_the_same_version(desk):
    Skills(desk.store).enable("pack-one", 1)
    desk.press(desk.press(desk.get("/skills/pack-one"), "Disable"), "Enable")
    assert Skills(desk.store).load("pack-one").version == 1


def test_what_is_hard_to_take_back_asks_first(desk):
    library = Library(desk.store)
    library.rollback("ship_one", 1)
    library.promote("ship_one")
    library.rollback("ship_one", 2)
    library.suspend("ship_one")
    for path, label, question, yes in [
        ("/routines/ship_one", "Roll back", "comes back live", "Roll back and go live"),
        ("/runs/spare-one", "Cancel", "cannot be taken up again", "Cancel the run"),
        ("/inbox", "Decline", "erased for good", "Decline it"),
        ("/admin", "Revoke ana", "last admin", "Revoke it"),
    ]:
        before, asked = entries(desk.store), desk.press(desk.get(path), label, reason="as agreed")
        assert (question in words(asked), entries(desk.store)) == (True, before), path
        desk.press(asked, yes)
        assert entries(desk.store) == before + 1, path
    assert (library.get("ship_one").state, library.get("ship_one").reason) == ("live", "Restored by ana: as agreed")
    assert AccessTokens(desk.store).list()[-1].state == "revoked"


def test_a_notice_follows_from_the_state(desk):
    tone, text = notice(desk.press(desk.get("/routines/locate_one"), "Shadow"))
    assert (tone, "in shadow" in text, "Promoted" in text) == ("info", True, False)
    assert "is proposed" in notice(desk.get("/routines/ship_one?done=promoted"))[1]

    with desk.store.write() as connection:
        over = update(facts).where(facts.c.workspace == desk.store.workspace, facts.c.status == "pending")
        connection.execute(over.values(valid_until=datetime.now(UTC) - timedelta(days=1)))
    assert "is expired, and cannot be recalled" in notice(desk.press(desk.get("/inbox"), "Approve"))[1]
    assert FactReview(desk.store).list(status="expired").facts

    failed = desk.press(desk.get("/runs/doubted-one"), "Settle it", verdict="failed")
    assert (notice(failed)[0] != "good", "a call to ship failed" in notice(failed)[1]) == (True, True)

    Library(desk.store).promote("locate_one")
    switch.turn(desk.store, False)
    for path in ("/routines", "/routines/locate_one"):
        tone, text = notice(desk.get(path))
        assert (tone, "since serving is switched off" in text) == ("bad", True)


def test_a_write_in_doubt_says_what_is_needed_and_outlives_a_cancel(desk, tmp_path):
    (file := tmp_path / "two.yaml").write_text(
        "routine: two\nsteps: [ship: {to: nowhere, output: it}, say: '${it.id}']"
    )
    runs = Runs(desk.store)
    for run in ("typed", "cancelled"):
        runs.start(file, tools=ship, id=run, user="émilie")
    page = desk.get("/runs/typed")
    assert "Later steps need ${it.id}" in words(page)
    for result, why in (("", "Give what ship returned"), ("{id: 7}", "looks like JSON"), ("7", "the run would fail")):
        page = desk.press(page, "Settle it", verdict="done", result=result)
        assert (page.status_code, why in words(page), f'value="{result}"' in page.text) == (409, True, True)
    desk.press(page, "Settle it", result='{"id": 7}')
    assert runs.resume("typed", tools=ship).said == ("7",)

    desk.press(desk.press(desk.get("/runs/cancelled"), "Cancel"), "Cancel the run")
    assert "For émilie , run cancelled" in words(desk.get("/inbox"))
    assert "cancelled" in words(desk.get("/runs?status=needs_attention"))
    desk.press(desk.get("/runs/cancelled"), "Settle it", verdict="done")
    assert "run cancelled" not in words(desk.get("/inbox"))


def test_a_new_run_and_a_write_in_doubt_are_listed_however_many_wait(desk):
    for number in range(51):
        Runs(desk.store).start("ship_one", {"note": "x"}, tools=ship, id=f"n{number}")
    shown = words(desk.get("/inbox"))
    assert (re.findall(r", run ([\w-]+)", shown)[:2], "5 older runs not shown" in shown) == (
        ["doubted-one", "n50"],
        True,
    )
    waiting = desk.get("/runs?status=waiting")
    older = desk.get(re.search(r'rel="next" href="(.*?)"', waiting.text)[1].replace("&amp;", "&"))
    assert ("asking-one" in words(older), "doubted-one" in words(older)) == (True, False)


def test_signing_out_ends_that_session_alone_and_a_late_form_says_so(desk):
    del desk.http.headers["X-Wellworn-Token"]
    other, own = (desk.http.post("/sign-in", data={"token": desk.token}).cookies["wellworn_session"] for _ in range(2))
    page = desk.get("/runs/asking-one")
    desk.http.post("/sign-out")
    assert desk.get("/", headers={"Cookie": f"wellworn_session={other}"}).status_code == 200
    desk.http.headers["Cookie"] = f"wellworn_session={own}"
    late = desk.press(page, "Answer", answer="Oslo")
    assert (late.status_code, "was not acted on" in words(late)) == (401, True)
    assert ('name="next" value="/runs/asking-one"' in late.text, desk.http.post("/sign-out").status_code) == (True, 303)
