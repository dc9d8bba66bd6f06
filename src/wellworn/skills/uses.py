"""Each time that an agent followed a skill: as the application reports it, or as the history shows it."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import ColumnElement, delete, insert, select, update

from wellworn.messages.model import Assistant, Conversation, Result
from wellworn.messages.results import returned
from wellworn.skills.model import Skill
from wellworn.skills.rows import SkillRows
from wellworn.store import counters
from wellworn.store.columns import now
from wellworn.store.tables import conversations, skill_uses

_FEWEST_LETTERS = 40
"""Shorter instructions could stand in a conversation by chance."""
_LINE_NUMBER = re.compile(r"^ *\d+[\t\u2192]", re.MULTILINE)
_NOT_LETTERS = re.compile(r"[\W_]+")


@dataclass(frozen=True, slots=True)
class Seen:
    """One conversation, and the version of each skill that the model was shown in it."""

    number: int
    reference: str | None
    success: bool | None
    versions: dict[str, int]


def report(rows: SkillRows, skill: Skill, success: bool, conversation: str | None) -> None:
    reference = _reference(conversation)
    if reference:
        same = rows.rows_of(skill_uses, skill.name) & (skill_uses.c.reference == reference)
        amended = update(skill_uses).where(same).values(version=skill.version, success=success, reported=True)
        if rows.connection.execute(amended).rowcount:
            return
    _insert(rows, skill.name, skill.version, success=success, reported=True, reference=reference)


def look_for(skills: Sequence[Skill], history: Iterable[tuple[int, Conversation]]) -> Iterator[Seen]:
    """A skill was used where its instructions stand in a conversation, however they were wrapped or numbered."""
    # One version's instructions may hold an earlier one's, or be the same with other scripts.
    bodies = [(_letters(skill.instructions), skill) for skill in skills]
    bodies.sort(key=lambda pair: (len(pair[0]), pair[1].state == "enabled", pair[1].version))
    letters = lru_cache(maxsize=64)(_letters)  # the system prompt is mostly the same
    for number, conversation in history:
        shown = " ".join(map(letters, _shown(conversation)))
        found = {one.name: one.version for body, one in bodies if len(body) >= _FEWEST_LETTERS and body in shown}
        yield Seen(number, _reference(conversation.id), conversation.success, found)


def tie(rows: SkillRows, history: Sequence[Seen]) -> None:
    """Tie reports to their conversations, and count the uses that no one reported. What was reported stands."""
    uses = rows.connection.execute(select(skill_uses).where(rows.rows_of(skill_uses))).all()
    tied = {(row.conversation, row.name): row for row in uses if row.conversation}
    loose: dict[str | None, list[tuple[int, str]]] = {}
    for row in uses:
        if row.reference and not row.conversation:
            loose.setdefault(row.reference, []).append((row.number, row.name))
    kept = set(rows.connection.scalars(select(conversations.c.number).where(rows.rows_of(conversations))))
    for seen in (seen for seen in history if seen.number in kept):  # some may have been erased meanwhile
        reported = loose.pop(seen.reference, [])
        for number, name in reported:
            if double := tied.get((seen.number, name)):
                rows.connection.execute(delete(skill_uses).where(*_use(rows, double.number)))
            rows.connection.execute(update(skill_uses).where(*_use(rows, number)).values(conversation=seen.number))
        for name, version in seen.versions.items():
            known = tied.get((seen.number, name))
            if name in (name for _, name in reported):
                continue
            if known is None:
                values = {"success": seen.success, "reference": seen.reference, "conversation": seen.number}
                _insert(rows, name, version, reported=False, **values)
            elif not known.reported and known.success != seen.success:
                outcome = update(skill_uses).where(*_use(rows, known.number)).values(success=seen.success)
                rows.connection.execute(outcome)


def latest(rows: SkillRows, skill: Skill, most: int) -> dict[int, bool | None]:
    """The numbers of the last conversations that used a version, with their outcomes."""
    use = skill_uses.c
    query = select(use.conversation, use.success).where(rows.rows_of(skill_uses, skill.name, skill.version))
    query = query.where(use.conversation.is_not(None)).order_by(use.conversation.desc()).limit(most)
    return {row.conversation: row.success for row in rows.connection.execute(query)}


def _use(rows: SkillRows, number: int) -> tuple[ColumnElement[bool], ...]:
    return rows.rows_of(skill_uses), skill_uses.c.number == number


def _insert(rows: SkillRows, name: str, version: int, **values: object) -> None:
    number = counters.take(rows.connection, rows.workspace, "skill_uses")[0]
    key = {"workspace": rows.workspace, "number": number, "agent": rows.agent, "name": name, "version": version}
    rows.connection.execute(insert(skill_uses).values(**key, **values, at=now()))


def _reference(conversation: str | None) -> str | None:
    """An id may be someone's address, so only its digest is kept."""
    return hashlib.sha256(str(conversation).encode(errors="replace")).hexdigest()[:32] if conversation else None


def _shown(conversation: Conversation) -> Iterator[str]:
    for message in conversation.messages:
        if isinstance(message, Result) and message.text.lstrip()[:1] in '{["':
            yield from returned(message.text).places
        if not isinstance(message, Assistant):
            yield message.text


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", _LINE_NUMBER.sub("", text))
