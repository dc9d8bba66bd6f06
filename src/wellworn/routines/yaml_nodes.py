"""YAML as a tree of JSON values with line numbers, refusing whatever would not mean what it seems to.

Only the library's parser is used. Scalars get their types here, by JSON's rules, so `no` and dates stay strings.
"""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from wellworn.errors import Problem, RoutineError, did_you_mean
from wellworn.messages.model import Json, JsonObject

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 80

CONSTANTS: dict[str, Json] = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
"""What a file can hold only as an escape. YAML's versions disagree on whether some of these break a line."""

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_OTHER_NUMBER = re.compile(
    r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\.(?i:inf|nan))|0x[0-9a-fA-F]+|0o[0-7]+"
)
_COMMENT = re.compile(r"([ \t]+)#(.*)")
_EXPRESSION_IN_FLOW = re.compile(r"""(?::|-)\s+[\[{](?:[^"']|"[^"]*"|'[^']*')*?\$\{""")


@dataclass(slots=True)
class Node:
    line: int
    value: Json
    """A scalar, a list of nodes, or a dict of nodes."""
    text: str = ""
    """A scalar as it was written."""
    key_line: int = 0
    """For a value in a map, the line of its key."""
    close_comment: bool = False
    """Whether a `#` follows after only one space, where it may have been meant as part of the text."""

    def to_json(self) -> Json:
        if isinstance(self.value, dict):
            return {key: node.to_json() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.to_json() for node in self.value]
        return self.value


@dataclass(slots=True)
class YamlDocument:
    """One file. Faults that leave the rest readable gather in `problems`; any other raises RoutineError."""

    file: str
    problems: list[Problem] = field(default_factory=list)
    lines_of: dict[str, list[int]] = field(default_factory=dict)
    """The lines on which each key or scalar stands."""
    _lines: list[str] = field(default_factory=list)

    def parse(self, text: str) -> Node:
        if len(text) > MAX_CHARACTERS:
            raise self._refusal(0, f"the file is longer than {MAX_CHARACTERS:,} characters.")
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        if odd := UNPRINTABLE.search(text):
            line, code = text.count("\n", 0, odd.start()) + 1, ord(odd[0])
            advice = f'Save the file as UTF-8, and if the character is meant, write "\\u{code:04x}" in double quotes.'
            raise self._refusal(line, f"the character U+{code:04X} cannot stand in YAML. {advice}")
        self._lines = text.split("\n")
        try:
            return self._root(yaml.parse(text, _LOADER))
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None

    def report(self, line: int, message: str) -> None:
        self.problems.append(Problem(self.file, line, message))

    def report_cut(self, node: Node) -> None:
        node.close_comment = False
        what = f'cuts "{node.text[-40:]}" short' if node.text else "leaves the value empty"
        self.report(
            node.line,
            f'the "#" starts a comment, which {what}. '
            'Put the whole text in quotes, or mark a real comment with two spaces before the "#" and one after.',
        )

    def _root(self, events: Iterator[Any]) -> Node:
        root = None
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, events, 1)
                if node.value is None:  # as after a closing "---"
                    continue
                if root is not None:
                    raise self._refusal(
                        node.line, 'a second document starts here, after "---". A file holds one routine.'
                    )
                root = node
        if root is None:
            raise self._refusal(0, "the file is empty.")
        return root

    def _node(self, event: Any, events: Iterator[Any], depth: int) -> Node:
        line = self._line(event)
        if depth > MAX_DEPTH:
            raise self._refusal(line, f"this is nested more than {MAX_DEPTH} deep.")
        if isinstance(event, yaml.ScalarEvent):
            return self._scalar(event, line)
        if isinstance(event, yaml.MappingStartEvent):
            return Node(line, self._entries(events, depth, flow=bool(event.flow_style)))
        items = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            items.append(self._node(item, events, depth + 1))
        return Node(line, items)

    def _entries(self, events: Iterator[Any], depth: int, flow: bool) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        while not isinstance(event := next(events), yaml.MappingEndEvent):
            line = self._line(event)
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal(line, "a key must be a name. If this is text, put it in quotes.")
            key = event.value
            self.lines_of.setdefault(key, []).append(line)
            node = self._node(next(events), events, depth + 1)
            node.key_line = line
            if flow and node.value is None and not node.text:
                self.report(line, f'"{key}" has no value. Inside {{…}}, text that holds a comma needs quotes.')
            elif key in entries:
                self.report(line, f'"{key}" is given twice, here and on line {entries[key].key_line}.')
            else:
                entries[key] = node
        return entries

    def _line(self, event: Any) -> int:
        """The line of a node, which must have no anchor and no tag."""
        line = int(event.start_mark.line) + 1
        if event.anchor is not None:
            raise self._refusal(
                line, 'anchors and aliases are not allowed. Text that starts with "&" or "*" needs quotes.'
            )
        if event.tag is not None:
            raise self._refusal(line, 'tags are not allowed. Text or a condition that starts with "!" needs quotes.')
        return line

    def _scalar(self, event: Any, line: int) -> Node:
        text: str = event.value
        node = Node(line, text, text)
        self.lines_of.setdefault(text, []).append(line)
        if event.style:
            return node
        end = event.end_mark
        if end.line < len(self._lines) and (comment := _COMMENT.match(self._lines[end.line], end.column)):
            gap, remark = comment.groups()
            node.close_comment = gap == " "
            if remark[:1].strip() or (node.close_comment and (remark[1:2].isdigit() or "${" in remark)):
                self.report_cut(node)
        if text in CONSTANTS:
            node.value = CONSTANTS[text]
        elif number := _JSON_NUMBER.fullmatch(text):
            if not math.isfinite(float(text)):
                self.report(line, "the number is too large. If it is text, put it in quotes.")
            else:
                node.value = float(text) if number[1] or number[2] else int(text)
        elif len(text) < 400 and _OTHER_NUMBER.fullmatch(text):
            loss = "would lose its leading zero" if re.match("-?0[0-9]", text) else "would be read as a number"
            self.report(line, f'{text} {loss}. Write "{text}" in quotes for text, or a number as JSON spells it.')
        return node

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> RoutineError:
        marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
        if "quoted scalar" in (error.context or "") or "simple key" in (error.context or ""):
            marks.reverse()  # the parser notices these only further on
        index = min(marks[0].line, len(self._lines) - 1)
        written = self._lines[index]
        advice = ""
        if "\t" in written[: len(written) - len(written.lstrip())]:
            advice = " Indent with spaces, not tabs."
        elif any("\xa0" in line for line in self._lines[max(index - 1, 0) : index + 1]):
            advice = " There is a no-break space on this line or the one above; use an ordinary space."
        elif written.startswith("```"):
            advice = " Remove the Markdown fence."
        elif "cannot start any token" in (error.problem or ""):
            advice = ' Text that starts with "@", "%" or "`" needs quotes.'
        elif _EXPRESSION_IN_FLOW.search(written[:1000]):
            advice = " Inside {…} or […], a value with ${…} needs quotes."
        elif "mapping values" in (error.problem or ""):
            advice = ' Text that holds ": " needs quotes; otherwise, check the indentation.'
        elif "escape" in (error.problem or ""):
            advice = " In double quotes a backslash starts an escape; use single quotes."
        cause = " ".join(part for part in (error.problem, error.context) if part)
        return self._refusal(index + 1, f"this is not valid YAML: {cause}.{advice}")

    def _refusal(self, line: int, message: str) -> RoutineError:
        self.report(line, message)
        return RoutineError(self.problems)


# Takes nodes as the shapes that a routine needs. A wrong shape is reported and something harmless returned.


@dataclass(slots=True)
class Fields:
    """The entries of one map. An entry that is absent gives the empty value of its shape."""

    document: YamlDocument
    nodes: dict[str, Node]

    def __contains__(self, key: str) -> bool:
        return key in self.nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self.nodes)

    def text(self, key: str) -> str:
        return text_of(self.document, self.nodes[key], key) if key in self.nodes else ""

    def prose(self, key: str) -> str:
        """Text for a person to read, where a `#` after one space is more likely a part of it than a comment."""
        if key in self.nodes and self.nodes[key].close_comment and self.nodes[key].text:
            self.document.report_cut(self.nodes[key])
        return self.text(key)

    def name(self, key: str) -> str | None:
        return self.text(key) or None

    def items(self, key: str) -> list[Node]:
        return items_of(self.nodes[key]) if key in self.nodes else []

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(text_of(self.document, node, key) for node in self.items(key))

    def map(self, key: str) -> "Fields":
        return map_of(self.document, self.nodes[key], f'"{key}"') if key in self.nodes else Fields(self.document, {})

    def to_json(self) -> JsonObject:
        return {key: node.to_json() for key, node in self.nodes.items()}

    def scalar(self, key: str, kinds: tuple[type, ...], wanted: str) -> Node | None:
        node = self.nodes.get(key)
        if node is not None and type(node.value) not in kinds:
            self.document.report(node.line, f'"{key}" must be {wanted}.')
            return None
        return node

    def choice(self, key: str, allowed: Collection[str]) -> str | None:
        word = self.name(key)
        if word is None or word in allowed:
            return word
        message = f'"{key}" cannot be "{word}".' + (
            did_you_mean(word, allowed) or f" Use one of: {', '.join(allowed)}."
        )
        self.document.report(self.nodes[key].line, message)
        return None


def map_of(document: YamlDocument, node: Node, what: str) -> Fields:
    if isinstance(node.value, dict):
        return Fields(document, node.value)
    if node.value is not None:
        document.report(node.line, f"{what} must be a map of names to values.")
    return Fields(document, {})


def record_of(document: YamlDocument, node: Node, what: str, required: str = "", optional: str = "") -> Fields:
    """A map with fixed keys, which are given as words."""
    fields, allowed = map_of(document, node, what), f"{required} {optional}".split()
    if node.value is not None and not isinstance(node.value, dict):
        return fields
    absent = [key for key in allowed if key not in fields]
    advice = ""
    for key in fields:
        if key not in allowed:
            hint = did_you_mean(key, absent) or f" Its keys are: {', '.join(allowed)}."
            document.report(fields.nodes[key].key_line, f'{what} has no key "{key}".{hint}')
            advice += hint
    for key in required.split():
        if key in absent and f'"{key}"' not in advice:
            document.report(node.key_line or node.line, f'{what} needs "{key}".')
    return fields


def items_of(node: Node) -> list[Node]:
    """A list, for which one item may stand alone."""
    if isinstance(node.value, list):
        return node.value
    return [] if node.value is None else [node]


def text_of(document: YamlDocument, node: Node, key: str) -> str:
    """A scalar as it was written, so that `say: 42` says 42."""
    if isinstance(node.value, list | dict):
        advice = 'Text that holds ": ", or starts with "[" or "{", needs quotes.'
        document.report(node.line, f'"{key}" must be text. {advice}')
    elif node.value is None:
        document.report(node.line, f'"{key}" has no value.')
    return node.text
