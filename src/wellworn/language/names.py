"""The proper names of people and places in free text.

Capitals mark a name out, except where a sentence starts or the writer uses none. There, a name is what is left when
ordinary English is taken away.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from itertools import dropwhile

from wellworn.language import dates, english
from wellworn.language.english import word_set
from wellworn.language.everyday import EVERYDAY
from wellworn.language.numbers import Clarity, Reading, compiled, preceded
from wellworn.language.words import stem

_RELATIONS = (english.OTHER_PEOPLE - english.FUNCTION_WORDS) | word_set(
    "buddy child family fiance fiancee grandma grandpa kid landlord manager nephew niece parent parents sibling spouse"
)
_NEVER = (
    english.FUNCTION_WORDS
    | english.NEGATIONS
    | english.RESERVATIONS
    | english.THANKS
    | english.GREETINGS
    | _RELATIONS
    | {*dates.WEEKDAYS, *dates.NUMBER_WORDS}
    | word_set("""
    absolutely again ah alright anybody anyone anything anyway anywhere asap awesome btw cant certainly cheers cool
    correct definitely didnt doesnt dont dunno each either er every everybody everyone everything exactly excellent fine
    fyi goodness gosh hers herself himself hm hmm hmmm huh id idk ids im isnt ive kindly lets lol meh mine myself nah
    near nevermind nobody nope now nowhere nvm oh ok okay oops ours perfect please pls plz pm really something somewhere
    sure thankyou thats theirs thx today tomorrow tonight ugh uh um umm unsure usd whatever whats wherever whichever
    whoever whom wont wow ya yea yeah yep yes yesterday yourself yup
    """)
)
"""Words that are no name however they are written."""
_ORDINARY = word_set("""
    above account accurate across address affirmative afraid afternoon against age agent agree alternative amazing
    amount apologize apology appointment area assist assume available bad balance base basic bother brilliant busy call
    card care case cash cheap check choice close code confirm confuse contact cost course credit customer date deal dear
    deliver depend detail difficult doubt earlier easy email error evening excuse expensive extra fair fantastic fast
    fee fifth final forgot forgotten found fourth fun fund further glad good greeting guess guy half hang happy hard
    hate heard high home honest hour human hurry ignore ill important information interest issue item knew large least
    live locate location love low mail man matter meant message middle mind minute mistake money month most nearby
    nearer nearest necessary negative nevertheless next nice night nonsense option order otherwise outside overall
    pardon payment per personal phone plenty point price private proceed purchase quantity question quit rate recommend
    regard remain representative request reservation resolve saw scratch second secret see seen service set sick similar
    simple skip sound spare stuff stupid suit super support suppose surname surprise terrible terrific text therefore
    third thought ticket tired total town trouble true type uncertain understood unknown upon used user various visit
    weekend went withdraw woman wonder wonderful worry worse year
""")
_ALSO_NAMES = word_set("""
    april august bill buddy early fair great high hope june las little long los mark may middle new old page rose view
    will
""")
"""Ordinary words that are names, or parts of names."""
_PARTICLES = word_set("al bin da de del della den der di dos du el ibn la le upon van von y")
_TITLES = word_set("dr ft miss mr mrs ms mt prof st")
_BEFORE_A_NAME = _RELATIONS | word_set("""
    about actually am and around at be call called choose for from go hello hey hi i'm im in is it's its just like maybe
    me mean meant name name's named near not of oh ok okay or pay please prefer probably say send sure that's thats to
    try uh um under use want well with yeah yes
""")
_DESCRIBING = word_set("buddy early fair great high las little long los middle new old page view")
"""Those of them that are no name by themselves."""
_VERBS_AFTER = word_set("and can could gets has here is needs or please should wants was will works would")

_WORD = r"(?<![\w@#/])[^\W\d_](?:[^\W\d_]|[\u0300-\u036f]|[-'\u2019](?![sS]\b)(?=[^\W\d_]))*+(?![\w@/])"
_CONTRACTION = r"(?i)['\u2019](?:t|d|m|ll|re|ve)$"
_ORDINARY_FORM = r"...(?:ful|less|ious|ally|[ai]bly|tely|ntly|tion|sion|ness|ible|[ts]ive)s?$|^[hu]+m+$"
_POSSESSIVE = r" ?['\u2019]s\b"
_NO_ANSWER = r"(?i)\b(?:why|how|what|who|where|when)\b(?! about)[^.,!?]*\Z|\b(?:want|need|have|like|going) to \Z"
"""What stands before a word that is part of a question, or is a verb."""
_OPENING = r"(?:\A|[.!?:;,\n(\"*\u2014-])[\s\0]*\Z"
_CLOSING = r" ?(?:['\u2019]s?)? *(?:[.!?,;\n)\"]|\Z|please\b|thanks?\b)"


def names_in(text: str) -> list[Reading]:
    """Each name, without a possessive. Names in lower case are looked for only if no other is there."""
    words = list(compiled(_WORD).finditer(text))
    found = [name for run in _runs(text, words, capitals=True) if (name := _capitalised(text, run))]
    return found or [name for run in _runs(text, words, capitals=False) if (name := _uncapitalised(text, run))]


def cuts_a_name(text: str, start: int, end: int, beside: Collection[str] = ()) -> bool:
    """Whether a stretch is part of a name that does not fall plainly into a first and a last one.

    If other words are taken `beside` it, the name's other part must be one of them.
    """
    own = text[start:end]
    for since, until in _places_of_names(text) if own[:1].isalpha() else ():
        parts = list(dropwhile(lambda word: word.lower().rstrip(".") in _TITLES, text[since:until].split()))
        if since < end and start < until and " ".join(parts) not in own:
            is_plain = len(parts) == 2 and own in parts and parts[0].lower() not in _PARTICLES - {"al", "bin"}
            return not is_plain or (bool(beside) and not {own, *beside}.issuperset(parts))
    return False


@lru_cache(maxsize=1024)
def _places_of_names(text: str) -> tuple[tuple[int, int], ...]:
    return tuple((name.start, name.end) for name in names_in(text))


def _runs(text: str, words: list[re.Match[str]], *, capitals: bool) -> Iterator[list[re.Match[str]]]:
    """The rows of words that could each be part of a name."""
    run: list[re.Match[str]] = []
    for word, following in zip(words, [*words[1:], None], strict=False):
        if run and not _joined(text, run[-1], word):
            yield run
            run = []
        leads = following is not None and _joined(text, word, following) and following[0][0].isupper()
        if _fits(text, word, run, leads=leads) if capitals else _fits_in_lower_case(word[0]):
            run.append(word)
        elif run:
            yield run
            run = []
    if run:
        yield run


def _joined(text: str, word: re.Match[str], following: re.Match[str]) -> bool:
    gap = text[word.end() : following.start()]
    shortened = word[0].lower() in _TITLES or (len(word[0]) == 1 and word[0] != "I" and word[0].isupper())
    return gap == " " or (shortened and gap in (". ", "."))


def _fits(text: str, word: re.Match[str], run: list[re.Match[str]], *, leads: bool) -> bool:
    """Whether a word starts or continues a name. It `leads` if a capitalised word comes next."""
    lower = word[0].lower()
    if not word[0][0].isupper():
        return bool(run) and _continues(text, word, run, leads=leads)
    if len(lower) == 1:
        return lower != "i" and (bool(run) or (leads and text.startswith(".", word.end())))
    if lower in _ALSO_NAMES or lower in _TITLES:
        return True
    if lower in _NEVER or compiled(_CONTRACTION).search(lower):
        return False
    capital_tells = not word[0].isupper() and (bool(run) or not _opens(text, word))
    return capital_tells or not is_ordinary(lower)


def _continues(text: str, word: re.Match[str], run: list[re.Match[str]], *, leads: bool) -> bool:
    """Whether a word in lower case is part of a name, as in "Rio de Janeiro", or "Palo alto" as a phone types it."""
    if word[0] in _PARTICLES:
        return leads or bool(compiled(r" (?:de[nr]|l[ae]s?|los) [A-Z]").match(text, word.end()))
    if not _is_unknown(word[0]):
        return False
    if run[-1][0].lower() in ("el", "las", "los", "new", "san", "santa"):
        return True
    return len(run) == 1 and _opens(text, run[0]) and _closes(text, word)


def _fits_in_lower_case(word: str) -> bool:
    return word.islower() and (word in _ALSO_NAMES or _is_unknown(word))


def _opens(text: str, word: re.Match[str]) -> bool:
    return bool(preceded(_OPENING, text, word.start()))


def _capitalised(text: str, run: list[re.Match[str]]) -> Reading | None:
    if run[0][0] in ("Hope", "Mark", "May", "Will") and _opens(text, run[0]) and not _closes(text, run[-1]):
        run = run if _next_word(text, run[-1]) in _VERBS_AFTER else run[1:]
    run = _without_courtesy(run)
    while run and run[-1][0] in _PARTICLES:
        run = run[:-1]
    if all(word[0].lower() in _TITLES for word in run):
        return None
    start, end = run[0].start(), run[-1].end()
    if text[end - 2 : end + 1 : 2] == "..":  # the last stop of "D.C."
        end += 1
    if len(run) == 1:
        clarity = _clarity_alone(text, run[0])
    else:
        clarity = Clarity.BARE if run[-1][0].islower() and _opens(text, run[0]) else Clarity.LIKELY
    return None if clarity is None else Reading(start, end, _with_capitals(text[start:end]), clarity)


def _clarity_alone(text: str, word: re.Match[str]) -> Clarity | None:
    """How clearly one capitalised word is a name."""
    lower, following = word[0].lower(), _next_word(text, word)
    if lower in dates.MONTHS:
        dated = preceded(r"\b(?:in|of|next|last|this) \Z", text, word.start())
        return Clarity.BARE if lower in _ALSO_NAMES and not dated else None
    if not _opens(text, word):
        return Clarity.LIKELY
    if lower in _DESCRIBING:
        return None
    if following in _VERBS_AFTER or compiled(_POSSESSIVE).match(text, word.end()):
        return Clarity.BARE if lower in _ALSO_NAMES or lower.endswith(("ing", "ed", "ment")) else Clarity.LIKELY
    if _closes(text, word) or (following in english.PREPOSITIONS and lower not in _ALSO_NAMES):
        return Clarity.BARE
    return None


def _closes(text: str, word: re.Match[str]) -> bool:
    return bool(compiled(_CLOSING).match(text, word.end()))


def _uncapitalised(text: str, run: list[re.Match[str]]) -> Reading | None:
    while len(run) > 1 and run[-1][0] in ("will", "may"):
        run = run[:-1]
    start, end = run[0].start(), run[-1].end()
    if len(run) > 5 or all(word[0] in _DESCRIBING or word[0] in _TITLES for word in run):
        return None
    closes = _closes(text, run[-1]) or compiled(rf"{_POSSESSIVE}| \0").match(text, end)
    following = _next_word(text, run[-1])
    if len(run) == 1 and run[0][0] in _ALSO_NAMES and not closes:
        return None
    if not closes and following not in _VERBS_AFTER | english.PREPOSITIONS | {"instead", "if", "then"}:
        return None
    before = preceded(r"([\w'\u2019]+) \Z", text, start)
    if before and before[1].lower().replace("\u2019", "'") not in _BEFORE_A_NAME:
        return None
    if preceded(_NO_ANSWER, text, start):
        return None
    start = _without_courtesy(run)[0].start()
    return Reading(start, end, _with_capitals(text[start:end]), Clarity.BARE)


def _without_courtesy(run: list[re.Match[str]]) -> list[re.Match[str]]:
    return run[1:] if len(run) > 1 and run[0][0].lower() in ("miss", "mr", "mrs", "ms") else run


def _next_word(text: str, word: re.Match[str]) -> str:
    following = compiled(r" (\w+)").match(text, word.end())
    return following[1].lower() if following else ""


def _with_capitals(name: str) -> str:
    """Words that were typed in lower case get capitals, but for the "van" of someone who does use them."""
    return " ".join(
        word.title() if word.islower() and (name.islower() or word not in _PARTICLES) else word
        for word in name.split(" ")
    )


def _is_unknown(word: str) -> bool:
    return len(word) > 1 and not is_ordinary(word) and not compiled(_CONTRACTION).search(word)


def is_ordinary(word: str) -> bool:
    if word in _NEVER or word in dates.MONTHS or compiled(_ORDINARY_FORM).search(word):
        return True
    forms = {word, word.removesuffix("s"), word.removesuffix("ly") if len(word) > 5 else word}
    return any(stem(form) in _ordinary_stems() for form in forms)


@cache
def _ordinary_stems() -> frozenset[str]:
    return EVERYDAY | frozenset(map(stem, _ORDINARY | _RELATIONS | english.DEEDS | english.PLEASANTRIES))
