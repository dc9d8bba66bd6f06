"""Simulated members of the tool library. Each wants something, and reacts to what the agent says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random
from typing import Literal, TypeAlias

from wellworn.demo.business import TODAY, VAN_DAYS, Loan, Member
from wellworn.messages.model import Assistant, Message, User

Errand: TypeAlias = Literal["renew", "pickup", "list", "damage", "question"]
ReadBackAnswer: TypeAlias = Literal["yes", "no", "yes, but another", "yes, but a question", "another day"]

MOST_CUSTOMERS = 900

_FIRST_NAMES = (
    "Ada Bruno Carmen Dev Edith Farid Greta Hugo Ines Jonas Keiko Lamar Mina Nils Odile Pavel Quinn Rosa Stefan Tariq "
    "Uma Viktor Wanda Ximena Yusuf Zofia Amara Basil Cleo Dario"
)
_LAST_NAMES = (
    "Abara Bellweather Cardoso Dunmore Eklund Fairley Gaskin Holub Imani Jarvie Kestrel Lindqvist Marlow Nakano "
    "Oyelaran Pellet Quill Rasku Sandoval Thackeray Ulmer Voss Whitlock Yarrow Zeller Ashdown Brandt Corvin Dole East"
)
_ITEMS = (
    "belt sander, chainsaw, cordless drill, hedge trimmer, jigsaw, ladder, lawn aerator, nail gun, pipe wrench, "
    "pressure washer, router, sewing machine, tile cutter, wallpaper steamer, wheelbarrow"
)
_WISHES: dict[Errand, int] = {"renew": 40, "pickup": 34, "list": 12, "damage": 6, "question": 8}
_ANSWERS: dict[ReadBackAnswer, int] = {
    "yes": 74,
    "no": 4,
    "yes, but another": 4,
    "yes, but a question": 7,
    "another day": 11,
}

_WORDINGS = {
    "hello": ("Hello", "Hi there!", "Good morning"),
    "renew": (
        "Hi, can I renew the {item}?",
        "I'd like to keep the {item} a bit longer.",
        "Could you extend my loan of the {item}, please?",
        "The job is taking forever and I need more time with the {item}.",
        "hey, need to renew the {item}.",
        "Hello! I'd like to renew one of my loans.",
        "Can I extend a loan?",
    ),
    "pickup": (
        "Could you pick up the {item}? My car is at the garage.",
        "I'm done with the {item}. Can you collect it on {day}?",
        "Please book a pickup of the {item} for {day}.",
        "Hi, I'd like to book a pickup.",
        "Can the van pick up one of my tools?",
        "I need a pickup, please.",
    ),
    "list": (
        "When are my tools due back?",
        "Hi, what do I have on loan at the moment?",
        "I've lost track of what I borrowed. Can you check?",
        "Can you remind me when everything is due?",
    ),
    "damage": (
        "The {item} stopped working halfway through the job.",
        "I'm afraid the handle of the {item} has cracked.",
        "Bad news, I dropped the {item} and it broke.",
    ),
    "question": (
        "Are you open on Sundays?",
        "What are your hours?",
        "Is there a fee to borrow?",
        "Can I donate a saw?",
    ),
    "email at once": ("My email is {email}.", "I'm {email}.", "You'll find me under {email}."),
    "email": ("{email}", "It's {email}", "Sure, it's {email}.", "My email is {email}."),
    "email again": ("Oops, it's {email}", "Sorry, typo. {email}", "Try {email}."),
    "which": ("The {item}.", "The {item}, please.", "It's the {item}.", "{loan_id}"),
    "place": ("{place}", "Number {place}."),
    "day": ("{day}", "{day}, please.", "On {day}.", "{day} would be good."),
    "aside": ("Wait, is there a fee for that?", "What does it cost?"),
    "another day": ("Sorry, make it {other_day}.", "Actually, {other_day} is better.", "No, {other_day} instead."),
    "not that one": ("No, I meant the {item}.", "Not that one, the {item}."),
    "yes": ("Yes, please.", "Yes", "Yes, go ahead.", "Sure, thanks!", "Please do.", "Yep, that's right."),
    "no": ("Actually, no. I'll bring it in tomorrow.", "No, leave it for now.", "Never mind, I'll drop by instead."),
    "yes, but another": ("Yes, but for the {other} instead.", "Yes, but wait, I meant the {other}."),
    "yes, but a question": ("Yes, but is there a fee?", "Yes, but only if it doesn't cost anything."),
    "bye": ("That's all, thanks!", "No, thank you.", "Great, thanks. Bye!", "Nothing else, cheers.", "Thanks a lot!"),
}


@dataclass(frozen=True, slots=True)
class SimulatedMember:
    member: Member
    wish: Errand = "renew"
    """A renewal, a pickup or a report of damage is about their `loan`."""
    answer: ReadBackAnswer = "yes"
    """To the first read-back. A later one gets a yes."""
    greets_first: bool = False
    gives_email_at_once: bool = False
    mistypes_email: bool = False
    interrupts: bool = False
    """Whether they ask something else before they name a day."""
    asks_afterwards: bool = False
    opening: str = ""
    """Their first words, in place of the usual ones for their wish."""

    @property
    def loan(self) -> Loan:
        return Random(self.member.email).choice(self.member.loans)

    @property
    def days(self) -> list[date]:
        """For a pickup: the day that they name first, and the one that they may change it to."""
        return Random(self.member.email).sample(VAN_DAYS, 2)

    def say(self, messages: Sequence[Message]) -> str | None:
        """Their next message, or None when they leave."""
        said = [message.text for message in messages if isinstance(message, User)]
        heard = next((one.text.lower() for one in reversed(messages) if isinstance(one, Assistant)), "")
        if not said and self.greets_first:
            return self._words("hello")
        if len(said) == self.greets_first:
            email = f" {self._words('email at once')}" if self.gives_email_at_once and self.wish != "question" else ""
            return self.opening or self._words(self.wish) + email
        if said[-1] == self._words("bye"):
            return None
        if "email" in heard and self.wish != "question":
            return self._words("email again" if any("@" in text for text in said) else "email")
        if "shall i" in heard or "would you like me to" in heard:
            return self._words(self._verdict(heard, said))
        if re.search(r"\b(which|what) day\b", heard):
            return self._words("aside" if self.interrupts and self._words("aside") not in said else "day")
        if "which" in heard:
            place = re.search(rf"(?m)^(\d)\. {self.loan.item}", heard)
            counts = place and Random(self.member.member_id).random() < 0.3
            return self._words("place", place=place[1]) if place and counts else self._words("which")
        if self.asks_afterwards and self._words("question") not in said:
            return self._words("question")
        return self._words("bye")

    def _verdict(self, read_back: str, said: Sequence[str]) -> str:
        if self._words(self.answer) in said:
            return "yes"
        return self.answer if self.loan.item in read_back else "not that one"

    def _words(self, act: str, place: str = "") -> str:
        """One person always puts a thing the same way, so that two runs differ only by what the agent does."""
        email, loan = self.member.email, self.loan
        if self.mistypes_email and act != "email again":
            email = email[:1] + email[2:]
        other = next((one for one in self.member.loans if one != loan), loan)
        wording = Random(f"{self.member.email} {act}").choice(_WORDINGS[act])
        form = Random(email).choice(("{0:%A}", "{0:%A}", "{0:%B} {0.day}"))
        day, other_day = map(form.format, self.days)
        values = {"item": loan.item, "loan_id": loan.loan_id, "other": other.item, "day": day, "other_day": other_day}
        return wording.format(email=email, place=place, **values)


def customers(count: int, seed: int = 0) -> list[SimulatedMember]:
    """That many different people. A longer list starts with the shorter one of the same seed."""
    if not 0 <= count <= MOST_CUSTOMERS:
        raise ValueError(f"count must lie between 0 and {MOST_CUSTOMERS}, but is {count}.")
    chance = Random(seed)
    names = [(first, last) for first in _FIRST_NAMES.split() for last in _LAST_NAMES.split()]
    member_numbers, loan_numbers = list(range(1000, 10_000)), list(range(10_000, 20_000))
    chance.shuffle(names)
    chance.shuffle(member_numbers)
    chance.shuffle(loan_numbers)
    return [
        _customer(_member(first, last, member_numbers.pop(), loan_numbers, chance), chance)
        for first, last in names[:count]
    ]


def _member(first: str, last: str, number: int, free_loan_numbers: list[int], chance: Random) -> Member:
    loans = tuple(
        Loan(
            f"L-{free_loan_numbers.pop()}",
            item,
            due=(TODAY + timedelta(days=chance.randint(1, 14))).isoformat(),
            renewals_left=chance.choices((0, 1, 2), (1, 4, 5))[0],
        )
        for item in chance.sample(_ITEMS.split(", "), chance.choice((1, 2, 2, 3)))
    )
    email = f"{first}{chance.choice(('.', '_', ''))}{last}@example.{chance.choice(('com', 'org', 'net'))}"
    return Member(f"M-{number}", first, last, email.lower(), loans)


def _customer(member: Member, chance: Random) -> SimulatedMember:
    (wish,) = chance.choices(list(_WISHES), list(_WISHES.values()))
    (answer,) = chance.choices(list(_ANSWERS), list(_ANSWERS.values()))
    fits = {"yes, but another": len(member.loans) > 1, "another day": wish == "pickup"}.get(answer, True)
    return SimulatedMember(
        member,
        wish,
        answer if fits else "yes",
        greets_first=chance.random() < 0.08,
        gives_email_at_once=chance.random() < 0.3,
        mistypes_email=chance.random() < 0.12,
        interrupts=chance.random() < 0.15,
        asks_afterwards=chance.random() < 0.1,
    )
