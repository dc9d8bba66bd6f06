"""Jobs that ask draw on the same templates and wording as the others."""

from tests.support.histories import PROMPT, TOOLS, called, identified, introduced, looked_up, member, read_back
from wellworn.learning.episodes import episodes_of
from wellworn.learning.learner import Learner
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, User
from wellworn.routines.writer import write_routine


def cancellation(number):
    who = member(number)
    booking = who.bookings[0]
    id, note = booking["booking_id"], f"No {booking['activity']} on {booking['day']}"
    result = {"status": "cancelled", "until": f"2031-05-{10 + number}"}
    messages = [PROMPT, *introduced(who, f"Please cancel booking {id}."), *identified(who)]
    messages += [one for each in who.bookings for one in looked_up(each)]
    messages += [read_back(booking), User("Yes."), *called("cancel_booking", result, booking_id=id, note=note)]
    messages += [Assistant(f"It is cancelled, and you can rebook until May {10 + number}, 2031.")]
    return Conversation(tuple(messages), TOOLS, group=who.id)


def test_a_job_sends_a_text_made_of_the_chosen_record_and_reports_a_date():
    drafts = Learner().learn(episodes_of([(number, cancellation(number)) for number in range(12)], Effects()))
    (job,) = (one for one in drafts if one.kind == "job")
    text = " ".join(write_routine(job.guarded.routine).split())
    assert not job.lacks
    assert text.count("No ${booking.activity} on ${booking.day}") == 2  # read back, and then sent
    assert "rebook until ${say_date(outcome.until)}." in text
