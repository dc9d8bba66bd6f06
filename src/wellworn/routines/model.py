"""A routine as data. docs/routines.md describes the YAML that spells it.

A *template* is a JSON value whose strings may hold `${…}` expressions. Templates and conditions stay text here, so
routines compare, hash into digests and print as they were written.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from wellworn.messages.effects import Effect, Effects
from wellworn.messages.model import Json, JsonObject, Tool


@dataclass(frozen=True, kw_only=True)
class Located:
    line: int = field(default=0, compare=False, repr=False)
    """Where it starts in its file, or 0 if it came from none."""


@dataclass(frozen=True)
class CallTool(Located):
    """`<tool>: {<argument>: …, output: …}`, or `call: {tool: …, arguments: …}` with any of the options below."""

    tool: str
    arguments: JsonObject = field(default_factory=dict)
    output: str | None = None
    on_error: "tuple[Step, ...] | None" = None
    """What to do if the call fails, with the failure's text in `error`. Without it the routine fails."""
    timeout: float | None = None
    retries: int | None = None


@dataclass(frozen=True)
class CallRoutine(Located):
    """`call: {routine: …, inputs: …, output: …}`. The output is the other routine's `outputs`."""

    routine: str
    inputs: JsonObject = field(default_factory=dict)
    output: str | None = None


@dataclass(frozen=True)
class Decision(Located):
    condition: str
    if_true: "tuple[Step, ...]" = ()
    if_false: "tuple[Step, ...]" = ()


@dataclass(frozen=True)
class ForEach(Located):
    """`for_each: {var: …, in: …, steps: …}`. `output` receives the list of what `collect` gave in each round."""

    var: str
    items: Json
    steps: "tuple[Step, ...]"
    collect: Json = None
    output: str | None = None


@dataclass(frozen=True)
class SetVar(Located):
    values: JsonObject


@dataclass(frozen=True)
class Say(Located):
    text: str


@dataclass(frozen=True)
class AskUser(Located):
    question: str
    var: str


@dataclass(frozen=True)
class Choose(Located):
    """Take one of `among`, or `several`. The customer is asked only if they have not singled it out."""

    var: str
    among: Json
    question: str
    label: str = ""
    """A template over `item`. It is what the customer sees of an option, and all by which they can name it."""
    several: bool = False
    default: Json = None
    """What is taken if the customer says nothing of it. Null is no default."""
    after: tuple[str, ...] = ()
    """Words, one of which must come just before a value that the customer gives unasked."""


@dataclass(frozen=True)
class Collect(Located):
    """Take a value from the customer's words. They are asked only if they have not said it."""

    var: str
    pattern: str
    """A kind such as `<date>`, or a regular expression."""
    question: str
    default: Json = None
    after: tuple[str, ...] = ()
    means: JsonObject = field(default_factory=dict)
    """What people write, in any letter case, and the value that is taken for it."""


ITEM = "item"
"""The variable that holds an option while its label is made."""


@dataclass(frozen=True)
class Confirm(Located):
    """Read `text` back, and go on only after a yes."""

    text: str


@dataclass(frozen=True)
class Verify(Located):
    condition: str
    message: str = ""


@dataclass(frozen=True)
class AskModel(Located):
    question: str
    schema: JsonObject
    var: str


@dataclass(frozen=True)
class HandOver(Located):
    reason: str = ""


Step: TypeAlias = (
    CallTool
    | CallRoutine
    | Decision
    | ForEach
    | SetVar
    | Say
    | AskUser
    | Choose
    | Collect
    | Confirm
    | Verify
    | AskModel
    | HandOver
)

InputType: TypeAlias = Literal["string", "number", "integer", "boolean", "list", "object", "any"]
InputOrigin: TypeAlias = Literal[
    "user",
    "message",
    "request",
    "read_back",
    "prompt",
    "result",
    "results",
    "records",
    "named",
    "arguments",
    "calls",
    "error",
]


@dataclass(frozen=True)
class Input(Located):
    """A value that the routine is given. `source` (`from` in YAML) and the keys after it say how serving finds it.

    `user`, `prompt`: a match of `pattern`, or one of `choices`, in the user's words or the system prompt. An input of
    type `list` takes every match; any other needs exactly one, or a guard to choose.
    `message`: the same, in the user's last message alone.
    `request`: the slot of this name in the pattern of `when.requests` that matched, limited by `pattern` or `choices`.
    `read_back`: the match of `pattern`, or the one of `choices` or of `among`, that the agent's last reply names.
    `result`, `arguments`: what the latest successful call to one of `tools` returned or was given, narrowed by `path`.
    `results`: the same for every successful call to one of `tools`, as one list.
    `records`: the same, but each as the latest write to it left it, and without those whose state is not known.
    `named`: the record of `tools` that the agent last named by the field `by`, or as a list all that it has named.
    `calls`: the successful calls to `tools` since anyone last spoke, each with its `tool`, `sent` and `result`.
    `error`: the text with which a call to one of `tools` has just failed.
    """

    type: InputType = "string"
    description: str = ""
    required: bool = True
    """False when the YAML gives a `default`."""
    default: Json = None
    source: InputOrigin | None = None
    tools: tuple[str, ...] = ()
    """`tool` in YAML: one name or a list."""
    path: str = ""
    """Keys joined by dots, where `*` stands for every element of a list or value of a map."""
    pattern: str = ""
    """A regular expression."""
    choices: Mapping[str, Json] = field(default_factory=dict)
    """Phrase → value. In YAML a list stands for phrases that are their own values."""
    among: str = ""
    """A template over the inputs above this one that gives the list of allowed values or records."""
    by: tuple[str, ...] = ()
    """The fields by which a text may name a record: one of `among`, or one on `path` that the user must speak of.

    For a path that ends in the values of a map, `key` stands for their keys.
    """


USER = "user"
CONSENT = "consent"


def failure_of(tool: str) -> str:
    """How `when.follows` names a failed call."""
    return f"{tool} failed"


@dataclass(frozen=True)
class When(Located):
    """The situation in which serving may start a routine. All that is given must hold."""

    examples: tuple[str, ...] = ()
    """Requests of the kind that it handles. They are for the reader, and authorise nothing."""
    requests: tuple[str, ...] = ()
    """Patterns with `{input}` slots, one of which must account for a whole message of the user."""
    mentions: tuple[str, ...] = ()
    """Phrases, one of which a message of the user must hold."""
    follows: tuple[str, ...] = ()
    """What came just before this turn: any one of `user`, `consent` (a plain yes), `<tool>` and `<tool> failed`."""
    read_back: tuple[str, ...] = ()
    """With `follows: consent`: words that the reply which was agreed to must all hold. The first is the deed."""
    not_read_back: tuple[str, ...] = ()
    """With `follows: consent`: words that it must not hold."""
    read_back_only: tuple[str, ...] = ()
    """With `read_back`: all other words that the reply may hold.

    Figures, words of assent and the values in results are always allowed. If none are given, any word is.
    """
    after: tuple[tuple[str, ...], ...] = ()
    """Tools that have succeeded earlier. An entry that is a list in YAML is met by any one of its tools."""
    before: tuple[str, ...] = ()
    """Tools that have not succeeded yet."""
    condition: str = ""
    """A condition over the inputs."""
    guarded: bool = False
    """Whether each turn also needs the consent of a learned guard. Without its guards, it is then never served."""


@dataclass(frozen=True)
class Routine(Located):
    name: str
    steps: tuple[Step, ...]
    description: str = ""
    when: When | None = None
    """None for a routine that is only run, never served."""
    tools: Mapping[str, Effect | None] | None = None
    """All that it may call: in YAML a list, or a map to `read` or `write`. None allows those that its steps name."""
    inputs: Mapping[str, Input] = field(default_factory=dict)
    outputs: JsonObject = field(default_factory=dict)

    @cached_property
    def every_step(self) -> tuple[Step, ...]:
        return tuple(walk(self.steps))


def walk(steps: Sequence[Step]) -> Iterator[Step]:
    """Every step, nested ones included, in the order of the file."""
    for step in steps:
        yield step
        match step:
            case Decision():
                yield from walk(step.if_true + step.if_false)
            case ForEach():
                yield from walk(step.steps)
            case CallTool():
                yield from walk(step.on_error or ())


def called_tools(routine: Routine) -> list[str]:
    """The tools that the routine's own steps name, each once."""
    return list(dict.fromkeys(step.tool for step in routine.every_step if isinstance(step, CallTool)))


def may_write(routine: Routine, effects: Effects) -> bool:
    """A tool that only sometimes reads counts as a read where the routine says so, and is held to that."""
    declared = routine.tools or {}
    calls_another = any(isinstance(step, CallRoutine) for step in walk(routine.steps)) and routine.tools is None
    return calls_another or any(
        declared.get(name) != "read"
        if name in effects.reads_when
        else effects.of(Tool(name), None, declared.get(name)) == "write"
        for name in {*called_tools(routine), *declared}
    )
