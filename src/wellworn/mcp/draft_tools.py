"""Drafting over MCP, where the calling agent is the model that writes."""

from typing import TYPE_CHECKING

from wellworn.errors import AccessError
from wellworn.library.library import Library
from wellworn.mcp.toolset import Cursor, McpCaller, grouped, part, plain
from wellworn.messages.model import JsonObject

if TYPE_CHECKING:
    from wellworn.drafting.study import Study


def reference(caller: McpCaller, cursor: Cursor = None) -> JsonObject:
    """The language of routines. Read all its pages."""
    from wellworn.drafting import prompts

    return part("text", prompts.reference(), cursor)


def evidence(caller: McpCaller, job: str, cursor: Cursor = None) -> JsonObject:
    """The task, the agent's prompt and tools, and a few conversations. `job` is a routine or a tool."""
    from wellworn.drafting import prompts

    return part("text", prompts.evidence(_study(caller, job)), cursor)


def check(caller: McpCaller, job: str, yaml: str, cursor: Cursor = None) -> JsonObject:
    """A draft's faults and counter-examples. Mend them, and check again."""
    from wellworn.drafting.checks import Trials, checked
    from wellworn.drafting.prompts import on_rehearsal

    routine = checked(study := _study(caller, job), yaml)
    return part("text", on_rehearsal(study, Trials(study).rehearse(routine)), cursor)


def propose(caller: McpCaller, job: str, yaml: str) -> JsonObject:
    """Prove the final draft on users that you were not shown, and store it. Only a person can make it live."""
    from wellworn.drafting.checks import Trials, checked

    routine = checked(study := _study(caller, job), yaml)
    entry = Trials(study).propose(routine, caller.actor)
    proof = plain(entry.proof, without=("disagreements",))  # They quote users who must stay unseen.
    return {"name": entry.name, "version": entry.version, "state": entry.state, "proof": proof}


def _study(caller: McpCaller, job: str) -> "Study":
    from wellworn.drafting.study import Study

    if caller.user is not None or not caller.reviews:
        raise AccessError(
            "Drafting shows many users' conversations. It needs a connection that is not for one user and, "
            "where there are tokens, the role reviewer."
        )
    return Study.of(Library(caller.store, caller.agent), job)


TOOLS = (
    grouped(
        "routine_draft",
        "Draft a routine",
        "adds",
        "When asked to, write a routine for a job in an agent's history, with the rules of its prompt.",
        reference=reference,
        evidence=evidence,
        check=check,
        propose=propose,
    ),
)
