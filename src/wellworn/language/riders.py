"""Whether words without quotation marks are one name or text, or run on into something that is said beside it."""

import re
from collections.abc import Container

from wellworn.language import english
from wellworn.language.english import word_set
from wellworn.language.everyday import names_a_thing
from wellworn.language.words import stem

_ASIDES = english.THANKS | word_set("""
    actually again alright already anyway asap bro btw buddy cheers dude fyi guys haha hmm idk immediately imo instead
    jk kidding kindly kthx lmao lol mate maybe nevermind now nvm ok okay oops perhaps please pls plz possibly probably
    pronto quickly sorry ta tbh thankyou thanx thnx though thx tia too ty urgently yeah yep yes yo you
""")
_FURTHER = english.CONDITIONS | word_set("afterwards because but except or since then whenever")
_BREAK = re.compile(r"[,;!?]\s|\w\w\w\.\s|\s[-\u2013]+\s|[\n\u2014(]|[^\w\s.!?)%+#'\"]\s*\Z|[:;]-?[)DP]")
_WORD = re.compile(r"[^\W_]+")


def may_hold_a_rider(text: str, known: Container[str], *, open_ended: bool) -> bool:
    """If nothing follows an `open_ended` text, only its last word can show that it has not run on.

    That must be a figure, have a capital, name a thing, or have its stem among those that are `known`.
    """
    said = _WORD.findall(text)
    lower = [word.lower() for word in said]
    if not _ASIDES.isdisjoint(lower):
        return True
    if " " not in text.strip() or not said:
        return False
    second_order = "and" in said[:-2] or (said[-2:-1] == ["and"] and said[-1] in english.DEEDS)
    if second_order or not _FURTHER.isdisjoint(said) or _BREAK.search(text):
        return True
    last = said[-1]
    if not open_ended or any(map(str.isdigit, text.split()[-1])) or "@" in text.split()[-1] or last[0].isupper():
        return False
    return last in english.FUNCTION_WORDS or not (names_a_thing(last) or stem(last) in known)
