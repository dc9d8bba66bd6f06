"""Names and descriptions for a chore and its inputs, from the words of its requests, commits and files."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from wellworn.language import english
from wellworn.language.secrets import is_secret_name
from wellworn.language.words import name_words, stem, words
from wellworn.learning.chores import git
from wellworn.learning.chores.occasions import Occasion
from wellworn.learning.chores.programs import bare
from wellworn.learning.chores.templates import DATE, VERSION, Column, Placeholder, Use, holds, placeholders_in
from wellworn.learning.drafts import identifier, listed
from wellworn.learning.names import fresh

_IDLE = english.FUNCTION_WORDS | english.PLEASANTRIES | english.GREETINGS | english.REQUEST_VERBS | english.YES_WORDS
_IDLE |= english.word_set("do go let need new now s time want")
# In `name="author" content="…"`, the key is the earlier attribute's value.
_KEY = re.compile(r"([A-Za-z][\w-]*)(?:[\"'] (?:content|value)|[\"']?) *(?:[:=]+ *[\"']?|>)$|(?:^| )--([a-z][\w-]*) ?$")
_STAGES = english.word_set("dev development preprod preview prod production qa sandbox stage staging test uat")
_MOST_OPTIONS = 6
_SHAPES = {
    "date": (DATE, r"^\d{4}-\d\d-\d\d$", "a date, as YYYY-MM-DD"),
    "version": (VERSION, r"^\d[\w.+-]*$", "a version that starts with a digit"),
    "number": (re.compile(r"\d+"), r"^\d+$", "a whole number"),
    "name": (re.compile(r"[\w.-]+"), r"^\S+$", "one word"),
}


def shape_of(placeholder: Placeholder) -> tuple[str, str, str]:
    """What all its values were: a word for that, a pattern that any such value fits, and how to say it."""
    fitting = (name for name, (form, _, _) in _SHAPES.items() if all(map(form.fullmatch, placeholder.values.values())))
    name = next(fitting, "")
    return (name, *_SHAPES[name][1:]) if name else ("text", "", "")


def input_name(placeholder: Placeholder, columns: Sequence[Column], taken: Collection[str]) -> str:
    """By the key or option that it stands after, or else by what it looks like."""
    shape = shape_of(placeholder)[0]
    keys = [identifier([key]) for key in _keys(placeholder, columns)]
    places = [one for one in columns if placeholder in placeholders_in(one.template)]
    loose = "message" if all(one.wording for one in places) else "note" if _is_in_a_file(places) else shape
    plain = [loose if shape == "text" else shape]
    keys += ["env"] * _STAGES.issuperset(placeholder.values.values())
    in_paths = _folders(placeholder, [one for one in places if one.label == "path"])
    names = [*keys, *_introduced_by(placeholder), *in_paths, *plain, *_folders(placeholder, places)]
    return fresh([*plain, *keys] if shape in ("date", "version") else names, taken)


def _folders(placeholder: Placeholder, columns: Sequence[Column]) -> list[str]:
    """`env` for `envs/${…}/values.yaml`."""
    texts = (
        "".join(
            it if isinstance(it, str) else "\0" * (it.placeholder is placeholder) or "?" for it in one.template or ()
        )
        for one in columns
    )
    return [found[1] for text in texts if (found := re.search(r"([a-z]{3,}?)s?/\0(?:[/.]|$)", text))]


def _is_in_a_file(columns: Sequence[Column]) -> bool:
    return any(one.label in ("text", "new") for one in columns)


def _keys(placeholder: Placeholder, columns: Sequence[Column]) -> Iterator[str]:
    for column in columns:
        template = column.template or ()
        for at in (at for at, one in enumerate(template) if isinstance(one, Use) and one.placeholder is placeholder):
            lead = "".join(one if isinstance(one, str) else "\0" for one in template[:at]).rpartition("\n")[2]
            own = " " in column.label or not column.label.isidentifier()
            if (found := _KEY.search(lead or (column.label if own else ""))) and "\0" not in found[0]:
                yield found[1] or found[2]
            elif not lead and not own and column.label not in ("", "text", "new", "old", "path", "after", "under"):
                yield column.label


def _introduced_by(placeholder: Placeholder) -> list[str]:
    """The noun that most requests put right before it, as in "tenant acme"."""
    found = (
        re.search(rf"\b([a-z]{{3,}}):? +{re.escape(value)}", one.request) for one, value in placeholder.values.items()
    )
    counts = Counter(one[1] for one in found if one and one[1] not in _IDLE | english.DEEDS)
    first = Counter(word for one in placeholder.values for word in words(one.request)[:2])
    return [word for word, count in counts.items() if 2 * count > len(placeholder.values) and not first[word]]


def input_description(name: str, placeholder: Placeholder) -> str:
    shape, _, said = shape_of(placeholder)
    values = [one for one in placeholder.values.values() if one]
    secret = is_secret_name(name) or any(it in value for one, value in placeholder.values.items() for it in one.secrets)
    if shape == "date" or secret or not values:
        return f"{said[:1].upper()}{said[1:]}." if said else ""
    if shape == "name" and 0 < len(placeholder.options) <= _MOST_OPTIONS:
        return f"So far {listed([json.dumps(one) for one in placeholder.options])}."
    example = next((one for one in values if "\n" not in one), values[0])[:100]
    plain = [one for one in values if _SHAPES["name"][0].fullmatch(one)]
    if plain and (odd := next((one for one in values if one not in plain and "\n" not in one), None)):
        example = f'{plain[0]}" or "{odd[:100]}'
    bullets = {found[0] for one in values for found in re.finditer(r"(?<=\n) *[-*] ", one)}
    more = f' Start each further line with "{bullets.pop()}".' if len(bullets) == 1 else ""
    return f'Such as "{example}"{"" if example.endswith(".") else "."}{more}'


def chore_name(
    occasions: Sequence[Occasion], inputs: Collection[str] = (), placeholders: Sequence[Placeholder] = ()
) -> str:
    """What the commits call it, if the requests bear that out. Else what most requests say, or its last command."""
    asked = [[word for word in words(one.request[:500]) if word.isalpha() and word not in _IDLE] for one in occasions]
    given = [" ".join(placeholder.values.get(one, "") for placeholder in placeholders) for one in occasions]
    asked = [[word for word in said if word not in words(text)] for said, text in zip(asked, given, strict=True)]
    counts = Counter(word for said in asked for word in {stem(word) for word in said})
    usual = [word for said in asked for word in said if 2 * counts[stem(word)] > len(occasions)]
    usual = list({stem(word): word for word in reversed(usual)}.values())[::-1]
    usual.sort(key=lambda word: sum(said.index(word) for said in asked if word in said) / counts[stem(word)])
    subject = _subject(occasions, given)
    if subject and (not usual or {stem(word) for word in subject} & {stem(word) for word in usual}):
        found = subject
    else:
        found = ([word for word in usual if word not in inputs] or usual)[:2] or _last_operation(occasions[-1])
    if len(found) == 1 and all(
        any(it.operation == git.TAG and VERSION.search(it.words[2]) for it in one.done) for one in occasions
    ):
        return "release"  # and not "cut" or "ship"
    bare_verb = len(found) == 1 and found[0] in english.DEEDS | {"prepare"}
    things = [word for word in usual if word not in found] if bare_verb else []
    return identifier([*found, *things[:1]])


def _subject(occasions: Sequence[Occasion], given: Sequence[str]) -> list[str]:
    """The words that most of the commits' messages start with."""
    starts: Counter[tuple[str, ...]] = Counter()
    for occasion, values in zip(occasions, given, strict=True):
        for commit in [one for one in occasion.done if one.operation == git.COMMIT][-1:]:
            text = re.sub(r"^(?:chore|build|ci|feat|fix)(?:\(.*?\))?!?: *", "", commit.words[-1].partition("\n")[0])
            said = [word if word.isalpha() and not holds(values, word) else "" for word in text.lower().split()[:3]]
            said = said[: [*said, ""].index("")]
            starts.update(tuple(said[:count]) for count in range(1, len(said) + 1) if said[count - 1] not in _IDLE)
    usual = [start for start, count in starts.items() if 2 * count > len(occasions)]
    return [word for word in max(usual, key=len, default=()) if word not in _IDLE]


def _last_operation(occasion: Occasion) -> list[str]:
    own = (
        [one for one in occasion.done if one.kind == "write" and not one.operation] or occasion.done or occasion.actions
    )
    if change := own[-1].change:
        return ["edit", posixpath.splitext(posixpath.basename(change.path))[0]]
    program, *verb = occasion.name(own[-1]) if own[-1].parts else bare(own[-1].words)
    return name_words(" ".join([posixpath.splitext(posixpath.basename(program))[0], *verb[:1]]))
