"""Routines that look things up."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from wellworn.history.scrubbing import secret_values
from wellworn.language.secrets import is_secret_name
from wellworn.language.words import stem
from wellworn.learning.bindings import Binding, bindings_of
from wellworn.learning.drafts import Draft, access, identifier, listed, spaced, subject_of
from wellworn.learning.order import always_after, never_after
from wellworn.learning.origins import USER, Origin, PastCall, as_said
from wellworn.learning.shapes import Sample, labelled_shape, shape_of
from wellworn.messages.model import JsonObject
from wellworn.messages.results import follow, spelled
from wellworn.routines.guards import Guarded
from wellworn.routines.model import CallTool, ForEach, Input, Routine, Step, When
from wellworn.routines.templates import escape

_MOSTLY = 0.85
_LONG_LIST = 20


def read_drafts(uses: Sequence[PastCall]) -> list[Draft]:
    """A routine for each way in which the agent reads, with those that always follow each other joined."""
    by_tool: dict[str, list[PastCall]] = defaultdict(list)
    for use in uses:
        by_tool[use.tool].append(use)
    bindings = [binding for tool in sorted(by_tool) for binding in bindings_of(tool, by_tool[tool])]
    on_request = {binding.tool for binding in bindings if USER in dict(binding.origins).values()}
    lookups = [lookup for binding in bindings if (lookup := _lookup(binding, on_request))]
    for lookup in list(lookups):
        leader = next((one for one in lookups if _leads_to(one, lookup, by_tool)), None)
        if leader is not None:
            leader.extend(lookup)
            lookups.remove(lookup)
    drafts: list[Draft] = []
    for lookup in lookups:
        rivals = sum(other.binding.tool == lookup.binding.tool for other in lookups) > 1
        drafts.append(lookup.draft([draft.name for draft in drafts], with_source=rivals))
    return drafts


@dataclass(eq=False)
class _Lookup:
    """One binding as inputs and a step, and the steps that were joined to it."""

    binding: Binding
    inputs: dict[str, Input] = field(default_factory=dict)
    arguments: JsonObject = field(default_factory=dict)
    loop: tuple[str, str] | None = None
    """The loop's variable, and the input that it runs over."""
    when: When = field(default_factory=When)
    sequel: "_Lookup | None" = None

    def add(self, name: str, wanted: Input) -> str:
        """Declare an input, and return the expression for it or for its current element."""
        if wanted.type != "list":
            name = identifier([name], self.inputs)
            self.inputs[name] = wanted
            return f"inputs.{name}"
        self.loop = (identifier([name]), identifier([name if name.endswith("s") else f"{name}s"], self.inputs))
        self.inputs[self.loop[1]] = wanted
        return self.loop[0]

    def step(self) -> Step:
        call = CallTool(self.binding.tool, self.arguments)
        return ForEach(self.loop[0], f"${{inputs.{self.loop[1]}}}", (call,)) if self.loop else call

    def extend(self, sequel: "_Lookup") -> None:
        self.sequel = sequel

    def _steps(self) -> tuple[Step, ...]:
        if self.sequel is None:
            return (self.step(),)
        output = identifier(subject_of(self.binding.tool), self.sequel.loop or ())
        (wanted,) = self.sequel.inputs.values()
        items = access(output, wanted.path.split(".")[:-1])
        second = self.sequel.step()
        assert isinstance(second, ForEach)
        return CallTool(self.binding.tool, self.arguments, output), replace(second, items=f"${{{items}}}")

    def draft(self, taken: Sequence[str], *, with_source: bool) -> Draft:
        tools = [self.binding.tool, *([self.sequel.binding.tool] if self.sequel else [])]
        sources = sorted({tool for wanted in self.inputs.values() for tool in wanted.tools})
        first, last = subject_of(tools[0]), subject_of(tools[-1])
        name = ["look", "up", *first]
        if self.sequel:
            name += ["in", "detail"] if {*map(stem, last)} <= {*map(stem, first)} else ["and", *last]
        if with_source:
            name += [
                *self._settings.values(),
                *(["from", *subject_of(sources[0])] if sources else ["by", *self.inputs]),
            ]
        elif identifier(name) in taken:
            name += ["by", *self.arguments]
        description = self._description()
        if self.sequel:
            description += f" Then call {tools[1]} for each {spaced(next(iter(self.sequel.arguments)))} that it lists."
        routine = Routine(
            identifier(name, taken), self._steps(), description, self.when, dict.fromkeys(tools, "read"), self.inputs
        )
        moments = list(dict.fromkeys(use.moment for use in self.binding.uses))
        return Draft(Guarded(routine), "read", self.binding.job, moments)

    @property
    def _settings(self) -> dict[str, str]:
        """The arguments that are always the same."""
        return {name: origin.constant for name, origin in self.binding.origins if origin.source == "constant"}

    def _description(self) -> str:
        by_source: dict[str, list[str]] = defaultdict(list)
        for name, origin in self.binding.origins:
            tools = listed(self.binding.tools_of(origin), "or")
            phrases = {
                "user": "the user gave",
                "prompt": "the system prompt states",
                "result": f"{tools} returned",
                "arguments": f"{tools} was given",
            }
            if origin.source in phrases:
                by_source[phrases[origin.source]].append(spaced(name))
        article = "each" if self.loop else "the"
        parts = [f"{article} {listed(names)} that {phrase}" for phrase, names in by_source.items()]
        parts[:0] = [f"{spaced(name)} {value}" for name, value in self._settings.items() if len(value) < 40]
        named = ", where the user spoke of it" if any(wanted.by for wanted in self.inputs.values()) else ""
        return f"Call {self.binding.tool}" + (f" with {listed(parts)}{named}." if parts else ".")


def _lookup(binding: Binding, on_request: set[str]) -> _Lookup | None:
    lookup = _Lookup(binding)
    varying = [origin for _, origin in binding.origins if origin.source != "constant"]
    element = ""
    for name, origin in binding.origins:
        if origin.source == "constant":
            value = json.loads(origin.constant)
            if "${" in origin.constant and not isinstance(value, str):
                return None
            lookup.arguments[name] = escape(value) if isinstance(value, str) else value
        elif origin.source in ("user", "prompt"):
            if not _add_spoken(lookup, name, origin, several=len(varying) == 1):
                return None
        elif len(varying) > 1 and origin.loop:
            records = Input("list", source="results", tools=binding.tools_of(origin), path=".".join(origin.loop))
            element = element or lookup.add("record", records)
            lookup.arguments[name] = f"${{{access(element, origin.path[len(origin.loop) :])}}}"
        else:
            wanted = _from_call(binding, name, origin, several=len(varying) == 1)
            lookup.arguments[name] = f"${{{lookup.add(name, wanted)}}}"
    moments = [use.moment for use in binding.uses]
    implied = {tool for wanted in lookup.inputs.values() for tool in wanted.tools}
    before = never_after(moments, on_request) if USER in varying else ()
    # A tool that is asked once in a conversation identifies someone, and must not be asked for a second person.
    before = tuple(sorted({*(before if binding.tool in before else ()), *binding.until}))
    lookup.when = When(after=always_after(moments, implied), before=before, guarded=True)
    return lookup


def _add_spoken(lookup: _Lookup, name: str, origin: Origin, *, several: bool) -> bool:
    uses = lookup.binding.uses
    samples = [
        Sample(use.group, use.value(name), as_said(text, use.moment.situation) or text)
        for use in [use for use in uses if not use.exchange.failed] or uses
        for text in [spelled(use.value(name))]
    ]
    prompts = ["\n".join(use.moment.situation.prompt) for use in uses]
    if origin != USER and (is_secret_name(name) or spelled(uses[0].value(name)) in secret_values(prompts[0])):
        shape = labelled_shape([(prompt, spelled(use.value(name))) for prompt, use in zip(prompts, uses, strict=True)])
    else:
        shape = shape_of(samples, "user" if origin == USER else "prompt")
    if shape is None:
        return False
    requests = Counter((use.moment.episode, use.moment.situation.last_request_at) for use in uses)
    many = several and shape.input.type == "string" and sum(n > 1 for n in requests.values()) > 0.1 * len(requests)
    lookup.arguments[name] = shape.template(
        lookup.add(name, replace(shape.input, type="list") if many else shape.input)
    )
    return True


def _from_call(binding: Binding, name: str, origin: Origin, *, several: bool) -> Input:
    tools, path = binding.tools_of(origin), ".".join(origin.path)
    scalar = Input("string" if all(isinstance(use.value(name), str) for use in binding.uses) else "any")
    if origin.source == "arguments":
        return replace(scalar, source="arguments", tools=tools, path=path)
    latest = sum(
        use.value(name) in follow(done[-1].value, path)
        for use in binding.uses
        for tool in tools
        if (done := use.moment.situation.succeeded.get(tool))
    )
    from_latest = latest >= 0.95 * len(binding.uses)
    if not several or (from_latest and not origin.loop):
        return replace(scalar, source="result", tools=tools, path=path)
    by = _named_by(binding.uses, name, origin) if origin.loop else ()
    return Input("list", source="result" if from_latest else "results", tools=tools, path=path, by=by)


def _named_by(uses: Sequence[PastCall], name: str, origin: Origin) -> tuple[str, ...]:
    """The field by which the user had nearly always spoken of the element that the agent then picked."""
    counts: Counter[str] = Counter()
    longest = 0
    for use in uses:
        situation = use.moment.situation
        places = [place for _, place in situation.places_of(spelled(use.value(name))) if place.path == origin.path]
        longest = max([longest, *(len(place.peers) for place in places)])
        names = [
            pair
            for place in places
            for pair in ([("key", place.label)] if origin.path[-1] == "*" else place.records[-1].items())
        ]
        counts.update(sorted({key for key, text in names if isinstance(text, str) and situation.speaks_of(text)}))
    # A long list is not worth going through without such a filter.
    enough = 0.5 if longest > _LONG_LIST else _MOSTLY
    return tuple(key for key, count in counts.most_common(1) if count >= enough * len(uses))


def _leads_to(leader: _Lookup, sequel: _Lookup, uses: dict[str, list[PastCall]]) -> bool:
    """Whether `sequel` only runs over a list that `leader` fetches, so that the two are one job."""
    tool = leader.binding.tool
    if leader.loop or leader.sequel or leader.when.before or sequel.sequel or len(sequel.inputs) != 1:
        return False
    (wanted,) = sequel.inputs.values()
    return (
        (wanted.source, wanted.tools, wanted.by) == ("result", (tool,), ())
        and wanted.path.endswith("*")
        and wanted.path.count("*") == 1
        and len(leader.binding.uses) >= _MOSTLY * len(uses[tool])
        and all(
            set(need) >= {one for given in leader.inputs.values() for one in given.tools} for need in sequel.when.after
        )
        and any(given.tools for given in leader.inputs.values())
    )
