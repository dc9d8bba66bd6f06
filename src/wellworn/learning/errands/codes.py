"""Phrases that stand for an argument's code, as "Lisbon" may for LIS."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from wellworn.deciding.requests import SLOT
from wellworn.language.kinds import NOT_IN_A_NAME
from wellworn.learning.errands.terms import Trace

Argument = tuple[str, str]
"""A tool, and the name of one of its arguments."""

_LONGEST_PHRASE = 3


def code_tables(traces: Sequence[Trace], fewest: int) -> dict[Argument, dict[str, str]]:
    """A phrase stands for a code if it always came with it, and if putting another in its place changed the code."""
    seen: dict[tuple[Argument, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    frames: dict[tuple[Argument, str, str], set[str]] = defaultdict(set)
    for trace in traces:
        constants = _constants(trace)
        for before, phrase, after in _phrases(trace.wording.text) if constants else ():
            for argument, code in constants.items():
                seen[argument, phrase][code].add(trace.errand.group)
                frames[argument, before, after].add(phrase)
    meant = {
        key: code
        for key, codes in seen.items()
        for code, users in codes.items()
        if len(codes) == 1 and len(users) >= fewest
    }
    tables: dict[Argument, dict[str, str]] = defaultdict(dict)
    for (argument, _, _), phrases in frames.items():
        table = {phrase: meant[argument, phrase] for phrase in phrases if (argument, phrase) in meant}
        ends = ({phrase.split()[end] for phrase in table} for end in (0, -1))
        if len(set(table.values())) > 1 and all(len(words) > 1 for words in ends):
            tables[argument] |= table
    return {argument: dict(sorted(table.items())) for argument, table in sorted(tables.items())}


def phrases_in(trace: Trace, tables: Mapping[Argument, Mapping[str, str]]) -> dict[Argument, str]:
    """For each argument of the errand that a table explains, the phrase."""
    return {
        argument: phrase
        for argument, code in _constants(trace).items()
        for phrase, meant in sorted(tables.get(argument, {}).items(), key=lambda entry: len(entry[0]))
        if meant == code and re.search(rf"\b{re.escape(phrase)}\b", trace.wording.text)
    }


def _constants(trace: Trace) -> dict[Argument, str]:
    """The arguments that nothing else explains, and that have one value in the errand."""
    found: dict[Argument, set[str]] = defaultdict(set)
    for action in (one for one in trace.actions if one.text):
        for name, term in action.arguments.items():
            if isinstance(term, str) and "${" not in term and "@" not in term:
                found[action.tool, name].add(term)
    return {argument: codes.pop() for argument, codes in found.items() if len(codes) == 1}


def _phrases(wording: str) -> list[tuple[str, str, str]]:
    """Each short run of fixed words, with all that stands before and after it."""
    words = list(re.finditer(r"[^\W\d_]+", SLOT.sub(lambda slot: "_" * len(slot[0]), wording)))
    spans = [(one.start(), other.end()) for at, one in enumerate(words) for other in words[at : at + _LONGEST_PHRASE]]
    return [
        (wording[:start], phrase, wording[end:])
        for start, end in spans
        if (phrase := wording[start:end]).replace(" ", "").isalpha() and NOT_IN_A_NAME.isdisjoint(phrase.split())
    ]
