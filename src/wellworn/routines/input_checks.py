"""Checks of `inputs` and `when`."""

import re

from wellworn.errors import did_you_mean
from wellworn.routines import patterns
from wellworn.routines.expressions import is_identifier
from wellworn.routines.findings import Findings, Spot
from wellworn.routines.model import CONSENT, USER, Input, When, failure_of
from wellworn.routines.values import describe, has_type, with_article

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


def check_inputs(findings: Findings) -> None:
    above: list[str] = []
    for name, wanted in findings.routine.inputs.items():
        spot = Spot(f'the input "{name}"', wanted.line)
        if not is_identifier(name):
            findings.report(spot, 'needs a name of ASCII letters, digits and "_" that can follow "inputs.".')
        texts = [wanted.description, wanted.path, wanted.pattern, *wanted.by]
        if findings.check_json(spot, [wanted.default, dict(wanted.choices), *texts]):
            _check_values(findings, spot, wanted)
            check_pattern(findings, spot, wanted.pattern)
        _check_source(findings, spot, name, wanted)
        findings.check_template(spot, wanted.among, {}, above)
        above.append(name)


def check_when(findings: Findings, when: When) -> None:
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


def check_pattern(findings: Findings, spot: Spot, pattern: str) -> None:
    try:
        patterns.compiled(pattern)
    except ValueError as error:
        findings.report(spot, f"has a pattern that {error}.", pattern)
