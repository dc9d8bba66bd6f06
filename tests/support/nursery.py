"""A made-up plant nursery, whose agent and customers seldom put a thing the same way twice."""

import random
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

from tests.support.histories import Learned, called, tool
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, System, Tool, User

TODAY = date(2032, 5, 3)
PROMPT = System(f"You serve the customers of a plant nursery. Today is {TODAY}. Ask before you change anything.")
REASONS = ("too_dear", "wrong_season")
POTS = {"fern": ("clay", "zinc", "wicker"), "lemon": ("oak", "stone", "glazed"), "orchid": ("glass", "cork", "china")}
POTS |= {"bamboo": ("slate", "copper", "teak"), "cactus": ("tin", "marble", "concrete")}
_STRING, _LIST = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
_SYLLABLES = ("bal", "dor", "fen", "gur", "hap", "jor", "kel", "lum", "mir", "nov", "pag", "ruv", "tov", "vak", "zun")
_TOWNS = (("Dayton", "OH", 45400), ("Fresno", "CA", 93700), ("Tulsa", "OK", 74100), ("Macon", "GA", 31200))


def _typed(name, **properties):
    return Tool(name, parameters={"type": "object", "properties": properties, "required": list(properties)})


TOOLS = (
    tool("find_customer", "email"),
    tool("get_customer", "customer_id"),
    tool("get_order", "order_id"),
    tool("get_species", "species_id"),
    _typed("cancel_order", order_id=_STRING, reason=_STRING | {"enum": list(REASONS)}),
    _typed("swap_plants", order_id=_STRING, plant_ids=_LIST, new_plant_ids=_LIST),
    _typed("send_voucher", customer_id=_STRING, recipient_name=_STRING, amount={"type": "number"}, day=_STRING),
    tool("update_address", "customer_id", "street", "city", "state", "zip"),
    tool("file_complaint", "customer_id", "summary"),
    tool("refund_order", "order_id"),
)


def species(name):
    number = list(POTS).index(name)
    plants = [
        {"plant_id": f"PL-{4100 + 10 * number + at}", "pot": pot, "price": 14.5 + 6 * number + 3.25 * at}
        for at, pot in enumerate(POTS[name])
    ]
    return {"species_id": f"SP-{210 + number}", "name": name, "plants": plants}


def _word(dice):
    return "".join(dice.choices(_SYLLABLES, k=3)).title()


@dataclass(frozen=True)
class Customer:
    id: str
    name: str
    email: str
    orders: tuple[dict, ...]
    """Two that are being packed, and then one that is delivered."""
    friend: str
    address: dict

    @property
    def details(self):
        """The words that belong to this customer alone."""
        numbers = [one.split("-")[1] for one in (self.id, *(order["order_id"] for order in self.orders))]
        return [*self.name.split(), *self.friend.split(), self.address["street"].split()[1], *numbers]

    def known(self, request):
        """The start of a conversation, up to where all their orders have been fetched."""
        orders = sorted(self.orders, key=lambda order: order["order_id"][::-1])
        profile = {"name": self.name, "orders": [order["order_id"] for order in orders]}
        return [
            User(f"{request} My email is {self.email}."),
            *called("find_customer", self.id, email=self.email),
            *called("get_customer", profile, customer_id=self.id),
            *(message for order in orders for message in fetched(order)),
        ]


def fetched(order):
    return called("get_order", order, order_id=order["order_id"])


def customer(number):
    dice, own = random.Random(number), f"C-{600_000 + 41 * number}"

    def plant(name):
        kind = species(name)
        return {"name": name, "species_id": kind["species_id"]} | dice.choice(kind["plants"])

    orders = []
    for at, status in enumerate(("packing", "packing", "delivered")):
        plants = [plant(name) for name in dice.sample(sorted(POTS), 3)]
        order = {"order_id": f"N-{200_000 + 97 * number + 23 * at}", "customer_id": own, "status": status}
        orders.append(order | {"plants": plants, "total": sum(one["price"] for one in plants) + dice.randrange(9)})
    name, (city, state, code) = f"{_word(dice)} {_word(dice)}", dice.choice(_TOWNS)
    street = f"{dice.randrange(11, 900)} {_word(dice)} {dice.choice(['Road', 'Street', 'Avenue'])}"
    address = {"street": street, "city": city, "state": state, "zip": str(code + dice.randrange(99))}
    email = f"{name.replace(' ', '.').lower()}@example.org"
    return Customer(own, name, email, tuple(orders), f"{_word(dice)} {_word(dice)}", address)


class Talk:
    """One recorded conversation in the making. Each line is one of the wordings given."""

    def __init__(self, number, *requests):
        self.dice, self.who = random.Random(f"talk {number}"), customer(number)
        self.order = self.dice.choice(self.who.orders[:2])
        self.messages = self.who.known(self.dice.choice(requests).format(self.order["order_id"]))

    def agent(self, *wordings):
        self.messages.append(Assistant(self.dice.choice(wordings)))

    def user(self, *wordings):
        self.messages.append(User(self.dice.choice(wordings)))

    def settle_the_order(self):
        if (key := self.order["order_id"]) not in self.messages[0].text:
            self.agent("Which order do you mean?", "Could you tell me which order it is?")
            self.user(key, f"It's {key}.", f"Order {key}, please.")
        return key

    def write(self, name, result, **arguments):
        self.user("Yes.", "Yes, please.", "Go ahead.", "That's right, thank you.")
        self.messages += called(name, result, **arguments)


def cancelling(number):
    talk = Talk(number, "Please cancel order {}.", "I need to cancel an order.", "Can you cancel {} for me?")
    key, total, reason = talk.settle_the_order(), talk.order["total"], talk.dice.choice(REASONS)
    said = reason.replace("_", " ")
    talk.agent("What is the reason: too dear, or wrong season?", "Is the reason too dear or wrong season?")
    talk.user(f"{said.capitalize()}.", f"I'd say {said}.")
    talk.agent(
        f"I can cancel order {key} ({said}), and you get ${total:.2f} back. Shall I go ahead?",
        f"That makes a refund of ${total:.2f}. Shall I cancel {key}?",
    )
    talk.write("cancel_order", {"order_id": key, "status": "cancelled"}, order_id=key, reason=reason)
    talk.agent(f"Order {key} is cancelled.", f"I have cancelled order {key}.")
    return talk


def swapping(number):
    talk = Talk(number, "I'd like to swap some plants in order {}.", "Could I swap plants for other pots?")
    key, old = talk.settle_the_order(), talk.dice.sample(talk.order["plants"], talk.dice.choice([1, 2]))
    names, new = " and the ".join(one["name"] for one in old), []
    talk.agent("Which plants would you like to swap?", "Which of the plants should I swap?")
    talk.user(f"The {names}.", f"I mean the {names}, please.")
    for one in old:
        kind = species(one["name"])
        others = [plant for plant in kind["plants"] if plant["pot"] != one["pot"]]
        new.append(talk.dice.choice(others))
        talk.messages += called("get_species", kind, species_id=kind["species_id"])
        talk.agent(f"The {one['name']} also comes in {others[0]['pot']} or {others[1]['pot']}. Which would you like?")
        talk.user(f"{new[-1]['pot'].capitalize()}, please.", f"I'll take {new[-1]['pot']}.")
    pots = " and ".join(one["pot"] for one in new)
    talk.agent(f"Shall I swap the {names} in {key} for {pots}?", f"So {pots} for the {names}. Shall I swap them?")
    ids = {"plant_ids": [one["plant_id"] for one in old], "new_plant_ids": [one["plant_id"] for one in new]}
    talk.write("swap_plants", {"order_id": key, "status": "swapped"}, order_id=key, **ids)
    talk.agent(f"The plants in order {key} are swapped.", f"I have swapped the plants in order {key}.")
    return talk


def giving(number):
    talk = Talk(number, "I'd like to send a voucher.", "Can you send a gift voucher for me?", "Send a voucher, please.")
    friend, amount = talk.who.friend, talk.dice.randrange(15, 140)
    day = TODAY + timedelta(days=talk.dice.randrange(2, 25))
    spoken = f"May {day.day}"
    talk.agent("Who is the voucher for?", "Who should get the voucher?")
    talk.user(f"{friend}.", f"It's for {friend}.", f"Send it to {friend}.")
    talk.agent("How much should it be worth?", "How much would you like to give?")
    talk.user(f"${amount}", f"{amount} dollars, please.", f"Make it ${amount}.")
    talk.agent("Which day should it arrive?", "When should it arrive?")
    talk.user(f"On {spoken}.", f"{day.day} May", str(day))
    talk.agent(
        f"Shall I send {friend} ${amount} on {spoken}?", f"${amount} for {friend}, on {spoken}. Shall I send it?"
    )
    sent = {"recipient_name": friend, "amount": amount, "day": str(day)}
    talk.write("send_voucher", {"status": "scheduled"} | sent, customer_id=talk.who.id, **sent)
    talk.agent(f"The voucher for {friend} is scheduled.", f"I have scheduled the voucher for {friend}.")
    return talk


def moving(number):
    talk = Talk(number, "Please update my address.", "I have moved, so I need to update my address.")
    line = "{street}, {city}, {state} {zip}".format(**talk.who.address)
    talk.agent("What is your new address?", "Where do you live now?")
    talk.user(line, f"It's {line}.")
    talk.agent(f"Shall I update your address to {line}?", f"I have {line}. Shall I update it?")
    talk.write("update_address", {"status": "updated"}, customer_id=talk.who.id, **talk.who.address)
    talk.agent("Your address is updated.", "I have updated your address.")
    return talk


def complaining(number):
    talk = Talk(number, "I want to file a complaint: your driver was rude.", "I must file a complaint about the delay.")
    talk.agent("I am sorry. Shall I file a complaint?", "That should not happen. Shall I file it as a complaint?")
    summary = f"{talk.who.name} is unhappy, and wants a call ({_word(talk.dice).lower()})"
    talk.write("file_complaint", {"status": "filed"}, customer_id=talk.who.id, summary=summary)
    talk.agent("Your complaint is filed.")
    return talk


def refunding(number):
    """Two in five are refused, by a rule that no result shows."""
    key = customer(number).orders[2]["order_id"]
    talk = Talk(number, f"Please refund order {key}.", f"I would like you to refund {key}.")
    if number % 5 < 2:
        talk.agent("I am sorry, but our guarantee does not cover this order.")
    else:
        talk.agent(f"Shall I refund order {key}?", f"I can refund order {key}. Shall I go ahead?")
        talk.write("refund_order", {"order_id": key, "status": "refunded"}, order_id=key)
        talk.agent(f"Order {key} is refunded.")
    return talk


JOBS = {cancelling: 16, swapping: 20, giving: 16, moving: 14, complaining: 6, refunding: 20}
CUSTOMERS = sum(JOBS.values())


def history(jobs=JOBS):
    talks = [job(number) for number, job in enumerate(job for job, times in jobs.items() for _ in range(times))]
    return [Conversation((PROMPT, *talk.messages), TOOLS, id=talk.who.id, group=talk.who.id) for talk in talks]


@cache
def learned_nursery(folder):
    """Learned once for all tests, which must leave its home as it is."""
    return Learned(folder / "nursery", history(), allow_writes=True)


class Visit:
    """A conversation with the live routines of a home, in which the model never speaks."""

    def __init__(self, learned, messages):
        self._decider = Decider([entry.guarded for entry in learned.live], Effects())
        self.messages, self.writes, self.routines = [PROMPT, *messages], [], []

    def hear(self, result=None):
        """What routines say next, or None if the turn is the model's. A write is noted, and gets `result`."""
        while isinstance(verdict := self._decider.decide(Conversation(tuple(self.messages), TOOLS)), Served):
            self.routines.append(verdict.routine)
            if not verdict.calls:
                self.messages.append(Assistant(verdict.text, served=True))
                return verdict.text
            for name, arguments in verdict.calls:
                self.writes += [(name, arguments)] if verdict.writes else []
                kind = next((one for one in map(species, POTS) if one["species_id"] in arguments.values()), None)
                self.messages += called(name, kind or result or "Error: not found", served=True, **arguments)
        return None

    def say(self, words, result=None):
        self.messages.append(User(words))
        return self.hear(result)
