"""Several processes and several plans in one folder."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from wellworn.errors import PlanError
from wellworn.plans.plans import Plans

EXAMPLE = Path(__file__).parents[2] / "examples" / "planned_work"
RACER = """
import json, sys
from wellworn.errors import PlanError
from wellworn.plans.plans import Plans

me, won, plans = int(sys.argv[1]), [], Plans(".")
print(flush=True)
sys.stdin.read()
for number in range(1, 13):
    try:
        won.append(plans.claim("contested", number, by=f"racer {me}").step.number)
    except PlanError:
        pass
    if number % 4 == me:
        plans.done("shared", number, what=f"part {number}", where="hall", how="by hand", verified="measured")
print(json.dumps(won))
"""


def test_of_two_claims_one_wins_and_of_two_done_steps_both_are_kept(project):
    plans = Plans(project)
    for name in ("contested", "shared"):
        plans.new(name, "A race", [f"Part {number}" for number in range(1, 13)])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", RACER, str(me)], **pipes) for me in range(4)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    won = []
    for me, racer in enumerate(racers):
        with racer:
            won += [(number, f"racer {me}") for number in json.loads(racer.stdout.read())]
    assert sorted(won) == [(step.number, step.claim.by) for step in plans.get("contested").steps]
    assert [step.evidence.what for step in plans.get("shared").steps] == [f"part {number}" for number in range(1, 13)]
    assert "12 of 12 steps done" in (project / "PLANS.md").read_text()


def test_each_agent_resumes_its_own_plan(plans):
    plans.new("sign", "Order a sign.", ["Draw it", "Order it"], by="cy")
    plans.claim("move", 2, by="ana")
    plans.claim("sign", 1, by="ben")
    resumed = {name: (found.name, found.next.number) for name in ("ana", "ben", "cy") if (found := plans.next(by=name))}
    assert resumed == {"ana": ("move", 2), "ben": ("sign", 1), "cy": ("sign", 2)}
    for stranger in (None, "dee"):
        with pytest.raises(PlanError, match="Several plans are active: move, sign"):
            plans.next(by=stranger)


@pytest.mark.slow
def test_the_example_does_every_step_once_though_it_is_killed(project):
    ran = subprocess.run([sys.executable, EXAMPLE / "chaos.py", "1"], capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.count("-- killed") >= 2
    plan, every = Plans(project).get("newsletter"), list(range(1, 11))
    assert plan.finished
    assert [step.evidence.check for step in plan.steps] == ["the check passed"] * 10
    assert sorted(entry.step for entry in plan.log if entry.kind == "done") == every
    assert max(Counter(entry.step for entry in plan.log if entry.kind == "claimed").values()) > 1
    entered = [int(line.partition(":")[0]) for line in (project / "ledger.txt").read_text().splitlines()]
    assert sorted(entered) == every
    assert all(entered.index(before) < entered.index(step.number) for step in plan.steps for before in step.after)
