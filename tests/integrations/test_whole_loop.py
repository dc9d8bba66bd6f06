"""The doors with a real home behind them."""

import json
from contextlib import closing

import pytest

import wellworn
from tests.integrations.test_matrix import calling
from tests.support.provider import MODEL_TEXT
from tests.support.provider_sdks import TALKS, AnthropicTalk, ResponsesTalk
from tests.support.serving import make_live, proxy
from wellworn.serving.conversation import conversation
from wellworn.serving.loop import Loop, shared_loop

CITIES = ("Oslo", "Bergen", "Lund", "Turku", "Aarhus", "Visby", "Tartu")


@pytest.mark.slow
def test_a_routine_learned_on_one_api_serves_on_every_api(provider, root, home):
    home.mkdir()
    (home / "wellworn.toml").write_text("spot_check_share = 0")
    with closing(shared_loop(home)), AnthropicTalk(root, wellworn.wrap) as talk:
        for at in range(40):
            parcel, city, talk.history = f"P{1000 + 37 * at}", CITIES[at % len(CITIES)], []
            with conversation(user=f"user{at}") as block:
                provider.reply = calling(parcel)
                talk.say(f"Where is parcel {parcel}?")
                provider.reply = {"role": "assistant", "content": f"Your parcel is in {city}."}
                talk.give({"parcel_id": parcel, "city": city})
                block.outcome(success=True)
    with wellworn.Wellworn() as learner:
        learner.learn()

    provider.reset()
    with closing(shared_loop(home)):
        for kind in TALKS.values():
            with kind(root, wellworn.wrap) as talk:
                assert talk.say("Where is parcel P9004?") == ("", [("get_parcel", {"parcel_id": "P9004"})]), kind
                assert talk.give({"parcel_id": "P9004", "city": "Narvik"}) == ("Your parcel is in Narvik.", []), kind


def test_a_chain_that_one_process_served_is_repaired_by_another_with_chaining_off(provider, root, home):
    make_live(home)
    (home / "wellworn.toml").write_text("spot_check_share = 0\nchained_responses = true")
    with closing(shared_loop(home)), ResponsesTalk(root, wellworn.wrap, store=True) as before:
        before.say("Where is parcel P17?")
    assert provider.received == []

    (home / "wellworn.toml").write_text('mode = "record"')
    with (
        closing(Loop(home)) as loop,
        proxy(loop, provider.url) as port,
        ResponsesTalk(f"http://127.0.0.1:{port}", store=True) as after,
    ):
        after.previous, after.call_ids = before.previous, before.call_ids
        assert after.give({"city": "Oslo"}) == (MODEL_TEXT, [])
    assert "previous_response_id" not in json.loads(provider.received[0].body)
