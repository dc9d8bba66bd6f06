"""Codex's calls, as its `exec` tool wraps them in JavaScript."""

import json

import pytest

from tests.learning.chores.logs import VERSIONS, call, learned, lines, only, session

HEAD = "Script completed\nWall time 0.1 seconds\nOutput:\n\n"


def script(source, printed=""):
    return call("exec", HEAD + printed, input=source)


def whole(command, status=0):
    ended = json.dumps({"chunk_id": "a", "exit_code": status, "output": ""})
    return script(f"// @exec: {{}}\ntext(await tools.exec_command({{cmd: '{command}', tty: false,}}));", ended)


def plain(command, printed=""):
    return script(f"const r = await tools.exec_command({{cmd:{json.dumps(command)}}}); text(r.output)", printed)


def release(number, *last):
    old, new = VERSIONS[number : number + 2]
    patch = f'*** Begin Patch\n*** Update File: a.toml\n@@\n-version = "{old}"\n+version = "{new}"\n*** End Patch'
    both = "await Promise.all([tools.exec_command({cmd: `ls`}), tools.exec_command({cmd: `git log`})])"
    edit = script(f"const patch = {json.dumps(patch)};\ntext(await tools.apply_patch(patch));", "{}")
    return session(f"Ship {new}", script(both), edit, plain("pytest", "3 passed"), whole(f"./ship {new}"), *last)


def test_a_script_is_read_as_the_calls_in_it():
    assert lines(only(map(release, range(5))))[1:] == [
        'set_value a.toml {"after": "version = \\"", "value": "${inputs.version}"}',
        "$ pytest",
        "$ ./ship '${inputs.version}'",
    ]


@pytest.mark.parametrize("failure", [whole("./tell", 1), plain("./tell", "fatal: no")])
def test_a_failure_shows_by_its_status_or_else_by_its_output(failure):
    (found,) = learned([*map(release, range(4)), release(4, failure)])
    assert found.cost.unsettled == ("it succeeded on 4 of the 5 occasions that it takes",)


@pytest.mark.parametrize(
    "source",
    [
        "if (x) await tools.exec_command({cmd: './tell'})",
        "await tools.exec_command({cmd: './tell ' + x})",
        "await tools.exec_command({cmd: `./tell ${x}`})",
        "await tools.exec_command({cmd: './tell'",
    ],
)
def test_calls_that_are_computed_are_not_guessed(source):
    (found,) = learned(release(number, script(source)) for number in range(5))
    assert found.cost.unsettled == ("the agent's calls are computed by a script",)
