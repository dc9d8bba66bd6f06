"""How a routine is tied to the catalog, and shown in its menus."""

from collections.abc import Iterator

from wellworn.catalog.model import project_of
from wellworn.catalog.registry import Registry
from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.routines.model import CallTool, Routine, walk
from wellworn.store.database import Store

BROWSE, READ, EDIT, WRITE, RELEASE = (f"catalog_{verb}" for verb in ("browse", "read", "edit", "write", "release"))
"""The names of the tools. Stored routines call them."""
_TOOLS = (BROWSE, READ, EDIT, WRITE, RELEASE, "catalog_move", "catalog_delete", "catalog_make_folder")


def offered(store: Store, agent: str) -> list[Routine]:
    """The live routines, but for those that failed the last check."""
    faults, entries = Registry(store).faults(), Library(store, agent).list()
    return [
        one.routine for one in entries if one.routine and one.state == "live" and fault_key(agent, one) not in faults
    ]


def fixed_ids(routine: Routine) -> Iterator[str]:
    """The ids that the routine's steps spell out."""
    for step in walk(routine.steps):
        if isinstance(step, CallTool) and step.tool in _TOOLS:
            given = (step.arguments.get(key) for key in ("id", "copy_of", "to"))
            yield from (id for id in given if isinstance(id, str) and id and "${" not in id)


def projects_of(routine: Routine) -> set[str]:
    return set(map(project_of, fixed_ids(routine)))


def fault_key(agent: str, entry: Entry) -> str:
    """A routine's place among the faults. No project has such a name, and a new version starts with no fault."""
    return f"routine:{entry.name}:{entry.version}:{agent}"


def signature(routine: Routine) -> str:
    inputs = [
        f"{name} ({one.type}{'' if one.required else ', optional'}){f': {one.description}' if one.description else ''}"
        for name, one in routine.inputs.items()
    ]
    return f"Inputs: {'; '.join(inputs)}" if inputs else "It takes no inputs"
