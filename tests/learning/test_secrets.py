"""No secret reaches a routine, a proof or a skill, and with `scrub` none reaches the store."""

import json
import re
from dataclasses import replace

import pytest

from tests.support.histories import Learned, called, tool, write_history
from tests.support.library import yaml
from wellworn.deciding.decider import Decider
from wellworn.errors import RoutineError, SkillError
from wellworn.history.history import History
from wellworn.history.scrubbing import Scrubber, disguised, secret_values
from wellworn.learning.episodes import episodes_of
from wellworn.learning.learner import Learner
from wellworn.library.library import Library
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, System, User
from wellworn.routines.model import CallTool, Confirm
from wellworn.skills.skills import Skills
from wellworn.store.database import Store

# In parts, so that no scanner takes this file for a leak.
KEY, PASSWORD, UNSOURCED = "sk-" + "live-Qm7vTzr4WpXd92KbNhy", "Wombat&Kelp47zq", "Yarrow-thimble"
IBAN, SSN = "GB82WEST12345698765432", "219-09-9999"
TOOLS = (tool("get_tide", "port", "api_key", "password"), tool("get_wind", "port", "db_password"))


def prompt(password=PASSWORD):
    return System(f"You run a harbour office. The API key is {KEY} and the password is {password}. Be brief.")


def visit(number):
    port = f"P{4100 + 7 * number}"
    tide = called("get_tide", {"high": f"{number % 12}:10"}, port=port, api_key=KEY, password=PASSWORD)
    wind = called(
        "get_wind",
        f"Error: {UNSOURCED} has expired" if number % 4 == 0 else {"knots": number},
        port=port,
        db_password=UNSOURCED,
    )
    said = User(f"When is high tide at {port}?"), Assistant(f"That is all. Pay your dues to {IBAN}.")
    return Conversation((prompt(), said[0], *tide, *wind, said[1]), TOOLS, id=f"c{number}", group=f"u{number}")


def test_a_secret_is_taken_from_where_the_agent_got_it_or_its_call_is_not_learned(tmp_path):
    learned = Learned(tmp_path / "harbour", [visit(number) for number in range(24)])
    files = "".join(one.read_text() for one in learned.home.rglob("*") if one.suffix in (".yaml", ".md"))
    everything = f"{files} {learned.stored} {learned.report!r} {learned.entries!r}".lower()
    parts = [part.lower() for one in (KEY[8:], PASSWORD, UNSOURCED, IBAN) for part in re.findall("[A-Za-z]{4,}", one)]
    assert [part for part in parts if part in everything] == []
    assert "get_wind" in learned.causes

    decider = Decider([one.guarded for one in learned.live], Effects())
    verdict = decider.decide(Conversation((prompt("n3w#Pass"), User("When is high tide at P9001?")), TOOLS))
    assert verdict.calls == (("get_tide", {"port": "P9001", "api_key": KEY, "password": "n3w#Pass"}),)


def test_a_job_does_not_read_the_agents_token_back_to_the_customer():
    def mooring(number):
        port, token = f"P{4100 + 7 * number}", f"t{9137 * number + 50_021}q"
        start = [User(f"Reserve a berth at {port}"), *called("get_session", {"token": token})]
        asked = [Assistant(f"Shall I reserve a berth at {port}?"), User("Yes.")]
        done = [*called("reserve_berth", "ok", port=port, token=token), Assistant("It is reserved.")]
        return number, Conversation((*start, *asked, *done), group=f"u{number}")

    drafts = Learner().learn(episodes_of([mooring(number) for number in range(8)], Effects()))
    (steps,) = (one.guarded.routine.steps for one in drafts if one.kind == "job")
    assert "token" in next(one for one in steps if isinstance(one, CallTool) and one.tool == "reserve_berth").arguments
    assert [one.text for one in steps if isinstance(one, Confirm)] == ["Shall I reserve a berth at ${port}?"]


def test_each_conversation_has_stand_ins_of_its_own():
    first, second = (disguised(visit(1), salt).messages for salt in "12")
    password = first[2].calls[0].arguments["password"]
    assert password in first[0].text
    assert len({PASSWORD, password, second[2].calls[0].arguments["password"]}) == 3


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Use {}.", KEY),
        ("id={}", "AKIA" + "Q3ZL7TB2XW5RN4KD"),
        ("The bot is {}", "7201938475:" + "AAHx3kPq9ZrT5vLm2Nw8YbC4dFg6JsE1uWo"),
        ("It is {} for the till", "sq0csp-" + "Zk3v9Qm2Lx7Tb4Wn8Rc5Hy1Pd6Fg0Js3Ka9Ve2Uo7Mi"),
        ("curl -H 'Authorization: Bearer {}' x", "a81kd.93jfu2-kq0zz"),
        ("postgres://app:{}@db/main", "tr1cky"),
        ('{{"accessToken": "{}"}}', "9d1c4be7a0"),
        ("{{'user': 'ada', 'password': '{}'}}", "open sesame"),
        ('{{"pin": {}}}', "4821"),
        ('{{"api_key": "{}"}}', "bluebirdsong"),
        ('{{"authToken": "{}"}}', "qzvkwmrtplxh"),
        ('{{"pem": "-----BEGIN PRIVATE KEY-----\\n{}\\n-----END PRIVATE KEY-----"}}', "MIIEvQIBADANBg"),
        ('{{"note": "Key:\\n{}"}}', KEY),
        ("My password is {}, I think.", "hunter22"),
        ("Pay {} today", IBAN),
        ("Pay {}.", "DE89 3704 0044 0532 0130 00"),
        ("It is {}.", SSN),
        ("my ssn is {}", "219099999"),
        ("Passport number: {}", "X4820917"),
    ],
)
def test_scrubbing_replaces_a_secret_by_one_that_is_still_known_for_one(text, secret):
    before = text.format(secret)
    after = Scrubber(b"one key").text(before)
    assert (secret in after, len(after), bool(secret_values(after))) == (False, len(before), True)
    assert after.startswith(before[: before.index(secret)])
    if before.startswith('{"'):
        assert json.loads(after).keys() == json.loads(before).keys()


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password, can you reset it?",
        '{"token": "ETH", "authorization": "approved", "next_page_token": "a1b2c3d4e5", "key": "PROJ-12"}',
        '{"password": null, "shipping": "1Z999AA10123456784", "tax": 1234567}',
        "Order 3f2b8c1e-9d4a-4e7b-a6c5-0f1e2d3c4b5a is a task-for-the-week-of-12-may",
    ],
)
def test_talk_of_secrets_and_ordinary_ids_are_none(text):
    assert secret_values(text) == frozenset()


def test_with_scrub_a_secret_is_replaced_also_where_nothing_marks_it(store, tmp_path):
    said = [User("Try it with Marigold."), Assistant("What is your PIN?"), User("7731")]
    conversation = Conversation((*said, *called("sign_in", "Marigold is right", password="Marigold")))
    with Store.open(replace(store.settings, scrub=True)) as scrubbed:
        History(scrubbed).import_files([write_history(tmp_path / "h.jsonl", [conversation])])
    ((_, stored),) = History(store).conversations()
    assert not re.search("Marigold|7731", repr(stored))
    assert stored.messages[0].text == f"Try it with {stored.messages[3].calls[0].arguments['password']}."


@pytest.mark.parametrize("step", [f"say: Use {KEY}", "sign_in: {user: ada, password: Marigold}"])
def test_a_written_routine_with_a_secret_is_refused_by_its_line(store, step):
    with pytest.raises(RoutineError, match=r"greet.yaml:6: holds .* Take it from an input") as raised:
        Library(store).add(f"{yaml()}  - {step}\n", "greet.yaml")
    assert step[-8:-1] not in str(raised.value)


def test_a_written_routine_may_take_a_secret_as_an_input(store):
    text = "routine: enter\ninputs:\n  password: string\nsteps:\n  - sign_in:\n      password: ${inputs.password}\n"
    assert Library(store).add(text, "enter.yaml").name == "enter"


def test_a_skill_with_a_key_is_refused(store):
    with pytest.raises(SkillError, match=r"SKILL.md: holds an access key"):
        Skills(store).add_text(f"---\nname: tides\ndescription: Tides.\n---\nCall it with {KEY}.")
