"""A conversation in Wellworn's own history format, which is what every import becomes and what the store keeps."""

from dataclasses import dataclass, field

from wellworn.errors import HistoryError
from wellworn.messages.model import Assistant, Conversation, Json, JsonObject
from wellworn.providers.chat_messages import read_messages, read_tools, write_message, write_tool
from wellworn.providers.fields import WireError

_FIELDS = ("id", "group", "success", "model", "tools", "messages")
_LONGEST_LABEL = 1000
"""Bytes. An id and a group share an index entry, and PostgreSQL's hold about 2,700."""
_OUTCOMES = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


@dataclass(frozen=True, slots=True)
class HistoryRecord:
    """Messages and tools stay as they were given, so that an export loses nothing that Wellworn has no use for."""

    messages: list[JsonObject]
    tools: list[JsonObject] | None = None
    id: str | None = None
    group: str | None = None
    success: bool | None = None
    model: str | None = None
    extra: JsonObject = field(default_factory=dict)
    calls: tuple[str, ...] = ()
    """The tool of each call. Known only on the way into the store."""
    time: float = field(default=0.0, compare=False)
    """When it took place, in seconds since 1970, or 0. Known only on the way into the store."""

    def to_json(self) -> JsonObject:
        return {name: value for name in _FIELDS if (value := getattr(self, name)) is not None} | self.extra


def read_record(data: JsonObject) -> HistoryRecord:
    """Check one line of a history. A `HistoryError` says what is wrong with it."""
    if not data.get("messages"):
        raise HistoryError('has no "messages"')
    try:
        messages = read_messages(data["messages"])
        read_tools(data.get("tools"))
    except WireError as error:
        raise HistoryError(str(error)) from error
    return HistoryRecord(
        messages=data["messages"],
        tools=data.get("tools"),
        id=_label(data, "id"),
        group=_label(data, "group"),
        success=_outcome(data.get("success")),
        model=_label(data, "model"),
        extra={name: value for name, value in data.items() if name not in _FIELDS},
        calls=tuple(call.name for turn in messages if isinstance(turn, Assistant) for call in turn.calls),
    )


def record_of(conversation: Conversation) -> HistoryRecord:
    """The record of a conversation, checked as a file's would be, so that all that is stored can be read back."""
    data = HistoryRecord(
        messages=[write_message(message) for message in conversation.messages],
        tools=[write_tool(tool) for tool in conversation.tools] or None,
        id=conversation.id,
        group=conversation.group,
        success=conversation.success,
        model=conversation.model,
        extra={"folder": conversation.folder} if conversation.folder else {},
    ).to_json()
    try:
        return read_record(data)
    except HistoryError as error:
        raise HistoryError(f"conversation {conversation.id or 'without an id'}: {error}") from error


def _label(data: JsonObject, name: str) -> str | None:
    value = data.get(name)
    if isinstance(value, float) and value.is_integer():  # a data frame turns whole numbers beside a gap into these
        value = int(value)
    if value is None or value == "":
        return None
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise HistoryError(f'"{name}" must be text or a whole number')
    if name != "model" and len(str(value).encode(errors="backslashreplace")) > _LONGEST_LABEL:
        raise HistoryError(f'"{name}" may have at most {_LONGEST_LABEL:,} bytes')
    return str(value)


def _outcome(value: Json) -> bool | None:
    if value is None or value == "":
        return None
    if (outcome := _OUTCOMES.get(str(value).lower())) is None:
        raise HistoryError('"success" must be true, false or null')
    return outcome
