"""Responses, Anthropic's Messages, Gemini and Bedrock for the stand-in provider, each with its rules on history.

Each takes the path, the request, a reply in the chat shape and the responses stored so far. It gives a JSON object,
or the pieces of a stream with their content type.
"""

import base64
import itertools
import json
import re
import struct
import zlib

SIGNATURE = base64.b64encode(b"signed by the model").decode()
SKIP = "skip_thought_signature_validator"
_numbers = itertools.count()


class RefusedError(Exception):
    pass


def api_for(target):
    path = target.partition("?")[0]
    if path.endswith("/responses"):
        return responses
    if path.endswith(("/messages", "awPredict")):
        return anthropic
    if path.endswith(("/converse", "/converse-stream")):
        return converse
    if path.endswith(("/invoke", "/invoke-with-response-stream")):
        return invoke_model
    return gemini if path.endswith("enerateContent") else None


def require(condition, rule):
    if not condition:
        raise RefusedError(rule)


def sse(events, named=True):
    lines = [
        (f"event: {event['type']}\r\n" if named else "", json.dumps(event, ensure_ascii=False)) for event in events
    ]
    return [f"{name}data: {data}\r\n\r\n".encode() for name, data in lines], "text/event-stream"


def calls_in(reply):
    return [
        (call["id"], call["function"]["name"], call["function"]["arguments"]) for call in reply.get("tool_calls", ())
    ]


def responses(path, request, reply, stored):
    """`stored` holds the whole transcript of each response by its id, and each item that was issued by its own."""
    previous, given = request.get("previous_response_id"), request["input"]
    require(previous is None or previous in stored, f"Previous response with id '{previous}' not found.")
    items = list(stored.get(previous, ()))
    for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
        require(item.get("id") is None or item["id"] in stored, f"Item with id '{item.get('id')}' not found.")
        items.append(stored[item["id"]] if item.get("type") == "item_reference" else item)
    made, answered = (
        [i["call_id"] for i in items if i.get("type") == kind] for kind in ("function_call", "function_call_output")
    )
    require(sorted(made) == sorted(answered), "Each function call needs exactly one output.")
    names = [item["name"] for item in items if item.get("type") == "function_call"]
    require(all(re.fullmatch(r"[a-zA-Z0-9_-]+", name) for name in names), "A function's name is malformed.")
    require(all(len(call_id) <= 40 for call_id in made), "A call id is too long.")

    output = [
        {"type": "function_call", "call_id": call_id, "arguments": arguments}
        | dict(zip(("name", "namespace"), reversed(name.split(".")), strict=False))
        for call_id, name, arguments in calls_in(reply)
    ]
    if text := reply.get("content"):
        part = {"type": "output_text", "text": text, "annotations": []}
        output.insert(0, {"type": "message", "role": "assistant", "content": [part]})
    output = [item | {"id": f"item_{next(_numbers)}", "status": "completed"} for item in output]
    usage = {"input_tokens": 31, "input_tokens_details": {"cached_tokens": 20, "cache_write_tokens": 5}}
    usage |= {"output_tokens": 7, "output_tokens_details": {"reasoning_tokens": 2}, "total_tokens": 38}
    response = {"id": f"resp_{next(_numbers)}", "object": "response", "created_at": 1, "model": "stand-in"}
    response |= {"status": "completed", "output": output, "usage": usage}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    stored |= {item["id"]: item for item in output}
    if request.get("store") is not False:
        stored[response["id"]] = items + output
    if not request.get("stream"):
        return response
    events = [
        {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    ]
    for at, item in enumerate(output):
        place = {"output_index": at, "item_id": item["id"], "content_index": 0}
        if item["type"] == "message":
            events.append({"type": "response.output_item.added", "output_index": at, "item": item | {"content": []}})
            events.append({"type": "response.content_part.added", "part": part | {"text": ""}} | place)
            events += [{"type": "response.output_text.delta", "delta": c, "logprobs": []} | place for c in text]
        else:
            events.append({"type": "response.output_item.added", "output_index": at, "item": item})
        events.append({"type": "response.output_item.done", "output_index": at, "item": item})
    events.append({"type": "response.completed", "response": response})
    return sse(event | {"sequence_number": at} for at, event in enumerate(events))


def anthropic(path, request, reply, stored):
    thinks = request.get("thinking", {}).get("type") == "enabled"
    awaited, turn = [], []
    for message in request["messages"]:
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        require(blocks and all(b["text"].strip() for b in blocks if b["type"] == "text"), "Text must not be blank.")
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(sorted(answered) == sorted(awaited), "Each tool_use needs its tool_result in the next message.")
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,40}", each) for each in awaited), "A tool_use id is malformed.")
        require(len(set(awaited)) == len(awaited), "tool_use ids must be unique.")
        turn = [*turn, blocks] if message["role"] == "assistant" else turn if answered else []
    if thinks:
        signed = all(blocks[0].get("signature") == SIGNATURE for blocks in turn)
        require(signed, "When thinking is enabled, a turn that uses tools must start with a thinking block.")

    content = [{"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}] if thinks else []
    content += [{"type": "text", "text": reply["content"]}] if reply.get("content") else []
    content += [{"type": "tool_use", "id": i, "name": n, "input": json.loads(a)} for i, n, a in calls_in(reply)]
    usage = {"input_tokens": 6, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 5, "output_tokens": 7}
    stop = {"stop_reason": "tool_use" if calls_in(reply) else "end_turn", "stop_sequence": None}
    message = {"id": "msg_standin", "type": "message", "role": "assistant", "model": "stand-in"}
    if not request.get("stream"):
        return message | stop | {"content": content, "usage": usage}
    events = [{"type": "message_start", "message": message | {"content": [], "usage": usage | {"output_tokens": 1}}}]
    for index, block in enumerate(content):
        if block["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": letter} for letter in block["text"]]
        elif block["type"] == "tool_use":
            written = json.dumps(block["input"], ensure_ascii=False)
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": c} for c in written]
        else:
            empty, deltas = {"signature": ""}, [{"type": "signature_delta", "signature": SIGNATURE}]
        events += [{"type": "content_block_start", "index": index, "content_block": block | empty}, {"type": "ping"}]
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 7}})
    return sse([*events, {"type": "message_stop"}])


def gemini(path, request, reply, stored):
    accepted = (SIGNATURE, SKIP, base64.b64encode(SKIP.encode()).decode())
    awaited, steps = [], []
    for content in request["contents"]:
        parts = content["parts"]
        made = [part for part in parts if "functionCall" in part]
        require("/publishers/" not in path or not any("id" in part["functionCall"] for part in made), "Unknown: id.")
        if content["role"] == "model":
            steps += made[:1] if not awaited else []
            awaited += [part["functionCall"]["name"] for part in made]
            continue
        answered = [part["functionResponse"]["name"] for part in parts if "functionResponse" in part]
        require(answered == awaited, "The function responses must match the function calls.")
        awaited, steps = [], steps if answered else []
    require(all(part.get("thoughtSignature") in accepted for part in steps), "A call is missing a thought_signature.")

    said = [{"text": reply["content"]}] if reply.get("content") else []
    made = [{"functionCall": {"name": name, "args": json.loads(arguments)}} for _, name, arguments in calls_in(reply)]
    made[:1] = [part | {"thoughtSignature": SIGNATURE} for part in made[:1]]
    usage = {"promptTokenCount": 31, "cachedContentTokenCount": 20, "candidatesTokenCount": 5, "thoughtsTokenCount": 2}

    def chunk(parts, **finish):
        candidate = {"content": {"role": "model", "parts": parts}, **finish}
        return {"candidates": [candidate], "modelVersion": "stand-in"} | ({"usageMetadata": usage} if finish else {})

    if ":generateContent" in path:
        return chunk(said + made, finishReason="STOP")
    chunks = [chunk([{"text": letter}]) for letter in reply.get("content") or ""]
    chunks.append(chunk(made or [{"text": ""}], finishReason="STOP"))
    if "alt=sse" in path:
        return sse(chunks, named=False)
    return [json.dumps(chunks, ensure_ascii=False).encode()], "application/json"


def frames(events):
    """Amazon's event stream, with one header of a type that is not text."""
    pieces = []
    for kind, payload in events:
        named = {":message-type": "exception", ":exception-type": kind} if kind.endswith("Exception") else {}
        named = named or {":event-type": kind, ":message-type": "event"}
        headers = b"\x05:date\x08" + bytes(8)
        for name, value in named.items():
            headers += struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
        body = json.dumps(payload, ensure_ascii=False).encode()
        frame = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
        frame += struct.pack(">I", zlib.crc32(frame)) + headers + body
        pieces.append(frame + struct.pack(">I", zlib.crc32(frame)))
    return pieces, "application/vnd.amazon.eventstream"


def invoke_model(path, request, reply, stored):
    require("anthropic_version" in request and not request.keys() & {"model", "stream"}, "Malformed input request.")
    answer = anthropic(path, request | {"stream": path.endswith("-stream")}, reply, stored)
    if isinstance(answer, dict):
        return answer
    data = (piece.partition(b"data: ")[2].strip() for piece in answer[0])
    return frames(("chunk", {"bytes": base64.b64encode(each).decode(), "p": "abc"}) for each in data)


def converse(path, request, reply, stored):
    roles, awaited = [message["role"] for message in request["messages"]], []
    require(roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "Roles must alternate, from user to user.")
    for message in request["messages"]:
        blocks = message["content"]
        require(blocks and all(block.get("text", "x").strip() for block in blocks), "The text field is blank.")
        answered = [block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block]
        require(sorted(answered) == sorted(awaited), "Expected toolResult blocks for the toolUse ids.")
        awaited = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]
        require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", each) for each in awaited), "A toolUseId is malformed.")
        require(not awaited or "toolConfig" in request, "The toolConfig field must be defined.")

    text, uses = reply.get("content") or "", [({"toolUseId": i, "name": n}, a) for i, n, a in calls_in(reply)]
    stop = {"stopReason": "tool_use" if uses else "end_turn"}
    usage = {"inputTokens": 6, "cacheReadInputTokens": 20, "cacheWriteInputTokens": 5, "outputTokens": 7}
    totals = {"usage": usage | {"totalTokens": 38}, "metrics": {"latencyMs": 1}}
    if not path.endswith("-stream"):
        content = [{"text": text}] if text else []
        content += [{"toolUse": use | {"input": json.loads(arguments)}} for use, arguments in uses]
        return {"output": {"message": {"role": "assistant", "content": content}}} | stop | totals
    events = [("messageStart", {"role": "assistant", "p": "abc"})]
    events += [("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": letter}}) for letter in text]
    events += [("contentBlockStop", {"contentBlockIndex": 0})] if text else []
    for index, (use, arguments) in enumerate(uses, bool(text)):
        place = {"contentBlockIndex": index}
        events.append(("contentBlockStart", place | {"start": {"toolUse": use}}))
        events += [("contentBlockDelta", place | {"delta": {"toolUse": {"input": letter}}}) for letter in arguments]
        events.append(("contentBlockStop", place))
    return frames([*events, ("messageStop", stop), ("metadata", totals)])
