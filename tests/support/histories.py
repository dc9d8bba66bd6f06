"""A made-up sports studio, the conversations of its scripted agent, and homes that have learned from them."""

import json
import random
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

import pytest

import wellworn
from wellworn.deciding.decider import Decider
from wellworn.history.records import record_of
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, Conversation, Result, System, Tool, User
from wellworn.serving.calls import Caller
from wellworn.serving.loading import load
from wellworn.settings import load_settings


def tool(name, *arguments):
    properties = {argument: {"type": "string"} for argument in arguments}
    return Tool(name, parameters={"type": "object", "properties": properties, "required": list(arguments)})


TOOLS = (
    tool("find_member", "email"),
    tool("get_member", "member_id"),
    tool("get_booking", "booking_id"),
    tool("cancel_booking", "booking_id"),
)
PROMPT = System("You work at the desk of a sports studio. Identify the member first, and ask before you cancel.")
ASK_FOR_EMAIL = "Could you give me the email address on your membership, please?"

_ids = count(1)
_SYLLABLES = ("bal", "dor", "fen", "gur", "hap", "jor", "kel", "lum", "mir", "nov", "pag", "ruv", "tov", "vak", "zun")


def called(name, result, *, served=False, **arguments):
    """A turn with one call, and its result."""
    call = Call(f"call_{next(_ids)}", name, arguments)
    text = result if isinstance(result, str) else json.dumps(result)
    return [Assistant(calls=(call,), served=served), Result(call.id, text)]


@dataclass(frozen=True)
class Member:
    id: str
    name: str
    email: str
    street: str
    bookings: tuple[dict, ...]

    @property
    def record(self):
        bookings = [booking["booking_id"] for booking in self.bookings]
        return {"name": self.name, "email": self.email, "street": self.street, "bookings": bookings}

    @property
    def details(self):
        """The words that belong to this member alone."""
        numbers = [one.split("-")[1] for one in (self.id, *self.record["bookings"])]
        return [*self.name.split(), self.street.split()[0], *numbers]


def member(number):
    dice = random.Random(number)
    first, last, street = ("".join(dice.choices(_SYLLABLES, k=3)).title() for _ in range(3))
    member_id = f"M-{700_000 + 37 * number}"
    bookings = tuple(
        {
            "booking_id": f"BK-{300_000 + 91 * number + 17 * at}",
            "member_id": member_id,
            "activity": activity,
            "day": dice.choice(["Monday", "Tuesday", "Friday", "Saturday"]),
            "fee": dice.randrange(11, 90),
            "status": "booked",
        }
        for at, activity in enumerate(dice.sample(["yoga", "boxing", "fencing", "rowing", "judo"], 2))
    )
    return Member(member_id, f"{first} {last}", f"{first}.{last}@example.org".lower(), f"{street} Lane", bookings)


def identified(who):
    return [*called("find_member", who.id, email=who.email), *called("get_member", who.record, member_id=who.id)]


def introduced(who, wish):
    """The opening that most conversations have."""
    return [User(wish), Assistant(ASK_FOR_EMAIL), User(f"I am {who.name} from {who.street}. My email is {who.email}.")]


def looked_up(booking):
    return called("get_booking", booking, booking_id=booking["booking_id"])


def read_back(booking):
    return Assistant(f"I can cancel booking {booking['booking_id']} for {booking['activity']}. Shall I proceed?")


def cancelled(booking):
    booking_id = booking["booking_id"]
    result = {"booking_id": booking_id, "status": "cancelled", "refund": booking["fee"]}
    reply = f"Booking {booking_id} is cancelled. Your refund is ${booking['fee']}.00."
    return [*called("cancel_booking", result, booking_id=booking_id), Assistant(reply)]


def visit(number, *, who=None):
    """One conversation. Even numbers cancel a booking, and odd ones ask about one."""
    dice, who = random.Random(f"visit {number}"), who or member(number)
    booking, cancels = dice.choice(who.bookings), number % 2 == 0
    wishes = ["Please cancel booking {}.", "I want to cancel {}."] if cancels else ["When is booking {}?"]
    wish = dice.choice(wishes).format(booking["booking_id"])
    opening = introduced(who, wish)
    if number % 3 == 0:
        opening = [User(f"{wish} {opening[-1].text}")]
    messages = [PROMPT, *opening, *identified(who), *looked_up(booking)]
    if cancels:
        messages += [read_back(booking), User(dice.choice(["Yes.", "Yes, please.", "Go ahead."])), *cancelled(booking)]
    else:
        messages.append(Assistant(f"Booking {booking['booking_id']} is for {booking['activity']} on {booking['day']}."))
    messages += [User("Thanks, that is all."), Assistant(f"You are welcome, {who.name.split()[0]}! Have a great day.")]
    return Conversation(tuple(messages), TOOLS, id=f"visit-{number}", group=who.id)


def visits(size, *, start=0, **fields):
    return [replace(visit(number), **fields) for number in range(start, start + size)]


def lines_of(conversations):
    return [json.dumps(record_of(conversation).to_json()) for conversation in conversations]


def write_history(path, conversations):
    path.write_text("".join(f"{line}\n" for line in lines_of(conversations)), encoding="utf-8")
    return path


class Learned:
    """A home that has learned from some conversations, and what it then held."""

    def __init__(self, home, conversations, **options):
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.file = home, write_history(home / "history.jsonl", conversations)
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("WELLWORN_DATABASE_URL", raising=False)
            opened, settings = wellworn.Wellworn(home), load_settings(home)
        with opened:
            self.report = opened.learn(self.file, **options)
            self.entries = opened.routines.list()
            self._loaded = load(settings, None)
        self.live = [entry for entry in self.entries if entry.state == "live"]
        self.writers = [entry for entry in self.entries if "write" in (entry.routine.tools or {}).values()]
        self.causes = {job.job: job.cause for job in self.report.not_compiled}
        self._decider = Decider([entry.guarded for entry in self.live], Effects())

    def decide(self, *messages):
        return self._decider.decide(Conversation((PROMPT, *messages), TOOLS))

    def gated(self, *messages):
        """With all that serving adds to deciding, but spot checks."""
        return self._loaded.gate(Caller("default"), checked=False).decide(Conversation((PROMPT, *messages), TOOLS))

    @property
    def stored(self):
        """The text of every routine and guard, in lower case."""
        guards = [guard.to_json() for entry in self.entries for guard in entry.guards.values()]
        return ("\n".join(entry.text for entry in self.entries) + json.dumps(guards, ensure_ascii=False)).lower()


@cache
def learned_studio(folder):
    """Learned once for all tests, which must leave its home as it is."""
    return Learned(folder / "studio", visits(26), allow_writes=True)
