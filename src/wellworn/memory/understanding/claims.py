"""A statement taken apart: whom it is about, what it affirms and denies, and how it stands to what was said before."""

import re
from dataclasses import dataclass
from functools import lru_cache

from wellworn.language.embeddings import meaning
from wellworn.language.english import word_set
from wellworn.memory import topics
from wellworn.memory.search.terms import terms
from wellworn.memory.topics import ADDING, plain
from wellworn.memory.understanding.classifier import classify

_LEAD_IN = re.compile(r"(?i)(?:(?:actually|no|sorry|correction|update|now|these days|nowadays)\b[,:!]? )+")
_SOMEONE = re.compile(
    rf"(?:(?:(?i:my|our|the user's) (?P<kin>(?:(?:best|older|younger|little|big|other|eldest|youngest) )?"
    rf"(?i:{'|'.join(sorted(topics.ANYONE))})s?|(?i:parents|children"
    r"|family))\b(?! and\b)(?:,? (?P<name>[A-Z][a-z]+)\b,?)?)"
    r"|(?P<user>(?i:(?:the )?user))|(?!(?:My|Our|The|We|It|This|That|Home|Always|Never|Please|Just|Use)\b)"
    r"(?P<other>[A-Z][a-z]+(?: [A-Z][a-z]+)?)(?='s | (?:now |no longer |just |still |also )?(?:\w+(?:s|ed)|\w+n't"
    r"|left|got|quit)\b))"
    r"(?P<owns>'s)? (?P<rest>.+)"
)
_CONJUGATED = {"is": "am", "are": "am", "has": "have", "does": "do", "goes": "go", "isn't": "am not", "was": "was"}
_CONJUGATED |= {"doesn't": "don't", "studies": "study", "teaches": "teach"}

MONTH = r"(?:january|february|march|april|may|june|july|august|september|october|november|december)"
_ENDING = (
    r"no longer|used to|stopped|quit|g[ai]ven? up(?: on)?|sold|left|dropped(?: out of)?|ditched|cancell?ed|got rid of"
    r"|cut out|done with|(?:am|are|'re) off|(?:moved|migrated|switched) (?:out of|away from|off)|resigned from"
    r"|abandoned"
    r"|retired from|graduated from|gave away|traded in|lost|recovered from|outgr[eo]wn?|finished"
)
_ENDED = re.compile(rf"\b(?:{_ENDING}|any ?more|after all)\b")
_DENIAL = re.compile(
    rf"\b(?:{_ENDING}|not|never|no|without|instead of|rather than|stop)\b(?P<all>.*?)"
    rf"(?=[,;]| but | and (?:now|\w+ed)\b| for (?!a )| in (?:{MONTH}|\d{{4}})| last | ago|$)"
    r"|\b(?:from|replaced|swapped|traded|exchanged) (?P<former>.+?) (?=(?:to|with|by|(?:in )?for) )"
)
_CHANGING = re.compile(
    r"\b(?:switch|mov|migrat|chang|upgrad|downgrad|relocat|transferr|swapp|replac|trad|promot|reschedul|bump"
    r"|increas|rais"
    r"|reduc|renam|convert|shift|push)ed\b|\binstead\b|\bgrown to\b|\bwent (?:up|down)\b"
)
_LATELY = re.compile(
    r"\b(?:now(?:adays)?|these days|lately|from now on|going forward|new|actually|turned|again|correction|currently"
    r"|back (?:to|in|on)|as of|bec[oa]me|just got|recently)\b"
)
_CONDITION = re.compile(
    r"\b(?:when(?:ever)?|if|during|unless|(?<!work )(?<!works )(?<!working )for(?! (?:\w+ ){1,2}(?:years?|months?)"
    r"| good| me\b))"
    r" (?P<what>[^,;]+)|\b(?:in the|at|on(?: the)?|every) (?P<when>mornings?|evenings?|afternoons?|night|work|home"
    r"|weekends?"
    r"|weekdays?|summer|winter|side|frontend|backend)\b"
)
_MOVED = re.compile(r"I(?: have|'ve)?(?: just| recently)? (?:moved|relocated) to [A-Z]")
_EVENT = re.compile(
    r"^(?:i|we) (?:once |used to |previously |was |were |had |grew |lived |worked )|\bin (?:19|20)\d\d\b"
)
_SAME = {"love": "like", "enjoy": "like", "adore": "like", "hate": "not like", "dislike": "not like"}
_SAME |= {"can not stand": "not like", "allergy": "allergic", "smoker": "smoke", "avoid": "not"}
_SYNONYM = re.compile(rf"\b({'|'.join(_SAME)})s?\b")
_IDLE = frozenset(
    terms(
        "now nowadays days lately forward new actually again currently back really please always usually longer more "
        "anymore still recently just last week month year yesterday today ago good lot much fully finally come got "
        "started starting started become instead switched moved migrated changed upgraded replaced swapped traded "
        "turned user called named time anything"
    )
)
LIGHT = frozenset(terms("use own play drink eat go take work live drive do member subscribe learn run keep get"))
"""Verbs that say little beside their object: to have quit coffee is to drink it no more."""
ASSISTING = word_set("length tone language format units temperature spelling")
"""The attributes that say how to answer."""


@dataclass(frozen=True, slots=True)
class ParsedStatement:
    text: str
    """In the first person, whoever it is about."""
    kin: str
    name: str
    """With `kin`, whom it is about. Both are empty for the speaker, and for a thing."""
    affirms: frozenset[str]
    denies: frozenset[str]
    conditions: frozenset[str]
    ends: bool
    """Whether it says that something has ceased."""
    changes: bool
    """Whether it says that one thing has taken another's place."""
    lately: bool
    """Whether it at least hints that things were otherwise."""
    adds: bool
    past: bool

    @property
    def only_ends(self) -> bool:
        return self.ends and not self.affirms - LIGHT and not re.search(r" and \w+ \w", self.text)

    def attributes(self, least: float) -> frozenset[str]:
        """What it gives the one value of, where the classifier is at least so sure."""
        return _attributes(self.text, least, meaning(self.text) is not None)


@lru_cache(maxsize=16_384)
def _attributes(text: str, least: float, embedded: bool) -> frozenset[str]:
    shares: dict[str, float] = {}
    for label, share in classify("attribute", text).items():
        for attribute in label.split():
            shares[attribute] = shares.get(attribute, 0.0) + share
    if not embedded and _MOVED.match(text) and max(shares.values(), default=0) < 0.5:
        return frozenset({"home"})  # Words alone cannot tell that a name which they do not know is a place's.
    return frozenset(attribute for attribute, share in shares.items() if share >= least)


@lru_cache(maxsize=8192)
def claim(statement: str) -> ParsedStatement:
    kin, name, text = in_first_person(statement)
    whole = plain(statement)
    said = _SYNONYM.sub(lambda found: _SAME[found[1]], plain(text))
    denials = [one for one in _DENIAL.finditer(said) if not one["former"] or _CHANGING.search(said)]
    rest = said
    for denial in denials:
        rest = rest.replace(denial[0], " ")
    if denials:  # When it ended is no part of what now holds.
        rest = re.sub(rf" in (?:{MONTH}|\d{{4}})\b| last \w+", " ", rest)
    conditions = " ".join(found["what"] or found["when"] for found in _CONDITION.finditer(said))
    return ParsedStatement(
        text,
        kin,
        name,
        affirms=_content(rest),
        denies=_content(" ".join(one["all"] or one["former"] or "" for one in denials)),
        conditions=_content(conditions),
        ends=bool(_ENDED.search(said)),
        changes=bool(_CHANGING.search(said)),
        lately=bool(_CHANGING.search(said) or _LATELY.search(whole)),
        adds=bool(ADDING.search(whole)),
        past=bool(_EVENT.search(said)),
    )


def in_first_person(statement: str) -> tuple[str, str, str]:
    """The relation and the name of whom it is about, and what they would say themselves."""
    text = statement.strip().replace("\u2019", "'")
    text = text[lead_in.end() :] if (lead_in := _LEAD_IN.match(text)) else text
    found = _SOMEONE.fullmatch(text)
    if not found or re.match(r"is (?:my|our|the user's) ", found["rest"]):
        return "", "", text
    kin, name = (found["kin"] or "").lower(), (found["name"] or found["other"] or "").lower()
    if kin in ("manager", "boss") and re.match(r"is (?:now )?[A-Z]", found["rest"]):
        return "", "", text
    if found["owns"]:
        return kin, name, f"My {found['rest']}"
    rest = re.sub(r"^((?:now |no longer |just |still |also |only )?)(\S+)", _conjugated, found["rest"])
    return kin, name, f"I {rest}"


def _conjugated(found: re.Match[str]) -> str:
    return found[1] + _CONJUGATED.get(found[2], found[2].removesuffix("s"))


def _content(text: str) -> frozenset[str]:
    # "3.9" and "9:15" are each one value.
    figures = re.findall(r"\S*\d[.:-]\d\S*\b|\S+@\S+\b", text)
    return frozenset([*figures, *terms(re.sub(r"\S*\d[.:-]\d\S*|\S+@\S+|\bany ?more\b", " ", text))]) - _IDLE
