"""A request's transcript as the past that the interpreter consults."""

from collections.abc import Collection

from wellworn.deciding.situation import Situation, Utterance
from wellworn.language.consent import amounts_in, is_plain_yes, names_others
from wellworn.language.words import text_of
from wellworn.messages.model import Assistant
from wellworn.messages.results import call_identity, index, spelled
from wellworn.routines.moves import ModelQuestion, Outcome, Question, ReadBack, Statement, ToolMove


class Transcript:
    """One pass of one routine over what the transcript says, whoever wrote it.

    `start` is the position of the message that set the routine off; nothing before it counts. A routine without one
    sees the whole conversation. `agreed` is given when the agent's own last question may stand in for a `confirm`
    step, and holds the values that it names by other words.
    """

    def __init__(self, situation: Situation, start: int | None, agreed: Collection[str] | None = None) -> None:
        self._situation = situation
        self._start = -1 if start is None else start
        self._agreed = agreed
        self._cursor = situation.last_request_at if start is None else start
        self._heard = {self._cursor}
        self._consented_at = -1
        self.unsaid: list[str] = []
        """What `say` steps have yet to tell the user. It goes out with the next call or question."""
        self.used: set[str] = set()
        """The identities of the calls that the routine has passed."""
        self.consented = False
        """Whether the user's last message was a plain yes to a `confirm` step."""

    @property
    def current(self) -> bool:
        """Whether the routine accounts for all that the user has said since it started."""
        first = min(self._heard) if self._start >= 0 else self._situation.last_request_at
        return all(request.at in self._heard for request in self._situation.requests if request.at >= first)

    def result(self, move: ToolMove) -> Outcome | None:
        exchange = self._situation.made.get(call_identity(move.tool, move.arguments))
        if exchange is None or exchange.at < max(self._start, self._consented_at):
            return None
        self.used.add(exchange.identity)
        if exchange.at > self._cursor:
            self._cursor = exchange.at
            self.unsaid.clear()
        return Outcome(exchange.result.text if exchange.failed else exchange.value, exchange.failed)

    def answer(self, move: Question | ModelQuestion) -> Outcome | None:
        answer = self._answer_to(move.text) if isinstance(move, Question) else None
        return None if answer is None else Outcome(answer.text.raw.strip())

    def consent(self, move: ReadBack) -> bool | None:
        if answer := self._answer_to(move.text):
            agreed = is_plain_yes(answer.text.raw, move.text)
            self.consented = agreed and answer.at == self._situation.last_request_at
            self._consented_at = answer.at
            return agreed
        question = self._situation.read_back
        if self._agreed is None or question is None:
            return None
        self._consented_at = question.at
        values = index(list(move.values))
        named = all(value in self._agreed or question.text.affirms(text_of(value)) for value in values)
        priced = all(self._belongs(amount, {*values, *self._agreed}) for amount in amounts_in(question.text))
        self.consented = named and priced and not names_others(question.text, values)
        return self.consented

    def _belongs(self, amount: str, agreed: set[str]) -> bool:
        """Whether a sum is among what is agreed to, or stands in a record with it. Any other may be a part payment."""
        spellings = (amount, f"{float(amount):.2f}")
        places = [place for one in spellings for _, place in self._situation.places_of(one)]
        beside = (value for place in places for record in place.records for value in record.values())
        return not agreed.isdisjoint(spellings) or any(
            isinstance(value, str | int) and len(spelled(value)) > 2 and spelled(value) in agreed for value in beside
        )

    def said(self, move: Statement) -> bool:
        later = self._situation.messages[self._cursor :]
        if not any(isinstance(one, Assistant) and move.text.strip() in one.text for one in later):
            self.unsaid.append(move.text)
        return True

    def _answer_to(self, question: str) -> Utterance | None:
        """The user's answer to the latest reply that ended in this very question."""
        asked = {
            reply.at
            for reply in self._situation.replies
            if reply.at > self._start and reply.text.raw.rstrip().endswith(question.strip())
        }
        answer = next((one for one in reversed(self._situation.requests) if one.at - 1 in asked), None)
        if answer is not None:
            self._heard.add(answer.at)
            self._cursor = max(self._cursor, answer.at)
            self.unsaid.clear()
        return answer
