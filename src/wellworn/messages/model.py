"""A conversation, as every provider's API can be read into it."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

Json: TypeAlias = Any
"""What `json.loads` returns. Tool results have no schema, so a closer type would only be cast away."""

JsonObject: TypeAlias = dict[str, Json]


@dataclass(frozen=True, slots=True)
class Tool:
    """A function that the application offers to the model."""

    name: str
    description: str = ""
    parameters: JsonObject = field(default_factory=dict)
    """JSON Schema of the arguments. Empty when it is not known."""
    read_only: bool | None = None
    """The tool's own word (MCP's `readOnlyHint`), if it gave one."""


@dataclass(frozen=True, slots=True)
class Call:
    """A request for one tool."""

    id: str
    name: str
    arguments: JsonObject
    malformed: str | None = None
    """The arguments as the model wrote them, when that was not a JSON object. `arguments` is then empty."""


@dataclass(frozen=True, slots=True)
class System:
    """Instructions from the application."""

    text: str


@dataclass(frozen=True, slots=True)
class User:
    """What the user said."""

    text: str
    media: bool = False
    """Whether there was also an image, a sound or a file, which no routine can read."""


@dataclass(frozen=True, slots=True)
class Assistant:
    """One turn: a reply, calls, or both."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    served: bool = False
    """Whether a routine wrote this turn. Such a turn is no evidence of what the agent does."""


@dataclass(frozen=True, slots=True)
class Result:
    """What a tool returned."""

    call_id: str
    text: str
    error: bool = False
    """Whether the API marked it as an error. Most failures are only worded as such."""
    media: bool = False


Message: TypeAlias = System | User | Assistant | Result


@dataclass(frozen=True, slots=True)
class Conversation:
    """Messages in order, with what is known about them."""

    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    id: str | None = None
    group: str | None = None
    """The user. Proof never learns from and tests on the same group."""
    success: bool | None = None
    model: str | None = None
    folder: str | None = field(default=None, compare=False)
    """Where a coding agent worked, if its log says."""


@dataclass(frozen=True, slots=True)
class Limits:
    """What a request allows of its answer."""

    text: bool = True
    """False when a tool call is required, or a reply would have to be JSON."""
    tools: frozenset[str] | None = None
    """The tools that may be called now: empty for none, None for all that are on offer."""
    parallel: bool = True
