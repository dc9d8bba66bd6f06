"""From the text of an expression to its tree, by the grammar of CEL: https://github.com/google/cel-spec."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NoReturn

from wellworn.messages.model import Json
from wellworn.routines.values import INT64

MAX_DEPTH = 50
TOO_DEEP = "it is nested too deeply"

CONSTANTS = {"true": True, "false": False, "null": None}
KEYWORDS = frozenset(
    {"as", "break", "const", "continue", "else", "for", "function", "if", "import", "in", "let", "loop"}
    | {"namespace", "package", "return", "var", "void", "while"}
)

_TOKEN = re.compile(
    r"""(?P<space>[ \t\n\r\f]+|//[^\n]*)
    |(?P<bytes>(?:[bB][rR]?|[rR][bB])['"])
    |(?P<raw>[rR](?:'{3}.*?'{3}|"{3}.*?"{3}|'[^'\n\r]*'|"[^"\n\r]*"))
    |(?P<string>'{3}(?:\\.|[^\\])*?'{3}|"{3}(?:\\.|[^\\])*?"{3}|'(?:\\.|[^'\\\n\r])*'|"(?:\\.|[^"\\\n\r])*")
    |(?P<decimal>\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)
    |(?P<integer>(?:0[xX][0-9a-fA-F]+|\d+)[uU]?)
    |(?P<name>[A-Za-z_]\w*)
    |(?P<quoted>`[\w./ -]+`)
    |(?P<sign>&&|\|\||[<>=!]=|.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(r"\\(?:([xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|([0-3][0-7]{2})|(.))", re.DOTALL)
_ESCAPED = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))
_STRENGTH = {"||": 1, "&&": 2, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5} | dict.fromkeys(
    ("==", "!=", "<", "<=", ">", ">=", "in"), 3
)
NAMESPACED = frozenset({"lists.range", "optional.of", "optional.ofNonZeroValue", "optional.none", "strings.quote"})


@dataclass(frozen=True, slots=True)
class Expression:
    """One node of the tree.

    | Kind | `text` | `parts` |
    | constant | the value | |
    | name | the name | |
    | field | the field's name | the object |
    | operator | as written, or `[]`, `[?]`, `.?` or `?:` | the operands; `&&` and `||` have any number |
    | function, method | the name | the arguments, after a method's receiver |
    | list, map | | an item for each, which is a value or a key and a value |
    | item | `?` if it is optional | |
    """

    kind: Literal["constant", "name", "field", "operator", "function", "method", "list", "map", "item"]
    text: Json = ""
    parts: "tuple[Expression, ...]" = ()


def parse(source: str) -> Expression:
    """Raises ValueError. A chain such as `a.b.c` can be deeper than `MAX_DEPTH`, for whoever walks it to refuse."""
    parser = _Parser(source)
    tree = parser.expression()
    parser.expect("", "an operator or the end")
    return tree


class _Parser:
    def __init__(self, source: str) -> None:
        self._tokens = ((found.lastgroup, found[0]) for found in _TOKEN.finditer(source) if found.lastgroup != "space")
        self._kind, self._text = next(self._tokens, (None, ""))
        self._depth = 0

    def expression(self) -> Expression:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        tree = self._operation(1)
        if self._accept("?"):
            chosen = self._operation(1)
            self.expect(":")
            tree = Expression("operator", "?:", (tree, chosen, self.expression()))
        self._depth -= 1
        return tree

    def expect(self, sign: str, described: str = "") -> None:
        if not self._accept(sign):
            self._refuse(described or f'"{sign}"')

    def _operation(self, weakest: int) -> Expression:
        tree = self._signed()
        while (strength := _STRENGTH.get(self._text, 0)) >= weakest:
            sign = self._take()
            operands = [tree, self._operation(strength + 1)]
            while sign in ("&&", "||") and self._accept(sign):
                operands.append(self._operation(strength + 1))
            tree = Expression("operator", sign, tuple(operands))
        return tree

    def _signed(self) -> Expression:
        sign, count = self._text, 0
        while sign in ("!", "-") and self._accept(sign):
            count += 1
        if sign == "-" and count == 1 and self._kind in ("integer", "decimal"):
            return self._members(self._number("-"))
        tree = self._members(self._primary())
        return Expression("operator", sign, (tree,)) if count % 2 else tree

    def _members(self, tree: Expression) -> Expression:
        while True:
            if self._accept("["):
                sign = "[?]" if self._accept("?") else "[]"
                tree = Expression("operator", sign, (tree, self.expression()))
                self.expect("]")
            elif self._accept("."):
                tree = self._member(tree)
            elif self._text == "{" and tree.kind in ("name", "field"):
                raise ValueError("messages cannot be built; write a map, as in {'key': 1}")
            else:
                return tree

    def _member(self, owner: Expression) -> Expression:
        optional = self._accept("?")
        if self._kind not in ("name", "quoted"):
            self._refuse("the name of a field")
        name = self._take().strip("`")
        if optional:
            return Expression("operator", ".?", (owner, Expression("constant", name)))
        if not self._accept("("):
            return Expression("field", name, (owner,))
        if owner.kind == "name" and (qualified := f"{owner.text}.{name}") in NAMESPACED:
            return Expression("function", qualified, self._arguments())
        return Expression("method", name, (owner, *self._arguments()))

    def _primary(self) -> Expression:
        if self._kind in ("integer", "decimal"):
            return self._number()
        if self._kind in ("string", "raw"):
            return Expression("constant", _unquoted(self._take()))
        if self._kind == "bytes":
            raise ValueError("bytes are not JSON values")
        if self._text in CONSTANTS:
            return Expression("constant", CONSTANTS[self._take()])
        if self._kind == "name" and self._text not in KEYWORDS:
            name = self._take()
            return Expression("function", name, self._arguments()) if self._accept("(") else Expression("name", name)
        if self._accept("["):
            return Expression("list", parts=tuple(self._items("]")))
        if self._accept("{"):
            return Expression("map", parts=tuple(self._items("}")))
        self.expect("(", "a value")
        tree = self.expression()
        self.expect(")")
        return tree

    def _number(self, sign: str = "") -> Expression:
        if self._kind == "decimal":
            return Expression("constant", float(sign + self._take()))
        text = self._take().lower()
        value = int(sign + text.removesuffix("u"), 16 if "x" in text else 10)
        if value not in (range(2**64) if text.endswith("u") else INT64):
            raise ValueError("it is not valid CEL: a whole number does not fit in 64 bits")
        return Expression("constant", value)

    def _arguments(self) -> tuple[Expression, ...]:
        found = [] if self._text == ")" else [self.expression()]
        while self._accept(","):
            found.append(self.expression())
        self.expect(")")
        return tuple(found)

    def _items(self, end: str) -> Iterator[Expression]:
        while not self._accept(end):
            mark = "?" if self._accept("?") else ""
            parts = [self.expression()]
            if end == "}":
                self.expect(":")
                parts.append(self.expression())
            yield Expression("item", mark, tuple(parts))
            if self._text != end:
                self.expect(",", f'"," or "{end}"')

    def _accept(self, sign: str) -> bool:
        if found := self._text == sign:
            self._take()
        return found

    def _take(self) -> str:
        taken = self._text
        self._kind, self._text = next(self._tokens, (None, ""))
        return taken

    def _refuse(self, wanted: str) -> NoReturn:
        if self._text in ("'", '"'):
            raise ValueError("it is not valid CEL: a string is not closed")
        found = f'"{self._text[:20]}" stands' if self._text else "it ends"
        raise ValueError(f"it is not valid CEL: {found} where {wanted} should be")


def _unquoted(literal: str) -> str:
    quoted = literal.lstrip("rR")
    marks = 3 if len(quoted) >= 6 and quoted[:3] in ("'''", '"""') else 1
    text = quoted[marks:-marks].replace("\r\n", "\n").replace("\r", "\n")
    return _ESCAPE.sub(_character, text) if quoted == literal else text


def _character(escape: re.Match[str]) -> str:
    hexadecimal, octal, letter = escape.groups()
    if letter in _ESCAPED:
        return _ESCAPED[letter]
    code = int(hexadecimal[1:], 16) if hexadecimal else int(octal, 8) if octal else -1
    if not 0 <= code <= 0x10FFFF or 0xD800 <= code < 0xE000:
        raise ValueError(f"it is not valid CEL: {escape[0]} stands for no character; write r'…' to keep a backslash")
    return chr(code)
