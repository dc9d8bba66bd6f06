"""Which conversations belong to the same user, where the history does not say."""

import re
from collections import Counter
from collections.abc import Sequence

from wellworn.messages.model import Assistant, Conversation, Result, User
from wellworn.messages.results import index, returned

_IDENTIFIER = re.compile(r"(?!\d{4}-\d\d-\d\d)(?=.*[\d@])\S{4,80}")
_CERTAIN = "! "
"""Starts a mark that stands for one user however often it occurs."""
_WIDEST = 0.25
"""A value in more than this share of the conversations is the business's own, and tells no users apart."""


def groups_of(conversations: Sequence[Conversation]) -> list[str]:
    """A group for each conversation: its own, or else one shared by all that name the same ids."""
    if all(one.group for one in conversations):
        return [str(one.group) for one in conversations]
    marks = [_marks(one) for one in conversations]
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
    return [f"group {leader(at)}" for at in range(len(conversations))]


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
