"""Steps from YAML."""

from collections.abc import Callable, Collection

from wellworn.errors import did_you_mean
from wellworn.routines import model
from wellworn.routines.model import Step
from wellworn.routines.yaml_nodes import Fields, Node, YamlDocument, record_of

STEP_KEYS = frozenset({"if_true", "if_false", "on_error", "var"})
"""Among a tool's arguments, these show a mistyped keyword or a misplaced option. So they need the `call` form."""


def read_steps(fields: Fields, key: str) -> tuple[Step, ...]:
    return tuple(_step(fields.document, node) for node in fields.items(key))


def _step(document: YamlDocument, node: Node) -> Step:
    if isinstance(node.value, str):
        name, body = node.value, Node(node.line, None)
    elif isinstance(node.value, dict) and node.value:
        (name, body), *others = node.value.items()
        if others:
            advice = f'Indent it further if it belongs to "{name}", or start a new step with "- ".'
            document.report(others[0][1].key_line, f'"{others[0][0]}" stands beside "{name}" in one step. {advice}')
            return model.Say("", line=node.line)
    else:
        document.report(node.line, 'a step must be the name of a tool or a keyword, as in "- say: Hello".')
        return model.Say("", line=node.line)  # holds the place, so that later steps keep their numbers
    if name in _SLOT_READERS and isinstance(body.value, dict) and "var" in body.value:
        return _SLOT_READERS[name](document, body, node.line)
    if name in _READERS:
        return _READERS[name](document, body, node.line)
    return _tool(document, name, body, node.line)


def _tool(document: YamlDocument, name: str, body: Node, line: int) -> Step:
    if body.value is not None and not isinstance(body.value, dict):
        hint = did_you_mean(name, KEYWORDS)
        document.report(line, f'"{name}" is no keyword, and the arguments of a tool must be a map.{hint}')
        return model.Say("", line=line)
    fields = Fields(document, body.value or {})
    if misplaced := sorted(STEP_KEYS.intersection(fields)):
        hint = (
            did_you_mean(name, [*KEYWORDS, *_SLOT_READERS])
            or f" Write the step as call: {{tool: {name}, arguments: …}}."
        )
        document.report(line, f'"{name}" is no keyword, and this form of a call takes no "{misplaced[0]}".{hint}')
        return model.Say("", line=line)
    arguments = {key: value for key, value in fields.to_json().items() if key != "output"}
    return model.CallTool(name, arguments, fields.name("output"), line=line)


def _call(document: YamlDocument, body: Node, line: int) -> Step:
    if isinstance(body.value, dict) and "routine" in body.value:
        fields = record_of(document, body, "a call to a routine", "routine", "inputs output")
        inputs = fields.map("inputs").to_json()
        return model.CallRoutine(fields.text("routine"), inputs, fields.name("output"), line=line)
    if not isinstance(body.value, dict) or "tool" not in body.value:
        document.report(line, 'call needs "tool" or "routine".')
        return model.Say("", line=line)
    fields = record_of(document, body, "a call to a tool", "tool", "arguments output timeout retries on_error")
    timeout = fields.scalar("timeout", (int, float), "a number of seconds")
    retries = fields.scalar("retries", (int,), "a whole number")
    handled = fields.scalar("on_error", (list, dict, str), "steps, or [] to go on as if nothing had happened")
    return model.CallTool(
        fields.text("tool"),
        fields.map("arguments").to_json(),
        fields.name("output"),
        read_steps(fields, "on_error") if handled else None,
        timeout.value if timeout else None,
        retries.value if retries else None,
        line=line,
    )


def _decision(document: YamlDocument, body: Node, line: int) -> Step:
    fields = record_of(document, body, "decision", "condition", "if_true if_false")
    branches = read_steps(fields, "if_true"), read_steps(fields, "if_false")
    return model.Decision(fields.text("condition"), *branches, line=line)


def _for_each(document: YamlDocument, body: Node, line: int) -> Step:
    fields = record_of(document, body, "for_each", "var in", "steps collect output")
    items, collect = (fields.nodes[key].to_json() if key in fields else None for key in ("in", "collect"))
    steps = read_steps(fields, "steps")
    return model.ForEach(fields.text("var"), items, steps, collect, fields.name("output"), line=line)


def _set_var(document: YamlDocument, body: Node, line: int) -> Step:
    return model.SetVar(Fields(document, {"set_var": body}).map("set_var").to_json(), line=line)


def _say(document: YamlDocument, body: Node, line: int) -> Step:
    return model.Say(record_of(document, _long(body, "text"), "say", "text").prose("text"), line=line)


def _confirm(document: YamlDocument, body: Node, line: int) -> Step:
    return model.Confirm(record_of(document, _long(body, "text"), "confirm", "text").prose("text"), line=line)


def _ask_user(document: YamlDocument, body: Node, line: int) -> Step:
    fields = record_of(document, _long(body, "question"), "ask_user", "question var")
    return model.AskUser(fields.prose("question"), fields.text("var"), line=line)


def _choose(document: YamlDocument, body: Node, line: int) -> Step:
    fields = record_of(document, body, "choose", "var among question", "label several default after")
    among, default = (fields.nodes[key].to_json() if key in fields else None for key in ("among", "default"))
    several = fields.scalar("several", (bool,), "true or false")
    return model.Choose(
        fields.text("var"),
        among,
        fields.prose("question"),
        fields.prose("label"),
        several is not None and several.value,
        default,
        fields.texts("after"),
        line=line,
    )


def _collect(document: YamlDocument, body: Node, line: int) -> Step:
    fields = record_of(document, body, "collect", "var pattern question", "default after means")
    default = fields.nodes["default"].to_json() if "default" in fields else None
    pattern, question = fields.text("pattern"), fields.prose("question")
    means = fields.map("means").to_json()
    return model.Collect(fields.text("var"), pattern, question, default, fields.texts("after"), means, line=line)


def _ask_model(document: YamlDocument, body: Node, line: int) -> Step:
    fields = record_of(document, _long(body, "question"), "ask_model", "question schema var")
    return model.AskModel(fields.prose("question"), fields.map("schema").to_json(), fields.text("var"), line=line)


def _verify(document: YamlDocument, body: Node, line: int) -> Step:
    fields = record_of(document, _long(body, "condition"), "verify", "condition", "message")
    return model.Verify(fields.text("condition"), fields.prose("message"), line=line)


def _hand_over(document: YamlDocument, body: Node, line: int) -> Step:
    fields = record_of(document, _long(body, "reason"), "hand_over", optional="reason")
    return model.HandOver(fields.prose("reason"), line=line)


def _long(body: Node, key: str) -> Node:
    """`say: Hello` as `say: {text: Hello}`."""
    return body if body.value is None or isinstance(body.value, dict) else Node(body.line, {key: body})


_READERS: dict[str, Callable[[YamlDocument, Node, int], Step]] = {
    "ask_model": _ask_model,
    "ask_user": _ask_user,
    "call": _call,
    "confirm": _confirm,
    "decision": _decision,
    "for_each": _for_each,
    "hand_over": _hand_over,
    "say": _say,
    "set_var": _set_var,
    "verify": _verify,
}
KEYWORDS: Collection[str] = _READERS.keys()
_SLOT_READERS = {"choose": _choose, "collect": _collect}
"""These are steps only with a `var`, which the short form of a call never takes. Without it they name a tool."""
