"""Saying that a write was made, where no sentence of the agent's own is true of every call.

The tool's name gives the deed. The agent's replies give its spelling, and show which ids and names are worth telling.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from wellworn.language import english
from wellworn.language.words import name_words, stem, words
from wellworn.learning.accounts import Account
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.facts import RESULT, SENT

_ID = re.compile(rf"(?:{re.escape(SENT)}|{re.escape(RESULT)})\.(\w+)")
_NAMES = re.compile(r"listing\((\w+)\.map\(")


def verbs_of(tool: str) -> list[str]:
    """The words of a tool's name that may be its deed, the likeliest first."""
    found = name_words(tool)
    certain = [word for word in found if word in english.WRITE_VERBS]
    return certain or list(dict.fromkeys([*(word for word in found[1:] if word in english.DEEDS), *found[:1]]))


def plain_deed(accounts: Sequence[Account]) -> tuple[str, tuple[str, ...]] | None:
    """The sentence and its expressions, or None for a tool whose name is not a verb with its object."""
    name = name_words(accounts[0].tool)
    if len(name) < 2 or name[0] not in english.DEEDS or not english.FUNCTION_WORDS.isdisjoint(name):
        return None
    verb = name[0]
    nouns = [word for word in name[1:-1] if not word.endswith(("ed", "ing"))] + name[-1:]

    def is_id(expression: str) -> bool:
        key = name_words(found[1]) if (found := _ID.fullmatch(expression)) else []
        return len(key) == 2 and key[0] == nouns[0] and key[1] in english.ID_WORDS

    record = _most_told(accounts, is_id)
    names = _most_told(accounts, lambda one: _NAMES.match(one) is not None, digits=False)
    thing = f"your {' '.join(nouns)}"
    if record:
        part = f"the ${{{names}}} in " if names else f"the {' '.join(nouns[1:])} for " if nouns[1:] else ""
        thing = f"{part}your {nouns[0]} ${{{record}}}"
    expressions = tuple(one for one in (record, names) if one and one in thing)
    if done := _participle(verb, accounts):
        return f"I have successfully {done} {thing}.", expressions
    return f"Your request to {verb} {thing} has been successfully processed.", expressions


def _most_told(accounts: Sequence[Account], wanted: Callable[[str], bool], *, digits: bool = True) -> str | None:
    users: dict[str, set[str]] = defaultdict(set)
    for account in accounts:
        said = account.moment.turn.text.lower()
        for expression, text in account.facts.texts.items():
            if wanted(expression) and text.lower() in said and (digits or not any(map(str.isdigit, text))):
                users[expression].add(account.group)
    best = min(users, key=lambda one: (-len(users[one]), not one.startswith(SENT), one), default=None)
    return best if best and len(users[best]) >= FEWEST_GROUPS - 1 else None


def _participle(verb: str, accounts: Sequence[Account]) -> str | None:
    """The verb as most users heard it of a thing that is done. Many a write only asks for its deed."""
    if any(
        stem(word) == "request" for one in accounts for case in one.facts.cases.values() for word in words(case.wording)
    ):
        return None
    users: dict[str, set[str]] = defaultdict(set)
    for account in accounts:
        for word in re.findall(r"\b(?:been|successfully|have|'ve) (?=([a-z]+ed)\b)", account.moment.turn.text):
            if stem(word) == stem(verb):
                users[word].add(account.group)
    everyone = {account.group for account in accounts}
    enough = 2 * len(set[str]().union(*users.values())) >= len(everyone)
    return min(users, key=lambda word: (-len(users[word]), word)) if users and enough else None
