import tomllib
from pathlib import Path
from typing import get_args

import pytest

from tests.support.boats import LAX, NAMES, STRICT, code, hire_id, visit
from tests.support.histories import write_history
from wellworn.drafting.checks import checked
from wellworn.drafting.prompts import evidence, reference
from wellworn.drafting.study import Study
from wellworn.errors import RoutineError
from wellworn.history.history import History
from wellworn.language.kinds import INPUT_KINDS
from wellworn.routines.functions import FUNCTIONS
from wellworn.routines.model import InputOrigin
from wellworn.routines.step_reader import KEYWORDS

ROOT = Path(__file__).parents[2]


def test_the_reference_covers_the_language():
    page = reference()
    names = [*(f"`{one}(" for one in FUNCTIONS), *(f"`<{one}>`" for one in INPUT_KINDS.keys() - {"address"})]
    names += [f"`{one}`" for one in (*KEYWORDS, *get_args(InputOrigin), "choose", "collect", "mentions", "guarded")]
    assert [one for one in names if one not in page] == []


def test_a_wheel_ships_the_page_that_a_clone_reads():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    pages = {target: source for source, target in build["targets"]["wheel"]["force-include"].items()}
    assert (ROOT / pages["wellworn/drafting/routines.md"]).read_text(encoding="utf-8") == reference()


def test_the_evidence_has_granted_and_refused_requests_without_the_customers_emails(library):
    told = evidence(Study.of(library, "cancel_hire"))
    assert (told.count("(cancel_hire was done)"), told.count("(cancel_hire was not done)")) == (3, 3)
    assert "quay@boats.test" in told
    assert "@mail.test" not in told
    assert told == evidence(Study.of(library, "cancel_hire"))


def test_users_who_were_shown_stay_set_aside_as_the_history_grows(library, store, tmp_path):
    before = Study.of(library, "cancel_hire").shown
    History(store, "default").import_files([write_history(tmp_path / "more.jsonl", map(visit, range(27, 45)))])
    after = Study.of(library, "cancel_hire").shown
    assert (len(before), len(after), before < after) == (9, 15, True)


def test_a_draft_may_hold_no_detail_of_a_user(library):
    study = Study.of(library, "cancel_hire")
    stand_in = evidence(study).split('"email": "')[1].partition('"')[0]
    for detail in (hire_id(5), code(5), NAMES[2], "skipper7@mail.test", stand_in, "C77026"):
        for text in (
            LAX.replace("is cancelled.", f"is cancelled, as for {detail}"),
            LAX.replace("steps:", f"description: As for {detail}\nsteps:"),
            LAX.replace("steps:", f"steps:\n  - verify: ${{inputs.hire.code != '{detail}'}}"),
        ):
            with pytest.raises(RoutineError, match="may be a detail of one user"):
                checked(study, text)
    assert checked(study, STRICT.replace("is cancelled.", "is cancelled. Write to quay@boats.test.")).when


def test_a_draft_may_do_nothing_but_its_job(library):
    study = Study.of(library, "get_hire")
    with pytest.raises(RoutineError) as caught:
        checked(study, LAX.replace("{mentions", "{examples: [My uncle died], mentions"))
    faults = ('must be named "get_hire"', "would quote customers", "never calls get_hire", "cancel_hire, which writes")
    assert [one for one in faults if one not in str(caught.value)] == []
