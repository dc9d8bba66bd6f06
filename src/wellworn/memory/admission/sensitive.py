"""The kinds of fact that wait for approval, with the English that they are known by.

Allergies and diets are not among them: an agent that is kept from knowing one can do harm.
"""

import re
from collections.abc import Collection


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
