"""When one fixable reason keeps most calls from being served, the user is told, with the fix."""

import json
from contextlib import closing

import httpx
import pytest

import wellworn
from tests.support.serving import KNOWN, NOVEL, SERVED, make_live, proxy
from wellworn.recording.fixes import fix_for
from wellworn.serving.loop import shared_loop

SETS = "the request sets tenant, zone"
TOLD = (
    f"12 of the last 12 calls could not be served: {SETS}. Leave that out or, if it asks nothing of the answer, "
    'add "tenant", "zone" to `harmless_parameters` in wellworn.toml.'
)


@pytest.fixture
def post(home, root):
    def post(body, times, path="/v1/chat/completions", **options):
        with closing(shared_loop(home)), wellworn.http_client() as client:
            return [client.post(root + path, json=body, **options) for _ in range(times)][-1]

    return post


def test_the_log_says_it_once_and_report_doctor_and_the_overview_say_it_until_it_is_fixed(post, home, cli, caplog):
    body = KNOWN | {"zone": "a", "tenant": "b"}
    post(body, 12)
    assert [each.message for each in caplog.records] == ["Wellworn: " + TOLD.replace("12", "10")]
    assert cli("report", "--json").json()["fixes"] == [TOLD]
    for command in ("report", "doctor"):
        assert TOLD in " ".join(cli(command).out.split())
    with closing(shared_loop(home)) as loop, proxy(loop) as port:
        assert f"{SETS}. Leave that out" in httpx.get(f"http://127.0.0.1:{port}/", trust_env=False).text

    make_live(home)
    (home / "wellworn.toml").write_text('spot_check_share = 0\nharmless_parameters = ["tenant", "zone"]')
    assert post(body, 10).headers["X-Wellworn"] == SERVED
    assert cli("report", "--json").json()["fixes"] == []


@pytest.mark.parametrize(
    ("path", "body", "headers", "words"),
    [
        ("/v1/responses", {"input": "Hi", "previous_response_id": "resp_1"}, {}, "chained_responses = true"),
        ("/v1/responses", {"input": "Hi", "conversation": "conv_1"}, {}, "not recorded either"),
        ("/v1/chat/completions", NOVEL, {"Content-Encoding": "lz4"}, "gzip, zstd or brotli"),
        ("/api/chat", NOVEL, {}, "/v1/chat/completions"),
    ],
)
def test_calls_that_cannot_be_recorded_are_told_of_too(post, cli, path, body, headers, words):
    post(body, 10, path, headers=headers)
    assert words in json.dumps(cli("report", "--json").json()["fixes"])


@pytest.mark.parametrize(
    "reasons",
    [[], [SETS] * 9, ["no routine fits"] * 50, [SETS, ""] * 20, [SETS] * 50 + [""] * 10],
    ids=["none", "few", "no fix", "half", "mended"],
)
def test_nothing_is_said_without_one_fixable_reason_for_most_calls(reasons):
    assert fix_for("default", reasons) is None
