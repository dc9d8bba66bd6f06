"""A small made-up lending library: conversations, routines and findings for the tests of the store's users."""

import json

from sqlalchemy import update

from wellworn.library.entry import Finding, Proof
from wellworn.routines.guards import Guard, Guarded
from wellworn.routines.reader import read_routine
from wellworn.store.tables import routine_versions

FIND_BOOK = {
    "type": "function",
    "function": {
        "name": "find_book",
        "parameters": {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]},
    },
}


def record(number=1, **fields):
    """A line of a history, with one tool call."""
    call = {"id": "a", "type": "function", "function": {"name": "find_book", "arguments": '{"title": "Émile"}'}}
    messages = [
        {"role": "system", "content": "You lend books."},
        {"role": "user", "content": f"Is Émile in? I am reader {number}."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "2"},
        {"role": "assistant", "content": "Two copies are in."},
    ]
    return {"id": f"c{number}", "group": f"reader{number}", "tools": [FIND_BOOK], "messages": messages} | fields


def lines(*records):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records)


def history_file(folder, *records, name="history.jsonl"):
    path = folder / name
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def yaml(name="greet", says="Hello."):
    return f"routine: {name}\nwhen:\n  follows: [user]\nsteps:\n  - say: {says}\n"


def proof(passed=True, disagreements=()):
    reason = "It agreed often enough." if passed else "It disagreed too often."
    return Proof(passed, reason, 40, 2, 12, 0.11, 38, 200, tuple(disagreements))


def finding(name="greet", says="Hello.", *, state="live", bias=1.0, disagreements=()):
    guards = {"reply": Guard(bias, {"first turn": 2.5, "asks a question": -3.0}, 0.8)}
    return Finding(Guarded(read_routine(yaml(name, says)), guards), proof(state == "live", disagreements), state)


def damage(store, name, version, **values):
    columns = routine_versions.c
    with store.write() as connection:
        connection.execute(update(routine_versions).where(columns.name == name, columns.version == version), values)
