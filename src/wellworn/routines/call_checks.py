"""Checks of a call against the tool or routine that it names."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from wellworn.messages.model import Json, JsonObject
from wellworn.routines.findings import Findings, Spot
from wellworn.routines.interpreter import MAX_CALL_DEPTH
from wellworn.routines.model import CallRoutine, CallTool, Routine, called_tools, walk
from wellworn.routines.schemas import violations
from wellworn.routines.step_reader import KEYWORDS
from wellworn.routines.suggestions import did_you_mean
from wellworn.routines.templates import sole_expression, strings
from wellworn.routines.values import type_of, with_article


def check_tool_call(findings: Findings, spot: Spot, step: CallTool) -> None:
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


def check_routine_call(findings: Findings, spot: Spot, step: CallRoutine) -> None:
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
