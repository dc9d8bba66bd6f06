"""Writes in doubt stay open until the rest of the run can do with what is said of them."""

import pytest

import wellworn
from wellworn.errors import RunError

REFUND = "refund: {output: paid}"


@pytest.fixture
def calls():
    return []


@pytest.fixture
def tools(calls):
    @wellworn.tool(effect="write")
    def refund():
        calls.append("refund")
        if len(calls) == 1:
            raise TimeoutError("no answer")
        return {"id": "R2"}

    @wellworn.tool(effect="read")
    def look(id: str = "R1"):
        if id != "R1":
            raise LookupError(id)
        return {"to": "ann"}

    @wellworn.tool(effect="write")
    def mail(about: object):
        calls.append(about)

    return [refund, look, mail]


@pytest.mark.parametrize("result", [None, " ", '{"id": "R1"', {"ID": "R1"}, ["R1"]])
def test_a_result_that_the_next_step_cannot_use_is_refused(runs, routine, tools, calls, result):
    run = runs.start(routine(REFUND, "say: Done", "mail: {about: '${paid.id}'}"), tools=tools).id
    with pytest.raises(RunError, match=r"Later steps need \$\{paid.id\}"):
        runs.settle(run, "done", result=result, proceed=False)
    assert [step.status for step in runs.get(run).steps] == ["unknown"]
    assert (runs.settle(run, "done", result={"id": "R1"}, tools=tools).status, calls) == ("done", ["refund", "R1"])


@pytest.mark.parametrize(
    ("wrong", "steps"),
    [
        ({}, ["look", "mail: {about: '${paid.id}'}"]),
        (
            {},
            ["set_var: {kept: '${paid}'}", "look", "for_each: {var: x, in: [1], steps: [mail: {about: '${kept.id}'}]}"],
        ),
        ({"id": "R7"}, ["look: {id: '${paid.id}'}", "mail: {about: '${paid.id}'}"]),
        ({"id": "R7"}, ["look", "verify: ${paid.id} == 'R1'", "mail: {about: '${paid.id}'}"]),
        ({}, ["look", "call: {routine: tell, inputs: {of: '${paid}'}}"]),
    ],
)
def test_a_result_that_proves_wrong_further_on_can_be_given_again(runs, routine, tools, calls, wrong, steps):
    routine("mail: {about: '${inputs.of.id}'}", name="tell", more="inputs: {of: object}")
    run = runs.start(routine(REFUND, *steps), tools=tools).id
    stuck = runs.settle(run, "done", result=wrong, by="ana", tools=tools)
    assert (stuck.status, "the result that ana gave" in stuck.reason) == ("needs_attention", True)
    with pytest.raises(RunError, match="already said to have taken effect"):
        runs.settle(run, "retry", tools=tools)
    receipt = runs.settle(run, "done", result={"id": "R1"}, tools=tools)
    assert (receipt.status, calls) == ("done", ["refund", "R1"])
    assert [step.result for step in receipt.steps if step.name == "refund"] == [{"id": "R1"}]


def test_a_result_of_the_wrong_type_for_the_next_write_can_be_given_again(runs, routine, tools, calls):
    @wellworn.tool(effect="write")
    def credit(amount: float):
        calls.append(amount)
        if amount < 0:
            raise ValueError("below zero")

    tools, file = [*tools, credit], routine(REFUND, "credit: {amount: '${paid.amount}'}")
    for amount, status in ((12.5, "done"), (-1, "failed")):
        calls.clear()
        run = runs.start(file, tools=tools).id
        for mistyped in ("12,50", None):
            assert runs.settle(run, "done", result={"amount": mistyped}, tools=tools).status == "needs_attention"
        receipt = runs.settle(run, "done", result={"amount": amount}, tools=tools)
        assert (receipt.status, calls) == (status, ["refund", amount])
        assert [step.attempts for step in receipt.steps] == [1, 0, 0, 1]


def test_a_failure_that_has_nothing_to_do_with_the_result_ends_the_run(runs, routine, tools):
    run = runs.start(routine(REFUND, "verify: 1 > 2", "say: ${paid.id}"), tools=tools).id
    assert runs.settle(run, "done", result={"id": "R1"}, tools=tools).status == "failed"


def test_the_receipt_keeps_the_attempt_before_a_retry(runs, routine, tools):
    run = runs.start(routine(REFUND, "confirm: Tell ${paid.id}?", "say: Told"), tools=tools).id
    runs.settle(run, "retry", by="ana", tools=tools)
    first, second, *_ = (receipt := runs.answer(run, "yes", tools=tools)).steps
    assert (first.status, first.by, "no answer" in first.result) == ("retried", "ana", True)
    assert (second.status, second.result, receipt.status) == ("done", {"id": "R2"}, "done")


def test_a_cancelled_runs_write_can_still_be_settled_and_nothing_goes_on(runs, routine, tools, calls, cli):
    run = runs.start(routine(REFUND, "mail: {about: '${paid.id}'}"), tools=tools).id
    assert "not known whether" in runs.cancel(run, by="ana").reason
    assert ([one.id for one in runs.list("needs_attention")], "done|failed" in cli("runs", "show", run).out) == (
        [run],
        True,
    )
    with pytest.raises(RunError, match="the run was cancelled"):
        runs.settle(run, "retry", tools=tools)
    receipt = runs.settle(run, "done", tools=tools)
    assert (receipt.status, receipt.reason, receipt.steps[0].status) == ("failed", "Cancelled by ana.", "done")
    assert (runs.list("needs_attention"), calls) == ([], ["refund"])
