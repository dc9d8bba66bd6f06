"""The release's guards name no stemmer, and go on giving the chances that they gave."""

from collections import Counter

import pytest

import wellworn
from tests.release.home import stored_lines
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.library.rows import dump_guards, load_guards
from wellworn.messages.effects import Effects
from wellworn.providers.chat import read_request
from wellworn.routines.guards import Guarded

# For each routine, the sum over the stored turns that it serves, as computed before there was a second stemmer.
CHANCES = {
    "ask_for_email_address_membership": 17.0228199351,
    "close_conversation": 25.1108792486,
    "explain_failed_find_member": 0.9778257548,
    "look_up_loans_in_detail": 40.8646063446,
    "look_up_member": 20.9233919128,
    "renew_loan_on_yes": 28.0,
    "reply_after_renew_loan": 13.8780092714,
    "reply_after_report_damage": 0.9615430536,
}


def test_stored_guards_give_the_same_chances_even_when_stored_again(old_home):
    with wellworn.Wellworn(old_home, agent="library") as opened:
        live = [one for one in opened.routines.list() if one.state == "live"]
    decider = Decider([Guarded(one.routine, load_guards(dump_guards(one.guards), "")) for one in live], Effects())
    chances = Counter()
    for turn in (one for one in stored_lines("turns.jsonl.gz") if one["agent"] == "library"):
        verdict = decider.decide(read_request("", turn["request"], frozenset()).conversation)
        if isinstance(verdict, Served):
            chances[verdict.routine] += verdict.chance
    assert chances == pytest.approx(CHANCES, abs=1e-9)
