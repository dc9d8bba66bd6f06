import time

import pytest

from wellworn.language.consent import asks_consent, is_yes, leaves_open, read_answer

RENEW = "I can renew loan L-16877 for two weeks. Shall I go ahead?"
MOVE = "I can move bookings BK-1 and BK-2 from Monday to Friday. Shall I proceed?"
CANCEL = "Shall I cancel your booking B-2291, with a refund of $40.00 to your card?"
BOOK = "Shall I book a table for 4 at 7 pm on Friday, without a deposit? You can cancel until Thursday."
RETURN = "Shall I return the Kettle (steel, 2L) and the Floor Rug from order #A55012, with $80.50 back to your wallet?"
SWAP = "Shall I exchange the white lamp for the blue lamp?"
PAY = "Please confirm: send $20 to Nadia and $35 to Tom."
SEND = "Shall I send $1,250 from your savings account to Nadia's checking account?"
LISTED = "I will remove these:\n- the ladder\n- the drill\nShall I go ahead?"


def each(text: str) -> list[str]:
    """Cases that are separated by bars or by lines."""
    return [case.strip() for line in text.strip().splitlines() for case in line.split("|")]


def against(cases: dict[str, str]) -> list[tuple[str, str]]:
    return [(answer, question) for question, answers in cases.items() for answer in each(answers)]


@pytest.mark.parametrize(
    "answer",
    each("""
    yes | Y | OK, go ahead! | Sure thing, cheers | Lovely, that suits us | You have that right | Fine with us
    Please do | Ok thanks | yesss | yes thats corect | Perfcet, thnaks | Yes :) | Yes \N{THUMBS UP SIGN} | **Yes**
    yep all good go ahead thanks a lot | All the details are correct. | I confirm that these are all the items.
    Yes. Please let me know if you need anything else from me. | Go ahead. I look forward to the email.
    Yes, please proceed with all the actions as you described, as soon as possible. | Yes, that's all I need. Bye!
    """),
)
def test_assent_and_courtesy_are_a_yes(answer):
    assert read_answer(answer, RENEW) == "yes"


@pytest.mark.parametrize(
    ("answer", "question"),
    against(
        {
            RENEW: """Renew it. | Yes, for 2 weeks. | Yes, two weeks is fine | Please proceed with the renewal request.
                Yes, I'd like to renew loan L-16877 for two weeks, please. | Yes, could you renew it?""",
            MOVE: "Yes, move bookings BK-1 and BK-2. | Yes, move both to Friday | Yes, from Monday to Friday",
            CANCEL: """Yes, cancel it. | Yes, please cancel it, I no longer need it. | Yes, refund the $40 to my card
                I confirm the cancellation of booking B-2291. Thank you for your help!""",
            BOOK: "Yes, reserve it | Yes, a table for four at 7 pm | Great, go ahead and make the booking",
            RETURN: "Yes, return the kettle and the rug | Yes, return those two items | Yes, return them from A55012",
            SWAP: "Yes, swap the white lamp for the blue one | Please go ahead with the exchange for the lamp",
            PAY: "Yes, send $20 to Nadia and $35 to Tom",
            SEND: "Yes, transfer $1250 to Nadia | Yes, from my savings account",
            LISTED: "Yes, remove the ladder and the drill",
        }
    ),
)
def test_a_yes_may_restate_the_read_back(answer, question):
    assert read_answer(answer, question) == "yes"


def test_a_yes_may_restate_what_is_known():
    answer = "Yes, cancel my pending booking. Please refund my Visa ending in 6791."
    assert read_answer(answer, CANCEL, known="cancel pending booking visa 6791") == "yes"
    assert read_answer(answer, CANCEL) == "other"


@pytest.mark.parametrize("answer", each("Yes, for 3 weeks | Yes, on Sunday | Yes, L-20000 | Yes, and the saw"))
def test_what_is_known_does_not_replace_or_extend_the_terms(answer):
    assert not is_yes(answer, RENEW, known="3 weeks Sunday L-20000 saw")


@pytest.mark.parametrize(
    "answer",
    each("""
    Okay. I need to confirm with her. | Ok, I'll look into it. | Yes, once it is due. | Yes, once I confirm it.
    Yes if it is free | Sure, later | Yes, tomorrow | Ok, I will confirm | Ok, I'll do it | Ok I will renew it
    Yes, in two weeks | Yes, for now | Yes. Actually, wait. | Ok, let me see | Yes, as long as it's fine
    Sounds good, I'll let you know | Great, let me know before you do it | Yes, when you can confirm it
    Yes, where possible | Yes, when she agrees | Right, hold on
    """),
)
def test_a_delay_or_a_condition_is_no_yes(answer):
    assert read_answer(answer, RENEW) == "other"


@pytest.mark.parametrize(
    "answer",
    each("""
    Yes? | Is that right | is it correct | Yeah right | I think so | Ok, I might. | How can I be sure | yes... | ok :(
    I'm not sure | That would have been great | Yes and no | Are you sure | That's correct? | Sure about that
    Please confirm that it is correct | Please confirm the loan | Correct the loan | Correct it | Make sure
    Thanks | Got it | I see | Two weeks | Good morning | Good bye | No idea | No, go ahead | Yes is it right
    """),
)
def test_doubt_or_a_word_of_assent_that_gives_none_is_no_yes(answer):
    assert read_answer(answer, RENEW) == "other"


@pytest.mark.parametrize(
    "answer",
    each("""
    Ok it's fine as it is, thanks | That's okay, thanks | Ok, it's fine | I'm good, thanks | Ok, that's all | Ok bye
    Okay, the loan is fine | Ok, thanks anyway | Yes, leave it | Yes, keep it | Yes, don't. | Ok, I no longer need it
    Oh it works now, thanks | That's it, thanks | Oh, right
    """),
)
def test_declining_politely_is_no_yes(answer):
    assert not is_yes(answer, RENEW)


@pytest.mark.parametrize(
    ("answer", "question"),
    against(
        {
            RENEW: """Yes, for a week. | Yes, one week | Yes, for two months | Yes, 4 weeks | Yes, renew L-16878
                Yes, renew all my loans | Yes, renew both | Yes, renew my loans | Yes, two more weeks
                Yes, with changes | Yes, renew everything | Yes, change it | Yes, renew for""",
            MOVE: """Yes, but on Sunday. | Yes, from Friday to Monday. | Yes, on Monday | Yes, Monday is fine
                Yes, move them to Monday | Yes, do it on Friday""",
            BOOK: "Yes, for 7 at 4 pm | Yes, 7 am | Yes, with a deposit | Yes, on Thursday | Yes, next Friday",
            CANCEL: "Yes, refund $400 | Yes, to my other card | Yes, to a card of Tom's | Yes, a refund from my card",
            SWAP: "Yes, exchange the blue lamp for the white lamp | Yes, for the white one",
            PAY: "Yes, send $35 to Nadia and $20 to Tom",
            SEND: "Yes, from checking | Yes, to my savings account | Yes, from Nadia | Yes, send it to me",
        }
    ),
)
def test_a_yes_that_changes_a_term_or_its_role_is_no_yes(answer, question):
    assert read_answer(answer, question) == "other"


@pytest.mark.parametrize(
    ("answer", "question"),
    against(
        {
            MOVE: "Yes, just BK-1. | Yes, BK-2 | Yes, move one | Yes, the first | Yes, move that one",
            RETURN: "Yes, return the kettle | Yes, the rug | Yes, only the items | Yes, this is the only item",
            PAY: "Yes, send it to Tom | Yes, the $20",
            LISTED: "Yes, remove the drill",
        }
    ),
)
def test_a_yes_to_a_part_is_no_yes(answer, question):
    assert read_answer(answer, question) == "other"


@pytest.mark.parametrize(
    ("answer", "question"),
    against(
        {
            BOOK: "Yes, cancel it. | Ok, go ahead with the cancellation | Yes, I no longer need it",
            CANCEL: "Yes, book it | Yes, I want the booking | Yes, I need my booking | Cancel | Yes, make the booking",
            RETURN: "Yes, order them | Yes, exchange them | Yes, return the order | Ok, the rug is fine",
            SWAP: "Yes, return it",
        }
    ),
)
def test_a_yes_to_another_deed_is_no_yes(answer, question):
    assert not is_yes(answer, question)


def test_another_reason_than_the_one_read_back_is_a_change():
    question = "Shall I cancel booking B-2291 (reason: booked by mistake)?"
    assert is_yes("Yes, I booked it by mistake", question)
    assert not is_yes("Yes, I no longer need it", question)


@pytest.mark.parametrize("answer", ["", " ", "?", "Sí, adelante", "Yes 不要", "ok \N{THUMBS DOWN SIGN}", "~~yes~~"])
def test_what_is_not_english_is_no_yes(answer):
    assert read_answer(answer, RENEW) == "other"


@pytest.mark.parametrize(
    "answer",
    each("""
    Yes. What is their phone number? | Yes, and how long will the renewal take? | Yes. And then get me the manager.
    yes please when do you close on holidays | Go ahead. Do they have parking, and what's the address?
    Yes, and close my account. | Sounds good. Can you tell me where the branch is? | Where is the branch? And yes.
    """),
)
def test_a_yes_with_a_question_about_something_else_is_a_yes_and_more(answer):
    assert read_answer(answer, RENEW) == "yes and more"
    assert is_yes(answer, RENEW)


@pytest.mark.parametrize(
    "answer",
    each("""
    Okay, who are you | ok can I think about it? | Yes, can you make it Friday? | Yes, what about three weeks?
    Yes, which loan? | Ok, how much is it? | Yes, but how much is it? | Sure, is there a fee? | Yes, is it free?
    Yes, what if I lose it? | Yes, how do I undo it? | Yes, why? | Yes, what? | Yes, what does that mean?
    Yes, do they have it in blue? | Yes, give me a minute | Yes, how about a month | Yes, tell me the price first
    Yes, what is the address, and make it a month | Yes, and cancel my loan | Yes, what's the address? For a week.
    Yes, can I have a month? | Yes, what do you think? | Sure, what for? | Yes, when is it? | Yes, who is this?
    Yes, I want a lower price | Sounds good, send me the details | Yes, which is wrong | Yes, where does it go?
    Yes, send it to my new address | Yes, what is the price for a month? | What is their phone number?
    """),
)
def test_a_question_that_may_bear_on_the_deed_is_no_yes(answer):
    assert read_answer(answer, RENEW) == "other"


@pytest.mark.parametrize(
    "answer",
    each("""
    No. | nope | No, that is not what I want. | never mind | forget it | stop | No, make it 6:30 | Actually, no
    Please don\u2019t proceed | That's wrong | I've changed my mind | No thanks | Cancel that | Absolutely not
    """),
)
def test_a_refusal_or_a_withdrawal_is_a_no(answer):
    assert read_answer(answer, RENEW) == "no"


@pytest.mark.parametrize(
    "piece", ["yes ", "a", "1,", ", ", "the loan ", "what is ", "x-", "and ", "(", "\n", "to ", "a'"]
)
def test_a_long_message_is_read_quickly(piece):
    text = piece * (19_990 // len(piece)) + " no"
    start = time.process_time()
    assert not is_yes(text, RENEW)
    assert is_yes("yes", text, text)
    leaves_open(text, RENEW)
    assert time.process_time() - start < 2


def test_a_no_past_the_length_that_is_read_is_not_missed():
    assert not is_yes("yes" + " " * 30_000 + "no", RENEW)


@pytest.mark.parametrize(
    "text",
    each("""
    The blue one. Also, what's your address? | Nadia, and get me the manager | Nadia. how long does it take
    Nadia. I need a receipt. | To Nadia, and close my account | Why do you ask? | Nadia. Can you check my balance?
    Nadia. Please cancel my card. | Nadia. My other card never came. | Could you tell me who I paid last? | Tom?
    Yes. What is their phone number? | Could you send it to Nadia and tell me the fee? | Nadia, then pay my rent
    """),
)
def test_a_question_or_a_further_request_is_left_open(text):
    assert leaves_open(text, "Who should I send it to?")


@pytest.mark.parametrize(
    "text",
    each("""
    Nadia | Could you send it to Amir? | Send it to Tom, please. Thanks! | I'd like to send it to Nadia | 2
    Let's go with Tom | Her name is Nadia Khan and her email is nk@example.com | No, thanks | Yes please | I want Tom
    """),
)
def test_an_answer_alone_leaves_nothing_open(text):
    assert not leaves_open(text, "Who should I send it to?")


@pytest.mark.parametrize(
    "reply",
    [
        MOVE,
        PAY,
        *each("""
        Please confirm the move. | Is that correct (yes or no)? | Two seats on Friday, right? | Two seats. Sound good?
        Friday at 7. Does that work for you? | I need your confirmation to move it. | Two seats, alright?
        """),
    ],
)
def test_a_question_for_a_yes_asks_consent(reply):
    assert asks_consent(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        *each("""
        It is done. | Shall I move it or cancel it? | Which day would you like? | You will get a confirmation email.
        You will get a confirmation.
        """),
    ],
)
def test_a_statement_a_choice_or_a_question_for_details_asks_no_consent(reply):
    assert not asks_consent(reply)
