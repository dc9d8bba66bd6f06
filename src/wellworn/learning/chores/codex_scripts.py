"""Codex's `exec` tool takes JavaScript that calls its other tools. It is read as those calls, and never run."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from wellworn.messages.model import Assistant, Call, Conversation, Json, JsonObject, Message, Result

UNREAD = "exec"
"""The name that a script keeps if its calls cannot be told without running it."""
NO_STATUS = "Process exited\n"
"""Stands before the output of a command whose exit status the script did not print."""

_TOKEN = re.compile(r"""(?s)//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`|[\w$]+|&&|\|\||\S""")
_ESCAPE = re.compile(r"(?s)\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}
_BRANCHES = frozenset({"if", "for", "while", "switch", "function", "map", "forEach", "?", "&&", "||", "catch"})
_HEADER = re.compile(r"Script completed\nWall time.*\nOutput:\n*")


def script_of(call: Call) -> str:
    """Empty for any other call."""
    text = call.malformed or call.arguments.get("input")
    return text if call.name == UNREAD and isinstance(text, str) and "tools." in text else ""


def unwrapped(conversation: Conversation) -> Conversation:
    results = {one.call_id: one for one in conversation.messages if isinstance(one, Result)}
    messages: list[Message] = []
    for message in conversation.messages:
        if not isinstance(message, Assistant) or not any(map(script_of, message.calls)):
            messages.append(message)
            continue
        made = [pair for call in message.calls for pair in _calls_in(call, results.get(call.id))]
        messages += [replace(message, calls=tuple(call for call, _ in made)), *(one for _, one in made if one)]
    return replace(conversation, messages=tuple(messages))


def _calls_in(call: Call, result: Result | None) -> list[tuple[Call, Result | None]]:
    try:
        calls = [Call(f"{call.id}/{at}", *one) for at, one in enumerate(_literal_calls(script_of(call)))]
    except (ValueError, IndexError, RecursionError):
        calls = []
    if not calls or result is None or not (header := _HEADER.match(result.text)):
        failed_alone = len(calls) == 1 and result is not None and result.text.startswith("Script failed")
        return [(calls[0], Result(calls[0].id, "", error=True))] if failed_alone else [(call, None)]
    printed = result.text[header.end() :]
    commands = [one for one in calls if one.name in ("exec_command", "write_stdin")]
    texts = list(_statuses(printed))
    if len(texts) != len(commands):
        if len(commands) > 1:  # whose output is whose cannot be told
            printed = f"[output truncated]\n{printed}"
        texts = [NO_STATUS + printed] * len(commands)
    own = {one.id: text for one, text in zip(commands, texts, strict=True)}
    return [(one, Result(one.id, own.get(one.id, printed))) for one in calls]


def _literal_calls(script: str) -> Iterator[tuple[str, JsonObject]]:
    """Raises ValueError if a call is under a condition or in a loop, or has a computed argument."""
    tokens = [one for one in _TOKEN.findall(script) if not one.startswith("//")]
    texts: dict[str, str] = {}
    for at, token in enumerate(tokens):
        if token == "const" and tokens[at + 2] == "=" and tokens[at + 3][0] in "\"'`" and tokens[at + 4] == ";":
            texts[tokens[at + 1]] = tokens[at + 3]
        elif token == "tools":
            if tokens[at + 1] + tokens[at + 3] != ".(" or not _BRANCHES.isdisjoint(tokens[:at]):
                raise ValueError(token)
            given = _literal(tokens[at + 4 : tokens.index(")", at)], texts)
            yield tokens[at + 2], given if isinstance(given, dict) else {"input": given}


def _literal(tokens: list[str], texts: dict[str, str]) -> Json:
    parts = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        text = token if following == ":" else texts.get(token, token)
        if text[0] == "`" and "${" in re.sub(r"(?s)\\.", "", text):
            raise ValueError(text)
        if text[0] in "\"'`":
            parts.append(json.dumps(_ESCAPE.sub(_unescaped, text[1:-1])))
        elif text != "," or following not in ("}", "]", ""):
            parts.append(json.dumps(text) if following == ":" else text)
    return json.loads(" ".join(parts))


def _unescaped(found: re.Match[str]) -> str:
    return _LETTERS.get(found[3], found[3]) if found[3] else chr(int(found[1] or found[2], 16))


def _statuses(printed: str) -> Iterator[str]:
    """Each command's result that the script printed whole, as the tool gives it when it is called by itself."""
    for start in re.finditer(r'\{\s*"(?:chunk_id|wall_time_seconds|exit_code|session_id|output)"', printed):
        with suppress(ValueError, LookupError, RecursionError):
            found = json.JSONDecoder().raw_decode(printed, start.start())[0]
            running = found.get("exit_code") is None
            state = (
                f"running with session ID {found['session_id']}"
                if running
                else f"exited with code {found['exit_code']}"
            )
            yield f"Process {state}\nOutput:\n{found['output']}"
