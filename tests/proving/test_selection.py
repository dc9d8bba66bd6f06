from wellworn.proving.replay import Trial
from wellworn.proving.selection import Policy, best_policy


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
