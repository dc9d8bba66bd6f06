"""Skills with their versions. Versions are the workspace's, while what is enabled is one agent's."""

from sqlalchemy import select

from wellworn.server.dashboard.visit import FormResult, PageView, Visit, stamp, url
from wellworn.skills.model import Skill
from wellworn.skills.skills import Skills
from wellworn.store.tables import skill_choices

_CHOICES = ("skill.enable", "skill.disable", "skill.rollback")


def index(visit: Visit) -> PageView:
    store = visit.store
    choosers = select(skill_choices.c.agent).distinct().where(skill_choices.c.workspace == store.workspace)
    with store.read() as connection:
        agents = sorted(connection.scalars(choosers))
    agent = visit.text("agent") or (agents[0] if len(agents) == 1 else "default")
    return PageView(
        "skills.html", {"skills": Skills(store, agent).list(), "agent": agent, "agents": sorted({*agents, agent})}
    )


def show(visit: Visit) -> PageView:
    skills, name = Skills(visit.store, visit.agent), visit.text("name")
    skill = skills.get(name, visit.number("version"))
    values = {
        "skill": skill,
        "agent": visit.agent,
        "seen": _seen(skills, name),
        "versions": skills.versions(name)[::-1],
        "files": {path: len(content) for path, content in skills.files(name, skill.version).items()},
        "events": skills.events(name)[::-1],
    }
    return PageView("skill.html", values)


def enable(visit: Visit) -> FormResult:
    skills, name = _as_seen(visit)
    return _done(visit, skills.enable(name, visit.number("version") or 0, by=visit.by))


def disable(visit: Visit) -> FormResult:
    skills, name = _as_seen(visit)
    return _done(visit, skills.disable(name, by=visit.by))


def _as_seen(visit: Visit) -> tuple[Skills, str]:
    skills, name = Skills(visit.store, visit.agent), visit.text("name")
    visit.expect(_seen(skills, name), f"Someone has enabled or disabled a version of {name}")
    return skills, name


def _seen(skills: Skills, name: str) -> str:
    return stamp([one for one in skills.events(name) if one.action in _CHOICES][-1:])


def _done(visit: Visit, skill: Skill) -> FormResult:
    """To that very version, so that enabling it again gives no other."""
    return FormResult(url("skills", skill.name, agent=visit.agent, version=skill.version))
