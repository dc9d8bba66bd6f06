import re
import shlex
import sys

import pytest

from wellworn.errors import SkillError

VALID = "name: wash-wool\ndescription: Wash wool."
PYTHON = shlex.quote(sys.executable)


def test_every_field_of_the_specification_is_taken(skills, folder):
    front = (
        "name: wash-wool\ndescription: >\n  Wash wool:\n  gently.\nlicense: MIT\ncompatibility: Needs water\n"
        "metadata:\n  version: 1.10\nallowed-tools: Bash(git:*) Read"
    )
    skill = skills.add(folder("Above\n---\nBelow", front=front))
    assert (skill.description, skill.instructions) == ("Wash wool: gently.", "Above\n---\nBelow")


def test_a_file_saved_on_windows_is_read_and_kept_as_it_is(skills, folder):
    data = f"---\n{VALID}\n---\nOne\nTwo\n".replace("\n", "\r\n").encode("utf-8-sig")
    assert skills.add(folder(files={"SKILL.md": data}) / "SKILL.md").instructions == "One\nTwo"
    assert skills.files("wash-wool") == {"SKILL.md": data}


@pytest.mark.parametrize("name", ["Wash", "-wash", "wash-", "wash--wool", "wash_wool", "w" * 65])
def test_names_follow_the_specification(skills, folder, name):
    with pytest.raises(SkillError, match=r'SKILL\.md:2: "name"'):
        skills.add(folder(name=name))


@pytest.mark.parametrize(
    ("front", "problem"),
    [
        ("name: other\ndescription: Wash.", ':2: "name" is "other", but the folder is "wash-wool"'),
        ("name: wash-wool", '"description" is missing'),
        ("name: wash-wool\ndescription:", ':3: "description" is empty'),
        (f"name: wash-wool\ndescription: {'a' * 1025}", "the limit is 1,024"),
        (f"{VALID}\ncompatibility: {'a' * 501}", "the limit is 500"),
        (f"{VALID}\nversion: 2", ':4: "version" is not in the Agent Skills specification. Move it'),
        (f"{VALID}\nallowed_tools: Read", 'Did you mean "allowed-tools"?'),
        (f"{VALID}\nallowed-tools: [Read]", "must be one string"),
        (f"{VALID}\nmetadata: {{a: [1]}}", "must map names to plain text"),
        (f"{VALID}\nname: wash-wool", ':4: is not valid YAML: "name" is given twice'),
        (f"{VALID} Use when: cold", ":3: is not valid YAML: mapping values are not allowed here. Put"),
        (f"{VALID}\nlicense: &a b\ncompatibility: *a", "aliases"),
        (f"{VALID}\nmetadata: {'[' * 5000}", "deep nesting"),
        ("just words", "must be keys with values"),
    ],
    ids=lambda text: text[-30:],
)
def test_faults_are_named_with_their_line(skills, folder, front, problem):
    with pytest.raises(SkillError, match=re.escape(problem)):
        skills.add(folder(front=front))
    assert skills.list() == []


def test_a_link_is_refused(skills, folder, tmp_path):
    (tmp_path / "private").write_text("hush")
    (folder() / "notes").symlink_to(tmp_path / "private")
    with pytest.raises(SkillError, match="is a link"):
        skills.add(folder())


def test_a_folder_that_is_too_large_is_refused(skills, folder):
    with (folder() / "film").open("wb") as file:
        file.truncate(20_000_001)
    with pytest.raises(SkillError, match="too large"):
        skills.add(folder())


def test_export_follows_what_is_enabled_and_spares_what_is_not_stored(skills, folder, tmp_path):
    source = folder("First.", {"scripts/spin": b"\x00\xff", ".env": "KEY=1", "__pycache__/a.pyc": "a"})
    (source / "scripts" / "spin").chmod(0o755)
    skills.add(source)
    assert list(skills.files("wash-wool")) == ["SKILL.md", "scripts/spin"]
    skills.add(folder("Second.", {"extra.md": "More"}))
    (target := tmp_path / "given" / "theirs").mkdir(parents=True)
    (copy,) = skills.export(target.parent)
    assert (copy / "scripts" / "spin").read_bytes() == b"\x00\xff"
    assert (copy / "scripts" / "spin").stat().st_mode & 0o100
    skills.rollback("wash-wool")
    skills.export(target.parent)
    assert ((copy / "SKILL.md").read_text()[-7:], (copy / "extra.md").exists()) == ("First.\n", False)
    (copy / "mine.md").write_text("An edit")
    with pytest.raises(SkillError, match="not stored"):
        skills.export(target.parent)
    skills.deprecate("wash-wool")
    assert (skills.export(target.parent), (copy / "mine.md").exists()) == ([], True)
    (copy / "mine.md").unlink()
    skills.export(target.parent)
    assert list(target.parent.iterdir()) == [target]


def test_export_never_takes_the_folder_that_a_skill_is_written_in(skills, folder):
    source = folder(files={"node_modules/kept.js": "a"})
    skills.add(source)
    skills.disable("wash-wool")
    skills.export(source.parent)
    assert (source / "node_modules" / "kept.js").exists()


def test_a_version_with_tests_is_enabled_only_once_they_pass(skills, folder):
    tests = f"- run: {PYTHON} -S heat.py\n  expect: 30 degrees\n  forbid: [boil]"
    skills.add(folder())
    assert skills.add(folder(files={"heat.py": "print('Boil')", "tests.yaml": tests})).state == "disabled"
    with pytest.raises(SkillError, match="has not been tested"):
        skills.enable("wash-wool")
    (verdict,) = skills.test("wash-wool")
    assert (verdict.passed, verdict.detail.startswith('"30 degrees" is missing. "boil" is there.')) == (False, True)
    with pytest.raises(SkillError, match="failed its tests"):
        skills.enable("wash-wool")
    skills.add(folder(files={"heat.py": "print('30 degrees'); raise SystemExit(3)"}))
    assert "status 3" in skills.test("wash-wool")[0].detail
    skills.add(folder(files={"heat.py": "print('30 degrees')"}))
    assert (skills.test("wash-wool")[0].passed, skills.load("wash-wool").version) == (True, 1)
    assert skills.enable("wash-wool").version == 4
    assert skills.enable("wash-wool", 2, force=True).state == "enabled"


def test_a_test_may_ask_the_users_agent(skills, folder, cli):
    skills.add(folder(files={"tests.yaml": "- ask: A jumper?\n  expect: [label, jumper]"}))
    with pytest.raises(SkillError, match="ask an agent"):
        skills.test("wash-wool")
    assert not skills.test("wash-wool", answer=lambda instructions, request: request)[0].passed
    echo = f"{PYTHON} -S -c 'print(input())'"
    assert cli("skills", "test", "wash-wool", "--answer", echo, "--json").json()[0]["passed"]
    assert cli("skills", "test", "wash-wool", "--answer", f"{PYTHON} -S -c pass").code == 1


@pytest.mark.parametrize(
    ("tests", "problem"),
    [
        ("run: a", "must be a list"),
        ("- name: a", "needs either"),
        ("- ask: a", "could never fail"),
        ("- run: a\n  expects: b", 'has the key "expects"'),
        ("- run: a\n  expect:", "not blank"),
        ("- run: a && b", "without a shell"),
    ],
)
def test_bad_tests_are_refused_when_the_skill_is_added(skills, folder, tests, problem):
    with pytest.raises(SkillError, match=problem):
        skills.add(folder(files={"tests.yaml": tests}))
