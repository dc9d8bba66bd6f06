"""Whether the result of a write says that the write was done. That it is no error does not show as much."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from wellworn.language import english
from wellworn.language.words import name_words, split_sentences, stem, stems, text_of, verb_of, words
from wellworn.messages.model import Call, Json, JsonObject
from wellworn.messages.results import index, spelled

Path: TypeAlias = tuple[str | int, ...]

_STATES = english.word_set("code decision outcome state status statuscode")
_NOTES = english.word_set("detail details info message msg note reason")
_WRAPPERS = english.word_set("body content data output response result results stdout text value")
_COUNTED = english.word_set("changes matched rowcount")
"""Fields in which a database tells how many records a write reached."""
_DEEPEST = 4
_MOST_RECORDS = 50
_ID = re.compile(r"(?!(?i:e|err|error|http)[-_]?\d+$)(?=\D*\d)[\w#][\w./:#=-]{3,}")
_CODE = re.compile(r"\b[A-Za-z]+[-_]?\d+\b")
_FIGURE = re.compile(r"\S*[\d@]\S*")
_NO_SUCCESS = re.compile(r"(?<![\w.#$-])(?:0|zero)(?![\w.:/-])|\?|^\W*(?:HTTP\W*)?[345]\d\d\b")
_OBSTACLES = stems(english.OBSTACLES)
_PERMITS = stems(english.word_set("accepted allowed approved authorized eligible permitted valid"))
_TROUBLES = stems(english.word_set("conflict denied error exception failed failure rejected skipped warning"))
_ALIKE = [stems(group) for group in english.ALIKE_DEEDS]
_ANY_DEED = frozenset[str]().union(*_ALIKE)
_RESERVED = english.NEGATIONS | english.HEDGES
_CLOSED_CLASS = (english.FUNCTION_WORDS | _RESERVED | {"please"}) - english.PLAIN_LINKS


@dataclass(slots=True)
class SuccessReading:
    affirms: bool = False
    """Whether some part shows that the write was done."""
    doubts: list[Path] = field(default_factory=list)
    """The parts that tell how it went, and do not say that it was done."""

    @property
    def done(self) -> bool:
        return self.affirms and not self.doubts


def read_success(value: Json, call: Call, familiar: frozenset[str] = frozenset()) -> SuccessReading:
    """`familiar` holds the stems of the conversation, by which a result may name what was acted on."""
    parts = list(_Reader(call, familiar).parts(value, ()))
    return SuccessReading(any(done for _, done in parts), [path for path, done in parts if not done])


def is_state_field(key: str) -> bool:
    """Whether a field of this name says how things stand, as `status` and `paymentState` do."""
    named = name_words(key)
    return bool(named) and named[-1] in _STATES and (named[-1] != "code" or named[0] in _STATES | {"exit", "return"})


def is_note_field(key: str) -> bool:
    """Whether a field of this name may tell how a call went in a sentence, as `message` does."""
    return not (_NOTES | _WRAPPERS).isdisjoint(name_words(key)[-1:])


class _Reader:
    def __init__(self, call: Call, familiar: frozenset[str]) -> None:
        self._sent = {one for one in index(call.arguments) if one not in ("", "null", "true", "false")}
        self._named = frozenset(map(stem, name_words(call.name)))
        self._own = self._named.union(
            *(text_of(one).stems for one in self._sent), map(stem, name_words(" ".join(call.arguments)))
        )
        self._familiar = familiar
        self._verb = stem(verb_of(call.name))
        self._undoes = self._verb in stems(english.UNDOING)
        self._deeds = frozenset({self._verb} if self._undoes else self._named).union(
            *(group for group in _ALIKE if self._verb in group)
        )
        self._call = call

    def parts(self, value: Json, path: Path) -> Iterator[tuple[Path, bool]]:
        """Each part that tells how the write went, and whether it says that it was done."""
        if len(path) > _DEEPEST:
            yield path, False
        elif isinstance(value, dict):
            yield from self._fields(value, path)
        elif isinstance(value, list):
            for at, inner in enumerate(value[:_MOST_RECORDS]):
                yield from self.parts(inner, (*path, at))
        else:
            yield path, value is True or self._is_id(spelled(value)) or self._says_done(spelled(value))

    def _fields(self, record: JsonObject, path: Path) -> Iterator[tuple[Path, bool]]:
        found: list[tuple[Path, bool]] = []
        notes: list[tuple[Path, str]] = []
        for key, value in record.items():
            named, here = name_words(key) or [key], (*path, key)
            wraps = named[-1] in _WRAPPERS or len(record) == 1 or stem(named[-1]) in self._named
            if isinstance(value, str) and value in self._sent:
                found += [(here, True)] * (
                    self._is_deed(named[-1]) or (is_state_field(key) and key in self._call.arguments)
                )
                continue
            if self._objects(named, value) or (key in self._call.arguments and self._names_another(spelled(value))):
                found.append((here, False))
            elif deed := next((one for one in named if self._is_deed(one)), None):
                unset = value in (None, "", []) and stem(deed) != self._verb and deed not in english.SUCCESSES
                found += [(here, self._is_set(value))] * (not unset)
            elif value in (None, "", [], {}) or (key, value) == ("code", 0):
                continue
            elif isinstance(value, dict | list):
                found += self.parts(value, here) if wraps or is_state_field(key) else ()
            elif is_state_field(key):
                found.append((here, self._is_good_state(value, named)))
            elif is_note_field(key) and isinstance(value, str):
                notes.append((here, value))
            elif named[-1] in _WRAPPERS:
                found += self.parts(value, here)
        affirmed = any(done for _, done in found)
        for here, note in notes:
            found += [] if affirmed and not self._has_reservation(note) else self.parts(note, here)
        yield from found or [(path, True)] * self._is_the_record(record)

    def _objects(self, named: list[str], value: Json) -> bool:
        """As `dry_run: true`, `approved: false`, `matched_count: 0` and a list of `warnings` do."""
        if isinstance(value, bool):
            return not ((_OBSTACLES - self._named) if value else _PERMITS).isdisjoint(map(stem, named))
        if value == 0 and not _COUNTED.isdisjoint(named):
            return True
        return bool(value) and not (_TROUBLES - self._named).isdisjoint(map(stem, named))

    def _is_the_record(self, record: JsonObject) -> bool:
        """Whether it is what was made or changed. A record that was to be undone would look the same if it was not."""
        short = (one for one in record.values() if isinstance(one, str) and one not in self._sent and len(one) < 200)
        refuses = any(self._has_reservation(" ".join(name_words(one)), figures=False) for one in short)
        return not self._undoes and not refuses and any(self._is_of_the_call(*pair) for pair in record.items())

    def _names_another(self, text: str) -> bool:
        """Whether a text has an id of the same form as one that was sent, and not that one."""
        ids = set(_CODE.findall(text))
        forms = {re.sub(r"\d", "0", one) for one in self._sent if _CODE.fullmatch(one)}
        return ids.isdisjoint(self._sent) and any(re.sub(r"\d", "0", one) in forms for one in ids)

    def _is_of_the_call(self, key: str, value: Json) -> bool:
        named = name_words(key)
        is_id = named[-1:] in (["id"], ["number"], ["reference"]) and named[0] not in ("request", "trace", "call")
        return bool(value) and not isinstance(value, dict | list) and (is_id or spelled(value) in self._sent)

    def _is_set(self, flag: Json) -> bool:
        return (bool(_ID.fullmatch(flag)) or self._says_done(flag)) if isinstance(flag, str) else bool(flag)

    def _is_good_state(self, value: Json, named: list[str]) -> bool:
        if type(value) is int:
            return value == 0 if named[0] in ("exit", "return") else value in (200, 201, 204)
        return self._says_done(" ".join(name_words(spelled(value))))

    def _is_id(self, text: str) -> bool:
        """A new id shows that something was made, and says nothing of what was to be undone."""
        made = not self._undoes and _ID.fullmatch(text) is not None
        return made and not self._has_reservation(" ".join(name_words(text)), figures=False)

    def _is_deed(self, word: str) -> bool:
        """Whether a word says "done": in general, or as the past form of a deed like the tool's."""
        verb = english.PAST_FORMS.get(word) or (word if word.endswith("ed") else "")
        return word in english.SUCCESSES or stem(verb) in self._deeds

    def _says_done(self, text: str) -> bool:
        """The first sentence must say so and no more. Any others may say anything but a reservation."""
        first = next(iter(split_sentences(text)), "")
        first = first.replace(self._call.name, "tool") if len(self._named) > 1 else first
        said = words(_FIGURE.sub(" ", first))
        # "Confirmed" alone may be the state of what was to be undone, so it needs the deed as its subject.
        confirmed = [stem(one) for one in said[:2]] == [self._verb, "confirm"] and said[1] == "confirmed"
        affirms = confirmed or any(map(self._is_deed, said)) or text.lower() in ("200", "201", "204", "yes")
        if not affirms or self._has_reservation(text) or self._names_another(text):
            return False
        told = (one for one in said if one not in english.PLAIN_LINKS and one != "yes" and stem(one) not in self._own)
        rest = [one for one in told if not (self._is_deed(one) or (one.endswith("ed") and stem(one) in _ANY_DEED))]
        if any(
            one in _CLOSED_CLASS or (one.endswith(("ed", "ing")) and stem(one) not in self._familiar) for one in rest
        ):
            return False
        if any(one.startswith("success") for one in said):
            return True
        if not english.OF_A_CALL.isdisjoint(rest):  # "The operation was cancelled" is how many frameworks refuse.
            return not english.SUCCESSES.isdisjoint(said)
        names_it = _FIGURE.search(first) or not self._named.isdisjoint(
            stem(one) for one in said if not self._is_deed(one)
        )
        return sum(stem(one) not in self._familiar for one in rest) <= (3 if names_it else 0)

    def _has_reservation(self, text: str, *, figures: bool = True) -> bool:
        for value in sorted((one for one in self._sent if " " in one), key=len, reverse=True):
            text = text.replace(value, " ")
        return bool(figures and _NO_SUCCESS.search(text)) or any(
            one in _RESERVED or stem(one) in _OBSTACLES - self._named for one in words(text)
        )
