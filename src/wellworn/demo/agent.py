"""A script that stands in for a model. Its turn depends on the transcript alone, whoever wrote the earlier turns."""

import json
import re
import zlib
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise

from wellworn.demo.business import VAN_DAYS
from wellworn.messages.model import Assistant, Call, JsonObject, Message, Result, User

GREETING = ("Hello! What can I do for you today?", "Hi there! How can I help?")
ASK_EMAIL = (
    "Happy to help. What is the email address on your membership?",
    "Sure. Could you give me the email address on your membership?",
    "Of course! Please tell me your membership email address, and I'll look you up.",
)
UNKNOWN_EMAIL = (
    "I couldn't find a member with that email address. Could you check the spelling?",
    "Sorry, I couldn't find a member under that email address. Could you check it and send it again?",
)
LOANS = (
    "Thanks, {first_name}. Here is what you have on loan:\n{loans}\nIs there anything else I can help with?",
    "Here is what you have on loan, {first_name}:\n{loans}\nAnything else I can do for you?",
)
LOAN = "- {item} ({loan_id}), due {due}"
WHICH = (
    "Thanks, {first_name}. You have {items} on loan. Which one do you mean?",
    "I see {items} on loan, {first_name}. Which one is it?",
)
CONFIRM_RENEWAL = (
    "Shall I renew the {item} for two weeks?",
    "I can renew the {item} for two weeks. Shall I go ahead?",
    "Would you like me to renew the {item} for two weeks?",
)
RENEWED = (
    "Done! Your {item} is renewed, and is now due on {due}. Anything else?",
    "I've renewed your {item}. It is now due on {due}. Is there anything else I can help with?",
    "All set: the {item} is renewed and now due on {due}. Anything else I can do for you?",
)
NO_RENEWALS = (
    "I'm sorry, the {item} has no renewals left, so it is still due on {due}. Anything else?",
    "Unfortunately the {item} has no renewals left. Please bring it back by {due}. Anything else?",
)
ASK_DAY = ("Which day should the van come?", "What day should the van come by?")
CONFIRM_PICKUP = (
    "Shall I book a pickup of the {item} on {day}?",
    "I can book a pickup of the {item} on {day}. Shall I go ahead?",
)
BOOKED = (
    "Your pickup is booked: the van will come for the {item} on {day}. Anything else?",
    "I've booked the pickup. The van will come for the {item} on {day}. Anything else?",
)
CONFIRM_DAMAGE = (
    "Sorry to hear that. Shall I report the damage to the {item} (loan {loan_id}) to our workshop?",
    "Thanks for telling us. Would you like me to report the damage on loan {loan_id}, the {item}?",
)
REPORTED = (
    "The workshop has ticket {ticket} for the {item}. Please stop using it. Anything else?",
    "I've opened ticket {ticket} with the workshop. Please stop using the {item}. Anything else?",
)
LEFT_ALONE = (
    "No problem, I've left the loan as it is. Anything else?",
    "Understood, nothing has changed. Anything else?",
)
FAILED = ("I'm sorry, that did not go through. A volunteer at the desk can sort it out. Anything else?",)
BEYOND = ("That's not something I can arrange, but the volunteers at the desk would love to hear about it.",)
GOODBYE = (
    "You're welcome! Good luck with the project.",
    "You're welcome! Have a great day.",
    "Glad I could help. Have a great day!",
)

FACTS = {
    r"\b(open|hours|close)\b": "We are open Tuesday to Saturday, from 10 to 6.",
    r"\b(fee|cost|charge)\b": "Loans, renewals and pickups are free for members.",
    r"\bdonat": "We gladly take donated tools in working order, at the side door.",
}
"""A pattern in a question, and its answer."""

_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_JOBS = {
    "damage": re.compile(r"\b(broke|broken|cracked|damaged|stopped working)\b"),
    "renew": re.compile(r"\b(renew|extend|longer|more time)\b"),
    "pickup": re.compile(r"\b(pickup|pick up|picked up|collect)\b"),
    "list": re.compile(r"\b(due|on loan|borrowed)\b"),
}
_REPORTS = {"renew_loan": RENEWED, "book_pickup": BOOKED, "report_damage": REPORTED}
_ASKS_CONSENT = re.compile(r"\b(shall i|would you like me to)\b")
_WAITS = re.compile(rf"{_ASKS_CONSENT.pattern}|\b(which|what day)\b")
_YES = re.compile(r"(yes|yep|sure|ok|okay|please do|go ahead)\b(?!.*\bbut\b)")
_NO = re.compile(r"(actually, )?(no|never mind)\b")
_PLACE = re.compile(r"(?:number )?(\d)\W*")
_CLOSING = re.compile(r"\b(thanks|thank you|bye|cheers)\b")
_GREETING = re.compile(r"(hi|hello|hey|good morning)( there)?\W*")


# What the scripted agent can say. Like a model, it has several wordings of most replies.


def scripted_turn(messages: Sequence[Message]) -> Assistant:
    """The agent's next turn, after a message of the user or a tool's result."""
    return _Desk(messages).turn()


class _Desk:
    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._said = [message.text for message in messages if isinstance(message, User)] or [""]
        self._asked = [before.text for before, one in pairwise([User(""), *messages]) if isinstance(one, User)] or [""]
        turns = [message for message in messages if isinstance(message, Assistant)]
        self._last_reply = next((turn.text for turn in reversed(turns) if turn.text), "")
        results = {message.call_id: message.text for message in messages if isinstance(message, Result)}
        self._done = [(call, _value(results.get(call.id, ""))) for turn in turns for call in turn.calls]
        self._loans = {loan["loan_id"]: loan for loan in self._results("get_loan", "renew_loan")}

    def turn(self) -> Assistant:
        if self._done and isinstance(self._messages[-1], Result):
            call, value = self._done[-1]
            if call.name in _REPORTS and value:
                day = {"day": _spoken(date.fromisoformat(value["day"]))} if "day" in value else {}
                return self._say(_REPORTS[call.name], **value | day)
            if value is None and call.name != "find_member":
                return self._say(FAILED)
        return self._after_read_back() or self._aside() or self._work()

    def _after_read_back(self) -> Assistant | None:
        """It goes by the words that were read back, which may be a routine's."""
        asked, answer = self._last_reply.lower(), self._said[-1].lower()
        loan = self._loan_in(asked)
        if loan is None or not _ASKS_CONSENT.search(asked) or self._names_a_value():
            return None
        if _YES.match(answer):
            sent = {"loan_id": loan["loan_id"]}
            if day := _day_in(asked):
                return self._call("book_pickup", [sent | {"day": str(day)}])
            if "damage" in asked:
                note = _EMAIL.sub("", self._said[self._job()[1]]).split(".")[0]
                return self._call("report_damage", [sent | {"note": note}])
            return self._call("renew_loan", [sent])
        return self._say(LEFT_ALONE) if _NO.match(answer) else None

    def _aside(self) -> Assistant | None:
        """The reply to a message that neither starts a job nor carries one on."""
        said = self._said[-1].lower()
        job, at = self._job()
        if job and (at == len(self._said) - 1 or _EMAIL.search(said) or self._names_a_value()):
            return None
        if fact := _fact(said):
            waits = job and _WAITS.search(self._last_reply.lower())
            return Assistant(f"{fact} {self._work().text}") if waits else self._say([fact, f"{fact} Anything else?"])
        if _CLOSING.search(said):
            return self._say(GOODBYE)
        return self._say(GREETING if _GREETING.fullmatch(said) else BEYOND)

    def _names_a_value(self) -> bool:
        """Whether the user's last message names a loan or a day."""
        return bool(self._loan_named(len(self._said) - 1) or _day_in(self._said[-1]))

    def _work(self) -> Assistant:
        members = self._results("find_member")
        if not members:
            return self._identify()
        listed = self._results("list_loans")
        if not listed:
            return self._call("list_loans", [{"member_id": members[0]["member_id"]}])
        if missing := [{"loan_id": key} for key in listed[-1]["loan_ids"] if key not in self._loans]:
            return self._call("get_loan", missing[:1] if self._roll(3) == 0 else missing)

        job, at = self._job()
        if job == "list":
            lines = "\n".join(LOAN.format(**loan) for loan in self._loans.values())
            return self._say(LOANS, loans=lines, **members[0])
        named = [loan for number in range(at, len(self._said)) if (loan := self._loan_named(number))]
        if not named and len(self._loans) > 1:
            items = " and ".join(f"the {loan['item']}" for loan in self._loans.values())
            return self._say(WHICH, items=items, **members[0])
        loan = (named or list(self._loans.values()))[-1]
        if job == "damage":
            return self._say(CONFIRM_DAMAGE, **loan)
        if job == "pickup":
            days = [day for said in self._said[at:] if (day := _day_in(said))]
            return self._say(CONFIRM_PICKUP, day=_spoken(days[-1]), **loan) if days else self._say(ASK_DAY)
        return self._say(CONFIRM_RENEWAL if loan["renewals_left"] else NO_RENEWALS, **loan)

    def _identify(self) -> Assistant:
        given = _EMAIL.findall(" ".join(self._said))
        if not given:
            return self._say(ASK_EMAIL)
        if any(call.arguments.get("email") == given[-1] for call, _ in self._done):
            return self._say(UNKNOWN_EMAIL)
        return self._call("find_member", [{"email": given[-1]}])

    def _job(self) -> tuple[str, int]:
        """What the user last asked for, and in which of their messages."""
        for at, said in reversed(list(enumerate(self._said))):
            for job, pattern in _JOBS.items():
                if pattern.search(said.lower()):
                    return job, at
        return "", 0

    def _loan_named(self, number: int) -> JsonObject | None:
        """In one of the user's messages, which may give its place in the list that they were shown."""
        place = _PLACE.fullmatch(self._said[number].lower())
        line = place and re.search(rf"(?m)^{place[1]}\. .*", self._asked[number])
        return self._loan_in(line[0] if line else self._said[number])

    def _loan_in(self, said: str) -> JsonObject | None:
        said = said.lower()
        return next((loan for key, loan in self._loans.items() if key.lower() in said or loan["item"] in said), None)

    def _results(self, *tools: str) -> list[JsonObject]:
        return [value for call, value in self._done if call.name in tools and value is not None]

    def _roll(self, sides: int) -> int:
        """Looks like chance, and is the same for the same transcript."""
        return zlib.crc32(ascii((self._said, len(self._messages))).encode()) % sides

    def _say(self, wordings: Sequence[str], **facts: object) -> Assistant:
        return Assistant(wordings[self._roll(len(wordings))].format(**facts))

    def _call(self, tool: str, each: Iterable[JsonObject]) -> Assistant:
        prefix = f"call_{self._roll(16**8):08x}"
        return Assistant(calls=tuple(Call(f"{prefix}{n}", tool, arguments) for n, arguments in enumerate(each)))


def _value(result: str) -> JsonObject | None:
    """None if the call failed."""
    return json.loads(result) if result.startswith("{") else None


def _day_in(text: str) -> date | None:
    ways = {day: rf"\b({day:%A}|{day:%B} {day.day})\b" for day in VAN_DAYS}
    return next((day for day, pattern in ways.items() if re.search(pattern, text, re.IGNORECASE)), None)


def _spoken(day: date) -> str:
    return f"{day:%A, %B} {day.day}"


def _fact(said: str) -> str | None:
    return next((fact for pattern, fact in FACTS.items() if re.search(pattern, said)), None)
