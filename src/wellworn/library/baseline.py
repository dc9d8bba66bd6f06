"""The tools and the prompt that a routine was learned with, against which a later request is held."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from wellworn.library.prompts import Form, Part, fits, later_instructions, learn_forms, prompt_of, usual_instructions
from wellworn.library.tool_facets import ARGUMENTS, facets_of
from wellworn.messages.model import Assistant, Conversation, Tool

SAMPLE = 300
"""How many of the latest conversations are searched for those that bear on a routine."""

_LATEST = 50
_MOST_VARIANTS = 3
"""A facet with more values than this is made for each request, as a list of the user's own choices is."""
_NEW_NORMAL = 20
"""With fewer conversations that show a change, learning again does not accept it as the way things are."""


@dataclass(frozen=True, slots=True)
class Change:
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

    def change_in(self, request: Conversation) -> Change | None:
        return self.changed_tool(request.tools) or self.changed_prompt(request)

    def changed_tool(self, offered: Sequence[Tool]) -> Change | None:
        """A tool that is not on offer has not changed: many agents offer each tool only at some steps."""
        for tool in offered:
            if known := self.tools.get(tool.name):
                for facet, digest in facets_of(tool).items():
                    if digest not in known.get(facet, (digest,)):
                        return Change("tool", f"the tool {tool.name} has changed ({facet})")
        return None

    def changed_prompt(self, request: Conversation) -> Change | None:
        return None if fits(self.forms, prompt_of(request.messages)) else Change("prompt", "the prompt has changed")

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
                tuple(tuple(Part(*part) for part in form) for form in some)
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
