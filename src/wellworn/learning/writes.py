"""Routines that write after a plain yes to the agent's own read-back.

They have no statistical guard. Each argument must be settled by a rule that was never wrong in the history.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from wellworn.deciding.inputs import find_inputs
from wellworn.language import english
from wellworn.language.consent import terms_of
from wellworn.language.words import name_words, stem
from wellworn.learning.deeds import verbs_of
from wellworn.learning.drafts import Draft, access, identifier, spaced
from wellworn.learning.episodes import FEWEST_GROUPS, Moment, count_groups
from wellworn.learning.order import always_after
from wellworn.learning.origins import Origin, Use
from wellworn.learning.write_rules import Rule, settle
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.guards import Guarded
from wellworn.routines.model import CONSENT, CallTool, Confirm, Input, Routine, When
from wellworn.routines.templates import escape

_MOST_USES = 80
_USUALLY = 0.7


def is_confirmed(use: Use) -> bool:
    """Whether a write can teach: it went well, and stood alone after a plain yes."""
    moment = use.moment
    went_well = not use.exchange.failed and not moment.episode.failed
    return went_well and CONSENT in moment.situation.follows and len(moment.turn.calls) == 1


def write_drafts(uses: Sequence[Use], taken: Sequence[str]) -> tuple[list[Draft], dict[str, str]]:
    """The routines, and for each tool that has none for that reason, the argument that no rule settles."""
    by_tool: dict[str, list[Use]] = defaultdict(list)
    for use in filter(is_confirmed, uses):
        by_tool[use.tool].append(use)
    drafts: list[Draft] = []
    unsettled = {}
    for tool, found in sorted(by_tool.items()):
        names = Counter(tuple(sorted(use.origins)) for use in found).most_common(1)[0][0]
        found = [use for use in found if tuple(sorted(use.origins)) == names][-_MOST_USES:]
        if count_groups(use.moment for use in found) < FEWEST_GROUPS:
            continue
        rules = settle(names, found)
        if isinstance(rules, str):
            unsettled[tool] = rules
        elif draft := _draft(tool, rules, found, uses, [*taken, *(one.name for one in drafts)]):
            drafts.append(draft)
    return drafts, unsettled


def _draft(
    tool: str, rules: dict[str, Rule], uses: Sequence[Use], all_writes: Sequence[Use], taken: Sequence[str]
) -> Draft | None:
    moments = [use.moment for use in uses]
    must, must_not = _telling_words(tool, moments, all_writes)
    if not must:
        return None
    inputs = {key: wanted for rule in rules.values() for key, wanted in rule.inputs.items()}
    details = ", ".join(f"{escape(spaced(name))} {rule.template}" for name, rule in rules.items() if rule.read_back)
    arguments: JsonObject = {name: rules[name].template for name in sorted(rules)}
    steps = (
        Confirm(f"Shall I go ahead? {escape(spaced(tool).capitalize())}{f': {details}' if details else ''}."),
        CallTool(tool, arguments),
    )
    implied = {one for wanted in inputs.values() for one in wanted.tools}
    when = When(
        follows=(CONSENT,),
        read_back=must,
        not_read_back=must_not,
        read_back_only=_usual_terms(must, moments),
        after=always_after(moments, implied),
    )
    description = f"Call {tool} once the user has said a plain yes to the agent's read-back of its arguments."
    tests = _state(inputs, uses)
    for name, origin in _own_lists(uses).items():
        if not _is_expression(rules[name].template):
            return None
        own = identifier(["own", name.removesuffix("s") + "s"], inputs)
        inputs[own] = Input("list", source="results", tools=(origin.tool,), path=".".join(origin.path))
        tests.append(f"{rules[name].template[2:-1]} in inputs.{own}")
    when = replace(when, condition=f"${{{' && '.join(tests)}}}" if tests else "")
    routine = Routine(identifier([tool, "on", "yes"], taken), steps, description, when, {tool: "write"}, inputs)
    return Draft(Guarded(routine), "write", tool, moments)


def _own_lists(uses: Sequence[Use]) -> dict[str, Origin]:
    """The ids that mostly stood in a list of the user's own. The model may have fetched another person's record."""
    counts = Counter(
        (name, origin)
        for use in uses
        for name, origins in use.origins.items()
        for origin in sorted(origins)
        if origin.source == "result" and origin.path[-1:] == ("*",) and isinstance(use.value(name), str)
    )
    return {name: origin for (name, origin), count in reversed(counts.most_common()) if 2 * count >= len(uses)}


def _is_expression(template: Json) -> bool:
    return isinstance(template, str) and re.fullmatch(r"\$\{[^{}]*\}", template) is not None


def _telling_words(
    tool: str, moments: Sequence[Moment], all_writes: Sequence[Use]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Words that show a read-back to be about this tool, and words that show it to be about another as well."""
    texts = [moment.situation.read_back.text for moment in moments if moment.situation.read_back]
    rivals = {use.tool for use in all_writes} - {tool}

    def share(word: str) -> float:
        return sum(stem(word) in text.stems for text in texts) / len(texts)

    # The agent may have its own word for the deed, one that its other replies seldom have.
    others = [one.text for moment in moments for one in moment.situation.replies[:-1]]
    spoken = sorted({word for text in texts for word in text.words if word in english.DEEDS} - english.CONSENT_CUES)
    spoken = [word for word in spoken if 2 * sum(stem(word) in one.stems for one in others) <= len(others)]
    deed = next((word for word in (*verbs_of(tool), *spoken) if share(word) >= _USUALLY), None)
    if deed is None:
        return (), ()
    own = [word for word in name_words(tool) if word not in english.FUNCTION_WORDS]
    foreign = {word for rival in rivals for word in name_words(rival)} - english.FUNCTION_WORDS - {deed, *own}
    rival_deeds = {verb for rival in rivals for verb in verbs_of(rival)}
    must = dict.fromkeys([deed, *(word for word in own if share(word) >= _USUALLY)])
    return tuple(must), tuple(sorted(word for word in foreign if word in rival_deeds or share(word) <= 0.1))


def _usual_terms(must: Sequence[str], moments: Sequence[Moment]) -> tuple[str, ...]:
    """The words in which several users were asked, other than those that came from their own records."""
    users: dict[str, set[str]] = defaultdict(set)
    spellings: dict[str, str] = {}
    for moment in moments:
        assert moment.situation.read_back is not None
        for root, word in terms_of(moment.situation.read_back.text).items():
            if root not in moment.situation.returned:
                users[root].add(moment.episode.group)
                spellings.setdefault(root, word)
    return tuple(sorted(spellings[root] for root in users if len(users[root]) >= FEWEST_GROUPS)) or (must[0],)


def _state(inputs: dict[str, Input], uses: Sequence[Use]) -> list[str]:
    """What was true of the chosen record every time, though other records of its kind differ: its status, say."""
    found = [one.values for use in uses if (one := find_inputs(inputs, {}, use.moment.situation, {}))]
    tests = []
    for name, wanted in inputs.items():
        pool = wanted.among.removeprefix("${inputs.").removesuffix("}")
        if wanted.type != "object" or pool not in inputs or not found:
            continue
        for key, value in found[0][name].items():
            plain = isinstance(value, bool) or (
                isinstance(value, str) and value.replace(" ", "").replace("_", "").isalpha()
            )
            constant = plain and all(values[name].get(key) == value for values in found)
            if constant and any(other.get(key) != value for values in found for other in values[pool]):
                tests.append(f"{access(f'inputs.{name}', [key])} == {json.dumps(value)}")
    return tests
