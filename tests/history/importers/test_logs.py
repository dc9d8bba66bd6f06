import gzip
import json

import pytest

from tests.support.export_formats import EXPORTS, claude_line, codex_line, invocation
from tests.support.exports import ASK, BLOCKS, CHAT, ITEMS, LANGCHAIN, VISIT, calling, reply, result, story, user
from wellworn.history.history import History
from wellworn.providers.anthropic import events_of


def pair(name, sent, received, **request):
    return {"request": {"messages": sent} | request, "response": {"id": name, "choices": [{"message": received}]}}


def use(name, title):
    block = {"type": "tool_use", "id": name, "name": "find_book", "input": {"title": title}}
    return {"role": "assistant", "id": "msg_1", "content": [block]}


def answer(name, text, **fields):
    return user([{"type": "tool_result", "tool_use_id": name, "content": text} | fields])


def test_requests_of_conversations_that_open_alike_stay_apart(stories):
    log = [pair(f"{name}1", [user(ASK)], calling((name, "Emma"))) for name in "ab"]
    log += [pair(f"{name}2", [user(ASK), calling((name, "Emma")), result(name, name)], reply("In.")) for name in "ab"]
    assert [told[2] for told in stories(log)] == ["-> a", "-> b"]


def test_a_conversation_that_went_on_takes_the_place_of_only_one_like_it(stories):
    log = [pair(name, [user("Hours?")], reply("9 to 5.")) for name in "abc"]
    log.append(pair("d", [user("Hours?"), reply("9 to 5."), user("Thanks.")], reply("Welcome.")))
    assert list(map(len, stories(log))) == [2, 2, 4]


def test_a_chain_whose_start_is_missing_is_reported(read):
    assert read(EXPORTS["Responses chain"][1][1:]) == (
        [],
        ["0.jsonl:1: goes on from a response that is in none of these files"],
    )


def test_a_chain_keeps_the_outcome_of_its_last_call(read):
    first, last = EXPORTS["Responses chain"][1]
    assert read([first, last | {"success": False}])[0][0].success is False


def test_labels_are_kept_and_headers_are_not(read):
    line = {"id": 7, "group": "ana", "success": True, "headers": {"x-api-key": "secret"}, "messages": BLOCKS}
    [found], _ = read([line])
    assert (found.id, found.group, found.success) == ("7", "ana", True)
    assert "secret" not in json.dumps(found.to_json())


def test_each_array_of_messages_is_a_conversation(stories):
    arrays = [CHAT, [user("Hours?"), reply("9 to 5.")]]
    assert stories(arrays) == stories(json.dumps(arrays)) == [VISIT, ["user: Hours?", "reply: 9 to 5."]]


def test_rows_of_messages_are_grouped_by_their_conversation(read):
    records, _ = read([message | {"conversation_id": name} for message in CHAT for name in ("v1", "v2")])
    assert [(found.id, story(found)) for found in records] == [("v1", VISIT), ("v2", VISIT)]


def test_a_broken_message_costs_only_itself(read):
    [found], [problem] = read([*CHAT[:2], {"role": "robot", "content": "Beep."}, *CHAT[2:]])
    assert story(found) == VISIT
    assert problem.startswith('0.jsonl:3: has a message whose "role" is not')


def test_langchain_calls_that_are_also_blocks_or_raw_count_once(stories):
    turn = LANGCHAIN[2] | {"content": BLOCKS[1]["content"], "additional_kwargs": {"tool_calls": CHAT[2]["tool_calls"]}}
    assert stories([{"messages": [*LANGCHAIN[:2], turn, *LANGCHAIN[3:]]}]) == [VISIT]


def test_a_record_that_a_tool_returned_is_not_taken_for_a_part(stories):
    returned = LANGCHAIN[3] | {"content": [{"type": "file", "shelf": 4}]}
    assert stories([{"messages": [*LANGCHAIN[:3], returned]}])[0][3] == '-> [{"type": "file", "shelf": 4}]'


def test_a_pydantic_ai_retry_is_a_failed_result(stories):
    [messages] = EXPORTS["Pydantic AI"][1]
    retry = {"part_kind": "retry-prompt", "tool_name": "find_book", "tool_call_id": "a", "content": "No such title."}
    assert stories([*messages[:2], {"kind": "request", "parts": [retry]}])[0][3] == "!! No such title."


def test_parallel_sharegpt_calls_each_get_their_result(stories):
    calls = json.dumps([{"name": "find_book", "arguments": {"title": title}} for title in ("Emma", "Kim")])
    turns = [{"from": "function_call", "value": calls}, {"from": "observation", "value": '["2", "0"]'}]
    assert stories([{"conversations": turns}]) == [["find_book(Emma) + find_book(Kim)", "-> 2", "-> 0"]]


def test_litellm_failures_and_embeddings_are_no_turns(stories):
    first, last = EXPORTS["LiteLLM payloads"][1]
    other = first | {"messages": [user("Other.")]}
    assert stories([other | {"status": "failure"}, other | {"call_type": "aembedding"}, first, last]) == [VISIT]


def test_litellm_logs_without_prompts_say_so(read):
    _, [problem] = read([EXPORTS["LiteLLM spend logs"][1][0] | {"proxy_server_request": {}}])
    assert problem.startswith("0.jsonl:1: is a LiteLLM log without its messages")


CUT = "Emma is... (litellm_truncated skipped 900 chars. Truncation is a safeguard.) ...in."


def spend_log(sent, received, **request):
    row = EXPORTS["LiteLLM spend logs"][1][0]
    body = {"messages": sent} | request
    return row | {"proxy_server_request": body, "response": {"choices": [{"message": received}]}}


@pytest.mark.parametrize("cut", [CUT, "Em... (truncated 9 chars)", "Em...truncated by litellm, this logger does not"])
def test_a_call_with_a_message_that_litellm_cut_is_reported_and_those_before_it_are_kept(read, cut):
    [found], [problem] = read([spend_log(CHAT[:2], CHAT[2]), spend_log([*CHAT[:3], result("a", cut)], CHAT[4])])
    assert story(found) == VISIT[:3]
    assert problem.startswith("0.jsonl:2: has a message that LiteLLM cut short")


def test_a_cut_answer_costs_only_itself(read):
    [found], [problem] = read([spend_log(CHAT[:4], reply(CUT))])
    assert story(found) == VISIT[:4]
    assert "has an answer that LiteLLM cut short" in problem


def test_cut_instructions_are_left_out_and_reported_once(read):
    said, tools = [{"role": "system", "content": CUT}, *CHAT[1:]], [{"name": "find_book", "description": CUT}]
    [found], [problem] = read([spend_log(said[:at], said[at], tools=tools) for at in (2, 4)])
    assert (story(found), "litellm" in json.dumps(found.tools)) == (VISIT[1:], False)
    assert "has instructions that LiteLLM cut short" in problem


def test_what_langfuse_left_out_for_its_size_is_not_the_users_text(read):
    records, problems = read([EXPORTS["Langfuse tables"][1][0] | {"input": "<truncated due to size exceeding limit>"}])
    assert (records, "left out for its size" in problems[0]) == ([], True)


def test_logfire_puts_no_input_around_anthropics_arguments(stories):
    first = EXPORTS["Logfire records"][1][0]
    call = {"id": "a", "function": {"name": "find_book", "arguments": '{"input": {"title": "Emma"}}'}}
    answered = {"message": {"role": "assistant", "tool_calls": [call]}, "usage": {"input_tokens": 9}}
    assert stories([{"rows": [first | {"attributes": first["attributes"] | {"response_data": answered}}]}]) == [
        VISIT[:3]
    ]


def test_bare_converse_messages_are_a_conversation(stories):
    assert stories(EXPORTS["Converse request"][1][0]["messages"]) == [VISIT[1:]]


def test_a_bedrock_log_has_anthropics_stream_and_its_failures_and_embeddings_are_no_turns(stories):
    streamed = invocation(1, {"messages": BLOCKS[:1]}, list(events_of(BLOCKS[1] | {"stop_reason": "tool_use"})))
    failed = invocation(2, {"messages": [user("Other.")]}, None) | {"errorCode": "ThrottlingException"}
    assert stories([streamed, failed, invocation(3, {"inputText": "Emma"}, {"embedding": [1]})]) == [VISIT[1:3]]


def test_a_large_bedrock_request_is_read_from_the_file_beside_its_log(read, store, tmp_path):
    entry = EXPORTS["Bedrock invocation logs"][1][1]
    _, [problem] = read([entry | {"input": {"inputBodyS3Path": "s3://logs/2025/data/r3_input.json.gz"}}])
    assert problem.endswith(f"has its input in s3://logs/2025/data/r3_input.json.gz. Copy that file to {tmp_path}/data")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/r3_input.json.gz").write_bytes(
        gzip.compress(json.dumps(entry["input"]["inputBodyJson"]).encode())
    )
    History(store).import_files([tmp_path / "0.jsonl", tmp_path / "data"], pytest.fail)
    assert [len(found.messages) for _, found in History(store).conversations()] == [len(VISIT)]


def test_the_lines_of_one_claude_code_turn_are_joined(stories):
    said = [user(ASK), use("a", "Emma"), answer("a", "2"), use("b", "Kim"), answer("b", "Lost.", is_error=True)]
    log = [claude_line(at, message) for at, message in enumerate(said)]
    assert stories(log, log) == [[f"user: {ASK}", "find_book(Emma) + find_book(Kim)", "-> 2", "!! Lost."]]


def test_claude_code_keeps_subagents_apart_and_its_own_notes_out(stories):
    log = [
        {"type": "system", "subtype": "start", "uuid": "u9", "content": "Started."},
        claude_line(8, user("A caveat."), isMeta=True),
        claude_line(7, user("Count Emma."), isSidechain=True, agentId="x"),
        *EXPORTS["Claude Code"][1],
        claude_line(6, reply("Overloaded."), isApiErrorMessage=True),
    ]
    assert sorted(stories(log), key=len) == [["user: Count Emma."], VISIT[1:]]


def test_codex_logs_that_were_joined_stay_apart(read):
    log = EXPORTS["Codex"][1]
    records, _ = read([*log, codex_line("session_meta", {"id": "v2"}), *log[1:]])
    assert [(found.id, found.calls) for found in records] == [("v1", ("find_book",)), ("v2", ("find_book",))]


def test_codex_context_is_not_the_users_and_hosted_tools_are_not_calls(stories):
    items = [
        {"type": "message"} | user("<environment_context>"),
        {"type": "web_search_call", "status": "completed"},
        {"type": "custom_tool_call", "call_id": "p", "name": "patch", "input": "+Emma"},
        {"type": "custom_tool_call_output", "call_id": "p", "output": "Done."},
    ]
    log = [codex_line("response_item", item) for item in items]
    assert stories(log) == [["system: <environment_context>", "patch(+Emma)", "-> Done."]]


def test_the_first_codex_logs_are_read(read):
    [found], problems = read(
        [{"id": "v1", "timestamp": "2025", "instructions": None}, {"record_type": "state"}, *ITEMS]
    )
    assert (found.id, story(found), problems) == ("v1", VISIT[1:], [])


def test_an_input_that_happens_to_be_json_is_the_users_text(stories):
    assert stories([{"model": "m1", "input": '{"title": "Emma"}'}]) == [['user: {"title": "Emma"}']]


def test_a_type_that_is_new_loses_no_message(stories):
    claude, langfuse = EXPORTS["Claude Code"][1], EXPORTS["Langfuse tables"][1]
    assert stories([claude[1] | {"type": "prompt"}, *claude[2:]]) == [VISIT[1:]]
    assert stories([langfuse[0] | {"type": "MEMORY"}, *langfuse[1:]]) == [VISIT]


def test_copies_in_a_sharegpt_file_each_count_and_are_imported_once(store, tmp_path):
    line = json.dumps({"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]})
    (path := tmp_path / "copies.jsonl").write_text(f"{line}\n{line}\n")
    assert [History(store).import_files([path]).conversations for _ in range(2)] == [2, 0]
