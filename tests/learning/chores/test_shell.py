import subprocess

import pytest

from tests.learning.chores.logs import ROOT, call, sh
from wellworn.learning.chores.actions import Session
from wellworn.learning.chores.programs import kind_of_command
from wellworn.learning.chores.shell import commands_in
from wellworn.messages.effects import Effects
from wellworn.messages.model import Conversation


def actions(*calls, effects=None):
    session = Session(Conversation(tuple(one for pair in calls for one in pair), folder=ROOT), effects or Effects())
    return [action for turn, _ in calls for action in session.actions(turn.calls[0])]


@pytest.mark.parametrize(
    "words",
    [
        r"""a\ b 'c "d' "e \" \$f \n" g"h"'i' '' "" """,
        '"one\n  two\n\nthree " "caf\u00e9 $V" ${V}x "$V $V" v$V HEAD@{1} --a=b \\\n last',
        "\"$(cat <<'EOF'\n  Title\n\n`body` $V\nEOF\n)\" after",
        "-f - <<'EOF'\na - <<b\nEOF",
        "-f - 2>&1",
        '"$(cat <<EOF\n  Title $V\n\\$x\nEOF\n)"',
    ],
)
def test_words_are_those_that_bash_gives(words):
    line = f"V=1.2; printf '%s\\0' {words}"
    ((command,), _) = commands_in(line, "/")
    printed = subprocess.run(["bash", "-c", line], capture_output=True, check=True).stdout.decode()
    assert list(command.words[2:]) == printed.split("\0")[:-1]


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        ("browse", ["cat a | grep b", "sed -n 1,5p a", "git log --oneline", "find . -name '*.py'", "deploy --help"]),
        ("probe", ["git tag -l 'v*'", "git branch", "kubectl -n prod get pods", "curl -fsS x", "gh pr view 3"]),
        (
            "test",
            ["uv run pytest -q", "python -m pytest", "npm run lint", "make test", "CI=1 cargo test", "ruff check"],
        ),
        ("write", ["frobnicate", "./test", "git tag v1", "git branch -d x", "find . -delete", "curl -X POST x"]),
        ("write", ["ruff check --fix", "make test deploy", "npm run list", "cat $(rm x)", "ls | xargs rm", "if (("]),
        ("write", ["git config user.name x", "sort -o a a", "python cat", "kubectl delete pod status"]),
    ],
)
def test_a_command_is_a_write_unless_it_is_known_not_to_be(kind, lines):
    found = {line: kind_of_command(commands_in(line, "/")[0][0].parts) for line in lines}
    assert found == dict.fromkeys(lines, kind)


def test_a_line_is_taken_apart_with_its_folders():
    found = actions(sh(f"cd {ROOT}/web && npm ci 2>&1 | tail -3; (cd .. && make {ROOT}/x)"), sh("npm publish"))
    assert [(one.folder, one.words) for one in found] == [
        ("web", ("npm", "ci")),
        ("", ("make", "./x")),
        ("web", ("npm", "publish")),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "export A='x y'; printenv A > out",
        "tr a-z A-Z >> out <<'EOF'\nhello $x\nEOF",
        "N=$(echo 3); seq $N > out",
        "for one in a b; do echo $one; done | sort -r > out",
    ],
)
def test_what_needs_a_shell_is_a_script_that_does_the_same(line, tmp_path):
    (action,) = actions(sh(line))
    texts = []
    for words in (["bash", "-c", line], action.words):
        subprocess.run(words, cwd=tmp_path, check=True)
        texts.append((tmp_path / "out").read_text())
        (tmp_path / "out").unlink()
    assert (action.kind, texts[0]) == ("write", texts[1])


@pytest.mark.parametrize(
    "result",
    [
        '{"output": "no", "metadata": {"exit_code": 1, "duration_seconds": 0.1}}',
        "Exit code: 1\nWall time: 0 seconds\nOutput:\nno",
        "Chunk ID: 1f\nWall time: 0.1 seconds\nProcess exited with code 1\nOriginal token count: 1\nOutput:\nno",
    ],
)
def test_codex_tells_of_a_failure_in_its_output(result):
    (action,) = actions(call("shell", result, command=["bash", "-lc", "make ship"], workdir=ROOT))
    assert (action.words, action.ok, action.printed) == (("make", "ship"), False, "no")


def test_a_slow_command_ends_as_its_last_poll_says():
    started = call(
        "exec_command", "Wall time: 9 seconds\nProcess running with session ID 7\nOutput:\n", cmd="make ship"
    )
    polled = call(
        "write_stdin", "Wall time: 1 seconds\nProcess exited with code 2\nOutput:\nno", session_id=7, chars=""
    )
    assert [(one.ok, one.obstacle) for one in actions(started, polled)] == [(False, "")]


def test_a_failure_behind_a_pipe_is_seen():
    assert [one.ok for one in actions(sh("pytest | tail -1", "2 failed"), sh("pytest | tail -1", "0 failed"))] == [
        False,
        True,
    ]


def test_a_line_that_fails_is_not_blamed_on_its_last_echo():
    assert [one.ok for one in actions(sh("make && git push && echo done", "refused", 1))][:2] == [None, False]


def test_the_settings_can_make_a_command_a_read():
    effects = Effects(reads_when={"Bash": {"command": ("./peek*",)}})
    assert [one.kind for one in actions(sh("./peek a"), sh("./poke a"), effects=effects)] == ["probe", "write"]
