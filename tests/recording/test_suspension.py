import copy
import json
from contextlib import closing

import pytest

import wellworn
from tests.support.loop import calling, locating, refusing
from tests.support.provider import Provider
from tests.support.serving import ROUTINE, TOOLS, eventually
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, Conversation, System, User
from wellworn.providers.chat_messages import read_tools
from wellworn.serving.calls import Caller
from wellworn.serving.loop import Loop

SERVED = ["served", "served"]
CHECKED = "locate_parcel: spot check"
ALWAYS = "spot_check_share = 1\n"
RECALL = """\
routine: recall_parcel
when:
  requests: ["recall parcel {parcel_id}"]
inputs:
  parcel_id: {from: request}
steps:
  - recall_parcel:
      parcel_id: ${inputs.parcel_id}
"""


def tool(name="get_parcel", **changes):
    changed = copy.deepcopy(TOOLS[0])
    changed["function"]["name"] = name
    changed["function"]["parameters"]["properties"] |= changes
    return changed


def prompt(name, day=1, rule="Never give out an address."):
    return f"You work at a parcel desk. Today is 2031-04-{day:02}. You are speaking with {name}. {rule}"


def findings(cli):
    (routine,) = cli("report", "--json").json()["routines"]
    return routine["agreed"], routine["disagreed"]


@pytest.fixture
def settled(desk):
    """The routine is live, after a few conversations that show its tool and its prompt."""
    for number, name in enumerate(("Ada", "Bo Lund", "Cy")):
        desk.talk(f"Where is parcel P{number}?", prompt=prompt(name))
    desk.install(ROUTINE)
    return desk


def test_a_faithful_model_is_checked_now_and_then_and_the_routine_stays(live, cli):
    live.configure("spot_check_share = 0.2")
    labels = [label for number in range(40) for label in live.talk(f"Where is parcel P{number}?")]
    assert labels.count(CHECKED) == 80 - labels.count("served") == 16
    assert (live.routine().state, findings(cli)) == ("live", (labels.count(CHECKED), 0))


def test_a_changed_policy_stops_the_routine_within_a_few_dozen_turns_and_calls_the_webhook(live, caplog):
    live.model = lambda messages: Assistant("That is confidential now. Could you ring our depot?")
    with Provider() as hook:
        live.configure(f'webhook = "{hook.url}/hook"')
        labels = []
        for number in range(30):
            with wellworn.conversation() as block:
                labels.append(live.turn([{"role": "user", "content": f"Where is parcel P{number}?"}])[1])
                block.outcome(success=True)
            live.settle()
        (posted,) = hook.received
    assert sum(label.startswith("served") for label in labels) == 19
    assert sum("spot check" in label for label in labels) == 6
    assert labels[-1] == "forwarded; reason=locate_parcel: it is suspended"
    event = json.loads(posted.body)
    assert (event["event"], event["routine"], event["cause"]) == ("routine.suspended", "locate_parcel", "drift")
    assert event["reason"] in live.routine().reason
    assert "suspended the routine locate_parcel" in caplog.text


def test_a_changed_reply_is_drift_although_the_read_before_it_still_agrees(live):
    live.configure(ALWAYS)
    live.model = refusing
    for number in range(20):
        live.locate(number)
    assert live.routine().state == "suspended"


def test_a_person_can_end_a_suspension_and_the_old_checks_then_count_no_more(live):
    live.configure(ALWAYS + "idle_seconds = 0.01")
    live.model = lambda messages: Assistant("No.")
    for number in range(8):
        live.locate(number)
    eventually(lambda: live.routine().state == "suspended")
    with live.store() as store:
        Library(store).promote("locate_parcel")
    live.configure(ALWAYS)
    live.model = locating
    assert (live.locate(9), live.routine().state) == ([CHECKED] * 2, "live")


def test_a_read_that_the_model_makes_later_is_no_disagreement(live, cli):
    def checking_first(messages):
        if len(messages) == 1:
            return calling("get_depot")
        return calling("get_parcel", parcel_id="P1") if len(messages) == 3 else locating(messages)

    live.configure(ALWAYS)
    live.model = checking_first
    live.locate(1, tools=[*TOOLS, tool("get_depot")])
    assert findings(cli) == (2, 0)


def test_one_write_that_the_model_would_not_make_is_enough(desk):
    desk.install(RECALL)
    desk.configure(ALWAYS)
    tools = [*TOOLS, tool("recall_parcel")]
    turns = iter([calling("get_parcel", parcel_id="P1"), calling("recall_parcel", parcel_id="P1"), Assistant("Done.")])
    desk.model = lambda messages: next(turns)
    assert desk.talk("Recall parcel P1", tools=tools)[0] == "recall_parcel: spot check"
    assert desk.routine("recall_parcel").state == "live"
    desk.model = lambda messages: Assistant("Are you sure?")
    desk.talk("Recall parcel P2", tools=tools)
    assert desk.routine("recall_parcel").state == "suspended"


def test_another_name_or_date_in_the_prompt_is_no_change(settled):
    assert settled.locate(5, prompt=prompt("Dr. Maria de la Cruz", day=30)) == SERVED


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"prompt": prompt("Ada", rule="Never give out a city.")}, "the prompt has changed"),
        ({"prompt": prompt("Ada"), "tools": [tool(depot={"type": "string"})]}, "the tool get_parcel has changed"),
    ],
)
def test_a_change_is_forwarded_at_once_and_suspends_when_three_users_in_a_row_show_it(settled, options, reason):
    for number in range(4):
        assert all(reason in label for label in settled.locate(number, user="odd", **options))
    settled.locate(4, user="bo", **options)
    assert settled.locate(5, prompt=prompt("Ada")) == SERVED
    for user in ("cy", "di"):
        settled.locate(6, user=user, **options)
    assert settled.routine().state == "live"
    settled.locate(7, user="ed", **options)
    assert settled.routine().state == "suspended"
    assert reason in settled.routine().reason

    with settled.store() as store:
        Library(store).promote("locate_parcel")
    assert settled.locate(8, **options) == SERVED


def test_a_tool_that_its_arguments_no_longer_fit_suspends_it_too(settled):
    settled.model = lambda messages: Assistant("Which depot?")
    for number in range(3):
        settled.locate(number, prompt=prompt("Ada"), tools=[tool(parcel_id={"type": "integer"})])
    assert "the tool get_parcel has changed" in settled.routine().reason


def test_side_calls_with_another_prompt_and_other_tools_that_change_suspend_nothing(settled):
    for number in range(4):
        settled.talk(f"Chat number {number}", prompt="Write a title for this chat.", tools=[*TOOLS, tool("get_depot")])
    assert settled.routine().state == "live"


def test_a_routine_without_a_history_has_nothing_to_compare_with(live):
    assert live.locate(1, prompt="Anything.", tools=[tool(depot={"type": "string"})]) == SERVED


def test_a_frozen_loop_forwards_a_change_and_makes_no_spot_checks(settled, home):
    settled.configure(ALWAYS)
    with closing(Loop(home, frozen=True)) as frozen:
        gate = frozen.decider_for(Caller("default"))
        asked = [
            Conversation((System(text), User("Where is parcel P1?")), read_tools(TOOLS))
            for text in (prompt("Di"), "Be rude.")
        ]
        assert gate.decide(asked[0]).routine == "locate_parcel"
        assert gate.decide(asked[1]).reason == "locate_parcel: the prompt has changed"


def test_a_comparison_that_fails_counts_for_nothing_and_recording_goes_on(live, cli, monkeypatch, caplog):
    live.configure(ALWAYS)
    monkeypatch.setattr("wellworn.recording.spot_checks.difference", lambda *texts: 1 / 0)
    live.locate(1)
    assert (findings(cli), len(live.trail())) == ((1, 0), 2)
    assert "could not compare" in caplog.text
