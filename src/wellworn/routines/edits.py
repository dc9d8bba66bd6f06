"""Edits of a text by what they do. Each finds exactly one place, or raises ValueError, and keeps all the rest."""

import re

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_QUOTES = "\"'`"


def value_of(text: str, after: str, before: str = "", under: str = "") -> str:
    start, end, _ = _find_value(text, after, before, under)
    return text[start:end]


def set_value(text: str, after: str, value: str, before: str = "", under: str = "") -> str:
    """Replace the value in the line that starts with `after`. It cannot reach past its line or its closing quote."""
    start, end, closing = _find_value(text, after, before, under)
    forbidden = ["\n", "\r", closing, "\\" if closing and closing[0] in _QUOTES else ""]
    if found := next((one for one in forbidden if one and one in value), None):
        raise ValueError(f"the value holds {found!r}, which would not stay inside its place")
    return text[:start] + value + text[end:]


def insert(text: str, lines: str, under: str = "", above: str = "") -> str:
    """Put lines right under the one line `under`, or above the first that starts with `above`, or else at the end.

    With both, `above` is looked for from `under` on.
    """
    found = _LINE.findall(text)
    at = _heading(found, under) + 1 if under else 0 if above else len(found)
    if above:
        later = [number for number in range(at, len(found)) if _bare(found[number]).startswith(above.lstrip())]
        if not later:
            raise ValueError(f"no line starts with {above!r}")
        at = later[0]
    newline, head = _newline(text), "".join(found[:at])
    block = _ending_as(text, lines if lines.endswith("\n") else f"{lines}\n")
    if not at and text.startswith("\ufeff"):
        return f"\ufeff{block}{text[1:]}"
    return head + (newline if head and not head.endswith("\n") else "") + block + "".join(found[at:])


def has_lines(text: str, lines: str) -> bool:
    return "\n" + lines.strip("\n") + "\n" in "\n" + text.removeprefix("\ufeff").replace("\r\n", "\n") + "\n"


def replace(text: str, old: str, new: str) -> str:
    old, new = _ending_as(text, old), _ending_as(text, new)
    if not old or (start := text.find(old)) < 0:
        raise ValueError(f"{old[:200]!r} is not in it")
    if text.find(old, start + 1) >= 0:
        raise ValueError(f"{old[:200]!r} stands in it more than once")
    return text[:start] + new + text[start + len(old) :]


def _find_value(text: str, after: str, before: str, under: str) -> tuple[int, int, str]:
    """Where the value starts and ends, and the text that closes it."""
    lines, after = _LINE.findall(text), after.lstrip()
    first = _heading(lines, under) + 1 if under else 0
    last = len(lines)
    if under.lstrip()[:1] in ("[", "#"):  # its section ends at the next heading of its kind
        kind = re.match(r"\[|#+", under.lstrip())
        last = next((at for at in range(first, last) if kind and lines[at].startswith(kind[0])), last)
    elif under and first < last and _depth(lines[first]) > (own := _depth(lines[first - 1])):  # or with its indentation
        last = next((at for at in range(first, last) if lines[at].strip() and _depth(lines[at]) <= own), last)
    found = [at for at in range(first, last) if after and _bare(lines[at]).startswith(after)]
    if not found or (len(found) > 1 and not under):
        count = f'{len(found)} lines start with {after!r}. Say which with "under"' if found else None
        raise ValueError(count or f"no line{f' under {under!r}' if under else ''} starts with {after!r}")
    line = lines[found[0]].rstrip("\r\n")
    start, closing = line.index(after) + len(after), before or (after[-1] if after[-1] in _QUOTES else "")
    if (end := line.find(closing, start) if closing else len(line)) < 0:
        raise ValueError(f"{closing!r} does not follow {after!r} in its line")
    offset = sum(map(len, lines[: found[0]]))
    return offset + start, offset + end, closing


def _heading(lines: list[str], heading: str) -> int:
    found = [at for at, line in enumerate(lines) if _bare(line).rstrip() == heading.strip()]
    if len(found) != 1 and not (heading.strip() == "{" and found[:1] == [0]):  # the top level of a JSON file
        raise ValueError(f"{len(found)} lines read {heading!r}" if found else f"no line reads {heading!r}")
    return found[0]


def _depth(line: str) -> int:
    return len(line) - len(_bare(line))


def _bare(line: str) -> str:
    return line.lstrip("\ufeff \t")


def _newline(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def _ending_as(text: str, part: str) -> str:
    """The part with the line ends of the text."""
    return re.sub(r"\r?\n", "\r\n", part) if _newline(text) == "\r\n" else part
