"""Choosing, for each read tool, the few combinations of origins that explain its calls."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.origins import USER, Origin, PastCall

_FEWEST_USES = 4
_MOST_BINDINGS = 4
_NEARLY_ALWAYS = 0.85
_ORIGINS_TRIED = 4
_COMBINATIONS_TRIED = 256
_PREFERENCE = {"result": 0, "prompt": 1, "user": 2, "arguments": 3, "constant": 4}

_Combination = tuple[tuple[str, Origin], ...]


@dataclass(frozen=True)
class Binding:
    """One way in which the agent fills a tool's arguments."""

    tool: str
    origins: _Combination
    uses: tuple[PastCall, ...]
    also_from: tuple[str, ...] = ()
    """Other tools whose results serve in just the same way."""
    until: tuple[str, ...] = ()
    """Tools that list the user's own records. Once one has, an id is taken from it and not on the user's word."""

    @property
    def job(self) -> str:
        parts = (f"{name}={one.source}:{'.'.join(one.path)}{one.constant}" for name, one in self.origins)
        return f"{self.tool}({', '.join(parts)})"

    def tools_of(self, origin: Origin) -> tuple[str, ...]:
        return tuple(sorted({origin.tool, *self.also_from}))


def bindings_of(tool: str, uses: Sequence[PastCall]) -> list[Binding]:
    """Bindings that together explain as many of the uses as they can, each with the support of several users."""
    allowed = _allowed_origins(tool, uses)
    owners = {name: tools for name in allowed if (tools := _owners(tool, name, uses))}
    for name, tools in owners.items():
        # Where the agent nearly always fetches the list, nothing is lost by waiting for it.
        fetched = [not use.moment.episode.whole.succeeded.keys().isdisjoint(tools) for use in _firsts(uses)]
        if sum(fetched) >= _NEARLY_ALWAYS * len(fetched):
            allowed[name] = [origin for origin in allowed[name] if origin != USER]
    explains: dict[_Combination, list[PastCall]] = defaultdict(list)
    for use in uses:
        for combination in _combinations(use, allowed):
            if use.moment.situation.succeeded.keys().isdisjoint(_until(combination, owners)):
                explains[combination].append(use)
    bindings: list[Binding] = []
    remaining = set(uses)
    while explains and len(bindings) < _MOST_BINDINGS:
        gains = {combination: [use for use in found if use in remaining] for combination, found in explains.items()}
        gains = {key: found for key, found in gains.items() if len({use.group for use in found}) >= FEWEST_GROUPS}
        best = min(gains, key=lambda key: (-len(gains[key]), _cost(key), key), default=None)
        if best is None or len(gains[best]) < max(_FEWEST_USES, 0.02 * len(uses)):
            break
        bindings.append(Binding(tool, best, tuple(explains[best]), until=_until(best, owners)))
        remaining.difference_update(explains.pop(best))
    return _joined(bindings)


def _cost(combination: _Combination) -> int:
    return sum(10 * _PREFERENCE[origin.source] + len(origin.path) for _, origin in combination)


def _allowed_origins(tool: str, uses: Sequence[PastCall]) -> dict[str, list[Origin]]:
    """For each argument, the origins worth trying, the commonest first."""
    allowed = {}
    for name in sorted({name for use in uses for name in use.origins}):
        given = [use for use in uses if name in use.origins]
        counts = Counter(origin for use in given for origin in use.origins[name] if origin.tool != tool)
        allowed[name] = [
            origin
            for origin, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
            if count >= FEWEST_GROUPS and (origin.source != "constant" or _is_constant(origin, count / len(given)))
        ]
    return allowed


def _is_constant(origin: Origin, share: float) -> bool:
    """An id or a name that only some calls use is a record that happens to be popular."""
    return share >= 0.6 or (share >= 0.15 and origin.constant.islower() and not any(map(str.isdigit, origin.constant)))


def _owners(tool: str, name: str, uses: Sequence[PastCall]) -> tuple[str, ...]:
    """The tools whose results hold an argument as one of this user's ids. The user could name another person's."""
    successes = [use for use in uses if name in use.origins and not use.exchange.failed]
    ids = [use for use in successes if isinstance(value := use.value(name), str) and any(map(str.isdigit, value))]
    holders = [{one.tool for one in use.origins[name] if one.source == "result"} - {tool} for use in ids]
    counts = Counter(holder for found in holders for holder in found)
    if sum(map(bool, holders)) < 0.4 * len(successes):
        return ()
    return tuple(sorted(holder for holder, count in counts.items() if count >= 0.1 * len(successes)))


def _firsts(uses: Sequence[PastCall]) -> list[PastCall]:
    """One use from each conversation."""
    return list({use.moment.episode: use for use in uses}.values())


def _until(combination: _Combination, owners: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(sorted({tool for name, origin in combination if origin == USER for tool in owners.get(name, ())}))


def _combinations(use: PastCall, allowed: dict[str, list[Origin]]) -> Iterator[_Combination]:
    names = sorted(use.origins)
    options = [[one for one in allowed[name] if one in use.origins[name]][:_ORIGINS_TRIED] for name in names]
    for origins in islice(product(*options), _COMBINATIONS_TRIED):
        # Values from a list must come from the same element, so that an item stays with the record that holds it.
        if len({(origin.tool, origin.loop) for origin in origins if origin.loop}) <= 1:
            yield tuple(zip(names, origins, strict=True))


def _joined(bindings: list[Binding]) -> list[Binding]:
    """Bindings that differ only in which tool gave the result, as one."""
    joined: dict[str, Binding] = {}
    for binding in bindings:
        tools = {origin.tool for _, origin in binding.origins if origin.tool}
        first = joined.setdefault(binding.job, binding)
        if first is not binding and len(tools) == 1:
            uses = tuple(dict.fromkeys(first.uses + binding.uses))
            joined[binding.job] = replace(first, uses=uses, also_from=(*first.also_from, *tools))
    return list(joined.values())
