"""What the agent says of one tool's writes, as sentences that are true of any one of them."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from wellworn.deciding.agreement import ALIKE, Point
from wellworn.language import english
from wellworn.language.words import name_words, stem, text_of
from wellworn.learning.accounts import Account
from wellworn.learning.claims import TELLS_OF_A_DEED, Claim, Claims, condition_of
from wellworn.learning.deeds import plain_deed
from wellworn.learning.facts import RESULT, SENT
from wellworn.learning.payments import payments_of
from wellworn.learning.templates import proposes_a_write
from wellworn.learning.vocabulary import Vocabulary
from wellworn.learning.wording import Sentence
from wellworn.routines.model import Decision, HandOver, Say, SetVar, Step

USUAL = 0.45
"""The share of users who must have been told a thing for it to be told to all."""
_FIXED = 0.8
_MOST_NOTES = 2


@dataclass(frozen=True)
class Line:
    sentence: Sentence
    claim: Claim
    source: Account

    @property
    def point(self) -> Point:
        return self.sentence.point

    @property
    def merit(self) -> tuple[float, str]:
        """Data is worth telling, and so are words for as long as many users heard them."""
        data = len(set(self.claim.expressions))
        return self.claim.support**0.5 * (1 + 0.4 * data + 0.2 * len(self.sentence.gist)), self.claim.template


class Reporting:
    def __init__(self, accounts: Sequence[Account], rivals: Collection[str], vocabulary: Vocabulary) -> None:
        """`rivals` are the other tools that write."""
        self.tool = accounts[0].tool
        self.accounts = accounts
        self._claims = claims = Claims(accounts, vocabulary)
        found = {
            claim.template: Line(sentence, claim, account)
            for account in accounts
            for sentence in claims.sentences(account)
            if _stands_alone(sentence, account) and (claim := claims.claim(sentence, account))
        }
        lines = sorted(filter(self._is_always_true, found.values()), key=lambda line: line.merit, reverse=True)
        self.courtesies = [line for line in lines if line.point.courtesy]
        lines = [line for line in lines if not (line.point.courtesy or line.point.question or line.point.denial)]
        self.deed = self._deed([line for line in lines if self._tells_the_deed(line, rivals)])
        self._payments = payments_of(accounts)
        self.notes = self._notes(lines)

    def _is_always_true(self, line: Line) -> bool:
        has_data = all(one.facts.texts.keys() >= set(line.claim.expressions) for one in self.accounts)
        return has_data and self._claims.within(line.claim.limits).bit_count() == len(self.accounts)

    def _tells_the_deed(self, line: Line, rivals: Collection[str]) -> bool:
        """Whether it is the first thing of substance in its reply, and is not about another call there."""
        if not TELLS_OF_A_DEED.search(line.sentence.marked):
            return False
        foreign = {stem(word) for rival in rivals for word in name_words(rival)} - set(map(stem, name_words(self.tool)))
        said = self._claims.sentences(line.source)
        first = next(one for one in said if one == line.sentence or not (one.point.courtesy or len(one.gist) < 2))
        return first.gist >= line.sentence.gist and (line.source.alone or line.sentence.gist.isdisjoint(foreign))

    def _deed(self, lines: Sequence[Line]) -> tuple[str, tuple[str, ...]] | None:
        """The agent's own sentence, if most users heard it and it tells as much as a plain one; or else that."""
        plain = plain_deed(self.accounts)
        for line in lines:
            if line.claim.support >= (_FIXED if plain else USUAL) and len(line.claim.expressions) >= len(
                plain[1] if plain else ()
            ):
                return line.claim.template, line.claim.expressions
        return plain

    def _notes(self, lines: Sequence[Line]) -> list[Line]:
        singles = {account.group for account in self.accounts if account.alone}
        everyone = {account.group for account in self.accounts}
        # "…to your usual account" speaks of an argument, and could be false of this call.
        arguments = [set(map(stem, name_words(name))) - english.ID_WORDS for name in self.accounts[0].arguments]
        notes: list[Line] = []
        for line in lines:
            text = line.sentence.text
            if (
                line.claim.support * len(everyone) >= USUAL * len(singles)
                and not line.claim.expressions
                and len(line.sentence.gist) > 2
                and not TELLS_OF_A_DEED.search(text.raw)
                and not any(len(name) > 1 and name <= text.stems for name in arguments)
                and not (self._payments and text.stems & set(map(stem, english.SUMS)))
                and all(line.point.likeness(note.point) < ALIKE for note in notes)
            ):
                notes.append(line)
        return notes[:_MOST_NOTES]

    def step(self) -> Step:
        """For one call in the loop."""
        assert self.deed is not None
        text, expressions = self.deed
        facts = next(one.facts for one in self.accounts if one.facts.texts.keys() >= set(expressions))
        ties = {
            tie: frozenset({facts.cases[tie]}) for one in expressions for tie in facts.ties[one] if tie in facts.cases
        }
        unknown = (HandOver("The history has no wording for this case."),)
        # A sum is never passed over in silence.
        paid: tuple[Step, ...] = tuple(
            Decision(_in_loop(f"${{{one.value} != 0}}"), unknown) for one in self._payments[:1]
        )
        for payment in self._payments:
            tests = [case.test for case in payment.cases if frozenset({case}) not in ties.values()]
            say = (Say(_in_loop(payment.text)),)
            paid = (Decision(_in_loop(f"${{{' && '.join(tests)}}}"), say, paid),) if tests else say
        steps = (Say(_in_loop(text)), *paid)
        if usual := condition_of(self._claims.constants() | ties):
            steps = (Decision(_in_loop(usual), steps, unknown),)
        variables = {name: value for one in self.accounts for name, value in one.facts.variables.items()}
        if used := [name for name in variables if re.search(rf"\b{name}\b", repr(steps))]:
            steps = (SetVar({name: _in_loop(f"${{{variables[name]}}}") for name in used}), *steps)
        return Decision(f"${{call.tool == {json.dumps(self.tool)}}}", steps)


def _stands_alone(sentence: Sentence, account: Account) -> bool:
    """Whether it needs no other sentence, and names no kind of thing that the next call may not have."""
    text = sentence.text
    return (
        bool(text.words)
        and text.words[0] not in english.BACK_REFERENCES
        and (english.SEVERAL | english.ADDITIONS).isdisjoint(text.words)
        and not proposes_a_write(sentence.marked)
        and not any(text.holds(text_of(kind)) for kind in account.kinds)
    )


def _in_loop(text: str) -> str:
    return text.replace(RESULT, "call.result").replace(SENT, "call.sent")
