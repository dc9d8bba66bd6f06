"""Checks of steps, which follow the variables through every branch."""

import math
from collections.abc import Sequence
from typing import assert_never

from wellworn.language.kinds import kind_named
from wellworn.language.values import KINDS
from wellworn.routines import model
from wellworn.routines.call_checks import check_routine_call, check_tool_call
from wellworn.routines.expressions import is_identifier, is_variable_name
from wellworn.routines.findings import Findings, Spot, Variables
from wellworn.routines.model import Step
from wellworn.routines.schemas import schema_fault
from wellworn.routines.situation_checks import check_pattern
from wellworn.routines.templates import sole_expression

MAX_STEP_DEPTH = 12


def check_steps(findings: Findings) -> Variables:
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
        if place.count(".") > 2 * MAX_STEP_DEPTH:
            findings.report(spot, f"is nested more than {MAX_STEP_DEPTH} deep.")
            break
        goes_on &= _step(findings, step, spot, place, variables)
    return goes_on


def _step(findings: Findings, step: Step, spot: Spot, place: str, variables: Variables) -> bool:
    match step:
        case model.CallTool():
            _call_tool(findings, step, spot, place, variables)
        case model.CallRoutine():
            findings.check_template(spot, step.inputs, variables)
            check_routine_call(findings, spot, step)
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
    check_tool_call(findings, spot, step)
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
        if kind not in KINDS:
            known = ", ".join(f"<{one}>" for one in KINDS)
            findings.report(spot, f"cannot collect {step.pattern}. The kinds are {known}.", step.pattern)
    elif not step.pattern:
        findings.lack(spot, "has no pattern.")
    elif findings.check_json(spot, step.pattern):
        check_pattern(findings, spot, step.pattern)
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
