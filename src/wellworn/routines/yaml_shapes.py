"""Takes nodes as the shapes that a routine needs. A wrong shape is reported and something harmless returned."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from wellworn.messages.model import JsonObject
from wellworn.routines.suggestions import did_you_mean
from wellworn.routines.yaml_nodes import Document, Node


@dataclass(slots=True)
class Fields:
    """The entries of one map. An entry that is absent gives the empty value of its shape."""

    document: Document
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


def map_of(document: Document, node: Node, what: str) -> Fields:
    if isinstance(node.value, dict):
        return Fields(document, node.value)
    if node.value is not None:
        document.report(node.line, f"{what} must be a map of names to values.")
    return Fields(document, {})


def record_of(document: Document, node: Node, what: str, required: str = "", optional: str = "") -> Fields:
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


def text_of(document: Document, node: Node, key: str) -> str:
    """A scalar as it was written, so that `say: 42` says 42."""
    if isinstance(node.value, list | dict):
        advice = 'Text that holds ": ", or starts with "[" or "{", needs quotes.'
        document.report(node.line, f'"{key}" must be text. {advice}')
    elif node.value is None:
        document.report(node.line, f'"{key}" has no value.')
    return node.text
