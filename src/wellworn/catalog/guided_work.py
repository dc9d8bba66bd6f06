"""Guided work that keeps succeeding, learned as any chore is, and written as a routine of the catalog's tools.

Its history has one conversation for each release: the changes that the release carried, and the release itself.
Browsing is left out, since it changes nothing and a routine has no need of it. The conversations are kept under an
agent name of their own, apart from the model traffic that serving learns from and watches.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from wellworn.catalog.changes import FileChange
from wellworn.catalog.menus import BROWSE, EDIT, READ, RELEASE, WRITE
from wellworn.catalog.releases import Release
from wellworn.history.history import History
from wellworn.learning.chores.actions import Action, changes_in
from wellworn.learning.chores.file_changes import Change, lines_of
from wellworn.learning.chores.naming import input_description, input_name
from wellworn.learning.chores.occasions import Occasion
from wellworn.learning.chores.project import arguments_of, settled_steps
from wellworn.learning.chores.steps import Shared
from wellworn.learning.chores.templates import placeholders_in
from wellworn.learning.drafts import can_be_written, identifier, listed
from wellworn.learning.names import fresh
from wellworn.learning.scopes import UnsettledError
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, Call, Conversation, Json, JsonObject, Message, Result, User
from wellworn.routines import project_steps
from wellworn.routines.model import CallTool, Input, Routine, SetVar, Step, Verify
from wellworn.routines.templates import escape
from wellworn.routines.writer import write_routine
from wellworn.store.database import Store

_CONTENT = ("base64", "text")

_IN_A_ROW = 3
"""How many of the latest attempts at a job must have been verified."""
_LOOKED_BACK = 200
_LONGEST = 20


@dataclass(frozen=True, slots=True)
class GuidedRelease:
    actions: tuple[Action, ...]
    """Empty if an edit was too long to be kept."""
    target: str
    success: bool
    shape: tuple[tuple[str, ...], ...]
    """What two releases share if they are the same job: the target, and each call's tool, id and arguments."""


def _history_agent(agent: str) -> str:
    return f"{agent}.catalog"


def _conversation_of(changes: Sequence[FileChange], release: Release) -> Conversation:
    messages: list[Message] = [User(f"Change {', '.join(one.id for one in release.files)} at {release.target}.")]
    for tool, arguments, result in (*_calls(changes), (RELEASE, {"id": release.target}, {"status": release.status})):
        call = Call(f"call_{len(messages)}", tool, arguments)
        messages += [Assistant(calls=(call,)), Result(call.id, json.dumps(result))]
    messages.append(Assistant(release.reason))
    return Conversation(tuple(messages), id=f"release-{release.number}", success=release.status == "verified")


def _guided_release(conversation: Conversation) -> GuidedRelease | None:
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


def note_release(store: Store, agent: str, changes: Sequence[FileChange], release: Release) -> str | None:
    """Record a release with its changes, and return the name of the routine that this proposes, if it does."""
    if any(change.call is None for change in changes):  # a routine or a person had a hand in it
        return None
    history = History(store, _history_agent(agent))
    history.add([_conversation_of(changes, release)])
    if release.status != "verified" or len(changes) > _LONGEST:
        return None
    past = [guided for one in history.latest(_LOOKED_BACK) if (guided := _guided_release(one))]
    same = [guided for guided in past if guided.shape == past[-1].shape][-_IN_A_ROW:]
    if len(same) < _IN_A_ROW or not all(guided.success and guided.actions for guided in same):
        return None
    try:
        routine = _routine(same)
    except UnsettledError:
        return None
    library = Library(store, agent)
    entries = library.list()
    if any(one.routine and _job(one.routine) == _job(routine) for one in entries):  # what a person made of it stands
        return None
    names = [routine.name, identifier([routine.name, "at", same[0].target])]
    routine = replace(routine, name=fresh(names, [one.name for one in entries]))
    if not can_be_written(routine):
        return None
    return library.add(write_routine(routine), routine.name, by="the catalog", origin="learned").name


def _job(routine: Routine) -> list[object]:
    """Where it reads and writes, whatever it calls its inputs."""
    calls = (one for one in routine.every_step if isinstance(one, CallTool))
    return [(one.tool, one.arguments.get("id"), one.arguments.get("after")) for one in calls]


def _routine(past: Sequence[GuidedRelease]) -> Routine:
    occasions = [Occasion("", list(guided.actions)) for guided in past]
    shared, placeholders = settled_steps(occasions)
    if any(len(one.done) != len(shared) or any(one not in step.actions for step in shared) for one in occasions):
        raise UnsettledError("the changes differ")
    inputs: dict[str, Input] = {}
    columns = [column for step in shared for column in step.columns.values()]
    for placeholder in placeholders:
        name = input_name(placeholder, columns, [one.removeprefix("new_") for one in inputs])
        placeholder.expression, inputs[f"new_{name}"] = (
            f"inputs.new_{name}",
            Input(description=input_description(name, placeholder)),
        )
    steps = [one for number, step in enumerate(shared, 1) for one in _steps(step, f"file_{number}", inputs)]
    files, target = list(dict.fromkeys(one[1] for one in past[0].shape[1:])), past[0].target
    what = [name.removeprefix("new_") for name in sorted(inputs)][:2] or [target]
    return Routine(
        name=identifier(["update", " and ".join(what)]),
        description=f"Change {listed(files)}, release to {target}, and verify that it is live.",
        inputs=dict(sorted(inputs.items())),
        steps=(*steps, CallTool(RELEASE, {"id": target}, "release"), Verify("${release.status} == 'verified'")),
        outputs={"release": "${release}"},
    )


def _steps(step: Shared, file: str, inputs: dict[str, Input]) -> Iterator[Step]:
    given = arguments_of(step)
    if any(
        placeholders_in(column.template) for name, column in step.columns.items() if name in ("after", "under", "above")
    ):
        raise UnsettledError("the edits are in different places")
    if step.tool == WRITE:
        yield from _write(given, file, inputs)
        return
    place: JsonObject = {"id": given["path"]}
    known = place | {"version": f"${{{file}.version}}"}
    change = step.model.change
    assert change is not None
    newline = "\r\n" if "\r\n" in change.before else "\n"
    if step.tool == project_steps.WRITE:
        yield from (CallTool(READ, place, file), CallTool(WRITE, known | {"text": given["text"]}))
    elif step.tool == project_steps.REPLACE:
        yield from (CallTool(READ, place, file), CallTool(EDIT, known | {"old": given["old"], "new": given["new"]}))
    elif step.tool == project_steps.SET_VALUE and "under" not in given:
        after = given["after"]
        before = given.get("before") or (after[-1] if after[-1] in "\"'`" else newline)
        yield CallTool(READ, place | {"after": after, "before": before}, file)
        yield CallTool(
            EDIT, known | {"old": f"{after}${{{file}.text}}{before}", "new": after + given["value"] + before}
        )
    elif step.tool == project_steps.INSERT:
        under = given["under"] + newline if "under" in given else ""
        yield CallTool(READ, place | ({"after": under} if under else {}), file)
        at = "0" if under else f"size({file}.text)"
        if above := step.texts(step.model).get("above"):
            line = next(one for one in reversed(lines_of(change.before)) if one.lstrip().startswith(above))
            start = json.dumps("\n" + line[: line.index(above)] + above, ensure_ascii=False)
            yield SetVar({(at := f"{file}_place"): f'${{("\\n" + {file}.text).indexOf({start})}}'})
            yield Verify(f"{at} >= 0", escape(f"No line near the top of {change.path} starts with {above}."))
        elif not under:
            yield Verify(f"{file}.?next_cursor.orValue(null) == null", "The file is too long to add to its end.")
        head, tail = (f"${{{file}.text.substring({span})}}" for span in (f"0, {at}", at))
        yield CallTool(EDIT, known | {"old": f"{under}${{{file}.text}}", "new": under + head + given["text"] + tail})
    else:
        raise UnsettledError("the catalog's tools cannot find the place")


def _write(given: JsonObject, file: str, inputs: dict[str, Input]) -> Iterator[Step]:
    """History holds no copy of what was written, so the content is an input."""
    id = given["id"]
    what = f"the new file in {id}" if "name" in given else id
    for key in (key for key in ("base64", "text") if key in given):
        name = fresh([identifier(["new", id.rpartition("/")[2].partition(".")[0]])], inputs)
        inputs[name] = Input(description=f"The content of {what}{', in base64' if key == 'base64' else ''}")
        given = given | {key: f"${{inputs.{name}}}"}
    if "name" not in given:
        yield CallTool(BROWSE, {"id": id}, file)
    yield CallTool(WRITE, given | ({} if "name" in given else {"version": f"${{{file}.here.version}}"}))
