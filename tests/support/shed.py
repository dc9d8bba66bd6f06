"""A made-up tool library, with jobs written by hand, and a conversation in which they can be served."""

import json

from tests.support.histories import called
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, System, Tool, User
from wellworn.routines.guards import Guarded
from wellworn.routines.reader import read_routine

PROMPT = "You work at a tool library. Today is 2031-05-06."
LOANS = [
    {"loan_id": "L-1041", "name": "Cordless drill", "status": "out", "parts": ["battery", "charger", "case"]},
    {"loan_id": "L-2177", "name": "Circular saw", "status": "out", "parts": ["blade", "guide rail"]},
    {"loan_id": "L-3560", "name": "Ladder", "status": "returned", "parts": []},
]
RESULTS = {"find_member": "M-17", "list_loans": LOANS, "get_slots": ["morning", "evening"]}
WRITES = ("book_repair", "renew_loan", "order_parts", "move_credit", "update_address", "transfer_to_human")

HEAD = """\
when:
  mentions: [{}]
  after: [find_member]
inputs:
  member_id: {{from: result, tool: find_member}}
steps:
  - list_loans: {{member_id: "${{inputs.member_id}}", output: loans}}
  - choose:
      var: loan
      among: ${{loans.filter(l, l.status == "out")}}
      label: ${{item.name}} (${{item.loan_id}})
      question: Which tool is it?
"""
REPAIR = (
    "routine: book_repair\n"
    + HEAD.format("repair")
    + """\
  - collect: {var: day, pattern: <date>, question: "Which day would you bring it in?"}
  - confirm: Shall I book a repair of the ${loan.name} (${loan.loan_id}) on ${say_date(day)}?
  - book_repair: {loan_id: "${loan.loan_id}", day: "${day}"}
  - say: Your repair is booked. Is there anything else?
"""
)
RENEW = (
    "routine: renew_loan\n"
    + HEAD.format("renew")
    + """\
  - confirm: I can renew loan ${loan.loan_id} for two weeks. Shall I go ahead?
  - renew_loan: {loan_id: "${loan.loan_id}"}
  - say: It is renewed. Is there anything else?
"""
)
WHICH = "Which tool is it?\n1. Cordless drill (L-1041)\n2. Circular saw (L-2177)"
WHEN = "Which day would you bring it in?"
BOOKED = "Your repair is booked. Is there anything else?"


def repair_of(loan, day):
    name, loan_id = LOANS[loan]["name"], LOANS[loan]["loan_id"]
    return f"Shall I book a repair of the {name} ({loan_id}) on May {day}, 2031?"


class Chat:
    """A conversation that the routines answer for as long as they will."""

    def __init__(self, *routines, identified=True, idle=(), **results):
        self.results = RESULTS | results
        self.tools = tuple(map(Tool, {*self.results, *WRITES}))
        resting = [(Guarded(read_routine(text), {}), state) for text, state in idle]
        self.decider = Decider([Guarded(read_routine(text), {}) for text in routines], Effects(), resting)
        self.messages, self.writes, self.reason = [System(PROMPT)], [], ""
        if identified:
            self.messages += [User("I am ann@example.org"), *called("find_member", "M-17", email="ann@example.org")]
            self.model("Hello Ann. How can I help?")

    def say(self, *messages):
        """The served reply to the last message, or None if the model is to speak."""
        for words in messages:
            self.messages.append(User(words))
            reply = self.go_on()
        return reply

    def go_on(self):
        while isinstance(verdict := self.decider.decide(Conversation(tuple(self.messages), self.tools)), Served):
            if not verdict.calls:
                self.messages.append(Assistant(verdict.text, served=True))
                return verdict.text
            for name, arguments in verdict.calls:
                self.messages += called(
                    name, self.results.get(name, json.dumps({"ok": True})), served=True, **arguments
                )
                self.writes += [(name, *arguments.values())] * verdict.writes
        self.reason = verdict.reason
        return None

    def model(self, text):
        self.messages.append(Assistant(text))
