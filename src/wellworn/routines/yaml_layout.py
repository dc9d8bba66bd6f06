"""JSON values as YAML text that every reader, of YAML 1.1 or 1.2, takes the same way.

The layout is done here because a routine's text is hashed and kept in git: it must not change with a library's release.
"""

import re
from collections.abc import Iterator

from wellworn.messages.model import Json, JsonObject

WIDTH = 100

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}
# Besides what YAML forbids, the characters that would hide text from a reviewer or turn it round.
_HIDDEN = "\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(f"[\t\n{_HIDDEN}]")
_ESCAPED = re.compile(f'[\\\\"\t\n{_HIDDEN}]')
_UNFIT_FOR_BLOCK = re.compile(f"[\t{_HIDDEN}]| \n|\\A\\s| \\Z|\n\n\\Z")
_UNFIT_FOR_PLAIN = re.compile(
    r"""\A[-+.?:,\[\]{}#&*!|>'"%@`~=<0-9\s] | :\s | \s\# | [:\s]\Z | \A(?i:y|n|yes|no|on|off|true|false|null|)\Z""",
    re.VERBOSE,
)
_UNFIT_FOR_FLOW = re.compile(r"[,\[\]{}:?]")
_FOLD = re.compile(r"(?<=\S) (?=\S)")
_LONGEST_KEY = 200


class Names(list[Json]):
    """A list to write on one line if it fits."""


def lay_out(entries: JsonObject) -> str:
    return "".join(f"{line}\n" for line in _entries(entries, ""))


def _entries(entries: JsonObject, indent: str) -> Iterator[str]:
    for key, value in entries.items():
        written = _scalar(key)
        if len(written) > _LONGEST_KEY:  # YAML wants a long key announced
            yield f"{indent}? {written}"
            written = ""
        yield from _value(f"{indent}{written}:", value, indent + "  ")


def _value(head: str, value: Json, indent: str) -> Iterator[str]:
    """The lines of a value that follows `head`: a key, or the dash of an item."""
    if isinstance(value, str):
        yield from _text(head, value, indent)
    elif not isinstance(value, list | dict) or not value:
        yield f"{head} {_flow(value)}"
    elif isinstance(value, Names) and len(line := f"{head} {_flow(value)}") <= WIDTH:
        yield line
    else:
        lines = _entries(value, indent) if isinstance(value, dict) else _items(value, indent)
        yield f"{head} {next(lines).removeprefix(indent)}" if head.endswith("-") else head
        yield from lines


def _items(items: list[Json], indent: str) -> Iterator[str]:
    for item in items:
        yield from _value(f"{indent}-", item, indent + "  ")


def _text(head: str, text: str, indent: str) -> Iterator[str]:
    line = f"{head} {_scalar(text)}"
    if _UNFIT_FOR_BLOCK.search(text):
        yield line
    elif "\n" in text:
        yield f"{head} |" if text.endswith("\n") else f"{head} |-"
        yield from (indent + part if part else "" for part in text.removesuffix("\n").split("\n"))
    elif len(line) > WIDTH and len(folded := _folded(text, WIDTH - len(indent))) > 1:
        yield f"{head} >-"
        yield from (indent + part for part in folded)
    else:
        yield line


def _folded(text: str, width: int) -> list[str]:
    """Lines that give the text again when joined by single spaces. An expression stays on one line if it can."""
    words: list[str] = []
    for word in _FOLD.split(text):
        if words and len(words[-1]) + len(word) < width and words[-1].rfind("${") > words[-1].rfind("}"):
            words[-1] += f" {word}"
        else:
            words.append(word)
    lines = words[:1]
    for word in words[1:]:
        if len(lines[-1]) + len(word) < width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _flow(value: Json) -> str:
    if isinstance(value, str):
        return _quoted(value) if _UNFIT_FOR_FLOW.search(value) else _scalar(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, float):
        mantissa, e, exponent = repr(value).partition("e")
        return f"{mantissa if '.' in mantissa else mantissa + '.0'}{e}{exponent}"  # YAML 1.1 needs the point
    return "null" if value is None else str(value).lower()


def _scalar(text: str) -> str:
    return _quoted(text) if _UNFIT_FOR_PLAIN.search(text) or _NEEDS_ESCAPE.search(text) else text


def _quoted(text: str) -> str:
    if ("\\" in text or '"' in text) and not _NEEDS_ESCAPE.search(text):
        return "'" + text.replace("'", "''") + "'"
    return '"' + _ESCAPED.sub(lambda odd: _ESCAPES.get(odd[0]) or f"\\u{ord(odd[0]):04x}", text) + '"'
