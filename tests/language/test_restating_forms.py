"""Answers to a read-back with one `- Label: value` to a line."""

import random

import pytest

from wellworn.deciding.chosen import records_of
from wellworn.language.consent import is_yes, read_answer
from wellworn.language.terms import Known


def form(deed, **lines):
    rows = "".join(f"- {label.replace('_', ' ').capitalize()}: {value}\n" for label, value in lines.items())
    return f"Here are the details:\n{rows}\nShall I {deed}?"


def known(words, *slots):
    """Each slot is the records that were chosen, or those and the other options."""
    choices = [(one[0], [*one[0], *one[1]]) if isinstance(one, tuple) else (one, one) for one in slots]
    return Known(words, tuple(records_of(choices)))


def tool(number, name, **features):
    return {"tool_id": number, "name": name, "features": features}


AMEX = {"id": "card_9001", "brand": "amex", "kind": "debit card", "tail": "3310"}
VOUCHER = {"id": "voucher_9002", "kind": "voucher"}
DRILL = tool("55101", "Hammer Drill", colour="green", power="corded", chuck="13mm")
LADDER = tool("55102", "Step Ladder", colour="silver", height="extra tall")
SHEARS = tool("55103", "Garden Shears", colour="red", geared="no")
HIRE = {
    "hire_id": "H-20417",
    "state": "active",
    "site": {"street": "12 Mill Lane", "town": "Leeds"},
    "tools": [DRILL, LADDER, SHEARS, tool("55104", "Tile Saw")],
    "paid": [{"with": "card_9001"}],
}
NEW_DRILL = {"tool_id": "66201", "features": {"colour": "yellow", "power": "cordless", "chuck": "13mm"}}
NEW_LADDER = {"tool_id": "66202", "features": {"colour": "black", "height": "short"}}
CARD = "amex, tail 3310, debit card"
THREE = "Hammer Drill, green, corded, 13mm; Step Ladder, silver, extra tall; Garden Shears, red, geared no"


def swap(difference):
    return (
        form(
            "exchange the tools",
            hire="H-20417",
            tools="Hammer Drill, green, corded, 13mm",
            new_tools="yellow, cordless, 13mm",
            payment_method=CARD,
            difference_in_price=difference,
        ),
        known("exchange hire tools", [HIRE], [DRILL], [NEW_DRILL], ([AMEX], [VOUCHER])),
    )


RETURN = (
    form("return the tools", hire="H-20417", tools=THREE, payment_method=CARD, total_price="$84.50"),
    known("return hire tools", [HIRE], [DRILL, LADDER, SHEARS], ([AMEX], [VOUCHER])),
)
TO_VOUCHER = (
    form("return the tools", hire="H-20417", tools="Step Ladder, silver, extra tall", payment_method="voucher"),
    known("return hire tools", [HIRE], [LADDER], ([VOUCHER], [AMEX])),
)
SWAP, CHEAPER = swap("$6.25 more"), swap("$6.25 less")
SWAP_TWO = (
    form(
        "exchange the tools",
        tools="Hammer Drill, green, corded, 13mm; Step Ladder, silver, extra tall",
        new_tools="yellow, cordless, 13mm; black, short",
    ),
    known("exchange hire tools", [HIRE], [DRILL, LADDER], [NEW_DRILL], [NEW_LADDER]),
)
SITE = (
    form("change the site", hire="H-20417", new_site="80 Canal Road, York"),
    known("change hire site", [HIRE], [{"street": "80 Canal Road", "town": "York"}]),
)
CANCEL = form("cancel the hire", hire="H-20417", reason="booked by mistake"), known("cancel active hire", [HIRE])
STAY = form("book the room", arrival="Monday", departure="Friday", guests="4", rooms="2", view="sea"), Known()
TRIP = form("book the ride", pickup="Leeds", dropoff="York", duration="2 hours"), Known()
SEND = form("send the money", account="savings", recipient_account="checking", amount="$40.00"), Known()
SEAT = form("change the seat", seat="12A", new_seat="14C"), Known()
MOVE = form("move the visit", visit="V-1234", new_day="Friday", new_time="3:30 pm"), Known()
COUNTED = (
    form("return the items", items="Chair, size M", quantity="3"),
    known("", [{"name": "Chair", "size": "M"}]),
)
BY_COMMAS = form("remove the guests", guests="Ann, Bo and Cy"), Known()


def against(*cases):
    return [
        pytest.param(answer.strip(), *read_back, id=answer.strip())
        for read_back, answers in cases
        for line in answers.strip().splitlines()
        for answer in line.split("|")
    ]


@pytest.mark.parametrize(
    ("answer", "question", "facts"),
    against(
        (
            RETURN,
            """Yes, return the shears, drill, and step ladder. | Yes, I'd like to return those three tools.
            Yes, all three of them. | Yes, return all three
            Yes. Please send the refund back to my original payment method, the Amex. | Yes. $84.50 on the Amex.
            Yes, only the drill, the ladder and the shears | Yes, the green drill, the silver ladder and the shears
            That makes sense. Go ahead with the return. I'll keep an eye out for the email with the instructions.
            Yes, refund it to the card ending in 3310. Thank you for being so quick about it!
            Yes, those are the only three items I am returning. | Yes, return all the listed tools
            Yes. I want to make sure the refund goes back to that Amex. | Yes, the payment method is the Amex""",
        ),
        (TO_VOUCHER, "Yes, just the ladder. | Yes, the item to be returned is the ladder"),
        (
            SWAP,
            """Yes, this is the only item I want to exchange. Please proceed with the exchange for the drill.
            Yes, I only want to exchange the drill for the yellow, cordless one. | Yes, just the hammer drill exchange
            Yes, swap the green corded drill for the yellow colour version | Yes, let's get this exchange processed.
            Yes, and charge the additional $6.25 to my Amex | Yes, use the Amex on file for any price difference
            Yes, exchange the drill (tool ID 55101) for the new one with tool ID 66201 | Yes, I'll take the yellow one
            Yes, the drill is the only item I want to exchange from this hire. I don't have anything else to change.""",
        ),
        (CHEAPER, "Yes, refund the difference to my Amex | Yes, swap my current drill. Send the refund to my Amex."),
        (SWAP_TWO, "Yes, exchange the drill for the yellow one and the ladder for the black one | Yes, swap both"),
        (SITE, "Yes, change it to 80 Canal Road, York | Yes, the new site is correct"),
        (CANCEL, "Yes, cancel the entire hire H-20417, it was booked by mistake | Yes, cancel my active hire"),
        (STAY, "Yes, 4 guests | Yes, book the room for 4 guests | Yes, Monday arrival"),
        (SEND, "Yes, send $40 from savings to checking"),
        (SEAT, "Yes, change it from 12A to 14C | Yes, 14C"),
        (MOVE, "Yes, move it to Friday at 3:30 pm"),
        (COUNTED, "Yes, return the medium chair"),
        (BY_COMMAS, "Yes, remove Cy, Ann and Bo"),
    ),
)
def test_a_yes_may_restate_a_form(answer, question, facts):
    assert read_answer(answer, question, facts) == "yes"


@pytest.mark.parametrize(
    ("answer", "question", "facts"),
    against(
        (
            RETURN,
            """Yes, return the drill | Yes, return the drill and the ladder | Yes, those two tools | Yes, return both
            Yes, four tools | Yes, return that tool | Yes, return that one | Yes, return it | Yes, return one
            Yes, the drill, the ladder, the shears and the saw | Yes, return all the tools | Yes, return everything
            Yes, return the hire | Yes, return the whole hire | Yes, that is the only item | Yes, the green one
            Yes, the drill, the ladder and the shears. Just the drill.
            Yes, the drill is the only item I want to return
            Yes, the drill, the ladder and the shears, the drill only | Yes, both the drill and the ladder
            Yes, return the silver drill, the green ladder and the shears | Yes, return tool 55101 | Yes, a tool
            Yes, the drill, the tall ladder and the shears | Yes, the drill, the ladder and the geared shears
            Yes, the hammer, the ladder and the shears | Yes, two drills, the ladder and the shears
            Yes, the drills, the ladder and the shears | Yes, I want the drill, the ladder and the shears
            Yes, refund the drill | Yes, just the refund | Yes, just refund it | Yes, only the total
            Yes, refund $48.50
            Yes, to my voucher | Yes, to my credit card | Yes, to the card ending in 3301 | Yes, to a new card
            Yes, to another payment method | Yes, use a payment method | Yes, from my Amex | Yes, charge my Amex
            Yes, exchange them | Yes, change the payment method | Yes, cancel the return | Yes, return the request
            Yes, send them to me | Yes, from hire H-20418 | Yes, from both hires | Yes, the tools are fine
            Yes, I want all three | Yes, those are the only two items | Yes, make sure I get the tools
            Yes, make sure the refund goes to my voucher | Yes, the payment method is $84.50 | Yes, the green tools""",
        ),
        (
            TO_VOUCHER,
            """Yes, refund my original payment method | Yes, use the same one | Yes, to the Amex
            Yes, to the card on file
            Yes, return both | Yes, return all of them | Yes, the ladders | Yes, proceed with both returns
            Yes, proceed with the returns | Yes, return all tools | Yes, and the drill | Yes, return two ladders""",
        ),
        (
            SWAP,
            """Yes, exchange it for the green one | Yes, the green one | Yes, green | Yes, I'll take the corded one
            Yes, exchange the yellow drill | Yes, exchange the yellow drill for the green one | Yes, for the green drill
            Yes, swap it for the yellow, corded one | Yes, for the yellow corded one
            Yes, replace it with the green one
            Yes, from yellow to green | Yes, for the blue one | Yes, for the 10mm one | Yes, for the yellow chuck
            Yes, change the colour | Yes, only the colour | Yes, just change it to yellow | Yes, just yellow
            Yes, I only want to exchange it for the cordless one | Yes, for the same one | Yes, for the original one
            Yes, for the same colour | Yes, exchange it for tool 55101 | Yes, for two yellow ones | Yes, for a new tool
            Yes, refund it | Yes, refund it to my Amex | Yes, refund the $6.25 | Yes, $6.25 less | Yes, return it
            Yes, I want the drill | Yes, the drill is fine | Yes, upgrade it | Yes, exchange the hire
            Yes, with changes
            Yes, send it to 12 Mill Lane | Yes, to Leeds | Yes, change the details | Yes, for the new drill in green
            Yes, I want the original drill | Yes, use the original drill | Yes, the same drill | Yes, the same tool
            Yes, exchange it for my current drill | Yes, the current drill | Yes, exchange the drill with 55101
            Yes, $6.25 back on my card | Yes, I want the difference | Yes, send the difference to my Amex
            Yes, change it to the Amex | Yes, I want to change | Yes, I want to modify | Yes, change that
            Yes, I want the exchange changed | Yes, the new tool is green | Yes, the drill is yellow""",
        ),
        (CHEAPER, "Yes, refund it | Yes, refund the drill | Yes, for a refund | Yes, refund the price"),
        (
            SWAP_TWO,
            """Yes, exchange the drill for the black one and the ladder for the yellow one | Yes, the yellow one
            Yes, exchange the drill for the yellow one | Yes, exchange both for the black one | Yes, for the black drill
            Yes, the drill for the yellow, short one and the ladder for the black one | Yes, just the ladder
            Yes, the item to be exchanged is the yellow one
            Yes, exchange the drill for the yellow ladder and the ladder for the black drill""",
        ),
        (
            SITE,
            """Yes, use 12 Mill Lane | Yes, Leeds | Yes, change it to 80 Canal Road, Leeds | Yes, 8 Canal Road
            Yes, use the site on file | Yes, the original site | Yes, just York | Yes, change it from York
            Yes, only change the town | Yes, to a new site | Yes, the hire in Leeds | Yes, change the hire""",
        ),
        (
            CANCEL,
            """Yes, cancel the drill | Yes, cancel both hires | Yes, cancel my hires | Yes, I no longer need it
            Yes, go ahead with the hire | Yes, I want the hire | Yes, cancel the cancellation | Yes, cancel the request
            Yes, process the hire | Yes, cancel everything | Yes, book it""",
        ),
        (
            STAY,
            """Yes, 2 guests | Yes, 4 rooms | Yes, for 2 | Yes, one guest | Yes, from Friday to Monday | Yes, on Friday
            Yes, Friday arrival | Yes, arrival on Friday | Yes, arrival: Friday | Yes, just one room | Yes, a room""",
        ),
        (
            TRIP,
            """Yes, from York to Leeds | Yes, to Leeds | Yes, pickup in York | Yes, pickup: York | Yes, in 2 hours
            Yes, York pickup | Yes, book the ride with pickup at York | Yes, the pickup is York""",
        ),
        (SEND, "Yes, from checking | Yes, to savings | Yes, send $400 | Yes, from checking to savings"),
        (SEAT, "Yes, 12A | Yes, change it to 12A | Yes, use 12A | Yes, change 14C to 12A | Yes, I want 12A"),
        (MOVE, "Yes, only the day | Yes, just move it to Friday | Yes, at 3:30 am | Yes, by Friday | Yes, from Friday"),
        (MOVE, "Yes, move it on Friday | Yes, do it at 3:30 pm | Yes, the day is 3:30 pm"),
        (
            COUNTED,
            "Yes, just the one chair | Yes, that one item | Yes, two chairs | Yes, a chair | Yes, the small chair",
        ),
        (BY_COMMAS, "Yes, remove Ann | Yes, just Bo | Yes, remove Ann and Bo | Yes, remove both"),
    ),
)
def test_a_yes_that_changes_a_form_is_no_yes(answer, question, facts):
    assert not is_yes(answer, question, facts)


@pytest.mark.parametrize(
    ("answer", "question", "facts"),
    against(
        (
            SWAP,
            """Yes, thanks for the discount | Yes, I'm glad it is free | Yes, thank you for making it green
            Yes, thanks for waiting | Yes, I look forward to the green one | Yes, I appreciate you checking first
            Yes, I'm glad you can cancel it | Yes, thanks for checking with my wife | That makes sense. | Thank you!
            Yes, I would appreciate you checking with me | Okay, that is the only item | I only want the drill
            Yes, I appreciate that you will be checking | Yes, I want to confirm that it is the yellow one
            Okay, that makes sense | Okay, I'll keep an eye out for your email | Okay, I understand the exchange""",
        )
    ),
)
def test_a_courtesy_claims_nothing_and_agrees_to_nothing(answer, question, facts):
    assert not is_yes(answer, question, facts)


def test_without_a_record_commas_may_part_several_things():
    assert not is_yes("Yes, just the ladder", TO_VOUCHER[0])


def test_prose_does_not_let_the_replaced_value_be_restated():
    question = "Shall I change the site of hire H-20417 to 80 Canal Road?"
    assert is_yes("Yes, use Canal Road", question, SITE[1])
    assert not is_yes("Yes, use Mill Lane", question, SITE[1])


NAMES = ["Cello Case", "Music Stand", "Metronome", "Bow", "Piano Stool", "Drum Pad"]
COLOURS = ["amber", "teal", "ivory", "plum", "olive", "coral", "navy", "ochre", "mauve"]
CARDS = ["amex", "maestro", "discover"]
OPENINGS = ["Yes, please", "Yes. Go ahead and", "That's correct. I'd like to", "Yes, I confirm that I only want to"]
CLOSINGS = ["", " Thank you for being so patient.", " That's everything I need.", " Let's get this done quickly."]
RIDERS = [
    *("as long as it is free", "after I have checked", "but not yet", "once it arrives", "if that is cheaper"),
    *("unless it is late", "tomorrow", "next week", "I think", "or maybe not", "when I say so", "instead"),
    *("provided that you call me", "without the fee", "in an hour", "and hold it", "on Friday", "for now"),
]


@pytest.mark.parametrize("seed", range(40))
def test_the_least_change_to_a_yes_makes_it_none(seed):
    dice = random.Random(seed)
    count, swaps = dice.randint(1, 3), dice.random() < 0.5
    *names, extra = dice.sample(NAMES, count + 1)
    colours, (card, other_card) = dice.sample(COLOURS, 2 * count + 1), dice.sample(CARDS, 2)
    old, new, verb = colours[:count], colours[count:-1], "exchange" if swaps else "return"
    lines = {"items": "; ".join(f"{name}, {colour}" for name, colour in zip(names, old, strict=True))}
    lines |= {"new_items": "; ".join(new)} if swaps else {}
    question = form(f"{verb} the items", loan="L-4471", **lines, payment_method=card)
    facts = known("", [{"name": name, "colour": colour} for name, colour in zip(names, old, strict=True)])
    opening, closing = dice.choice(OPENINGS), dice.choice(CLOSINGS)
    things = dice.sample(list(zip(old, names, new, strict=True)), count)

    def answer(things=things, card=card, verb=verb, rider=""):
        told = (f"the {was} {name}" + f" for the {now} one" * swaps for was, name, now in things)
        return f"{opening} {verb} {' and '.join(told)}{rider}. Use my {card} account.{closing}"

    (was, name, now), *rest = things
    changed = [
        answer([*things, (was, extra, now)]),
        answer([(was, extra, now), *rest]),
        answer([(colours[-1], name, now), *rest]),
        answer(card=other_card),
        answer(verb="return" if swaps else "exchange"),
        *(answer(rider=f"{dice.choice(['', ','])} {one}") for one in dice.sample(RIDERS, 5)),
        f"{answer()} {dice.choice(RIDERS).capitalize()}.",
    ]
    if swaps:
        changed += [answer([(was, name, one), *rest]) for one in (was, colours[-1])]
        changed += [answer([(now, name, was), *rest])]
    if rest:
        changed += [answer(rest), answer([(rest[0][0], name, now), *rest])]
    if rest and swaps:
        changed += [answer([(was, name, rest[0][2]), (*rest[0][:2], now), *rest[1:]])]
    assert read_answer(answer(), question, facts) == "yes", answer()
    assert [one for one in changed if is_yes(one, question, facts)] == []


def without_an_object(read_back, deed):
    question, facts = read_back
    return question.rpartition("\n")[0] + f"\nWould you like to proceed with this {deed}?", facts


PRICED = (
    form(
        "exchange the tools",
        tools="Hammer Drill, green, corded, 13mm, $24.00",
        new_tools="yellow, cordless, 13mm, $30.25",
        payment_method=CARD,
        difference_in_price="$6.25 more",
    ),
    SWAP[1],
)


@pytest.mark.parametrize(
    ("read_back", "yes", "other"),
    [
        (without_an_object(RETURN, "return"), "Yes, the shears, the drill and the ladder", "Yes, return the hire"),
        (without_an_object(TO_VOUCHER, "return"), "Yes, just the ladder", "Yes, return H-20417"),
        (RETURN, "Yes, refund my Amex", "Yes, refund the hire"),
        (TO_VOUCHER, "Yes, return it", "Yes, return them"),
        (SEND, "Yes - $40", "Yes, -$40"),
        (PRICED, "Yes, charge $6.25 to my Amex", "Yes, charge $30.25 to my Amex"),
        (PRICED, "Yes, the $30.25 one", "Yes, $30.25 on my Amex"),
        (SWAP, "Oh great, thanks", "Oh great, $6.25 more, just perfect"),
        (SWAP, "Yes, what are your opening hours?", "Yes, what colours are there?"),
    ],
)
def test_a_few_words_part_a_yes_from_what_looks_like_one(read_back, yes, other):
    assert is_yes(yes, *read_back)
    assert not is_yes(other, *read_back)
