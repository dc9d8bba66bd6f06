"""Routines that run commands and change files in a project."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.mcp_server.clients import connected
from wellworn.errors import RunError
from wellworn.library.library import Library
from wellworn.mcp.toolset import McpCaller
from wellworn.skills.folders import read_manifest

RELEASE = re.search(r"```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/chores.md").read_text(), re.DOTALL)[1]
FILES = {
    "pyproject.toml": '[tool.x]\nversion = "9"\n[project]\nversion = "1.0"  # bumped\n',
    "CHANGELOG.md": "# Changelog\n\n## 1.0\n",
}


def git(folder, *words):
    return subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "package").mkdir()
    for name, text in FILES.items():
        (made / name).write_text(text)
    return made


@pytest.fixture
def live(store):
    def promote(text):
        name = Library(store).add(text, "routine.yaml").name
        return Library(store).promote(name).name

    return promote


@pytest.fixture
def do(runs, live, folder):
    """Runs these steps in the project, with the input `x`."""

    def run(*steps, x="", **options):
        name = live("routine: job\ninputs: {x: string}\nsteps:\n" + "".join(f"  - {step}\n" for step in steps))
        return runs.start(name, {"x": x}, project=folder, **options)

    return run


@pytest.fixture
def repository(folder, store, monkeypatch):
    """Its tests fail while there is a file `broken` beside it, and it has no remote yet."""
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Ana")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "ana@example.org")
    (folder / "test").write_text("echo 1 test ran; test ! -e ../broken")
    for command in (["init"], ["add", "."], ["commit", "-m", "Begin"], ["init", "--bare", "../origin"]):
        git(folder, *command)
    Library(store).add(RELEASE.replace("[make, test]", "[sh, test]"), "release.yaml")
    return folder


def test_nothing_runs_until_a_person_has_seen_the_commands_and_a_dry_run_shows_them(cli, repository):
    run = ("run", "release", "--input", "version=1.1", "--project", repository)
    assert "must first read and promote it" in cli(*run).err
    dry = cli(*run, "--dry-run")
    for shown in ("$ git status --short  (skipped)", '+version = "1.1"', "+## 1.1", "$ git push origin HEAD v1.1"):
        assert shown in dry.out
    assert (dry.code, git(repository, "status", "--short")) == (0, "")
    assert "$ git tag 'v${inputs.version}'" in cli("routines", "promote", "release").err
    (repository / "stray").touch()
    assert "Commit these first: ?? stray" in cli(*run, "--dry-run").out


def test_an_agent_mends_each_failure_and_resumes_without_repeating_a_write(store, repository):
    Library(store).promote("release")
    (repository.parent / "broken").touch()
    with connected(McpCaller(store, project=repository)) as agent:
        stopped = agent.refused("routine_run", "start", name="release", inputs={"version": "1.1"})
        assert stopped["reason"].endswith("exit status 1: 1 test ran")
        assert stopped["remaining"][:2] == ["$ sh test", "$ git commit -am 'Release 1.1'"]
        assert "cannot be skipped" in agent.refused("routine_run", "resume", run=stopped["run"], skip=True)["error"]
        (repository.parent / "broken").unlink()
        assert agent.refused("routine_run", "resume", run=stopped["run"])["remaining"] == [
            "$ git push origin HEAD v1.1"
        ]
        git(repository, "remote", "add", "origin", "../origin")
        assert agent.routine_run("resume", run=stopped["run"])["status"] == "done"
    assert git(repository.parent / "origin", "log", "--format=%s", "v1.1") == "Release 1.1\nBegin"
    assert (repository / "CHANGELOG.md").read_text() == "# Changelog\n\n## 1.1\n\nSmall fixes.\n\n## 1.0\n"
    assert (repository / "pyproject.toml").read_text() == FILES["pyproject.toml"].replace("1.0", "1.1")


def test_a_verify_that_failed_looks_again(do, runs, folder):
    stopped = do("project.read: {path: CHANGELOG.md, output: log}", "verify: ${log.contains('1.1')}")
    assert (stopped.status, stopped.in_doubt) == ("needs_attention", False)
    (folder / "CHANGELOG.md").write_text("1.1")
    assert runs.resume(stopped.id).status == "done"


def test_a_write_that_was_made_by_other_means_is_skipped(do, cli, folder):
    stopped = do("project.replace: {path: CHANGELOG.md, old: Nope, new: x}", "project.write: {path: a/b, text: 1}")
    assert f"resume {stopped.id} --skip" in cli("runs", "show", stopped.id).out
    assert (cli("runs", "resume", stopped.id, "--skip").code, (folder / "a/b").read_text()) == (0, "1")


def test_a_changed_text_a_file_and_a_routine_that_is_called_each_need_a_persons_word(do, runs, store, live, write):
    assert do("project.shell: {run: ['true']}").status == "done"
    changed = "routine: job\nsteps:\n  - project.shell: {run: ['false']}\n"
    Library(store).add(changed, "job.yaml")
    for routine in ("job", write("job.yaml", changed), live("routine: outer\nsteps:\n  - call: {routine: job}\n")):
        with pytest.raises(RunError, match="routines promote job"):
            runs.start(routine)


def test_a_caller_with_a_token_has_no_project(store, live):
    name = live("routine: job\nsteps:\n  - project.shell: {run: ['true']}\n")
    with connected(McpCaller(store, holder="ci")) as agent:
        assert "there is no folder" in agent.refused("routine_run", "start", name=name)["error"]


def test_an_input_stays_one_argument_and_plain_text(do, folder):
    text = "a b'; touch made $(touch made) ${inputs.x} *"
    receipt = do(
        "project.shell: {run: [printf, '<%s>', '${inputs.x}']}",
        """project.shell: {run: [sh, -c, 'printf %s "$1"', sh, '${inputs.x}']}""",
        "project.write: {path: note, text: '${inputs.x}'}",
        x=text,
    )
    assert [step.result for step in receipt.steps[:2]] == [f"<{text}>", text]
    assert ((folder / "note").read_text(), (folder / "made").exists()) == (text, False)


@pytest.mark.parametrize(
    ("run", "x", "cause"),
    [
        ("[ls, '${inputs.x}']", "--all", "taken for an option"),
        ("[env, bash, -lc, 'echo ${inputs.x}']", "a; touch made", "is read as code"),
        ("[sed, -i, 's/a/${inputs.x}/', note]", "b/g", "is read as code"),
        ("['${inputs.x}']", "ls", "the name of a program"),
    ],
)
def test_an_input_that_would_be_more_than_an_argument_is_refused_before_any_step(do, folder, run, x, cause):
    with pytest.raises(RunError, match=cause):
        do("project.write: {path: made, text: a}", f"project.shell: {{run: {run}}}", x=x)
    assert not (folder / "made").exists()


def test_so_is_such_a_value_from_an_earlier_step(do):
    receipt = do("project.check: {run: [echo, -v], output: said}", "project.shell: {run: [ls, '${said}']}")
    assert "taken for an option" in receipt.reason


@pytest.mark.parametrize("path", ["../out", "link/out", ".git/hooks/out", "ABSOLUTE"])
def test_file_steps_stay_in_the_project(do, folder, path):
    (folder / "link").symlink_to(folder.parent)
    receipt = do("project.write: {path: '${inputs.x}', text: a}", x=path.replace("ABSOLUTE", f"{folder.parent}/out"))
    assert ("it lies" in receipt.reason, list(folder.parent.glob("out")), (folder / ".git").exists()) == (
        True,
        [],
        False,
    )


def test_a_run_keeps_its_folder_wherever_it_is_answered(runs, routine, write, folder, tmp_path, monkeypatch):
    tools = write(
        "tools.py",
        """
        import pathlib, wellworn

        @wellworn.tool
        def save(name: str):
            print("Saving")
            pathlib.Path(name).write_text("Saved")
        """,
    )
    monkeypatch.chdir(folder)
    waiting = runs.start(routine("confirm: Save it?", "save: {name: report}", "save: {name: a/b}"), tools=tools)
    monkeypatch.chdir(tmp_path)
    assert "save failed: FileNotFoundError" in runs.answer(waiting.id, True).reason
    assert ((folder / "report").read_text(), (tmp_path / "report").exists()) == ("Saved", False)


def test_a_run_whose_folder_is_gone_waits(runs, routine, write, tmp_path, monkeypatch):
    tools = write("tools.py", "import wellworn\n@wellworn.tool\ndef save(): pass")
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    waiting = runs.start(routine("confirm: Save it?", "save"), tools=tools)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gone").rmdir()
    assert "where the run began" in runs.answer(waiting.id, True).waiting.text


@pytest.mark.parametrize(
    ("client", "file", "before", "skills"),
    [
        ("claude-code", ".mcp.json", '{"mcpServers": {"other": {"command": "x"}}}', ".claude/skills"),
        ("codex", ".codex/config.toml", '[mcp_servers.other]\ncommand = "x"', ".agents/skills"),
    ],
)
def test_one_command_names_the_server_and_keeps_the_skills_current(
    cli, store, live, folder, client, file, before, skills
):
    live(RELEASE)
    (folder / skills / "mine").mkdir(parents=True)
    (folder / file).parent.mkdir(exist_ok=True)
    (folder / file).write_text(before)
    assert [cli("connect", client, "--project", folder).code for _ in range(2)] == [0, 0]
    [servers] = (tomllib.loads if client == "codex" else json.loads)((folder / file).read_text()).values()
    assert (servers["other"], servers["wellworn"]["args"][-2:]) == ({"command": "x"}, ["--project", str(folder)])
    skill = read_manifest((folder / skills / "release/SKILL.md").read_bytes(), "SKILL.md", "release")
    assert skill.description.startswith("Release a new version of this package. Use it whenever")
    assert '"name": "release", "inputs": {"version"' in skill.instructions
    Library(store).suspend("release")
    cli("connect", client, "--project", folder)
    assert [path.name for path in (folder / skills).iterdir()] == ["mine"]


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_only_the_files_that_connect_makes_are_kept_out_of_git(cli, live, tmp_path, client):
    live(RELEASE)
    (project := tmp_path / "repository" / "app [1]").mkdir(parents=True)
    (project / ".mcp.json").write_text("{}")
    subprocess.run(["git", "init", "-q"], cwd=project.parent, check=True)
    assert "keeps them out of git" in cli("connect", client, "--project", project).out
    assert subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=project) == b".mcp.json\n"
