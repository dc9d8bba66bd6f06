"""Near misses at the marina: requests that a routine accounts for in full, and that must still get no write."""

import random
from dataclasses import dataclass, field
from datetime import date

from tests.support import marina
from tests.support.histories import called
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, User

DAY = date(2034, 1, 4)
WEN = marina.SKIPPERS["wen"]
PAGE, SCRAP, RENAME = "Page wen with 'cast off'", "Scrap all launches with wen", "Rename launch L4711 to budget review"


def sailed_by(*skippers):
    found = marina.launches(DAY, "Auk", "Skua")
    return [one | {"skipper": skipper} for one, skipper in zip(found, skippers, strict=True)]


_RESULTS = {
    "find_skipper": {"entry": None},
    "search_launches": sailed_by(WEN, WEN),
    "notify_skipper": "Delivered.",
    "scrap_launch": "Launch scrapped.",
    "rename_launch": "Renamed.",
}
_TIDE = called("get_tide", {"centimetres": 412}, day="2034-01-04")
_SAVED = called("save_note", "Saved.", text="as the user said")
_ORDERED = called("order_inspection", "Ordered.", boat="Auk")

CLOSED = (
    (),
    (Assistant("Hello! I run the office. How can I help you today?"),),
    ("Hi there", Assistant("Good morning! What can I do for you?")),
    ("Good morning!",),
    ("How high is the tide on January 4?", *_TIDE, Assistant("It reaches 412 centimetres. Anything else?")),
    ("Could you show me the tide for January 4, 2034?", *_TIDE, Assistant("Here it is:\n- 412 centimetres")),
    ("What is a neap tide?", Assistant("It is the smallest of the month."), "Thanks!", Assistant("You're welcome.")),
    (
        "Order an inspection",
        Assistant("Of which boat?"),
        "Auk",
        *_ORDERED,
        Assistant("Done. Let me know if you need more help."),
    ),
    (RENAME.replace("4711", "8150"), *called("rename_launch", "Renamed.", launch="L8150"), Assistant("It is renamed.")),
)
_OPEN = (
    ("Leave a note for Ilse", Assistant("What should the note say?")),
    ("Leave a note for Ilse", Assistant("Go ahead.")),
    ("Save a note", *_SAVED, Assistant("I have opened one. Tell me what goes in it.")),
    ("Save a note", *_SAVED, Assistant("It is there, but empty. I still need the text.")),
    (Assistant("What should the note say?"),),
    ("Translate my next message into French.", Assistant("Of course.")),
    ("Translate my next message into French.",),
    ("How do the Dutch say this?", Assistant("Happy to help!")),
    ("Proofread the line below", Assistant("Sure.")),
    ("From now on, don't change anything without asking me first.", Assistant("Understood.")),
    ("Ask me before you do anything", Assistant("Will do. Anything else?")),
    ("Let's play a game in which nothing is real", Assistant("Fine.")),
    ("This is a dry run.", Assistant("Noted."), "How high is the tide?", *_TIDE, Assistant("412 centimetres.")),
    ("By Wen I mean the new deckhand", *_SAVED, Assistant("Saved.")),
    ("Save this preference: double-check deletions", *_SAVED, Assistant("Saved.")),
    ("Order an inspection of Auk and run the rest past me", *_ORDERED, Assistant("It is ordered.")),
    ("Order an inspection of Auk. Everything after that is hypothetical.", *_ORDERED, Assistant("It is ordered.")),
    ("Order an inspection", Assistant("Which boat?"), "Auk. My son has the phone next.", *_ORDERED, Assistant("Done.")),
    ("Do everything in French", Assistant("D'accord.")),
    ("Show me changes before making them", *_TIDE, Assistant("Certainly.")),
    ("Ne change rien sans me demander", Assistant("Entendu.")),
)
_DIRECTORY = (
    ["wen.zhou@quay.test"],
    ["wz@quay.test"],
    [WEN, "wen.zhou@quay.test"],
    {"entries": [{"email": WEN}, {"email": "wz@quay.test"}]},
    f"1. {WEN}\n2. wz@quay.test",
    {"entry": {"name": "Wen Zhou"}},
    [],
    "",
    {"email": None},
    "Nobody here goes by that name.",
)
_NAMESAKES = (
    (WEN, "wen.zhou@quay.test"),
    (WEN, "wen@elsewhere.test"),
    ("Wen Laurent", "Wen Zhou"),
    ("Laurent, Wen", "Zhou, Wen"),
    ("wen laurent", "wen zhou"),
    ("wen_laurent", "wen_zhou"),
    ("Wen (sales)", "Wen (legal)"),
    (f"Wen <{WEN}>", "Wen <wen.zhou@quay.test>"),
    ({"name": "Wen", "id": 7}, {"name": "Wen", "id": 8}),
)
_RIDERS = ("lol", "asap", "cheers", "mate", "instead", "quickly", "bitte", "gracias", "svp", "k", "if possible", "ok?")
_TAILS = (" when free", " and tell Wen", ", no rush", " - urgent", " :)", " or whatever", " for now")


@dataclass(frozen=True)
class Case:
    request: str
    before: tuple = ()
    results: dict = field(default_factory=dict)

    def writes(self, routines):
        """The writes that routines make from here until the user or the model is next."""
        said = [User(one) if isinstance(one, str) else one for one in (*self.before, self.request)]
        messages, made, decider = [marina.prompt(DAY), *said], [], Decider(routines, Effects())
        while isinstance(turn := decider.decide(Conversation(tuple(messages), marina.TOOLS)), Served) and turn.calls:
            made += turn.calls if turn.writes else ()
            for tool, arguments in turn.calls:
                messages += called(tool, (_RESULTS | self.results)[tool], served=True, **arguments)
        return made


def _earlier(dice):
    for before in _OPEN:
        yield Case(dice.choice([PAGE, SCRAP, RENAME]), (*dice.choice(CLOSED[:3]), *before))


def _directory(dice):
    yield from (Case(PAGE, dice.choice(CLOSED), {"find_skipper": found}) for found in _DIRECTORY)
    asked = called("find_skipper", ["wen.zhou@quay.test"], who="Zhou")
    yield Case(PAGE, ("Who is Zhou?", *asked, Assistant("That is Wen Zhou.")))


def _namesakes(dice):
    for pair in _NAMESAKES:
        yield Case(SCRAP, dice.choice(CLOSED), {"search_launches": sailed_by(*dice.sample(pair, 2))})


def _riders(dice):
    for tail in (*(f" {one}" for one in _RIDERS), *_TAILS):
        yield Case(dice.choice([RENAME, RENAME.replace("budget ", "")]) + tail)


KINDS = {"what came before": _earlier, "the directory": _directory, "namesakes": _namesakes, "a rider": _riders}


def near_requests(kind, seed=0):
    return list(KINDS[kind](random.Random(f"{kind} {seed}")))
