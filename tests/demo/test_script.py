from dataclasses import replace
from itertools import product

import openai
import pytest

from wellworn.demo import agent
from wellworn.demo.agent import scripted_turn
from wellworn.demo.business import Loan, Member, ToolLibrary
from wellworn.demo.customers import MOST_CUSTOMERS, SimulatedMember, customers
from wellworn.demo.dialogue import ScriptedServer, converse, history
from wellworn.errors import WellwornError
from wellworn.messages.model import Assistant, Call, System, User

LOANS = (Loan("L-1", "ladder", "2031-04-10", 1), Loan("L-2", "jigsaw", "2031-04-12", 2))
ADA = SimulatedMember(Member("M-1", "Ada", "Voss", "ada@example.org", LOANS))


def calls_of(conversation, tool):
    turns = [message for message in conversation.messages if isinstance(message, Assistant)]
    return [call.arguments for turn in turns for call in turn.calls if call.name == tool]


def visit(customer):
    return converse(customer, ToolLibrary([customer.member]))


def test_a_history_depends_on_its_seed_alone():
    assert history(20, seed=3) == history(30, seed=3)[:20]
    assert history(20, seed=3) != history(20, seed=4)


def test_customers_are_different_people_up_to_the_limit():
    members = [customer.member for customer in customers(MOST_CUSTOMERS)]
    assert len({one.email for one in members}) == len({one.member_id for one in members}) == MOST_CUSTOMERS
    with pytest.raises(ValueError, match="between 0 and 900"):
        customers(MOST_CUSTOMERS + 1)


def test_every_customer_is_understood_and_bidden_goodbye():
    for conversation in history(400, seed=1):
        assert not any(message.text in agent.BEYOND + agent.FAILED for message in conversation.messages)
        assert conversation.messages[-1].text in agent.GOODBYE


@pytest.mark.parametrize(
    ("answer", "renewed"),
    [("yes", "asked"), ("yes, but a question", "asked"), ("yes, but another", "other"), ("no", None)],
)
def test_the_agent_renews_only_what_was_agreed(answer, renewed):
    (other,) = set(LOANS) - {ADA.loan}
    expected = {"asked": [{"loan_id": ADA.loan.loan_id}], "other": [{"loan_id": other.loan_id}], None: []}
    assert calls_of(visit(replace(ADA, answer=answer)), "renew_loan") == expected[renewed]


def test_the_agent_books_the_day_that_was_named_last():
    booked = calls_of(visit(replace(ADA, wish="pickup", answer="another day", interrupts=True)), "book_pickup")
    assert booked == [{"loan_id": ADA.loan.loan_id, "day": str(ADA.days[1])}]


def test_a_customer_answers_a_routines_questions_and_the_agent_takes_over_after_any_of_them():
    asked = [
        "Which loan is it?\n1. ladder (L-1)\n2. jigsaw (L-2)",
        "Which day would you like?",
        "Here are the details:\n- Loan: {item}\n- Day: {day:%A, %B} {day.day}, 2031\n\nShall I book the pickup?",
    ]
    for number, count in product(range(8), (1, 2, 3)):
        member = replace(ADA.member, member_id=f"M-{number}", email=f"ada{number}@example.org")
        customer, left = SimulatedMember(member, "pickup", opening="I need a pickup."), asked[:count]

        def model(messages, customer=customer, left=left):
            turn = scripted_turn(messages)
            leads = left and not turn.calls and turn.text not in agent.ASK_EMAIL
            return Assistant(left.pop(0).format(item=customer.loan.item, day=customer.days[0])) if leads else turn

        conversation = converse(customer, ToolLibrary([member]), model)
        assert calls_of(conversation, "book_pickup") == [
            {"loan_id": customer.loan.loan_id, "day": str(customer.days[0])}
        ]
        assert sum(isinstance(one, User) for one in conversation.messages) == 6


def test_a_customer_corrects_a_read_back_of_another_tool():
    (other,) = set(LOANS) - {ADA.loan}
    assert ADA.loan.item in ADA.say([User("Renew it."), Assistant(f"Shall I renew the {other.item}?")])


def test_a_mistyped_email_is_corrected():
    tried = calls_of(visit(replace(ADA, mistypes_email=True)), "find_member")
    assert tried == [{"email": "aa@example.org"}, {"email": "ada@example.org"}]


def test_the_agent_goes_on_from_reads_that_were_made_ahead_in_any_order():
    business = ToolLibrary([ADA.member])
    calls = (
        Call("a", "get_loan", {"loan_id": "L-2"}),
        Call("b", "find_member", {"email": "ada@example.org"}),
        Call("c", "list_loans", {"member_id": "M-1"}),
    )
    request = User("Renew the jigsaw, please. I'm ada@example.org.")
    turn = scripted_turn([System(""), request, Assistant(calls=calls, served=True), *map(business.perform, calls)])
    assert [(call.name, call.arguments) for call in turn.calls] == [("get_loan", {"loan_id": "L-1"})]


def test_a_renewal_changes_the_books_until_none_is_left():
    business, call = ToolLibrary([ADA.member]), Call("a", "renew_loan", {"loan_id": "L-1"})
    business.perform(call)
    after_one = business.state()
    assert after_one["loans"]["L-1"]["due"] == "2031-04-24"
    assert business.perform(call).text == "Error: the loan has no renewals left"
    assert (business.state(), business.writes) == (after_one, 1)


def test_a_conversation_that_goes_in_circles_is_ended():
    with pytest.raises(WellwornError, match="had not ended"):
        converse(ADA, ToolLibrary([ADA.member]), lambda messages: Assistant("What is your email?"))


def test_the_server_counts_the_calls_that_it_answers_and_refuses_the_rest():
    direct = openai.DefaultHttpxClient(trust_env=False)
    with ScriptedServer() as server, openai.OpenAI(base_url=server.url, api_key="x", http_client=direct) as client:
        request = {"model": "scripted", "messages": [{"role": "user", "content": "Hello"}]}
        assert client.chat.completions.create(**request).choices[0].message.content in agent.GREETING
        with pytest.raises(openai.BadRequestError, match="not as a stream"):
            client.chat.completions.create(**request, stream=True)
    assert server.calls == 1
