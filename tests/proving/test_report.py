import random
from dataclasses import replace

import pytest

import wellworn
from tests.support.histories import Learned, called, visit, visits, write_history
from wellworn.cli.learn import print_report
from wellworn.messages.model import Assistant, Conversation, User
from wellworn.proving.report import BillShare


def history(size, turns):
    return [Conversation(tuple(turns(n)), id=str(n), group=str(n)) for n in range(size)]


def test_the_figures_of_a_report_add_up(studio):
    report = studio.report
    turns = sum(isinstance(message, Assistant) for one in visits(26) for message in one.messages)
    assert (report.conversations, report.groups, report.calls) == (26, 26, turns)
    assert report.saved == sum(one.proof.saved for one in report.routines if one.proof.passed) > turns / 2
    assert report.disagreed / report.served < report.bound <= report.max_error == 0.15


def test_the_report_gives_the_share_of_the_bill_beside_that_of_the_calls(studio, capsys):
    report = studio.report
    assert report.bill.saved == pytest.approx(report.saved / report.calls, abs=0.15)
    print_report(replace(report, bill=BillShare(0.2, 0.31)))
    print_report(replace(report, bill=BillShare(0.2, None)))
    printed = capsys.readouterr().out
    assert "about 20% of the bill if the provider caches prompts, and 31% if it does not" in printed
    assert "about 20% of the bill, going by the usage of the recorded calls" in printed


def test_a_history_without_outcomes_is_said_to_show_agreement_only(studio):
    assert any("not success" in note for note in studio.report.notes)


def test_a_short_history_is_called_short_and_makes_nothing_live(home):
    learned = Learned(home, visits(2))
    assert learned.live == []
    assert "too short" in learned.report.notes[0]
    assert learned.causes["find_member"] == "too rare"


def test_many_conversations_of_one_user_prove_nothing(home):
    assert Learned(home, visits(20, group="ada")).entries == []


def test_a_history_with_little_repetition_is_called_so(home):
    def chat(n):
        dice = random.Random(n)
        words = ["".join(dice.choices("abcdefghiklmnop", k=6)) for _ in range(10)]
        return [User(" ".join(words[:5])), Assistant(" ".join(words[5:]))]

    learned = Learned(home, history(24, chat))
    assert learned.live == []
    assert "little repetition" in learned.report.notes[0]
    assert set(learned.causes.values()) == {"unstable"}


def test_an_argument_that_comes_from_nowhere_is_named(home):
    turns = history(10, lambda n: [User("Any news?"), *called("get_news", "[]", channel=f"c{n * 7919}")])
    (job,) = Learned(home, turns).report.not_compiled
    assert (job.job, job.calls, job.cause) == ("get_news", 10, "argument of unknown origin")
    assert '"channel"' in job.detail


def test_a_write_that_the_agent_makes_unasked_is_called_unconfirmed(home):
    turns = history(
        10, lambda n: [User(f"Lamp L{n}00 in room {n}7 flickers."), *called("replace_lamp", "done", lamp=f"L{n}00")]
    )
    assert Learned(home, turns, allow_writes=True).causes == {"replace_lamp": "unconfirmed write"}


def test_a_request_that_the_agent_always_carries_out_unasked_is_learned(home):
    turns = history(
        20, lambda n: [User(f"Replace lamp L{n + 100}"), *called("replace_lamp", "done", lamp=f"L{n + 100}")]
    )
    assert [entry.state for entry in Learned(home, turns, allow_writes=True).writers] == ["live"]


def test_one_refusal_keeps_a_write_that_has_no_read_back_from_going_live(home):
    def turns(n):
        done = called("replace_lamp", "done", lamp=f"L{n + 100}") if n else [Assistant("Sorry, we have none left.")]
        return [User(f"Replace lamp L{n + 100}"), *done]

    learned = Learned(home, history(24, turns), allow_writes=True)
    assert [entry.state for entry in learned.writers] == ["proposed"]
    assert "replace_lamp" in learned.causes


@pytest.mark.slow
def test_a_job_stays_proposed_if_the_agent_at_times_refused_after_the_yes(home):
    def refused(conversation):
        yes = max(at for at, one in enumerate(conversation.messages[:-2]) if isinstance(one, User))
        return replace(conversation, messages=(*conversation.messages[: yes + 1], Assistant("The class has begun.")))

    past = [*(visit(2 * n) for n in range(13)), *(refused(visit(2 * n)) for n in range(50, 53))]
    learned = Learned(home, past, allow_writes=True)
    assert [entry.state for entry in learned.writers] == ["proposed"]
    assert learned.causes["cancel_booking"] == "unstable"


@pytest.mark.sqlite
@pytest.mark.slow
def test_a_cap_that_the_history_cannot_vouch_for_takes_all_routines_out_of_service(cli, learned_home):
    report = cli("prove", "--max-error", "0.001", "--json").json()
    assert (report["max_error"], report["served"]) == (0.001, 0)
    assert {routine["state"] for routine in report["routines"]} == {"proposed"}


@pytest.mark.parametrize("share", ["0", "1", "15", "nan", "lots"])
def test_a_cap_that_is_no_share_is_wrong_usage(cli, share):
    code, _, err = cli("learn", "--max-error", share)
    assert code == 2
    assert "max-error" in err


def test_a_cap_that_is_no_share_is_refused_from_python(home):
    with wellworn.Wellworn(home) as opened, pytest.raises(ValueError, match="between 0 and 1"):
        opened.prove(max_error=15)


def test_learn_prints_progress_apart_from_its_report(cli, tmp_path):
    code, out, err = cli("learn", write_history(tmp_path / "desk.jsonl", visits(2)))
    assert code == 0
    assert "Reading the history" in err
    assert out.startswith("2 conversations with 2 users")
    assert "Not compiled" in out


def test_proving_without_a_history_says_what_to_do(cli, home):
    code, out, err = cli("prove")
    assert (code, out) == (1, "")
    assert "wellworn" in err
    assert not home.exists()
