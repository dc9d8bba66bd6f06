"""`when.read_back`: a yes to the model's own question standing in for a `confirm` step.

No routine is learned this way, since the model's prose can mean more than its words show. Stored ones keep serving.
"""

import re
from collections.abc import Collection

from wellworn.deciding.situation import Situation
from wellworn.language import dates, english
from wellworn.language.consent import AMOUNT, questions_in, without_yes_or_no
from wellworn.language.words import Text, stem, stems, text_of
from wellworn.messages.results import index, spelled
from wellworn.routines.model import When
from wellworn.routines.moves import ReadBack

_BARE = stems(english.ASSENT | english.FUNCTION_WORDS | english.CONSENT_CUES | english.ASKING | english.YES_WORDS)
_IDENTIFIER = re.compile(r"(?<![\w-])(?=[\w-]{4})[\w-]*\d[\w-]*")
_COUNT = re.compile(r"(?<![\w$\u00a3\u20ac.,:/#-])\d{1,3}(?= ?%|[ -][a-z])")


def is_read_back(when: When, situation: Situation) -> bool:
    """Whether the reply that the user answered has the words that `when` demands, and no others."""
    if situation.read_back is None:
        return False
    reply = situation.read_back.text
    if any(reply.holds(text_of(phrase)) for phrase in when.not_read_back):
        return False
    if not when.read_back:
        return True
    if not all(reply.affirms(text_of(phrase)) for phrase in when.read_back):
        return False
    usual = text_of(" ".join((*when.read_back, *when.read_back_only))).stems | situation.returned
    terms = {stem(word) for word in without_yes_or_no(reply).words if word.isalpha()} - _BARE
    return _asks_only_for(reply, text_of(when.read_back[0])) and (not when.read_back_only or terms <= usual)


def stands_in_for(reply: Text, move: ReadBack, named: Collection[str], situation: Situation, usual: str) -> bool:
    """Whether a reply names every value of a read-back, and no other id, sum or count. `usual` are its usual words."""
    values = index(list(move.values))
    if not all(value in named or reply.affirms(text_of(value)) for value in values):
        return False
    sums = (spelled(float(amount.replace(",", ""))) for amount in AMOUNT.findall(reply.raw))
    counts = {str(dates.NUMBER_WORDS[word]) for word in text_of(usual).words if word in dates.NUMBER_WORDS}
    counts |= {*text_of(move.text).words, *(word for one in named for word in text_of(one).words)}
    figures = [*sums, *(count for count in _COUNT.findall(reply.raw) if count not in counts | situation.returned)]
    return all(_belongs(one, {*values, *named}, situation) for one in figures) and not _names_others(reply, values)


def _asks_only_for(reply: Text, deed: Text) -> bool:
    """Whether all that a reply asks is consent to this deed: by name, or with a bare "Shall I go ahead?"."""
    asking = questions_in(reply)
    return all(
        without_yes_or_no(one).content <= _BARE or (one.affirms(deed) and "before" not in one.words) for one in asking
    )


def _belongs(figure: str, agreed: set[str], situation: Situation) -> bool:
    """Whether a figure is among what is agreed to, or stands in a record with it. Any other may be a part payment."""
    spellings = (figure, f"{float(figure):.2f}")
    places = [place for one in spellings for _, place in situation.places_of(one)]
    beside = (value for place in places for record in place.records for value in record.values())
    return not agreed.isdisjoint(spellings) or any(
        isinstance(value, str | int) and len(spelled(value)) > 2 and spelled(value) in agreed for value in beside
    )


def _names_others(reply: Text, values: Collection[str]) -> bool:
    """Whether a reply holds an id that has the form of one of these values, and is none of them."""
    own = {found for value in values for found in _IDENTIFIER.findall(value)}
    forms = {_form(found) for found in own}
    return any(found not in own and _form(found) in forms for found in _IDENTIFIER.findall(reply.raw))


def _form(identifier: str) -> str:
    return re.sub(r"[A-Z\d]", "0", identifier)
