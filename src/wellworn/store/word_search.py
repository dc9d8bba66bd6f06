"""Finding typed words within a column, in any letter case and in the same way on every database."""

import json
import unicodedata

from sqlalchemy import ColumnElement, and_, or_, true

from wellworn.errors import WellwornError

MOST_WORDS = 12
_LONGEST = 300
_AROUND_WORDS = ",.;:!?#()\"'“”„‘’«»"  # noqa: RUF001


def words_of(typed: str) -> list[str]:
    """Without the punctuation around them, which the text may not have."""
    found = list(dict.fromkeys(word.strip(_AROUND_WORDS) or word for word in typed.split()))
    if len(found) > MOST_WORDS or len(typed) > _LONGEST:
        raise WellwornError(f"A search takes at most {MOST_WORDS} words and {_LONGEST} characters.")
    return found


def holding_all(typed: str, *columns: ColumnElement[str]) -> ColumnElement[bool]:
    return and_(true(), *(holding(word, *columns) for word in words_of(typed)))


def holding(word: str, *columns: ColumnElement[str]) -> ColumnElement[bool]:
    """Whether any of the columns has the word, or a longer one around it. They may be JSON, even within JSON."""
    return or_(*(column.icontains(one, autoescape=True) for column in columns for one in _spellings(word)))


def _spellings(word: str) -> list[str]:
    """SQLite folds the case of ASCII alone, so other letters are tried in the ways that they are written."""
    cased = [word] if word.isascii() else [word, word.lower(), word.upper(), word.title(), word.capitalize()]
    plain = {unicodedata.normalize(form, one) for one in cased for form in ("NFC", "NFD")}
    once = {json.dumps(one, ensure_ascii=escaped)[1:-1] for one in plain for escaped in (False, True)}
    return sorted(plain | once | {json.dumps(one, ensure_ascii=False)[1:-1] for one in once})
