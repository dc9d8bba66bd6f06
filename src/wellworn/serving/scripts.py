"""The conversations that a trial plays from a file: a history in any format, or a script in plain text.

My drill has stopped working.
model: What is your email address?
ann@example.org
call find_member: {"email": "ann@example.org"}
result find_member: M-17
"""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from wellworn.errors import HistoryError, Problem
from wellworn.history.files import SUFFIXES, find_files, read_text
from wellworn.history.formats import read_files
from wellworn.messages.model import Assistant, Call, Conversation, Message, System
from wellworn.providers.chat_messages import read_messages, read_tools

_SPEAKER = re.compile(r"(?i)(customer|user|model|agent|assistant|system)\s*:\s*(.*)")
_TOOL = re.compile(r"(?i)(call|result)\s+([\w.-]+)\s*:\s*(.*)")
_JSON = re.compile(r"\s*(?:\{|\[\s*[\[{])")
_UNDECODED = re.compile("[\0\udc80-\udcff]")


@dataclass(slots=True)
class _Part:
    """A message of the customer, with what the model and the tools say before the next."""

    words: str
    turns: deque[Assistant] = field(default_factory=deque)
    results: list[tuple[str, str]] = field(default_factory=list)


class Script:
    """A `Player` that has its words from a file. The model's lines are used only where no routine takes the turn."""

    def __init__(self, start: Conversation, parts: Sequence[_Part] = ()) -> None:
        self.start = start
        self._parts = iter(parts)
        self._part: _Part | None = _Part("")

    def customer(self) -> str | None:
        self._part = next(self._parts, None)
        return self._part.words if self._part else None

    def model(self, messages: Sequence[Message]) -> Assistant | None:
        served = [
            (call.name, call.arguments)
            for one in messages
            if isinstance(one, Assistant) and one.served
            for call in one.calls
        ]
        while self._part and self._part.turns:
            turn = self._part.turns.popleft()
            if not any((call.name, call.arguments) in served for call in turn.calls):
                return turn
        return None

    def result(self, call: Call, *, known: bool) -> str | None:
        results = self._part.results if self._part else []
        return next((results.pop(at)[1] for at, (tool, _) in enumerate(results) if tool == call.name), None)


def read_scripts(path: Path) -> Iterator[Script | Problem]:
    """Each conversation of a file or folder, or why it cannot be read."""
    files = find_files([path])
    if not path.is_dir() and not path.name.lower().removesuffix(".gz").endswith(SUFFIXES):
        pieces, text = read_text(path), ""
        try:
            while len(text) < 1000 and (piece := next(pieces, None)) is not None:
                text += piece
            plain = None if _JSON.match(text) else "".join(chain([text], pieces))
        except HistoryError as error:
            raise HistoryError(f"{path}: {error}.") from error
        if plain is not None:
            yield script_of(plain, str(path))
            return
    for found in read_files(files):
        if isinstance(found, Problem):
            yield found
            continue
        messages = read_messages(found.messages)
        if any(isinstance(one, Assistant) for one in messages):
            yield Script(Conversation(messages, read_tools(found.tools), found.id))
        else:  # The customer's side alone, so each message waits for its answer.
            prompt = tuple(one for one in messages if isinstance(one, System))
            parts = [_Part(one.text) for one in messages if not isinstance(one, System)]
            yield Script(Conversation(prompt, read_tools(found.tools), found.id), parts)


def script_of(text: str, file: str) -> Script:
    """Read the plain form. A `HistoryError` names the line that is wrong."""
    prompt: list[System] = []
    parts: list[_Part] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            _take(line, prompt, parts)
        except HistoryError as error:
            raise HistoryError(f"{file}:{number}: {error}") from None
    if not parts:
        raise HistoryError(f"{file}: has no message of a customer. Write one on each line.")
    return Script(Conversation(tuple(prompt)), parts)


def _take(line: str, prompt: list[System], parts: list[_Part]) -> None:
    if _UNDECODED.search(line):
        raise HistoryError("is not UTF-8 text, or holds a NUL. Save the file as UTF-8.")
    named, tool = _SPEAKER.fullmatch(line), _TOOL.fullmatch(line)
    speaker, words = (named[1].lower(), named[2]) if named else ("model" if tool else "customer", line)
    if not words:
        return
    if speaker == "system":
        prompt.append(System(words))
    elif speaker in ("customer", "user"):
        parts.append(_Part(words))
    elif not parts:
        raise HistoryError("comes before the customer has said anything. Start with a message of theirs.")
    elif tool and tool[1].lower() == "result":
        parts[-1].results.append((tool[2], tool[3]))
    else:
        parts[-1].turns.append(model_turn(words))


def model_turn(line: str) -> Assistant:
    """A reply, or with `call TOOL: {…}` a call."""
    tool = _TOOL.fullmatch(line)
    if tool is None or tool[1].lower() != "call":
        return Assistant(line)
    try:
        arguments = json.loads(tool[3] or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise HistoryError(
            f'the arguments of {tool[2]} must be a JSON object, as in {{"id": 7}}. '
            'If the customer says this, start the line with "customer:".'
        )
    return Assistant(calls=(Call("", tool[2], arguments),))
