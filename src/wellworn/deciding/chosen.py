"""The records that a job has settled on, as the reader of a yes needs them."""

from collections.abc import Iterable, Iterator, Sequence

from wellworn.language import english
from wellworn.language.terms import Record
from wellworn.language.words import name_words
from wellworn.messages.model import Json
from wellworn.messages.results import index, spelled

_LONGEST_VALUE = 60

Choice = tuple[Sequence[Json], Sequence[Json]]
"""The values that stand for a slot, and the options that it had."""


def records_of(choices: Iterable[Choice]) -> Iterator[Record]:
    held: set[str] = set()
    for values, options in choices:
        referred = [one for one in options if (ids := _ids(one)) and ids <= held] if held else []
        yield from (Record(tuple(_fields(one)), original=referred == [one]) for one in values)
        held.update(*map(index, values))


def _fields(value: Json) -> Iterator[tuple[str, str]]:
    """The lists in a record are left out, since the records in them are not what was chosen."""
    for text, places in index(value).items():
        for place in places if len(text) < _LONGEST_VALUE else ():
            if place.value is not None and ("*" not in place.path or not isinstance(value, dict)):
                yield " ".join(word for key in place.path for word in name_words(key)), text


def _ids(record: Json) -> set[str]:
    fields = record.items() if isinstance(record, dict) else ()
    return {spelled(one) for key, one in fields if isinstance(one, str | int) and _is_id(key)}


def _is_id(key: str) -> bool:
    return not english.ID_WORDS.isdisjoint(name_words(key)[-1:])
