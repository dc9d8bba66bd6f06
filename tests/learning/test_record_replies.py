"""Answers from the records at hand, learned from a made-up agent that finds campsites."""

import random
from functools import cache

import pytest

from tests.support.histories import called, tool
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.learning.episodes import episodes_of
from wellworn.learning.learner import Learner
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, User

TOOLS = (tool("search_sites", "valley"), tool("close_site", "site_name"))
ASKS = {
    "gate_code": ["What is the gate code?", "Which code opens it?"],
    "warden": ["Who is the warden?", "Is there a warden?", "Who looks after it?"],
}
MORE = ["Anything else nearby?", "Is there another one?", "Show me another."]


def sites(seed):
    draw = random.Random(seed)

    def name():
        return "".join(draw.choice("bdfgklmnprstv") + draw.choice("aeiou") for _ in range(4)).title()

    return [{"site_name": name(), "gate_code": f"{draw.randrange(1000, 9999)}", "warden": name()} for _ in range(3)]


def opening(found):
    search = called("search_sites", found, valley="north")
    return [User("I am after a pitch up north."), *search, Assistant(f"There is room at {found[0]['site_name']}.")]


def conversation(seed):
    found, draw = sites(seed), random.Random(seed)
    messages, site = opening(found), found[0]
    if seed % 2:
        site = found[1]
        messages += [User(draw.choice(MORE)), Assistant(f"There is also room at {site['site_name']}.")]
    for field in draw.sample(sorted(ASKS), 2):
        messages += [User(draw.choice(ASKS[field])), Assistant(f"The {field.replace('_', ' ')} is {site[field]}.")]
    messages += [User("Thanks, that is all."), Assistant("Enjoy your stay!")]
    return Conversation(tuple(messages), TOOLS, group=f"camper-{seed}")


@cache
def decider():
    episodes = episodes_of([(seed, conversation(seed)) for seed in range(30)], Effects())
    return Decider([one.guarded for one in Learner().learn(episodes)], Effects())


NEW = sites(999)


def reply(*messages):
    said = [one for some in messages for one in ([User(some)] if isinstance(some, str) else some)]
    verdict = decider().decide(Conversation((*opening(NEW), *said), TOOLS))
    return verdict.text if isinstance(verdict, Served) else None


def offered(at):
    return [User(MORE[0]), Assistant(f"There is also room at {NEW[at]['site_name']}.")]


def test_a_question_is_answered_from_the_record_that_was_named_last():
    assert reply("Who looks after it?") == f"The warden is {NEW[0]['warden']}."
    assert reply(offered(1), "What is the gate code?") == f"The gate code is {NEW[1]['gate_code']}."


def test_two_questions_get_both_answers():
    answer = reply("What is the gate code? Who is the warden?")
    assert NEW[0]["gate_code"] in answer
    assert NEW[0]["warden"] in answer


@pytest.mark.parametrize(
    "question",
    [
        f"Who is the warden at {NEW[2]['site_name']}?",
        "What is the gate code, and are dogs allowed overnight?",
        "I do not want the gate code.",
    ],
)
def test_a_question_about_more_or_about_another_record_is_the_models(question):
    assert reply(question) is None


def test_a_record_that_a_write_may_have_changed_is_not_told_of():
    closing = [User("Close it."), *called("close_site", "done", site_name=NEW[0]["site_name"]), Assistant("Done.")]
    assert reply(closing, "What is the gate code?") is None


def test_the_next_record_is_offered_for_as_long_as_there_is_one():
    assert reply(offered(1), "Is there another one?") == f"There is also room at {NEW[2]['site_name']}."
    assert reply(offered(1), offered(2), "Is there another one?") is None
