"""Routines that speak.

A stock reply stays away from a message with a name, an id or a question for information, unless the history shows that
the agent gives it to those too.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from wellworn.language import english
from wellworn.language.words import stem, words
from wellworn.learning.claims import Claims, Limits, condition_of
from wellworn.learning.drafts import Draft, access, identifier
from wellworn.learning.episodes import FEWEST_GROUPS, Moment
from wellworn.learning.facts import SENT, FieldCase
from wellworn.learning.order import always_after
from wellworn.learning.origins import origins_of
from wellworn.learning.reports import report_steps, success_check
from wellworn.learning.templates import Template, best_templates
from wellworn.learning.vocabulary import Vocabulary
from wellworn.learning.wording import Reply
from wellworn.routines.guards import Guarded
from wellworn.routines.model import USER, Decision, HandOver, Input, Routine, Say, SetVar, Step, When, failure_of

_MOST_REPLIES = 300
"""Of one occasion. The latest are used."""
_ARTICLE = re.compile(r"\ban? \$\{([a-z_]+[.\[][^{}]*)\}")
_SETTLED = 0.9
"""The share of a write's reports that whole replies must stand for. Else one is put together from sentences."""


@dataclass(frozen=True, order=True)
class ReplyKind:
    """A kind of situation in which the agent speaks."""

    tool: str = ""
    """The tool that has just answered, or nothing if the user has just spoken."""
    failed: bool = False
    opening: bool = False
    """Whether no call has succeeded yet."""

    def __str__(self) -> str:
        if self.tool:
            return f"reply after {failure_of(self.tool) if self.failed else self.tool}"
        return "reply before any call" if self.opening else "reply to the user"


def occasion_of(moment: Moment) -> ReplyKind | None:
    """None where the turn is no reply, or follows something that one template could not speak for."""
    situation = moment.situation
    if moment.turn.calls or not moment.turn.text.strip():
        return None
    if USER in situation.follows:
        return ReplyKind(opening=not situation.succeeded)
    if len(situation.follows) != 1 or any(moment.episode.is_write(one.call) for one in situation.fresh[:-1]):
        return None
    return ReplyKind(situation.fresh[-1].call.name, situation.fresh[-1].failed)


def reply_drafts(
    replies: Sequence[tuple[ReplyKind, Reply]], vocabulary: Vocabulary, taken: Sequence[str]
) -> list[Draft]:
    by_occasion: dict[ReplyKind, list[Reply]] = defaultdict(list)
    for occasion, reply in replies:
        by_occasion[occasion].append(reply)
    tools = sorted({tool for _, reply in replies for tool in reply.moment.situation.succeeded})
    firsts = _first_tools(replies, tools)
    # Whatever is read first, the opening is over: an agent that is given an id may skip its usual first step.
    reads = {one.call.name for _, reply in replies for one in reply.moment.situation.exchanges[:2] if not one.write}
    starts = tuple(sorted({*firsts, *reads}))
    drafts: list[Draft] = []
    for occasion, found in sorted(by_occasion.items()):
        found = found[-_MOST_REPLIES:]
        if len({reply.group for reply in found}) < FEWEST_GROUPS:
            continue
        claims = Claims(found, vocabulary)
        chosen = best_templates(found, claims, most=4 if occasion.tool else 3, exclusive=bool(occasion.tool))
        wrote = bool(occasion.tool) and not occasion.failed and found[0].about.write
        if wrote and sum(len(covered) for _, covered in chosen) < _SETTLED * len(found):
            if steps := report_steps(found, vocabulary):
                drafts.append(_report(occasion, steps, found, {}, [*taken, *(one.name for one in drafts)]))
        elif occasion.tool and chosen:
            covered = [reply for _, some in chosen for reply in some]
            steps = _by_case(chosen, constants := claims.constants())
            steps = (*success_check(covered), *steps) if wrote and not constants else steps
            drafts.append(_report(occasion, steps, covered, constants, [*taken, *(one.name for one in drafts)]))
        elif chosen:
            for template, covered in chosen:
                names = [*taken, *(one.name for one in drafts)]
                drafts.append(_answer(occasion, template, covered, starts if occasion.opening else firsts, names))
    return drafts


def with_articles(template: str) -> str:
    """Whether a value takes "a" or "an" is left to the value."""
    return _ARTICLE.sub(r"${with_article(\1)}", template)


def _first_tools(replies: Sequence[tuple[ReplyKind, Reply]], tools: Sequence[str]) -> tuple[str, ...]:
    """The tools with which the work on a conversation can start."""
    first = {next(iter(reply.moment.situation.succeeded), "") for _, reply in replies}
    return tuple(tool for tool in tools if tool in first)


def _by_case(chosen: Sequence[tuple[Template, list[Reply]]], constants: Limits) -> tuple[Step, ...]:
    steps: tuple[Step, ...] = (HandOver("The history has no wording for this case."),)
    for template, _ in reversed(chosen):
        say = (Say(with_articles(template.text)),)
        condition = condition_of({name: cases for name, cases in template.limits.items() if name not in constants})
        steps = (Decision(condition, say, steps),) if condition else say
    variables = {name: value for _, covered in chosen for one in covered for name, value in one.facts.variables.items()}
    if used := {name: f"${{{value}}}" for name, value in variables.items() if re.search(rf"\b{name}\b", repr(steps))}:
        steps = (SetVar(used), *steps)
    return steps


def _report(
    occasion: ReplyKind, steps: tuple[Step, ...], replies: Sequence[Reply], constants: Limits, taken: Sequence[str]
) -> Draft:
    tool = occasion.tool
    if occasion.failed:
        inputs = {"error": Input(source="error", tools=(tool,))}
    else:
        inputs = {"result": Input("any", source="result", tools=(tool,))}
        if SENT in repr(steps):
            inputs["sent"] = Input("object", source="arguments", tools=(tool,))
    moments = [reply.moment for reply in replies]
    if not occasion.failed:
        constants = constants | _ownership(moments, inputs)
    when = When(
        follows=(failure_of(tool) if occasion.failed else tool,), condition=condition_of(constants), guarded=True
    )
    routine = Routine(
        identifier(
            ["explain_failed" if occasion.failed else "tell_of" if tool.startswith("report") else "report", tool], taken
        ),
        steps,
        f"Tell the user that {tool} has failed." if occasion.failed else f"Tell the user what came of {tool}.",
        when,
        inputs=inputs,
    )
    return Draft(Guarded(routine), "reply", str(occasion), moments)


def _ownership(moments: Sequence[Moment], inputs: dict[str, Input]) -> Limits:
    """Where a read's id always came from the user's own list, a limit to such ids. Its inputs are added."""
    call = moments[0].situation.fresh[-1].call
    if moments[0].episode.is_write(call):
        return {}
    lists = Counter(
        (name, origin)
        for moment in moments
        for name, value in moment.situation.fresh[-1].call.arguments.items()
        for origin in sorted(origins_of(value, moment.situation))
        if origin.source == "result" and origin.tool != call.name
    )
    for (name, origin), count in lists.most_common(1):
        if 2 * count >= len(moments):
            inputs["sent"] = Input("object", source="arguments", tools=(call.name,))
            inputs["own"] = Input("list", source="results", tools=(origin.tool,), path=".".join(origin.path))
            return {"own": frozenset({FieldCase(f"{access(SENT, [name])} in inputs.own")})}
    return {}


def _answer(
    occasion: ReplyKind,
    template: Template,
    covered: Sequence[Reply],
    first_tools: tuple[str, ...],
    taken: Sequence[str],
) -> Draft:
    moments = [reply.moment for reply in covered]
    if occasion.opening:
        when = When(follows=(USER,), before=first_tools, guarded=True)
    else:
        after = always_after(moments, ()) or (first_tools,)
        when = When(follows=(USER,), after=after, guarded=True)
    topics = [_topic(template, covered, size) for size in (3, 4, 5)]
    topic = next((one for one in topics if not any(name.endswith("_".join(one)) for name in taken)), topics[0])
    if template.is_courtesy:
        asks = template.points[-1].question
        name = ["offer", "help"] if asks else ["close", "conversation"]
        name += ["early" if occasion.opening else "later"] if identifier(name) in taken else []
        description = "Ask what the user needs." if asks else "Answer a user who needs nothing more."
    elif any(point.question for point in template.points) or "please" in words(template.text):
        name, description = ["ask", "for", *topic], "Ask for what the agent needs before it can go on."
    else:
        name, description = ["tell", "about", *topic], "Give the answer that the agent always gives to this."
    routine = Routine(identifier(name, taken), (Say(template.text),), description, when)
    return Draft(Guarded(routine), "reply", str(occasion), moments, template.wording)


def _topic(template: Template, covered: Sequence[Reply], size: int) -> list[str]:
    """A few words of the template that name it: those that the next call's arguments have, or else its commonest."""
    dull = english.FUNCTION_WORDS | english.PLEASANTRIES | english.ASSENT | english.REQUEST_VERBS | english.GREETINGS
    own = list(dict.fromkeys(word for word in words(template.text) if word.isalpha() and word not in dull))
    counts = Counter(word for reply in covered for word in own if stem(word) in reply.terms)
    for reply in covered:
        at = len(reply.moment.situation.messages)
        call = next((one.call for one in reply.moment.episode.whole.exchanges if one.at > at), None)
        counts.update(set(own) & set(words(" ".join(call.arguments))) if call else ())
    best = sorted(own, key=lambda word: -counts[word])[:size]
    return [word for word in own if word in best] or ["details"]
