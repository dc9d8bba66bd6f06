"""Whether a new statement ends an earlier one. To miss a change leaves two facts, but to see one wrongly hides a truth.

The nearest earlier statements are judged with the inference model, which needs less evidence where the rules agree.
Without the model they decide, and one of these must be shown: it denies what the other affirms; both give the one value
of an attribute; they are one sentence with another value of the same type; or it tells of a change, and only one
earlier statement can be meant.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from wellworn.language.english import word_set
from wellworn.language.inference import pair_reader
from wellworn.memory import topics
from wellworn.memory.search.terms import terms
from wellworn.memory.topics import REGION, plain
from wellworn.memory.understanding.claims import ASSISTING, LIGHT, MONTH, ParsedStatement, claim
from wellworn.memory.understanding.classifier import likeness
from wellworn.memory.understanding.judging import log_odds

_Key = TypeVar("_Key")

_MOST_JUDGED = 3
_NEAR, _NEARER = 0.15, 0.4
"""How near an earlier statement must be to be judged: if the new one tells news, and if not."""
_HINTED, _SAME_ATTRIBUTE = 0.15, 0.3
"""Two statements that are so likely to give one attribute are so much nearer."""
_EVENT = re.compile(
    r"\b(?:(?!called|named)\w{2,}ed|got|had|have \w+en?|was|went|gone|took|made|gave|bought|broke|split|fell|won"
    r"|began|found|grew)\b|'ve\b"
)
_AHEAD = re.compile(r"\bnext (?:week|month|year|spring|summer|autumn|fall|winter)\b")
_STANDS, _NEWS, _PLAIN, _OVERRULES = -3.0, 1.0, 2.0, 3.5
"""The log odds from which a statement ends another: with the rules, for news, for a plain one, and against them."""
_LONGEST = 240
_SURE, _LIKELY = 0.55, 0.3
_SIDE_BY_SIDE = word_set(
    "backend drink browser builds chat computer database editor frontend hosting packages tests tracker studies"
)
"""Attributes of which people often have two, so that a change has to be told as one."""
_BY_OCCASION = (
    ASSISTING | _SIDE_BY_SIDE | word_set("car commute contact email indentation number seat theme waking workplace")
)
_CALLED = {"car": "car", "job": "employer", "company": "employer", "bank": "bank", "school": "studies"}
_GATHERING = frozenset(terms("allergic speak know like collect visit friend"))
"""One more of these does not displace the last."""
_LIKING = frozenset(terms("like"))
_DIED = re.compile(r"\b(?:died|passed away|passed on|was put (?:down|to sleep))\b")
_COUNT = (
    r"(?:[$€£]?\d[\d.,:]*(?:k|st|nd|rd|th| ?[ap]m)?"
    r"|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|noon)"
)
_DAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?)"
_TYPED = {name: re.compile(rf"(?<![\w#-]){one}(?!\w)") for name, one in (("#", _COUNT), ("@", _DAY), ("%", MONTH))}
_IS = re.compile(r"(?i)(?P<what>(?:my|our|the) [^,]{2,50}?) (?:is|are)(?: now)? (?P<value>[^,]+?)(?: now)?\W*")
_MEASURED = re.compile(
    r"\b(?:is|are|am|have|has|at|costs?|weigh|earn|pay|takes?|lasts?|size|of|on \w+|use \w+) (?!an? )(?:\w+ )?#"
)


def ended_by(statement: str, earlier: Mapping[_Key, str]) -> list[_Key]:
    """Those of the earlier statements that no longer hold."""
    ruled, judged = _suspects(statement, earlier)
    odds = dict(zip(judged, log_odds("ends", [(statement, earlier[key]) for key in judged]) or (), strict=True))
    ended = [key for key, one in odds.items() if one > (_STANDS if key in ruled else _needed(statement, earlier[key]))]
    return [key for key in ruled if key not in odds] + ended


def read_ahead(asked: Iterable[tuple[str, list[str]]]) -> None:
    """Has the model read, in one go, all that `ended_by` will ask it about these statements and their earlier ones."""
    log_odds("ends", [(new, olds[at]) for new, olds in asked for at in _suspects(new, dict(enumerate(olds)))[1]])


def _suspects(statement: str, earlier: Mapping[_Key, str]) -> tuple[list[_Key], list[_Key]]:
    """Those that the rules take to be ended, and those that the model is to judge."""
    earlier = {key: text for key, text in earlier.items() if _says_one_thing(text)}
    if not _says_one_thing(statement):
        return [], []
    ruled = _by_rules(statement, earlier)
    if pair_reader(Path(), download="no") is None:
        return ruled, []
    near = {key: _nearness(statement, text) for key, text in earlier.items() if _may_end(statement, text)}
    least = _NEAR if _tells_news(statement) else _NEARER
    nearest = sorted((key for key in near if near[key] >= least), key=near.__getitem__, reverse=True)
    return ruled, [key for key in dict.fromkeys([*nearest[:_MOST_JUDGED], *ruled]) if near.get(key)]


def _nearness(statement: str, earlier: str) -> float:
    same = claim(statement).attributes(_HINTED) & claim(earlier).attributes(_HINTED)
    return (likeness(statement, earlier) or 0) + _SAME_ATTRIBUTE * bool(same)


def _tells_news(statement: str) -> bool:
    new = claim(statement)
    return bool(new.lately or new.denies or _EVENT.search(plain(statement)))


def _needed(statement: str, earlier: str) -> float:
    """The log odds, where the rules see no change."""
    new, old = claim(statement), claim(earlier)
    gathers = _GATHERING & new.affirms & old.affirms and not new.denies and not new.changes
    another_time = (old.past and not old.changes) or (_AHEAD.search(plain(statement)) and not new.changes)
    exception = new.conditions and not new.lately and not _on_one_occasion(new, old)
    if new.adds or gathers or another_time or exception:
        return _OVERRULES
    return _NEWS if _tells_news(statement) else _PLAIN


def _may_end(statement: str, earlier: str) -> bool:
    """Whether a model may judge it. Only the rules can end a list, or take two of one relation for the same person."""
    new, old = claim(statement), claim(earlier)
    if plain(statement) == plain(earlier) or re.search(r"\w (?:and|or) (?!I\b)|, ", old.text):
        return False
    if new.name and old.name and new.name != old.name and new.kin:
        return False
    return _tells_news(statement) or not (topics.SEVERAL & set(new.kin.split()) and new.kin == old.kin)


def _by_rules(statement: str, earlier: Mapping[_Key, str]) -> list[_Key]:
    new = claim(statement)
    olds = {key: claim(text) for key, text in earlier.items()}
    if _DIED.search(plain(statement)):
        owned = [key for key, old in olds.items() if _had(new, old)]
        return owned if len(owned) == 1 else []
    olds = {key: old for key, old in olds.items() if _of_one_person(new, old)}
    ended = [key for key, old in olds.items() if _denies(new, old)]
    if new.adds or new.only_ends or (new.past and not new.changes):
        return ended
    olds = {key: old for key, old in olds.items() if not old.past or old.changes}
    if topics.SEVERAL & set(new.kin.split()) and not new.lately:
        olds = {key: old for key, old in olds.items() if new.name and new.name == old.name}
    ended += [key for key, old in olds.items() if key not in ended and (_revalues(new, old) or _refills(new, old))]
    if ended or not new.lately:
        return ended
    near = sorted(((_succeeds(new, old), at) for at, old in enumerate(olds.values())), reverse=True)
    if near and near[0][0] and (len(near) == 1 or near[1][0] < near[0][0] - 0.1):
        return [list(olds)[near[0][1]]]
    return []


def _says_one_thing(text: str) -> bool:
    rest = re.sub(r"(?i)^(?:my )?\w+ and i ", "we ", text)
    return len(text) <= _LONGEST and not re.search(r"(?i)\w{3}[.;!] \w|\b(?:and|but) (?:i|my|we|our) \w+ \w", rest)


def _of_one_person(new: ParsedStatement, old: ParsedStatement) -> bool:
    if new.name and old.name:
        return new.name == old.name
    return new.kin == old.kin and (bool(new.kin) or new.name == old.name)


def _had(death: ParsedStatement, old: ParsedStatement) -> bool:
    who = set(terms(death.name or death.kin))
    has = re.match(r"(?i)(?:i|we)(?: have|'ve got| own)\b", old.text) and not (old.kin or old.name)
    named = old.kin and re.match(r"(?:My name is|I am (?:called|named)) ", old.text)
    return bool(who and (has or named) and who <= old.affirms | set(terms(old.kin)))


def _denies(new: ParsedStatement, old: ParsedStatement) -> bool:
    if old.denies and not new.denies & old.denies and not new.past:  # What was denied is now affirmed.
        same = old.denies - LIGHT == new.affirms - old.affirms - LIGHT
        if same and old.denies & new.affirms and (old.ends or old.denies <= new.affirms):
            return True
    if not new.denies or (old.past and not old.changes):
        return False
    over = new.ends or new.changes
    denied = (new.denies - LIGHT if over or old.affirms >= _LIKING else new.denies) or new.denies
    if over and len(denied) == 1 and _CALLED.get(min(denied)) in old.attributes(_SURE):
        return not old.only_ends
    rest = old.affirms - new.denies - new.affirms - LIGHT
    if not denied <= old.affirms or (rest and re.search(r" and |, ", old.text)):
        return False
    if not over:
        return rest <= _LIKING and not new.conditions - old.conditions - new.denies
    doings = [{"live", "work"} & set(plain(one.text).split()) for one in (new, old)]
    named = any(word[0].isupper() and denied & set(terms(word)) for word in new.text.split()[1:])
    if doings[1] and doings[0] != doings[1] and (doings[0] or not named):
        return False
    return len(rest) <= 1 or (likeness(new.text, old.text) or (len(rest) <= 3)) >= 0.4


def _revalues(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Whether both give the value of one attribute."""
    if not new.attributes(_LIKELY):
        return False
    shared = (new.attributes(_SURE) & old.attributes(_LIKELY if new.lately else _SURE)) or (
        new.attributes(_LIKELY) & old.attributes(_SURE) if new.lately else frozenset()
    )
    if not shared or not new.affirms or (new.denies and not new.lately and not new.affirms - LIGHT):
        return False
    if new.affirms - LIGHT <= old.affirms and new.affirms - LIGHT and not new.denies:
        return False  # It says no more than the other.
    if shared <= _BY_OCCASION and not _on_one_occasion(new, old):
        return False
    if new.lately:
        return True
    if "home" in shared and bool(REGION.search(plain(new.text))) != bool(REGION.search(plain(old.text))):
        return False
    if shared <= _SIDE_BY_SIDE:
        return bool((new.affirms & old.affirms) - LIGHT) or ("prefer" in new.affirms)
    return old.attributes(_SURE) <= new.attributes(_LIKELY) and not old.adds and _on_one_occasion(new, old)


def _on_one_occasion(new: ParsedStatement, old: ParsedStatement) -> bool:
    if new.conditions and old.conditions:
        return bool(new.conditions & old.conditions)
    return new.conditions <= old.affirms and (old.conditions <= new.affirms or new.lately)


def _refills(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Whether they are one sentence, with another value in a place that has one."""
    ours, theirs = new.affirms - old.affirms, old.affirms - new.affirms
    if not ours or not theirs or new.denies != old.denies or not new.affirms & old.affirms:
        return False
    frames = [_frame(one) for one in (new, old)]
    said = [_IS.fullmatch(one.text) for one in (new, old)]
    if said[0] and said[1]:
        what, values = [set(terms(one["what"])) - {"new"} for one in said if one], [said[0]["value"], said[1]["value"]]
        if what[0] != what[1]:
            return False
        return frames[0] == frames[1] or all(re.fullmatch(r"(?:[A-Z][\w.'-]* ?)+", value) for value in values)
    if frames[0] == frames[1]:
        subjects = [re.split(r" (?:is|are|has|\w+s) ", plain(one.text))[0] for one in (new, old)]
        alike = subjects[0] == subjects[1] or subjects[0].startswith(("i ", "we "))
        days = [set(re.findall(_DAY, plain(one.text))) for one in (new, old)]
        return alike and days[0] == days[1] and bool(_MEASURED.search(frames[0]))
    if "prefer" in new.affirms & old.affirms and _on_one_occasion(new, old):
        if new.attributes(_SURE) != old.attributes(_SURE):
            return False
        return (likeness(_only(new, ours), _only(old, theirs)) or 0) >= (0.3 if new.lately else 0.45)
    return False


@lru_cache(maxsize=8192)
def _frame(one: ParsedStatement) -> str:
    said = re.sub(r" (?:now|these days|nowadays)\b", "", plain(one.text))
    for mark, pattern in _TYPED.items():
        said = pattern.sub(mark, said)
    return re.sub(r"s\b", "", said).replace(" i ", " is ").replace(" ha ", " has ")


def _succeeds(new: ParsedStatement, old: ParsedStatement) -> float:
    """How likely a statement that tells of a change is to mean this one, or 0."""
    shared, ours, theirs = new.affirms & old.affirms, new.affirms - old.affirms, old.affirms - new.affirms
    if not ours - LIGHT or not theirs - LIGHT or not _on_one_occasion(new, old) or (new.denies and new.changes):
        return 0.0
    if not new.changes and (_GATHERING & old.affirms or re.match(r"(?i)(?:i|we)(?: have|'ve got) an? ", old.text)):
        return 0.0
    attributes = new.attributes(_SURE), old.attributes(_SURE)
    if all(attributes) and attributes[0] != attributes[1]:
        return 0.0
    things = [
        re.match(r"(?i)(?:my|our|the) (.+?) (?:is|are|has|have|was|went|now|\w+(?:s|ed))\b", it.text)
        for it in (new, old)
    ]
    if things[0] and things[1] and not set(terms(things[0][1])) - {"new"} <= old.affirms:
        return 0.0
    typed = any(all(one.search(plain(it.text)) for it in (new, old)) for one in _TYPED.values())
    whole = likeness(new.text, old.text)
    if whole is None:
        return len(shared) / len(old.affirms) if shared - LIGHT and (typed or len(theirs) == 1) else 0.0
    values = likeness(_only(new, ours - LIGHT), _only(old, theirs - LIGHT)) or 0.0
    if shared - LIGHT and (typed or new.changes):
        return whole if whole >= 0.4 else 0.0
    one_slot = shared - {"use"} and len(theirs) <= 2 and len(ours) <= 2 and _opening(new) == _opening(old)
    if one_slot and whole >= (0.2 if shared - LIGHT else 0.4):
        return whole
    return whole if (values >= 0.35 and whole >= 0.5 if shared else new.changes and values >= 0.5) else 0.0


def _opening(one: ParsedStatement) -> list[str]:
    return [word for word in plain(one.text).split() if word != "now"][:2]


def _only(one: ParsedStatement, kept: frozenset[str]) -> str:
    return " ".join(word for word in one.text.rstrip(".!").split() if kept & set(terms(word)))
