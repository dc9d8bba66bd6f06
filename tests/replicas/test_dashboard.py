"""A reviewer whose every request may reach another replica."""

import httpx2
import pytest

from tests.server import visitor
from tests.server.site import make_token, words
from tests.support.serving import eventually
from wellworn.runs.runs import Runs

TOOLS = """
import pathlib, wellworn

@wellworn.tool(effect="write")
def pay(n: int):
    with pathlib.Path(__file__).with_name("paid.log").open("a") as log:
        print(n, file=log)
    if n == 1:
        raise TimeoutError
"""
JOB = "routine: job\nsteps: [confirm: Pay, pay: {n: 1, output: paid}, pay: {n: '${paid.next}'}]"


@pytest.fixture
def browsers(cluster):
    """One sign-in, on the first replica, with a client for each."""
    with (
        httpx2.Client(base_url=cluster.replicas[0].url, trust_env=False, timeout=60) as first,
        httpx2.Client(base_url=cluster.replicas[1].url, trust_env=False, timeout=60) as second,
    ):
        first.post("/sign-in", data={"token": make_token(cluster.store, "admin", "ana")})
        second.cookies = first.cookies
        yield first, second


def test_a_run_is_answered_and_settled_once_though_each_form_reaches_both(cluster, browsers, tmp_path):
    for name, text in (("tools.py", TOOLS), ("job.yaml", JOB)):
        (tmp_path / name).write_text(text)
    Runs(cluster.store).start(tmp_path / "job.yaml", tools=tmp_path / "tools.py", id="job")
    for order, label, typed, then in (
        (browsers, "Yes", {}, "Did pay take effect?"),
        (browsers[::-1], "Settle it", {"verdict": "done", "result": '{"next": 2}'}, "The run is done."),
    ):
        page = order[1].get("/runs/job")
        for browser in order:
            after = visitor.press(browser, page, label, **typed)
            assert (after.status_code, then in words(after)) == (200, True)
    assert (tmp_path / "paid.log").read_text().split() == ["1", "2"]


def test_switching_off_revoking_and_signing_out_on_one_hold_on_the_other(cluster, browsers):
    first, second = browsers
    visitor.press(first, first.get("/admin"), "Switch off")
    cluster.until_all("forwarded")
    visitor.press(second, second.get("/admin"), "Switch on")
    cluster.until_all("served")

    token, asked = make_token(cluster.store, "agent", "passing"), [{"role": "user", "content": "Hi"}]
    assert cluster.post(cluster.replicas[1], asked, token).status_code == 200
    visitor.press(first, first.get("/admin"), "Revoke passing")
    eventually(lambda: cluster.post(cluster.replicas[1], asked, token).status_code == 401)

    assert (first.post("/sign-out").status_code, len(second.cookies)) == (303, 1)
    eventually(lambda: second.get("/").status_code == 401)
