"""The same visit in every format that can be imported: `EXPORTS` has the values on the lines of a file in each."""

import json

from tests.support.exports import (
    ARGUMENTS,
    ASK,
    BLOCKS,
    CALL,
    CHAT,
    CONTENTS,
    FOUND,
    FUNCTION,
    ITEMS,
    LANGCHAIN,
    PARTS,
    PROMPT,
    REPLY,
    SCHEMA,
    TOOL,
    WRITTEN,
)

SECOND = 10**9
EPOCH = 1_750_000_000


def span(name, at, attributes, trace="t1", parent=None, **fields):
    place = {"trace_id": trace, "span_id": name, "parent_span_id": parent, "start_time": (EPOCH + at) * SECOND}
    return place | {"name": name, "attributes": attributes} | fields


def chat_span(name, at, sent, received, attributes=(), **fields):
    said = {"gen_ai.input.messages": json.dumps(sent), "gen_ai.output.messages": json.dumps(received)}
    return span(name, at, {"gen_ai.operation.name": "chat"} | said | dict(attributes), **fields)


def tool_span(name, at, title="Emma", found=FOUND, attributes=(), **fields):
    run = {"gen_ai.tool.call.arguments": json.dumps({"title": title}), "gen_ai.tool.call.result": found}
    return span(name, at, {"gen_ai.tool.name": "find_book"} | run | dict(attributes), **fields)


def _two_calls(write, messages=CHAT):
    """`write` gets the number, the input and the output of each of the visit's calls of the model."""
    return [write(1, messages[:-3], messages[-3]), write(3, messages[:-1], messages[-1])]


def _any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": _pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_any_value, value))}}
    return {} if value is None else {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def _pairs(attributes):
    return [{"key": name, "value": _any_value(value)} for name, value in attributes.items()]


def _otlp(each):
    ids = {"traceId": each["trace_id"], "spanId": each["span_id"], "name": each["name"]}
    return ids | {"startTimeUnixNano": str(each["start_time"]), "attributes": _pairs(each["attributes"])}


def _jaeger(each):
    tags = [{"key": name, "type": "string", "value": value} for name, value in each["attributes"].items()]
    return {"traceID": "t1", "spanID": each["span_id"], "startTime": each["start_time"] // 1000, "tags": tags}


def _spelled(prefix, value):
    if not isinstance(value, (dict, list)):
        return {} if value is None else {prefix: value}
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for key, item in inner for name, leaf in _spelled(f"{prefix}.{key}", item).items()}


def _openinference(message):
    return {"message": message | {"tool_calls": [{"tool_call": call} for call in message.get("tool_calls", [])]}}


def _openinference_llm(sent, received):
    tools = [{"tool": {"json_schema": json.dumps(TOOL)}}]
    said = {"input_messages": list(map(_openinference, sent)), "output_messages": [_openinference(received)]}
    return said | {"tools": tools, "model_name": "m1"}


def _indexed(message):
    return message | {"tool_calls": [{"id": "a"} | CALL["function"]] if "tool_calls" in message else None}


def _events(sent, received):
    bodies = [{"id" if name == "tool_call_id" else name: value for name, value in each.items()} for each in sent]
    return [(f"gen_ai.{body.pop('role')}.message", body) for body in bodies] + [
        ("gen_ai.choice", {"message": received})
    ]


def _logs(at, sent, received):
    records = [
        {"traceId": "t1", "spanId": f"s{at}", "eventName": name, "body": _any_value(body)}
        for name, body in _events(sent, received)
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def _constructor(message):
    name = {"system": "System", "human": "Human", "ai": "AI", "tool": "Tool"}[message["type"]]
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", f"{name}Message"], "kwargs": message}


def _run(at, sent, received):
    return {
        "id": f"r{at}",
        "trace_id": "t1",
        "run_type": "llm",
        "session_id": "the project",
        "start_time": f"2025-03-01T10:00:0{at}",
        "inputs": {"messages": [list(map(_constructor, sent))]},
        "outputs": {"generations": [[{"text": "", "message": _constructor(received)}]]},
        "extra": {
            "metadata": {"thread_id": "v1", "user_id": "ana"},
            "invocation_params": {"model": "m1", "tools": [TOOL]},
        },
    }


def _observation(at, sent, received):
    content = {"input": json.dumps({"messages": sent, "tools": [TOOL]}), "output": json.dumps(received), "model": "m1"}
    return {"id": f"o{at}", "traceId": "t1", "type": "GENERATION", "startTime": f"2025-03-01T10:00:0{at}Z"} | content


def _completion(at, message):
    return {"id": f"r{at}", "model": "m1", "choices": [{"message": message}]}


def _litellm(at, sent, received):
    call = {"messages": sent, "response": _completion(at, received), "model_parameters": {"tools": [TOOL]}}
    return {"call_type": "acompletion", "startTime": EPOCH + at, "trace_id": f"t{at}", "end_user": "ana"} | call


def _spend_log(at, sent, received):
    call = {"proxy_server_request": {"messages": sent, "tools": [TOOL]}, "response": _completion(at, received)}
    return {
        "call_type": "acompletion",
        "startTime": EPOCH + at,
        "session_id": "v1",
        "end_user": "ana",
        "messages": {},
    } | call


def claude_line(number, message, **fields):
    return {"type": message["role"], "sessionId": "v1", "uuid": f"u{number}", "message": message} | fields


def codex_line(kind, payload):
    return {"timestamp": "2025-03-01T10:00:00Z", "type": kind, "payload": payload}


KNOWN = {"gen_ai.request.model": "m1", "gen_ai.conversation.id": "v1", "user.id": "ana"}
_OFFERED = KNOWN | {"gen_ai.tool.definitions": json.dumps([FUNCTION])}
SPANS = [*_two_calls(lambda at, a, b: chat_span(f"s{at}", at, a, [b], _OFFERED), PARTS), tool_span("s2", 2)]
_OWNER = {"id": "t1", "timestamp": "2025-03-01T10:00:00Z", "sessionId": "v1", "userId": "ana", "projectId": "p"}
_RUNS = _two_calls(_run, LANGCHAIN)
_ANTHROPIC = {"model": "m1", "system": PROMPT, "tools": [{"name": "find_book", "input_schema": SCHEMA}]}
_RESPONSES = {"model": "m1", "instructions": PROMPT, "tools": [{"type": "function"} | FUNCTION]}
_GEMINI = {
    "model": "m1",
    "systemInstruction": {"parts": [{"text": PROMPT}]},
    "tools": [{"functionDeclarations": [FUNCTION]}],
}
_PYDANTIC = [
    {"kind": "request", "instructions": PROMPT, "parts": [{"part_kind": "user-prompt", "content": ASK}]},
    {
        "kind": "response",
        "parts": [{"part_kind": "tool-call", "tool_name": "find_book", "args": WRITTEN, "tool_call_id": "a"}],
    },
    {
        "kind": "request",
        "instructions": PROMPT,
        "parts": [{"part_kind": "tool-return", "content": FOUND, "tool_call_id": "a"}],
    },
    {"kind": "response", "model_name": "m1", "parts": [{"part_kind": "text", "content": REPLY}]},
]
_NAMED = json.dumps({"name": "find_book", "arguments": ARGUMENTS})
_SHAREGPT = [("human", ASK), ("function_call", _NAMED), ("observation", FOUND), ("gpt", REPLY)]
_HERMES = [
    *[("system", PROMPT), ("human", ASK), ("gpt", f"<tool_call>\n{_NAMED}\n</tool_call>")],
    *[
        ("tool", f"<tool_response>{json.dumps({'name': 'find_book', 'content': FOUND})}</tool_response>"),
        ("gpt", REPLY),
    ],
]

_BLOCKS_OF_CONVERSE = [
    {"text": ASK},
    {"toolUse": {"toolUseId": "a", "name": "find_book", "input": ARGUMENTS}},
    {"toolResult": {"toolUseId": "a", "content": [{"text": FOUND}]}},
    {"text": REPLY},
]
_CONVERSE_TURNS = [
    {"role": turn["role"], "content": [block]} for turn, block in zip(BLOCKS, _BLOCKS_OF_CONVERSE, strict=True)
]
_CONVERSE = {
    "system": [{"text": PROMPT}, {"cachePoint": {"type": "default"}}],
    "toolConfig": {"tools": [{"toolSpec": {"name": "find_book", "inputSchema": {"json": SCHEMA}}}]},
}


def invocation(at, request, response):
    return {
        "timestamp": f"2025-03-01T10:00:0{at}Z",
        "requestId": f"r{at}",
        "operation": "Converse",
        "modelId": "m1",
        "requestMetadata": {"user_id": "ana"},
        "input": {"inputBodyJson": request},
        "output": {"outputBodyJson": response},
    }


_INVOCATIONS = _two_calls(
    lambda at, a, b: invocation(at, _CONVERSE | {"messages": a}, {"output": {"message": b}}), _CONVERSE_TURNS
)

# Each with what the format tells besides the messages: m for the model, t for the tools, u for the user.
EXPORTS = {
    "chat requests": (
        "mt",
        [{"model": "m1", "tools": [TOOL], "messages": CHAT[:n]} for n in (2, 4)]
        + [{"model": "m1", "tools": [TOOL], "messages": CHAT[:4], "response": _completion(3, CHAT[4])}],
    ),
    "chat pairs": (
        "mtu",
        _two_calls(
            lambda at, a, b: {
                "request": {"messages": a, "tools": [TOOL], "user": "ana"},
                "response": _completion(at, b),
            }
        ),
    ),
    "chat messages": ("", CHAT),
    "Responses request": ("mt", [_RESPONSES | {"input": ITEMS}]),
    "Responses pairs": (
        "mt",
        _two_calls(
            lambda at, a, b: {"request": _RESPONSES | {"input": a}, "response": {"id": f"r{at}", "output": [b]}}, ITEMS
        ),
    ),
    "Responses chain": (
        "mt",
        _two_calls(
            lambda at, a, b: {
                "request": _RESPONSES | {"input": a[-1:], "previous_response_id": "r1" if at > 1 else None},
                "response": {"id": f"r{at}", "output": [b]},
            },
            ITEMS,
        ),
    ),
    "Responses items": ("", [CHAT[0], *ITEMS]),
    "Anthropic request": ("mtu", [_ANTHROPIC | {"messages": BLOCKS, "metadata": {"user_id": "ana"}}]),
    "Anthropic pairs": (
        "mt",
        _two_calls(lambda at, a, b: {"request": _ANTHROPIC | {"messages": a}, "response": b}, BLOCKS),
    ),
    "Gemini request": ("mt", [_GEMINI | {"contents": CONTENTS}]),
    "Gemini pairs": (
        "mt",
        _two_calls(
            lambda at, a, b: {"request": _GEMINI | {"contents": a}, "response": {"candidates": [{"content": b}]}},
            CONTENTS,
        ),
    ),
    "Converse request": ("mt", [_CONVERSE | {"modelId": "m1", "messages": _CONVERSE_TURNS}]),
    "Converse pairs": (
        "mt",
        _two_calls(
            lambda at, a, b: {
                "request": _CONVERSE | {"modelId": "m1", "messages": a},
                "response": {"output": {"message": b}, "stopReason": "end_turn"},
            },
            _CONVERSE_TURNS,
        ),
    ),
    "Bedrock invocation logs": ("mtu", _INVOCATIONS),
    "Bedrock logs in CloudWatch": ("mtu", [{"events": [{"message": json.dumps(each)} for each in _INVOCATIONS]}]),
    "plain spans": ("mtu", SPANS),
    "OTLP": ("mtu", [{"resourceSpans": [{"scopeSpans": [{"spans": [_otlp(each)]}]}]} for each in SPANS]),
    "Tempo": ("mtu", [{"batches": [{"instrumentationLibrarySpans": [{"spans": list(map(_otlp, SPANS))}]}]}]),
    "Jaeger": ("mtu", [{"data": [{"traceID": "t1", "spans": list(map(_jaeger, SPANS))}]}]),
    "span events": (
        "mu",
        _two_calls(
            lambda at, a, b: span(
                f"s{at}", at, KNOWN, events=[{"name": name, "attributes": body} for name, body in _events(a, b)]
            )
        ),
    ),
    "log events": ("mu", [span("s1", 1, KNOWN), span("s3", 3, KNOWN), *_two_calls(_logs)]),
    "indexed attributes": (
        "mtu",
        _two_calls(
            lambda at, a, b: span(
                f"s{at}",
                at,
                KNOWN
                | _spelled("gen_ai", {"prompt": list(map(_indexed, a)), "completion": [_indexed(b)]})
                | _spelled("llm.request.functions", [{"name": "find_book", "parameters": json.dumps(SCHEMA)}]),
            )
        ),
    ),
    "OpenInference": (
        "mt",
        _two_calls(
            lambda at, a, b: span(
                f"s{at}", at, {"openinference.span.kind": "LLM"} | _spelled("llm", _openinference_llm(a, b))
            )
        ),
    ),
    "Phoenix": (
        "mt",
        _two_calls(
            lambda at, a, b: {
                "context.span_id": f"s{at}",
                "context.trace_id": "t1",
                "name": "llm",
                "span_kind": "LLM",
                "start_time": EPOCH + at,
                **{f"attributes.llm.{name}": value for name, value in _openinference_llm(a, b).items()},
            }
        ),
    ),
    "Logfire records": (
        "mt",
        _two_calls(
            lambda at, a, b: {
                "trace_id": "t1",
                "span_id": f"s{at}",
                "span_name": "Chat Completion",
                "start_timestamp": f"2025-03-01T10:00:0{at}Z",
                "attributes": {
                    "request_data": {"model": "m1", "messages": a, "tools": [TOOL]},
                    "response_data": {"message": b},
                },
            }
        ),
    ),
    "Langfuse download": ("mtu", [{"trace": _OWNER, "observations": _two_calls(_observation)}]),
    "Langfuse tables": ("mtu", [*_two_calls(_observation), _OWNER]),
    "Langfuse page": ("mtu", [{"data": [_OWNER | {"observations": _two_calls(_observation)}], "meta": {"page": 1}}]),
    "LangSmith runs": ("mtu", _RUNS),
    "LangSmith tree": ("mtu", [{"id": "t1", "run_type": "chain", "inputs": {"input": ASK}, "child_runs": _RUNS}]),
    "LangSmith starts and ends": (
        "mtu",
        [
            half
            for run in _RUNS
            for half in (
                run | {"outputs": None},
                {"id": run["id"], "trace_id": "t1", "dotted_order": "x", "outputs": run["outputs"]},
            )
        ],
    ),
    "LangChain state": ("", [{"messages": LANGCHAIN}]),
    "LangChain stored": ("", [[{"type": each["type"], "data": each} for each in LANGCHAIN]]),
    "LangChain serialised": ("", list(map(_constructor, LANGCHAIN))),
    "LiteLLM payloads": ("mtu", _two_calls(_litellm)),
    "LiteLLM spend logs": ("mtu", _two_calls(_spend_log)),
    "Pydantic AI": ("m", [_PYDANTIC]),
    "ShareGPT": (
        "t",
        [
            {
                "system": PROMPT,
                "tools": json.dumps([FUNCTION]),
                "conversations": [{"from": who, "value": text} for who, text in _SHAREGPT],
            }
        ],
    ),
    "Hermes": ("", [{"conversations": [{"from": who, "value": text} for who, text in _HERMES]}]),
    "Claude Code": (
        "m",
        [
            {"type": "mode", "mode": "plan"},
            *(claude_line(at, each | {"model": "m1"}) for at, each in enumerate(BLOCKS)),
        ],
    ),
    "Codex": (
        "m",
        [
            codex_line("session_meta", {"id": "v1", "base_instructions": {"text": PROMPT}}),
            codex_line("turn_context", {"model": "m1"}),
            codex_line("event_msg", {"type": "user_message", "message": ASK}),
            *(codex_line("response_item", {"type": "message"} | each) for each in ITEMS),
        ],
    ),
}
