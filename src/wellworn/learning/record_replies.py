"""Routines that answer from the records at hand: a field of the one being spoken of, or the next one of a list."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from wellworn.deciding.named_records import named_records, record_in_focus, records_in
from wellworn.language import english
from wellworn.language.words import name_words, stem, text_of
from wellworn.learning.claims import Claims
from wellworn.learning.drafts import Draft, access, identifier, plural, spaced
from wellworn.learning.episodes import FEWEST_GROUPS, Moment, count_groups
from wellworn.learning.facts import Facts
from wellworn.learning.replies import with_articles
from wellworn.learning.slots import thing_of
from wellworn.learning.templates import best_templates
from wellworn.learning.vocabulary import Vocabulary
from wellworn.learning.wording import Reply
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import spelled
from wellworn.routines.guards import Guarded
from wellworn.routines.model import USER, Decision, Input, Routine, Say, SetVar, Step, When
from wellworn.routines.templates import escape

_MOST_MOMENTS = 400
_TELLING = 0.75
"""The share of the messages with a word that a field must have answered, for the word to ask for that field."""
_LONGEST_ANSWER = 300
_FIGURE = re.compile(r"(?<![\w.-])\d+(?:\.\d+)?(?![\w-]|\.\d)")
_NEXT = "offer"


@dataclass(frozen=True)
class _Subject:
    """The records of one tool, and the field by which the agent names them."""

    tool: str
    key: str

    @property
    def noun(self) -> str:
        return identifier(thing_of(self.tool)).removesuffix("s")

    def input(self, kind: str) -> Input:
        return Input("list" if kind == "list" else "object", source="named", tools=(self.tool,), by=(self.key,))


def record_reply_drafts(moments: Sequence[Moment], vocabulary: Vocabulary, taken: Collection[str]) -> list[Draft]:
    """`moments` are all the agent's turns."""
    spoken = [one for one in moments if not one.turn.calls and one.turn.text.strip()]
    answers = [one for one in spoken if USER in one.situation.follows and len(one.turn.text) <= _LONGEST_ANSWER]
    drafts: list[Draft] = []
    for subject in _subjects(spoken):
        own = [one for one in answers if subject.tool in one.situation.succeeded][-_MOST_MOMENTS:]
        for learn in (_field_answers, _next_record):
            drafts += filter(None, [learn(subject, own, vocabulary, [*taken, *(one.name for one in drafts)])])
    return drafts


def _subjects(replies: Sequence[Moment]) -> Iterator[_Subject]:
    """A record goes by the field that tells it from the others, and that the agent says when it has fetched it."""
    said: dict[str, Counter[str]] = defaultdict(Counter)
    values: dict[tuple[str, str], list[str]] = defaultdict(list)
    for moment in replies:
        text = text_of(moment.turn.text)
        for exchange in (one for one in moment.situation.last_batch if not one.write and not one.failed):
            records, tool = records_in(exchange.value), exchange.call.name
            for key, value in records[0].items() if records else ():
                if isinstance(value, str) and [one.get(key) for one in records].count(value) == 1:
                    values[tool, key].append(value)
                    said[tool][key] += text.holds(text_of(value))
    for tool, counts in sorted(said.items()):
        key = max(sorted(counts), key=lambda key: counts[key] * len(set(values[tool, key])))
        if counts[key] >= FEWEST_GROUPS:
            yield _Subject(tool, key)


def _field_answers(
    subject: _Subject, moments: Sequence[Moment], vocabulary: Vocabulary, taken: Collection[str]
) -> Draft | None:
    root = f"inputs.{subject.noun}"
    replies: list[tuple[Reply, set[str]]] = []
    for moment in moments:
        record = record_in_focus(moment.situation, (subject.tool,), subject.key)
        if record and record == record_in_focus(moment.situation.then(moment.turn), (subject.tool,), subject.key):
            heard = moment.situation.requests[-1].text.raw + moment.situation.replies[-1].text.raw
            facts = _facts(root, {key: one for key, one in record.items() if spelled(one) not in heard}, moment)
            told = {key for key in record if key != subject.key and access(root, [key]) in facts.texts}
            replies.append((Reply(moment, facts), told))
    asking = _asking_words(replies, vocabulary)
    answered = [reply for reply, told in replies if told and told <= set(asking.values())]
    if count_groups(one.moment for one in answered) < FEWEST_GROUPS:
        return None
    claims = Claims(answered, vocabulary)
    steps = tuple(
        Decision(
            f"${{{json.dumps(key)} in inputs.asked}}", (Say(_sentence(access(root, [key]), key, answered, claims)),)
        )
        for key in dict.fromkeys(asking.values())
    )
    routine = Routine(
        identifier(["answer", "about", subject.noun], taken),
        steps,
        f"Answer a question about the {spaced(subject.noun)} that is being spoken of.",
        When(follows=(USER,), guarded=True),
        inputs={subject.noun: subject.input("object"), "asked": Input("list", source="message", choices=asking)},
    )
    return Draft(Guarded(routine), "reply", f"answer about {subject.tool}", [one.moment for one in answered])


def _facts(root: str, record: JsonObject, moment: Moment) -> Facts:
    """The fields that a reply states, each as it spells it: a rating of "4.50" may be said as 4.5."""
    facts, text = Facts(), moment.turn.text
    for key, value in record.items():
        if isinstance(value, str | int | float) and not isinstance(value, bool) and len(spelled(value)) > 1:
            if _FIGURE.fullmatch(spelled(value)):
                found = [one for one in _FIGURE.findall(text) if float(one) == float(value)]
            else:
                found = re.findall(rf"(?i)(?<!\w){re.escape(spelled(value))}(?!\w)", text)
            if found:
                facts.add(access(root, [key]), found[0], ())
    return facts


def _asking_words(replies: Sequence[tuple[Reply, set[str]]], vocabulary: Vocabulary) -> dict[str, Json]:
    """The words after which the agent nearly always told a field, each with that field."""
    uses: dict[str, list[tuple[Reply, set[str]]]] = defaultdict(list)
    spellings: dict[str, set[str]] = defaultdict(set)
    for reply, told in replies:
        message = reply.moment.situation.requests[-1].text
        for word in message.content - english.INQUIRIES - english.REQUEST_VERBS:
            uses[word].append((reply, told))
        for word in message.words:
            spellings[stem(word)].add(word)
    found: dict[str, Json] = {}
    for key, _ in Counter(key for _, told in replies for key in sorted(told)).most_common():
        left = [reply for reply, told in replies if key in told]
        own = set(map(stem, name_words(key)))
        for word in sorted(uses, key=lambda word: (word not in own, -len(uses[word]), word)):
            right = [reply for reply, told in uses[word] if key in told]
            # A word that only comes along with one that is already taken shows nothing by itself.
            enough = word in own or count_groups(one.moment for one in right if one in left) >= FEWEST_GROUPS - 1
            if enough and len(right) >= _TELLING * len(uses[word]) and vocabulary.is_shared(word):
                found = dict.fromkeys(sorted(spellings[word]), key) | found
                left = [one for one in left if one not in right]
    common = {key for key in found.values() if sum(key in told for _, told in replies) >= FEWEST_GROUPS}
    return {word: key for word, key in sorted(found.items(), key=lambda pair: pair[::-1]) if key in common}


def _sentence(expression: str, key: str, replies: Sequence[Reply], claims: Claims) -> str:
    """The agent's commonest way to tell this field and no other, if that names the field, or else a plain one."""
    own = set(map(stem, name_words(key)))
    found = Counter(
        claim.template
        for reply in replies
        for sentence in claims.sentences(reply)
        if (claim := claims.claim(sentence, reply))
        and claim.expressions == (expression,)
        and not own.isdisjoint(sentence.text.stems)
        and english.GENDERED.isdisjoint(sentence.text.words)
        and sentence.marked[0].isupper()
        and sentence.marked.endswith(".")
    )
    telling = [one for one in replies if expression in one.facts.texts]
    usual = [word for word in name_words(key) if 4 * sum(stem(word) in one.terms for one in telling) >= len(telling)]
    plain = f"The {escape(' '.join(usual) or spaced(key))} is ${{{expression}}}."
    return next((template for template, count in found.most_common(1) if count >= FEWEST_GROUPS), plain)


def _next_record(
    subject: _Subject, moments: Sequence[Moment], vocabulary: Vocabulary, taken: Collection[str]
) -> Draft | None:
    replies = []
    for moment in moments:
        named = [one for some in named_records(moment.situation, (subject.tool,), subject.key) for one in some]
        listed = moment.situation.succeeded[subject.tool][-1].value
        left = [one for one in records_in(listed) if one not in named] if named and isinstance(listed, list) else []
        if left and access(_NEXT, [subject.key]) in (facts := _facts(_NEXT, left[0], moment)).texts:
            for key, value in left[0].items():
                facts.texts.setdefault(access(_NEXT, [key]), spelled(value))
                facts.ties[access(_NEXT, [key])] = ()
            replies.append(Reply(moment, facts))
    if count_groups(one.moment for one in replies) < FEWEST_GROUPS:
        return None
    chosen = best_templates(replies, Claims(replies, vocabulary), most=1, exclusive=True)
    if not chosen or access(_NEXT, [subject.key]) not in chosen[0][0].expressions:
        return None
    pool = identifier([plural(subject.noun)])
    steps: tuple[Step, ...] = (
        SetVar({_NEXT: f"${{inputs.{pool}.filter(x, !(x in inputs.offered))[0]}}"}),
        Say(with_articles(chosen[0][0].text)),
    )
    routine = Routine(
        identifier(["offer", "another", subject.noun], taken),
        steps,
        f"Offer the next {spaced(subject.noun)} that {subject.tool} found, when the user wants another.",
        When(follows=(USER,), guarded=True),
        inputs={pool: Input("any", source="result", tools=(subject.tool,)), "offered": subject.input("list")},
    )
    return Draft(Guarded(routine), "reply", f"offer another of {subject.tool}", [one.moment for one in replies])
