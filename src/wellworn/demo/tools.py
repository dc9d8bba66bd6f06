"""The business's tools as marked functions, for runs. Their books last as long as the process."""

from wellworn.demo.business import ToolLibrary
from wellworn.demo.customers import customers
from wellworn.messages.model import Call, JsonObject
from wellworn.runs.tools import tool

MEMBERS = [customer.member for customer in customers(30)]

_business = ToolLibrary(MEMBERS)


@tool(effect="read")
def get_loan(loan_id: str) -> str:
    return _perform("get_loan", {"loan_id": loan_id})


@tool(effect="write")
def renew_loan(loan_id: str) -> str:
    return _perform("renew_loan", {"loan_id": loan_id})


def _perform(name: str, arguments: JsonObject) -> str:
    text = _business.perform(Call("", name, arguments)).text
    if not text.startswith("{"):
        raise LookupError(text.removeprefix("Error: "))
    return text
