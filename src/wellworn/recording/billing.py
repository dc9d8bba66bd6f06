"""How a provider bills an agent's calls, as its forwarded calls show, and so what leaving some of them out saves.

A provider's cache holds what the last call of a conversation sent. When a call is left out, the next one is the first
to send what was new in it, and pays for that in full. So a call that is followed by a forwarded one saves only the
price of reading its request from the cache.

No provider's rules are assumed: where the usage shows no cached token, there is taken to be no cache. Writes are priced
as for a cache that lasts five minutes, and one that goes cold is taken to cost the same with Wellworn as without.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise
from statistics import fmean
from typing import Self

from genai_prices import Usage, calc_price

from wellworn.recording.entries import TrailLine

_TOKENS_A_CHARACTER = 0.25
_SHORTEST_CACHED = 1024
_BLOCK = 128
"""Tokens. OpenAI caches nothing shorter than the first, and in steps of the second. Others are alike."""
_CACHE_LIFE = timedelta(minutes=5)
_ENOUGH = 100
"""Later calls, to tell how often the cache misses. Where routines serve most turns, there are few."""


@dataclass(frozen=True, slots=True)
class TokenCounts:
    """`input` includes those that are `read` from the cache and `written` to it."""

    input: float = 0
    read: float = 0
    written: float = 0
    output: float = 0

    def plus(self, other: "TokenCounts", times: float = 1) -> "TokenCounts":
        return TokenCounts(*(getattr(self, name) + times * getattr(other, name) for name in self.__match_args__))


@dataclass(frozen=True, slots=True)
class Prices:
    """Dollars a token."""

    input: float
    read: float
    written: float
    output: float

    def of(self, tokens: TokenCounts) -> float:
        plain = tokens.input - tokens.read - tokens.written
        cached = tokens.read * self.read + tokens.written * self.written
        return plain * self.input + cached + tokens.output * self.output


def prices_of(model: str, size: float) -> Prices | None:
    """The list prices in a call of so many tokens, since long requests may cost more a token."""
    tokens = max(1, round(size))
    plain = Usage(input_tokens=tokens, output_tokens=1000)
    read, written = (
        Usage(input_tokens=tokens, cache_read_tokens=tokens),
        Usage(input_tokens=tokens, cache_write_tokens=tokens),
    )
    # Routers put the provider in front, and Bedrock has names of its own.
    for name, provider in ((model, None), (model.rpartition("/")[2], None), (model.rpartition("/")[2], "aws")):
        try:
            prices = [calc_price(usage, name, provider_id=provider) for usage in (plain, read, written)]
        except (LookupError, ValueError):
            continue
        each, each_read, each_written = (float(price.input_price) / tokens for price in prices)
        return Prices(each, each_read, each_written, float(prices[0].output_price) / 1000)
    return None


@dataclass(frozen=True, slots=True)
class Trend:
    """A straight line."""

    slope: float
    start: float = 0

    def at(self, x: float) -> float:
        return max(0.0, self.start + self.slope * x)

    @classmethod
    def through(cls, points: Sequence[tuple[float, float]], slope: float, noise: float, most: float) -> Self:
        """By least squares. The less the points spread beyond `noise`, the nearer its slope stays to the one given."""
        x, y = fmean(x for x, _ in points), fmean(y for _, y in points)
        spread, joint = fmean((a - x) ** 2 for a, _ in points), fmean((a - x) * (b - y) for a, b in points)
        slope = min(most, max(0.0, (joint + slope * noise**2) / (spread + noise**2)))
        return cls(slope, y - slope * x)


@dataclass(frozen=True, slots=True)
class Cache:
    """By default there is none."""

    opening: float = 0
    """The tokens that a conversation's first call finds there, since all conversations start alike."""
    later: Trend = Trend(0)
    """Those that a later call finds, by the size of the one before. It is flat where only the start is cached."""
    shortest: float = 0
    written: float = 0
    """The share of the other tokens that is billed as written."""

    @classmethod
    def usual(cls, shared: float) -> Self:
        """As providers cache when they are not asked to, where all conversations start with `shared` tokens."""
        return cls(shared if shared >= _SHORTEST_CACHED else 0, Trend(1, -_BLOCK / 2), _SHORTEST_CACHED)

    @classmethod
    def shown_by(cls, conversations: Sequence[Sequence[TrailLine]]) -> Self:
        """From calls that reported their usage."""
        every = [_billed(line) for lines in conversations for line in lines]
        if not any(one.read or one.written for one in every):
            return cls()
        opening = fmean(_billed(lines[0]).read for lines in conversations)
        # After a pause the cache is cold, whichever call comes next, which says nothing of what a served one saves.
        warm = [pair for lines in conversations for pair in pairwise(lines) if pair[1].at - pair[0].at < _CACHE_LIFE]
        pairs = [(_billed(before).input, _billed(line)) for before, line in warm]
        least = min((one.read for one in every if one.read), default=_SHORTEST_CACHED)
        missed = [before + 1 for before, one in pairs if before < least and not one.read]
        shortest = max([0.9 * min(least, _SHORTEST_CACHED), *missed])
        pairs = [pair for pair in pairs if pair[0] >= shortest]
        telling = [one for _, one in pairs] or [one for one in every if one.read] or every
        written = sum(one.written for one in telling) / max(1, sum(one.input - one.read for one in telling))
        # A cache that bills its writes shows by them whether it follows a conversation. Any other is taken to.
        follows = written if any(one.written for one in every) else 1.0
        hits = [(before, one.read) for before, one in pairs if one.read]
        found = [one.read > 0 for _, one in pairs]
        if len(found) < _ENOUGH:
            found += _found_at_first(conversations)
        # Some caches miss by chance. That is measured apart, since it would drown the slope.
        later = Trend.through(hits, follows, _BLOCK / 4, 1) if hits else Trend(follows, (1 - follows) * opening)
        share = 0 if pairs and not hits else fmean(found or [1])
        return cls(opening, Trend(share * later.slope, share * later.start), shortest, written)

    def found_after(self, size: float | None) -> float:
        """What a call finds, after one of so many tokens or after none."""
        return self.opening if size is None else self.later.at(size) if size >= self.shortest else 0


@dataclass(frozen=True, slots=True)
class Meter:
    """Of one agent and one model."""

    input: Trend = Trend(_TOKENS_A_CHARACTER)
    output: Trend = Trend(_TOKENS_A_CHARACTER)
    """Tokens by size. Neither starts at zero: a provider adds to a request, and reasoning to an answer."""
    cache: Cache = field(default_factory=Cache)
    calibrated: bool = False

    @classmethod
    def shown_by(cls, conversations: Iterable[Sequence[TrailLine]]) -> Self:
        metered = [found for lines in conversations if (found := list(filter(_is_metered, lines)))]
        if not metered:
            return cls()
        requests = [(line.request_size, _billed(line).input) for lines in metered for line in lines]
        answers = [(line.answer_size, _billed(line).output) for lines in metered for line in lines]
        return cls(_by_size(requests, 100), _by_size(answers, 20), Cache.shown_by(metered), calibrated=True)

    def saved(self, conversation: Sequence[TrailLine]) -> TokenCounts:
        """What its served calls would have added to the bill, less what their extra reads did add."""
        cache, sizes = self.cache, [self.input.at(line.request_size) for line in conversation]
        last = max((at for at, line in enumerate(conversation) if line.kind != "served"), default=-1)
        saved, extra_before = TokenCounts(), 0.0
        for at, (line, size) in enumerate(zip(conversation, sizes, strict=True)):
            written = cache.written if size >= cache.shortest else 0
            if line.kind == "served":
                read = min(size, cache.found_after(size if at < last else sizes[at - 1] if at else None))
                saved = saved.plus(TokenCounts(size, read, written * (size - read)), line.worth)
                saved = saved.plus(TokenCounts(output=self.output.at(line.answer_size)), min(1, line.worth))
            elif line.extra_size:
                # The results of extra reads stay in the transcript, and the model is paid to read them on every call.
                extra = self.input.slope * line.extra_size
                read, extra_before = cache.later.slope * min(extra, extra_before), extra
                saved = saved.plus(TokenCounts(extra, read, written * (extra - read)), -1)
        return saved


def by_conversation(lines: Iterable[TrailLine]) -> list[list[TrailLine]]:
    """The calls that were answered, in their order. One that is in no conversation stands alone."""
    found: dict[int, list[TrailLine]] = {}
    for at, line in enumerate(sorted(lines, key=lambda line: line.at)):
        if line.status == 200:
            found.setdefault(line.conversation or -at, []).append(line)
    return list(found.values())


def _found_at_first(conversations: Sequence[Sequence[TrailLine]]) -> list[bool]:
    """Whether each first call that came to a warm cache found something. Empty unless conversations start alike."""
    firsts = pairwise(lines[0] for lines in conversations)
    found = [_billed(line).read > 0 for before, line in firsts if line.at - before.at < _CACHE_LIFE]
    return found if 2 * sum(found) > len(found) else []


def _is_metered(line: TrailLine) -> bool:
    return bool(line.kind != "served" and line.input_tokens and line.request_size)


def _billed(line: TrailLine) -> TokenCounts:
    written = line.written_tokens or 0
    return TokenCounts(line.input_tokens or 0, (line.cached_tokens or 0) - written, written, line.output_tokens or 0)


def _by_size(points: Sequence[tuple[int, float]], noise: float) -> Trend:
    ratio = sum(tokens for _, tokens in points) / max(1, sum(size for size, _ in points))
    return Trend.through(points, ratio, noise, float("inf"))
