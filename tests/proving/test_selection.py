import pytest

from tests.support.shed import REPAIR
from wellworn.library.entry import Disagreement
from wellworn.proving.replay import Trial
from wellworn.proving.selection import Policy, best_policy, sure_openings
from wellworn.routines.guards import OPENING, START, Guard, Guarded
from wellworn.routines.reader import read_routine


def agreed(name, kind, added=0):
    return [Trial(name, kind, str(user), 1.0, False, saved=1, part=name, added=added) for user in range(40)]


def admitted(*trials):
    names = dict.fromkeys((one.part for one in trials), 0.5)
    return set(best_policy(trials, 0.15, Policy(names), ()).thresholds)


def test_a_job_that_asks_too_much_takes_no_other_routine_with_it():
    others = [*agreed("look_up", "read"), *agreed("renew", "job", added=1)]
    assert admitted(*others, *agreed("book", "job", added=3)) == {"look_up", "renew"}


def test_a_job_that_asks_little_makes_room_for_one_that_asks_more():
    assert admitted(*agreed("renew", "job"), *agreed("book", "job", added=2)) == {"renew", "book"}


def offers(name, users, each):
    return [Trial(name, "job", str(at % users), 1.0, False, saved=3, part=name) for at in range(users * each)]


@pytest.mark.parametrize(("users", "each", "is_admitted"), [(5, 20, False), (8, 1, True)])
def test_many_offers_to_a_few_users_do_not_prove_a_job(users, each, is_admitted):
    found = admitted(*agreed("look_up", "read"), *offers("renew", users, each))
    assert found == {"look_up", *["renew"] * is_admitted}


def test_a_stricter_guard_keeps_the_surer_reads_of_a_turn():
    fault = Disagreement(0, "reads what the agent did not", "", "", "", False)
    turn = {"saved": 1, "parts": 2, "wrong_parts": 1, "reads": ((0.92, False), (0.58, True)), "credits": (0.92,)}
    trials = [Trial("look_up", "read", str(user), 0.58, False, fault, part="look_up", **turn) for user in range(40)]
    assert best_policy(trials, 0.15, Policy({"look_up": 0.5}), {"look_up"}).thresholds == {"look_up": 0.6}


@pytest.mark.parametrize(("users", "verbatim", "is_admitted"), [(6, False, False), (6, True, True), (12, False, True)])
def test_flawless_replies_need_ten_users_unless_they_are_the_agents_very_words(users, verbatim, is_admitted):
    replies = [
        Trial("greet", "reply", str(at % users), 0.9, False, saved=1, part="greet", verbatim=verbatim)
        for at in range(30)
    ]
    assert admitted(*agreed("look_up", "read"), *replies) == {"look_up", *["greet"] * is_admitted}


def openings(name, chance, users, unwanted=0):
    fault = Disagreement(0, "says something else", "", "", "", False)
    kinds = [("reply", fault)] * unwanted + [("job", None)] * (users - unwanted)
    return [Trial(name, kind, str(at), chance, False, one, opens=True) for at, (kind, one) in enumerate(kinds)]


def test_a_job_opens_with_a_question_only_where_that_was_seldom_unwanted():
    trials = [*openings("renew", 0.6, 20, 1), *openings("book", 0.62, 10, 6), *openings("book", 0.9, 12)]
    found = sure_openings([*trials, *openings("move", 0.99, 3)], 0.15, ["renew", "book", "move"])
    assert found.keys() == {"book", "move"}
    assert found["book"] == 0.65
    assert found["move"] > 1


@pytest.mark.parametrize(("turns", "is_admitted"), [(25, False), (200, True)])
def test_a_reply_that_does_worse_than_the_others_needs_the_turns_to_bound_that(turns, is_admitted):
    fault = Disagreement(0, "says too little", "", "", "", False)
    good = [Trial("greet", "reply", str(at), 0.9, False, saved=1, part="greet") for at in range(400)]
    weak = [
        Trial("part", "reply", str(at), 0.9, False, None if at % 9 else fault, 1, part="part") for at in range(turns)
    ]
    assert admitted(*good, *weak) == {"greet", *["part"] * is_admitted}


@pytest.mark.parametrize(("thresholds", "least"), [({"book_repair": 0.6}, 0.9), ({}, 0.5)])
def test_only_a_job_that_passed_is_held_to_its_threshold_for_opening(thresholds, least):
    job = Guarded(read_routine(REPAIR), dict.fromkeys((START, OPENING), Guard(0, {})))
    assert Policy(thresholds, openings={"book_repair": 0.9}).applied_to(job).guards[OPENING].threshold == least
