"""The Alder Street Tool Library, which is made up: its members, their loans, and the tools that its agent may call."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta

from wellworn.messages.model import Call, JsonObject, Result, Tool

NAME = "Alder Street Tool Library"
TODAY = date(2031, 4, 7)
RENEWAL = timedelta(days=14)
VAN_DAYS = tuple(TODAY + timedelta(days=ahead) for ahead in range(1, 6))
"""When the van can pick a tool up: this Tuesday to Saturday."""

INSTRUCTIONS = (
    f"You work at the desk of the {NAME}. Today is {TODAY}. Identify a member by email before you discuss their "
    "loans. Before you change a loan, read the change back and wait for a yes. A renewal adds two weeks."
)


def _tool(name: str, description: str, *arguments: str) -> Tool:
    properties = {argument: {"type": "string"} for argument in arguments}
    return Tool(name, description, {"type": "object", "properties": properties, "required": list(arguments)})


TOOLS = (
    _tool("find_member", "Find a member by their email address.", "email"),
    _tool("list_loans", "List the ids of a member's open loans.", "member_id"),
    _tool("get_loan", "Get one loan: what was borrowed, and when it is due.", "loan_id"),
    _tool("renew_loan", "Move a loan's due date back by two weeks.", "loan_id"),
    _tool("book_pickup", "Have the van pick a borrowed item up on a day (YYYY-MM-DD).", "loan_id", "day"),
    _tool("report_damage", "Tell the workshop that a borrowed item needs repair.", "loan_id", "note"),
)


@dataclass(frozen=True, slots=True)
class Loan:
    loan_id: str
    item: str
    due: str
    renewals_left: int

    @property
    def record(self) -> JsonObject:
        return asdict(self) | {"status": "renewable" if self.renewals_left else "final"}


@dataclass(frozen=True, slots=True)
class Member:
    member_id: str
    first_name: str
    last_name: str
    email: str
    loans: tuple[Loan, ...]
    """As they stand before any conversation."""


class _RefusedError(Exception):
    """What a tool tells the agent in place of a result."""


class ToolLibrary:
    """The books of the business. Each one starts afresh from its members."""

    def __init__(self, members: Iterable[Member]) -> None:
        self._members = {member.member_id: member for member in members}
        self._loans = {loan.loan_id: loan for member in self._members.values() for loan in member.loans}
        self._repairs: list[JsonObject] = []
        self._pickups: dict[str, str] = {}
        self.writes = 0
        """How many calls have changed the books."""

    def perform(self, call: Call) -> Result:
        try:
            return Result(call.id, json.dumps(self._perform(call.name, call.arguments)))
        except _RefusedError as refusal:
            return Result(call.id, f"Error: {refusal}")

    def state(self) -> JsonObject:
        """All that a call can change."""
        loans = {key: asdict(loan) for key, loan in self._loans.items()}
        return {"loans": loans, "pickups": dict(self._pickups), "repairs": list(self._repairs)}

    def _perform(self, name: str, arguments: JsonObject) -> JsonObject:
        match name, arguments:
            case "find_member", {"email": str(email)}:
                return self._find_member(email)
            case "list_loans", {"member_id": str(member_id)}:
                if member_id not in self._members:
                    raise _RefusedError("no such member")
                return {"loan_ids": [loan.loan_id for loan in self._members[member_id].loans]}
            case "get_loan", {"loan_id": str(loan_id)}:
                return self._loan(loan_id).record
            case "renew_loan", {"loan_id": str(loan_id)}:
                return self._renew(self._loan(loan_id)).record
            case "book_pickup", {"loan_id": str(loan_id), "day": str(day)}:
                return self._book_pickup(self._loan(loan_id), day)
            case "report_damage", {"loan_id": str(loan_id), "note": str(note)}:
                item = self._loan(loan_id).item
                self._repairs.append({"ticket": f"R-{301 + len(self._repairs)}", "item": item, "note": note})
                self.writes += 1
                return self._repairs[-1]
        raise _RefusedError(f"{name} is no tool, or lacks an argument")

    def _find_member(self, email: str) -> JsonObject:
        for member in self._members.values():
            if member.email == email.lower():
                return {"member_id": member.member_id, "first_name": member.first_name, "last_name": member.last_name}
        raise _RefusedError("no member has that email")

    def _loan(self, loan_id: str) -> Loan:
        if loan_id not in self._loans:
            raise _RefusedError("no such loan")
        return self._loans[loan_id]

    def _book_pickup(self, loan: Loan, day: str) -> JsonObject:
        if day not in map(str, VAN_DAYS):
            raise _RefusedError("the van is not out on that day")
        self._pickups[loan.loan_id] = day
        self.writes += 1
        return {"loan_id": loan.loan_id, "item": loan.item, "day": day, "status": "booked"}

    def _renew(self, loan: Loan) -> Loan:
        if not loan.renewals_left:
            raise _RefusedError("the loan has no renewals left")
        due = date.fromisoformat(loan.due) + RENEWAL
        self._loans[loan.loan_id] = replace(loan, due=due.isoformat(), renewals_left=loan.renewals_left - 1)
        self.writes += 1
        return self._loans[loan.loan_id]
