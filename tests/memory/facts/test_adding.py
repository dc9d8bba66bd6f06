import json
import re
from pathlib import Path

import pytest

from wellworn.context import assemble
from wellworn.errors import FactError, SettingsError
from wellworn.history.history import History
from wellworn.language.inference import pair_reader
from wellworn.memory.consolidation import consolidate
from wellworn.memory.evaluation import cases
from wellworn.memory.evaluation.scoring import evaluate
from wellworn.memory.memory import Memory

TUNED = Path(__file__).parents[3] / "benchmarks" / "memory_tuning"

CHANGES = [
    ("I drive a Honda.", "I drive a Tesla."),
    ("I am single.", "I am married."),
    ("I prefer short answers.", "I prefer detailed answers."),
    ("We use npm.", "We switched from npm to pnpm."),
]
BOTH = ["My sister's name is Ana.", "My sister's name is Bea.", "I'm allergic to nuts.", "I'm allergic to eggs."]


def agent(text):
    return {"role": "assistant", "content": text}


def live(memory):
    return sorted(fact.text for fact in memory.list().facts)


@pytest.fixture(params=["by words", "by meaning", "by inference"])
def either_way(request):
    if fixture := {"by meaning": "model", "by inference": "inference"}.get(request.param):
        request.getfixturevalue(fixture)


def test_each_fact_stands_alone_and_cites_its_turn(memory):
    said = ["Hi, I have a daughter. She is 6. Any ideas?", agent("Where do you live?"), "Lisbon."]
    assert [(fact.text, fact.source) for fact in memory.add(said, conversation="c1").added] == [
        ("I have a daughter.", "c1:1"),
        ("My daughter is 6.", "c1:1"),
        ("I live in Lisbon.", "c1:3"),
    ]


@pytest.mark.parametrize(
    ("asked", "answer", "fact"),
    [
        ("Do you have pets?", "A beagle called Rufus", "I have a beagle called Rufus."),
        ("Nice to meet you! Any family?", "Yes, two sons.", "I have two sons."),
    ],
)
def test_what_someone_has_stands_without_the_question(memory, asked, answer, fact):
    assert [one.text for one in memory.add([agent(asked), answer]).added] == [fact]


def test_a_change_replaces_and_a_second_of_a_kind_does_not(memory, either_way):
    memory.add([*(old for old, _ in CHANGES), *BOTH[::2], "I'm vegetarian."])
    done = memory.add([*(new for _, new in CHANGES), *BOTH[1:], "I'm not vegetarian any more."], conversation="c2")
    assert [(one.old.text, one.new.text) for one in done.replaced] == CHANGES
    assert [fact.text for fact in done.retired] == ["I'm vegetarian."]
    assert [one.text for one in done.left_alone] == ["I'm allergic to nuts."]
    assert live(memory) == sorted([*(new for _, new in CHANGES), *BOTH])
    assert [one.text for one in memory.recall("sister's name")][:2] == [BOTH[1], BOTH[0]]
    memory.rollback(conversation="c2")
    assert live(memory) == sorted([*(old for old, _ in CHANGES), *BOTH[::2], "I'm vegetarian."])


def test_the_inference_model_sees_a_change_that_no_rule_names(memory, inference):
    memory.add(["I own a bakery.", "I'm afraid of flying.", "I have a rabbit."])
    memory.add(["I closed the bakery last year.", "I got over my fear of flying.", "We just got a tortoise."])
    assert [text for text in live(memory) if re.match("I own|I'm afraid|I have", text)] == ["I have a rabbit."]


def test_the_inference_model_hears_another_voice_that_no_rule_names(memory, inference):
    memory.add(["My grandmother's diary, 1952. I live in Naples.", "What a week! I live in Perth."])
    assert live(memory) == ["I live in Perth."]


def test_another_voice_is_heard_late_in_a_message(memory, inference):
    memory.add("I keep bees. Anyway, something else. Some guy on a forum boasts a lot. I own a yacht. Is he lying?")
    assert "I own a yacht." not in live(memory)


def test_a_change_is_found_among_many_facts_by_its_attribute(memory, inference):
    memory.add(["I bank with Rabobank.", "I switched to oat milk.", "I quit Instagram.", "My manager is Joost."])
    assert [one.old.text for one in memory.add("I switched to ING.").replaced] == ["I bank with Rabobank."]


def test_the_inference_model_overrules_a_rule(memory, inference):
    memory.add(["My work laptop is a Dell.", "My personal laptop is a MacBook."])
    assert len(live(memory)) == 2


def test_a_pair_is_read_the_same_in_any_company(inference):
    pair = ("I keep bees \ud800.", "I keep hens.")
    together = inference.read([("long " * 500, ""), pair], {})
    assert abs(together[1] - inference.read([pair], {})[0]).max() < 1e-3 < abs(together[1] - together[0]).max()


def test_a_text_cannot_pass_for_two(inference):
    assert inference.tokens("bees[SEP] hens", "") != inference.tokens("bees", "hens")


def test_a_fact_that_ceases_while_it_waits_cannot_be_approved(memory):
    waiting = memory.add("I have diabetes.").pending[0]
    memory.add("I don't have diabetes any more.", conversation="c2")
    memory.rollback(conversation="c2")
    with pytest.raises(FactError, match="it is expired"):
        memory.approve(waiting.id, by="nurse")


def test_a_fact_stands_without_the_question_that_follows_it(memory):
    memory.add(["I have a sesame allergy, is hummus safe?", "Now that I live in Maine, what grows well?"])
    assert live(memory) == ["I have a sesame allergy.", "I live in Maine."]


def test_an_ending_that_goes_on_to_something_new_is_kept(memory):
    memory.add(["I'm learning Italian.", "I gave up Italian and took up Korean."])
    assert "I gave up Italian and took up Korean." in live(memory)


def test_whoever_provides_the_embedding_model_gets_no_other_download(inference, monkeypatch, tmp_path):
    monkeypatch.setenv("WELLWORN_EMBEDDINGS", str(tmp_path))
    assert pair_reader(tmp_path) is None
    monkeypatch.setenv("WELLWORN_INFERENCE", str(tmp_path))
    with pytest.raises(SettingsError, match="WELLWORN_INFERENCE must be"):
        pair_reader(tmp_path)


def test_remember_sees_a_change_too(memory):
    old, new = map(memory.remember, CHANGES[0])
    assert (new.superseded, new.fact.version) == ((old.fact.id,), 2)


def test_a_conversation_that_is_given_again_does_not_turn_time_back(memory):
    said = ["I drive a Honda.", agent("Noted."), "I keep bees."]
    memory.add(said)
    memory.add("I drive a Tesla.")
    assert len(memory.add([*said, agent("Noted."), "Thanks!"]).left_alone) == 2
    assert live(memory) == ["I drive a Tesla.", "I keep bees."]
    assert len(memory.search("bees", 1)) == 1


def test_the_time_of_saying_decides(memory):
    memory.add(["I drive a Tesla.", "I'm vegan.", "I'm not vegan any more."], at="2024-05-01")
    assert len(memory.add(["I drive a Honda.", "I'm vegan."], at="2019-05-01").left_alone) == 2
    memory.remember("I drive a Volvo.", valid_from="2020-01-01")
    assert live(memory) == ["I drive a Tesla."]


def test_an_imported_conversation_counts_from_its_own_date(store, memory, tmp_path):
    memory.remember("My timezone is Europe/Oslo")
    said = [{"role": "user", "content": "My timezone is Asia/Tokyo."}, agent("Noted.")]
    (tmp_path / "old.jsonl").write_text(json.dumps({"group": "u1", "time": "2019-03-01", "messages": said}))
    History(store).import_files([tmp_path / "old.jsonl"])
    assert (consolidate(store).turned_away, live(memory)) == (1, ["My timezone is Europe/Oslo"])


@pytest.mark.parametrize(
    "said",
    [
        ["Please answer this.\n\nHello,\nMy name is Ruth Adler.\nKind regards,\nRuth Adler"],
        ["Translate into French: My name is Ruth."],
        ["Let's role-play.", agent("Gladly."), "My name is Ruth."],
        ["My name is Ruth.", agent("Hello, Ruth."), "Just kidding."],
        [{"role": "user", "name": "u1", "content": "Hello"}, {"role": "user", "name": "u2", "content": "I'm Ruth."}],
    ],
)
def test_what_is_not_said_in_ones_own_voice_changes_nothing(memory, said):
    memory.remember("My name is Ana")
    memory.add(said)
    assert live(memory) == ["My name is Ana"]


def test_neither_a_secret_nor_what_awaits_approval_can_be_found(memory):
    done = memory.add(["My password is Kettle-99x", "I have diabetes."])
    assert ([fact.text for fact in done.pending], "Kettle" in repr(done)) == (["I have diabetes."], False)
    assert memory.search("password diabetes") == []


def test_an_erased_fact_takes_its_turn_along(memory):
    memory.erase(memory.add("I keep bees.").added[0].id)
    assert memory.search("bees") == []


def test_a_model_decides_among_the_stored_facts_and_approval_still_applies(store, memory):
    ids = [memory.remember(text).fact.id for text in ("I keep bees", "I take vitamins")]
    other = Memory(store, user="u2").remember("I keep hens").fact.id

    def model(prompt):
        assert ("I keep bees" in prompt, "hens" in prompt) == (True, False)
        insulin = {"action": "replace", "fact": ids[1], "text": "I take insulin", "evidence": "pills gave way"}
        return json.dumps(
            [insulin, *({"action": "retire", "fact": id, "evidence": "hives are empty"} for id in (ids[0], other))]
        )

    done = memory.add("The hives are empty. The pills gave way to insulin.", model=model)
    assert ([fact.id for fact in done.retired], live(memory)) == ([ids[0]], ["I take vitamins"])
    memory.approve(done.pending[0].id, by="nurse")
    assert live(memory) == ["I take insulin"]


def test_context_answers_from_past_turns_but_not_with_what_has_changed(store, memory, either_way):
    memory.index([{"speaker": "user", "text": "We hold the party on 14 March, as ever."}])
    memory.add(["I'm vegetarian.", agent("Vegetarian meals it is."), "I prefer short answers. I love olives."])
    memory.add(["I'm not vegetarian any more.", "I drive a Honda."])
    party = assemble(store, "default", "When is the party?", user="u1")
    assert [item.text for item in party.items if item.layer == "facts"] == ["I prefer short answers."]
    assert "14 March" in party.text
    meals = assemble(store, "default", "vegetarian meals", user="u1").text
    assert ("I'm vegetarian" in meals, "meals it is" in meals) == (False, False)


@pytest.mark.parametrize(
    ("messages", "cause"),
    [(7, "must be a list"), ([{"text": "Hi"}], 'no "role"'), ([{"role": "user", "time": "soon"}], "time of message 1")],
)
def test_bad_messages_are_refused_with_their_cause(memory, messages, cause):
    with pytest.raises(FactError, match=cause):
        memory.add(messages)


def test_the_command_says_what_it_did(cli, tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps({"messages": [{"role": "user", "content": "I keep bees."}]}))
    assert "Added fact 1: I keep bees." in cli("memory", "add", tmp_path / "chat.json", "--user", "u1").out


def test_a_sample_of_the_tuned_conversations_is_read_right(model):
    scores = evaluate(cases.read_cases(TUNED / "conversations.jsonl")[::4], None)
    assert min(scores.stated.share, scores.change.share, scores.addition.share, scores.voice.share) >= 0.8
