"""Telling which format each value of a file has, and reading files into records."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from wellworn.errors import HistoryError, Problem
from wellworn.history.csv_values import read_rows_or_values
from wellworn.history.files import read_text
from wellworn.history.importers import (
    api_logs,
    bedrock,
    claude_code,
    codex,
    langfuse,
    langsmith,
    litellm,
    message_lists,
    otel,
    sharegpt,
)
from wellworn.history.importers.bodies import to_record
from wellworn.history.importers.loose_json import first, seconds
from wellworn.history.importers.partial_conversations import (
    ImportedItem,
    Link,
    PartialConversation,
    Piece,
    PieceSpool,
    ValueOrigin,
)
from wellworn.history.importers.repeats import PartialConversations, Windows
from wellworn.history.records import HistoryRecord, read_record
from wellworn.messages.model import JsonObject
from wellworn.providers.fields import WireError

_PATIENCE = 1000
"""How many lines of no known format may start a file before it is given up."""
_TIMES = ("time", "timestamp", "created_at", "created", "startTime", "start_time")
_UNKNOWN = 'has no "messages", and is of no other known format'
_SUPPORTED = (
    'JSON Lines with "messages"; requests, responses and messages of OpenAI Chat Completions, OpenAI Responses, '
    "Anthropic, Gemini and Bedrock; Bedrock invocation logs; "
    "OpenTelemetry GenAI and OpenInference spans; Langfuse; LangSmith; LangChain messages; "
    "LiteLLM logs; Pydantic AI messages; ShareGPT; Claude Code and Codex logs"
)


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    recognises: Callable[[JsonObject], bool]
    read: Callable[[JsonObject, ValueOrigin], Iterable[ImportedItem]]
    log: bool = False
    """Whether its files also hold a program's notes to itself, of kinds that change with every release."""


def _read_own(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    record = read_record(data)
    request = record.model and not record.id and record.messages[-1]["role"] != "assistant"
    yield PartialConversation(record) if request else record


_OWN = Format("conversations", lambda data: "messages" in data and api_logs.is_chat(data), _read_own)
FORMATS = (
    Format("LiteLLM logs", litellm.recognises, litellm.read),
    Format("Bedrock invocation logs", bedrock.recognises, bedrock.read),
    _OWN,
    Format("a Claude Code log", claude_code.recognises, claude_code.read, log=True),
    Format("a Codex log", codex.recognises, codex.read, log=True),
    Format("LangSmith runs", langsmith.recognises, langsmith.read),
    Format("Langfuse traces", langfuse.recognises, langfuse.read),
    Format("OpenTelemetry spans", otel.recognises, otel.read),
    Format("ShareGPT conversations", sharegpt.recognises, sharegpt.read),
    Format("requests", api_logs.recognises, api_logs.read),
    Format("messages", message_lists.recognises, message_lists.read),
)
"""The first that recognises a value reads it."""


def read_files(paths: Sequence[Path]) -> Iterator[HistoryRecord | Problem]:
    """Why something cannot be read, and then, once all files are read, each conversation."""
    try:
        # Without a name, SQLite makes a private file that is gone when the process ends, however it ends.
        with closing(sqlite3.connect("")) as scratch:
            scratch.execute("PRAGMA journal_mode = OFF")
            windows = Windows(scratch)
            for found in _read_all(paths, PieceSpool(scratch), PartialConversations(scratch)):
                if isinstance(found, Problem):
                    yield found
                else:
                    windows.add(found)
            yield from windows.joined()
    except sqlite3.Error as error:
        raise HistoryError(f"The import's temporary file failed: {error}. Set TMPDIR to a folder with room.") from error


def read_file(path: Path) -> Iterator[HistoryRecord | Problem]:
    return read_files([path])


def _read_all(
    paths: Sequence[Path], spool: PieceSpool, drafts: PartialConversations
) -> Iterator[HistoryRecord | Problem]:
    silent: dict[str, str] = {}  # each file that has told nothing yet, with its format
    folders = {path.parent for path in paths}
    for path in (path for path in paths if not bedrock.is_body(path, folders)):
        told = False
        for found in _read_values(path):
            if isinstance(found, Format):
                silent[str(path)] = found.name
            elif isinstance(found, Piece):
                spool.add(found)
            else:
                told = True
                if isinstance(found, PartialConversation):
                    drafts.add(found.record)
                elif isinstance(found, Link):
                    drafts.link(found)
                else:
                    yield found
        if told:
            silent.pop(str(path), None)
    for session in spool.sessions():
        told = False
        for folded in session.read():
            told = True
            if isinstance(folded, Problem):
                yield folded
            else:
                drafts.add(replace(to_record(folded), time=session.time))
        for file in session.files if told else ():
            silent.pop(file, None)
    yield from drafts.longest()
    for file, name in silent.items():
        yield Problem(file, 0, f"holds {name}, but no message and no tool call. Check that their content is recorded")


def _dated(found: ImportedItem, data: JsonObject) -> ImportedItem:
    """With the time of the value that it was read from, if it has none of its own."""
    if isinstance(found, Piece):
        return found if found.start else replace(found, start=seconds(first(data, *_TIMES)))
    if isinstance(found, HistoryRecord) and (time := seconds(first(data, *_TIMES))):
        return replace(found, time=time)
    if isinstance(found, PartialConversation) and (time := seconds(first(data, *_TIMES))):
        return PartialConversation(replace(found.record, time=time))
    return found


def _read_values(path: Path) -> Iterator[Format | ImportedItem]:
    """The file's format, once it is known, and what each value holds."""
    source = ValueOrigin(str(path))
    before: list[Problem] = []
    known: Format | None = None
    for value in read_rows_or_values(read_text(path), source.file):
        if isinstance(value, Problem):
            problem = value
        elif found := next((each for each in FORMATS if each.recognises(value.data)), None):
            if not known:
                yield (known := found)
                yield from (each for each in before if not (found.log and each.message == _UNKNOWN))
            source.line, source.array, source.count = value.line, value.array, source.count + 1
            try:
                yield from (_dated(each, value.data) for each in found.read(value.data, source))
            except (HistoryError, WireError) as error:
                yield Problem(source.file, value.line, str(error))
            continue
        elif known and known.log:
            continue
        else:
            problem = Problem(source.file, value.line, _UNKNOWN)
        if known:
            yield problem
        else:
            before.append(problem)
            if len(before) >= _PATIENCE:
                break
    if not known:
        first = before[0] if before else Problem(source.file, 0, "is empty")
        cause = f"{first.message}. No conversation was found in this file. Supported: {_SUPPORTED}"
        yield Problem(source.file, first.line, cause)
