import json
import sqlite3
from contextlib import closing

from tests.support.export_formats import SPANS, chat_span, span, tool_span
from tests.support.exports import ASK, CHAT, FOUND, REPLY, VISIT, calling, reply, result, story, user
from wellworn.history.importers import otel
from wellworn.history.importers.partial_conversations import PieceSpool, ValueOrigin

SESSION = {"session.id": "v1"}
THANKS = ["user: Thanks.", "reply: Enjoy."]


def visit(attributes=(), trace="t1"):
    return [
        chat_span("s1", 1, CHAT[:2], CHAT[2:3], attributes, trace=trace),
        tool_span("s2", 2, trace=trace),
        chat_span("s3", 3, CHAT[:4], CHAT[4:], trace=trace),
    ]


def thanks(before, attributes=SESSION):
    return chat_span("s4", 9, [*before, user("Thanks.")], [reply("Enjoy.")], attributes, trace="t2")


def test_a_session_is_one_conversation_however_much_is_sent_again(stories):
    reworded = [*CHAT[:2], reply(f"{REPLY} [1]")]
    for before in (CHAT, [*CHAT[:2], CHAT[4]], [CHAT[0], CHAT[4]], CHAT[:1], reworded):
        assert stories([thanks(before)], visit(SESSION)) == [VISIT + THANKS]


def test_traces_without_a_session_are_joined_where_one_goes_on_from_the_other(stories):
    assert stories([*visit(), thanks(CHAT, {})]) == [VISIT + THANKS]


def test_the_same_visit_in_two_traces_is_two_conversations(read):
    assert [found.id for found in read(visit() + visit(trace="t2"))[0]] == ["t1", "t2"]


def test_users_who_share_a_session_id_stay_apart(read):
    records, _ = read([*visit(SESSION | {"user.id": "ana"}), thanks(CHAT[:1], SESSION | {"user.id": "bea"})])
    assert [(found.group, len(found.messages)) for found in records] == [("ana", 5), ("bea", 3)]


def test_one_trace_may_hold_two_conversations(read):
    spans = [tool_span(name, 1, attributes={"gen_ai.conversation.id": name}) for name in ("v1", "v2")]
    assert [found.id for found in read(spans)[0]] == ["v1", "v2"]


def test_a_session_outranks_the_conversation_id_of_a_single_run(stories):
    roots = [span("root", 0, {"session.id": "zz"}, trace=trace) for trace in ("t1", "t2")]
    runs = [*visit({"gen_ai.conversation.id": "a"}), thanks(CHAT[:1], {"gen_ai.conversation.id": "b"})]
    assert stories(roots + runs) == [VISIT + THANKS]


def test_spans_that_were_exported_twice_count_once(stories):
    assert stories(SPANS, SPANS) == [VISIT]


def test_a_call_that_two_instrumentations_recorded_counts_once(stories):
    inner = [each | {"span_id": f"in{each['span_id']}", "parent_span_id": each["span_id"]} for each in visit()]
    beside = [each | {"span_id": f"by{each['span_id']}"} for each in visit()[::2]]
    assert stories(visit() + inner) == stories(visit() + beside) == [VISIT]


def test_a_failed_call_that_was_retried_leaves_no_mark(stories):
    assert stories([chat_span("e1", 0, CHAT[:2], []), chat_span("e2", 2, CHAT[:4], []), *visit()]) == [VISIT]


def test_a_call_that_is_really_repeated_counts_each_time(stories):
    said = [user(ASK), calling(("", "Emma")), result("", "busy"), calling(("", "Emma")), result("", "2"), reply(REPLY)]
    spans = [chat_span(f"s{at}", at, said[:at], [said[at]]) for at in (1, 3, 5)]
    told = [f"user: {ASK}", "find_book(Emma)", "-> busy", "find_book(Emma)", "-> 2", f"reply: {REPLY}"]
    assert stories([*spans, tool_span("s2", 2, found="busy"), tool_span("s4", 4, found="2")]) == [told]


def test_parallel_runs_without_ids_find_their_calls_by_arguments(stories):
    turn = chat_span("s1", 1, [user(ASK)], [calling(("a", "Emma"), ("b", "Kim"))])
    [told] = stories([turn, tool_span("s2", 2, "Kim", "0"), tool_span("s3", 3, "Emma", "2")])
    assert told[1:] == ["find_book(Emma) + find_book(Kim)", "-> 2", "-> 0"]


def test_a_call_keeps_its_result_when_the_next_request_gives_it_another_id(stories):
    again = chat_span("s3", 3, [*CHAT[:2], calling(("fc_9", "Emma")), CHAT[3]], CHAT[4:])
    assert stories([visit()[0], again]) == [VISIT]


def test_the_result_is_what_the_model_saw_and_the_span_tells_of_an_error(stories):
    failed = tool_span("s2", 2, found="Traceback", status={"code": 2})
    assert stories([visit()[0], failed, visit()[2]])[0][3] == f"!! {FOUND}"


def test_a_lost_first_span_is_made_up_for_by_the_next(stories):
    assert stories(visit()[1:]) == [VISIT]
    assert stories([chat_span("s1", 1, [], CHAT[2:3]), *visit()[1:]]) == [VISIT]


def test_inputs_that_hold_only_what_is_new_go_on_with_the_conversation(stories):
    for sent in ([], [CHAT[3]]):
        assert stories([*visit()[:2], chat_span("s3", 3, sent, CHAT[4:])]) == [VISIT]


def test_an_agent_that_runs_as_a_tool_has_a_conversation_of_its_own(read):
    inner = chat_span("s9", 2, [user("Count Emma.")], [reply(FOUND)], parent="s2")
    records, _ = read([*visit(), inner])
    assert {found.id: story(found) for found in records} == {
        "t1": VISIT,
        "t1#2": ["user: Count Emma.", f"reply: {FOUND}"],
    }


def test_a_side_call_with_another_prompt_is_another_conversation(stories):
    title = chat_span("s9", 2, [{"role": "system", "content": "Give a title."}, user(ASK)], [reply("Emma")])
    assert stories([*visit(), title]) == [VISIT, ["system: Give a title.", f"user: {ASK}", "reply: Emma"]]


def test_an_agents_span_stands_in_only_where_no_model_call_was_recorded(stories):
    agent = span("root", 0, {"openinference.span.kind": "AGENT", "input.value": ASK, "output.value": REPLY})
    assert stories([agent, tool_span("s2", 2, parent="root")]) == [VISIT[1:]]
    assert stories([agent, *visit()]) == [VISIT]


def test_instructions_in_their_own_attribute_are_the_system_prompt(stories):
    instructions = {"gen_ai.system_instructions": json.dumps([{"type": "text", "content": "You lend books."}])}
    assert stories([chat_span("s1", 1, CHAT[1:4], CHAT[4:], instructions)]) == [VISIT]


def test_messages_that_were_cut_short_are_reported_with_their_line(read):
    spans = visit()
    spans[2]["attributes"]["gen_ai.input.messages"] = json.dumps(CHAT)[:60]
    [found], [problem] = read(spans)
    assert story(found) == VISIT[:4]
    assert problem.startswith('0.jsonl:3: span s3 has broken JSON in "gen_ai.input.messages". If it is cut short')


def test_spans_without_content_say_so(read):
    records, [problem] = read([span("s1", 1, {"gen_ai.operation.name": "chat"})])
    assert not records
    assert "holds OpenTelemetry spans, but no message and no tool call" in problem


def test_spans_that_name_each_other_as_parents_are_read(stories):
    first, second = visit()[0] | {"parent_span_id": "x"}, span("x", 0, {}, parent="s1")
    assert stories([first, second, *visit()[1:]]) == [VISIT]


def test_a_trace_past_the_limit_is_skipped():
    with closing(sqlite3.connect("")) as scratch:
        spool = PieceSpool(scratch, max_trace=5000)
        for line, each in enumerate([tool_span("s1", 1, found="x" * 5000), tool_span("s1", 1, trace="t2")], 1):
            spool.add(*otel.read(each, ValueOrigin("f", line)))
        problem, conversation = (found for session in spool.sessions() for found in session.read())
    assert str(problem) == "f:1: starts a trace or session of more than 5,000 bytes, which is skipped"
    assert conversation.id == "t2"


def test_bedrock_blocks_written_as_text_in_events_are_read(stories):
    def event(name, field, *blocks):
        return {"name": f"gen_ai.{name}", "attributes": {field: json.dumps(blocks)}}

    use = {"toolUse": {"toolUseId": "a", "name": "find_book", "input": {"title": "Emma"}}}
    found = {"toolResult": {"toolUseId": "a", "content": [{"text": FOUND}]}}
    sent = [event("user.message", "content", {"text": ASK}), event("assistant.message", "content", use)]
    sent += [event("tool.message", "content", found), event("choice", "message", {"text": REPLY})]
    assert stories([span("s1", 1, {}, events=sent)]) == [VISIT[1:]]
    run = [{"name": "gen_ai.tool.message", "attributes": {"content": '{"title": "Emma"}'}}]
    run.append(event("choice", "message", {"text": FOUND}))
    assert stories([span("s2", 2, {"gen_ai.tool.name": "find_book"}, events=run)]) == [VISIT[2:4]]


def test_text_that_happens_to_be_json_stays_text(stories):
    said = {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": '[{"type": "novel"}]'}
    choice = {"name": "gen_ai.choice", "attributes": {"message": '{"copies": 2}'}}
    assert stories([span("s1", 1, said, events=[choice])]) == [['user: [{"type": "novel"}]', 'reply: {"copies": 2}']]
