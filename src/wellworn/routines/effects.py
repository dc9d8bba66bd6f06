"""Whether a routine can change anything."""

from wellworn.messages.effects import Effects
from wellworn.messages.model import Tool
from wellworn.routines.model import CallRoutine, Routine, called_tools, walk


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
