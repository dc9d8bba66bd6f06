"""What a job asks and reads back: in the agent's own words where they recur, and else in plain ones."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from wellworn.deciding.agreement import ALIKE, difference_in_points, point_of, points_of
from wellworn.deciding.recent_features import tool_stems
from wellworn.language import english
from wellworn.language.consent import asks_consent
from wellworn.language.kinds import kind_named
from wellworn.language.values import mentions
from wellworn.language.words import Text, name_words, split_sentences, stem, stems, text_of, verb_of
from wellworn.learning.drafts import access, deed_phrase, spaced
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.segments import Segment
from wellworn.learning.slots import Arguments, Value
from wellworn.learning.vocabulary import Vocabulary
from wellworn.messages.results import index
from wellworn.routines.functions import money
from wellworn.routines.model import Choose, Collect
from wellworn.routines.templates import escape, value_or_none

_ASKS_FOR = {"date": {"when", "day", "date"}, "time": {"time"}, "amount": {"much", "amount"}, "number": {"many"}}
_ALIKE = 0.6
_LONGEST = 200
_TRIED, _JUDGED = 4, 20
"""Wordings of a read-back that are compared, and the agent's own that each is held against."""
_COSTED = 0.4
"""The share of cases in which the agent must have told a sum for the read-back to tell it."""


def question_for(value: Value, arguments: Arguments, vocabulary: Vocabulary) -> str:
    step, tool = value.step, arguments.segments[0].tool
    assert step is not None
    others = [one for one in arguments.values if one.step and one is not value]
    foreign = frozenset[str]().union(*(_cues(one) for one in others if one.step and one.step.default is None)) - _cues(
        value
    )
    # Of two slots with the same options, the one with a word of its own must be asked for by that word.
    twins = [
        set(name_words(one.argument))
        for one in others
        if isinstance(one.step, Choose) and isinstance(step, Choose) and one.step.among == step.among
    ]
    own_words = {stem(word) for twin in twins for word in set(name_words(value.argument)) - twin}
    asked = [
        (segment.group, escape(sentence.raw))
        for segment in value.given
        if not value.label
        for sentence in _questions_answered(segment, value)
        if own_words <= sentence.stems
        and not sentence.stems.isdisjoint(_cues(value))
        and sentence.stems.isdisjoint(foreign)
        and _is_general(sentence, vocabulary)
    ]
    if own := _by_typicality(asked):
        return own[0]
    if value.within:
        loop, outer = value.within
        assert outer.label is not None
        kind, _, noun = value.noun.removesuffix("s").rpartition(" ")
        which = f"{kind} {'one' if kind and noun == outer.noun.removesuffix('s') else noun}".strip()
        return f"Which {which} would you like for the ${{{outer.label.in_short(loop.var)}}}?"
    if isinstance(step, Collect):
        if step.pattern == "<number>" and value.noun.endswith("s"):
            return f"How many {value.noun.removeprefix('number of ')} would you like?"
        return (
            f"What {value.noun} would you like?"
            if step.pattern in ("<date>", "<time>")
            else f"What is the {value.noun}?"
        )
    deed = deed_phrase(tool)
    if deed.endswith(f" {value.noun}"):
        return f"Which {value.noun} would you like to {verb_of(tool)}?"
    if f" the {value.noun} " in deed:
        part = deed.partition(f" {value.noun} ")[2]
        # A question that named the next slot too would be answered for both, or for that alone.
        what = "what" if any(one.noun == part and one.label for one in others) else f"the {part} that"
        return f"Which {value.noun} has {what} you would like to {verb_of(tool)}?"
    if value.label and not value.tool and value.noun.split()[0] not in name_words(tool):
        return (
            f"Which {value.noun} would you like to use?"
            if value.label.fields
            else f"Which {value.noun} would you like?"
        )
    subject = next((one for one in others if one.tool and deed.endswith(f" {one.noun}")), None)
    if subject and not value.label:  # It may have been settled without a question, and so is named here.
        return f"To {verb_of(tool)} {subject.noun} {subject.shown}, what is the {value.noun}?"
    return f"Which {value.noun} is it?" if value.label else f"What is the {value.noun}?"


def _cues(value: Value) -> frozenset[str]:
    """The words by which a question shows that it is for this value."""
    kind = kind_named(value.step.pattern) if isinstance(value.step, Collect) else ""
    if kind in _ASKS_FOR:
        return frozenset(map(stem, _ASKS_FOR[kind]))
    words = name_words(value.argument)
    if words[-1] == "name":
        return frozenset({"who", "whom", "name"})
    listed = value.step.among if isinstance(value.step, Choose) and isinstance(value.step.among, list) else []
    return text_of(" ".join([*words, *listed])).content


def _questions_answered(segment: Segment, value: Value) -> Iterator[Text]:
    """The question that the agent ended on just before the customer gave the value."""
    for reply in segment.replies:
        answer = next((one for one in segment.said if one.at > reply.at), None)
        questions = [one for one in reply.text.sentences if one.is_question]
        is_open = len(questions) == 1 and not (english.INQUIRIES | {"or", "whom"}).isdisjoint(questions[0].words)
        if answer and is_open and any(_spans(answer.text.raw, value, segment, asked=True)):
            yield questions[0]


def _spans(text: str, value: Value, segment: Segment, *, asked: bool = False) -> Iterator[tuple[int, int]]:
    """Where a text has the value that the job came to."""
    given = value.given.get(segment)
    if isinstance(value.step, Collect) and (kind := kind_named(value.step.pattern)):
        found = mentions(kind, text, today=segment.situation.today) or mentions(
            kind, text, today=segment.situation.today, asked=asked
        )
        yield from ((one.start, one.end) for one in found if one.value == given)
    elif given is not None and (shown := value_or_none(value.shown, {value.var: given})) and isinstance(shown, str):
        yield from (one.span() for one in re.finditer(rf"(?i)(?<!\w){re.escape(shown)}(?!\w)", text))


def _is_general(text: Text, vocabulary: Vocabulary) -> bool:
    return (
        len(text.raw) <= _LONGEST
        and not vocabulary.is_personal(text.raw)
        and all(map(vocabulary.is_shared, text.stems))
    )


def _by_typicality(wordings: Sequence[tuple[str, str]]) -> list[str]:
    """Of users with what each heard: the wordings like those that several heard, the most typical first."""
    points = [(group, text_of(re.sub(r"\$\{[^}]*\}", "", text))) for group, text in wordings[-60:]]

    def likeness(one: Text, other: Text) -> float:
        return len(one.stems & other.stems) / max(len(one.stems | other.stems), 1)

    scores = {
        text: sum(
            likeness(own, other) + (point_of(own.raw).likeness(point_of(other.raw)) >= ALIKE) for _, other in points
        )
        + 0.5 * (text[0].isupper() and text[-1] in "?.")
        for (_, text), (_, own) in zip(wordings[-60:], points, strict=True)
        if len(
            {
                group
                for group, other in points
                if point_of(own.raw).overlap(point_of(other.raw)) >= _ALIKE or own.stems == other.stems
            }
        )
        >= FEWEST_GROUPS
    }
    return sorted(scores, key=lambda text: (-scores[text], text))


def _pointed(read_back: str) -> str:
    """From its first value on, with a question at its end that takes a plain yes or no."""
    sentences = split_sentences(read_back)
    first = next((at for at, one in enumerate(sentences) if "${" in one), 0)
    text = read_back[read_back.index(sentences[first]) :]
    if text.endswith("?") and "${" not in sentences[-1]:
        return text
    is_question = text.endswith("?") and Text(sentences[-1]).words[0] in english.AUXILIARIES
    return text if is_question else f"{text.rstrip('.?!')}. Is that correct?"


def _most_agreed(templates: Sequence[str], arguments: Arguments) -> str:
    """The first of those that tell the most customers what the agent's own read-back did."""
    heard = [(one, one.read_back.text.raw) for one in arguments.segments if one.read_back][-_JUDGED:]

    def agreed(template: str) -> int:
        filled = ((value_or_none(template, arguments.scopes[one]), text) for one, text in heard)
        return sum(difference_in_points(points_of(ours), points_of(text)) is None for ours, text in filled if ours)

    return max(templates, key=agreed)


def read_back(arguments: Arguments, values: Sequence[Value], vocabulary: Vocabulary) -> str:
    """It shows every value that the write will send, and what that will cost if the agent's did."""
    shown = [one for one in values if one.shown]
    cost = _cost(arguments)
    wordings = [(one.group, text) for one in arguments.segments if (text := _as_template(one, shown, vocabulary))]
    if not cost and (own := _by_typicality(wordings)):
        return _most_agreed([_pointed(one) for one in own[:_TRIED]], arguments)
    lines = [f"- {escape(one.noun.capitalize())}: {one.shown}" for one in shown] + ([f"- {cost}"] if cost else [])
    deed = deed_phrase(arguments.segments[0].tool)
    for value in (one for one in shown if one.tool):
        deed = deed.replace(f" the {value.noun} ", " the ")
    question = f"Shall I {escape(deed)}?"
    if not lines:
        return question
    endings = [question, *_by_typicality(_closing_questions(arguments.segments, vocabulary))[:_TRIED]]
    return _most_agreed(["\n".join(["Here are the details:", *lines, "", one]) for one in endings], arguments)


def _closing_questions(segments: Sequence[Segment], vocabulary: Vocabulary) -> list[tuple[str, str]]:
    """Users with the question for a yes that each heard, where it names the deed and nothing of their case."""
    found = []
    for segment in (one for one in segments if one.read_back):
        assert segment.read_back is not None
        for sentence in [one for one in segment.read_back.text.sentences if one.is_question][-1:]:
            text = sentence.raw.strip("* ")
            own = sentence.content - stems(english.CONSENT_CUES | english.ASSENT)
            is_plain = stem(verb_of(segment.tool)) in own and own <= tool_stems(segment.tool)
            if is_plain and english.SEVERAL.isdisjoint(sentence.words) and asks_consent(text) and "*" not in text:
                found += [(segment.group, escape(text))] if _is_general(sentence, vocabulary) else []
    return found


def _as_template(segment: Segment, values: Sequence[Value], vocabulary: Vocabulary) -> str:
    """The agent's read-back with each value bound, if it has them all, once each, and nothing else of this customer."""
    if segment.read_back is None or not asks_consent(text := segment.read_back.text.raw.strip()):
        return ""
    spans = sorted((*found[0], one.shown) for one in values if len(found := list(_spans(text, one, segment))) == 1)
    template, fixed, at = "", "", 0
    for start, end, shown in spans:
        if start < at:
            return ""
        template, fixed, at = f"{template}{escape(text[at:start])}{shown}", f"{fixed}{text[at:start]} ", end
    rest = Text(fixed + text[at:])
    deed = not rest.stems.isdisjoint(map(stem, name_words(segment.tool)))
    # "My" in a read-back is a slip that the agent made in repeating the customer.
    if len(spans) < len(values) or not deed or not _is_general(rest, vocabulary) or "my" in rest.words:
        return ""
    return "" if any(_tells_of_the_record(rest, one, segment) for one in values) else template + escape(text[at:])


def _tells_of_the_record(text: Text, value: Value, segment: Segment) -> bool:
    """Whether fixed words hold a field of this customer's choice, which would be untrue of another's."""
    own = set(index(value.given.get(segment))) if value.label else set()
    own = own and own - own.intersection(*map(index, value.given.values()))
    return any(re.search(rf"(?i)(?<!\w){re.escape(one)}(?!\w)", text.raw) for one in own if len(one) > 2)


def _cost(arguments: Arguments) -> str:
    """The sum that the agent told most often, among the totals of what was chosen and their differences."""
    totals: dict[str, str] = {}
    for value in (one for one in arguments.values if one.label):
        record = next(iter(value.given.values()))
        for places in index(record[0] if isinstance(record, list) else record).values():
            for place in (
                one for one in places if isinstance(one.value, float) and one.path.count("*") <= 1 and not one.position
            ):
                field = (
                    access("", place.path)
                    if "*" not in place.path
                    else "[0]".join(
                        access("", part)
                        for part in (place.path[: place.path.index("*")], place.path[place.path.index("*") + 1 :])
                    )
                )
                total = f"sum({value.var}.map(x, x{field}))" if isinstance(record, list) else f"{value.var}{field}"
                totals[total] = spaced(place.path[-1])
    names = {total: noun.capitalize() if "total" in noun else f"Total {noun}" for total, noun in totals.items()}
    lines = {total: f"{name}: ${{money({total}, '¤')}}" for total, name in names.items()}
    listed = list(totals)
    for at, later in enumerate(listed):
        for earlier in (
            one for one in listed[:at] if totals[one] == totals[later] and one.split(".")[0] != later.split(".")[0]
        ):
            lines[f"{later} - {earlier}"] = (
                f"Difference in {totals[later]}: ${{more_or_less({later} - {earlier}, '¤')}}"
            )
    told: Counter[tuple[str, str]] = Counter()
    for segment in arguments.segments:
        talk = " ".join(
            [*(one.text.raw for one in segment.replies[-2:]), segment.report.turn.text if segment.report else ""]
        )
        for total in lines:
            if isinstance(amount := arguments.value(segment, total), int | float) and 0 < abs(amount) < 1e12:
                told.update(
                    (total, sign)
                    for sign in "$\u00a3\u20ac"
                    if money(abs(amount), sign).replace(",", "") in talk.replace(",", "")
                )
    usual = [key for key, count in told.items() if count >= _COSTED * len(arguments.segments)]
    best = max(usual, key=lambda key: (" - " in key[0], told[key]), default=None)
    return lines[best[0]].replace("¤", best[1]) if best else ""
