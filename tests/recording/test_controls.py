from contextlib import closing

import pytest

from tests.support.loop import Desk, refusing
from tests.support.serving import ROUTINE, eventually
from wellworn.deciding.decision import Forwarded
from wellworn.serving.calls import Caller
from wellworn.serving.loop import Loop

SERVED = ["served", "served"]


def figures(cli):
    (routine,) = cli("report", "--json").json()["routines"]
    return routine["served"], routine["shadowed"], routine["agreed"], routine["disagreed"]


def test_record_mode_neither_serves_nor_compares(live, cli):
    live.configure('mode = "record"')
    assert live.locate(1) == ["the mode is record"] * 2
    assert (len(live.history()), cli("report", "--json").json()["routines"]) == (1, [])


def test_shadow_mode_compares_what_would_have_been_served(live, cli):
    live.configure('mode = "shadow"')
    assert live.locate(1) == ["the mode is shadow"] * 2
    assert figures(cli) == (0, 2, 2, 0)


def test_a_clients_own_mode_outranks_the_settings(live, home):
    live.configure('mode = "record"')
    with closing(Desk(home, mode="live")) as other:
        assert other.locate(1) == SERVED


def test_a_routine_in_shadow_is_compared_and_neither_served_nor_suspended(desk, cli):
    desk.install(ROUTINE, to="shadow")
    desk.model = refusing
    assert {label for number in range(3) for label in desk.locate(number)} == {"no routine is live"}
    assert (figures(cli), desk.routine().state) == ((0, 6, 3, 3), "shadow")


def test_the_switch_stops_every_running_client_even_a_frozen_one(live, home, cli):
    live.configure("spot_check_share = 0")  # Turns are counted while the test waits for the switch.
    with closing(Loop(home, frozen=True, poll_every=0.01)) as frozen:
        assert cli("off", "--reason", "an incident").code == 0
        eventually(lambda: frozen.decider_for(Caller("default")) == Forwarded("serving is switched off"))
        eventually(lambda: live.locate(1) == ["serving is switched off"] * 2)
        assert cli("on", "--json").json() == {"serving": True}
        eventually(lambda: not isinstance(frozen.decider_for(Caller("default")), Forwarded))
    live.loop.refresh()
    assert live.locate(1) == SERVED


def test_the_switch_refuses_a_home_that_has_no_store(cli, home):
    assert (cli("off").code, home.exists()) == (1, False)


@pytest.mark.parametrize(
    ("value", "label"), [("off", "serving is switched off"), ("of", "serving is switched off"), ("On", "served")]
)
def test_the_environment_can_switch_serving_off(live, monkeypatch, value, label):
    monkeypatch.setenv("WELLWORN_SERVING", value)
    live.loop.refresh()
    assert live.locate(1) == [label] * 2


def test_a_tool_that_is_never_served_is_left_to_the_model(live):
    live.configure('tools.never_served = ["get_*"]')
    assert live.locate(1) == ["locate_parcel: get_parcel is never served", "served"]


def test_a_rollout_is_stable_for_each_user_and_only_gains_users_as_it_grows(live):
    def inside(percent, parcel):
        live.configure(f"rollout_percent = {percent}\nspot_check_share = 0")
        return {user for user in range(40) if live.talk(f"Where is parcel P{parcel}?", user=user) == SERVED}

    few = inside(25, 1)
    assert 4 <= len(few) <= 16
    assert few == inside(25, 2) < inside(75, 3)


def test_a_constant_that_may_be_a_stand_in_is_not_served(desk):
    desk.install(ROUTINE.replace("It is in", "Write to desk@example.com. It is in"))
    desk.configure("scrub = true")
    assert "may be a stand-in" in desk.locate(1)[1]
    desk.configure('scrub = true\nscrub_except = ["desk@example.com"]')
    assert desk.locate(2) == SERVED
