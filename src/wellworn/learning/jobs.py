"""A whole job as a routine: what it takes from the customer, its read-back, its call and its report.

Learning works back from each successful write to where its arguments came from. The id of a fetched record becomes a
`choose`, a value that the customer gave becomes a `collect`, and the rest become constants or expressions.

It can start when the customer asks for it, when the model puts their request in such words, or when they take up the
model's own question about it. Its guard then weighs whether this job is the one that is wanted.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from wellworn.language import dates, english
from wellworn.language.words import name_words, stem, stems, text_of, verb_of
from wellworn.learning.arguments import arguments_of
from wellworn.learning.drafts import Draft, deed_phrase, identifier, listed, noun_of, spaced
from wellworn.learning.episodes import FEWEST_GROUPS, Episode, users
from wellworn.learning.names import job_name
from wellworn.learning.order import always_after
from wellworn.learning.questions import question_for, read_back
from wellworn.learning.reports import with_names
from wellworn.learning.segments import Segment
from wellworn.learning.slots import Arguments, Value
from wellworn.learning.vocabulary import Vocabulary
from wellworn.messages.effects import Effect
from wellworn.routines.guards import Guarded
from wellworn.routines.model import AskUser, CallTool, Choose, Collect, Confirm, HandOver, Routine, Step, When, walk
from wellworn.routines.templates import escape, split

MOST_SEGMENTS = 200
"""Of one tool or chore. The latest are used."""
_TALKED_OVER = 0.3
"""The share of its calls before which the agent must have spoken, for a tool to be one that it asks about."""
_MOST_MENTIONS = 8
_TELLING = 0.8
_LEAD = 3
"""Replies of the agent between a request and its write."""
_IDLE = stems(
    english.ASSENT
    | english.YES_WORDS
    | english.PLEASANTRIES
    | english.NEGATIONS
    | english.RESERVATIONS
    | english.ADDITIONS
) | stems(frozenset({*dates.MONTHS, *dates.WEEKDAYS, *dates.NUMBER_WORDS}))


def job_drafts(
    segments: Sequence[Segment],
    episodes: Sequence[Episode],
    reports: Mapping[str, tuple[Step, ...]],
    vocabulary: Vocabulary,
    taken: Collection[str],
) -> list[Draft]:
    """One for each write of several users, finished or not, and for each read that the agent asks its way to.

    `reports` has the steps that tell of a tool's result.
    """
    by_tool: dict[str, list[Segment]] = defaultdict(list)
    for segment in segments:
        by_tool[segment.tool].append(segment)
    drafts: list[Draft] = []
    asked: set[str] = set()
    for tool, found in sorted(by_tool.items(), key=lambda pair: (pair[1][0].exchange.write, -len(pair[1]), pair[0])):
        names = Counter(frozenset(one.arguments) for one in found).most_common(1)[0][0]
        usual = [one for one in found if one.arguments.keys() == names and not one.exchange.failed]
        good = [one for one in usual if one.teaches]
        good = (good if users(good) >= FEWEST_GROUPS else usual)[-MOST_SEGMENTS:]
        talked_over = sum(bool(one.replies) for one in good) >= _TALKED_OVER * len(good)
        if users(good) < FEWEST_GROUPS or not (found[0].exchange.write or talked_over):
            continue
        arguments = arguments_of(good, [one for one in found if one.exchange.failed])
        if found[0].exchange.write or _answers_a_question(arguments):
            name = job_name(tool, [*taken, *(one.name for one in drafts)])
            routine = _routine(name, arguments, reports.get(tool, ()), vocabulary, asked)
            lacks = _lacks(arguments, talked_over=talked_over, went_well=any(one.teaches for one in good))
            words = _mentions(tool, found, episodes, vocabulary) if found[0].exchange.write else ()
            routine = _situated(routine, arguments, words, lacks)
            moments = [one.moment for one in good]
            drafts.append(Draft(Guarded(routine), "job", f"job {tool}", moments, segments=good, lacks=lacks))
    return drafts


def _answers_a_question(arguments: Arguments) -> bool:
    """Whether a read is made with what the customer chooses or describes. One made with an id is a look-up."""
    steps = [one.step for one in arguments.values if one.step]
    worded = all(
        one.pattern.startswith("<") if isinstance(one, Collect) else isinstance(one.among, list) for one in steps
    )
    identifies = any(
        isinstance(one.exchange.value, str) and " " not in one.exchange.value for one in arguments.segments
    )
    return bool(steps) and worded and not arguments.missing and not identifies


def _routine(
    name: str, arguments: Arguments, report: Sequence[Step], vocabulary: Vocabulary, asked: set[str]
) -> Routine:
    """`asked` are the questions of other jobs. A job knows that it is under way by its questions, so none is shared."""
    tool, write = arguments.segments[0].tool, arguments.segments[0].exchange.write
    values, own = _in_order(arguments.values), set()
    for value in (one for one in values if one.step):
        assert value.step is not None
        question = question_for(value, arguments, vocabulary)
        if question in own:
            question = f"What is the {escape(value.noun)}?"
        leads = [f"Before I {escape(verb_of(tool))} anything"] * write + [f"To {escape(deed_phrase(tool))}"]
        ways = [question, *(f"{lead}, {question[0].lower()}{question[1:]}" for lead in leads)]
        question = next((one for one in ways if not any(_is_like(one, other) for other in asked)), ways[-1])
        own.add(question)
        value.step = replace(value.step, question=question)
    asked |= own
    steps = list(arguments.steps(values))
    templates = dict(arguments.templates)
    for missing in arguments.missing:
        var = identifier([missing], [one.var for one in values])
        steps.append(AskUser(f"What is the {escape(spaced(missing))}?", var))
        values.append(Value(var, noun_of(missing), f"${{{var}}}"))
        templates[missing] = f"${{{var}}}"
    if arguments.missing:
        steps.append(HandOver(f"Unfinished. Work out {listed(arguments.missing)} above, and remove this step."))
    if write:
        steps.append(Confirm(read_back(arguments, values, vocabulary)))
    result = identifier(["outcome" if write else "found"], [one.var for one in values])
    steps.append(
        CallTool(tool, {key: templates[key] for key in arguments.segments[0].arguments}, result if report else None)
    )
    chosen = {
        one.var: found[1]
        for one in steps
        if isinstance(one, Choose) and (found := re.fullmatch(r"..\w+\.(\w+).", str(one.among)))
    }
    steps += with_names(report, result, templates, chosen)
    tools: dict[str, Effect | None] = {one.tool: "read" for one in walk(steps) if isinstance(one, CallTool)}
    tools[tool] = "write" if write else "read"
    return Routine(name, tuple(steps), f"{deed_phrase(tool).capitalize()}.", None, tools, arguments.inputs)


def _is_like(question: str, other: str) -> bool:
    return split(other)[-1].endswith(split(question)[-1]) and split(other)[0] == split(question)[0]


def _in_order(values: Sequence[Value]) -> list[Value]:
    """Records as they depend on each other, then known values, and then the rest as customers come to give them."""

    def rank(value: Value) -> tuple[int, int]:
        if isinstance(value.step, Choose):
            return (isinstance(value.step.among, list), 0)
        kinds = ("<date>", "<time>", "<amount>")
        return 2, kinds.index(value.step.pattern) if value.step and value.step.pattern in kinds else len(kinds)

    return sorted(values, key=rank)


def _lacks(arguments: Arguments, *, talked_over: bool, went_well: bool) -> str:
    if arguments.missing:
        names = listed([f'"{name}"' for name in arguments.missing])
        return f"unfinished: neither the customer's words nor a result shows where the agent gets {names}"
    if not went_well:
        return "unfinished: too few of its conversations went well"
    return (
        "" if talked_over else "unfinished: the agent does this without asking, and its requests have no common wording"
    )


def _situated(routine: Routine, arguments: Arguments, words: tuple[str, ...], lacks: str) -> Routine:
    implied = {tool for wanted in routine.inputs.values() if wanted.required for tool in wanted.tools}
    after = always_after([one.moment for one in arguments.segments], implied)
    after = tuple(some for some in after if not set(some) <= set(routine.tools or ()))
    description = routine.description + (f" {lacks[0].upper()}{lacks[1:]}." if lacks else "")
    return replace(routine, description=description, when=When(mentions=words, after=after, guarded=not lacks))


def _mentions(
    tool: str, segments: Sequence[Segment], episodes: Sequence[Episode], vocabulary: Vocabulary
) -> tuple[str, ...]:
    """The words with which customers ask for a write: its verb, and others that are seldom said but just before it."""
    verb = verb_of(tool)
    near: set[tuple[Episode, int]] = set()
    last: set[tuple[Episode, int]] = set()
    for segment in segments:
        near.update((segment.moment.episode, one.at) for one in segment.said[-1 - _LEAD : -1])
        last.update((segment.moment.episode, one.at) for one in segment.said[-1:])
    before: dict[str, set[str]] = defaultdict(set)
    counts, right, spellings = Counter[str](), Counter[str](), dict[str, Counter[str]]()
    for episode in episodes:
        for request in (one for one in episode.whole.requests if (episode, one.at) not in last):
            counts.update(request.text.content)
            if (episode, request.at) in near:
                right.update(request.text.content)
                for word in request.text.words:
                    before[stem(word)].add(episode.group)
                    spellings.setdefault(stem(word), Counter())[word] += 1
    data = frozenset[str]().union(*(one.situation.returned for one in segments))
    agents = Counter(
        word for it in segments for word in frozenset[str]().union(*(one.text.content for one in it.replies[-2:]))
    )
    alike = stems(english.CHANGES) if verb in english.CHANGES else frozenset()
    enough = max(FEWEST_GROUPS + 1, 0.1 * users(segments))
    telling = [
        word
        for word in right
        if len(before[word]) >= (FEWEST_GROUPS - 1 if word in alike else enough)
        and (
            (word in alike and 3 * right[word] >= counts[word])
            or (
                word not in alike
                and right[word] >= _TELLING * counts[word]
                and (agents[word] >= 0.1 * len(segments) or right[word] == counts[word])
                and word not in data | _IDLE
                and len(word) > 3
            )
        )
        and not vocabulary.is_personal(word)
    ]
    found = [spellings[word].most_common(1)[0][0] for word in sorted(telling, key=lambda word: (-right[word], word))]
    found = [word for word in found if stem(word) != stem(verb)]
    return (verb, *found[: _MOST_MENTIONS - 1]) if name_words(tool) and text_of(verb).content else ()
