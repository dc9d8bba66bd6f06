"""Plans, threads, facts, sources, skills and context, as an agent has them over MCP."""

import json
from dataclasses import replace

import pytest
from sqlalchemy import insert, select

from tests.mcp_server.clients import connected
from wellworn.errors import FactError
from wellworn.mcp.toolset import BUDGET, dumps, shortened
from wellworn.memory.review import FactReview
from wellworn.memory.sources import Sources
from wellworn.plans.model import NewStep
from wellworn.plans.plans import Plans
from wellworn.skills.skills import Skills
from wellworn.store.tables import fact_writes, facts

SKILL = "---\nname: fold-maps\ndescription: Fold a road map along its creases.\n---\nStart with the long crease.\n"
EVIDENCE = {
    "what": "Painted the fence green",
    "where": "The north side of the garden",
    "how": "Two coats with a brush",
    "verified": "Looked at each board in daylight and found no bare wood",
}


def pages(call, *action, **arguments):
    found = [call(*action, **arguments)]
    while "next_cursor" in found[-1]:
        found.append(call(*action, **arguments, cursor=found[-1]["next_cursor"]))
    assert max(len(dumps(one)) for one in found) < BUDGET + 500
    return found


def test_a_plan_is_worked_through_with_claims_and_evidence(agent, tmp_path):
    agent.plan_write("new", name="garden", goal="A tidy garden", steps=[{"text": "Paint the fence"}])
    agent.plan_write("add", name="garden", text="Hang the gate", after=[1])
    assert agent.plan_write("claim", name="garden", by="ann")["step"]["text"] == "Paint the fence"
    agent.plan_write("renew", name="garden", step=1, by="ann")
    agent.refused("plan_write", "renew", name="garden", step=1, by="bob")
    assert "ann" in agent.refused("plan_write", "claim", name="garden", step=1, by="bob")["error"]
    agent.refused("plan_write", "done", name="garden", step=1, by="ann", **EVIDENCE | {"verified": "n/a"})
    agent.plan_write("done", name="garden", step=1, by="ann", **EVIDENCE)
    agent.plan_write("claim", name="garden", by="bob")
    agent.plan_write("release", name="garden", step=2, by="bob", text="The hinges are missing.")
    agent.plan_write("log", name="garden", text="Bought hinges.")
    position = agent.plan_read("next")
    assert (position["next"]["number"], position["notes"][-1]["text"]) == (2, "Bought hinges.")
    assert "Next: step 2" in agent.ask("read_resource", agent.ask("list_resources").resources[0].uri).contents[0].text
    agent.refused("plan_write", "finish", name="garden")
    agent.plan_write("done", name="garden", step=2, **EVIDENCE)
    assert agent.plan_write("finish", name="garden")["finished"]
    assert agent.plan_read("list")["plans"][0]["done"] == 2
    assert agent.plan_read("show", name="garden")["steps"][0]["evidence"]["by"] == "ann"
    assert Plans(tmp_path).get("garden").finished


def test_an_agent_cannot_give_a_step_a_command_but_is_held_to_a_persons(agent, tmp_path):
    agent.refused("plan_write", "new", name="a", goal="G", steps=[{"text": "T", "check": "true"}])
    Plans(tmp_path).new("b", "A tidy garden", [NewStep("Paint the fence", check="false")])
    line = next(line for line in (tmp_path / "plans/b.md").read_text().splitlines() if "false" in line)
    agent.call("plan_write", "add", name="b", text=f"Rest\n{line}", done_when=f"Rested\n{line}")
    assert [step.check for step in Plans(tmp_path).get("b").steps if step.check] == ["false"]
    assert "its check" in agent.refused("plan_write", "done", name="b", step=1, **EVIDENCE)["error"]


def test_a_thread_is_saved_forked_resumed_compacted_and_deleted(agent):
    said = [{"role": role, "content": f"Turn {n}. " * 40} for n in range(10) for role in ("user", "assistant")]
    agent.thread_write("append", thread="t", messages=said[:2], state={"goal": "Talk", "note": None}, user="ana")
    assert agent.thread_write("append", thread="t", messages=said[2:], after=1, user="ana")["checkpoint"]["number"] == 2
    assert agent.thread_write("fork", thread="t", new="u", checkpoint=1, user="ana")["messages"] == said[:2]
    assert agent.thread_write("compact", thread="t", budget=700, user="ana")["dropped"]
    assert agent.thread_write("resume", thread="t", checkpoint=1, user="ana")["state"] == {"goal": "Talk", "note": None}
    assert len(agent.thread_read("checkpoints", thread="t", user="ana")["checkpoints"]) == 4
    agent.refused("thread_read", "get", thread="t", user="bea")
    agent.thread_write("delete", thread="t", user="ana")
    assert [one["id"] for one in agent.thread_read("list", user="ana")["threads"]] == ["u"]


def test_a_fact_is_remembered_superseded_and_rolled_back(agent):
    agent.memory_write("remember", text="My name is Ana", user="u1")
    second = agent.memory_write("remember", text="My name is Bea", user="u1")
    assert [one["text"] for one in agent.memory_read("recall", query="name", user="u1")["facts"]] == ["My name is Bea"]
    versions = agent.memory_read("history", fact=second["fact"]["id"], user="u1")["facts"]
    assert [one["status"] for one in versions] == ["live", "superseded"]
    agent.memory_write("rollback", write=second["write"], user="u1")
    assert [one["text"] for one in agent.memory_read("list", user="u1")["facts"]] == ["My name is Ana"]
    assert agent.memory_read("list", user="u2") == {"facts": []}


def test_an_agent_cannot_approve_force_or_read_back_a_sensitive_fact(caller, store):
    with connected(replace(caller, holder="ana")) as agent:
        text = "I was diagnosed with diabetes and take insulin"
        fact = agent.memory_write("remember", text=text, user="u1")["fact"]
        assert fact["status"] == "pending"
        agent.refused("memory_write", "approve", fact=fact["id"], user="u1")
        agent.refused("memory_write", "remember", text=text, user="u1", force=True)
        assert agent.memory_write("remember", text=text, user="u1")["fact"]["status"] == "pending"
        assert agent.memory_read("history", fact=fact["id"], user="u1") == {"facts": []}
    with pytest.raises(FactError):
        FactReview(store).approve(fact["id"], by="ana")


def test_a_connection_for_one_user_can_name_no_other(agent, caller):
    agent.memory_write("remember", text="My name is Ana", user="u1")
    with connected(replace(caller, user="u2")) as other:
        assert other.memory_write("remember", text="My name is Bea")["fact"]["user"] == "u2"
        assert "for one user" in other.refused("memory_read", "recall", query="name", user="u1")["error"]


def test_sources_are_cited_and_conversations_searched(agent, store, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/hours.md").write_text("The pool opens at seven.")
    Sources(store).add_folder("handbook", tmp_path / "docs")
    assert str(tmp_path) not in json.dumps(agent.memory_read("sources"))
    assert agent.memory_read("look_up", query="When does the pool open?")["passages"][0]["source"].startswith(
        "handbook:"
    )
    agent.memory_write("index", user="u1", turns=[{"text": "We went sailing in June.", "source": "d1"}])
    assert agent.memory_read("search", query="sailing", user="u1")["turns"][0]["source"] == "d1"


def test_a_skill_that_an_agent_proposes_waits_for_a_person(agent, store):
    assert agent.skill_write("propose", text=SKILL)["state"] != "enabled"
    assert agent.skill_read("find") == {"skills": []}
    agent.refused("skill_read", "load", name="fold-maps")
    Skills(store).enable("fold-maps")
    agent.skill_write("propose", text=SKILL + "Then tear it up.")
    assert agent.skill_read("find", query="fold my map")["skills"][0]["version"] == 1
    assert agent.skill_read("load", name="fold-maps")["text"].strip() == "Start with the long crease."
    assert agent.skill_read("load", name="fold-maps", file="SKILL.md")["text"] == SKILL
    assert agent.skill_write("report", name="fold-maps", success=True)["success_rate"] == 1
    assert "long crease" in agent.ask("get_prompt", agent.ask("list_prompts").prompts[0].name).messages[0].content.text


def test_a_context_labels_each_layer_and_keeps_to_its_budget(agent, store):
    Skills(store).add_text(SKILL)
    agent.plan_write("new", name="trip", goal="Pack the car", steps=[{"text": "Fold the map"}])
    agent.memory_write("remember", text="I prefer a map on paper", user="u1")
    found = agent.context(query="fold a map", user="u1")
    assert {"[plan", "[facts", "[skills"} <= {line.partition(":")[0] for line in found["text"].splitlines()}
    short = agent.context(query="fold a map", user="u1", budget=30)
    assert short["tokens"] <= 30 < found["tokens"]
    assert short["items_left_out"]


def test_five_thousand_facts_come_as_a_short_page_and_a_cursor(agent, store):
    agent.memory_write("remember", text="I prefer aisle seats", user="u1")
    with store.write() as connection:
        fact, write = (connection.execute(select(table)).mappings().one() for table in (facts, fact_writes))
        connection.execute(insert(facts), [{**fact, "number": number} for number in range(2, 5001)])
        connection.execute(insert(fact_writes), [{**write, "number": one, "fact": one} for one in range(2, 5001)])
    first = agent.memory_read("list", user="u1")
    second = agent.memory_read("list", user="u1", cursor=first["next_cursor"])
    assert [one["id"] for one in first["facts"] + second["facts"]] == list(range(5000, 4960, -1))
    assert len(dumps(first)) < BUDGET


def test_a_note_of_a_megabyte_comes_as_a_short_page_and_a_cursor(agent):
    note = '"é"\n' * 250_000
    agent.thread_write("append", thread="t", messages=[{"role": "user", "content": note}])
    first = agent.thread_read("get", thread="t")
    assert (len(dumps(first)) < BUDGET, first["messages"][0]["content"][:4]) == (True, note[:4])
    assert len(dumps(agent.thread_read("get", thread="t", cursor=first["next_cursor"]))) < BUDGET + 500


def test_the_parts_of_a_long_result_join_to_all_of_it(agent):
    messages = [{"role": "user", "content": f'"{number}" ' * 300} for number in range(30)]
    agent.thread_write("append", thread="t", messages=messages)
    first, *parts = pages(agent.thread_read, "get", thread="t")
    assert first["messages"][-1] == messages[-1]
    assert json.loads("".join(one["json_part"] for one in parts))["messages"] == messages


@pytest.mark.parametrize(
    "value",
    [["x" * 500] * 500, {str(n): {str(m): [n] * 99 for m in range(40)} for n in range(40)}, {"k" * 99_999: 1}],
    ids=["list", "nest", "key"],
)
def test_any_value_can_be_cut_to_size(value):
    assert len(dumps(shortened(value, 2_500))) <= 2_500


def test_blank_options_count_as_left_out_and_lists_may_be_json_text(agent):
    agent.memory_write("remember", text="I keep two goats", user="u1", thread="", key="", valid_until="", turns=[])
    assert "goats" in json.dumps(agent.memory_read("recall", query="goats", user="u1", as_of="", limit="", cursor=""))
    agent.memory_write("remember", text="The barn door sticks", user="", scope="workspace")
    steps = json.dumps([{"text": "Buy posts", "after": ""}, {"text": "Dig", "after": "[1]"}])
    agent.plan_write("new", name="fence", goal="Mend the fence.", steps=steps, step=0, run="")
    assert "waits for step 1" in agent.refused("plan_write", "claim", name="fence", by="ana", step=2)["error"]
    assert "steps" in agent.refused("plan_write", "new", name="gate", goal="Hang it.", steps="[oops")["error"]
    assert "usr" in agent.refused("memory_read", "recall", query="goats", usr="")["error"]


def test_an_empty_user_does_not_make_a_fact_everyones(agent):
    assert "empty" in agent.refused("memory_write", "remember", text="I prefer window seats", user="")["error"]
