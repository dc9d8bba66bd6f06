"""Routines written by hand, and a short way to ask what they would do."""

from textwrap import dedent

from tests.support.histories import TOOLS, tool
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.messages.effects import Effects
from wellworn.messages.model import Conversation, Limits, User
from wellworn.routines.guards import Guarded
from wellworn.routines.reader import read_routine

OFFER = (*TOOLS, tool("move_booking", "booking_id", "day"), tool("add_credit", "amount"))
BOOKING = {"booking_id": "BK-1", "day": "Monday", "status": "booked"}
GET = (("get_booking", {"booking_id": "BK-1"}),)
CANCEL = (("cancel_booking", {"booking_id": "BK-1"}),)

TELL_DAY = r"""
routine: tell_day
when:
  requests: When is booking {id}?
inputs:
  id: {from: request, pattern: 'BK-\d+'}
steps:
  - get_booking:
      booking_id: ${inputs.id}
      output: booking
  - say: It is on ${booking.day}.
"""
CANCEL_ON_REQUEST = r"""
routine: cancel_on_request
when:
  requests: Cancel booking {id}
inputs:
  id: {from: request, pattern: 'BK-\d+'}
steps:
  - cancel_booking:
      booking_id: ${inputs.id}
  - say: It is cancelled.
"""


def decide(routines, *messages, tools=OFFER, guards=None, effects=None, deadline=None, allowed=None, **limits):
    """Each message is a message, a list of them, or the user's words."""
    texts = [routines] if isinstance(routines, str) else routines
    decider = Decider([Guarded(read_routine(dedent(text)), guards or {}) for text in texts], effects or Effects())
    groups = [[User(one)] if isinstance(one, str) else one if isinstance(one, list) else [one] for one in messages]
    conversation = Conversation(tuple(message for group in groups for message in group), tools)
    return decider.decide(conversation, Limits(tools=allowed, **limits), deadline=deadline)


def answer(routines, *messages, **options):
    """The calls that are served, else the reply, or None if the turn is forwarded."""
    verdict = decide(routines, *messages, **options)
    return (verdict.calls or verdict.text) if isinstance(verdict, Served) else None
