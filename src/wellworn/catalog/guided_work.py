"""Guided work as history: the changes that a release carried, and the release, as one conversation.

Browsing is left out, since it changes nothing and a routine has no need of it. The conversations are kept under an
agent name of their own, apart from the model traffic that serving learns from and watches.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wellworn.catalog.changes import FileChange
from wellworn.catalog.offers import BROWSE, EDIT, READ, RELEASE
from wellworn.catalog.releases import Release
from wellworn.messages.model import Assistant, Call, Conversation, JsonObject, Message, Result, User


@dataclass(frozen=True, slots=True)
class Deed:
    """One change, as a conversation tells of it."""

    tool: str
    arguments: JsonObject
    seen: str
    """For an edit, the lines that it was made in."""


@dataclass(frozen=True, slots=True)
class Trail:
    deeds: tuple[Deed, ...]
    target: str
    success: bool

    @property
    def shape(self) -> tuple[object, ...]:
        """What two trails share if they are the same job."""
        return (self.target, *((deed.tool, deed.arguments["id"], *sorted(deed.arguments)) for deed in self.deeds))


def historian(agent: str) -> str:
    return f"{agent}.catalog"


def conversation_of(changes: Sequence[FileChange], release: Release) -> Conversation:
    messages: list[Message] = [User(f"Change {', '.join(one.id for one in release.files)} at {release.target}.")]
    for tool, arguments, result in (*_calls(changes), (RELEASE, {"id": release.target}, {"status": release.status})):
        call = Call(f"call_{len(messages)}", tool, arguments)
        messages += [Assistant(calls=(call,)), Result(call.id, json.dumps(result))]
    messages.append(Assistant(release.reason))
    return Conversation(tuple(messages), id=f"release-{release.number}", success=release.status == "verified")


def trail_of(conversation: Conversation) -> Trail | None:
    """None for a conversation that something else has put here."""
    calls = [call for turn in conversation.messages if isinstance(turn, Assistant) for call in turn.calls]
    results = {one.call_id: one.text for one in conversation.messages if isinstance(one, Result)}
    deeds, seen = [], ""
    try:
        for call in calls[:-1]:
            if call.name == READ:
                seen = str(json.loads(results[call.id])["text"])
            elif call.name != BROWSE:
                deeds.append(Deed(call.name, call.arguments | {"id": str(call.arguments["id"])}, seen))
        return Trail(tuple(deeds), str(calls[-1].arguments["id"]), bool(conversation.success))
    except (LookupError, TypeError, ValueError):
        return None


def _calls(changes: Sequence[FileChange]) -> Iterator[tuple[str, JsonObject, JsonObject]]:
    for change in changes:
        assert change.call is not None
        place: JsonObject = {"id": change.file, "version": change.old_version}
        if change.old_version is None:
            place = {"id": change.file.rpartition("/")[0]}
        elif change.call["tool"] == EDIT:
            yield READ, {"id": change.file}, place | {"text": change.call.get("seen", "")}
        else:
            yield BROWSE, {"id": change.file}, {"here": place}
        yield change.call["tool"], place | change.call["arguments"], {"id": change.file, "version": change.version}
