"""A script that stands in for a model. Its turn depends on the transcript alone, whoever wrote the earlier turns."""

import json
import re
import zlib
from collections.abc import Iterable, Sequence

from wellworn.demo import phrases
from wellworn.messages.model import Assistant, Call, JsonObject, Message, Result, User

_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_JOBS = {
    "damage": re.compile(r"\b(broke|broken|cracked|damaged|stopped working)\b"),
    "renew": re.compile(r"\b(renew|extend|longer|more time)\b"),
    "list": re.compile(r"\b(due|on loan|borrowed)\b"),
}
_WRITES = ("renew_loan", "report_damage")
_ASKS_CONSENT = re.compile(r"\b(shall i|would you like me to)\b")
_YES = re.compile(r"(yes|yep|sure|ok|okay|please do|go ahead)\b(?!.*\bbut\b)")
_NO = re.compile(r"(actually, )?(no|never mind)\b")
_CLOSING = re.compile(r"\b(thanks|thank you|bye|cheers)\b")
_GREETING = re.compile(r"(hi|hello|hey|good morning)( there)?\W*")


def scripted_turn(messages: Sequence[Message]) -> Assistant:
    """The agent's next turn, after a message of the user or a tool's result."""
    return _Desk(messages).turn()


class _Desk:
    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._said = [message.text for message in messages if isinstance(message, User)] or [""]
        turns = [message for message in messages if isinstance(message, Assistant)]
        self._last_reply = next((turn.text for turn in reversed(turns) if turn.text), "")
        results = {message.call_id: message.text for message in messages if isinstance(message, Result)}
        self._done = [(call, _value(results.get(call.id, ""))) for turn in turns for call in turn.calls]
        self._loans = {loan["loan_id"]: loan for loan in self._results("get_loan", "renew_loan")}

    def turn(self) -> Assistant:
        if self._done and isinstance(self._messages[-1], Result):
            call, value = self._done[-1]
            if call.name in _WRITES and value:
                return self._say(phrases.RENEWED if call.name == "renew_loan" else phrases.REPORTED, **value)
            if value is None and call.name != "find_member":
                return self._say(phrases.FAILED)
        return self._after_read_back() or self._aside() or self._work()

    def _after_read_back(self) -> Assistant | None:
        loan = next((loan for key, loan in self._loans.items() if key in self._last_reply), None)
        if loan is None or not _ASKS_CONSENT.search(self._last_reply.lower()):
            return None
        answer = self._said[-1].lower()
        if _YES.match(answer):
            if "renew" in self._last_reply:
                return self._call("renew_loan", [{"loan_id": loan["loan_id"]}])
            note = _EMAIL.sub("", self._said[self._job()[1]]).split(".")[0]
            return self._call("report_damage", [{"loan_id": loan["loan_id"], "note": note}])
        if _NO.match(answer):
            return self._say(phrases.LEFT_ALONE)
        fact = _fact(answer)
        return Assistant(f"{fact} {self._work().text}") if fact else None

    def _aside(self) -> Assistant | None:
        """The reply to a message that neither starts a job nor carries one on."""
        said = self._said[-1].lower()
        job, at = self._job()
        if job and (at == len(self._said) - 1 or _EMAIL.search(said) or self._loan_in(said)):
            return None
        if fact := _fact(said):
            return self._say([fact, f"{fact} Anything else?"])
        if _CLOSING.search(said):
            return self._say(phrases.GOODBYE)
        return self._say(phrases.GREETING if _GREETING.fullmatch(said) else phrases.BEYOND)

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
        named = [loan for said in self._said[at:] if (loan := self._loan_in(said))]
        if job == "list" or (not named and len(self._loans) > 1):
            lines = "\n".join(phrases.LOAN.format(**loan) for loan in self._loans.values())
            return self._say(phrases.LOANS if job == "list" else phrases.WHICH, loans=lines, **members[0])
        loan = (named or list(self._loans.values()))[-1]
        if job == "damage":
            return self._say(phrases.CONFIRM_DAMAGE, **loan)
        return self._say(phrases.CONFIRM_RENEWAL if loan["renewals_left"] else phrases.NO_RENEWALS, **loan)

    def _identify(self) -> Assistant:
        given = _EMAIL.findall(" ".join(self._said))
        if not given:
            return self._say(phrases.ASK_EMAIL)
        if any(call.arguments.get("email") == given[-1] for call, _ in self._done):
            return self._say(phrases.UNKNOWN_EMAIL)
        return self._call("find_member", [{"email": given[-1]}])

    def _job(self) -> tuple[str, int]:
        """What the user last asked for, and in which of their messages."""
        for at, said in reversed(list(enumerate(self._said))):
            for job, pattern in _JOBS.items():
                if pattern.search(said.lower()):
                    return job, at
        return "", 0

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


def _fact(said: str) -> str | None:
    return next((fact for pattern, fact in phrases.FACTS.items() if re.search(pattern, said)), None)
