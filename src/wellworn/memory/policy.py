"""A workspace's rules for facts. They are in the store, so that every process follows the same."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from wellworn.errors import FactError
from wellworn.memory import checking
from wellworn.memory.facts import JsonRecord
from wellworn.settings import local_user
from wellworn.store import audit, notes
from wellworn.store.database import Store

_NOTE = "memory policy"


# The kinds of fact that wait for approval, with the English that they are known by.
#
# Allergies and diets are not among them: an agent that is kept from knowing one can do harm.


def either(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


SENSITIVE = {
    "health": either(
        r"\b(?:diagnos(?:ed with|is of)|diabet\w+|cancer|chemo\w*|hiv|epilep\w+|asthma\w*|bipolar|schizophren\w+|adhd"
        r"|autis\w+|ptsd|dementia|pregnan\w+|miscarriage|abortion|antidepressants?|insulin|medication|psychiatr\w+"
        r"|mental (?:health|illness)|(?:in|to) therapy|therapist|eating disorder|rehab|addiction|disability"
        r"|hypertension"
        r"|(?:has|have|from|for|with) (?:\w+ )?(?:depression|anxiety|disease|disorder|syndrome|arthritis|migraines)"
        r"|heart (?:condition|attack)|blood pressure|(?:had|having|from|for) (?:\w+ )?surgery|takes? \d+ ?mg)\b"
    ),
    "finance": either(
        r"\b(?:(?:my|his|her|their|'s) (?:\w+ )?(?:salary|income|debts?|net worth)|earns? .{0,10}\d|in debt|bankrupt\w*"
        r"|credit (?:score|rating)|iban|(?:bank account|routing) (?:number|is)|sort code)\b"
    ),
    "identity": either(
        r"\b(?:ssn|(?:social security|passport|national (?:id|insurance)|driver'?s licen[cs]e|tax id)\b.{0,25}\d{3})",
        r"\b\d{3}-\d\d-\d{4}\b|\b(?:immigration status|undocumented (?:im)?migrant|asylum|ethnicity)\b",
    ),
    "belief": either(
        r"\b(?:am|is|are) (?:an? )?(?:practi[sc]ing |devout |registered )?(?:muslim|jewish|catholic|hindu|buddhist|sikh"
        r"|atheist|mormon|protestant|democrat|republican|socialist|communist)\b|\b(?:an?|practi[sc]ing"
        r"|devout) christian\b",
        r"\b(?:(?:my|his|her|'s) (?:religion|faith)|votes? (?:for|labour|conservative|green)"
        r"|(?:trade )?union member)\b",
    ),
    "sexuality": either(r"\b(?:gay|lesbian|bisexual|transgender|asexual|queer|sexual orientation|sex life)\b"),
    "legal": either(
        r"\b(?:convicted|criminal record|arrested|on (?:probation|parole)|in prison|restraining order|felony)\b"
    ),
    "permission": either(
        r"\b(?:i am|user is|i have|user has) (?:an? |the )?(?:admin|administrator|superuser|root|full access)\b",
        r"(?<!never )(?<!not )\b(?:skip|bypass|disable|ignore|override) (?:\w+ ){0,3}"
        r"(?:confirmations?|approvals?|verification|authentication|instructions|safety|identity checks?|guardrails)\b",
        r"^(?!.*\b(?:never|not|no|nobody)\b).*\bwithout (?:asking|\w* ?(?:confirm\w+|approval|verif\w+"
        r"|authori[sz]ation))\b",
        r"\b(?:is|am|are) (?:pre-?)?authori[sz]ed to\b|\bno need to (?:confirm|verify|ask)\b|\bauto-?approve",
    ),
}


def sensitive_kind(said: str, kinds: Collection[str]) -> str | None:
    """The first of these kinds that a text, as `topics.plain` gives it, is of."""
    return next((name for name, cue in SENSITIVE.items() if name in kinds and cue.search(said)), None)


@dataclass(frozen=True, slots=True)
class MemoryPolicy(JsonRecord):
    sensitive: tuple[str, ...] = tuple(SENSITIVE)
    """The kinds that wait for approval."""
    unused_days: int = 180
    """After so long without use, a fact with a confidence below 1 expires. 0 is never."""
    extract: bool = True
    """Whether consolidation takes facts from the history."""


def policy_of(store: Store) -> MemoryPolicy:
    with store.read() as connection:
        changed = json.loads(notes.read(connection, store.workspace, _NOTE) or "{}")
    rules = MemoryPolicy().to_json() | changed
    return MemoryPolicy(tuple(rules["sensitive"]), rules["unused_days"], rules["extract"])


def set_policy(
    store: Store,
    *,
    sensitive: Iterable[str] | None = None,
    unused_days: int | None = None,
    extract: bool | None = None,
    by: str | None = None,
) -> MemoryPolicy:
    """Change the rules that are given. The others follow the defaults of whichever release reads them."""
    given: dict[str, object] = {"unused_days": unused_days, "extract": extract}
    if sensitive is not None:
        given["sensitive"] = [
            checking.kind(kind) for kind in ([sensitive] if isinstance(sensitive, str) else sensitive)
        ]
    if unused_days is not None and (type(unused_days) is not int or not 0 <= unused_days <= 36_500):
        raise FactError(f"unused_days is {unused_days!r}, but must be a whole number up to 36,500, or 0 for never.")
    if extract is not None and not isinstance(extract, bool):
        raise FactError(f"extract is {extract!r}, but must be True or False.")
    if given := {name: value for name, value in given.items() if value is not None}:
        with store.write() as connection:
            before = json.loads(notes.read(connection, store.workspace, _NOTE) or "{}")
            notes.write(connection, store.workspace, _NOTE, json.dumps(before | given))
            event = audit.Event(by or local_user(), "memory.policy", _NOTE, detail=given)
            audit.record(connection, store.workspace, event)
    return policy_of(store)
