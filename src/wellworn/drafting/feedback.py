"""What a drafter is told of its draft."""

import json
from collections.abc import Collection, Sequence

from wellworn.drafting.evidence import cut, instances, transcript
from wellworn.drafting.study import Study
from wellworn.drafting.trial import Rehearsed
from wellworn.errors import Problem
from wellworn.proving.replay import DROPPED

_MOST_CASES = 6
_MOST_TRANSCRIPTS = 3
_MOST_PROBLEMS = 20
_QUOTED = 450


def on_problems(problems: Sequence[Problem]) -> str:
    return "The routine does not pass its checks.\n\n" + "\n".join(f"- {one}" for one in problems[:_MOST_PROBLEMS])


def on_rehearsal(study: Study, rehearsed: Rehearsed) -> str:
    """The counter-examples, with some of their conversations where the evidence lacks them."""
    faults = sorted(rehearsed.disagreements, key=lambda one: one.failed)[:_MOST_CASES]
    missed = list(rehearsed.missed.items())[:_MOST_CASES]
    parts = [
        f"The routine passes its checks. On the users that you may see, it took {rehearsed.turns} turns, and "
        f"disagreed with the agent on {len(rehearsed.disagreements)}. Conversations in which it left the job to the "
        f"model: {len(rehearsed.missed)}. That costs only a saving, so loosen no rule of the prompt for it."
    ]
    if any(one.kind == DROPPED for one in faults):
        parts.append(
            "A customer who wants the agent's next write answers the routine's questions. If its last words there are "
            "a question, it did not offer what they want, or it failed or handed over after their answer."
        )
    for one in faults:
        quotes = (("after", one.after), ("routine", one.routine_did), ("agent", one.agent_did))
        lines = (f"  {who}: {_quoted(study, text)}" for who, text in quotes)
        badly = " (which went badly, so the agent may have erred)" * one.failed
        parts.append("\n".join([f"- In conversation {one.conversation}{badly}, it {one.kind}.", *lines]))
    for number, reasons in missed:
        why = f": {'; '.join(reasons)}" if reasons else ""
        parts.append(f"- In conversation {number}, it left the job to the model{why}.")
    numbers = [*(one.conversation for one in faults), *(number for number, _ in missed)]
    return "\n\n".join([*parts, *_transcripts(study, dict.fromkeys(numbers))])


def _quoted(study: Study, text: str) -> str:
    """Scrubbed before it is cut. The proof's own cut, further on, may have left half an address."""
    return json.dumps(cut(study.scrubber.text(text), _QUOTED), ensure_ascii=False)


def _transcripts(study: Study, numbers: Collection[int]) -> list[str]:
    given = instances(study)
    unread = {one.number: one for one in study.episodes if one not in given}
    return [transcript(study, unread[number]) for number in [it for it in numbers if it in unread][:_MOST_TRANSCRIPTS]]
