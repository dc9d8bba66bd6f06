"""`catalog check`: whether every root, target and routine still points at something real."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from wellworn.catalog import probes, tree
from wellworn.catalog.menus import Menus, RefusedError, fault_key, fixed_ids, projects_of
from wellworn.catalog.model import Project, Target
from wellworn.catalog.registry import Registry
from wellworn.errors import WellwornError
from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.runs.driver import Runner
from wellworn.runs.orders import find_order
from wellworn.runs.toolbox import Tools
from wellworn.store.database import Store


@dataclass(frozen=True, slots=True)
class CheckResult:
    id: str
    kind: Literal["root", "target", "routine"]
    fault: str | None
    """None if it is sound."""


def check(store: Store, agent: str, tools: Tools, own_tools: Tools, *, offline: bool) -> list[CheckResult]:
    """`own_tools` are the catalog's, which any of `tools` replaces."""
    registry, library = Registry(store), Library(store, agent)
    projects = list(registry.projects().values())
    verdicts = [verdict for project in projects for verdict in _parts(project, store, offline)]
    registry.set_faults({verdict.id: verdict.fault for verdict in verdicts})
    menus = Menus(store, agent)
    listed = {name: project.id for project in projects for name in project.routines}
    entries = [
        entry
        for entry in library.list()
        if entry.name in listed or (entry.state in ("live", "shadow") and entry.routine and projects_of(entry.routine))
    ]
    found = {entry.name: _routine_fault(entry, library, menus, tools, own_tools) for entry in entries}
    registry.set_faults({fault_key(agent, entry): found[entry.name] for entry in entries})
    for name in listed.keys() - found.keys():
        found[name] = f"{listed[name]} lists it, but it is not in the library. Add it with `wellworn routines add`."
    return verdicts + [CheckResult(name, "routine", fault) for name, fault in sorted(found.items())]


def _parts(project: Project, store: Store, offline: bool) -> Iterator[CheckResult]:
    for id, fault in tree.examine(project, store.settings.home).items():
        if id in project.roots:
            yield CheckResult(id, "root", fault)
        else:
            yield CheckResult(id, "target", fault or (None if offline else _silence(project.targets[id])))


def _silence(target: Target) -> str | None:
    """A check by file is tried with an empty path, which a site need not have. Its command then cannot be tried."""
    if target.check.command and target.check.by_file:
        return None
    try:
        answer = probes.ask(target, "")
    except probes.ProbeError as error:
        return f"its check gives no answer: {error}."
    if answer.status != 200 and not (target.check.by_file and answer.status in (400, 403, 404)):
        return f"its check answers with status {answer.status}."
    return None


def _routine_fault(entry: Entry, library: Library, menus: Menus, tools: Tools, own_tools: Tools) -> str | None:
    try:
        order = replace(find_order(library, entry.name), project=".")  # nothing is run in it
        with Runner(library.store, tools, builtin=lambda: own_tools) as runner:
            runner.prepare(order)
        for routine in order.routines.values():
            for id in fixed_ids(routine):
                menus.find(id)
    except RefusedError as error:
        return f"it uses an id that is refused. {error}"
    except WellwornError as error:
        return str(error)
    return None
