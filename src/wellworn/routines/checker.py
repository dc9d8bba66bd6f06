"""All that can be known to be wrong with a routine before it runs."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TypeAlias, assert_never

from wellworn.errors import Problem, did_you_mean
from wellworn.language.kinds import kind_named
from wellworn.language.values import SLOT_KINDS
from wellworn.messages.model import Json, JsonObject, Tool
from wellworn.routines import model, patterns
from wellworn.routines.expressions import (
    ExpressionError,
    fields,
    is_identifier,
    is_variable_name,
    names,
    shown,
    wrong_calls,
)
from wellworn.routines.interpreter import MAX_CALL_DEPTH
from wellworn.routines.model import (
    CONSENT,
    USER,
    CallRoutine,
    CallTool,
    Input,
    Routine,
    Step,
    When,
    called_tools,
    failure_of,
    walk,
)
from wellworn.routines.schemas import schema_fault, violations
from wellworn.routines.step_reader import KEYWORDS
from wellworn.routines.templates import condition_source, expressions, sole_expression, strings
from wellworn.routines.values import describe, has_type, type_of, with_article

_MAX_VALUE_DEPTH = 24

Variables: TypeAlias = dict[str, str]
"""Each variable that has been seen: an empty string if it is surely set, else why it may not be."""

_TOOL_NAME = re.compile(r"[\w][\w.:/-]{0,199}")
_SURROGATE = re.compile("[\ud800-\udfff]")

ROUTINE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,99}")
"""To be matched in full. A name must be safe as a file's name and as a header's value."""

_MAX_STEP_DEPTH = 12

_SLOT = re.compile(r"\{(\w+)\}")
_IN_TEXT = ("pattern", "choices")
_IN_CALLS = ("tool", "path", "by")
_KEYS: dict[str | None, tuple[tuple[str, ...], tuple[str, ...]]] = {
    # `from` → the keys that it takes, and those of which it needs one
    None: ((), ()),
    "user": (_IN_TEXT, _IN_TEXT),
    "message": (_IN_TEXT, _IN_TEXT),
    "prompt": (_IN_TEXT, _IN_TEXT),
    "request": (_IN_TEXT, ()),
    "read_back": ((*_IN_TEXT, "among", "by"), (*_IN_TEXT, "among")),
    "result": (_IN_CALLS, ("tool",)),
    "results": (_IN_CALLS, ("tool",)),
    "records": (("tool",), ("tool",)),
    "named": (("tool", "by"), ("tool",)),
    "arguments": (_IN_CALLS, ("tool",)),
    "calls": (("tool",), ("tool",)),
    "error": (("tool",), ("tool",)),
}


@dataclass(frozen=True, slots=True)
class Spot:
    """A part of a routine: how a message names it, and its first line."""

    label: str
    line: int


@dataclass(slots=True)
class Findings:
    routine: Routine
    file: str
    tools: Mapping[str, Tool] | None
    routines: Mapping[str, Routine] | None
    lines_of: Mapping[str, Sequence[int]]
    whole: bool
    problems: list[Problem] = field(default_factory=list)

    def report(self, spot: Spot, message: str, near: str | None = None) -> None:
        """Note a problem, on the line where the key or text `near` stands if that is known."""
        lines = self.lines_of.get(near, ()) if near else ()
        line = next((line for line in lines if line >= spot.line), spot.line)
        self.problems.append(Problem(self.file, line, f"{spot.label} {message}"))

    def lack(self, spot: Spot, message: str, near: str | None = None) -> None:
        """Note that something is missing, unless it may lie in a part of the file that could not be read."""
        if self.whole:
            self.report(spot, message, near)

    def check_tool(self, spot: Spot, verb: str, name: str, also: Iterable[str] = ()) -> None:
        if not _TOOL_NAME.fullmatch(name):
            self.report(spot, f'{verb} "{name}", which cannot be the name of a tool.', name)
        elif self.tools is not None and name not in self.tools:
            hint = did_you_mean(name, [*self.tools, *also])
            self.report(spot, f'{verb} "{name}", but there is no such tool.{hint}', name)

    def check_json(self, spot: Spot, value: Json) -> bool:
        """Whether YAML can spell the value. What is built in Python, not read from a file, may be anything."""
        if fault := _json_fault(value, _MAX_VALUE_DEPTH):
            self.report(spot, f"holds {fault}.")
        return not fault

    def check_template(
        self, spot: Spot, template: Json, variables: Variables, inputs: Collection[str] | None = None
    ) -> None:
        if self.check_json(spot, template):
            for text in strings(template):
                self._check_text(spot, text, variables, inputs, condition=False)

    def check_condition(self, spot: Spot, condition: str, variables: Variables) -> None:
        if not condition.strip():
            self.lack(spot, "has no condition.")
        elif self.check_json(spot, condition):
            self._check_text(spot, condition, variables, None, condition=True)

    def _check_text(
        self, spot: Spot, text: str, variables: Variables, inputs: Collection[str] | None, condition: bool
    ) -> None:
        try:
            for source in [condition_source(text)] if condition else expressions(text):
                quoted = f'"{" ".join(text.split())[:80]}"' if condition else shown(source)
                for fault in wrong_calls(source):
                    self.report(spot, f"has {quoted}, but {fault}", text)
                for fault in self._unset(source, variables, self.routine.inputs if inputs is None else inputs):
                    self.lack(spot, f"reads {quoted}, but {fault}", text)
        except ExpressionError as error:
            self.report(spot, f"has {error}.", text)

    def _unset(self, source: str, variables: Variables, inputs: Collection[str]) -> Iterable[str]:
        for name in sorted(names(source) - {"inputs"}):
            if name not in variables:
                hint = (
                    f' Did you mean "inputs.{name}"?' if name in inputs else did_you_mean(name, [*variables, "inputs"])
                )
                yield f'nothing sets "{name}" before it.{hint}'
            elif variables[name]:
                yield f'"{name}" {variables[name]}.'
        for name in sorted(fields(source, "inputs").difference(inputs)):
            if name in self.routine.inputs:
                yield f'the input "{name}" does not stand above it.'
            else:
                yield f'there is no input "{name}".{did_you_mean(name, inputs)}'


def _json_fault(value: Json, depth: int) -> str:
    if isinstance(value, str):
        return "half of a surrogate pair" if not value.isascii() and _SURROGATE.search(value) else ""
    if isinstance(value, float):
        return "" if math.isfinite(value) else "a number that is infinite or undefined"
    if value is None or isinstance(value, int):
        return "a number that is too large" if value and value.bit_length() > 1000 else ""
    if not isinstance(value, list | dict):
        return f"a {type(value).__name__}, which is not JSON"
    if not depth:
        return f"a value that is nested more than {_MAX_VALUE_DEPTH} deep"
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        return "a key that is not a string"
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return next((fault for part in parts if (fault := _json_fault(part, depth - 1))), "")


def check_routine(
    routine: Routine,
    file: str = "<routine>",
    *,
    tools: Mapping[str, Tool] | None = None,
    routines: Mapping[str, Routine] | None = None,
    lines_of: Mapping[str, Sequence[int]] = MappingProxyType({}),
    whole: bool = True,
) -> list[Problem]:
    """Every problem of a routine. Calls are checked against `tools` and `routines` where those are given.

    The last two arguments are the reader's: where each text stands, and whether all of the file could be read.
    """
    findings = Findings(routine, file, tools, routines, lines_of, whole)
    top = Spot("the routine", routine.line)
    if not ROUTINE_NAME.fullmatch(routine.name) and (whole or routine.name):
        rule = 'A name has at most 100 ASCII letters, digits, "_" and "-", and starts with a letter or "_".'
        findings.report(top, f'cannot be called "{routine.name[:120]}". {rule}', routine.name)
    findings.check_json(top, routine.description)
    if not routine.steps and not routine.outputs:
        findings.lack(top, "has no steps.", "steps")
    for name in routine.tools or ():
        findings.check_tool(_section(findings, "tools"), "lists", name)
    _check_inputs(findings)
    if routine.when is not None:
        _check_when(findings, routine.when)
    variables = _check_steps(findings)
    findings.check_template(_section(findings, "outputs"), routine.outputs, variables)
    return list(dict.fromkeys(findings.problems))


def _section(findings: Findings, key: str) -> Spot:
    return Spot(f'"{key}"', next(iter(findings.lines_of.get(key, ())), findings.routine.line))


def _check_steps(findings: Findings) -> Variables:
    """Check the routine's steps, and return the variables that its outputs can read."""
    variables: Variables = {}
    _block(findings, findings.routine.steps, "", variables)
    return variables


def _block(findings: Findings, steps: Sequence[Step], prefix: str, variables: Variables) -> bool:
    """Update `variables` to what they are after the steps, and say whether a run can get that far."""
    goes_on = True
    for number, step in enumerate(steps, 1):
        place = f"{prefix}{number}"
        spot = Spot(f"step {place}", step.line)
        if place.count(".") > 2 * _MAX_STEP_DEPTH:
            findings.report(spot, f"is nested more than {_MAX_STEP_DEPTH} deep.")
            break
        goes_on &= _step(findings, step, spot, place, variables)
    return goes_on


def _step(findings: Findings, step: Step, spot: Spot, place: str, variables: Variables) -> bool:
    match step:
        case model.CallTool():
            _call_tool(findings, step, spot, place, variables)
        case model.CallRoutine():
            findings.check_template(spot, step.inputs, variables)
            _check_routine_call(findings, spot, step)
            _set(findings, spot, step.output, variables)
        case model.Decision():
            findings.check_condition(spot, step.condition, variables)
            branches = {"if_true": dict(variables), "if_false": dict(variables)}
            open_branches = {
                f'on the "{key}" branch of step {place}': after
                for key, after in branches.items()
                if _block(findings, getattr(step, key), f"{place}.{key}.", after)
            }
            _merge(variables, open_branches)
            return bool(open_branches)
        case model.ForEach():
            _for_each(findings, step, spot, place, variables)
        case model.SetVar():
            if not step.values:
                findings.lack(spot, "sets nothing.")
            for name, template in step.values.items():
                findings.check_template(spot, template, variables)
                _set(findings, spot, name, variables)
        case model.Say() | model.Confirm():
            _text(findings, spot, step.text, variables)
        case model.Choose() | model.Collect():
            _slot(findings, step, spot, variables)
        case model.AskUser() | model.AskModel():
            _text(findings, spot, step.question, variables)
            _set(findings, spot, step.var, variables)
            if (
                isinstance(step, model.AskModel)
                and findings.check_json(spot, step.schema)
                and (fault := schema_fault(step.schema))
            ):
                findings.report(spot, f"has a schema that is no JSON Schema: {fault}.", "schema")
        case model.Verify():
            findings.check_condition(spot, step.condition, variables)
            findings.check_template(spot, step.message, variables)
        case model.HandOver():
            findings.check_template(spot, step.reason, variables)
            return False
        case _:
            assert_never(step)
    return True


def _call_tool(findings: Findings, step: model.CallTool, spot: Spot, place: str, variables: Variables) -> None:
    findings.check_template(spot, step.arguments, variables)
    _check_tool_call(findings, spot, step)
    if step.timeout is not None and not 0 < step.timeout < math.inf:
        findings.report(spot, "needs a timeout of more than 0 seconds.", "timeout")
    if step.retries is not None and step.retries < 0:
        findings.report(spot, "cannot have fewer than 0 retries.", "retries")
    before = dict(variables)
    _set(findings, spot, step.output, variables)
    if step.on_error is not None:
        handled = before | {"error": ""}
        if _block(findings, step.on_error, f"{place}.on_error.", handled):
            handled["error"] = before.get("error", f'is set only inside "on_error" of step {place}')
            succeeded = {"error": handled["error"]} | variables
            _merge(variables, {f"when step {place} succeeds": succeeded, f"when step {place} fails": handled})


def _for_each(findings: Findings, step: model.ForEach, spot: Spot, place: str, variables: Variables) -> None:
    findings.check_template(spot, step.items, variables)
    if not isinstance(step.items, list) and sole_expression(step.items) is None:
        findings.lack(spot, 'needs a list after "in", or one ${…} that gives a list.', "in")
    if (step.collect is None) != (step.output is None):
        findings.lack(spot, 'needs "collect" and "output" together.')
    if not step.steps and step.output is None:
        findings.lack(spot, "has no steps.")
    inside = dict(variables)
    _set(findings, spot, step.var, inside)
    _block(findings, step.steps, f"{place}.steps.", inside)
    findings.check_template(spot, step.collect, inside)
    for name in inside:
        variables.setdefault(name, f"is set only inside the loop of step {place}")
    _set(findings, spot, step.output, variables)


def _slot(findings: Findings, step: model.Choose | model.Collect, spot: Spot, variables: Variables) -> None:
    _text(findings, spot, step.question, variables)
    findings.check_template(spot, step.default, variables)
    findings.check_json(spot, list(step.after))
    if isinstance(step, model.Choose):
        findings.check_template(spot, step.among, variables)
        findings.check_template(spot, step.label, variables | {model.ITEM: ""})
        if not isinstance(step.among, list) and sole_expression(step.among) is None:
            findings.lack(spot, 'needs a list after "among", or one ${…} that gives a list.', "among")
    elif not findings.check_json(spot, step.means):
        pass
    elif kind := kind_named(step.pattern):
        if kind not in SLOT_KINDS:
            known = ", ".join(f"<{one}>" for one in SLOT_KINDS)
            findings.report(spot, f"cannot collect {step.pattern}. The kinds are {known}.", step.pattern)
    elif not step.pattern:
        findings.lack(spot, "has no pattern.")
    elif findings.check_json(spot, step.pattern):
        _check_pattern(findings, spot, step.pattern)
    _set(findings, spot, step.var, variables)


def _merge(variables: Variables, ways: dict[str, Variables]) -> None:
    """The variables where several ways through a routine meet."""
    for name in {name for after in ways.values() for name in after}:
        having = [way for way, after in ways.items() if name in after]
        doubts = [doubt for way in having if (doubt := ways[way][name])]
        if doubts:
            variables[name] = doubts[0]
        else:
            variables[name] = "" if len(having) == len(ways) else f"is set only {having[0]}"


def _text(findings: Findings, spot: Spot, text: str, variables: Variables) -> None:
    if not text.strip():
        findings.lack(spot, "has no text.")
    findings.check_template(spot, text, variables)


def _set(findings: Findings, spot: Spot, name: str | None, variables: Variables) -> None:
    if name is None:
        return
    if not is_variable_name(name) and (name or findings.whole):
        rule = "that word is reserved" if is_identifier(name) else 'a name is ASCII letters, digits and "_"'
        findings.report(spot, f'cannot set "{name}": {rule}.', name)
    variables[name] = ""


def _check_tool_call(findings: Findings, spot: Spot, step: CallTool) -> None:
    allowed = findings.routine.tools
    if allowed is not None and step.tool not in allowed:
        hint = did_you_mean(step.tool, [*allowed, *KEYWORDS])
        findings.lack(spot, f'calls "{step.tool}", which "tools" does not list.{hint}')
        return
    findings.check_tool(spot, "calls", step.tool, also=KEYWORDS)
    if findings.tools is not None and step.tool in findings.tools:
        # A schema is someone else's and may be broken in any way. That is no fault of the routine.
        with suppress(Exception):
            _check_arguments(findings, spot, step, findings.tools[step.tool].parameters)


def _check_routine_call(findings: Findings, spot: Spot, step: CallRoutine) -> None:
    caller = findings.routine
    routines = {**(findings.routines or {}), caller.name: caller}
    if not step.routine or (findings.routines is not None and step.routine not in routines):
        hint = did_you_mean(step.routine, findings.routines or ())
        findings.report(spot, f'calls "{step.routine}", but there is no such routine.{hint}', step.routine)
    if not findings.check_json(spot, step.routine) or step.routine not in routines:
        return
    reached: dict[str, int] = {}
    if chain := _endless_chain((caller.name, step.routine), routines, reached):
        fault = "a routine cannot call itself" if chain[-1] in chain[:-1] else f"the limit is {MAX_CALL_DEPTH} deep"
        findings.report(spot, f"calls {' → '.join(chain)}, but {fault}.")
        return
    called = routines[step.routine]
    required = [name for name, wanted in called.inputs.items() if wanted.required]
    _check_names(findings, spot, f'"{called.name}"', "input", step.inputs, called.inputs, required)
    for name, wanted in called.inputs.items():
        if name in step.inputs and (step.inputs[name] is not None or wanted.required):
            kind = "array" if wanted.type == "list" else wanted.type
            _check_type(findings, spot, name, step.inputs[name], [kind])
    for name in reached:
        for tool in called_tools(routines[name]):
            if caller.tools is not None and tool not in caller.tools:
                findings.lack(spot, f'calls "{tool}" through "{name}", but "tools" does not list it.')


def _endless_chain(chain: tuple[str, ...], routines: Mapping[str, Routine], reached: dict[str, int]) -> tuple[str, ...]:
    """A chain of calls from this one on that is a circle or too long. `reached` gets each routine's greatest depth."""
    name = chain[-1]
    if name in chain[:-1] or len(chain) > MAX_CALL_DEPTH + 1:
        return chain
    if name in routines and reached.get(name, 0) < len(chain):
        reached[name] = len(chain)
        for step in walk(routines[name].steps):
            if isinstance(step, CallRoutine) and (found := _endless_chain((*chain, step.routine), routines, reached)):
                return found
    return ()


def _check_arguments(findings: Findings, spot: Spot, step: CallTool, schema: JsonObject) -> None:
    properties = schema.get("properties", {})
    is_open = "properties" not in schema or any(
        schema.get(key) not in (None, False)
        for key in ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")
    )
    known = [*properties, *(step.arguments if is_open else ())]
    _check_names(findings, spot, f'"{step.tool}"', "argument", step.arguments, known, schema.get("required", ()))
    for name, template in step.arguments.items():
        if isinstance(template, str) and "${" in template:
            _check_type(findings, spot, name, template, list(_types(properties.get(name))))
    for error in violations(step.arguments, schema):
        literal = not any("${" in text for text in strings(error.instance))
        structural = error.validator in ("type", "required", "additionalProperties")
        if error.path and (literal or (structural and not isinstance(error.instance, str))):
            where = ".".join(map(str, error.path))
            findings.lack(spot, f'gives "{where}" a wrong value: {error.message[:200]}.', str(error.path[0]))


def _types(schema: Json) -> Iterator[str]:
    """The types that a schema allows, in JSON Schema's words, or "any"."""
    if isinstance(schema, dict) and "type" in schema:
        yield from [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    elif isinstance(schema, dict) and (options := schema.get("anyOf") or schema.get("oneOf")):
        for option in options:
            yield from _types(option)
    else:
        yield "any"


def _check_names(
    findings: Findings,
    spot: Spot,
    callee: str,
    noun: str,
    given: Collection[str],
    known: Collection[str],
    required: Iterable[str],
) -> None:
    hints = ""
    for name in given:
        if name not in known:
            hint = did_you_mean(name, [other for other in (*known, "output") if other not in given])
            findings.report(spot, f'gives "{name}", but {callee} has no such {noun}.{hint}', name)
            hints += hint
    for name in required:
        if name not in given and f'"{name}"' not in hints:
            findings.lack(spot, f'does not give the {noun} "{name}", which {callee} needs.')


def _check_type(findings: Findings, spot: Spot, name: str, template: Json, allowed: list[str]) -> None:
    """Compare what is known of a template's type, before it has a value, with the types allowed."""
    source = sole_expression(template)
    if source is None:
        found = type_of(template)
    elif source.startswith("inputs.") and (wanted := findings.routine.inputs.get(source.removeprefix("inputs."))):
        found = wanted.type
    else:
        return
    kinds = ["list" if kind == "array" else kind for kind in allowed]
    may_be_whole = found == "integer" or (found == "number" and source is not None)
    if found != "any" and {found, "any"}.isdisjoint(kinds) and not (may_be_whole and {"integer", "number"} & {*kinds}):
        needed = " or ".join(map(with_article, kinds))
        findings.lack(spot, f'gives "{name}" {with_article(found)}, but it must be {needed}.', name)


def _check_inputs(findings: Findings) -> None:
    above: list[str] = []
    for name, wanted in findings.routine.inputs.items():
        spot = Spot(f'the input "{name}"', wanted.line)
        if not is_identifier(name):
            findings.report(spot, 'needs a name of ASCII letters, digits and "_" that can follow "inputs.".')
        texts = [wanted.description, wanted.path, wanted.pattern, *wanted.by]
        if findings.check_json(spot, [wanted.default, dict(wanted.choices), *texts]):
            _check_values(findings, spot, wanted)
            _check_pattern(findings, spot, wanted.pattern)
        _check_source(findings, spot, name, wanted)
        findings.check_template(spot, wanted.among, {}, above)
        above.append(name)


def _check_when(findings: Findings, when: When) -> None:
    spot = Spot('"when"', when.line)
    phrases = [*when.requests, *when.mentions, *when.read_back, *when.not_read_back, *when.read_back_only]
    findings.check_json(spot, [*when.examples, *phrases])
    if not all(phrase.strip() for phrase in phrases) or not all(when.after):
        findings.lack(spot, "has an empty entry.")
    for event in when.follows:
        if event not in (USER, CONSENT):
            findings.check_tool(spot, "follows", event.removesuffix(failure_of("")), also=(USER, CONSENT))
    for tool in (*when.before, *(tool for group in when.after for tool in group)):
        findings.check_tool(spot, "names", tool)
    if (when.read_back or when.not_read_back or when.read_back_only) and CONSENT not in when.follows:
        findings.lack(spot, 'says what was read back, which needs "follows: consent".')
    if when.condition:
        findings.check_condition(spot, when.condition, {})
    for pattern in when.requests:
        _check_slots(findings, spot, pattern)


def _check_slots(findings: Findings, spot: Spot, pattern: str) -> None:
    inputs = findings.routine.inputs
    slots = _SLOT.findall(pattern)
    for slot in dict.fromkeys(slots):
        if slot not in inputs:
            hint = did_you_mean(slot, inputs)
            findings.lack(spot, f"has the slot {{{slot}}}, but there is no such input.{hint}", pattern)
        elif inputs[slot].source != "request":
            findings.lack(spot, f'has the slot {{{slot}}}, so that input needs "from: request".', pattern)
        elif slots.count(slot) > 1:
            findings.report(spot, f"has the slot {{{slot}}} twice in one request.", pattern)
    if all(slot in inputs for slot in slots):
        for name, wanted in inputs.items():
            if wanted.source == "request" and wanted.required and name not in slots:
                findings.lack(
                    spot, f"has a request without the slot {{{name}}}, and that input has no default.", pattern
                )


def _check_source(findings: Findings, spot: Spot, name: str, wanted: Input) -> None:
    when = findings.routine.when
    values = (wanted.tools, wanted.path, wanted.by, wanted.pattern, wanted.choices, wanted.among)
    given = [key for key, value in zip((*_IN_CALLS, *_IN_TEXT, "among"), values, strict=True) if value]
    taken, needed = _KEYS[wanted.source]
    for key in given:
        if key not in taken:
            sources = " or ".join(f'"from: {source}"' for source, keys in _KEYS.items() if key in keys[0])
            findings.lack(spot, f'has "{key}", which goes only with {sources}.', key)
    if needed and set(needed).isdisjoint(given):
        keys = " or ".join(f'"{key}"' for key in needed)
        findings.lack(spot, f'has "from: {wanted.source}", which needs {keys}.')
    if wanted.source == "named" and wanted.tools and len(wanted.by) != 1:
        findings.lack(spot, 'has "from: named", which needs one field in "by".')
    elif wanted.by and "by" in taken and wanted.source != "named" and not wanted.among and not wanted.path:
        findings.lack(spot, f'has "by", which needs "{"among" if "among" in taken else "path"}".', "by")
    if wanted.source == "request" and not (when and when.requests):
        findings.lack(spot, f'has "from: request", which needs a slot {{{name}}} in "when.requests".')
    if wanted.source is None and wanted.required and when is not None and not given:
        findings.lack(spot, 'needs "from" or "default", or serving can never start the routine.')
    if wanted.path and not all(wanted.path.split(".")):
        findings.report(spot, "has a path with an empty key.", wanted.path)
    for tool in wanted.tools:
        findings.check_tool(spot, "comes from", tool)


def _check_values(findings: Findings, spot: Spot, wanted: Input) -> None:
    kind = with_article(wanted.type)
    if wanted.default is not None and wanted.required:
        findings.report(spot, "has a default, so it cannot be required.")
    elif wanted.default is not None and not has_type(wanted.default, wanted.type):
        findings.lack(spot, f"is {kind}, but its default is {describe(wanted.default)}.", "default")
    for phrase, value in wanted.choices.items():
        if not phrase.strip():
            findings.lack(spot, "has an empty choice.", "choices")
        elif wanted.type != "list" and not has_type(value, wanted.type):
            findings.lack(spot, f'is {kind}, but the choice "{phrase}" gives {describe(value)}.', phrase)


def _check_pattern(findings: Findings, spot: Spot, pattern: str) -> None:
    try:
        patterns.compiled(pattern)
    except ValueError as error:
        findings.report(spot, f"has a pattern that {error}.", pattern)
