"""Text and JSON with `${…}` in them. What an expression gives is never read as a template again."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from wellworn.messages.model import Json
from wellworn.routines.expressions import ExpressionError, evaluate, names
from wellworn.routines.values import MAX_SIZE, TOO_LARGE, as_text, describe

_OPENING = re.compile(r"\$?\$\{")
_CEL_STRING = r"""
    (?<!\w)[bB]?[rR][bB]?(?:'{3}.*?'{3}|"{3}.*?"{3}|'[^'\n]*'|"[^"\n]*")
    | '{3}(?:\\.|[^\\])*?'{3} | "{3}(?:\\.|[^\\])*?"{3} | '(?:\\.|[^\\'\n])*' | "(?:\\.|[^\\"\n])*"
"""
_TOKEN = re.compile(rf"""{_CEL_STRING} | //[^\n}}]* | [{{}}'"]""", re.VERBOSE | re.DOTALL)
_TRAILING_DOLLARS = re.compile(r"(?<!\$)\$+\Z")


def render(template: Json, scope: Mapping[str, Json]) -> Json:
    """The value of a template. A string that is one expression keeps that expression's type. Keys are plain text."""
    if isinstance(template, str):
        if "${" not in template:
            return template
        parts = split(template)
        return evaluate(parts[1], scope) if _is_sole(parts) else _fill(parts, scope)
    if isinstance(template, dict):
        return {key: render(item, scope) for key, item in template.items()}
    if isinstance(template, list):
        return [render(item, scope) for item in template]
    return template


def value_or_none(template: Json, scope: Mapping[str, Json]) -> Json:
    """The value of a template, or None where a routine would fail on it."""
    try:
        return render(template, scope)
    except ExpressionError:
        return None


def render_text(template: str, scope: Mapping[str, Json]) -> str:
    """A template as text, even if it is one expression."""
    return _fill(split(template), scope) if "${" in template else template


def holds(condition: str, scope: Mapping[str, Json]) -> bool:
    """Whether a condition is true. Any value but true or false is an error."""
    source = condition_source(condition)
    value = evaluate(source, scope)
    if not isinstance(value, bool):
        raise ExpressionError(source, f"a condition must be true or false, not {describe(value)}")
    return value


def expressions(template: Json) -> list[str]:
    """The source of each expression in a template, in order. For a condition, see `condition_source`."""
    return [source for text in strings(template) if "${" in text for source in split(text)[1::2]]


def sole_expression(template: Json) -> str | None:
    """The source of the expression that is the whole of a template, if there is one."""
    try:
        parts = split(template) if isinstance(template, str) else ()
    except ExpressionError:
        return None
    return parts[1] if _is_sole(parts) else None


def variables(template: Json) -> frozenset[str]:
    """The variables that a template reads."""
    return frozenset(name for source in expressions(template) for name in names(source))


def escape(text: str) -> str:
    """A template that renders as `text`, whatever template is put after it."""
    # A dollar at the end would turn a following "${" into a literal, so it is written as an expression.
    return _TRAILING_DOLLARS.sub(lambda run: f"${{'{run[0]}'}}", text.replace("${", "$${"))


def literal(value: Json) -> Json:
    """A template that renders as `value`."""
    if isinstance(value, dict):
        return {key: literal(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [literal(inner) for inner in value]
    return escape(value) if isinstance(value, str) else value


@lru_cache(maxsize=8192)
def split(template: str) -> tuple[str, ...]:
    """Literal text and the sources of expressions by turns, beginning and ending with text."""
    parts: list[str] = []
    literal: list[str] = []
    at = 0
    while opening := _OPENING.search(template, at):
        literal.append(template[at : opening.start()])
        at = opening.end()
        if opening[0] == "$${":
            literal.append("${")
            continue
        end = _closing_brace(template, at)
        parts += "".join(literal), template[at:end].strip()
        literal, at = [], end + 1
    return (*parts, "".join(literal) + template[at:])


@lru_cache(maxsize=4096)
def condition_source(condition: str) -> str:
    """A condition as one expression, with each `${…}` in brackets."""
    parts = split(condition.strip())
    if _is_sole(parts):
        return parts[1]
    for text, source in zip(parts[::2], parts[1::2], strict=False):
        if any(token[0] in "'\"" for token in _TOKEN.finditer(text)):
            raise ExpressionError(source, "in a condition it is a value, not pasted text; remove the quotes around it")
    return "".join(f"({part})" if index % 2 else part for index, part in enumerate(parts))


def _is_sole(parts: tuple[str, ...]) -> bool:
    return len(parts) == 3 and not parts[0] and not parts[2]


def _closing_brace(template: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(template, start):
        if token[0] in "'\"":
            raise ExpressionError(template[start:].partition("}")[0], "a quote is not closed")
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth < 0:
            return token.start()
    raise ExpressionError(template[start:], 'the closing "}" is missing; write $${ for a literal ${')


def _fill(parts: tuple[str, ...], scope: Mapping[str, Json]) -> str:
    pieces = list(parts)
    size = 0
    for index in range(1, len(parts), 2):
        value = evaluate(parts[index], scope)
        try:
            pieces[index] = as_text(value)
        except ValueError as error:
            raise ExpressionError(parts[index], str(error)) from None
        if (size := size + len(pieces[index])) > MAX_SIZE:
            raise ExpressionError(parts[index], TOO_LARGE)
    return "".join(pieces)


def strings(template: Json) -> Iterator[str]:
    """Every string in a template, keys apart."""
    if isinstance(template, str):
        yield template
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from strings(item)
