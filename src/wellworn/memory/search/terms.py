"""Text as the terms that it is found by. A change here needs a migration that drops the search indexes."""

import unicodedata

import regex

from wellworn.language import english
from wellworn.language.words import stem

# Scripts that put no spaces between words are indexed by single characters and by pairs.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\p{{So}})", regex.V1)
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
_CONTRACTED_NOT = regex.compile(r"(?:\bca|\bwo)?n['\u2019]t\b")
_IRREGULAR = (
    "become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,"
    " child children, choose chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven,"
    " eat ate eaten, feed fed, feel felt, find found, fly flew flown, foot feet, forget forgot forgotten,"
    " get got gotten, give gave given, go went gone goes going, grow grew grown, hear heard, hold held, keep kept,"
    " know knew known, lead led, lose lost, make made, man men, mean meant, meet met, pay paid, person people,"
    " ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, sing sang sung, sit sat, sleep slept,"
    " speak spoke spoken, spend spent, stand stood, swim swam, take took taken, teach taught, tell told,"
    " think thought, throw threw thrown, try tried tries, use used using, wear wore worn, win won, woman women,"
    " write wrote written, color colour, favorite favourite"
)
_PLAIN_FORM = {form: forms[0] for forms in map(str.split, _IRREGULAR.split(",")) for form in forms[1:]}
_EMPTY = english.FUNCTION_WORDS - {"may", "will"} | {"whom", "having", "doing", "myself", "mine"}
_EMPTY_IN_LOWER_CASE = frozenset({"may", "will"})  # also a month, and names


def words(text: str) -> list[str]:
    """The words in order, without case or accents. A run of an unspaced script is one word."""
    return [run or word for run, word in _WORD.findall(_plain(text).casefold())]


def terms(text: str, *, asking: bool = False) -> list[str]:
    """The stems that carry meaning, in order. A query looks for a single character only where it stands alone."""
    found: list[str] = []
    for run, word in _WORD.findall(_plain(text)):
        if run:
            found += [run[at : at + 2] for at in range(len(run) - 1)]
            found += run if len(run) == 1 or not asking else ()
        elif word not in _EMPTY_IN_LOWER_CASE and (folded := word.casefold()) not in _EMPTY:
            found.append(stem(_PLAIN_FORM.get(folded, folded)))
    return found


def _plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _CONTRACTED_NOT.sub(" not", text)
