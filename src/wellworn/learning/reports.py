"""What to say once a write is done: single sentences of the agent's own, each true of any call that it is said of."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wellworn.deciding.agreement import ALIKE
from wellworn.language import english
from wellworn.language.words import name_words, stem, text_of
from wellworn.learning.checks import brief_signs
from wellworn.learning.claims import TELLS_OF_A_DEED, Claim, Claims, condition_of
from wellworn.learning.drafts import access, deed_phrase
from wellworn.learning.episodes import FEWEST_GROUPS, users
from wellworn.learning.facts import RESULT, SENT
from wellworn.learning.templates import proposes_a_write
from wellworn.learning.vocabulary import Vocabulary
from wellworn.learning.wording import Reply, Sentence, shortened
from wellworn.messages.model import JsonObject
from wellworn.routines.model import Decision, Say, SetVar, Step, Verify
from wellworn.routines.templates import escape, split

_MOST_REPLIES = 100
_JUDGED = 40
"""Of the latest replies, those that each wording is held against."""
_TRIED = 8
_MOST_LINES = 5
_USUAL = 0.3
"""The share of users who must have heard a sentence without data for it to be told to all."""
_PLAINNESS = 0.9
"""The agent's own words are preferred to plain ones that do about as well."""


@dataclass(frozen=True, eq=False)
class _Line:
    sentence: Sentence
    claim: Claim
    place: float
    """Where it stood in its reply, from 0 to 1."""
    opens: bool
    """Whether it was the first thing of substance there."""

    @property
    def merit(self) -> tuple[float, str]:
        """Data is worth telling, and so are words for as long as many users heard them."""
        data = len(set(self.claim.expressions))
        return self.claim.support**0.5 * (1 + 0.4 * data + 0.1 * len(self.sentence.gist)), self.claim.template


def report_steps(replies: Sequence[Reply], vocabulary: Vocabulary) -> tuple[Step, ...]:
    """Steps over `inputs.result` and `inputs.sent`, which check that the write went as usual and tell of it."""
    checks = _checks(replies)
    replies = [one for one in replies if checks and all(one.holds(check) for check in checks)][-_MOST_REPLIES:]
    if users(replies) < FEWEST_GROUPS:
        return ()
    claims = Claims(replies, vocabulary)
    lines = sorted(
        {line.claim.template: line for one in replies for line in _lines(one, claims)}.values(),
        key=lambda line: line.merit,
        reverse=True,
    )
    allowed = {line: claims.within(line.claim.limits) for line in lines}

    def is_true_of(line: _Line, at: int) -> bool:
        return bool(allowed.get(line, -1) >> at & 1) and replies[at].facts.texts.keys() >= set(line.claim.expressions)

    def agreed(some: Sequence[_Line]) -> int:
        ordered = sorted(some, key=lambda line: (line is not some[0], line.place))
        return sum(
            replies[at].agrees_with(tuple(one.claim.template for one in ordered if is_true_of(one, at)))
            for at in range(len(replies))[-_JUDGED:]
        )

    always = [line for line in lines if all(is_true_of(line, at) for at in range(len(replies)))]
    openings = [line for line in always if line.opens and _tells_the_deed(line, replies[0].tool)][:_TRIED]
    others = [line for line in lines if not line.opens and (line.claim.expressions or line.claim.support >= _USUAL)]
    others = [
        *[line for line in others if line.claim.expressions][:_TRIED],
        *[line for line in others if not line.claim.expressions][:_TRIED],
    ]
    plain = _plain(replies)
    chosen = [
        max(
            [*openings, plain],
            key=lambda line: (
                (agreed([line, *others[:1]]) + agreed([line]))
                * (_PLAINNESS if line is plain else 1 + 0.2 * line.claim.support)
            ),
        )
    ]
    score = agreed(chosen)
    while len(chosen) < _MOST_LINES:
        fresh = [one for one in others if not any(_repeats(one, it, allowed) for it in chosen)]
        scores = {line: agreed([*chosen, line]) for line in fresh}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or scores[best] <= score:
            break
        chosen, score = [*chosen, best], scores[best]
    closing = next(
        (one for one in always if one.sentence.point.courtesy and one.place == 1 and one.claim.support >= 2 * _USUAL),
        None,
    )
    if closing and not any(one.sentence.point.courtesy for one in chosen) and agreed([*chosen, closing]) >= score:
        chosen.append(closing)
    # A sum that is told in some cases is not passed over in silence in the others.
    sums = [one for one in chosen if one not in always and any(it.startswith("money(") for it in one.claim.expressions)]
    if sums and any(replies[at].news for at in range(len(replies)) if not any(is_true_of(one, at) for one in sums)):
        cases = " || ".join(condition_of(one.claim.limits)[2:-1] for one in sums if one.claim.limits)
        checks += [f"({cases})"] if cases else []
    steps = _steps([chosen[0], *sorted(chosen[1:], key=lambda line: line.place)], always, replies)
    return (Verify(f"${{{' && '.join(checks)}}}"), *steps)


def success_check(replies: Sequence[Reply]) -> tuple[Step, ...]:
    checks = _checks(replies)
    return (Verify(f"${{{' && '.join(checks)}}}"),) if checks else ()


def _lines(reply: Reply, claims: Claims) -> Iterator[_Line]:
    sentences = [one for one in claims.sentences(reply) if not one.in_list and one.marked[-1] != ":"]
    first = next((one for one in sentences if not one.point.courtesy and len(one.gist) > 1), None)
    for at, whole in enumerate(sentences, 1):
        for sentence in shortened(whole):
            if _stands_alone(sentence, reply) and (claim := claims.claim(sentence, reply)):
                yield _Line(sentence, claim, at / len(sentences), whole is first)


def _stands_alone(sentence: Sentence, reply: Reply) -> bool:
    """Whether it needs no other sentence, and says nothing of an argument that the next call may not bear out."""
    text = sentence.text
    spoken_of = [set(map(stem, name_words(name))) - english.ID_WORDS for name in reply.arguments]
    return (
        bool(text.words)
        and text.words[0] not in english.BACK_REFERENCES
        and (english.SEVERAL | english.ADDITIONS - {"other"}).isdisjoint(text.words)
        and not proposes_a_write(sentence.marked)
        and not sentence.point.denial
        and (sentence.point.courtesy or not sentence.point.question)
        and not any(text.holds(text_of(kind)) for kind in reply.facts.kinds)
        and not any(len(name) > 1 and name <= text.stems for name in spoken_of)
    )


def _tells_the_deed(line: _Line, tool: str) -> bool:
    text = line.sentence.text
    return bool(TELLS_OF_A_DEED.search(text.raw)) or not text.stems.isdisjoint(map(stem, name_words(tool)))


def _plain(replies: Sequence[Reply]) -> _Line:
    """From the tool's name, for an agent that has no usual words. Many a write only asks for its deed."""
    tool = replies[0].tool
    ids = [
        name
        for name in replies[0].arguments
        if name_words(name)[-1:] == ["id"] and name_words(name)[0] in name_words(tool)
    ]
    told = [
        name
        for name in ids
        if 2 * sum(one.facts.texts.get(access(SENT, [name]), "\0") in one.plain for one in replies) >= len(replies)
    ]
    deed, expressions = escape(deed_phrase(tool)), tuple(access(SENT, [name]) for name in told[:1])
    if expressions:
        noun = name_words(told[0])[0]
        deed = re.sub(
            rf"the {noun}\b( \w+)?",
            lambda found: (f"the{found[1]} for " if found[1] else "") + f"{noun} ${{{expressions[0]}}}",
            deed,
            count=1,
        )
    template = f"Your request to {deed} has been successfully processed."
    return _Line(Sentence(template, (), ""), Claim(template, tuple(split(template)[1::2]), {}, 1), 0, opens=True)


def _repeats(line: _Line, other: _Line, allowed: dict[_Line, int]) -> bool:
    """Whether two sentences could be said together, and would then say the same."""
    if not allowed[line] & allowed.get(other, -1):
        return False
    same_data = bool(line.claim.expressions) and set(line.claim.expressions) <= set(other.claim.expressions)
    sums = all(any(one.startswith("money(") for one in it.claim.expressions) for it in (line, other))
    return same_data or sums or line.sentence.point.overlap(other.sentence.point) >= ALIKE


def _steps(lines: Sequence[_Line], always: Sequence[_Line], replies: Sequence[Reply]) -> tuple[Step, ...]:
    steps: list[Step] = []
    for line in lines:
        say = Say(line.claim.template[:1].upper() + line.claim.template[1:])
        if line.claim.limits and line not in always:
            steps.append(Decision(condition_of(line.claim.limits), (say,)))
        elif steps and isinstance(steps[-1], Say):
            steps[-1] = Say(f"{steps[-1].text} {say.text}")
        else:
            steps.append(say)
    variables = {name: value for one in replies for name, value in one.facts.variables.items()}
    used = {name: f"${{{value}}}" for name, value in variables.items() if re.search(rf"\b{name}\b", repr(steps))}
    return (*([SetVar(used)] if used else []), *steps)


def _checks(replies: Sequence[Reply]) -> list[str]:
    """What shows that a write went as usual: its status, or the very values that were sent. Empty if nothing does."""
    return brief_signs(RESULT, SENT, [one.about for one in replies])


def with_names(
    steps: Sequence[Step], result: str, arguments: JsonObject, chosen: Mapping[str, str]
) -> tuple[Step, ...]:
    """The steps as part of a job, which has the result in a variable and a template for each argument.

    `chosen` gives, for each list that the customer chose, the field of the record that it was chosen from. A report
    that picks the same records out of the result takes that list instead.
    """
    aliases = {
        name: var
        for one in steps
        if isinstance(one, SetVar)
        for name, template in one.values.items()
        for argument, given in arguments.items()
        for var, field in chosen.items()
        if template.startswith(f"${{{access(RESULT, [field])}.filter(")
        and f" in {access(SENT, [argument])})" in template
        and str(given).startswith(f"${{{var}.map(")
    }

    def expression(name: str) -> str:
        parts = split(arguments[name]) if isinstance(arguments[name], str) else ()
        if len(parts) == 3 and not parts[0] and not parts[2]:
            return f"({parts[1]})" if " ? " in parts[1] else parts[1]
        return (
            " + ".join(part if at % 2 else json.dumps(part) for at, part in enumerate(parts) if part)
            if parts
            else json.dumps(arguments[name])
        )

    def renamed(text: str) -> str:
        for name in sorted(arguments, key=len, reverse=True):
            text = text.replace(access(SENT, [name]), expression(name))
        for name, var in aliases.items():
            text = re.sub(rf"\b{name}\b", var, text)
        return text.replace(RESULT, result)

    def each(some: Sequence[Step]) -> Iterator[Step]:
        for one in some:
            match one:
                case Say():
                    yield Say(renamed(one.text))
                case Verify():
                    yield Verify(renamed(one.condition))
                case SetVar():
                    values = {name: renamed(template) for name, template in one.values.items() if name not in aliases}
                    yield from [SetVar(values)] if values else []
                case Decision() if any(
                    re.fullmatch(rf"..size\({name}\) == size\([\w.]+\).", one.condition) for name in aliases
                ):
                    yield from each(one.if_true)
                case Decision():
                    yield Decision(renamed(one.condition), tuple(each(one.if_true)), tuple(each(one.if_false)))
                case _:
                    yield one

    return tuple(each(steps))
