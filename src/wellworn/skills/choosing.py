"""Which version of a skill an agent is given."""

from wellworn.errors import SkillError
from wellworn.skills.model import Skill
from wellworn.skills.rows import ChosenVersion, SkillRows


def obstacle(skill: Skill, *, force: bool = False) -> str | None:
    """Why a version may not be enabled. `force` overrules its tests."""
    label = f"Version {skill.version} of {skill.name}"
    if skill.deprecated is not None:
        return f"{label} is deprecated{': ' + skill.deprecated.rstrip('.') if skill.deprecated else ''}."
    if skill.tests and not skill.passed and not force:
        said = "has not been tested" if skill.passed is None else "failed its tests"
        return f"{label} {said}. Run `wellworn skills test {skill.name} --version {skill.version}`, then enable it."
    return None


def chosen(shelf: SkillRows, name: str) -> Skill:
    choice = shelf.choices(shelf.find(name).name).get(name)
    if choice is None or not choice.enabled:
        raise SkillError(f'The agent "{shelf.agent}" does not have {name} enabled.')
    skill = shelf.find(name, choice.version)
    if reason := obstacle(skill, force=True):
        raise SkillError(reason)
    return skill


def enable(shelf: SkillRows, skill: Skill, by: str | None, *, force: bool = False) -> Skill:
    if skill.state == "enabled":
        return skill
    if reason := obstacle(skill, force=force):
        raise SkillError(reason)
    before = shelf.choices(skill.name).get(skill.name)
    earlier = (*before.earlier, before.version) if before else ()
    shelf.choose(skill.name, ChosenVersion(skill.version, True, tuple(one for one in earlier if one != skill.version)))
    shelf.log(by, "enable", skill.name, version=skill.version, untested=obstacle(skill) is not None)
    return shelf.find(skill.name, skill.version)


def disable(shelf: SkillRows, name: str, by: str | None) -> Skill:
    skill, choice = shelf.find(name), shelf.choices(name).get(name)
    if choice and choice.enabled:
        shelf.choose(name, ChosenVersion(choice.version, False, choice.earlier))
        shelf.log(by, "disable", name, version=choice.version)
    return shelf.find(name, skill.version)


def rollback(shelf: SkillRows, name: str, version: int | None, by: str | None, reason: str) -> Skill:
    skill, choice = shelf.find(name, version), shelf.choices(name).get(name)
    if choice is None:
        raise SkillError(f'The agent "{shelf.agent}" has never had {name} enabled, so there is nothing to roll back.')
    if version is None:
        usable = [one for one in (shelf.find(name, one) for one in choice.earlier) if one.deprecated is None]
        if not usable:
            raise SkillError(
                f"{name} had no version before {choice.version} that is not deprecated. Name one, or disable the skill."
            )
        skill = usable[-1]
    if skill.state == "enabled":
        raise SkillError(f"Version {skill.version} of {name} is already the one that is enabled.")
    served = skill.version in choice.earlier  # going back must not wait for tests
    if refusal := obstacle(skill, force=served):
        raise SkillError(refusal)
    earlier = choice.earlier[: choice.earlier.index(skill.version)] if served else choice.earlier
    shelf.choose(name, ChosenVersion(skill.version, True, earlier))
    shelf.log(by, "rollback", name, version=skill.version, left=choice.version, reason=reason)
    return shelf.find(name, skill.version)
