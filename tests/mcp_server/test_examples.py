"""Both examples, from end to end through the official client."""

import base64
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from PIL import Image

from examples.website.host import Quiet, hosted
from tests.mcp_server.clients import connected, program
from tests.mcp_server.test_routines import user
from wellworn.catalog.catalog import Catalog
from wellworn.library.library import Library
from wellworn.mcp.toolset import McpCaller

EXAMPLES = Path(__file__).parents[2] / "examples"
PREVIEW, PAGE = "bakery/site/shop/img/social-preview.png", "bakery/site/shop/index.html"


@pytest.fixture
def website(tmp_path, store):
    with hosted(tmp_path / "website") as url:
        Catalog(store).add(tmp_path / "website/catalog.yaml")
        yield tmp_path / "website", url


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def replace_preview(agent, **content):
    return agent.catalog_write(id=PREVIEW, version=agent.catalog_browse(id=PREVIEW)["here"]["version"], **content)


@pytest.mark.slow
def test_the_website_client_gets_a_verified_receipt_and_leaves_the_other_target_alone(
    website, home, monkeypatch, capsys
):
    monkeypatch.syspath_prepend(EXAMPLES / "website")
    from examples.website.client import change_the_preview

    folder, url = website
    blog = contents(folder / "published/blog")
    (folder / "site/blog/draft.html").write_text("Not ready to be published.")
    with connected(program("--home", home)) as agent:
        receipt = agent.portal.call(change_the_preview, agent.client)
    assert (receipt["status"], receipt["target"]) == ("verified", "bakery@shop")
    assert [(file["id"], file["live"]) for file in receipt["files"]] == [(PREVIEW, True), (PAGE, True)]
    assert "must be 1200x630 pixels, but this is 800x600" in capsys.readouterr().out
    assert 'content="Pumpkin bread is back."' in httpx2.get(f"{url}/shop/index.html", verify=False).text
    with Image.open(folder / "published/shop/img/social-preview.png") as image:
        assert (image.size, image.getpixel((0, 0))) == ((1200, 630), (255, 140, 0))
    assert contents(folder / "published/blog") == blog


@pytest.mark.parametrize("holds", ["the old image", "the new image"])
def test_a_stale_cache_in_front_of_the_website_gives_no_false_verified(agent, website, monkeypatch, holds):
    """The cache ignores queries and headers, and does not say that it is one. It holds the new image from an earlier
    time at which that was live; the release then does nothing."""
    folder, _ = website
    cached = folder / (
        "artwork/autumn-wide.png" if holds == "the new image" else "published/shop/img/social-preview.png"
    )
    (folder / "cache.png").write_bytes(cached.read_bytes())
    if holds == "the new image":
        (folder / "publish.py").write_text("print('Published.')")
    monkeypatch.setattr(Quiet, "translate_path", lambda *_: str(folder / "cache.png"))
    replace_preview(agent, copy_of="bakery/artwork/autumn-wide.png")
    assert agent.refused("catalog_release", id="bakery@shop")["status"] == "unverified"


def test_guided_work_on_the_website_becomes_one_call(agent, website, store):
    folder, _ = website
    images = [(folder / path).read_bytes() for path in ("artwork/autumn-wide.png", "site/shop/img/social-preview.png")]
    for number, text in enumerate(("Pumpkin bread is back.", "Order stollen now.", "Hot cross buns, all week.")):
        replace_preview(agent, base64=base64.b64encode(images[number % 2]).decode())
        old = agent.catalog_read(id=PAGE, after='"og:description" content="', before='"')
        agent.catalog_edit(id=PAGE, version=old["version"], old=old["text"], new=text)
        receipt = agent.catalog_release(id="bakery@shop")
    inputs = {"new_social_preview": base64.b64encode(images[1]).decode(), "new_description": "Closed in August."}
    assert "is proposed" in agent.refused("routine_run", "start", name=receipt["proposed"], inputs=inputs)["error"]
    Library(store).promote(receipt["proposed"])
    offered = agent.catalog_browse(id="bakery")["options"][0]
    assert agent.routine_run("start", name=offered["id"], inputs=inputs)["outputs"]["release"]["status"] == "verified"
    assert 'content="Closed in August.">' in (folder / "published/shop/index.html").read_text()
    assert (folder / "published/shop/img/social-preview.png").read_bytes() == images[1]


@pytest.mark.parametrize("origin", ["written", "learned"])
@pytest.mark.slow
def test_the_site_report_asks_for_a_cause_only_if_the_delay_exceeds_a_tenth(cli, store, home, tmp_path, origin):
    example = EXAMPLES / "site_report"
    if origin == "written":
        Library(store).promote(Library(store).add((example / "site_report.yaml").read_text(), "a.yaml").name)
    else:
        history = subprocess.run([sys.executable, example / "history.py"], capture_output=True, check=True).stdout
        (tmp_path / "history.jsonl").write_bytes(history)
        assert cli("learn", tmp_path / "history.jsonl").code == 0
        (whole,) = (one for one in Library(store).list() if one.routine.when is None)
        Library(store).promote(whole.name)
    person = user("2031-03-10 to 2031-04-20", "2031-03-10 to 2031-04-20", "The river flooded.")
    tools = example / "tools.py"
    server = program("--home", home, "--tools", tools) if origin == "written" else McpCaller(store, tools=(tools,))
    with connected(server, elicitation_callback=person) as agent:
        name = agent.routine_read("find", query="progress report")["routines"][0]["name"]
        prompt, late = (
            agent.routine_run("start", name=name, inputs={"site": one}) for one in ("north-yard", "river-gate")
        )
    assert (prompt["status"], late["status"]) == ("done", "done")
    assert ["Which days" in question for question in person.asked] == [True, True, False]
    assert prompt["said"][-1].endswith("against a plan of 41%. It is on schedule.")
    assert late["said"][-1].endswith("It is 20% behind. Cause: The river flooded.")
