"""The file is the truth, and a person's edits are kept."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from wellworn.errors import PlanError
from wellworn.plans import writer
from wellworn.plans.folder import Folder
from wellworn.plans.markdown import Document
from wellworn.plans.model import NewStep
from wellworn.plans.reader import read_plan

BY_HAND = """\
Goal-less preamble, café\t
## Goal:
Paint the hall.
## Definition of done
- [ ] No drips
## Steps
### Monday
* [ ]  Buy paint\x20\x20
    * [ ] white, not cream

    * where: the corner shop
* [ ] Sand
```
- [ ] an example
## Log
```
<!--
- [ ] dropped
-->
## Log
The ladder is next door.
## Ideas
- [ ] Paint the door too"""


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "cp1252"), ("\r", "utf-8")]
)
def test_every_byte_that_a_person_wrote_is_kept(plans, file, evidence, newline, encoding):
    original = (BY_HAND + "\n").replace("\n", newline).encode(encoding)
    file.write_bytes(original)
    file.chmod(0o640)
    assert [step.text for step in plans.get("move").steps] == ["Buy paint", "Sand", "Paint the door too"]
    assert "white, not cream" in str(plans.claim("move", 1, by="ana"))
    plans.done("move", 1, **evidence)
    plans.log("move", "Half way.")
    assert [note.text for note in plans.next("move").notes] == ["The ladder is next door.", "Half way."]
    lines = file.read_bytes().replace(b"[x]", b"[ ]").splitlines(keepends=True)
    assert b"".join(line for line in lines if line in original.splitlines(keepends=True)) == original
    assert all(line.endswith(newline.encode()) for line in lines)
    assert file.stat().st_mode & 0o777 == 0o640


def test_a_file_without_a_log_or_a_last_newline_gets_both(plans, file, evidence):
    file.write_text("## Goal\nPaint.\n- a remark\n## Steps\n1. [ ] Sand")
    plans.done("move", 1, **evidence)
    assert plans.finish("move").finished
    assert "1. [x] Sand\n   - number: 1\n" in file.read_text()


def test_a_box_ticked_by_hand_is_unverified_until_it_has_evidence(plans, file, evidence):
    plans.done("move", 1, **evidence)
    edit(file, "[ ] 2.", "[X] 2.")
    assert [step.state for step in plans.get("move").steps] == ["done", "unverified", "blocked"]
    assert plans.next("move").next.number == 2
    with pytest.raises(PlanError, match=r"(?s)Step 2 is unverified.*Step 3 is not done"):
        plans.finish("move")
    plans.done("move", 2, **evidence)
    plans.done("move", 3, **evidence)
    assert plans.finish("move").finished


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        ("what: packed 12", "what: packed 40", "unverified"),
        ("books\n", "books\n  - check: true\n", "unverified"),
        ("[x]", "[ ]", "open"),
        ("Pack the books", "Pack all books", "done"),
        ("room 4", "*room*   4", "done"),
    ],
)
def test_what_an_edit_does_to_a_done_step(plans, file, evidence, old, new, state):
    plans.done("move", 1, **evidence)
    edit(file, old, new)
    assert plans.get("move").step(1).state == state


def test_evidence_that_is_copied_to_another_step_does_not_count(plans, file, evidence):
    plans.done("move", 1, **evidence)
    block = file.read_text().split("books\n")[1].split("- [ ] 2.")[0]
    edit(file, "[ ] 2. Book a van\n", f"[x] 2. Book a van\n{block}")
    assert [step.state for step in plans.get("move").steps][:2] == ["done", "unverified"]


def test_a_done_step_stays_done_when_a_person_puts_one_before_it_and_renumbers(plans, file, evidence):
    plans.done("move", 2, **evidence)
    edit(file, "[ ] 3. Drive", "[ ] 4. Drive")
    edit(file, "- [x] 2. Book", "- [ ] 2. Find tape\n- [x] 3. Book")
    assert [step.state for step in plans.get("move").steps] == ["open", "open", "done", "blocked"]
    edit(file, "Book a van", "Sell the desks")
    assert plans.get("move").step(3).state == "unverified"


def test_a_box_typed_without_a_space_before_it_is_a_step(plans, file, evidence):
    edit(file, "\n## Log", "-[ ] Hand in the keys\n\n## Log")
    assert plans.done("move", 4, **evidence).state == "done"


def test_a_step_put_in_above_does_not_move_a_claim(plans, file, evidence):
    file.write_text(BY_HAND)
    plans.claim("move", 2, by="ana")
    edit(file, "* [ ]  Buy", "* [ ] Cover the floor\n* [ ]  Buy")
    assert plans.done("move", 2, by="ana", **evidence).text == "Sand"


def test_a_save_in_the_midst_of_a_change_is_kept(plans, file, monkeypatch):
    replace = Folder.replace

    def after_a_save(*arguments):
        monkeypatch.setattr(Folder, "replace", replace)
        edit(file, "a van", "a lorry")
        return replace(*arguments)

    monkeypatch.setattr(Folder, "replace", after_a_save)
    assert plans.claim("move", 2, by="ana").step.text == "Book a lorry"
    assert file.read_text().count("claimed step 2") == 1


@pytest.mark.parametrize(
    ("old", "box"),
    [
        ("- [ ] 2.", "  - [ ] Find tape"),
        ("- [ ] 2.", "\t\t1. [~] Find tape"),
        ("- [ ] 2.", "> - [ ] Find tape"),
        ("## Steps", "- [ ] Find tape"),
    ],
)
def test_a_plan_with_an_open_box_that_is_no_step_cannot_be_finished(plans, file, evidence, old, box):
    edit(file, old, f"{box}\n```\n- [ ] an example\n```\n{old}")
    for number in (1, 2, 3):
        plans.done("move", number, **evidence)
    assert "Find tape" in str(plans.next())
    with pytest.raises(PlanError, match=r"A box is open.* line \d+: .*Find tape$"):
        plans.finish("move")
    edit(file, box, box.replace("[ ]", "[x]").replace("[~]", "[X]"))
    assert plans.finish("move").finished


def test_a_step_added_to_a_finished_plan_opens_it_again(plans, file, evidence):
    for number in (1, 2, 3):
        plans.done("move", number, **evidence)
    plans.finish("move")
    file.write_text(file.read_text() + "- [ ] Unpack\n")
    assert (plans.get("move").finished, plans.next().next.text) == (False, "Unpack")
    plans.done("move", 4, **evidence)
    assert (plans.get("move").finished, plans.finish("move").finished) == (False, True)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("2. Book", "1. Book", "move.md:14: step 1 is also on line 13"),
        ("after: 1, 2", "after: the van", 'move.md:16: "after" takes the numbers'),
        ("after: 1, 2", "after: 9", "move.md:16: step 3 comes after step 9"),
        ("after: 1, 2", "claimed: me", "move.md:16: a claim reads"),
        ("- [ ] 2.", "```\n- [ ] 2.", "move.md:14: this block is never closed"),
        ("Plan", "P\x00", "is not UTF-8"),
    ],
)
def test_a_broken_file_is_named_with_its_line_and_left_alone(plans, file, old, new, problem):
    edit(file, old, new)
    before = file.read_bytes()
    with pytest.raises(PlanError, match=problem):
        plans.log("move", "A note")
    assert (file.read_bytes(), plans.list(), list(plans.problems())) == (before, [], ["move"])


def test_the_pointer_lists_the_active_plans_and_keeps_what_else_it_holds(plans, project, evidence):
    pointer = project / "PLANS.md"
    pointer.write_bytes(b"Ours \xe9\n" + pointer.read_bytes() + b"The end")
    (project / "plans" / "README.md").write_text("Not a plan.\n")
    plans.new("sign", "Order a sign <!-- wellworn plans: to here -->", ["Order it"])
    plans.claim("move", 1, by="ana")
    assert b"(0 of 3 steps done; claimed: 1)" in pointer.read_bytes()
    assert b"plan next sign" in pointer.read_bytes()
    plans.done("sign", 1, **evidence)
    plans.finish("sign")
    text = pointer.read_bytes()
    assert (text[:7], text[-7:], b"sign" in text, b"README" in text) == (b"Ours \xe9\n", b"The end", False, False)


def test_a_pointer_that_cannot_be_written_does_not_undo_the_change(plans, project, evidence, caplog):
    (project / "PLANS.md").write_text("Ours", encoding="utf-16")
    assert plans.done("move", 1, **evidence).state == "done"
    assert ((project / "PLANS.md").read_text(encoding="utf-16"), "not UTF-8" in caplog.text) == ("Ours", True)


PIECES = ["\n", "\r", "\x0c", "\u2028", " ", "- [x] ", "1. ", "## Log", "```", "<!--", "\\", "- check: a", "é", "\xa0"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(goal=texts, text=texts)
def test_text_stays_text(goal, text):
    assume(goal.strip() and text.strip())
    data = writer.new_plan("p", goal, goal, [NewStep(text, done_when=text), NewStep("Last")])
    plan = read_plan(Document(data, "p.md"), "p", Path(), datetime.now(UTC))
    assert plan.goal.split() == plan.done_when.split() == goal.split()
    flat = " ".join(text.split())
    assert [(one.text, one.state, one.check) for one in plan.steps] == [(flat, "open", ""), ("Last", "open", "")]
    assert (plan.steps[0].done_when, plan.log) == (flat, ())
