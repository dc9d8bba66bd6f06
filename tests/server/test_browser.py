"""The dashboard in Chromium."""

import os
import shutil
from contextlib import chdir
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.site import fill, make_token, page_paths, site
from tests.support.provider import Provider
from wellworn.access import keys
from wellworn.access.tokens import AccessTokens, every_key
from wellworn.history.history import History
from wellworn.library.library import Library
from wellworn.memory.review import FactReview
from wellworn.messages.model import Assistant, Call, Conversation, Result, User
from wellworn.settings import load_settings
from wellworn.store.database import Store

expect.set_options(timeout=30_000)  # a busy machine is no fault of a page

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
FAULTS = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((v) => v / 255)
    .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4))
    .reduce((sum, v, at) => sum + v * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (one) => {
    const colour = getComputedStyle(one).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(one.parentElement) : colour;
  };
  const faults = document.documentElement.scrollWidth > innerWidth ? ["too wide"] : [];
  const mayScroll = innerWidth < 1000 || location.pathname === "/audit";
  for (const { parentElement: holder } of mayScroll ? [] : document.querySelectorAll("table"))
    if (holder.scrollWidth > holder.clientWidth) faults.push("a table is cut off");
  if (document.querySelectorAll("h1").length !== 1) faults.push("not one heading");
  for (const one of document.querySelectorAll("body *")) {
    if (!one.checkVisibility()) continue;
    if ([...one.childNodes].some((node) => node.nodeType === 3 && node.data.trim())) {
      const ratio = light(getComputedStyle(one).color) / light(behind(one));
      if (Math.max(ratio, 1 / ratio) < 4.5) faults.push(`faint: ${one.outerHTML.slice(0, 80)}`);
    }
    if (one.matches("button, .button, input, textarea, nav a") && one.getBoundingClientRect().right > innerWidth)
      faults.push(`off the screen: ${one.outerHTML.slice(0, 80)}`);
    if (one.matches("a, button, input, select") && !(one.textContent.trim() || one.ariaLabel || one.labels?.length))
      faults.push(`no name: ${one.outerHTML}`);
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def world(slow, module_home, tmp_path_factory):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on the PATH.")
    project = tmp_path_factory.mktemp("project")
    with Store.open(load_settings(module_home)) as store, chdir(project):
        ids = fill(store, project, "<script>alert(1)</script>" + "w" * 90)
        make_token(store, "agent", "first")  # A running server takes a moment to notice its first one.
        with site(module_home, frozen=True) as running, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
            yield SimpleNamespace(url=running.url, browser=browser, store=store, ids=ids)
            browser.close()


@pytest.fixture
def page(world, request):
    """Signed in as an admin, by keyboard, at the inbox that it first asked for."""
    token = make_token(world.store, "admin", "ana")
    with world.browser.new_context(base_url=world.url, **getattr(request, "param", {})) as context:
        page = context.new_page()
        page.goto("/inbox")
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.insert_text(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("Inbox")
        yield page


def press(page, name):
    """Reach a link or a button by Tab alone, and press it."""
    for _ in range(60):
        page.keyboard.press("Tab")
        text, outline = page.evaluate(
            "[document.activeElement.textContent, getComputedStyle(document.activeElement).outlineStyle]"
        )
        if text.strip().startswith(name):
            assert outline == "solid"
            with page.expect_navigation():
                return page.keyboard.press("Enter")
    pytest.fail(f"Tab never reached {name}.")


@pytest.mark.parametrize(
    "page",
    [
        {"color_scheme": "light", "viewport": {"width": 1100, "height": 700}},
        {"color_scheme": "dark", "viewport": {"width": 375, "height": 700}},
    ],
    ids=["light and wide", "dark and narrow"],
    indirect=True,
)
def test_every_page_is_legible_fits_and_loads_nothing_from_elsewhere(world, page):
    trouble = []
    page.on("request", lambda request: request.url.startswith(world.url) or trouble.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, trouble.append)
    for path in page_paths(world.ids).values():
        assert (page.goto(path).status, page.evaluate(FAULTS), trouble) == (200, [], []), path
    dark = page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
    assert (page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)") < 60) == dark


def test_a_routine_is_promoted_suspended_and_rolled_back_by_keyboard(world, page):
    library, name = Library(world.store), world.ids.routine
    press(page, "Review")
    page.get_by_label("Reason").fill("read it twice")
    page.keyboard.press("Enter")  # In the field, this must decide nothing.
    assert library.get(name).state == "proposed"
    press(page, "Promote to live")
    expect(page.get_by_role("main")).to_contain_text("Its proof failed")
    assert library.get(name).state == "proposed"
    press(page, "Promote it all the same")
    expect(page.get_by_role("status")).to_contain_text("is live")
    assert library.get(name).reason == "Promoted by ana: read it twice"
    press(page, "Suspend")
    assert library.get(name).state == "suspended"
    page.get_by_label("Reason").fill("too chatty")
    press(page, "Roll back")
    assert (library.get(name).version, library.get(name).reason) == (1, "Restored by ana: too chatty")


def test_a_fact_is_approved_and_a_run_answered_from_the_inbox(world, page):
    press(page, f"Approve fact {world.ids.pending[0]}")
    assert FactReview(world.store).get(world.ids.pending[0]).status == "live"
    press(page, "Answer run asking")
    page.get_by_label("Your answer").fill("Oslo")
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_contain_text("must be resumed where its tools are")
    expect(page.get_by_role("main")).to_contain_text("Oslo")


def test_a_double_click_makes_one_token_and_a_reload_makes_no_other(world, page):
    page.goto("/admin")
    page.get_by_label("Name").fill("twice")
    page.get_by_role("button", name="Make the token").dblclick(delay=20)
    expect(page.locator(".secret")).to_contain_text("wwt_")
    page.reload()
    made = [one for one in every_key(world.store) if one.name == "twice"]
    assert [one.digest for one in made] == [keys.digest(page.locator(".secret").inner_text())]
    page.get_by_role("button", name="Revoke twice").dblclick(delay=20)
    expect(page.get_by_role("status")).to_contain_text("is revoked")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_going_back_shows_what_is_true_now(page):
    page.goto("/admin")
    for button in ("Switch off", "Switch on", "Switch off"):
        press(page, button)
    page.go_back()
    expect(page.get_by_role("main")).to_contain_text("Serving is off")
    expect(page.get_by_role("main")).not_to_contain_text("Serving is on")
    press(page, "Switch on")


def test_a_tools_result_has_the_width_of_the_conversation(world, page):
    call = Call("1", "find", {})
    turns = (User("Hi"), Assistant(calls=(call,)), Result("1", "word " * 100), Assistant("Found"))
    History(world.store).add([Conversation(turns)])
    page.goto("/conversations/2")
    assert (
        page.locator("summary .one-line").bounding_box()["width"] > 0.7 * page.locator(".turns").bounding_box()["width"]
    )


def test_a_page_on_another_port_cannot_post_even_with_the_forms_key(world, page):
    key, fact = page.locator("[name=form_key]").first.get_attribute("value"), world.ids.pending[1]
    form = f'<form method="post" action="{world.url}/facts/{fact}/approve"><button name="form_key" value="{key}">Win'
    with Provider() as other:
        other.script = lambda handler: handler.send_bytes(form.encode(), headers=[("Content-Type", "text/html")])
        page.goto(other.url)
        page.get_by_role("button").click()
        expect(page.get_by_role("alert")).to_contain_text("another site")
    assert FactReview(world.store).get(fact).status == "pending"


def test_signing_out_and_revoking_each_end_a_session(world, page):
    cookies = page.context.cookies()
    press(page, "Sign out")
    assert page.goto("/").status == 401
    page.context.add_cookies(cookies)
    assert page.goto("/").status == 401
    page.get_by_label("Token").fill(make_token(world.store, "admin", "ana"))
    press(page, "Sign in")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    AccessTokens(world.store).revoke(AccessTokens(world.store).list()[-1].id)
    for _ in range(200):
        if page.goto("/").status == 401:
            break
        page.wait_for_timeout(100)
    expect(page.get_by_label("Token")).to_be_visible()
