"""Guided work as history: the changes that a release carried, and the release, as one conversation.

Browsing is left out, since it changes nothing and a routine has no need of it. The conversations are kept under an
agent name of their own, apart from the model traffic that serving learns from and watches.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wellworn.catalog.changes import FileChange
from wellworn.catalog.offers import BROWSE, EDIT, READ, RELEASE, WRITE
from wellworn.catalog.releases import Release
from wellworn.learning.chores.actions import Action, changes_in
from wellworn.learning.chores.changes import Change
from wellworn.messages.model import Assistant, Call, Conversation, Json, JsonObject, Message, Result, User

_CONTENT = ("base64", "text")


@dataclass(frozen=True, slots=True)
class GuidedRelease:
    actions: tuple[Action, ...]
    """Empty if an edit was too long to be kept."""
    target: str
    success: bool
    shape: tuple[tuple[str, ...], ...]
    """What two releases share if they are the same job: the target, and each call's tool, id and arguments."""


def historian(agent: str) -> str:
    return f"{agent}.catalog"


def conversation_of(changes: Sequence[FileChange], release: Release) -> Conversation:
    messages: list[Message] = [User(f"Change {', '.join(one.id for one in release.files)} at {release.target}.")]
    for tool, arguments, result in (*_calls(changes), (RELEASE, {"id": release.target}, {"status": release.status})):
        call = Call(f"call_{len(messages)}", tool, arguments)
        messages += [Assistant(calls=(call,)), Result(call.id, json.dumps(result))]
    messages.append(Assistant(release.reason))
    return Conversation(tuple(messages), id=f"release-{release.number}", success=release.status == "verified")


def guided_release(conversation: Conversation) -> GuidedRelease | None:
    """None for a conversation that something else has put here."""
    calls = [call for turn in conversation.messages if isinstance(turn, Assistant) for call in turn.calls]
    results = {one.call_id: one.text for one in conversation.messages if isinstance(one, Result)}
    actions, seen = list[Action](), dict[str, Json]()
    try:
        changes = [call for call in calls[:-1] if call.name not in (READ, BROWSE)]
        for call in calls[:-1]:
            given = {name: "" if name in _CONTENT else one for name, one in call.arguments.items() if name != "version"}
            if call.name == READ:
                seen = json.loads(results[call.id])
            elif call.name == EDIT and "old" in given and (text := str(seen["text"])).count(given["old"]) == 1:
                made = Change(given["id"], text, text.replace(given["old"], given["new"]), seen.get("extent", "lines"))
                actions.append(Action("write", change=made))
            elif call.name == WRITE:
                actions.append(Action("write", (WRITE,), arguments=given))
        target = str(calls[-1].arguments["id"])
        shape = ((target,), *((one.name, str(one.arguments["id"]), *sorted(one.arguments)) for one in changes))
        whole = tuple(changes_in(actions)) if len(actions) == len(changes) else ()
        return GuidedRelease(whole, target, bool(conversation.success), shape)
    except (LookupError, TypeError, ValueError):
        return None


def _calls(changes: Sequence[FileChange]) -> Iterator[tuple[str, JsonObject, JsonObject]]:
    for change in changes:
        assert change.call is not None
        place: JsonObject = {"id": change.file, "version": change.old_version}
        if change.old_version is None:
            place = {"id": change.file.rpartition("/")[0]}
        elif change.call["tool"] == EDIT:
            seen = {"text": change.call.get("seen", ""), "extent": change.call.get("extent", "lines")}
            yield READ, {"id": change.file}, place | seen
        else:
            yield BROWSE, {"id": change.file}, {"here": place}
        yield change.call["tool"], place | change.call["arguments"], {"id": change.file, "version": change.version}
