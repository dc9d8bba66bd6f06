"""The reads that open a job, served on the few words that call for them, whatever else the request says."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from wellworn.deciding.requests import GAP, reading_of
from wellworn.language.kinds import NOT_IN_A_NAME
from wellworn.language.words import text_of
from wellworn.learning.drafts import Draft, identifier, subject_of
from wellworn.learning.episodes import FEWEST_GROUPS, Moment, users
from wellworn.learning.names import from_its_verb
from wellworn.learning.origins import HOURS
from wellworn.learning.request_calls import TODAY, CallForm, Request, mark
from wellworn.learning.request_tables import Tables, input_of, slot_name
from wellworn.learning.segments import Segment
from wellworn.messages.model import JsonObject
from wellworn.routines.guards import Guarded
from wellworn.routines.model import USER, CallTool, Input, Routine, When
from wellworn.routines.templates import value_or_none

_SURE = 0.8
"""The share of fitting requests on which the agent must have made this very read."""
_MOST_WORDS = 6
_MOST_OPENINGS = 40
_MOST_PATTERNS = 5
_MOST_SEEDS = 8
_TOKEN = re.compile(r"\{\w+\}|[^\W_]+|\S")
_NEEDS_A_TABLE = re.compile(rf"\w\[|, {HOURS}\)")


@dataclass(frozen=True, order=True)
class Opening:
    """A read that the request alone settles, and what came just before it."""

    action: CallForm
    kinds: tuple[str, ...]
    follows: str

    def is_due(self, segment: Segment) -> bool:
        """Whether the segment came to the point at which this read would be served."""
        tools = [USER, *(one.call.name for one in segment.calls), self.action.tool]
        return self.follows in tools[: tools.index(self.action.tool, 1)]

    def was_made(self, request: Request, slots: JsonObject) -> bool:
        """`slots` are the inputs in the order of their marks."""
        made = [one.call.arguments for one in request.segment.reads if one.call.name == self.action.tool]
        return bool(made) and value_or_none(self.arguments(list(slots)), {"inputs": slots | request.today}) in made

    def arguments(self, names: Sequence[str]) -> JsonObject:
        return self.action.named({mark("s", at): f"inputs.{name}" for at, name in enumerate(names)}).arguments


class Tokens:
    """A request as tokens: words, marks, and each slot's kind in braces."""

    def __init__(self, request: Request) -> None:
        self.request, self.segment, self.group = request, request.segment, request.group
        found = list(_TOKEN.finditer(request.wording.text))
        self.tokens, self.spans = [token[0] for token in found], [token.span() for token in found]
        places = (at for at, token in enumerate(self.tokens) if token[0] == "{" and len(token) > 1)
        self.texts = dict(zip(places, (slot.text for slot in request.slots), strict=False))
        self.places: dict[str, set[int]] = {}
        for at, token in enumerate(self.tokens):
            self.places.setdefault(token, set()).add(at)
            if token.isalpha() and token not in NOT_IN_A_NAME:
                self.places.setdefault("{word}", set()).add(at)
        self._made: dict[tuple[Opening, tuple[int, ...]], bool] = {}

    @cached_property
    def openings(self) -> dict[Opening, tuple[int, ...]]:
        """Each with the places of the slots that it takes."""
        found = {}
        tools = [USER, *(action.tool for action in self.request.actions)]
        for at, action in enumerate(self.request.actions[: len(self.segment.reads)]):
            slots, is_first = action.marks("s"), action.tool not in tools[: at + 1]
            if slots and is_first and not action.marks("ri") and not _NEEDS_A_TABLE.search(action.text):
                named = action.named({mark("s", slot): mark("s", number) for number, slot in enumerate(slots)})
                opening = Opening(named, tuple(self.request.slots[slot].kind for slot in slots), tools[at])
                found[opening] = tuple(list(self.texts)[slot] for slot in slots)
        return found

    def find(self, blocks: Sequence[Sequence[str]]) -> list[int] | None:
        """Where the tokens stand: those of a block in a row, and the blocks in order."""
        found = [-1]
        for first, *others in blocks:
            starts = [at for at in self.places[first] if at > found[-1]]
            for offset, token in enumerate(others, 1):
                starts = [at for at in starts if at + offset in self.places[token]]
            if not starts:
                return None
            found += range(min(starts), min(starts) + len(others) + 1)
        return found[1:]

    def made(self, opening: Opening, places: tuple[int, ...]) -> bool:
        if (opening, places) not in self._made:
            slots = {f"s{number}": self.texts.get(at, self.tokens[at]) for number, at in enumerate(places)}
            self._made[opening, places] = opening.was_made(self.request, slots)
        return self._made[opening, places]


class Rule:
    """The tokens of one request that are `kept`, tried on others."""

    def __init__(self, opening: Opening, seed: Tokens, kept: set[int], requests: Sequence[Tokens]) -> None:
        self.opening, self.seed, self.kept, self.slots = opening, seed, kept, seed.openings[opening]
        self.blocks: list[list[int]] = []
        for at in sorted(kept):
            self.blocks += [] if at - 1 in kept else [[]]
            self.blocks[-1].append(at)
        blocks = [[seed.tokens[at] for at in block] for block in self.blocks]
        tokens, where = {seed.tokens[at] for at in kept}, [sorted(kept).index(slot) for slot in self.slots]
        found = {one: places for one in requests if tokens <= one.places.keys() and (places := one.find(blocks))}
        self.fitting = list(found)
        self.agreeing = [one for one, at in found.items() if one.made(opening, tuple(at[n] for n in where))]
        self.users = users(self.agreeing)
        self.worth = 3 * len(self.agreeing) - 2 * len(self.fitting)

    def pattern(self, names: Sequence[str]) -> str:
        seed, named = self.seed, dict(zip(self.slots, names, strict=True))

        def spelled(block: Sequence[int]) -> Iterator[str]:
            for at in block:
                yield " " * (at > block[0] and seed.spans[at][0] > seed.spans[at - 1][1])
                yield f"{{{named[at]}}}" if at in named else seed.tokens[at]

        return f" {GAP} ".join(["", *("".join(spelled(block)) for block in self.blocks), ""]).strip()


def _rule_from(opening: Opening, seed: Tokens, requests: Sequence[Tokens], tables: Tables) -> Rule | None:
    """Starts from the slots and the tokens that mark them out, and adds the word that helps most until it is sure."""
    slots = seed.openings[opening]
    free = {at for at, token in enumerate(seed.tokens) if at not in seed.texts and tables.is_common(text_of(token))}
    meaningful = {at for at in free if text_of(seed.tokens[at]).content}
    kept = set(slots)
    for at, kind in zip(slots, opening.kinds, strict=True):
        kept |= {at - 1, at + 1} if kind in ("phrase", "quoted") else {at - 1 if at else 1}
    if not kept <= free.union(slots):
        return None
    rule = Rule(opening, seed, kept, requests)
    for _ in range(_MOST_WORDS):
        has_meaning = not meaningful.isdisjoint(rule.kept)
        if rule.users < FEWEST_GROUPS:
            break
        if has_meaning and len(rule.agreeing) + 0.5 >= _SURE * (len(rule.fitting) + 1.5):
            return rule
        beside = {at + step for at in rule.kept for step in (-1, 1)} & free if has_meaning else set()
        words = sorted((meaningful | beside) - rule.kept, key=lambda at: (min(abs(at - slot) for slot in slots), at))
        longer = [Rule(opening, seed, rule.kept | {at}, rule.fitting) for at in words]
        narrower = [one for one in longer if not has_meaning or len(one.fitting) < len(rule.fitting)]
        if not (options := [one for one in narrower if one.users >= FEWEST_GROUPS]):
            break
        rule = max(options, key=lambda one: one.worth)
    return None


def opening_drafts(requests: Sequence[Tokens], tables: Tables) -> list[Draft]:
    by_opening: dict[Opening, list[Tokens]] = defaultdict(list)
    for request in requests:
        for opening in request.openings:
            by_opening[opening].append(request)
    drafts: list[Draft] = []
    covered: dict[str, set[Moment]] = defaultdict(set)
    for opening, own in sorted(by_opening.items(), key=lambda pair: (-len(pair[1]), pair[0]))[:_MOST_OPENINGS]:
        if users(own) < FEWEST_GROUPS:
            continue
        left = [
            one
            for one in requests
            if opening.is_due(one.segment) and one.segment.moment not in covered[opening.follows]
        ]
        rules = list(_rules(opening, left, tables))
        if rules and (draft := _draft(opening, rules, left, tables)):
            drafts.append(draft)
            covered[opening.follows].update(draft.moments)
    return drafts


def _rules(opening: Opening, requests: Sequence[Tokens], tables: Tables) -> Iterator[Rule]:
    """The rule that covers most, then the one that covers most of the rest, and so on."""
    for _ in range(_MOST_PATTERNS):
        seeds = list({one.request.wording: one for one in requests if opening in one.openings}.values())
        rules = (_rule_from(opening, seed, requests, tables) for seed in seeds[:_MOST_SEEDS])
        best = max(filter(None, rules), key=lambda rule: rule.worth, default=None)
        if best is None:
            return
        yield best
        fitting = set(best.fitting)
        requests = [one for one in requests if one not in fitting]


def _draft(opening: Opening, rules: Sequence[Rule], requests: Sequence[Tokens], tables: Tables) -> Draft | None:
    """Only patterns that are still sure when they are matched as serving matches them."""
    inputs: dict[str, Input] = {}
    own = [one for rule in rules for one in rule.agreeing if opening in one.openings]
    for slot, kind in enumerate(opening.kinds):
        samples = [(one.group, one.texts[one.openings[opening][slot]]) for one in own]
        if not samples or (wanted := input_of(slot, kind, samples, [opening.action], tables)) is None:
            return None
        inputs[slot_name(slot, opening.kinds, [opening.action], inputs)] = wanted
    patterns, moments = [], []
    for pattern in (rule.pattern(list(inputs)) for rule in rules):
        fits = {one.request: found for one in requests if (found := reading_of(pattern, inputs, one.request.said))}
        agreed = [one for one, found in fits.items() if opening.was_made(one, {name: found[name] for name in inputs})]
        if users(agreed) >= FEWEST_GROUPS and len(agreed) >= _SURE * len(fits):
            patterns.append(pattern)
            moments += [one.segment.moment for one in fits]
    tool = opening.action.tool
    routine = Routine(
        identifier(["look", "up", *subject_of("_".join(from_its_verb(tool))), "by", *inputs]),
        (CallTool(tool, opening.arguments(list(inputs))),),
        f"Call {tool} when a request holds these words, whatever else it asks for.",
        When(requests=tuple(patterns), follows=(opening.follows,), before=(tool,)),
        {tool: "read"},
        inputs | ({"today": TODAY} if "inputs.today" in opening.action.text else {}),
    )
    return Draft(Guarded(routine), "read", repr(opening), moments) if patterns else None
