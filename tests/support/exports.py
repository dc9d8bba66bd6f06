"""One visit to the lending library, written as each API and tool would log it, and a way to read files back."""

import json

from wellworn.errors import Problem
from wellworn.history.formats import read_files
from wellworn.messages.model import Assistant, Result, System, User
from wellworn.providers.chat_messages import read_messages

PROMPT, ASK, FOUND, REPLY = "You lend books.", "Is Emma in?", "2 copies", "Two copies are in."
ARGUMENTS = {"title": "Emma"}
WRITTEN = json.dumps(ARGUMENTS)
SCHEMA = {"type": "object", "properties": {"title": {"type": "string"}}}
FUNCTION = {"name": "find_book", "parameters": SCHEMA}
TOOL = {"type": "function", "function": FUNCTION}
CALL = {"id": "a", "type": "function", "function": {"name": "find_book", "arguments": WRITTEN}}

CHAT = [
    {"role": "system", "content": PROMPT},
    {"role": "user", "content": ASK},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "a", "content": FOUND},
    {"role": "assistant", "content": REPLY},
]
ITEMS = [
    {"role": "user", "content": ASK},
    {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "find_book", "arguments": WRITTEN},
    {"type": "function_call_output", "call_id": "a", "output": FOUND},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]},
]
BLOCKS = [
    {"role": "user", "content": ASK},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "find_book", "input": ARGUMENTS}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": FOUND}]},
    {"role": "assistant", "content": [{"type": "text", "text": REPLY}]},
]
CONTENTS = [
    {"role": "user", "parts": [{"text": ASK}]},
    {"role": "model", "parts": [{"functionCall": {"name": "find_book", "args": ARGUMENTS}}]},
    {"role": "user", "parts": [{"functionResponse": {"name": "find_book", "response": {"result": FOUND}}}]},
    {"role": "model", "parts": [{"text": REPLY}]},
]
PARTS = [
    {"role": "system", "parts": [{"type": "text", "content": PROMPT}]},
    {"role": "user", "parts": [{"type": "text", "content": ASK}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "a", "name": "find_book", "arguments": ARGUMENTS}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": FOUND}]},
    {"role": "assistant", "parts": [{"type": "reasoning", "content": "Hm."}, {"type": "text", "content": REPLY}]},
]
LANGCHAIN = [
    {"type": "system", "content": PROMPT},
    {"type": "human", "content": ASK, "id": "m1"},
    {"type": "ai", "content": "", "tool_calls": [{"id": "a", "name": "find_book", "args": ARGUMENTS}]},
    {"type": "tool", "content": FOUND, "tool_call_id": "a", "status": "success"},
    {"type": "ai", "content": REPLY},
]
VISIT = [f"system: {PROMPT}", f"user: {ASK}", "find_book(Emma)", f"-> {FOUND}", f"reply: {REPLY}"]


def user(text):
    return {"role": "user", "content": text}


def reply(text):
    return {"role": "assistant", "content": text}


def calling(*calls):
    """A turn with a call of `find_book` for each pair of id and title."""
    listed = [{"id": name, "function": {"name": "find_book", "arguments": {"title": title}}} for name, title in calls]
    return {"role": "assistant", "tool_calls": listed}


def result(call_id, text):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def story(record):
    """A line for each message. It fails unless each result answers the next open call."""
    told, awaited = [], []
    for message in read_messages(record.messages):
        match message:
            case System():
                told.append(f"system: {message.text}")
            case User():
                told.append(f"user: {message.text}")
            case Result():
                assert message.call_id == awaited.pop(0)
                told.append(f"{'!!' if message.error else '->'} {message.text}")
            case Assistant():
                awaited = [call.id for call in message.calls]
                said = [f"reply: {message.text}"] if message.text else []
                calls = [f"{c.name}({c.malformed or ', '.join(map(str, c.arguments.values()))})" for c in message.calls]
                told.append(" + ".join(said + calls))
    return told


def read_back(folder, *files):
    """The records and the problems of files, each given as its bytes, its text, or the values on its lines."""
    paths = []
    for number, content in enumerate(files):
        text = "".join(json.dumps(value) + "\n" for value in content) if isinstance(content, list) else content
        paths.append(folder / f"{number}.jsonl")
        paths[-1].write_bytes(text.encode() if isinstance(text, str) else text)
    found = list(read_files(paths))
    problems = [str(each).removeprefix(f"{folder}/") for each in found if isinstance(each, Problem)]
    return [each for each in found if not isinstance(each, Problem)], problems
