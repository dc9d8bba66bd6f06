"""Whether all that came before a request is over, so that the request means what it would mean at the start."""

from collections.abc import Sequence

from wellworn.deciding.requests import GAP, slots_of
from wellworn.deciding.situation import Exchange, Situation
from wellworn.language.matters import awaits_something, kind_of_message
from wellworn.language.words import text_of
from wellworn.messages.model import Assistant, User
from wellworn.routines.model import Routine


def follows_closed_matters(situation: Situation, routines: Sequence[Routine]) -> bool:
    """Each earlier message must be shown to be done with. One that is not may be an instruction that still stands."""
    whole = [one for one in routines if one.when and one.when.requests and GAP not in "".join(one.when.requests)]
    matter: list[tuple[User, bool]] = []  # each with whether it answers a question
    start, awaited = 0, False
    for at, message in enumerate(situation.messages[: situation.last_request_at]):
        if isinstance(message, User):
            matter.append((message, awaited))
            awaited = False
        elif isinstance(message, Assistant) and not message.calls:
            awaited = awaits_something(text_of(message.text))
            if not awaited:
                done = [one for one in situation.exchanges if start <= one.at < at and not one.failed]
                if not all(_is_met(one, done, whole, answers=answers) for one, answers in matter):
                    return False
                matter, start = [], at
    return not awaited and all(_is_met(one, (), (), answers=True) for one, _ in matter)


def _is_met(message: User, done: Sequence[Exchange], routines: Sequence[Routine], *, answers: bool) -> bool:
    if message.media:
        return False
    if done and any(slots_of(one, message.text) is not None for one in routines):
        return True
    sent = " ".join(str(one.call.arguments) for one in done)
    match kind_of_message(text_of(message.text), [one.call.name for one in done], sent):
        case "courtesy":
            return True
        case "general question":
            return bool(done) or not answers
        case "question":
            return bool(done)
        case "order":
            return any(one.write for one in done)
        case "statement":
            return answers and bool(done)
    return False
