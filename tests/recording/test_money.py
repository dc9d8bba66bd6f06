"""The money that is reported, against what a provider with a prompt cache really billed."""

import json
import random
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.support.billing import KINDS, bill_both_ways, billed, keep
from wellworn.learning.episodes import episodes_of
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, Conversation, Result, System, Tool, User
from wellworn.proving.bill import bill_share
from wellworn.recording.billing import Meter, by_conversation, prices_of
from wellworn.recording.savings import savings

WORDS = "the parcel was sent on to a depot near you and should arrive before long unless customs hold it".split()  # noqa: SIM905
SERVED = {
    "tool calls": lambda number, at, turn: bool(turn.calls),
    "the start": lambda number, at, turn: at < 7,
    "the end": lambda number, at, turn: at > 4,
    "at random": lambda number, at, turn: random.Random(f"{number} {at}").random() < 0.5,
}


def conversations(prompt_words, count=30):
    """Two to four look-ups each, whose results are long beside the prompt."""
    dice = random.Random(prompt_words)

    def prose(most):
        return " ".join(dice.choices(WORDS, k=dice.randint(most // 2, most)))

    prompt = System(" ".join(dice.choices(WORDS, k=prompt_words)))
    for _ in range(count):
        messages = [prompt]
        for step in range(dice.randint(2, 4)):
            call = Call(f"call_{step}", "get_parcel", {"parcel_id": f"P{dice.randrange(10**6)}"})
            scans = [{"at": dice.randrange(10**9), "place": dice.choice(WORDS)} for _ in range(dice.randint(10, 50))]
            messages += [
                User(prose(30)),
                Assistant(calls=(call,)),
                Result(call.id, json.dumps(scans)),
                Assistant(prose(80)),
            ]
        yield Conversation(tuple(messages), (Tool("get_parcel", "Finds a parcel."),))


@pytest.mark.parametrize("prompt_words", [400, 2000])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_the_saving_is_within_15_percent_of_the_real_difference(kind, prompt_words):
    count = 20 if KINDS[kind].hits == 1 else 150  # Chance takes more calls to even out.
    history, ratios = list(conversations(prompt_words, count)), {}
    for name, is_served in SERVED.items():
        without, beside, lines = billed(kind, history, lambda *turn, rule=is_served: turn[0] % 10 and rule(*turn))
        meter, prices = Meter.shown_by(found := by_conversation(lines)), prices_of(KINDS[kind].model, 3000)
        ratios[name] = sum(prices.of(meter.saved(one)) for one in found) / (without - beside)
    assert ratios == pytest.approx(dict.fromkeys(SERVED, 1), abs=0.15)


def test_the_report_gives_that_saving_from_calls_as_they_were_recorded(live, cli):
    history = list(conversations(2000, count=12))
    without, beside = bill_both_ways(KINDS["OpenAI at a tenth"], history, SERVED["tool calls"], live.loop.observe)
    live.settle()
    report = cli("report", "--json").json()
    assert report["dollars_saved"] == pytest.approx(without - beside, rel=0.15)
    assert report["models"][0]["cached_share"] > 0.9


def test_a_long_trail_is_priced_by_a_sample_that_has_served_calls_in_it(store, monkeypatch):
    without, beside, lines = billed(
        "OpenAI at half price", conversations(2000), lambda number, _, turn: number < 15 and turn.calls
    )
    keep(store, lines)
    for module in ("trail", "savings"):
        monkeypatch.setattr(f"wellworn.recording.{module}.SAMPLE", 80)
    assert savings(store).dollars_saved == pytest.approx(without - beside, rel=0.15)


def test_misses_by_chance_are_seen_where_only_one_call_of_each_conversation_is_forwarded():
    history = [replace(one, messages=one.messages[:5]) for one in conversations(2000, 300)]
    without, beside, lines = billed("Gemini, which misses one in five", history, SERVED["tool calls"])
    meter, prices = Meter.shown_by(found := by_conversation(lines)), prices_of("gemini-2.5-flash", 3000)
    assert sum(prices.of(meter.saved(one)) for one in found) == pytest.approx(without - beside, rel=0.15)


def test_a_cache_that_went_cold_in_a_pause_is_no_reason_to_claim_more():
    lines = billed("OpenAI at a tenth", conversations(2000), SERVED["tool calls"])[2]
    found = by_conversation(lines)
    paused = [[*one, replace(one[-1], at=one[-1].at + timedelta(hours=1), cached_tokens=0)] for one in found]
    assert Meter.shown_by(paused).cache == Meter.shown_by(found).cache


def test_a_model_is_priced_under_the_names_that_routers_and_bedrock_give_it():
    names = ("claude-sonnet-4-5", "anthropic/claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0")
    assert all(0 < one.read < one.input < one.written < one.output for one in (prices_of(name, 2000) for name in names))


@pytest.mark.parametrize("recorded", [None, "no cache", "Anthropic, marked at the prompt"])
def test_learning_gives_the_share_of_the_bill_that_serving_would_really_save(store, recorded):
    history = [replace(one, model=KINDS[recorded or "OpenAI at a tenth"].model) for one in conversations(2000)]
    episodes = episodes_of(list(enumerate(history)), Effects())
    trials = [
        SimpleNamespace(matter=(number, 0), at=at, kind="read", saved=1, wrong_parts=0)
        for number, one in enumerate(history)
        for at, turn in enumerate(one.messages)
        if isinstance(turn, Assistant) and turn.calls
    ]
    if recorded:
        keep(store, billed(recorded, history, lambda *turn: False)[2])
    without, beside, _ = billed(recorded or "OpenAI at a tenth", history, SERVED["tool calls"])
    share = bill_share(store, "default", episodes, trials)
    assert share.saved == pytest.approx(1 - beside / without, rel=0.15)
    assert share.without_caching is None if recorded else share.without_caching > 1.5 * share.saved
