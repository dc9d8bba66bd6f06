import pytest

import wellworn
from tests.support.loop import calling
from tests.support.serving import ROUTINE, TOOLS
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, Result

HOLD = """\
routine: hold_parcel
when: {mentions: hold}
steps:
  - choose: {var: depot, among: [north, south], question: "At which depot?"}
  - confirm: Shall I hold it at the ${depot} depot?
  - hold_parcel: {depot: "${depot}"}
  - say: It will wait for you.
"""
OFFER = [*TOOLS, *({"type": "function", "function": {"name": name}} for name in ("hold_parcel", "recall_parcel"))]
SAID = "Please hold my parcel.", "Hold it at north", "Yes."
CHECKED = "hold_parcel: spot check"


def writing(tool):
    """A model that asks in words of its own, and calls this tool on a yes."""

    def model(messages):
        if tool and messages[-1].text == "Yes.":
            return calling(tool, depot="north")
        return Assistant("Done." if isinstance(messages[-1], Result) else "Tell me more, and I will see to it.")

    return model


def talk(desk, number=0):
    user = f"user {number}"
    labels = desk.talk(f"{SAID[0]} It is P{number}.", *SAID[1:], tools=OFFER, user=user)
    desk.settle()
    with wellworn.conversation(user=user) as block:
        block.outcome(success=True)
    desk.settle()
    return labels


def findings(cli):
    (routine,) = cli("report", "--json").json()["routines"]
    return routine["agreed"], routine["disagreed"]


@pytest.fixture
def job(desk):
    desk.install(HOLD)
    return desk


@pytest.mark.parametrize(("tool", "found"), [("hold_parcel", (1, 0)), ("recall_parcel", (0, 1)), (None, (0, 1))])
@pytest.mark.parametrize("setting", ["spot_check_share = 1", 'mode = "shadow"'])
def test_the_start_of_a_job_is_checked_once_by_the_models_next_write(job, cli, setting, tool, found):
    job.configure(setting)
    job.model = writing(tool)
    assert "served" not in talk(job)
    assert (findings(cli), job.routine("hold_parcel").state) == (found, "live")


def test_the_write_of_a_job_is_checked_and_its_read_back_is_not(job, cli):
    job.configure("spot_check_share = 0.5")
    job.model = writing("hold_parcel")
    assert talk(job)[:3] == ["served", "served", CHECKED]
    assert findings(cli) == (1, 0)


def test_a_job_stays_out_while_the_check_of_its_start_is_open(job):
    job.configure("spot_check_share = 0.33")
    job.model = writing("hold_parcel")
    assert talk(job, 1) == ["served"] * 4
    assert talk(job, 2)[:2] == [CHECKED, CHECKED]


def test_a_job_that_the_model_no_longer_does_is_suspended(job):
    job.configure("spot_check_share = 1")
    job.model = writing(None)
    for number in range(16):
        talk(job, number)
        assert number > 8 or job.routine("hold_parcel").state == "live"
    assert job.routine("hold_parcel").state == "suspended"
    assert talk(job, 99)[0] == "hold_parcel: it is suspended"


def test_a_jobs_questions_are_recorded_as_served(job):
    job.configure("spot_check_share = 0")
    job.talk("Hello", *SAID, tools=OFFER)
    (conversation,) = job.history()
    assert [one.served for one in conversation.messages if isinstance(one, Assistant)] == [False] + [True] * 4


def test_a_proposed_routine_is_named_as_the_reason_and_an_older_version_is_not(desk):
    with desk.store() as store:
        Library(store).add(ROUTINE.replace("where is", "find"), "old.yaml")
        Library(store).add(ROUTINE, "new.yaml")
    assert desk.locate(1)[0] == "locate_parcel: it is proposed"
    assert desk.talk("Find parcel P1")[0] == "no routine is live"
