import pytest

import wellworn
from tests.support.histories import called, visits, write_history
from wellworn.history.history import History
from wellworn.messages.model import Assistant, Conversation, User

TELL = r"""
routine: tell_fee
when:
  requests: What does locker {id} cost?
inputs:
  id: {from: request, pattern: 'L\d+'}
steps:
  - get_locker:
      id: ${inputs.id}
      output: locker
  - say: Locker ${inputs.id} is ${locker.state} and costs ${money(locker.fee, '$')} a month.
"""
RELEASE = r"""
routine: release
when:
  requests: Release locker {id}
inputs:
  id: {from: request, pattern: 'L\d+'}
steps:
  - release_locker:
      id: ${inputs.id}
"""


def enquiry(n):
    state, fee = ("vacant", "occupied")[n % 2], 20 + n
    return [
        User(f"What does locker L{100 + n} cost?"),
        *called("get_locker", {"state": state, "fee": fee}, id=f"L{100 + n}"),
        Assistant(f"Locker L{100 + n} is {state} and costs ${fee}.00 a month."),
    ]


def release(n):
    return [User(f"Release locker L{100 + n}"), *called("release_locker", "done", id=f"L{100 + n}")]


@pytest.fixture
def prove(home, store, tmp_path):
    """Proves one hand-written routine on 22 users, and gives its entry."""

    def run(text, turns=enquiry, success=None, **options):
        history = [Conversation(tuple(turns(n)), id=str(n), group=str(n), success=success) for n in range(22)]
        History(store, "default").import_files([write_history(tmp_path / "lockers.jsonl", history)])
        with wellworn.Wellworn(home) as opened:
            name = opened.routines.add(text, "mine.yaml").name
            opened.prove(**options)
            assert [entry.name for entry in opened.routines.list()] == [name]
            return opened.routines.get(name)

    return run


def test_a_routine_that_does_as_the_agent_did_goes_live(prove):
    entry = prove(TELL)
    assert (entry.state, entry.proof.served, entry.proof.disagreed, entry.proof.saved) == ("live", 44, 0, 44)


@pytest.mark.slow
def test_a_routine_that_states_the_wrong_amount_stays_proposed_and_is_shown_where(prove, cli):
    entry = prove(TELL.replace("locker.fee", "locker.fee + 1"))
    assert (entry.state, entry.proof.disagreed) == ("proposed", 22)
    shown = cli("prove").out
    assert "costs $21.00" in shown
    assert "costs $20.00" in shown


def test_a_routine_that_denies_what_the_agent_said_stays_proposed(prove):
    assert prove(TELL.replace("} is ", "} is not ")).state == "proposed"


def test_a_routine_that_states_the_wrong_word_stays_proposed(prove):
    assert prove(TELL.replace("${locker.state}", "vacant")).state == "proposed"


def test_a_routine_that_adds_an_amount_of_its_own_stays_proposed(prove):
    assert prove(TELL.replace("a month.", "a month, plus $500.")).state == "proposed"


def test_a_routine_that_reads_before_the_agent_identified_the_user_stays_proposed(prove):
    def careful(n):
        request, *rest = enquiry(n)
        signing_in = [
            Assistant("Your PIN, please?"),
            User(f"{7000 + n}"),
            *called("check_pin", "ok", pin=f"{7000 + n}"),
        ]
        return [request, *signing_in, *rest]

    assert prove(TELL[: TELL.index("  - say")], careful).state == "proposed"


@pytest.mark.parametrize(("allowed", "state"), [(False, "proposed"), (True, "live")])
def test_a_proven_write_goes_live_only_if_writes_are_allowed(prove, allowed, state):
    entry = prove(RELEASE, release, allow_writes=allowed)
    assert (entry.proof.passed, entry.state) == (True, state)


def test_one_disagreement_keeps_a_write_from_going_live(prove):
    entry = prove(RELEASE, lambda n: [release(n)[0], *release(n or 99)[1:]], allow_writes=True)
    assert (entry.state, entry.proof.disagreed, entry.proof.reason.partition(":")[0]) == ("proposed", 1, "unstable")


def test_a_write_is_not_proved_by_conversations_that_failed(prove):
    assert prove(RELEASE, release, success=False, allow_writes=True).state == "proposed"


def test_disagreements_with_failed_conversations_are_listed_apart(prove, cli):
    prove(TELL.replace("locker.fee", "locker.fee + 1"), success=False)
    assert "Disagreements in conversations that went badly" in cli("prove").out


@pytest.mark.sqlite
@pytest.mark.slow
def test_an_edit_is_proved_with_the_guards_of_the_routine_that_it_was_made_from(learned_home, store, tmp_path):
    with wellworn.Wellworn(learned_home) as opened:
        learned = next(entry for entry in opened.routines.list() if "- find_member:" in entry.text)
        edited = opened.routines.add(learned.text.replace("Call find_member", "Ask find_member"), "edit.yaml")
        assert (edited.state, edited.proof) == ("proposed", None)
        History(store, "default").import_files([write_history(tmp_path / "later.jsonl", visits(6, start=100))])
        opened.prove()
        proved = opened.routines.get(learned.name)
        assert (proved.version, proved.state, proved.proof.served) == (edited.version, "live", learned.proof.served + 6)
        assert opened.routines.get(learned.name, learned.version).proof == learned.proof
        assert opened.routines.get("cancel_booking").state == "live"
