"""A skill drafted from the calls that a job took, where they vary too much for a routine.

A draft is made of the tools' names and schemas and of what many users' conversations share. It quotes no user, and
holds no counts, so that it stays the same as the history grows.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from wellworn.deciding.situation import Situation
from wellworn.language import english
from wellworn.language.words import name_words, split_sentences, stem
from wellworn.learning.chores.dialogues import was_asked
from wellworn.learning.drafts import listed
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.origins import Origin, PastCall
from wellworn.learning.vocabulary import Vocabulary
from wellworn.messages.model import Json, JsonObject, Tool
from wellworn.messages.results import index
from wellworn.skills.folders import LONGEST_DESCRIPTION, LONGEST_NAME, Manifest

FEWEST_CALLS = 2 * FEWEST_GROUPS

_MOSTLY = 0.6
_ALMOST_ALWAYS = 0.95
_FORMS = {
    r"\d{4}-\d\d-\d\d": "YYYY-MM-DD",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d": "YYYY-MM-DD hh:mm:ss",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d": "YYYY-MM-DDThh:mm:ss",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ": "YYYY-MM-DDThh:mm:ssZ",
}
_Trait = TypeVar("_Trait", bound=Hashable)


def skill_name(tool: str) -> str:
    return "-".join(name_words(tool))[:LONGEST_NAME].rstrip("-")


def draft(
    tool: Tool, uses: Sequence[PastCall], vocabulary: Vocabulary, everyday: Mapping[str, float]
) -> Manifest | None:
    """None if too few of the calls went well. A conversation that failed shows only what goes wrong.

    `everyday` gives, for each word, the share of all conversations in which the user says it.
    """
    good = [use for use in uses if not use.exchange.failed and not use.moment.episode.failed]
    if len(good) < FEWEST_CALLS or len({use.group for use in good}) < FEWEST_GROUPS or not skill_name(tool.name):
        return None
    title = " ".join(name_words(tool.name))
    purpose = _line(next(iter(split_sentences(tool.description.strip())), ""))[:600].rstrip(".")
    description = f"{purpose or title.capitalize()}. Use when a request needs the tool {_line(tool.name)}."
    if cues := _cues(good, vocabulary, everyday):
        description += f" Such requests often say: {', '.join(cues)}."
    parts = {
        "Steps": [f"{number}. {step}" for number, step in enumerate(_steps(tool, good), 1)],
        "Arguments": list(_arguments(tool, good)),
        "What goes wrong": list(_pitfalls(uses, vocabulary)),
    }
    sections = [f"## {heading}\n\n" + "\n".join(lines) for heading, lines in parts.items() if lines]
    opening = "This is how the job went in past conversations. Where your instructions differ, follow them."
    instructions = "\n\n".join([f"# {title.capitalize()}", opening, *sections])
    return Manifest(skill_name(tool.name), description[:LONGEST_DESCRIPTION], instructions)


def _common(
    uses: Sequence[PastCall], traits: Callable[[PastCall], Iterable[_Trait]], share: float
) -> dict[_Trait, float]:
    """The traits of at least that share of the calls and of several users, each with its share."""
    counts: Counter[_Trait] = Counter()
    groups: dict[_Trait, set[str]] = defaultdict(set)
    for use in uses:
        for trait in dict.fromkeys(traits(use)):
            counts[trait] += 1
            groups[trait].add(use.group)
    shares = {trait: count / len(uses) for trait, count in counts.most_common() if len(groups[trait]) >= FEWEST_GROUPS}
    return {trait: found for trait, found in shares.items() if found >= share}


def _cues(uses: Sequence[PastCall], vocabulary: Vocabulary, everyday: Mapping[str, float]) -> list[str]:
    """The words that set this job's requests apart, by which a model knows when to take the skill up."""
    said = _common(uses, lambda use: sorted(said_in(use.moment.situation)), 0.4)
    cues = [word for word, share in said.items() if share >= 2 * everyday.get(word, 0) and len(word) > 2]
    shared = [word for word in cues if vocabulary.is_shared(stem(word)) and not vocabulary.is_personal(word)]
    return sorted([word for word in shared if word not in english.FUNCTION_WORDS][:6])


def said_in(situation: Situation) -> set[str]:
    return {word for request in situation.requests for word in request.text.words}


def _steps(tool: Tool, uses: Sequence[PastCall]) -> Iterator[str]:
    before = _common(uses, lambda use: (name for name in use.moment.situation.succeeded if name != tool.name), _MOSTLY)
    for name in sorted(before, key=lambda name: (_place(name, uses), name)):
        yield f"{'Call' if before[name] >= _ALMOST_ALWAYS else 'Usually, call'} {_code(name)}, unless that is done."
    writes = [use for use in uses if use.moment.episode.is_write(use.exchange.call)]
    if 2 * len(writes) > len(uses) and _common(
        writes, lambda use: [1] if was_asked(use.moment.situation) else [], _MOSTLY
    ):
        yield "Tell the user exactly what will change, and wait for a yes."
    repeated = _common(uses, lambda use: [1] if len(_calls(use, tool.name)) > 1 else [], _MOSTLY)
    notes = (" It changes something." if writes else "") + (" A request often takes several calls." if repeated else "")
    yield f"Call {_code(tool.name)}.{notes}"
    following = sorted(_common(uses, _following, 0.15), reverse=True)
    if ways := [f"call {_code(name)}" if name else "tell the user what came of it" for name in following]:
        yield f"Then{', as the request needs,' if ways[1:] else ' usually'} {listed(ways, 'or')}."


def _place(tool: str, uses: Sequence[PastCall]) -> float:
    places = [found[0].at for use in uses if (found := use.moment.situation.succeeded.get(tool))]
    return sum(places) / len(places)


def _calls(use: PastCall, tool: str) -> list[str]:
    return [one.identity for one in use.moment.episode.whole.succeeded.get(tool, [])]


def _following(use: PastCall) -> list[str]:
    """The next other tool, or nothing for a reply."""
    for moment in use.moment.episode.moments:
        if len(moment.situation.messages) > use.exchange.at:
            if not moment.turn.calls:
                return [""]
            if others := [call.name for call in moment.turn.calls if call.name != use.tool]:
                return others[:1]
    return []


def _arguments(tool: Tool, uses: Sequence[PastCall]) -> Iterator[str]:
    properties = tool.parameters.get("properties")
    for name, share in sorted(_common(uses, lambda use: use.origins, 0.1).items()):
        given = [use for use in uses if name in use.origins]
        schema = properties.get(name) if isinstance(properties, dict) else None
        advice = _advice(name, given, schema if isinstance(schema, dict) else {})
        yield f"- {_code(name)}{'' if share >= _ALMOST_ALWAYS else ' (not always given)'}: {' '.join(advice)}"


def _advice(name: str, uses: Sequence[PastCall], schema: JsonObject) -> Iterator[str]:
    origins = _common(uses, lambda use: sorted(one for one in use.origins[name] if one.source != "constant"), 0.3)
    if ranked := sorted(origins, key=lambda one: (-round(origins[one], 1), one.source != "result", one)):
        verb = "Take it" if origins[ranked[0]] >= _ALMOST_ALWAYS else "Often it comes"
        yield f"{verb} from {_source(ranked[0])}."
    else:
        yield "Work it out from the request and the results so far."
    for form in _common(uses, lambda use: _form(use.value(name)), _ALMOST_ALWAYS):
        yield f"Write it as {_code(form)}."
    # A value is named only if the tool's own schema offers it, or it is no text or figure.
    allowed = [True, False, *schema["enum"]] if isinstance(schema.get("enum"), list) else [True, False]
    values = [one for one in allowed if isinstance(one, str | bool)]
    for value in _common(uses, lambda use: [one for one in values if repr(one) == repr(use.value(name))], _MOSTLY):
        yield f"It is mostly {_code(str(value).lower() if isinstance(value, bool) else value)}."


def _form(value: Json) -> list[str]:
    return [form for pattern, form in _FORMS.items() if isinstance(value, str) and re.fullmatch(pattern, value)]


def _source(origin: Origin) -> str:
    if origin.source == "result":
        return f"{_code('.'.join(origin.path)) + ' in ' if origin.path else ''}the result of {_code(origin.tool)}"
    if origin.source == "arguments":
        return f"the {_code(origin.path[0])} that {_code(origin.tool)} was last given"
    return "the user's words" if origin.source == "user" else "the system prompt"


def _pitfalls(uses: Sequence[PastCall], vocabulary: Vocabulary) -> Iterator[str]:
    def wording(use: PastCall) -> list[str]:
        """An error with whatever could be someone's details left out."""
        given = [re.escape(value) for value in index(use.exchange.call.arguments) if len(value) > 1]
        pattern = rf"(?<!\w)(?:{'|'.join(sorted(given, key=len, reverse=True)) or '(?!)'})(?!\w)"
        words = re.sub(pattern, "…", _line(use.exchange.result.text[:1000]), flags=re.IGNORECASE)[:200].split()
        return [" ".join("…" if vocabulary.is_personal(word) else word for word in words)]

    errors = _common([use for use in uses if use.exchange.failed], wording, 0)
    for error in sorted(list(errors)[:5]):
        yield f"- The tool has answered: {_code(error)}"


def _line(text: str) -> str:
    return " ".join("".join(one if one.isprintable() else " " for one in text).split())


def _code(text: str) -> str:
    return f"`{_line(text).replace('`', '')}`"
