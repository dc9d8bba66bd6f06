"""What a sentence is about, so that a new value can supersede the old without a key.

Only what plainly has one value at a time is recognised: to miss a change leaves two facts, but to see one wrongly hides
a true fact. The digests made here are stored, so the digest of an attribute never changes. Other changes are left to
`understanding/changes.py`.
"""

import re
import unicodedata

from wellworn.language.english import word_set
from wellworn.memory.scopes import digest

_SINGLE_VALUED = (
    "name|nickname|surname|username|handle|title|role|job|occupation|employer|manager|team|age|birthday|birthdate"
    "|address|email|e-mail|phone|number|mobile|city|country|hometown|location|postcode|zip code|time ?zone|language"
    "|locale|currency|pronouns|size|budget|deadline|editor|shell|port|host|hostname|url|endpoint|version|branch|region"
    "|limit|timeout|window|owner|capital|date|rate|price|fee|threshold|path|directory|status"
)
_CHOSEN = r"favou?rite|preferred|default|primary|main|usual"
_ATTRIBUTE = re.compile(
    rf"(?P<whose>my|(?:the )?user's|the|our|[\w.-]+'s)? ?(?:new |current )?"
    rf"(?P<what>(?:[\w.'-]+ ){{0,3}}(?:{_SINGLE_VALUED})(?: (?:of|for) (?:[\w.'#-]+ ?){{1,4}}?)?"
    rf"|(?:{_CHOSEN})(?: [\w-]+){{1,4}}?)"
    r"(?: (?:is|are|changed to|has changed to)|:) (?P<value>.+)"
)
_DESCRIBES = re.compile(
    r"(?:not|no|an?|also|very|too|so|quite|really|often|always|never|sometimes|usually|only|out|off|away|on|in|at|from"
    r"|hard|easy|difficult|important|private|public|great|good|bad|nice|wrong|(?!\w{1,3}(?:ed|ing)\b)\w+(?:ed|ing) \w+"
    r"|spelled|spelt|pronounced|written)(?![\w@./-])"
)
_SUBJECT = r"(?P<who>i|(?:the )?user|[\w-]+?)(?:'m| am| is|'ve| have| has)?(?: now| currently| just| recently)?"
_SITUATIONS = (
    ("location", re.compile(rf"{_SUBJECT} (?:lives? in|living in|based in) (?!an? )")),
    ("employer", re.compile(rf"{_SUBJECT} (?:works?|working) (?:at|for) (?!an? |night|home|\d)")),
    ("job", re.compile(rf"{_SUBJECT} (?:works?|working) as ")),
    ("age", re.compile(rf"{_SUBJECT} \d+ years old")),
    ("name", re.compile(r"(?:please |you can )?call me (?!at |on |if |when |after |before |back|in |by |to|only )")),
)
ADDING = re.compile(r"\b(?:also|too(?!\s\w)|as well|another|second|in addition|on the side|other)\b")
REGION = re.compile(
    r"\b(?:in|to) (?:the )?(?:usa?|uk|united \w+|america|england|scotland|wales|ireland|canada|australia"
    r"|new zealand|france"
    r"|germany|spain|italy|portugal|netherlands|belgium|switzerland|austria|poland|sweden|norway|denmark|finland|greece"
    r"|turkey|ukraine|russia|india|china|japan|(?:south )?korea|indonesia|vietnam|thailand|philippines|pakistan|brazil"
    r"|mexico(?! city)|argentina|chile|colombia|peru|nigeria|kenya|egypt|south africa|israel|europe|asia|africa"
    r"|california|texas|florida|oregon|colorado|ohio|illinois|michigan|arizona|ontario)\b"
)
"""A place that holds towns, so that someone may live in it and in one of them."""
_LEAD_IN = re.compile(r"(?:(?:actually|no|sorry|correction|update|by the way|from now on|remember that)[,:!]? )+")
_ONESELF = frozenset({None, "i", "my", "user", "the user", "user's", "the user's"})
_NEGATION = re.compile(r"\b(?:(?:do|does) not|no longer|not|never|always|any ?more|now|still|again)\b")
_CONTRACTIONS = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not", "i'm": "i am"}
_CONTRACTED = re.compile("|".join(_CONTRACTIONS))
_FIRST_PERSON = {"user's": "my", "has": "have", "does": "do"}
_IDLE = frozenset({"the", "really", "please", "very", "much", "actually", "definitely", "also"})
_VERB_ENDING = re.compile(r"\b(like|love|want|need|use|eat|drink|prefer|own|work|live|play|drive)s\b")

WOMEN = word_set(
    "aunt daughter fiancee fiancée girlfriend granddaughter grandma grandmother gran mom mother mum niece sister "
    "stepdaughter wife"
)
MEN = word_set(
    "boyfriend brother dad father fiance fiancé grandad grandfather grandpa grandson husband nephew son stepson uncle"
)
PETS = word_set("bird cat dog hamster horse kitten parrot pet puppy rabbit")
OTHERS = word_set(
    "baby boss child client colleague cousin coworker eldest flatmate friend kid manager neighbor neighbour oldest "
    "partner roommate sibling spouse student toddler twin youngest"
)
ANYONE = WOMEN | MEN | PETS | OTHERS
ONE_AT_A_TIME = word_set(
    "boss boyfriend dad eldest father fiance fiancé fiancee fiancée girlfriend husband manager mom mother mum oldest "
    "partner spouse wife youngest"
)
SEVERAL = ANYONE - ONE_AT_A_TIME
"""Of these, "my sister" may be another each time."""

_ONE_OF_SEVERAL = re.compile(
    rf"(?:my|our|the user's) (?:\w+ )?(?:{'|'.join(sorted(SEVERAL))})'s\b"
    r"|.* (?:on|at|in the) (?:\w+days|weekends|nights?|evenings|summers?|winters?)\b"
)


def plain(text: str) -> str:
    """A sentence without what two spellings of it differ in. Signs stay, since C is not C++."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return " ".join(_CONTRACTED.sub(lambda found: _CONTRACTIONS[found[0]], folded).split()).rstrip(".!。 ")


def wording(text: str) -> str:
    """The same for the same sentence. Case is kept within paths and codes, where it means something."""
    return digest(plain(text), *_codes(text))


def _codes(text: str) -> list[str]:
    return [word for word in text.rstrip(".! \n").split() if re.search(r"[/_=]|^-|\d", word) and word != word.lower()]


def gist(text: str) -> str:
    """The same for "I really like the sea" and "The user loves the sea". Order and every word that matters are kept."""
    said = _VERB_ENDING.sub(r"\1", re.sub(r"\b(?:love|enjoy|prefer)(?=s?\b)", "like", plain(text)))
    said = re.sub(r"\b(?:is|are)\b", "am", re.sub(r"\b(?:user's|has|does)\b", lambda it: _FIRST_PERSON[it[0]], said))
    words = [word for word in said.replace(", ", " ").split() if word not in _IDLE]
    return digest(*words[words[:1] in (["i"], ["user"]) :], *_codes(text))


def slot(key: str) -> str:
    return digest("about", " ".join(key.casefold().replace("_", " ").split()))


def attribute(text: str) -> tuple[str, str] | None:
    """The one thing that a sentence gives a value for, and that value."""
    sentence = plain(text)
    if lead_in := _LEAD_IN.match(sentence):
        sentence = sentence[lead_in.end() :]
    if len(sentence) > 200 or re.search(r"(?<!\b\w\w)(?<!\b\w)[.;!] |\b(?:and|but) (?:i|my|the|we|our)\b", sentence):
        return None  # It says several things, and a new value for one must not hide the others.
    if ADDING.search(sentence) or _ONE_OF_SEVERAL.match(sentence):
        return None
    if (found := _ATTRIBUTE.fullmatch(sentence)) and not _DESCRIBES.match(found["value"]):
        what = found["what"].replace("favourite", "favorite").replace("time zone", "timezone")
        what = re.sub(r"(?<=email) address|(?<=phone) number", "", what)
        whose = "" if found["whose"] in _ONESELF else "the " if found["whose"] == "our" else f"{found['whose']} "
        return whose + what, found["value"]
    for what, pattern in _SITUATIONS:
        if found := pattern.match(sentence):
            who = found.groupdict().get("who")
            what = "country" if what == "location" and REGION.match(sentence, found.end() - 3) else what
            return what if who in _ONESELF else f"{who}'s {what}", sentence[found.end() :]
    return None


def topic(text: str) -> str:
    """Equal for two values of one attribute, and for a sentence and its denial. An attribute's is its key's `slot`."""
    if found := attribute(text):
        return slot(found[0])
    affirmed = _VERB_ENDING.sub(r"\1", _NEGATION.sub(" ", plain(text)))
    return digest("says", *re.sub(r"\b(?:love|enjoy|hate|dislike)s?\b", "like", affirmed).split())
