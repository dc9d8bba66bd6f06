"""The tools and the prompt that a routine was learned with, against which a later request is held."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Literal, Self

from wellworn.library.prompts import (
    Form,
    PromptPart,
    fits,
    later_instructions,
    learn_forms,
    prompt_of,
    usual_instructions,
    without_dates,
)
from wellworn.messages.model import Assistant, Conversation, Json, JsonObject, Tool

SAMPLE = 300
"""How many of the latest conversations are searched for those that bear on a routine."""

_LATEST = 50
_MOST_VARIANTS = 3
"""A facet with more values than this is made for each request, as a list of the user's own choices is."""
_NEW_NORMAL = 20
"""With fewer conversations that show a change, learning again does not accept it as the way things are."""

ARGUMENTS = "arguments"
"""The facet for the names and types of the arguments, and which are required."""

_DEEPEST = 8
_MOST_NODES = 2000
# Some APIs have no place for these, so they are compared only where both sides have them.
_DETAILS = ("enum", "default", "pattern", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")


@dataclass(frozen=True, slots=True)
class BaselineChange:
    cause: Literal["tool", "prompt"]
    reason: str


@dataclass(frozen=True, slots=True)
class Baseline:
    tools: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    """Tool → facet → the hashes that it had."""
    forms: tuple[Form, ...] = ()
    later: tuple[Form, ...] = ()
    """The instructions that come after the opening prompt as a matter of course."""

    def is_instructed_anew(self, request: Conversation) -> bool:
        """Such an instruction holds for one conversation, so it is no change that could suspend the routine."""
        return not all(self.later and fits(self.later, one) for one in later_instructions(request.messages))

    def change_in(self, request: Conversation) -> BaselineChange | None:
        return self.changed_tool(request.tools) or self.changed_prompt(request)

    def changed_tool(self, offered: Sequence[Tool]) -> BaselineChange | None:
        """A tool that is not on offer has not changed: many agents offer each tool only at some steps."""
        for tool in offered:
            if known := self.tools.get(tool.name):
                for facet, digest in facets_of(tool).items():
                    if digest not in known.get(facet, (digest,)):
                        return BaselineChange("tool", f"the tool {tool.name} has changed ({facet})")
        return None

    def changed_prompt(self, request: Conversation) -> BaselineChange | None:
        return (
            None
            if fits(self.forms, prompt_of(request.messages))
            else BaselineChange("prompt", "the prompt has changed")
        )

    def dump(self) -> str:
        return json.dumps(
            {"tools": self.tools, "forms": self.forms, "later": self.later}, sort_keys=True, separators=(",", ":")
        )

    @classmethod
    def load(cls, text: str | None) -> Self:
        """One that cannot be read gives nothing to compare with."""
        try:
            data = json.loads(text or "")
            forms, later = (
                tuple(tuple(PromptPart(*part) for part in form) for form in some)
                for some in (data["forms"], data.get("later", ()))
            )
            return cls(dict(data["tools"]), forms, later)
        except (LookupError, TypeError, ValueError):
            return cls()


class Survey:
    """Recent conversations, from which the baselines of many routines are drawn."""

    def __init__(self, conversations: Sequence[Conversation]) -> None:
        self._conversations = conversations
        self._forms: dict[tuple[str, ...], tuple[Form, ...]] = {}
        self._later: dict[tuple[int, ...], tuple[Form, ...]] = {}
        self._facets: dict[str, dict[str, str]] = {}

    def baseline(self, tools: Collection[str], before: Baseline | None = None) -> Baseline:
        """For a routine that calls `tools`. `before` is that of the version in service, if there is one."""
        bearing = [one for one in self._conversations if _names(one).issuperset(tools)] or self._conversations
        latest = bearing[-_LATEST:]
        later = self._instructions(latest)
        if before is None or not 0 < sum(before.change_in(one) is not None for one in latest) < _NEW_NORMAL:
            found = Baseline(self._tools(tools, latest), self._prompts(latest), later)
            return Baseline({**before.tools, **found.tools}, found.forms or before.forms, later) if before else found
        return Baseline({**self._tools(tools, latest), **before.tools}, before.forms or self._prompts(latest), later)

    def _instructions(self, conversations: Sequence[Conversation]) -> tuple[Form, ...]:
        if (key := tuple(map(id, conversations))) not in self._later:
            self._later[key] = usual_instructions([one.messages for one in conversations])
        return self._later[key]

    def _prompts(self, conversations: Sequence[Conversation]) -> tuple[Form, ...]:
        prompts = tuple(prompt_of(one.messages) for one in conversations)
        if prompts not in self._forms:
            self._forms[prompts] = learn_forms(prompts)
        return self._forms[prompts]

    def _tools(self, names: Collection[str], conversations: Sequence[Conversation]) -> dict[str, dict[str, list[str]]]:
        seen: dict[str, dict[str, set[str]]] = {}
        for tool in (tool for one in conversations for tool in one.tools if tool.name in names):
            if (key := repr(tool)) not in self._facets:
                self._facets[key] = facets_of(tool)
            for facet, digest in self._facets[key].items():
                if facet != ARGUMENTS or tool.parameters:  # In a history, no schema means that it was not logged.
                    seen.setdefault(tool.name, {}).setdefault(facet, set()).add(digest)
        return {
            name: {facet: sorted(digests) for facet, digests in facets.items() if len(digests) <= _MOST_VARIANTS}
            for name, facets in seen.items()
        }


def _names(conversation: Conversation) -> set[str]:
    turns = (one for one in conversation.messages if isinstance(one, Assistant))
    return {tool.name for tool in conversation.tools} or {call.name for turn in turns for call in turn.calls}


def facets_of(tool: Tool) -> dict[str, str]:
    """A hash for each thing that can change by itself."""
    reader = _Reader(tool.parameters)
    shape = reader.shape({"type": "object"} | tool.parameters, "", 0)[0]
    found = {ARGUMENTS: shape, "description": _wording(tool.description)} | reader.details
    return {name: _hash(value) for name, value in found.items() if value != ""}


class _Reader:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._nodes = 0
        self.details: JsonObject = {}

    def shape(self, schema: Json, path: str, depth: int) -> tuple[Json, bool]:
        """The schema's structure, and whether it allows null."""
        kinds = self._alternatives(schema, 0) if depth < _DEEPEST else []
        shapes = []
        for kind in kinds:
            if kind["type"] == "null":
                continue
            self._note(kind, path)
            fields, required = kind.get("properties"), kind.get("required")
            inner = {}
            for name in sorted(fields) if isinstance(fields, dict) else ():
                shape, nullable = self.shape(kind["properties"][name], f"{path}.{name}", depth + 1)
                # OpenAI's strict mode writes an optional argument as one that is required and may be null.
                inner[name] = [shape, isinstance(required, list) and name in required and not nullable]
            items = self.shape(kind["items"], f"{path}[]", depth + 1)[0] if kind.get("items") else None
            shapes.append(json.dumps([kind["type"], inner, items and _hash(items)]))
        return sorted(set(map(_hash, shapes))), any(kind["type"] == "null" or kind.get("nullable") for kind in kinds)

    def _alternatives(self, schema: Json, hops: int) -> list[JsonObject]:
        """Schemas of one type each, without references."""
        self._nodes += 1
        if not isinstance(schema, dict) or hops > _DEEPEST or self._nodes > _MOST_NODES:
            return []
        if isinstance(reference := schema.get("$ref"), str):
            return self._alternatives(self._resolve(reference) | _without(schema, "$ref"), hops + 1)
        for key in ("anyOf", "oneOf", "allOf", "any_of"):
            if isinstance(options := schema.get(key), list):
                whole = [_without(schema, key) | one for one in options if isinstance(one, dict)]
                return [kind for one in whole for kind in self._alternatives(one, hops + 1)]
        types = schema.get("type") or ("object" if "properties" in schema else "string" if "enum" in schema else "")
        return [schema | {"type": str(one).lower()} for one in (types if isinstance(types, list) else [types])]

    def _resolve(self, reference: str) -> JsonObject:
        target: Json = self._root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        return target if isinstance(target, dict) else {}

    def _note(self, kind: JsonObject, path: str) -> None:
        if path and isinstance(description := kind.get("description"), str):
            self.details[f"description of {path[1:]}"] = _wording(description)
        given = kind | ({"enum": [kind["const"]]} if "const" in kind else {})
        for key in _DETAILS:
            if (value := given.get(key)) is not None:
                values = value if key == "enum" and isinstance(value, list) else [value]
                self.details[f"{key} of {path[1:]}"] = sorted(_spelled(one) for one in values if one is not None)


def _without(schema: JsonObject, key: str) -> JsonObject:
    return {name: value for name, value in schema.items() if name != key}


def _spelled(value: Json) -> str:
    """Gemini writes numbers in a schema as text, or with a decimal point."""
    return (value if isinstance(value, str) else json.dumps(value, sort_keys=True)).removesuffix(".0")


def _wording(text: str) -> str:
    return " ".join(without_dates(text).split()).rstrip(".")


def _hash(value: Json) -> str:
    return blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()
