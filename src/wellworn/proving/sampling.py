"""As much of a history as learning can hold in memory."""

import zlib
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeAlias

from wellworn.messages.model import Conversation

MOST_MESSAGES = 40_000
LONGEST_CONVERSATION = 200
"""Messages. Each turn is analysed with all that came before it, so the cost grows with the square of this."""

Numbered: TypeAlias = tuple[int, Conversation]


def sample(history: Iterable[Numbered], most: int = MOST_MESSAGES) -> tuple[list[Numbered], int]:
    """The latest conversations and an even spread of the earlier ones, and how many there were in all.

    The earlier ones are needed because a job that is served leaves no new evidence. The choice depends only on the
    conversations' numbers, so it changes little as the history grows.
    """
    latest: deque[Numbered] = deque()
    earlier: list[Numbered] = []
    in_latest = in_earlier = count = 0
    stride = 1
    for number, conversation in history:
        count += 1
        latest.append((number, replace(conversation, messages=conversation.messages[:LONGEST_CONVERSATION])))
        in_latest += _size(latest[-1])
        while in_latest > most // 2:
            in_latest -= _size(oldest := latest.popleft())
            if _lot(oldest) % stride == 0:
                earlier.append(oldest)
                in_earlier += _size(oldest)
        while in_earlier > most // 2:
            stride *= 2
            earlier = [one for one in earlier if _lot(one) % stride == 0]
            in_earlier = sum(map(_size, earlier))
    return [*earlier, *latest], count


def _size(one: Numbered) -> int:
    return len(one[1].messages)


def _lot(one: Numbered) -> int:
    return zlib.crc32(str(one[0]).encode())
