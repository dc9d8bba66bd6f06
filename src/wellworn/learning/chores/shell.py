"""A line of shell as the commands in it, each a list of words that needs no shell. Nothing is ever run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

Words: TypeAlias = tuple[str, ...]

SCRIPT = ("bash", "-eo", "pipefail", "-c")
"""The words before a piece that only a shell can run."""
SOME_DAY = "1970-01-01"
"""Stands for `$(date +%F)`, whose value a log does not hold."""

_LONGEST = 50_000
_OPERATORS = frozenset({"&&", "||", "|", "|&", ";", "&"})
_FILTERS = frozenset({"tail", "head", "cat", "grep", "egrep", "rg", "less", "wc"})
_EXCUSES = frozenset({"true", ":", "echo", "exit"})
_EXPANDS = re.compile(r"(?<!\\)[*?\[]|^~|\{[^{}]*(?:,|\.\.)[^{}]*\}")
_TODAY = re.compile(r"""date +(?:-u +)?(?:-I|["']?\+["']?(?:%F|%Y-%m-%d)["']?)""")
_LONE_DASH = re.compile(rb"(?<=\s)-(?=[ \t]+\d*[<>])")
"""The grammar drops it, as in `-f - <<EOF`. It is shown another letter, and words are read from the source."""
_SETS_UP = frozenset({"source", ".", "export", "unset", "eval", "nvm", "conda"})


@dataclass(frozen=True, slots=True)
class Command:
    words: Words
    folder: str
    parts: tuple[Words, ...]
    """The programs that it starts, with their arguments: one, unless it is a script."""
    into: str = ""
    """The file that takes its output. For a script, any of them."""
    appends: bool = False
    stdin: str | None = None
    decides: bool = True
    """Whether the line would have failed if this had."""
    filtered: str = ""
    """The whole pipeline, if filters that only shorten the output were left out."""

    @property
    def is_script(self) -> bool:
        return self.words[: len(SCRIPT)] == SCRIPT


@dataclass
class _Piece:
    node: Node
    redirects: list[Node] = field(default_factory=list)
    then: str = ";"


def commands_in(line: str, folder: str) -> tuple[list[Command], str]:
    """The commands in order, and the folder that the shell is left in. What cannot be taken apart is one script."""
    source = line.encode(errors="replace")
    reader = _Reader(source, folder)
    root = _parser().parse(_LONE_DASH.sub(b"_", source)).root_node if len(source) <= _LONGEST else None
    try:
        if root is not None and not root.has_error:
            return reader.block(root), reader.folder
    except _EntangledError:
        assert root is not None
        return [_Reader(source, folder).script([_Piece(root)])], folder
    except RecursionError:
        pass
    return [Command((*SCRIPT, line), folder, (("bash",),))], folder


@cache
def _parser() -> Parser:
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


class _EntangledError(Exception):
    """The pieces of a line depend on each other, as through a variable that a command fills."""


class _Reader:
    def __init__(self, source: bytes, folder: str) -> None:
        self.folder = folder
        self._source = source
        self._variables: dict[str, str] = {}
        self._setup: list[str] = []

    def block(self, node: Node) -> list[Command]:
        pieces: list[_Piece] = []
        for child in node.children:
            self._flatten(child, pieces)
        found: list[Command] = []
        group: list[_Piece] = []
        for piece in pieces:
            group.append(piece)
            if piece.then in (";", "&&") or piece is pieces[-1]:
                found += self._group(group)
                if piece.then == ";" and piece is not pieces[-1] and "set -e" not in self._setup:
                    found = [replace(one, decides=False) for one in found]
                group = []
        return found

    def _flatten(self, node: Node, pieces: list[_Piece]) -> None:
        """In the order of the text, since the grammar hangs a redirect on the whole list before it."""
        if node.type in _OPERATORS and pieces:
            pieces[-1].then = node.type
        elif node.type in ("list", "pipeline", "redirected_statement"):
            for child in node.children:
                self._flatten(child, pieces)
        elif node.type.endswith("_redirect"):
            if not pieces:
                raise _EntangledError
            pieces[-1].redirects.append(node)
            for child in node.children if node.type == "heredoc_redirect" else ():
                if not child.type.startswith(("heredoc_", "<<")):
                    self._flatten(child, pieces)
        elif node.is_named and node.type != "comment":
            pieces.append(_Piece(node, [one for one in node.children if one.type.endswith("_redirect")]))

    def _group(self, group: list[_Piece]) -> list[Command]:
        """Pieces that are joined by pipes, `||` or `&`."""
        first, whole = group[0], list(group)
        while len(group) > 1 and self._program(group[-1]) in (_EXCUSES if group[-2].then == "||" else _FILTERS):
            gates = re.match(r"\w*(?:grep|rg) (?:.* )?(?:-\w*q|--quiet)", self._text(group[-1].node))
            if gates or group[-2].then == "&" or self._file_taken(group[-1].redirects):
                break
            group = group[:-1]
        if len(group) > 1 or whole[-1].then == "&":
            return [self.script(whole)]
        if self._sets_up(first):
            return []
        if first.node.type == "subshell" and not self._file_taken(first.redirects):
            inner = _Reader(self._source, self.folder)
            inner._variables, inner._setup = dict(self._variables), list(self._setup)
            found = inner.block(first.node)
        else:
            found = [self._simple(first) or self.script(group)]
        if len(whole) == 1:
            return found
        pipeline = self._spanning(whole) if first.then != "||" else ""
        return [replace(one, decides=False, filtered=pipeline) for one in found]

    def _sets_up(self, piece: _Piece) -> bool:
        """Take in a piece that only changes the shell's own state."""
        node, program = piece.node, self._program(piece)
        if node.type == "variable_assignment":
            name, _, _ = self._text(node).partition("=")
            given = node.child_by_field_name("value")
            if (value := self._value(given) if given else "") is None or not name.isidentifier():
                raise _EntangledError
            self._variables[name] = value
        elif program in ("cd", "pushd", "popd"):
            words = self._words(node)
            if words is None or len(words) != 2 or words[1] == "-":
                raise _EntangledError
            self.folder = posixpath.normpath(posixpath.join(self.folder, words[1]))
        elif program == "set":
            self._setup += ["set -e"] if re.search(r" -\w*e", self._text(node)) else []
        elif program in _SETS_UP or node.type in ("declaration_command", "unset_command", "function_definition"):
            self._setup.append(self._text(node))
        else:
            return False
        return True

    def _simple(self, piece: _Piece) -> Command | None:
        if piece.node.type != "command" or not (words := self._words(piece.node)):
            return None
        command = Command(words, self.folder, (words,))
        for redirect in piece.redirects:
            if redirect.type == "heredoc_redirect" and (text := self._document(redirect)) is not None:
                command = replace(command, stdin=text)
            elif redirect.type != "file_redirect" or len(redirect.children_by_field_name("destination")) != 1:
                return None
            elif target := self._file_taken([redirect]):
                if not re.match(r"1?>", self._text(redirect)) or target == "?":
                    return None
                command = replace(command, into=target, appends=">>" in self._text(redirect))
            elif self._text(redirect).startswith("<") and "/dev/null" not in self._text(redirect):
                return None
        if setup := [one for one in self._setup if one != "set -e"]:
            return replace(command, words=(*SCRIPT, " && ".join([*setup, 'exec "$@"']), "bash", *words))
        return command

    def script(self, group: list[_Piece]) -> Command:
        nodes = [inner for piece in group for top in (piece.node, *piece.redirects) for inner in _beneath(top)]
        parts = tuple(
            tuple(self._value(word) or self._text(word) for word in _word_nodes(node))
            for node in nodes
            if node.type == "command"
        )
        text = self._spanning(group)
        if any(re.search(rf"\$\{{?{name}\b", text) for name in self._variables):
            raise _EntangledError
        into = self._file_taken([one for one in nodes if one.type == "file_redirect"])
        return Command((*SCRIPT, "\n".join([*self._setup, text])), self.folder, parts or (("test",),), into)

    def _spanning(self, group: list[_Piece]) -> str:
        nodes = [node for piece in group for node in (piece.node, *piece.redirects)]
        if any(one.type == "heredoc_redirect" and one.child_by_field_name("right") for one in nodes):
            raise _EntangledError
        text = self._source[nodes[0].start_byte : max(one.end_byte for one in nodes)].decode(errors="replace")
        return f"{text} &" if group[-1].then == "&" else text

    def _file_taken(self, redirects: list[Node]) -> str:
        for redirect in redirects:
            target, text = redirect.child_by_field_name("destination"), self._text(redirect)
            if redirect.type == "file_redirect" and target and not re.match(r"\d*<|\d*>&\s*\d", text):
                name = self._value(target) or "?"
                if not name.startswith("/dev/"):
                    return name
        return ""

    def _program(self, piece: _Piece) -> str:
        name = piece.node.child_by_field_name("name") if piece.node.type == "command" else None
        return self._text(name) if name else ""

    def _words(self, command: Node) -> Words | None:
        settings = [one for one in command.children if one.type == "variable_assignment"]
        values = [self._value(one) for one in (*settings, *_word_nodes(command))]
        known = [one for one in values if one is not None]
        return (*(["env"] if settings else []), *known) if len(known) == len(values) else None

    def _value(self, node: Node) -> str | None:
        """None where the word depends on what the shell finds."""
        text = self._text(node)
        match node.type:
            case "word" | "number" | "variable_name" | "=":
                return None if _EXPANDS.search(text) else re.sub(r"\\(.)", r"\1", text.replace("\\\n", ""))
            case "raw_string":
                return text[1:-1]
            case "string":
                return self._filled(node, node.start_byte + 1, node.end_byte - 1, '"')
            case "simple_expansion" | "expansion":
                return self._variables.get(text.strip().strip("${}"))
            case "command_substitution":
                return self._substituted(node)
            case "concatenation" | "command_name" | "variable_assignment":
                values = [self._value(one) for one in node.children]
                bare = "".join(self._text(one) if one.type == "word" else "_" for one in node.children)
                return None if None in values or _EXPANDS.search(bare) else "".join(filter(None, values))
        return None

    def _filled(self, node: Node, start: int, end: int, quote: str) -> str | None:
        def plain(raw: bytes) -> str:
            return re.sub(rf"\\([$`\\{quote}])|\\\n", lambda found: found[1] or "", raw.decode(errors="replace"))

        text = ""
        for child in (one for one in node.named_children if not one.type.endswith("_content")):
            if (value := self._value(child)) is None:
                return None
            written = self._source[child.start_byte : child.end_byte]
            text += plain(self._source[start : child.end_byte - len(written.lstrip())]) + value
            start = child.end_byte
        return text + plain(self._source[start:end])

    def _substituted(self, node: Node) -> str | None:
        inner = node.named_children
        if len(inner) == 1 and _TODAY.fullmatch(self._text(inner[0])):
            return SOME_DAY
        match [one.children for one in inner if one.type == "redirected_statement"]:
            case [[body, redirect]] if len(inner) == 1 and self._text(body) == "cat":
                alone = all(one.type.startswith(("heredoc_", "<<")) for one in redirect.children)
                text = self._document(redirect) if alone and redirect.type == "heredoc_redirect" else None
                return text and text.rstrip("\n")
        return None

    def _document(self, redirect: Node) -> str | None:
        part = {one.type: one for one in redirect.children}
        if "<<" not in part or not {"heredoc_start", "heredoc_body", "heredoc_end"} <= part.keys():
            return None
        # The grammar starts the body at its first character that is not blank.
        start = self._source.find(b"\n", part["heredoc_start"].end_byte) + 1
        end = part["heredoc_end"].start_byte
        if re.search(r"['\"\\]", self._text(part["heredoc_start"])):
            return self._source[start:end].decode(errors="replace")
        return None if b"`" in self._source[start:end] else self._filled(part["heredoc_body"], start, end, "")

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")


def _word_nodes(command: Node) -> list[Node]:
    return [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]


def _beneath(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from _beneath(child)
