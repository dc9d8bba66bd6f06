import re
import shlex
from pathlib import Path

import pytest

from wellworn.errors import SkillError
from wellworn.memory.memory import Memory
from wellworn.skills.skills import Skills

NAME = "wash-wool"
PAGE = (Path(__file__).parents[2] / "docs" / "skills.md").read_text(encoding="utf-8")


@pytest.fixture
def three(skills, folder):
    for body in ("First.", "Second.", "Third."):
        skills.add(folder(body))


def test_unchanged_files_add_no_version(skills, folder):
    assert [skills.add(folder(body)).version for body in ("A", "A", "B", "A")] == [1, 1, 2, 1]


def test_each_agent_has_its_own_version_and_each_workspace_its_own_skills(skills, store, three):
    night = Skills(store, "night")
    assert (night.enabled(), night.get(NAME).state) == ([], "disabled")
    with pytest.raises(SkillError, match="does not have"):
        night.load(NAME)
    night.enable(NAME, 1)
    assert (night.load(NAME).instructions, skills.load(NAME).instructions) == ("First.", "Third.")
    skills.disable(NAME)
    assert (skills.enabled(), len(night.enabled())) == ([], 1)
    assert Skills(store.of("other")).list() == []


def test_rolling_back_goes_further_each_time(skills, three):
    assert [skills.rollback(NAME, by="ana").version for _ in range(2)] == [2, 1]
    with pytest.raises(SkillError, match="no version before 1"):
        skills.rollback(NAME)
    event = skills.events(NAME)[-1]
    assert (event.action, event.actor, event.detail["version"]) == ("skill.rollback", "ana", 1)


def test_a_deprecated_version_leaves_every_agent_and_is_skipped(skills, store, three):
    night = Skills(store, "night")
    night.enable(NAME, 2)
    skills.deprecate(NAME, 2, reason="It shrinks things")
    assert night.enabled() == []
    with pytest.raises(SkillError, match="deprecated: It shrinks things"):
        skills.enable(NAME, 2, force=True)
    with pytest.raises(SkillError, match="deprecated: It shrinks things"):
        night.load(NAME)
    assert skills.rollback(NAME).version == 1
    skills.deprecate(NAME, 2, undo=True)
    assert night.load(NAME).version == 2
    skills.deprecate(NAME)
    assert [skill.state for skill in skills.versions(NAME)] == ["deprecated"] * 3


def test_success_is_counted_by_version_and_agent(skills, store, three):
    for success in (True, True, True, False):
        skills.record(NAME, success=success, version=1)
    skills.record(NAME, success=True, conversation="c1")
    skills.record(NAME, success=False, conversation="c1")
    assert [(one.uses, one.success_rate) for one in skills.versions(NAME)] == [(4, 0.75), (0, None), (1, 0)]
    assert Skills(store, "night").get(NAME, 1).uses == 0
    with pytest.raises(SkillError, match="Name the version"):
        Skills(store, "night").record(NAME, success=True)


def test_only_enabled_skills_that_bear_on_a_request_are_relevant(skills, folder):
    skills.add(folder())
    skills.add(folder(name="dry-wool"), enable=False)
    skills.add_text("---\nname: iron\ndescription: Use for shirts.\n---\n")
    assert [skill.name for skill in skills.relevant("How do I use this wool jumper?")] == [NAME]
    assert skills.relevant("What is the time?") == []


def test_a_quirk_is_a_fact_that_every_agent_and_user_recalls(store, cli):
    text = "The staging database drops idle connections after five minutes."
    assert cli("skills", "note", text, "--json").json()["fact"]["scope"] == "workspace"
    assert [fact.text for fact in Memory(store, "night", user="u1").recall("staging database")] == [text]


def test_the_commands(cli, folder, home):
    assert (cli("skills", "list", "--json").json(), home.exists()) == ([], False)
    assert [cli("skills", "add", folder(body)).code for body in ("First \x1b[2J", "Second")] == [0, 0]
    assert cli("skills", "record", NAME, "--failure").out.endswith("succeeded in 0 of 1 use.\n")
    assert cli("skills", "rollback", NAME).out == "Version 1 of wash-wool is enabled.\n"
    assert "First \\x1b[2J" in cli("skills", "show", NAME).out
    assert [one["success_rate"] for one in cli("skills", "show", NAME, "--json").json()["versions"]] == [None, 0]
    assert "1 of 2" in cli("skills", "list").out
    assert cli("skills", "deprecate", NAME, "--json").json()["state"] == "deprecated"
    assert 'Did you mean "wash-wool"' in cli("skills", "show", "wash-wol").err
    assert "no version" in cli("skills", "enable", NAME, "--version", 10**30).err
    assert "holds no SKILL.md" in cli("skills", "add", home).err
    assert cli("skills", "record", NAME).code == 2


def test_the_manuals_examples_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skill = tmp_path / "release-notes"
    skill.mkdir()
    (skill / "SKILL.md").write_text(re.search(r"```markdown\n(.*?)```", PAGE, re.DOTALL)[1])
    commands = re.findall(r"^\$ wellworn (.*)", PAGE, re.MULTILINE)
    assert commands
    assert [cli(*shlex.split(command)).code for command in commands] == [0] * len(commands)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert cli("skills", "show", skill.name, "--json").json()["successes"] == 1
    (skill / "tests.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    assert cli("skills", "add", skill, "--json").json()["tests"] == 2
