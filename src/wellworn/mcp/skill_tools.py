"""Skills over MCP. An agent sees those that are enabled for it, and can enable none."""

from wellworn.catalog.model import as_text
from wellworn.errors import SkillError
from wellworn.mcp.toolset import Cursor, McpCaller, grouped, page, part, shortened
from wellworn.messages.model import JsonObject
from wellworn.skills.skills import Skills


def find(caller: McpCaller, query: str = "", cursor: Cursor = None) -> JsonObject:
    """The skills that fit a query, or all."""
    skills = Skills(caller.store, caller.agent)
    found = skills.relevant(query, 100) if query.strip() else skills.enabled()
    shown = ("name", "version", "description", "success_rate")
    return page("skills", [{key: getattr(skill, key) for key in shown} for skill in found], cursor)


def load(caller: McpCaller, name: str, file: str = "", cursor: Cursor = None) -> JsonObject:
    """A skill's instructions and the names of its files, or one of those files."""
    skills = Skills(caller.store, caller.agent)
    skill = skills.load(name)
    files = skills.files(name, skill.version)
    text = as_text(files.get(file, b"\0")) if file else skill.instructions
    if text is None:
        raise SkillError(f"{name} has no such text file. Its files are: {shortened(', '.join(files), 2_000)}.")
    return {"name": name, "version": skill.version, "files": shortened([*files], 2_000)} | part("text", text, cursor)


def report(
    caller: McpCaller, name: str, success: bool, version: int | None = None, conversation: str | None = None
) -> JsonObject:
    """Say whether following a skill worked."""
    skill = Skills(caller.store, caller.agent).record(name, success=success, version=version, conversation=conversation)
    return {"name": name, "version": skill.version, "success_rate": skill.success_rate}


def propose(caller: McpCaller, text: str) -> JsonObject:
    """Offer a new skill or version, as the text of its SKILL.md. It is not used until a person enables it."""
    skill = Skills(caller.store, caller.agent).add_text(text, enable=False, by=caller.actor)
    return {"name": skill.name, "version": skill.version, "state": skill.state}


TOOLS = (
    grouped(
        "skill_read", "Read skills", "reads", "A skill is advice on how to do a kind of job.", find=find, load=load
    ),
    grouped("skill_write", "Report on a skill", "adds", "Help skills improve.", report=report, propose=propose),
)
