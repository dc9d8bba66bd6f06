import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.main import get_command

from scripts.command_reference import commands
from tests.support.library import history_file, record
from wellworn.cli import app
from wellworn.cli.common import printable


def test_version_is_the_packages(cli):
    assert cli("--version") == (0, f"wellworn {version('wellworn')}\n", "")


def test_wrong_usage_is_status_two_on_standard_error(cli):
    for arguments in (["nonsense"], ["import"], ["routines", "list", "--agent", ""]):
        code, out, err = cli(*arguments)
        assert (code, out) == (2, "")
        assert "Usage" in err


@pytest.mark.sqlite
def test_a_failure_is_one_message_and_status_one(cli, home):
    home.mkdir()
    (home / "wellworn.db").write_text("rubbish " * 100)
    code, out, err = cli("routines", "list", "--json")
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert "is damaged" in err


@pytest.mark.parametrize("at", [0, 1, 2])
def test_home_may_stand_before_or_after_the_command(cli, tmp_path, home, at):
    other = tmp_path / "other"
    other.mkdir()
    (other / "wellworn.toml").write_text("nonsense = 1")
    arguments = ["routines", "list"]
    arguments[at:at] = ["--home", other]
    assert str(other / "wellworn.toml") in cli(*arguments).err


def test_every_command_is_given_the_home_from_either_position(tmp_path):
    root, homeless = get_command(app), []
    for path, command in commands(root):
        if hasattr(command, "commands"):
            continue
        if "home" not in [one.name for one in command.params]:
            homeless.append(path)
            continue
        given = []
        command.callback = lambda given=given, **values: given.append(values["home"])
        for parameter in command.params:
            parameter.required = False
        for arguments in (["--home", str(tmp_path), *path.split()], [*path.split(), "--home", str(tmp_path)]):
            root.main(arguments, standalone_mode=False)
        assert list(map(str, given)) == [str(tmp_path)] * 2, path
    assert homeless == ["routines schema"]


def test_a_token_is_made_in_the_home_that_stands_first(cli, another_store):
    assert cli("--home", wanted := another_store().with_name("wanted"), "tokens", "create", "ana").code == 0
    assert [any(folder.glob("*.tokens-*")) for folder in (wanted, wanted.with_name("home"))] == [True, False]


@pytest.mark.parametrize("command", [["learn"], ["threads", "compact"]])
def test_help_shows_no_value_after_a_flag(cli, command):
    shown = cli(*command, "--help").out
    assert "--json" in shown
    assert "bool" not in shown


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "wellworn", "--help"]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert "typer" in imported
    assert imported & {"alembic", "numpy", "openai", "sklearn", "sqlalchemy", "uvicorn"} == set()


@pytest.mark.parametrize("arguments", [["export"], ["routines", "list"], ["routines", "list", "--json"]])
@pytest.mark.slow
def test_a_closed_pipe_is_quiet(cli, tmp_path, arguments):
    cli("import", history_file(tmp_path, *map(record, range(50))))
    command = [sys.executable, "-m", "wellworn", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_printable_text_cannot_act_on_a_terminal():
    assert printable("a\x1b[2J\r\x9b\u202e\ud800 é\tb\n") == "a\\x1b[2J\\r\\x9b\\u202e\\ud800 é\tb\n"
    assert printable("one\n two three", width=8) == "one two…"
