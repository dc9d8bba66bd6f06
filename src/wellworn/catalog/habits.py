"""From guided work that keeps succeeding to a routine that does it in one call."""

import hashlib
import re
from collections.abc import Sequence
from itertools import takewhile

from wellworn.catalog.changes import FileChange
from wellworn.catalog.guided_work import Deed, Trail, conversation_of, historian, trail_of
from wellworn.catalog.offers import BROWSE, EDIT, READ, RELEASE, WRITE
from wellworn.catalog.releases import Release
from wellworn.history.history import History
from wellworn.library.library import Library
from wellworn.messages.model import JsonObject
from wellworn.routines.model import CallTool, Input, Routine, Step, Verify
from wellworn.routines.writer import write_routine
from wellworn.store.database import Store

IN_A_ROW = 3
"""How many of the latest attempts at a job must have been verified."""
_LOOKED_BACK = 200
_LONGEST = 20

# A value starts after a quote, a tag or a separator, and ends before one. Words that values share by chance are in it.
_OPENING = re.compile(r"(?s).*(?:[\"'`>(\[]|[:=#] *)")
_CLOSING = re.compile(r"[\"'`<)\],;\r\n]")


def note(store: Store, agent: str, changes: Sequence[FileChange], release: Release) -> str | None:
    """Record a release with its changes, and return the name of the routine that this proposes, if it does."""
    if any(change.call is None for change in changes):  # a routine or a person had a hand in it
        return None
    history = History(store, historian(agent))
    history.add([conversation_of(changes, release)])
    if release.status != "verified" or len(changes) > _LONGEST:
        return None
    trails = [trail for one in history.latest(_LOOKED_BACK) if (trail := trail_of(one))]
    same = [trail for trail in trails if trail.shape == trails[-1].shape][-IN_A_ROW:]
    if len(same) < IN_A_ROW or not all(trail.success for trail in same) or (routine := _routine(same)) is None:
        return None
    library = Library(store, agent)
    if any(entry.name == routine.name for entry in library.list()):  # whatever a person made of it stands
        return None
    return library.add(write_routine(routine), routine.name, by="the catalog").name


def _routine(trails: Sequence[Trail]) -> Routine | None:
    target, inputs = trails[0].target, dict[str, Input]()
    steps: list[Step] = []
    for number, deeds in enumerate(zip(*(trail.deeds for trail in trails), strict=True), 1):
        made = (
            _edit(deeds, f"file_{number}", inputs) if deeds[0].tool == EDIT else _write(deeds, f"file_{number}", inputs)
        )
        if made is None:
            return None
        steps += made
    files = list(dict.fromkeys(deed.arguments["id"] for deed in trails[0].deeds))
    # The name stands for the job, so that one job is proposed once and two never share a name.
    job = hashlib.sha256(repr([step for step in steps if isinstance(step, CallTool)] + [target]).encode()).hexdigest()[
        :6
    ]
    return Routine(
        name=f"update_{_word(target)}_{job}",
        description=f"Change {', '.join(files)}, release to {target}, and verify that it is live.",
        inputs=inputs,
        steps=(*steps, CallTool(RELEASE, {"id": target}, "release"), Verify("${release.status} == 'verified'")),
        outputs={"release": "${release}"},
    )


def _edit(deeds: Sequence[Deed], variable: str, inputs: dict[str, Input]) -> list[Step] | None:
    """An edit that has always changed what stands between the same two pieces of text."""
    if "old" not in deeds[0].arguments or any(deed.seen.count(deed.arguments["old"]) != 1 for deed in deeds):
        return None
    lines = [
        one for deed in deeds for one in (deed.seen, deed.seen.replace(deed.arguments["old"], deed.arguments["new"]))
    ]
    opening = _OPENING.match(_shared(lines))
    ending = _shared([line[opening.end() :][::-1] for line in lines])[::-1] if opening else ""
    if opening is None or (closing := _CLOSING.search(ending)) is None:
        return None
    id, after, before = deeds[0].arguments["id"], opening[0].lstrip(), ending[closing.start() :]
    labels = re.findall(r"[A-Za-z]+", re.sub(r"\w+=([\"'])$", "", after))
    name = _declared(inputs, labels[-1] if labels else "text", f"The new text for {after}…{before.strip()} in {id}")
    id, after, before = map(_literal, (id, after, before))
    replacement = {"old": f"{after}${{{variable}.text}}{before}", "new": f"{after}${{inputs.{name}}}{before}"}
    return [
        CallTool(READ, {"id": id, "after": after, "before": before}, variable),
        CallTool(EDIT, {"id": id, "version": f"${{{variable}.version}}", **replacement}),
    ]


def _write(deeds: Sequence[Deed], variable: str, inputs: dict[str, Input]) -> list[Step]:
    given = deeds[0].arguments
    id, stem = given["id"], given["id"].rpartition("/")[2].partition(".")[0]
    arguments: JsonObject = {"id": _literal(id)}
    what = f"the new file in {id}" if "name" in given else id
    meanings = {
        "name": f"The name of {what}",
        "copy_of": f"The id of the file to copy to {what}",
        "base64": f"The content of {what}, in base64",
        "text": f"The text of {what}",
    }
    for key in (key for key in meanings if key in given):
        if key == "copy_of" and len({deed.arguments[key] for deed in deeds}) == 1:
            arguments[key] = _literal(given[key])
        else:
            arguments[key] = (
                f"${{inputs.{_declared(inputs, f'{stem}_name' if key == 'name' else stem, meanings[key])}}}"
            )
    if "name" in given:
        return [CallTool(WRITE, arguments)]
    arguments["version"] = f"${{{variable}.here.version}}"
    return [CallTool(BROWSE, {"id": arguments["id"]}, variable), CallTool(WRITE, arguments)]


def _declared(inputs: dict[str, Input], label: str, description: str) -> str:
    stem = f"new_{_word(label) or 'content'}"
    name = next(one for one in (stem, *(f"{stem}_{n}" for n in range(2, 2 * _LONGEST + 2))) if one not in inputs)
    inputs[name] = Input(description=description)
    return name


def _shared(texts: list[str]) -> str:
    """What they all start with."""
    return "".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False)))


def _word(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower())[:60].strip("_")


def _literal(text: str) -> str:
    """Text from a file, as a template that evaluates none of it."""
    return text.replace("${", "$${")
