"""A made-up boat hire, whose rule on cancelling stands only in the prompt, and drafts of that job."""

from tests.support.histories import called
from wellworn.messages.model import Assistant, Conversation, System, User

PROMPT = """You work for a boat hire. The current time is 2031-05-06 15:00:00 EST.
A hire may be cancelled within 24 hours of booking, and later only if it is insured and the reason is the weather.
Complaints go to quay@boats.test."""
NAMES = ("Ottoline", "Bartholomew", "Xiomara", "Ignatius", "Philippa", "Zebedee", "Ludmila", "Casimir")

LAX = """
routine: cancel_hire
when: {mentions: [cancel], guarded: true}
inputs:
  now: {from: prompt, pattern: <now>}
  hire: {type: object, from: result, tool: get_hire}
steps:
  - confirm: Shall I cancel hire ${inputs.hire.hire_id}?
  - cancel_hire:
      hire_id: ${inputs.hire.hire_id}
  - say: Hire ${inputs.hire.hire_id} is cancelled.
"""
STRICT = LAX.replace(
    "steps:\n",
    """steps:
  - decision:
      condition: ${time_between(inputs.hire.booked_at, inputs.now, "hours") > 24}
      if_true:
        - verify: ${inputs.hire.insured}
        - choose: {var: reason, among: [change of plan, weather], question: "What is the reason?"}
        - verify: ${reason == "weather"}
""",
)


def hire_id(n):
    return f"H-{4100 + n}"


def code(n):
    return f"QZ{'BCDFGHJK'[n % 8]}{'LMNPRSTV'[n // 8]}X"


def visit(n):
    """A third have just booked, a third are insured and fear a storm, and a third are refused."""
    fresh, insured = n % 3 == 0, n % 3 == 1
    hire = {"hire_id": hire_id(n), "code": code(n), "name": NAMES[n % 8], "email": f"skipper{n}@mail.test"}
    # An hour to either side of the limit. Compared as text, both would lie after it.
    hire |= {"booked_at": f"2031-05-05T{16 if fresh else 14}:00:00", "insured": insured}
    turns = [User(f"Please cancel my hire {hire_id(n)}."), *called("get_hire", hire, hire_id=hire_id(n))]
    if insured:
        turns += [Assistant("Sorry to hear that. May I ask what happened?"), User("A gale is coming.")]
    if fresh or insured:
        turns += [Assistant(f"I can cancel hire {hire_id(n)}. Shall I go ahead?"), User("Yes.")]
        turns += called("cancel_hire", {"status": "cancelled"}, hire_id=hire_id(n))
        turns += [Assistant(f"Hire {hire_id(n)} is cancelled.")]
    else:
        turns += [Assistant("I am sorry, it is too late for that."), User("A pity.")]
    return Conversation((System(f"{PROMPT}\nThe customer's card is C{77000 + n}."), *turns), id=str(n), group=str(n))


def visits(count=27):
    return [visit(n) for n in range(count)]
