"""The routine that reports a turn's writes, however many and of whichever kinds.

It is put together from single sentences, each true of one call: what was done, what it costs, and what comes next.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from wellworn.deciding.agreement import point_of
from wellworn.language import english
from wellworn.language.words import Text, name_words, stem, text_of
from wellworn.learning.accounts import KINDS, Account
from wellworn.learning.claims import TELLS_OF_A_DEED
from wellworn.learning.drafts import Draft, identifier, listed
from wellworn.learning.episodes import FEWEST_GROUPS, count_groups
from wellworn.learning.replies import Occasion
from wellworn.learning.reporting import USUAL, Line, Reporting
from wellworn.learning.vocabulary import Vocabulary
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Decision, ForEach, Input, Routine, Say, SetVar, Step, When

RECAP = "report the writes"
_MOST_ACCOUNTS = 200
"""Of one tool. The latest are used."""
_SAME_POINT = 0.6
_SETTLED = 0.9


def with_recap(drafts: Sequence[Draft], accounts: Sequence[Account], vocabulary: Vocabulary) -> list[Draft]:
    """The drafts with this routine, unless the agent reports each write alone and always in the same words."""
    covered = {moment for draft in drafts if draft.kind == "reply" for moment in draft.moments}
    singles: dict[str, list[bool]] = defaultdict(list)
    for account in (one for one in accounts if one.alone):
        singles[account.tool].append(account.moment in covered)
    settled = {tool for tool, found in singles.items() if sum(found) >= _SETTLED * len(found)}
    open_ = [one.moment for one in accounts if not (one.alone and one.tool in settled)]
    recap = recap_draft(accounts, vocabulary, [one.name for one in drafts]) if open_ else None
    if recap is None or count_groups(set(open_).intersection(recap.moments)) < FEWEST_GROUPS:
        return list(drafts)
    replaced = {str(Occasion(tool)) for tool in recap.guarded.routine.inputs["calls"].tools}
    return [*(one for one in drafts if one.job not in replaced), recap]


def recap_draft(accounts: Sequence[Account], vocabulary: Vocabulary, taken: Sequence[str]) -> Draft | None:
    by_tool: dict[str, list[Account]] = defaultdict(list)
    for account in accounts:
        by_tool[account.tool].append(account)
    found = [
        Reporting(of_tool[-_MOST_ACCOUNTS:], by_tool.keys() - {tool}, vocabulary)
        for tool, of_tool in sorted(by_tool.items())
        if len({account.group for account in of_tool}) >= FEWEST_GROUPS
    ]
    reports = [report for report in found if report.deed]
    if not reports:
        return None
    tools = tuple(report.tool for report in reports)
    loop = ForEach("call", "${inputs.calls}", tuple(report.step() for report in reports))
    steps: tuple[Step, ...] = (loop, *_notes(reports), *_closing(reports))
    if lead := _lead(reports, vocabulary):
        steps = (Decision("${size(inputs.calls) > 1}", (Say(lead),)), *steps)
    if f", {KINDS})" in repr(steps):
        steps = (SetVar({KINDS: _kinds(accounts)}), *steps)
    routine = Routine(
        identifier(["report_writes"], taken),
        steps,
        f"Tell the user what came of each call to {listed(tools, 'or')} since they last spoke.",
        When(follows=tools, guarded=True),
        inputs={"calls": Input("list", source="calls", tools=tools)},
    )
    moments = list(dict.fromkeys(account.moment for report in reports for account in report.accounts))
    return Draft(Guarded(routine), "reply", RECAP, moments)


def _kinds(accounts: Sequence[Account]) -> dict[str, str]:
    """What users heard a kind of thing called, where that is more than the words of its ids."""
    users = Counter(pair for _, pair in {(one.group, pair) for one in accounts for pair in one.kinds.items()})
    ranked = sorted(users, key=lambda pair: (pair[0], users[pair], pair[1]))
    return {kind: name for kind, name in ranked if name.lower() != kind and users[kind, name] >= FEWEST_GROUPS}


def _lead(reports: Sequence[Reporting], vocabulary: Vocabulary) -> str | None:
    """How the agent opens a report of several writes, if it has words for that which fit any of them."""
    particular = {stem(word) for report in reports for word in name_words(report.tool)} - english.FUNCTION_WORDS
    several = {one.moment: one.group for report in reports for one in report.accounts if not one.alone}
    firsts = [(group, first) for moment, group in several.items() for first in text_of(moment.turn.text).sentences[:1]]
    points = [(group, point_of(first)) for group, first in firsts]

    def support(text: Text) -> int:
        point = point_of(text)
        return len({group for group, other in points if point.likeness(other) >= _SAME_POINT})

    general = [
        text
        for _, text in firsts
        if TELLS_OF_A_DEED.search(text.raw)
        and re.fullmatch(r"[A-Za-z' ]+[.:]", text.raw)
        and text.stems.isdisjoint(particular | english.SEVERAL)
        and all(map(vocabulary.is_shared, text.content))
    ]
    best = max(general, key=lambda text: (support(text), text.raw), default=None)
    return best.raw if best and support(best) >= max(FEWEST_GROUPS, USUAL * len(set(several.values()))) else None


def _notes(reports: Sequence[Reporting]) -> Iterator[Step]:
    """What comes next, said once however many calls it is true of."""
    earlier: list[tuple[Line, str]] = []
    for report in reports:
        for note in report.notes:
            alike = [tool for other, tool in earlier if other.point.likeness(note.point) >= _SAME_POINT]
            tests = [_was_called(report.tool), *(f"!{_was_called(tool)}" for tool in alike)]
            if not note.claim.template.startswith("You"):  # "The status is…" would not say whose
                tests.append("size(inputs.calls) == 1")
            yield Decision(f"${{{' && '.join(tests)}}}", (Say(note.claim.template),))
            earlier.append((note, report.tool))


def _was_called(tool: str) -> str:
    return f"inputs.calls.exists(x, x.tool == {json.dumps(tool)})"


def _closing(reports: Sequence[Reporting]) -> Iterator[Step]:
    singles = [one for report in reports for one in report.accounts if one.alone]
    endings = Counter(last.raw for one in singles for last in text_of(one.plain).sentences[-1:])
    courtesies = {line.claim.template for report in reports for line in report.courtesies}
    best = min(courtesies & endings.keys(), key=lambda text: (-endings[text], text), default=None)
    if best is not None:
        yield Say(best)
