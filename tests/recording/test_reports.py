import json
import subprocess
import sys

import pytest
from genai_prices import Usage, calc_price

from tests.support.library import proof
from tests.support.loop import USAGE
from wellworn.library.library import Library


def test_the_trail_says_of_each_call_whether_it_was_served_and_why(live, cli):
    live.talk("Hello", "Where is parcel P1?")
    live.settle()
    lines = cli("trail").out.splitlines()
    assert [line.split()[3] for line in lines] == ["forwarded", "served", "served"]
    assert [line.split(" ms  ")[1] for line in lines] == [
        "no routine fits",
        "locate_parcel calls get_parcel",
        "locate_parcel replies",
    ]
    (last,) = cli("trail", "-n", "1", "--json").json()
    assert (last["served"], last["routine"], last["conversation"]) == (True, "locate_parcel", 1)
    assert cli("trail", "--agent", "other", "--json").json() == []


@pytest.mark.slow
def test_following_waits_for_the_store_and_shows_calls_as_they_come(desk):
    command = [sys.executable, "-m", "wellworn", "trail", "-f", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as following:
        try:
            assert "Waiting" in following.stderr.readline()
            for number in (1, 2):
                desk.talk(f"Hello {number}")
                assert json.loads(following.stdout.readline())["conversation"] == number
        finally:
            following.kill()


def day(desk, cli, **options):
    desk.talk("Hello", **options)
    desk.locate(1, **options)
    return cli("report", "--json").json()


def test_served_turns_are_sized_by_forwarded_calls_and_priced(live, cli):
    report = day(live, cli)
    (model,) = report["models"]
    assert (report["calls"], report["served"], report["calls_saved"], report["unpriced_models"]) == (3, 2, 2, [])
    assert 2 * USAGE["prompt_tokens"] < model["input_tokens"] < 3 * USAGE["prompt_tokens"]
    listed = calc_price(Usage(input_tokens=model["input_tokens"], output_tokens=model["output_tokens"]), "gpt-4o")
    assert report["dollars_saved"] == pytest.approx(float(listed.total_price), rel=0.01)
    assert "Savings are estimates" in cli("report").out


def test_spot_checks_and_extra_reads_save_nothing(live, cli):
    with live.store() as store:
        Library(store).record_proof("locate_parcel", 1, proof())
    live.configure("spot_check_share = 0.25")
    live.locate(1)
    live.locate(2)
    report = cli("report", "--json").json()
    assert (report["served"], report["spot_checks"]) == (3, 1)
    assert report["calls_saved"] == pytest.approx(3 * proof().saved / proof().served, abs=0.06)
    assert [line.extra_size > 0 for line in live.trail()] == [False, False, False, True]


def test_a_model_without_a_price_is_named_and_its_name_cannot_act_on_a_terminal(live, cli):
    name = "home-made\x1b[2J[bold]"
    report = day(live, cli, model=name)
    assert (report["unpriced_models"], report["dollars_saved"]) == ([name], 0)
    assert "No price is known for home-made\\x1b[2J[bold]" in cli("report").out
