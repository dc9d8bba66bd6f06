"""A request's transcript as the past that the interpreter consults."""

from collections.abc import Collection

from wellworn.deciding.dialogue import Dialogue
from wellworn.deciding.matter import Matter
from wellworn.deciding.model_read_backs import stands_in_for
from wellworn.deciding.situation import Situation, Utterance
from wellworn.messages.model import Assistant, Json
from wellworn.messages.results import call_identity
from wellworn.routines.moves import ModelQuestion, Outcome, Question, ReadBack, Slot, Statement, ToolMove


class Transcript:
    """One pass of one routine over what the transcript says, whoever wrote it.

    `start` is the position of the message that set the routine off; no call before it counts. A routine without one
    sees the whole conversation. `agreed` is given when the model's own last question may stand in for a `confirm`
    step, and holds the values that it names by other words.
    """

    def __init__(
        self,
        situation: Situation,
        start: int | None,
        matter: Matter,
        dialogue: Dialogue,
        agreed: Collection[str] | None = None,
    ) -> None:
        self._situation, self._matter, self.dialogue = situation, matter, dialogue
        self._start = -1 if start is None else start
        self._agreed = agreed
        when = dialogue.guarded.routine.when
        self._usual = " ".join(when.read_back_only if when else ())
        self._cursor = situation.last_request_at if start is None else start
        self._heard = {self._cursor}
        self._consented_at = -1
        self.unsaid: list[str] = []
        """What `say` steps have yet to tell the user. It goes out with the next call or question."""
        self.used: set[str] = set()
        """The identities of the calls that the routine has passed."""
        self.consented = False
        """Whether the user's last message was a yes to a `confirm` step."""
        self.said_more = False
        """Whether that yes came with a question or a further request."""
        self.shown: tuple[Json, ...] = ()
        """The values of the read-back that it answered."""

    @property
    def current(self) -> bool:
        """Whether the routine accounts for all that the user has said since it started."""
        first = min(self._heard) if self._start >= 0 else self._situation.last_request_at
        return all(request.at in self._heard for request in self._situation.requests if request.at >= first)

    def result(self, move: ToolMove) -> Outcome | None:
        exchange = self._situation.made.get(call_identity(move.tool, move.arguments))
        if exchange is None or exchange.at < max(self._start, self._consented_at) or exchange.at <= self._matter.stale:
            return None
        if exchange.at <= self._matter.start and move.tool in self._matter.goals:
            return None
        self.used.add(exchange.identity)
        if exchange.at > self._cursor:
            self._cursor = exchange.at
            self.unsaid.clear()
        return Outcome(exchange.result.text if exchange.failed else exchange.value, exchange.failed)

    def answer(self, move: Question | ModelQuestion) -> Outcome | None:
        if isinstance(move, ModelQuestion):
            return self.dialogue.consultation.step(move) if self.dialogue.consultation else None
        if (answer := self._answer_to(move.text)) is None:
            return None
        self.dialogue.hear(answer.at)
        return Outcome(answer.text.raw.strip())

    def fill(self, move: Slot) -> Outcome | None:
        self._answer_to(move.text)
        ahead = (one.at for one in self._matter.stages if one.identity not in self.used)
        value, refusal = self.dialogue.fill(move, min(ahead, default=len(self._situation.messages)))
        return Outcome(refusal, failed=True) if refusal else None if value is None else Outcome(value)

    def consent(self, move: ReadBack) -> bool | None:
        self._answer_to(move.text)
        if (found := self.dialogue.answer_to(move)) and found[0].at > self._start:
            turn, answer = found
            is_last = turn.at == self._situation.last_request_at
            agreed = answer in ("yes", "yes and more")
            staged = any(one.at > turn.at for one in self._matter.stages)
            if not is_last and answer != "no" and not (agreed and staged):
                return None  # Other talk came between, so it is read back again.
            self.consented, self.said_more = agreed and is_last, answer == "yes and more"
            self._consented_at, self.shown = turn.at, move.values
            return agreed
        question = self._situation.read_back
        if self._agreed is None or question is None:
            return None
        self._consented_at = question.at
        self.consented = stands_in_for(question.text, move, self._agreed, self._situation, self._usual)
        return self.consented

    def said(self, move: Statement) -> bool:
        since = min(self._cursor, self.dialogue.turns[0].at) if self.dialogue.engaged else self._cursor
        if not any(
            isinstance(one, Assistant) and move.text.strip() in one.text for one in self._situation.messages[since:]
        ):
            self.unsaid.append(move.text)
        return True

    def _answer_to(self, question: str) -> Utterance | None:
        """The user's answer to the latest reply that ended in this very question."""
        situation = self._situation
        asked = {
            reply.at
            for reply in situation.replies
            if reply.at > max(self._start, self._matter.start) and reply.text.raw.rstrip().endswith(question.strip())
        }
        answer = (
            next((one for one in reversed(situation.requests) if situation.before(one.at) in asked), None)
            if asked
            else None
        )
        if answer is not None:
            self._heard.add(answer.at)
            self._cursor = max(self._cursor, answer.at)
            self.unsaid.clear()
        return answer
