"""The reads that open a job, served on the few words that call for them, whatever else the request says."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wellworn.deciding.requests import reading_of
from wellworn.learning.drafts import Draft, identifier, subject_of
from wellworn.learning.episodes import FEWEST_GROUPS, Moment
from wellworn.learning.errands.background import Background
from wellworn.learning.errands.errand import TODAY
from wellworn.learning.errands.fragments import SURE, Opening, Request, Rule, grown
from wellworn.learning.names import from_its_verb
from wellworn.learning.errands.slots import input_of, name_of
from wellworn.routines.guards import Guarded
from wellworn.routines.model import CallTool, Input, Routine, When

MOST_OPENINGS = 40
_MOST_PATTERNS = 5
_MOST_SEEDS = 8


def opening_drafts(requests: Sequence[Request], background: Background) -> list[Draft]:
    by_opening: dict[Opening, list[Request]] = defaultdict(list)
    for request in requests:
        for opening in request.openings:
            by_opening[opening].append(request)
    drafts: list[Draft] = []
    covered: dict[str, set[Moment]] = defaultdict(set)
    for opening, own in sorted(by_opening.items(), key=lambda pair: (-len(pair[1]), pair[0]))[:MOST_OPENINGS]:
        if len({one.errand.group for one in own}) < FEWEST_GROUPS:
            continue
        left = [
            one for one in requests if opening.is_due(one.errand) and one.errand.moment not in covered[opening.follows]
        ]
        rules = list(_rules(opening, left, background))
        if rules and (draft := _draft(opening, rules, left, background)):
            drafts.append(draft)
            covered[opening.follows].update(draft.moments)
    return drafts


def _rules(opening: Opening, requests: Sequence[Request], background: Background) -> Iterator[Rule]:
    """The rule that covers most, then the one that covers most of the rest, and so on."""
    for _ in range(_MOST_PATTERNS):
        seeds = list({one.trace.wording: one for one in requests if opening in one.openings}.values())
        rules = (grown(opening, seed, requests, background) for seed in seeds[:_MOST_SEEDS])
        best = max(filter(None, rules), key=lambda rule: rule.worth, default=None)
        if best is None:
            return
        yield best
        fitting = set(best.fitting)
        requests = [one for one in requests if one not in fitting]


def _draft(
    opening: Opening, rules: Sequence[Rule], requests: Sequence[Request], background: Background
) -> Draft | None:
    """Only patterns that are still sure when they are matched as serving matches them."""
    inputs: dict[str, Input] = {}
    own = [one for rule in rules for one in rule.agreeing if opening in one.openings]
    for slot, kind in enumerate(opening.kinds):
        samples = [(one.errand.group, one.texts[one.openings[opening][slot]]) for one in own]
        if not samples or (wanted := input_of(slot, kind, samples, [opening.action], background)) is None:
            return None
        inputs[name_of(slot, opening.kinds, [opening.action], inputs)] = wanted
    patterns, moments = [], []
    for pattern in (rule.pattern(list(inputs)) for rule in rules):
        fits = {one.errand: found for one in requests if (found := reading_of(pattern, inputs, one.errand.said))}
        agreed = [one for one, found in fits.items() if opening.was_made(one, {name: found[name] for name in inputs})]
        if len({one.group for one in agreed}) >= FEWEST_GROUPS and len(agreed) >= SURE * len(fits):
            patterns.append(pattern)
            moments += [one.moment for one in fits]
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
