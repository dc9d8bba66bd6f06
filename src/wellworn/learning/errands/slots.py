"""From the texts that filled a slot to the input that takes it."""

import re
from collections.abc import Collection, Sequence

import regex

from wellworn.language.kinds import KINDS, may_be
from wellworn.language.words import Text
from wellworn.learning.drafts import identifier
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.errands.background import Background
from wellworn.learning.names import fresh
from wellworn.learning.errands.plans import FEWEST_USERS
from wellworn.learning.errands.terms import ADDRESSES, MARK, Action, mark
from wellworn.learning.errands.wording import TEXTS
from wellworn.learning.shapes import Sample, shape_of
from wellworn.routines.model import Input

_NAMES = {"date": "day", "weekday": "day", "word": "name", "phrase": "name", "quoted": "text"}


def name_of(slot: int, kinds: Sequence[str], actions: Sequence[Action], taken: Collection[str]) -> str:
    """After an argument that is made of the slot alone, or after its kind where that says as much."""
    kind, alone = kinds[slot], [("s", str(slot))]
    terms = ((name, str(term)) for action in actions for name, term in action.arguments.items())
    names = [identifier([name]) for name, term in terms if MARK.findall(term) == alone][:1]
    usual = identifier([_NAMES.get(kind, kind)])
    return fresh(names if names and (kind in TEXTS or kinds.count(kind) > 1) else [usual], [*taken, "today"])


def input_of(
    slot: int, kind: str, samples: Sequence[tuple[str, str]], actions: Sequence[Action], background: Background
) -> Input | None:
    """`samples` pairs users with their texts. Words that hardly vary may be settings, so only those seen are taken."""
    marked, terms = mark("s", slot), " ".join(action.text for action in actions)
    texts = {text.lower() for _, text in samples}
    if kind == "phrase" and 2 * sum(" " in text for _, text in samples) < len(samples):
        kind = "word"
    if kind == "code" or (kind == "number" and f"${{{marked}}}" in terms):
        shape = shape_of([Sample(user, text, text) for user, text in samples], "request")
        return shape.input if shape else None
    if kind in ("word", "phrase") and f"{ADDRESSES}[lower({marked})]" not in terms:
        fewest = FEWEST_GROUPS if any(one.write and marked in one.text for one in actions) else FEWEST_USERS
        varied = len(texts) >= max(fewest, len({user for user, _ in samples}) / 3)
        fitting = sum(bool(regex.fullmatch(KINDS[kind], text)) and may_be(f"<{kind}>", text) for _, text in samples)
        coded = re.search(rf"\[lower\({marked}\)\]", terms)
        if coded or not ((varied or texts <= background.first_names) and 2 * fitting > len(samples)):
            common = {text for text in texts if text in background.values or background.is_common(Text(text))}
            tables = [table for table in background.codes.values() if coded and texts <= table.keys()]
            choices = sorted(tables[0] if tables else common - background.first_names)
            return Input(source="request", choices={text: text for text in choices}) if choices else None
    return Input(source="request", pattern=f"<{kind}>")
