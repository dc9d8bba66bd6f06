"""What the errands show taken together: shared words, addresses, codes, and the size of results."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from wellworn.language import english
from wellworn.language.everyday import EVERYDAY
from wellworn.language.words import Text, stem
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.errands.plans import size_of
from wellworn.learning.errands.terms import Trace
from wellworn.learning.errands.wording import CUE_WORDS, first_name
from wellworn.messages.results import index

_T = TypeVar("_T")


class Background:
    def __init__(self, traces: Sequence[Trace], codes: Mapping[tuple[str, str], Mapping[str, str]]) -> None:
        self.codes = codes
        """Tool and argument → phrase → code."""
        errands = [trace.errand for trace in traces]
        seen = [
            (value, errand.group)
            for errand in errands
            for one in errand.exchanges
            for value in (*one.result.places, *index(one.call.arguments))
            if "@" in value and first_name(value)
        ]
        self._addresses, self._known = self._shared(seen), {address for address, _ in seen}
        self.first_names = frozenset(map(first_name, self._known))
        self.values = self._shared((slot.text.lower(), one.errand.group) for one in traces for slot in one.slots)
        said = ((word, one.errand.group) for one in traces for word in one.wording.fixed.stems | one.errand.plain_words)
        self._words = (self._shared(said) | EVERYDAY | CUE_WORDS) - set(map(stem, self.first_names))
        sizes = [
            ((one.call.name, size), errand.group)
            for errand in errands
            for one in errand.exchanges
            if (size := size_of(one.value))
        ]
        self.longest = dict(sorted(pair for pair, _ in sizes))
        """Tool → the most records that it ever returned."""
        self.paged = {tool for tool, size in self._shared(sizes) if size == self.longest[tool] > 2}
        """Tools that stop at that number so often that there may be more."""
        writes = ((Counter(one.call.name for one in errand.writes), errand.group) for errand in errands)
        self.repeated = self._shared((tool, user) for made, user in writes for tool in made if made[tool] > 1)
        """Tools with which the agent has written several times on one request."""

    def is_common(self, text: Text) -> bool:
        """Whether fixed words hold nothing that is one user's."""
        own = text.stems - english.FUNCTION_WORDS - english.NEGATIONS
        return "@" not in text.raw and all(word.isalpha() and word in self._words for word in own)

    def addresses(self, domains: Collection[str]) -> dict[str, str]:
        """First name → address, for the people whom several users deal with, and whose name nobody else has."""
        by_name: dict[str, set[str]] = defaultdict(set)
        for address in sorted(self._known):
            if address.partition("@")[2] in domains:
                by_name[first_name(address)].add(address)
        return {name: min(found) for name, found in by_name.items() if len(found) == 1 and found <= self._addresses}

    def _shared(self, uses: Iterable[tuple[_T, str]]) -> set[_T]:
        """Of things paired with users, those that enough users had."""
        users: dict[_T, set[str]] = defaultdict(set)
        for thing, user in uses:
            users[thing].add(user)
        return {thing for thing, found in users.items() if len(found) >= FEWEST_GROUPS}
