"""The pages over plain HTTP. test_browser.py sees them as a person does."""

import re
from contextlib import chdir
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.server.site import BARE, CHAT, fill, form_key, holding, make_token, page_paths, site, words
from tests.support.serving import KNOWN, NOVEL, eventually, make_live
from wellworn.catalog.tools import catalog_tools
from wellworn.errors import StoreError
from wellworn.library.library import Library
from wellworn.messages.model import Assistant
from wellworn.recording import trail
from wellworn.recording.entries import TrailLine
from wellworn.routines.model import Routine, Step, When
from wellworn.routines.reader import read_routine
from wellworn.runs.runs import Runs
from wellworn.server.dashboard import routine_flow
from wellworn.server.dashboard.filters import yaml_lines
from wellworn.server.dashboard.pages import conversations
from wellworn.server.dashboard.sitemap import PAGES
from wellworn.settings import load_settings
from wellworn.store.database import Store

MARKUP = "<img src=x onerror='go()'>{{7*7}}"
LISTS = [page.path for page in PAGES if page.method == "GET" and "{" not in page.path]
EVERY_STEP = """\
routine: every_step
tools: {get_box: read, ship: write}
inputs: {boxes: list}
steps:
  - ask_user: {question: "Where to?", var: place}
  - choose: {var: speed, among: [slow, fast], question: "How fast?"}
  - collect: {var: day, pattern: <date>, question: "When?"}
  - ask_model: {question: "Is it far?", schema: {type: boolean}, var: far}
  - for_each:
      var: box
      in: ${inputs.boxes}
      steps:
        - call: {tool: get_box, arguments: {id: "${box}"}, on_error: [{hand_over: no such box}]}
  - set_var: {count: 2}
  - decision:
      condition: ${far}
      if_true: [{confirm: "Ship them?"}, {ship: {to: "${place}"}}]
      if_false: [{call: {routine: carry}}]
  - verify: ${count} > 0
  - say: Done.
"""


@pytest.fixture(scope="module")
def filled(module_home, tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    with Store.open(load_settings(module_home)) as store, chdir(project):
        ids = fill(store, project, MARKUP)
        with site(module_home, frozen=True) as running:
            key = form_key(running.http.get("/admin").text)

            def post(path, **given):
                return running.http.post(path, data={"form_key": key} | given, follow_redirects=True)

            yield SimpleNamespace(get=running.http.get, http=running.http, post=post, ids=ids, store=store)


@pytest.mark.parametrize("stored", [False, True])
def test_each_empty_page_says_what_to_do_first(home, request, tmp_path, stored):
    if stored:
        request.getfixturevalue("store")
    with chdir(tmp_path), site(home, frozen=True) as running:
        for path in LISTS:
            page = running.http.get(path)
            assert (page.status_code, bool(re.search(r"wellworn[ .]\w+|Make a token", words(page)))) == (200, True), (
                path
            )
    assert home.exists() == stored


def test_text_stays_text_on_every_page(filled):
    for path in page_paths(filled.ids).values():
        page = filled.get(path)
        assert (MARKUP in words(page) or path in BARE, "<img src=x" in page.text) == (True, False), path
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    for path in ("/conversations", "/facts", "/audit", "/routines/x", "/"):
        page = filled.get(path, params=dict.fromkeys(("who", "find", "user", "agent", "only", "done"), f'">{MARKUP}'))
        assert "<img src=x" not in page.text


def test_a_routine_shows_its_flow_yaml_proof_disagreement_and_difference(filled):
    shown = words(filled.get(f"/routines/{filled.ids.routine}"))
    for part in (
        "Ask the user Where to",
        "Write ship",
        "routine: ship_one",
        "40%",
        "From version 1 to 2",
        "+ - say: Done.",
    ):
        assert part in shown
    assert "This server is frozen" in shown
    assert f"The routine routine {MARKUP} The agent agent {MARKUP}" in shown


def test_the_inbox_holds_each_kind_and_its_count_agrees(filled):
    page = filled.get("/inbox")
    for part in ("Waiting runs", "needs attention", "ship_one proposed writes", "Has asthma", "Weigh"):
        assert part in words(page)
    assert int(re.search(r'class="count">(\d+)', page.text)[1]) == page.text.partition("<main")[2].count("<li>") == 8


def test_the_overview_names_a_costly_job_with_its_reason_and_a_fact_its_past(filled):
    assert f"job {MARKUP} too rare 12 calls" in words(filled.get("/"))
    assert f"Prefers tea with {MARKUP} superseded" in words(filled.get(f"/facts/{filled.ids.fact}"))


@pytest.mark.parametrize(
    "path", ["/conversations/2", "/conversations/x", "/facts/99", "/runs/x", "/plans/x", "/skills/x"]
)
def test_what_is_not_there_is_a_404(filled, path):
    assert filled.get(path).status_code == 404


def test_a_form_needs_its_key_its_origin_and_a_small_body(filled):
    path = f"/routines/{filled.ids.routine}/suspend"
    key = {"form_key": form_key(filled.get("/admin").text)}
    assert filled.http.post(path, data={"form_key": "é"}).status_code == 403
    assert filled.http.post(path, data=key, headers={"Origin": "http://other.test"}).status_code == 403
    assert filled.http.post(path, data=key | {"reason": "x" * 2**16}).status_code == 413
    assert filled.get(path, params=key).status_code == 405
    assert Library(filled.store).get(filled.ids.routine).state == "proposed"


def test_a_read_back_can_be_corrected(filled, tmp_path):
    (tmp_path / "pick.yaml").write_text(
        "routine: pick\nsteps:\n  - choose: {var: town, among: [Oslo, Turin], question: Where}\n"
        "  - confirm: Send it to ${town}?\n"
    )
    runs = Runs(filled.store)
    runs.start(tmp_path / "pick.yaml", {}, id="pick", answers={"town": "1"})
    assert "Change it" in words(filled.get("/runs/pick"))
    filled.post("/runs/pick/answer", answer="No, Turin", place="2", proceed="yes")
    assert runs.get("pick").waiting.text == "Send it to Turin?"
    runs.cancel("pick")  # The other tests share this inbox.


def test_a_word_on_a_version_or_a_question_that_has_passed_is_refused(filled):
    assert "has changed to version 2" in words(filled.post(f"/routines/{filled.ids.routine}/promote", current="1"))
    assert filled.post("/runs/asking-one/answer", answer="Oslo", place="7").status_code == 409
    assert filled.post("/runs/doubted-one/settle", verdict="retry", started="earlier").status_code == 409
    assert Library(filled.store).get(filled.ids.routine).state == "proposed"
    assert [Runs(filled.store).get(f"{run}-one").status for run in ("asking", "doubted")] == [
        "waiting",
        "needs_attention",
    ]


def test_the_page_of_each_kind_of_waiting_run_offers_what_it_needs(filled):
    for run, offer in (("asking", "It asks"), ("doubted", "Did ship take effect?"), ("paused", "Resume here")):
        assert offer in words(filled.get(f"/runs/{run}-one"))


def test_each_turn_is_marked_with_why_and_the_overview_adds_them_up(home, store):
    make_live(home)
    with site(home) as running:
        call = running.http.post(CHAT, json=KNOWN).json()["choices"][0]["message"]
        result = {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": '{"city": "Oslo"}'}
        messages = [*KNOWN["messages"], call, result]
        reply = running.http.post(CHAT, json=KNOWN | {"messages": messages}).json()["choices"][0]["message"]
        running.http.post(CHAT, json=KNOWN | {"messages": [*messages, reply, *NOVEL["messages"]]})
        eventually(lambda: len(trail.read(store, None, 9)) == 3)
        shown = words(running.http.get("/conversations/1"))
        overviews = [words(running.http.get("/", params={"days": days})) for days in (1, 90)]
    assert re.findall(r"served by \w+|forwarded no routine fits", shown) == [
        *["served by locate_parcel"] * 2,
        "forwarded no routine fits",
    ]
    assert all("67% 2 of 3 calls" in one and re.search(r"Calls saved [\w: ]+ 2 1 2 ", one) for one in overviews)


def test_a_turn_gets_no_reason_that_is_not_its_own():
    turns = [Assistant("earlier"), Assistant("yes", served=True), Assistant("later")]
    sent = [("served", 3), ("forwarded", 9), ("forwarded", 5)]  # The last request was sent twice.
    lines = [SimpleNamespace(kind=kind, answer_size=size) for kind, size in sent]
    assert conversations.lines_for(turns, lines) == [None, lines[0], lines[2]]


def test_a_reply_that_was_marked_for_its_words_alone_is_shown_as_the_trail_has_it():
    line = SimpleNamespace(kind="forwarded", answer_size=3, status=200, at=0)
    assert [one.served for one in conversations.shown([Assistant("Bye", served=True)], [line])] == [False]


def test_the_flow_has_a_box_for_every_kind_of_step_and_the_yaml_loses_nothing():
    def flattened(boxes):
        return [one for box in boxes for one in (box, *(x for _, inner in box.branches for x in flattened(inner)))]

    boxes = flattened(
        routine_flow.of(read_routine(EVERY_STEP, "x.yaml", tools=None, routines=None), load_settings().effects)
    )
    assert len({box.label for box in boxes} - {"Starts when run", "Inputs", "Ends", "Read"}) == len(Step.__args__)
    assert [(box.code, box.kind) for box in boxes if box.kind in ("read", "write")] == [
        ("get_box", "read"),
        ("ship", "write"),
    ]
    text = EVERY_STEP + "# costs $5, or ${\n\n  - $$: x"
    assert "\n".join(indent + "".join(piece for _, piece in pieces) for indent, pieces in yaml_lines(text)) == text


def test_the_flow_shows_every_condition_for_starting():
    conditions = {one.name: ("x",) for one in fields(When) if one.default == () and one.name != "examples"}
    start = routine_flow.of(Routine("r", (), when=When(**conditions)), load_settings().effects)[0]
    assert len(start.rows) == len(conditions)


def test_signing_in_leads_to_no_other_site(home, store):
    token = make_token(store, "reviewer")
    with site(home, frozen=True) as running:
        for wanted in ("//other.test", "/\\other.test", "https://other.test", "/\t/other.test"):
            response = running.http.post("/sign-in", data={"token": token, "next": wanted})
            cookie = response.headers["Set-Cookie"]
            assert (response.headers["Location"], "HttpOnly" in cookie, token[4:] in cookie) == ("/", True, False)


def test_with_the_store_down_a_page_says_so_and_names_no_file(home, store, monkeypatch):
    token = make_token(store, "reviewer")

    def down(*_, **__):
        raise StoreError(f"The store at {home} is down.")

    with site(home, frozen=True) as running:
        monkeypatch.setattr(Store, "read", down)
        page = running.http.get("/", headers=holding(token))
    assert (page.status_code, "cannot be read" in page.text, str(home) in page.text) == (503, True, False)


def test_a_run_goes_on_here_with_the_catalogs_tools_and_in_the_audit_log(home, store):
    steps = "[{ask_user: {question: Which, var: name}}, {catalog_browse: {}}]"
    Library(store).add(f"routine: look\ntools: {{catalog_browse: read}}\nsteps: {steps}", "look.yaml")
    runs = Runs(store, "default", catalog_tools)
    for run in ("asking", "paused"):
        runs.start("look", id=run)
    runs.answer("paused", "x", proceed=False)
    with site(home, frozen=True) as running:
        key = {"form_key": form_key(running.http.get("/runs/asking").text)}
        running.http.post("/runs/asking/answer", data=key | {"answer": "x", "place": "1", "proceed": "1"})
        running.http.post("/runs/paused/resume", data=key)
        assert "run.resume paused" in words(running.http.get("/audit"))
    assert [run.status for run in runs.list()] == ["done", "done"]


def test_behind_tls_the_cookie_is_secure(home, store):
    token = make_token(store, "reviewer")
    (home / "wellworn.toml").write_text('allowed_hosts = ["wellworn.test"]')
    with site(home, frozen=True) as running:
        for scheme in ("https", "http"):  # As a reverse proxy passes a browser's form on.
            headers = {"Host": "wellworn.test", "Origin": f"{scheme}://wellworn.test", "X-Forwarded-Proto": scheme}
            cookie = running.http.post("/sign-in", data={"token": token}, headers=headers).headers["Set-Cookie"]
            assert ("Secure" in cookie, "HttpOnly" in cookie) == (scheme == "https", True)


def test_the_overview_has_the_figures_of_the_report_and_their_price(home, store, cli):
    def line(kind, days, **more):
        at = datetime.now(UTC) - timedelta(days=days)
        sizes = {"request_size": 4_000_000, "answer_size": 400, "seconds": 1, "status": 200}
        return TrailLine(at=at, agent="default", api="chat", model="gpt-4o", kind=kind, reason="", **sizes, **more)

    lines = [line("served", days, routine="r", worth=1) for days in (0, 6.999, 7.001)]
    with store.write() as connection:
        trail.append(connection, store.workspace, [*lines, line("forwarded", 1, input_tokens=10**6, output_tokens=100)])
    report = cli("report", "--days", 7, "--json").json()
    with site(home, frozen=True) as running:
        page = running.http.get("/?days=7")
    assert (report["served"], report["calls"], report["dollars_saved"] > 1) == (2, 3, True)
    assert ("2 of 3 calls" in words(page), f"Money saved ${report['dollars_saved']:.2f}" in words(page)) == (True, True)
    assert sum(map(int, re.findall(r": (\d+) served,", page.text))) == 2


def test_a_providers_failure_shows_in_its_conversation_which_agrees_with_its_row(home, store):
    def send(messages, status=200):
        running.provider.script = usual if status == 200 else lambda handler: handler.send_json({}, status=status)
        answer = running.http.post(CHAT, json=NOVEL | {"messages": messages}, headers={"X-Wellworn-User": "ada"})
        return answer.json()["choices"][0]["message"] if status == 200 else None

    with site(home) as running:
        usual, messages = running.provider.script, list(NOVEL["messages"])
        for status in (429, 500):
            send(messages, status)
            messages += [send(messages), {"role": "user", "content": f"And {status}?"}]
        send(messages, 503)
        running.provider.script = lambda handler: handler.send_bytes(b'{"choices": [{"mess')
        running.http.post(CHAT, json=NOVEL | {"messages": messages}, headers={"X-Wellworn-User": "ada"})
        eventually(lambda: len(trail.read(store, None, 9)) == 6)
        shown, row = (words(running.http.get(path)) for path in ("/conversations/1", "/conversations"))
    assert re.findall(r"status \d+|forwarded", shown) == [
        "status 429",
        "forwarded",
        "status 500",
        "forwarded",
        "status 503",
    ]
    assert "it broke off" in shown
    assert ("0 of 2 turns" in shown, "failed call 0 of 2" in row) == (True, True)
