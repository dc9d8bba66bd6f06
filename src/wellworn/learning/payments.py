"""The sum of money that a write moves: which value it is, which way it goes, and to what."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wellworn.language import english
from wellworn.language.words import text_of
from wellworn.learning.accounts import Account
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.facts import SENT, Case

_AMOUNT = re.compile(r'money\(-?(.*), "(.)"\)')
_NOUN = rf"(?:\w+ (?=difference))?(?:{'|'.join(sorted(english.SUMS))})"
_NAMED = re.compile(rf"\b({_NOUN})\b[^.$\u00a3\u20ac]{{0,40}}([$\u00a3\u20ac])(\d[\d,]*(?:\.\d+)?)", re.IGNORECASE)
_MOSTLY = 0.85
_OFTEN = 0.15


@dataclass(frozen=True)
class Payment:
    """What is said in one case, such as that of a difference below zero."""

    value: str
    cases: tuple[Case, ...]
    text: str


@dataclass(frozen=True)
class _Mention:
    account: Account
    noun: str
    back: bool
    """Whether the money goes to the user."""


def payments_of(accounts: Sequence[Account]) -> list[Payment]:
    """Sentences for the one value that the agent gives as the sum, in its reports or in its read-backs."""
    seen: dict[tuple[str, tuple[Case, ...]], list[Account]] = defaultdict(list)
    mentions: dict[tuple[str, tuple[Case, ...]], list[_Mention]] = defaultdict(list)
    others: Counter[tuple[str, tuple[Case, ...]]] = Counter()
    for account in accounts:
        named = list(_sums_named(account))
        for expression, text in account.facts.texts.items():
            if _AMOUNT.fullmatch(expression):
                known = account.facts.cases
                key = expression, tuple(known[tie] for tie in account.facts.ties[expression] if tie in known)
                seen[key].append(account)
                mentions[key] += [mention for amount, mention in named if amount == text][:1]
                others[key] += account.alone and bool(named) and all(amount != text for amount, _ in named)
    by_value: dict[str, list[tuple[str, tuple[Case, ...]]]] = defaultdict(list)
    for key, found in mentions.items():
        backs = sum(mention.back for mention in found)
        one_way = max(backs, len(found) - backs) >= _MOSTLY * len(found)
        if found and one_way and len(found) >= _OFTEN * len(seen[key]) and others[key] <= 0.3 * len(found):
            by_value[key[0].replace("money(-", "money(")].append(key)

    def users(value: str) -> int:
        return len({mention.account.group for key in by_value[value] for mention in mentions[key]})

    best = min(by_value, key=lambda value: (-users(value), len(value), value), default=None)
    if best is None or users(best) < FEWEST_GROUPS:
        return []
    every = [mention for key in by_value[best] for mention in mentions[key]]
    nouns = Counter(noun for _, noun in {(one.account.group, one.noun) for one in every})
    noun = next((one for one in sorted(nouns, key=lambda one: (-nouns[one], one)) if one.endswith("difference")), "")
    noun = (
        " ".join(word for word in noun.split() if word not in english.FUNCTION_WORDS)
        if nouns[noun] >= FEWEST_GROUPS
        else ""
    )
    target = _target(best, accounts)
    return [
        Payment(
            _AMOUNT.sub(r"\1", expression),
            cases,
            _sentence(expression, noun, target, back=2 * sum(one.back for one in found) > len(found)),
        )
        for expression, cases in sorted(by_value[best], key=repr)
        for found in [mentions[expression, cases]]
    ]


def _sums_named(account: Account) -> Iterator[tuple[str, _Mention]]:
    situation = account.moment.situation
    for text in (text_of(account.moment.turn.text), *([situation.read_back.text] if situation.read_back else [])):
        for sentence in text.sentences:
            back, out = (not ways.isdisjoint(sentence.words) for ways in (english.PAID_BACK, english.PAID))
            for noun, symbol, figure in _NAMED.findall(sentence.raw) if back != out else ():
                yield f"{symbol}{float(figure.replace(',', '')):,.2f}", _Mention(account, noun.lower(), back)


def _target(value: str, accounts: Sequence[Account]) -> str:
    """The expression for what the sum goes to or comes from, if the agent tells users that."""
    beside = re.match(r"money\((last\(.*?\))", value)
    users: dict[str, set[str]] = defaultdict(set)
    for account in accounts:
        for expression, text in account.facts.texts.items():
            near = expression.startswith((f"kind({SENT}", *([f"kind({beside[1]}"] if beside else [])))
            said = (account.moment.turn.text, *(one.text.raw for one in account.moment.situation.replies[-1:]))
            if near and any(text_of(one).holds(text_of(text)) for one in said):
                users[expression].add(account.group)
    best = min(users, key=lambda one: (-len(users[one]), len(one), one), default="")
    return best if len(users[best]) >= FEWEST_GROUPS else ""


def _sentence(amount: str, noun: str, target: str, *, back: bool) -> str:
    to = f" to your ${{{target}}}" if target else ""
    if back:
        return f"A refund of ${{{amount}}}{f' for the {noun}' if noun else ''} will be issued{to}."
    if noun:
        return f"The {noun} of ${{{amount}}} will be charged{to}."
    return f"A charge of ${{{amount}}} will be applied{to}."
