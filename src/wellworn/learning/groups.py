"""Which conversations belong to the same user, and which are known to be another's, where the history does not say."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from wellworn.deciding.situation import Situation
from wellworn.messages.model import Assistant, Conversation, Result, User
from wellworn.messages.results import index, returned

_IDENTIFIER = re.compile(r"(?!\d{4}-\d\d-\d\d)(?=.*[\d@])\S{4,80}")
_CERTAIN = "! "
"""Starts a mark that stands for one user however often it occurs."""
_WIDEST = 0.25
"""A value in more than this share of the conversations is the business's own, and tells no users apart."""
_ANYONE = "\0"
"""Starts a group that may be the same person as any other."""
_OF_ONESELF = re.compile(
    r"(?i)\b(?:my|your) (?:(?:own|full|first|last|registered) )?(?:e-?mail|login|name|phone|username"
    r"|(?:client|customer|employee|member|membership|patient|user)[ _]?(?:id|name|number))\b"
    r"|\bI(?: a|['\u2019])m (?:client|customer|employee|member|patient|user)\b"
)


def groups_of(conversations: Sequence[Conversation]) -> list[str]:
    """A group for each conversation: its own, or else one shared by all that name the same ids."""
    if all(one.group for one in conversations):
        return [str(one.group) for one in conversations]
    own = [_own_ids(one) for one in conversations]
    marks = [_marks(one) | ids for one, ids in zip(conversations, own, strict=True)]
    counts = Counter(mark for found in marks for mark in found)
    widest = max(10, _WIDEST * len(conversations))
    leaders = list(range(len(conversations)))

    def leader(at: int) -> int:
        while leaders[at] != at:
            leaders[at] = at = leaders[leaders[at]]
        return at

    first: dict[str, int] = {}
    for at, found in enumerate(marks):
        for mark in found:
            if counts[mark] <= widest or mark.startswith(_CERTAIN):
                low, high = sorted((leader(at), leader(first.setdefault(mark, at))))
                leaders[high] = low
    known = {leader(at) for at, one in enumerate(conversations) if one.group or own[at]}
    return [f"{'' if leader(at) in known else _ANYONE}group {leader(at)}" for at in range(len(conversations))]


def is_a_person(group: str) -> bool:
    """Whether a group is known to be someone else than the other such groups."""
    return not group.startswith(_ANYONE)


def people(groups: Iterable[str]) -> int:
    """How many different people these must be."""
    distinct = set(groups)
    return sum(map(is_a_person, distinct)) or min(len(distinct), 1)


def _own_ids(conversation: Conversation) -> set[str]:
    """What the user gave as their own and the agent began by looking up, or else the bare id that this returned."""
    whole = Situation(conversation.messages)
    first = next((one for one in whole.exchanges if not one.failed), None)
    if first is None or first.write:
        return set()
    asked = {reply.at + 1: reply.text.raw for reply in whole.replies}
    told = (one for one in whole.requests if _OF_ONESELF.search(f"{asked.get(one.at, '')} {one.text.raw}"))
    said = " ".join(one.text.raw for one in told if one.at < first.at).lower()
    own = {value.lower() for value in index(first.call.arguments) if value and value.lower() in said}
    found = [first.value.lower()] if own and isinstance(first.value, str) else []
    ids = [one for one in found if _IDENTIFIER.fullmatch(one)] or sorted(filter(_IDENTIFIER.fullmatch, own))
    # One person has many ids, so of several that one call takes, only an address is sure to be the person's.
    return {_CERTAIN + one for one in ids if len(ids) == 1 or "@" in one}


def _marks(conversation: Conversation) -> set[str]:
    """Ids that the user gave and a call used, and the bare id that the first call returned.

    Exact copies of a conversation share a mark too, or one would prove the other.
    """
    messages = conversation.messages
    said = " ".join(message.text for message in messages if isinstance(message, User)).lower()
    calls = [call for message in messages if isinstance(message, Assistant) for call in message.calls]
    marks = {value.lower() for call in calls for value in index(call.arguments) if value.lower() in said}
    results = (returned(message.text) for message in messages if isinstance(message, Result))
    first = next((result.value for result in results if not result.failed), None)
    certain = {mark for mark in marks if "@" in mark} | ({first.lower()} if isinstance(first, str) else set())
    found = {mark for mark in marks if _IDENTIFIER.fullmatch(mark)}
    found |= {_CERTAIN + mark for mark in certain if _IDENTIFIER.fullmatch(mark)}
    found.add(f"{_CERTAIN}copy {hash(tuple(map(repr, messages)))}")
    return found | ({f"{_CERTAIN}group {conversation.group}"} if conversation.group else set())
