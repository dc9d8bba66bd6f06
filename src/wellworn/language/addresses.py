"""Postal addresses in free text, as the United States, Canada, Britain and Australia write them."""

import re
from collections.abc import Iterator
from itertools import islice

from wellworn.language import english
from wellworn.language.numbers import Clarity, Reading, any_of, compiled, folded, preceded

PARTS = ("street", "unit", "city", "region", "postcode", "country")

_REGIONS = """
    AL Alabama, AK Alaska, AZ Arizona, AR Arkansas, CA California, CO Colorado, CT Connecticut, DE Delaware,
    DC District of Columbia, FL Florida, GA Georgia, HI Hawaii, ID Idaho, IL Illinois, IN Indiana, IA Iowa, KS Kansas,
    KY Kentucky, LA Louisiana, ME Maine, MD Maryland, MA Massachusetts, MI Michigan, MN Minnesota, MS Mississippi,
    MO Missouri, MT Montana, NE Nebraska, NV Nevada, NH New Hampshire, NJ New Jersey, NM New Mexico, NY New York,
    NC North Carolina, ND North Dakota, OH Ohio, OK Oklahoma, OR Oregon, PA Pennsylvania, PR Puerto Rico,
    RI Rhode Island, SC South Carolina, SD South Dakota, TN Tennessee, TX Texas, UT Utah, VT Vermont, VA Virginia,
    WA Washington, WV West Virginia, WI Wisconsin, WY Wyoming,
    AB Alberta, BC British Columbia, MB Manitoba, NB New Brunswick, NL Newfoundland and Labrador, NS Nova Scotia,
    NT Northwest Territories, NU Nunavut, ON Ontario, PE Prince Edward Island, QC Quebec, QC Québec, SK Saskatchewan,
    YT Yukon,
    ACT Australian Capital Territory, NSW New South Wales, NT Northern Territory, QLD Queensland, SA South Australia,
    TAS Tasmania, VIC Victoria, WA Western Australia
"""
_CODES = {name.lower(): code for code, name in (entry.strip().split(" ", 1) for entry in _REGIONS.split(","))}
_REGION = rf"(?:{any_of({*_CODES, *map(str.lower, _CODES.values())})}\b|d\.c\b\.?)"
_COUNTRY = (
    r"(?:u\.s\.(?:a\b\.?)?|u\.k\.|(?:united states(?: of america)?|united kingdom|great britain|northern ireland"
    r"|new zealand|usa?|uk|america|england|scotland|wales|ireland|canada|australia)\b)"
)
_POSTCODE = r"(?:\d{5}(?:-\d{4})?|\d{4}|[a-z]\d[a-z] ?\d[a-z]\d|[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2})(?![\w-])"
_UNIT = (
    r"(?:(?:apartment|apt|suite|ste|unit|flat|floor|fl|room|rm|building|bldg|level)\b\.? ?(?:#|no\.|number)? ?|# ?)"
    r"(?:[a-z]?-?\d{1,5}-?[a-z]?|[a-z])\b|\d\d?(?:st|nd|rd|th) floor\b"
)
_PLAIN_WAYS = frozenset({"avenue", "ave", "boulevard", "blvd", "highway", "hwy", "lane", "road", "rd", "street", "st"})
_SHORT_WAYS = frozenset({"ave", "blvd", "cir", "cres", "ct", "dr", "hwy", "ln", "pkwy", "pl", "rd", "sq", "st", "ter"})
_WAYS = _PLAIN_WAYS | _SHORT_WAYS | {"alley", "circle", "close", "court", "crescent", "drive", "expressway", "gardens"}
_WAYS |= {"grove", "loop", "mews", "parade", "parkway", "place", "plaza", "row", "square", "terrace", "trail", "way"}
_NOT_IN_A_PLACE = english.FUNCTION_WORDS | english.NEGATIONS | english.THANKS | english.RESERVATIONS
_NOT_IN_A_PLACE |= {"asap", "now", "please", "today", "tomorrow", "tonight", "yesterday", "zip", "zipcode", "postcode"}

_NUMBER = (
    r"(?<![\w$£€#.:/-])(?<!\d,)(?:(?P<box>p\.? ?o\.? box \d{1,6}\b)"
    r"|(?:\d{1,4}[/-])?\d{1,6}[a-z]?(?=,? (?:[^\W\d_]|\d{1,3}[snrt])))"
)
_WORD = r"(?:(?:st|ste|mt|ft|[nsew])\.(?= \w)|[^\W\d_]+(?:['-][^\W\d_]+){0,4}\b|\d{1,3}(?:st|nd|rd|th)\b)"
_SIDE = r"\.? (?:[ns][ew]\b|(?:[nsew]|north|south|east|west|\d{1,3})(?=,|\n| apt| suite| unit))"
_GAP = r"[ ,;*\r\n-]{1,12}"
_TOLD = r"(?: is|:| of)? "
_AFTER_THE_CITY = {
    "region": rf"{_GAP}(?:in )??(?:(?:the )?(?:state|province){_TOLD})?({_REGION})",
    "postcode": rf"{_GAP}(?:(?:(?:and|with) )?(?:the |a )?(?:zip|postal|post)(?: ?code)?{_TOLD})?({_POSTCODE})",
    "country": rf"{_GAP}(?:in (?:the )?|country{_TOLD})?({_COUNTRY})",
}
_LABEL = (
    r"\b(?:(?P<unit>(?:address|street) ?(?:line ?)?2|line 2|(?:apartment|apt|suite|unit)(?: number)?)"
    r"|(?P<street>(?:street address|address|street)(?: ?(?:line ?)?1)?|line 1)|(?P<city>city|town|suburb)"
    r"|(?P<region>state|province|region|county)|(?P<postcode>(?:zip|postal|post) ?code|zip)|(?P<country>country))"
    r"(?:/[a-z ]{1,20})?[*\"]{0,2} ?[:=][*\" ]{0,4}"
)


def region_code(text: str) -> str:
    """`TX` for Texas. What names no state or province stays as it is."""
    return text.upper() if text.upper() in _CODES.values() else _CODES.get(" ".join(text.lower().split()), text)


def addresses_in(text: str) -> Iterator[Reading]:
    """Each address as a dict of `PARTS`. A street without a city has no value."""
    plain, reached = folded(text), 0
    for number in compiled(_NUMBER).finditer(plain):
        if number.start() >= reached and (found := _address(text, plain, number, reached)):
            reached = found.end
            yield found


def labelled_addresses_in(text: str) -> Iterator[Reading]:
    """Addresses that are given as a form is filled in: "City: Leeds"."""
    labels = list(compiled(_LABEL).finditer(folded(text))) if ":" in text or "=" in text else []
    parts: dict[str, str] = {}
    start = end = 0
    for label, following in zip(labels, [*labels[1:], None], strict=False):
        name = label.lastgroup or ""
        if name in parts or label.start() > end + 40:
            yield from _filled_in(start, end, parts)
            parts = {}
        line = text[label.end() : following.start() if following else len(text)].split("\n")[0]
        ending = r"[;!?(]" if name in ("street", "unit") else r"[,;!?(]|(?<!\b[SMF]t)(?<!\b[A-Z])\.(?: |$)"
        value = compiled(ending).split(line, maxsplit=1)[0].rstrip(' ,*"-\r')
        start, end = start if parts else label.start(), label.end() + len(value)
        if name == "unit" and compiled(r"#?\w{1,5}").fullmatch(value) and label[name][-1].isalpha():
            value = f"{text[label.start() : label.end(name)]} {value}"
        parts[name] = "" if value.lower().endswith(("none", "n/a")) else value
    yield from _filled_in(start, end, parts)


def _filled_in(start: int, end: int, parts: dict[str, str]) -> Iterator[Reading]:
    if parts.get("street") and parts.get("city"):
        street = parts["street"]
        if not parts.get("unit") and (unit := compiled(rf",? ({_UNIT})$").search(folded(street))):
            parts |= {"street": street[: unit.start()], "unit": street[unit.start(1) :]}
        yield Reading(start, end, {name: parts.get(name, "") for name in PARTS})


def _address(text: str, plain: str, number: re.Match[str], reached: int) -> Reading | None:
    """The reading that takes in the most, of all the places where the street and the city may end."""
    start, best, street_alone = number.start(), None, None
    before = preceded(rf"(?<!\w)({_UNIT}){_GAP}\Z", plain, start)
    before = before if before and before.start() >= reached else None
    for end, way in _street_ends(text, plain, number):
        street = text[start:end]
        titled = not street.islower()
        if way in _PLAIN_WAYS or (way and way.title() in street):
            street_alone = Reading(start, end, None)
        after = compiled(rf"\.?{_GAP}({_UNIT})").match(plain, end)
        unit = text[slice(*given.span(1))] if (given := after or before) else ""
        for last, parts in _places(text, plain, after.end() if after else end):
            placed = way and (len(parts) > 1 or (titled and parts["city"][0].isupper()))
            if placed or ("postcode" in parts and (titled or "region" in parts)):
                clarity = Clarity.MARKED
            elif way or (titled and plain[end] == ","):
                clarity = Clarity.BARE
            else:
                continue
            rank = (clarity, last, plain[end] in ",\r\n", bool(way), len(parts))
            if best is None or rank > best[0]:
                value = dict.fromkeys(PARTS, "") | {"street": street, "unit": unit} | parts
                best = rank, Reading(before.start() if before and not after else start, last, value, clarity)
    return best[1] if best else street_alone


def _street_ends(text: str, plain: str, number: re.Match[str]) -> Iterator[tuple[int, str]]:
    """Where the street may end, and the word such as "road" that says so."""
    if number["box"]:
        yield number.end(), "street"
        return
    start = number.end() + (plain[number.end()] == ",") + 1
    for count, word in enumerate(islice(_words(text, plain, start), 6)):
        way, end = word[0].rstrip("."), word.end()
        if way not in _WAYS or not (count or compiled(r" \d").match(plain, end)):
            yield end, ""
            continue
        if way in _SHORT_WAYS and plain.startswith(".,", end):
            end += 1
        side = compiled(_SIDE).match(plain, end)
        yield side.end() if side else end, way


def _words(text: str, plain: str, start: int) -> Iterator[re.Match[str]]:
    """The words in a row that may be part of the name of a street or a town."""
    first = start
    while word := compiled(_WORD).match(plain, start):
        joins = word[0] in ("of", "on", "the") and start > first and compiled(" [A-Z]").match(text, word.end())
        if word[0] in _NOT_IN_A_PLACE and not joins and (not text[start].isupper() or word[0] == "i"):
            return
        if compiled(_UNIT).match(plain, start):
            return
        if not joins:
            yield word
        if not plain.startswith(" ", word.end()):
            return
        start = word.end() + 1


def _places(text: str, plain: str, start: int) -> Iterator[tuple[int, dict[str, str]]]:
    """Each way to read a city and what follows it, with where that ends."""
    gap = compiled(rf"\.?{_GAP}(?:(?:in )?(?:the )?city{_TOLD}|in )?").match(plain, start)
    if not gap or (plain[start] == "." and not preceded(rf"\b{any_of(_SHORT_WAYS)}\Z", plain, start)):
        return
    first = gap.end()
    for word in islice(_words(text, plain, first), 4):
        if word[0] in _NOT_IN_A_PLACE or (text[first].isupper() and text[word.start()].islower() and len(word[0]) > 4):
            return
        parts, end = {"city": text[first : word.end()]}, word.end()
        while found := _next_part(text, plain, end, parts):
            name, match = found
            parts[name], end = text[match.start(1) : match.end(1)], match.end(1)
        if len(parts) > 1 or text[first].islower() or text[word.start()].isupper():
            yield end, parts


def _next_part(text: str, plain: str, start: int, parts: dict[str, str]) -> tuple[str, re.Match[str]] | None:
    for name, pattern in _AFTER_THE_CITY.items():
        if name in parts or not (match := compiled(pattern).match(plain, start)):
            continue
        ordinary = match[1] in _NOT_IN_A_PLACE or match[1] in ("act", "hi", "id", "oh", "ok")
        sure = text[match.start(1) : match.end(1)].isupper()
        if not ordinary or sure or compiled(_AFTER_THE_CITY["postcode"]).match(plain, match.end()):
            return name, match
    if "postcode" in parts and "country" not in parts:
        abroad = compiled(rf", ({_WORD}(?: {_WORD})?)(?=[.!\n]|, please|$)").match(plain, start)
        if abroad and abroad[1].split()[0] not in _NOT_IN_A_PLACE and text[slice(*abroad.span(1))].istitle():
            return "country", abroad
    county = compiled(rf", ({_WORD}(?: {_WORD})?){_GAP}{_POSTCODE}").match(plain, start) if len(parts) == 1 else None
    return ("region", county) if county and text[county.start(1)].isupper() else None
