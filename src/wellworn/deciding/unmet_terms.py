"""Terms of a request that a job has no slot for. Its read-back would drop them, and a customer may not notice."""

import re
from collections.abc import Iterator

from wellworn.deciding.dialogue import Dialogue
from wellworn.deciding.questions import Questions
from wellworn.language import dates
from wellworn.language.kinds import kind_named
from wellworn.language.numbers import currency_signs
from wellworn.language.values import mentions
from wellworn.routines.model import Choose, Collect, Confirm

_RECURS = re.compile(rf"\b{dates.RECURRENCE}\b")
_COMING = re.compile(rf"\b{dates.COMING_DAYS}\b")


def unmet_term(dialogue: Dialogue) -> str:
    """What the customer has asked for in this matter and the job cannot do, or nothing.

    This is known only of a job that takes all its values from their words. Elsewhere a date may single out a record.
    """
    questions = dialogue.questions
    kinds = [kind_named(step.pattern) for step in questions.steps if isinstance(step, Collect)]
    options = [step.among for step in questions.steps if isinstance(step, Choose)]
    if not kinds or not all(kinds) or not all(isinstance(one, list) for one in options):
        return ""
    offered = repr(options).lower()
    for text in (turn.text.raw for turn in dialogue.turns if turn.by_customer):
        if any(one[0].lower() not in offered for one in _RECURS.finditer(text)):
            return "the customer wants it done regularly"
        if "date" not in kinds and any(day.lower() not in offered for day in _days_to_come(dialogue, text)):
            return "the customer has named a day, and it takes none"
        if "amount" in kinds and _in_another_currency(questions, text):
            return "the customer has named another currency"
    return ""


def _days_to_come(dialogue: Dialogue, text: str) -> Iterator[str]:
    today = dialogue.calendar.today
    found = mentions("date", text, today=today)
    yield from (text[one.start : one.end] for one in found if today is None or one.value > today.isoformat())
    # Without today's date, or for a whole week, no value can be read.
    yield from _COMING.findall(text)


def _in_another_currency(questions: Questions, text: str) -> bool:
    # The `$` that opens an expression is no sign.
    shown = currency_signs(" ".join(one.text.replace("${", "{") for one in questions.steps if isinstance(one, Confirm)))
    return bool(shown) and any(currency_signs(text[one.start : one.end]) - shown for one in mentions("amount", text))
