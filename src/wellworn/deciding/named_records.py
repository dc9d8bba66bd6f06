"""The records that the agent has spoken of, which are what the user means by "it", "them" and "another"."""

from collections.abc import Sequence

from wellworn.deciding.situation import Exchange, Situation
from wellworn.language.words import Text, text_of
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import index, spelled

_MOST_RECORDS = 200


def records_in(value: Json) -> list[JsonObject]:
    return [one for one in (value if isinstance(value, list) else [value])[:_MOST_RECORDS] if isinstance(one, dict)]


def named_records(situation: Situation, tools: Sequence[str], key: str) -> list[list[JsonObject]]:
    """For each reply that names any of the tools' records by this field, those that it names.

    Each is as the latest result gave it. One that a write has touched without returning it is an empty record.
    """
    known: dict[str, JsonObject] = {}
    named: list[list[str]] = []
    events: list[tuple[int, Exchange | Text]] = [(one.at, one) for one in situation.exchanges if not one.failed]
    for _, event in sorted([*events, *((one.at, one.text) for one in situation.replies)], key=lambda pair: pair[0]):
        if isinstance(event, Text):
            named += filter(None, [_names_in(event, known)])
        elif event.call.name in tools or event.write:
            returned = {spelled(one[key]): one for one in records_in(event.value) if one.get(key)}
            if event.write and event.value != []:
                sent = index(event.call.arguments).keys()
                known |= {name: {} for name, one in known.items() if not sent.isdisjoint(_handles(one, key))}
            known |= {name: one for name, one in returned.items() if name in known or event.call.name in tools}
    return [[known[name] for name in names] for names in named]


def record_in_focus(situation: Situation, tools: Sequence[str], key: str) -> JsonObject | None:
    """The one record that the agent named last, unless the user has since named another."""
    named = named_records(situation, tools, key)
    if not named or len(named[-1]) > 1 or not (record := named[-1][0]):
        return None
    calls = (one for tool in tools for one in situation.succeeded.get(tool, ()))
    others = {spelled(one[key]) for call in calls for one in records_in(call.value) if one.get(key)}
    own = frozenset[str]().union(*(text_of(spelled(one)).stems for one in record.values()))
    said = situation.requests[-1].text.content - own
    return record if all(said.isdisjoint(text_of(name).content) for name in others) else None


def _names_in(reply: Text, known: dict[str, JsonObject]) -> list[str]:
    """A name that only stands as a part of a longer one is not meant."""
    found = [name for name in known if reply.holds(text_of(name))]
    return [name for name in found if not any(name != it and text_of(it).holds(text_of(name)) for it in found)]


def _handles(record: JsonObject, key: str) -> list[str]:
    """The values by which a call may point at a record."""
    return [spelled(value) for name, value in record.items() if name == key or name.lower().endswith("id")]
