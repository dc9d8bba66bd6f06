import pytest

from wellworn.deciding.spans import matches
from wellworn.routines.expressions import ExpressionError, evaluate
from wellworn.routines.model import Input


@pytest.mark.parametrize(
    ("prompt", "since", "hours"),
    [
        ("The current time is 2031-05-06 15:00:00 EST.", "2031-05-05T14:30:00", 24.5),
        ("Current date and time: 2031-05-06T15:00:00.123456+02:00", "2031-05-06T12:00:00Z", 1),
        ("Today is Tuesday, May 6, 2031, 3:15 PM.", "2031-05-06 09:15", 6),
        ("Today is 6 May 2031 at 3 p.m.", "2031-05-06T16:00:00", -1),
        ("Now: 2031-05-06 09:00 UTC", "2031-05-06T09:00:00+0100", 1),
        ("It is now 2031-05-06 12:30 AM", "2031-05-05T23:30:00", 1),
        ("The current time is 2031-05-06 23:59:00", "2031-05-05", 24),
    ],
)
def test_the_time_in_a_prompt_is_compared_with_that_of_a_record(prompt, since, hours):
    ((now, _, _),) = matches(Input(pattern="<now>"), f"We opened on 1998-04-01 08:00. {prompt} Be kind.")
    assert evaluate("time_between(since, now, 'hours')", {"since": since, "now": now}) == hours


@pytest.mark.parametrize("other", ["2031-05-06T15:00:00Z", "2031-05-06 25:00", "2031-02-30", "yesterday", None])
def test_a_time_that_cannot_be_placed_fails(other):
    with pytest.raises(ExpressionError):
        evaluate("time_between('2031-05-06 15:00', other, 'hours')", {"other": other})
