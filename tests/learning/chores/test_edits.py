"""An edit is learned from five examples, and must then make the sixth."""

import pytest

from tests.learning.chores.logs import VERSIONS, edit, learned, only, patch, read, session, sh, write
from wellworn.routines.edits import set_value
from wellworn.routines.model import CallTool
from wellworn.routines.project_steps import CHANGES_FILE, READ
from wellworn.routines.templates import render
from wellworn.runs.project import ProjectFolder
from wellworn.runs.tools import NotCalledError

NOTES = ["Add export.", "Add a dark theme.", "Add tags, and search.", "Add undo.", "Add it.", "Fix a crash"]


def made_by(found, inputs, tmp_path, text):
    (tmp_path / "file").write_bytes(text.encode())
    project, scope = ProjectFolder(tmp_path, tmp_path / "home", approved=True), {"inputs": inputs}
    for step in found.routine.steps:
        if isinstance(step, CallTool) and step.tool in (*CHANGES_FILE, READ):
            scope[step.output] = project.tools()[step.tool].call(render(step.arguments, scope), None)
    return (tmp_path / "file").read_bytes().decode()


def sessions(changes):
    return [session(f"Ship {VERSIONS[at + 1]}", change, sh("./ship")) for at, change in enumerate(changes)]


def sections(last, head):
    return "".join(f"{head.format(VERSIONS[at])}\n\n- {NOTES[at - 1]}\n\n" for at in range(last, -1, -1))


@pytest.mark.parametrize("way", ["edit", "write", "patch"])
@pytest.mark.parametrize(
    ("top", "head"),
    [
        ("", "## {}"),
        ("# Changes\n\n", "## v{}"),
        ("# Changes\n\nAll of them are\nlisted here.\n\n", "## [{}]"),
        ("# Changes\n\n## Unreleased\n\n", "## {}"),
        ("Changes\n=======\n\n", "Version {}"),
    ],
)
def test_a_section_on_top_overwrites_no_heading(top, head, way, tmp_path):
    def change(at):
        old, new = top + sections(at, head), top + sections(at + 1, head)
        first, added = head.format(VERSIONS[at]), sections(at + 1, head).removesuffix(sections(at, head))
        if way == "patch":
            hunk = "".join(f"+{line}" for line in added.splitlines(True)) + f" {first}\n"
            return sh("head -n 8 file", "".join(old.splitlines(True)[:8])) + patch("file", hunk)
        return edit("file", first, added + first, old) if way == "edit" else read("file", old) + write("file", new, "")

    found = only(sessions(map(change, range(5))))
    inputs = {"version": VERSIONS[6], "note": NOTES[5]}
    assert made_by(found, inputs, tmp_path, top + sections(5, head)) == top + sections(6, head)


@pytest.mark.parametrize(
    "form",
    [
        '{{\n  "name": "app",\n  "version": "{}",\n  "main": "a.js"\n}}\n',
        '[package]\nversion = "{}"\n\n[dependencies.log]\nversion = "0.4"\n',
        "db:\n  tag: 9.6.0\nweb:\n  tag: {}  # pinned\n",
        "FROM registry/base:{}-slim AS build\nRUN make\n",
        "<project>\n  <version>{}</version>\n</project>\n",
        "name app\nVERSION {}\n",
        "{}\n",
        "a=1\r\nversion={0}\r\nagent=app/{0}\r\n",
    ],
)
def test_a_value_is_found_again(form, tmp_path):
    texts = [form.format(one) for one in VERSIONS]
    found = only(sessions(edit("file", texts[at], texts[at + 1], texts[at]) for at in range(5)))
    assert made_by(found, {"version": "7.10.3"}, tmp_path, texts[6]) == form.format("7.10.3")


@pytest.mark.parametrize(
    "command",
    [
        """sed -i 's/^version = ".*"/version = "{1}"/' file""",
        """sed -i '' -E 's|^(version = )"{0}"|\\1"{1}"|' file""",
        """V={1} && sed -i "s/version = \\"{0}\\"/version = \\"$V\\"/" file""",
    ],
)
def test_sed_is_an_edit_like_any_other(command, tmp_path):
    found = only(sessions(sh(command.format(*VERSIONS[at:])) for at in range(5)))
    assert made_by(found, {"version": "3.0"}, tmp_path, 'a = 1\nversion = "2.9"\n') == 'a = 1\nversion = "3.0"\n'


def test_the_value_that_is_replaced_can_be_used(tmp_path):
    def change(at):
        old, new = VERSIONS[at : at + 2]
        return edit("file", old, new, f"now: {old}\nlinks:\n") + sh(f"echo '  {old}...{new}' >> file")

    found = only(sessions(map(change, range(5))))
    assert made_by(found, {"version": "4.0"}, tmp_path, "now: 3.1\nlinks:\n") == "now: 4.0\nlinks:\n  3.1...4.0\n"


def test_lines_that_go_in_a_new_place_each_time_give_no_routine():
    text = "".join(f"{name}\n" for name in ("ant", "cat", "eel", "gnu", "ibis", "kite", "mole"))
    pairs = [("cat", "dog"), ("ant", "bee"), ("kite", "lark"), ("eel", "fox"), ("gnu", "hen")]
    (found,) = learned(sessions(edit("file", old, f"{old}\n{new}", text) for old, new in pairs))
    assert (found.routine, found.cost.unsettled) == (None, ("no one rule says where the new lines go in file",))


def test_one_example_that_goes_elsewhere_is_not_outvoted():
    text = "# Top\nfirst\n# Other\nlast\n"
    changes = [edit("file", one, f"{one}\nv{VERSIONS[at]}", text) for at, one in enumerate(["# Top"] * 5 + ["# Other"])]
    assert [one.routine for one in learned(sessions(changes))] == [None]


def test_a_value_is_not_looked_for_in_the_next_block():
    with pytest.raises(ValueError, match="no line under 'db:'"):
        set_value("db:\n  image: a\nweb:\n  tag: 1\n", "tag: ", "2", under="db:")


def test_lines_that_are_there_already_are_not_inserted_again(tmp_path):
    found = only(sessions(edit("file", "# Top", f"# Top\nv{one}", "# Top\nend\n") for one in VERSIONS[1:6]))
    with pytest.raises(NotCalledError, match="it has these lines already"):
        made_by(found, {"version": "1.0"}, tmp_path, "# Top\r\nv2.0\r\nv1.0\r\n")


def test_a_value_is_found_under_a_heading_further_up(tmp_path):
    def values(api, worker):
        return f'api:\n  image:\n    tag: "{api}"\nworker:\n  image:\n    tag: "{worker}"\n'

    changes = (edit("file", *VERSIONS[at : at + 2], values("0.8", VERSIONS[at])) for at in range(5))
    assert made_by(only(sessions(changes)), {"version": "3.0"}, tmp_path, values(1, 2)) == values(1, "3.0")


def test_a_lock_file_has_its_own_version_in_two_places(tmp_path):
    def lock(version):
        own = f'"version": "{version}"'
        other = '"a": {\n      "version": "0.1",\n      "funding": [\n        {\n        }\n      ]\n    }'
        return f'{{\n  {own},\n  "packages": {{\n    "": {{\n      {own}\n    }},\n    {other}\n  }}\n}}\n'

    changes = (read("file", lock(VERSIONS[at])) + write("file", lock(VERSIONS[at + 1]), "Updated") for at in range(5))
    assert made_by(only(sessions(changes)), {"version": "3.0"}, tmp_path, lock("0.1")) == lock("3.0")


def test_a_note_of_several_lines_is_one_input():
    def noted(note):
        change = edit("file", "# Changes\n", f"# Changes\n- {note}\n", "# Changes\n- First.\n")
        return session("Note this: " + note.replace("\n- ", " "), change, sh("./ship"))

    notes = ["Fix a leak.", "Add undo.\n- Drop tabs.", "Faster start", "Handle names.\n- New docs.", "Mend it"]
    assert list(only(map(noted, notes)).routine.inputs) == ["note"]


def test_a_version_inside_a_replaced_line_is_read_and_not_asked_for(tmp_path):
    def links(old, new=None):
        return f"[next]: x/v{new}...HEAD\n[{new}]: x/v{old}...v{new}\n" if new else f"[next]: x/v{old}...HEAD\n"

    pairs = (VERSIONS[at : at + 2] for at in range(5))
    found = only(sessions(edit("file", links(old), links(old, new), "# Links\n" + links(old)) for old, new in pairs))
    assert made_by(found, {"version": "3.0"}, tmp_path, "# Links\n" + links("2.9")) == "# Links\n" + links("2.9", "3.0")


def test_two_lines_that_the_logs_show_as_one_give_no_routine():
    def twice(at):
        hunk = f'-"version": "{VERSIONS[at]}"\n+"version": "{VERSIONS[at + 1]}"\n'
        return patch("file", f"{hunk}@@\n{hunk}")

    (found,) = learned(sessions(map(twice, range(5))))
    assert found.cost.unsettled == ("the logs do not tell apart the lines that an edit of file changes",)
