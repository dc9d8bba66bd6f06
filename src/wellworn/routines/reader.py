"""A routine from its YAML."""

from collections.abc import Mapping
from typing import cast, get_args

from wellworn.errors import RoutineError
from wellworn.messages.effects import Effect
from wellworn.messages.model import Json, Tool
from wellworn.routines.checker import check_routine
from wellworn.routines.model import Input, InputOrigin, InputType, Routine, When
from wellworn.routines.step_reader import read_steps
from wellworn.routines.yaml_nodes import Fields, Node, YamlDocument, items_of, record_of, text_of

_WHEN_KEYS = "examples requests mentions follows read_back not_read_back read_back_only after before condition guarded"
_INPUT_KEYS = "type description default from tool path pattern choices among by"


def read_routine(
    text: str,
    file: str = "<routine>",
    *,
    tools: Mapping[str, Tool] | None = None,
    routines: Mapping[str, Routine] | None = None,
) -> Routine:
    """Parse and check a routine, or raise RoutineError with every problem found.

    Calls are checked against `tools` and `routines` where those are given.
    """
    document = YamlDocument(file)
    routine = _routine(document, document.parse(text))
    misread = {problem.line for problem in document.problems}
    found = check_routine(routine, file, tools=tools, routines=routines, lines_of=document.lines_of, whole=not misread)
    problems = document.problems + [problem for problem in found if problem.line not in misread]
    if problems:
        raise RoutineError(sorted(problems, key=lambda problem: problem.line))
    return routine


def _routine(document: YamlDocument, root: Node) -> Routine:
    if not isinstance(root.value, dict):
        document.report(root.line, 'a routine is a map with the keys "routine" (its name) and "steps".')
        raise RoutineError(document.problems)
    fields = record_of(document, root, "a routine", "routine steps", "description when tools inputs outputs")
    return Routine(
        name=fields.text("routine"),
        steps=read_steps(fields, "steps"),
        description=fields.prose("description"),
        when=_when(document, fields.nodes["when"]) if "when" in fields else None,
        tools=_tools(fields) if "tools" in fields else None,
        inputs={name: _input(document, name, node) for name, node in fields.map("inputs").nodes.items()},
        outputs=fields.map("outputs").to_json(),
        line=root.line,
    )


def _when(document: YamlDocument, node: Node) -> When:
    if node.value is None:
        document.report(node.line, '"when" is empty. Leave it out, or write "when: {}" for any situation.')
    fields = record_of(document, node, '"when"', optional=_WHEN_KEYS)
    guarded = fields.scalar("guarded", (bool,), "true or false")
    return When(
        examples=fields.texts("examples"),
        requests=fields.texts("requests"),
        mentions=fields.texts("mentions"),
        follows=fields.texts("follows"),
        read_back=fields.texts("read_back"),
        not_read_back=fields.texts("not_read_back"),
        read_back_only=fields.texts("read_back_only"),
        after=tuple(tuple(text_of(document, one, "after") for one in items_of(any_)) for any_ in fields.items("after")),
        before=fields.texts("before"),
        condition=fields.text("condition"),
        guarded=guarded is not None and guarded.value,
        line=node.key_line,
    )


def _tools(fields: Fields) -> dict[str, Effect | None]:
    if not isinstance(fields.nodes["tools"].value, dict):
        return dict.fromkeys(fields.texts("tools"))
    effects = fields.map("tools")
    return {
        name: None if node.value is None else cast("Effect | None", effects.choice(name, get_args(Effect)))
        for name, node in effects.nodes.items()
    }


def _input(document: YamlDocument, name: str, node: Node) -> Input:
    long = Node(node.line, {"type": node}) if isinstance(node.value, str) else node
    fields = record_of(document, long, f'the input "{name}"', optional=_INPUT_KEYS)
    return Input(
        type=cast("InputType", fields.choice("type", get_args(InputType)) or "string"),
        description=fields.prose("description"),
        required="default" not in fields,
        default=fields.nodes["default"].to_json() if "default" in fields else None,
        source=cast("InputOrigin | None", fields.choice("from", get_args(InputOrigin))),
        tools=fields.texts("tool"),
        path=fields.text("path"),
        pattern=fields.text("pattern"),
        choices=_choices(fields),
        among=fields.text("among"),
        by=fields.texts("by"),
        line=node.key_line,
    )


def _choices(fields: Fields) -> dict[str, Json]:
    if "choices" in fields and isinstance(fields.nodes["choices"].value, dict):
        return fields.map("choices").to_json()
    return {text_of(fields.document, node, "choices"): node.to_json() for node in fields.items("choices")}
