import shlex
import sys
import time

import pytest

import wellworn
from wellworn.errors import PlanError
from wellworn.plans.plans import Plans
from wellworn.runs.runs import Runs


def states(plans):
    return [step.state for step in plans.get("move").steps]


def python(code):
    return shlex.join([sys.executable, "-S", "-c", code])


def test_next_is_all_that_a_fresh_agent_needs(plans, project, evidence):
    plans.done("move", 1, **evidence)
    for number in range(7):
        plans.log("move", f"remark {number}")
    position = Plans(project).next("move")
    assert (position.next.number, position.ready, position.remaining) == (2, (2,), 2)
    assert [note.text for note in position.notes] == [f"remark {number}" for number in range(2, 7)]
    for part in ("Move the office.", "The old lease is ended.", "packed 12 boxes", "Next: step 2. Book a van"):
        assert part in str(position)


def test_a_step_waits_for_those_before_it(plans, evidence):
    assert states(plans) == ["open", "open", "blocked"]
    plans.done("move", 1, **evidence)
    with pytest.raises(PlanError, match="waits for step 2"):
        plans.claim("move", 3, by="ana")
    with pytest.raises(PlanError, match="waits for step 2"):
        plans.done("move", 3, **evidence)
    plans.done("move", 2, **evidence)
    assert plans.claim("move", by="ana").step.number == 3


def test_a_lease_keeps_others_out_until_it_expires(plans, clock, evidence):
    plans.claim("move", 1, by="ana", lease=100)
    clock.advance(99)
    for attempt in (
        lambda: plans.claim("move", 1, by="ben"),
        lambda: plans.done("move", 1, by="ben", **evidence),
        lambda: plans.release("move", 1, by="ben"),
    ):
        with pytest.raises(PlanError, match="claimed by ana"):
            attempt()
    clock.advance(1)
    brief = plans.claim("move", 1, by="ben")
    assert (brief.attempts, "last by ana" in str(brief)) == (1, True)
    with pytest.raises(PlanError, match="claimed by ben"):
        plans.done("move", 1, by="ana", **evidence)
    assert plans.done("move", 1, **evidence).evidence.by == "ben"


def test_renewing_extends_a_lease_and_never_takes_a_step_back(plans, clock):
    plans.claim("move", 1, by="ana", lease=100)
    plans.renew("move", 1, by="ana", lease=300)
    clock.advance(200)
    assert states(plans)[0] == "claimed"
    clock.advance(200)
    plans.claim("move", 1, by="ben")
    plans.release("move", 1, by="ben", note="The tape ran out.")
    with pytest.raises(PlanError, match="ana does not hold"):
        plans.renew("move", 1, by="ana")
    assert "The tape ran out." in str(plans.claim("move", 1, by="ana"))


def test_a_helper_that_restarts_gets_its_own_step_and_is_warned(plans):
    assert [plans.claim("move", by=name).step.number for name in ("ana", "ben")] == [1, 2]
    again = plans.claim("move", by="ben")
    assert (again.step.number, again.attempts) == (2, 1)
    assert plans.next("move", by="cy").next is None
    with pytest.raises(PlanError, match="is free"):
        plans.claim("move", by="cy")


def test_a_brief_has_the_task_the_state_the_recovery_and_what_done_means(plans, evidence):
    plans.done("move", 1, **evidence)
    plans.claim("move", 2, by="ben")
    plans.add("move", {"text": "Hand in keys", "done_when": "A slip is signed", "recover": "Ask the porter"})
    task, _, state, recovery, means = str(plans.claim("move", 4, by="ana")).split("\n\n")
    assert "Hand in keys" in task
    assert "packed 12 boxes" in state
    assert "Not yours: 2. Book a van (ben" in state
    assert "Ask the porter" in recovery
    assert "A slip is signed" in means


@pytest.mark.parametrize("key", ["what", "where", "how", "verified"])
def test_hollow_answers_are_refused(plans, file, evidence, key):
    before = file.read_bytes()
    blank = ["", " \n", "...", "xxx", "\u200b", "✅"]
    idle = ["n/a", "N/A.", "done", "Done!", "it works", "see above", "TBD", "done/ok", "do\u200bne", "TEXT", "no idea"]
    for answer in blank + idle:
        with pytest.raises(PlanError, match=f'"{key}" is'):
            plans.done("move", 1, **evidence | {key: answer})
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "answer",
    [
        "I didn't run the suite",
        "not tested on staging",
        "will verify tomorrow",
        "No tests were run.",
        "the tests were not run",
        "skipped the tests",
    ],
)
def test_saying_that_it_was_not_verified_is_no_verification(plans, evidence, answer):
    with pytest.raises(PlanError, match="not verified"):
        plans.done("move", 1, **evidence | {"verified": answer})


def test_a_key_is_kept_out_of_the_file_but_talk_of_one_is_not(plans, file, evidence):
    command, before = "ran it with API_KEY=sk-live-" + "a1" * 12, file.read_bytes()
    for attempt in (lambda: plans.done("move", 1, **evidence | {"how": command}), lambda: plans.log("move", command)):
        with pytest.raises(PlanError, match="holds an access key") as refusal:
            attempt()
        assert "a1a1" not in str(refusal.value)
    assert file.read_bytes() == before
    assert plans.done("move", 1, **evidence | {"how": "set password=hash2 in the fixture"}).state == "done"


def test_one_answer_does_not_serve_for_all(plans, evidence):
    with pytest.raises(PlanError, match="several questions"):
        plans.done("move", 1, **dict.fromkeys(evidence, "packed the books"))


@pytest.mark.parametrize(
    "answer", ["a.c", "test/", "/etc", "make test", "pytest", "12 passed", "数了箱子", "no tests failed"]
)
def test_short_answers_that_say_something_are_taken(plans, evidence, answer):
    assert plans.done("move", 1, **evidence | {"verified": answer}).evidence.verified == answer


def test_a_step_is_done_once(plans, evidence):
    plans.done("move", 1, **evidence)
    with pytest.raises(PlanError, match="already done"):
        plans.done("move", 1, **evidence)


def test_a_check_must_pass_and_its_output_stays_out_of_the_file(plans, project, file, evidence):
    plans.add("move", {"text": "Sign", "check": python("print('hush' * 2, '`;  |'); open('slip')")})
    with pytest.raises(PlanError, match=r"(?s)exited with status 1.*hushhush `;  \|"):
        plans.done("move", 4, **evidence)
    assert "hushhush" not in file.read_text()
    assert plans.next("move").notes[-1].kind == "failed"
    (project / "slip").touch()
    assert plans.done("move", 4, **evidence).evidence.check == "the check passed"


@pytest.mark.parametrize("check", ["echo a && false", "echo a > made", "echo $(touch made)", "echo 'open", "a\nb"])
def test_shell_syntax_is_refused_and_never_run(plans, project, file, evidence, check):
    with pytest.raises(PlanError, match="The check of step 4"):
        plans.add("move", {"text": "Sign", "check": check})
    file.write_text(file.read_text().replace("books\n", f"books\n  - check: {check}\n"))
    with pytest.raises(PlanError, match="is not done"):
        plans.done("move", 1, **evidence)
    assert not (project / "made").exists()


def test_a_check_that_hangs_is_stopped_with_what_it_started(plans, project, evidence):
    child = "import time; time.sleep(0.8); open('late', 'w')"
    check = python(f"import subprocess, sys; subprocess.run([sys.executable, '-S', '-c', {child!r}])")
    plans.add("move", {"text": "Wait", "check": check, "timeout": 0.3})
    with pytest.raises(PlanError, match=r"stopped after 0\.3 seconds"):
        plans.done("move", 4, **evidence)
    time.sleep(1)
    assert not (project / "late").exists()


def test_a_check_that_prints_without_end_is_stopped(plans, evidence, monkeypatch):
    monkeypatch.setattr("wellworn.runs.processes.MOST_PRINTED", 1000)
    plans.add("move", {"text": "Talk", "check": python("while True: print('more')")})
    with pytest.raises(PlanError, match=r"stopped after .* bytes"):
        plans.done("move", 4, **evidence)


def test_a_caller_without_checks_can_neither_add_nor_run_one(plans, project, evidence):
    step = {"text": "Sign", "check": python("open('made', 'w')")}
    plans.add("move", step)
    limited = Plans(project, checks=False)
    for attempt in (
        lambda: limited.add("move", step),
        lambda: limited.new("other", "A goal", [step]),
        lambda: limited.done("move", 4, **evidence),
    ):
        with pytest.raises(PlanError, match="here"):
            attempt()
    assert not (project / "made").exists()


def test_only_a_real_run_that_is_done_can_be_cited(plans, project, store, evidence, cli):
    @wellworn.tool
    def hire_van() -> str:
        return "V7"

    (project / "hire.yaml").write_text("routine: hire\nsteps:\n  - confirm: Hire a van?\n  - hire_van\n")
    runs, citing = Runs(store), Plans(project, store)
    runs.start("hire.yaml", tools=[hire_van], id="asked")
    runs.start("hire.yaml", tools=[hire_van], answers={"confirm": "yes"}, id="dry", dry_run=True)
    runs.start("hire.yaml", tools=[hire_van], answers={"confirm": "yes"}, id="real")
    for run, reason in {"asked": '"waiting"', "dry": "dry run", "never": "cannot be cited"}.items():
        with pytest.raises(PlanError, match=reason):
            citing.done("move", 2, receipt=run, **evidence)
    flags = [part for key, text in evidence.items() for part in (f"--{key}", text)]
    cited = cli("plan", "done", "move", 2, *flags, "--receipt", "real", "--json").json()
    assert (cited["state"], cited["evidence"]["receipt"]) == ("done", "run real of hire")


@pytest.mark.parametrize(
    ("name", "steps", "reason"),
    [
        ("../out", ["A"], "cannot name a plan"),
        ("MOVE", ["A"], "exists already"),
        ("new", [], "at least one step"),
        ("new", "A step", "at least one step"),
        ("new", [" "], "Step 1 is blank"),
        ("new", ["A" * 10_001], "limit"),
        ("new", ["A"] * 1001, "at most 1,000"),
        ("new", [{"title": "A"}], 'has "text"'),
        ("new", [{"text": "A", "after": [2]}], "no such step"),
        ("new", [{"text": "A", "after": [2]}, {"text": "B", "after": [1]}], "circle"),
        ("new", [{"text": "A", "timeout": -1}], "number of seconds"),
    ],
)
def test_a_bad_plan_is_not_written(plans, project, name, steps, reason):
    with pytest.raises(PlanError, match=reason):
        plans.new(name, "A goal", steps)
    assert sorted(path.name for path in project.parent.rglob("*.md")) == ["PLANS.md", "move.md"]
