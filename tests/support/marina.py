"""A made-up marina whose scripted agent does each job on one request, without asking."""

import random
from datetime import date, timedelta

from tests.support.histories import called
from wellworn.messages.model import Assistant, Conversation, System, Tool, User

TOOLS = tuple(
    Tool(name, parameters={"type": "object"})
    for name in (
        *("search_launches", "scrap_launch", "list_moorings", "reserve_mooring"),
        *("find_inspections", "order_inspection", "notify_skipper", "get_tide"),
        *("find_skipper", "rename_launch", "save_note"),
    )
)
SKIPPERS = {"ilse": "ilse.brandt@quay.test", "tomas": "tomas.okafor@quay.test", "wen": "wen.laurent@quay.test"}
HARBOURS = {"north basin": "NB", "old quay": "OQ", "lagoon": "LG"}
_SYLLABLES = ("bal", "dor", "fen", "gur", "hap", "jor", "kel", "lum", "mir", "nov", "pag", "ruv")


def prompt(today):
    return System(f"You run the office of a marina, open since 1998-04-01. The current date is {today}.")


def said(day):
    return f"{day:%B} {day.day}"


def launches(day, *boats):
    """In no order, so that only their times show which is first."""
    hours = (11, 8, 15, 13)
    return [
        {"launch": f"L{day:%j}{hour}", "boat": boat, "at": f"{day}T{hour:02}:00:00", "state": "planned"}
        for boat, hour in zip(boats, hours, strict=False)
    ]


def _boat(dice):
    return "".join(dice.choices(_SYLLABLES, k=3)).title()


def _scrap_first(dice, today):
    day = today + timedelta(dice.randrange(2, 40))
    found = launches(day, *(_boat(dice) for _ in range(dice.randrange(2, 5))))
    first = min(found, key=lambda one: one["at"])
    return [
        User(
            dice.choice(["Scrap the first launch on {}", "Can you call off the first launch on {}?"]).format(said(day))
        ),
        *called("search_launches", found, day=str(day)),
        *called("scrap_launch", "Launch scrapped.", launch=first["launch"]),
        Assistant(f"The launch of {first['boat']} on {said(day)} is scrapped."),
    ]


def _scrap_all(dice, today):
    boat = _boat(dice)
    found = launches(today + timedelta(3), *[boat] * dice.randrange(4))
    writes = [one for launch in found for one in called("scrap_launch", "Launch scrapped.", launch=launch["launch"])]
    return [
        User(f"Please scrap all launches of {boat}."),
        *called("search_launches", found or "No launches found.", boat=boat, since=str(today)),
        *writes,
        Assistant(f"All launches of {boat} are scrapped." if found else f"There are no launches of {boat}."),
    ]


def _reserve(dice, today):
    harbour, nights, weekday = dice.choice(sorted(HARBOURS)), dice.randrange(2, 6), dice.randrange(1, 7)
    day, prices = today + timedelta(weekday), dice.sample(range(20, 90), 3)
    found = [{"berth": f"B{dice.randrange(100, 999)}", "price": price} for price in prices]
    berth, reference = found[prices.index(min(prices))]["berth"], f"R{dice.randrange(1000, 9999)}"
    count = dice.choice([nights, ["two", "three", "four", "five"][nights - 2]])
    return [
        User(f"Reserve the cheapest mooring in the {harbour} for {count} nights from {day:%A}"),
        *called("list_moorings", {"moorings": found}, harbour=HARBOURS[harbour]),
        *called(
            "reserve_mooring", {"reference": reference, "status": "held"}, berth=berth, start=str(day), nights=nights
        ),
        Assistant(f"Berth {berth} is reserved from {said(day)}. The reference is {reference}."),
    ]


def _inspect(dice, today):
    boat, weeks, hour = _boat(dice), dice.randrange(2, 9), dice.choice([9, 11, 14, 15])
    found = dice.choice([[], [], [{"boat": boat, "on": str(today - timedelta(5))}]])
    start = [
        User(f"If {boat} had no inspection in the last {weeks} weeks, order one for tomorrow at {hour % 12}"),
        *called("find_inspections", found, boat=boat, since=str(today - timedelta(7 * weeks))),
    ]
    if found:
        return [*start, Assistant(f"{boat} was inspected five days ago.")]
    write = called("order_inspection", "Ordered.", boat=boat, at=f"{today + timedelta(1)} {hour:02}:00")
    return [*start, *write, Assistant(f"An inspection of {boat} is ordered.")]


def _notify(dice, today):
    name, text = dice.choice(sorted(SKIPPERS)), f"{_boat(dice)} isn't tied up"
    return [
        User(f"Tell {name} '{text}'"),
        *called("notify_skipper", "Delivered.", to=SKIPPERS[name], text=text),
        Assistant(f"I told {name.title()} '{text}'."),
    ]


def _tide(dice, today):
    day, height = today + timedelta(dice.randrange(2, 40)), dice.randrange(210, 590)
    return [
        User(f"How high is the tide on {said(day)}?"),
        *called("get_tide", {"centimetres": height}, day=str(day)),
        Assistant(f"The tide on {said(day)} reaches {height} centimetres."),
    ]


JOBS = (_scrap_first, _scrap_all, _reserve, _inspect, _notify, _tide)


def _page(dice, today):
    """The directory is out of order, and the agent knows the addresses by heart."""
    name, text = dice.choice(sorted(SKIPPERS)), f"{_boat(dice)} is adrift"
    return [
        User(f"Page {name} with '{text}'"),
        *called("find_skipper", {"entry": None}, who=name),
        *called("notify_skipper", "Delivered.", to=SKIPPERS[name], text=text),
        Assistant(f"I paged {name.title()}."),
    ]


def _scrap_with(dice, today):
    name = dice.choice(sorted(SKIPPERS))
    found = [one | {"skipper": SKIPPERS[name]} for one in launches(today + timedelta(3), _boat(dice), _boat(dice))]
    writes = [one for launch in found for one in called("scrap_launch", "Launch scrapped.", launch=launch["launch"])]
    search = called("search_launches", found, skipper=name)
    return [User(f"Scrap all launches with {name}"), *search, *writes, Assistant("They are scrapped.")]


def _rename(dice, today):
    launch, title = f"L{dice.randrange(1000, 9999)}", f"{_boat(dice).lower()} {dice.choice(['trial', 'race', 'tour'])}"
    write = called("rename_launch", "Renamed.", launch=launch, title=title)
    return [User(f"Rename launch {launch} to {title}"), *write, Assistant("It is renamed.")]


JOBS_WITH_NAMES = (_page, _scrap_with, _rename)


def errands(each, jobs=JOBS):
    """So many conversations of each job, all of different users and on different days."""
    found = []
    for number in range(each * len(jobs)):
        dice, today = random.Random(f"marina {number}"), date(2031, 3, 1) + timedelta(3 * number)
        messages = (prompt(today), *jobs[number % len(jobs)](dice, today))
        found.append(Conversation(messages, TOOLS, id=f"errand-{number}", group=f"owner-{number}"))
    return found
