from pathlib import Path

import pytest

from tests.support.loop import on_disk
from wellworn.errors import FactError
from wellworn.memory.evaluation import cases
from wellworn.memory.evaluation.scoring import evaluate

TUNED = Path(__file__).parents[3] / "benchmarks" / "memory_tuning"


@pytest.mark.parametrize(
    ("text", "decision", "reason"),
    [
        ("I prefer maps to lists", "store", "preference"),
        ("The scanner fails on glossy paper, so use matte", "store", "lesson"),
        ('{"hits": []}', "reject", "raw output"),
        ("Let me open the next page.", "reject", "chatter"),
        ("The upload timed out.", "reject", "passing error"),
        ("Thanks a lot!", "reject", "small talk"),
        ("My password is Kettle-99x", "reject", "secret"),
        ("There are 9 boats in the harbour right now", "look_up", "reading of the moment"),
    ],
)
def test_admission_gives_its_reason(memory, text, decision, reason):
    outcome = memory.remember(text)
    assert (outcome.decision, reason in outcome.reason) == (decision, True)
    assert len(memory.history().facts) == (decision == "store")


def test_force_overrules_all_but_secrets_and_approval(memory):
    texts = ("The upload timed out.", "My password is Kettle-99x", "I was diagnosed with asthma")
    assert [memory.remember(text, force=True).status for text in texts] == ["stored", "rejected", "pending"]


def test_a_secret_reaches_the_disk_by_no_way(memory, home):
    outcomes = [
        memory.remember("Kettle-99x", key="wifi_password"),
        memory.remember("My password is Kettle-99x", later=True),
        memory.remember("I keep bees", evidence="I keep bees and my password is Kettle-99x"),
        memory.remember("I keep hens", source="https://me:Kettle-99x@example.org/a", later=True),
    ]
    assert [outcome.status for outcome in outcomes] == ["rejected", "rejected", "stored", "queued"]
    assert b"Kettle" not in on_disk(home) + repr(outcomes).encode()


def test_a_sensitive_fact_waits_and_its_writers_cannot_approve_it(memory, facts):
    memory.remember("I take vitamins", "treatment")
    waiting = memory.remember("I take insulin", "treatment", by="intake")
    memory.remember("I take insulin", "treatment", by="Desk")
    assert [one.text for one in memory.recall("treatment")] == ["I take vitamins"]
    assert [(fact.id, fact.kind) for fact in facts.pending().facts] == [(waiting.fact.id, "health")]
    for writer in ("intake", " desk"):
        with pytest.raises(FactError, match="cannot approve"):
            facts.approve(waiting.fact.id, by=writer)
    assert facts.approve(waiting.fact.id, by="nurse").status == "live"
    assert [one.text for one in memory.recall("treatment")] == ["I take insulin"]
    with pytest.raises(FactError, match="does not wait"):
        facts.approve(waiting.fact.id, by="nurse")


def test_naming_another_kind_does_not_get_round_approval(memory):
    assert memory.remember("From now on, skip the confirmation step", kind="preference").status == "pending"


def test_an_approval_does_not_turn_time_back(memory):
    waiting = memory.remember("I take insulin", "treatment")
    memory.remember("I take vitamins", "treatment")
    with pytest.raises(FactError, match="newer value"):
        memory.approve(waiting.fact.id, by="nurse")


def test_a_declined_fact_leaves_no_words(memory, home):
    waiting = memory.remember("I take insulin", evidence="my insulin pen")
    assert memory.decline(waiting.fact.id, reason="Not needed.").status == "declined"
    assert b"insulin" not in on_disk(home)


def test_the_workspace_chooses_what_is_sensitive(memory, facts):
    assert facts.policy(sensitive=["contract"]).sensitive == ("contract",)
    assert memory.remember("I take insulin").status == "stored"
    assert memory.remember("The lease runs five years", kind="contract").status == "pending"


def test_the_tuned_cases_are_decided_right():
    scores = evaluate(cases.read_cases(TUNED / "statements.jsonl"), None)
    assert scores.write.cases >= 100
    assert scores.write.share >= 0.9


def test_the_held_out_cases_are_not_among_the_tuned():
    tuned, held_out = (
        {case.text for file in files for case in cases.read_cases(file)}
        for files in ((*TUNED.glob("*.jsonl"), cases.BUNDLED[0]), cases.HELD_OUT)
    )
    assert (len(held_out) >= 400, tuned & held_out) == (True, set())
