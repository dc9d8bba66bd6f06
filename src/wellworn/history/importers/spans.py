"""A span as every tracing tool can be read into it, and the way from a session's spans to its conversations."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from wellworn.errors import HistoryError, Problem
from wellworn.history.importers.loose_json import label
from wellworn.history.importers.partial_conversations import Piece, ValueOrigin
from wellworn.history.importers.sessions import SessionConversations, SessionStep
from wellworn.history.importers.span_attributes import SESSION, USER, SpanKind, kind_of, read_step, read_tools_of
from wellworn.history.importers.turns import join_turns
from wellworn.messages.model import Assistant, Conversation, JsonObject, System, User
from wellworn.providers.fields import WireError


@dataclass(slots=True)
class TraceSpan:
    """Spans with the same trace and id are parts of one, such as its start and its end."""

    trace: str
    id: str
    attributes: JsonObject
    parent: str = ""
    name: str = ""
    start: float = 0.0
    end: float = 0.0
    error: str | None = None
    events: list[tuple[str, JsonObject]] = field(default_factory=list)

    def piece(self, source: ValueOrigin) -> Piece:
        named = ((label(self.attributes, name), rank) for rank, name in enumerate(SESSION))
        session, rank = next((pair for pair in named if pair[0]), ("", 0))
        return Piece(fold, self.trace or source.place, self, source.file, source.line, session, rank, self.start)

    def absorb(self, other: "TraceSpan") -> None:
        self.attributes |= {name: value for name, value in other.attributes.items() if value not in (None, "", {})}
        self.parent, self.name = self.parent or other.parent, self.name or other.name
        self.start, self.end = self.start or other.start, self.end or other.end
        self.error = self.error if other.error is None else other.error
        self.events += [event for event in other.events if event not in self.events]


@dataclass(slots=True, eq=False)
class _Node:
    span: TraceSpan
    piece: Piece
    parent: "_Node | None" = None
    kind: SpanKind = "other"
    step: SessionStep | None = None

    def above(self) -> Iterator["_Node"]:
        """The spans around this one, from the inside out, as far as the first tool."""
        node, seen = self.parent, {self}
        while node and node not in seen:
            yield node
            seen.add(node)
            node = None if node.kind == "tool" else node.parent

    def nearest(self, *names: str) -> str:
        return next(filter(None, (label(node.span.attributes, *names) for node in (self, *self.above()))), "")

    def scope(self) -> str:
        return next((f"{node.piece.trace}/{node.span.id}" for node in self.above() if node.kind == "tool"), "")


def fold(traces: Iterable[list[Piece]]) -> Iterator[Conversation | Problem]:
    threads = SessionConversations()
    for pieces in traces:
        nodes = _read_tree(pieces)
        named = ((piece.rank, piece.session) for piece in pieces if piece.session)
        rank, session = min(named, default=(0, nodes[0].span.trace))
        yield from _read_steps(nodes)
        for step in _in_order(nodes, SESSION[rank], session):
            threads.add(step)
        yield from threads.close()
    yield from threads.close(everything=True)


def _read_tree(pieces: list[Piece]) -> list[_Node]:
    nodes: dict[str, _Node] = {}
    for at, piece in enumerate(pieces):
        span: TraceSpan = piece.data
        span.id = span.id or f"#{at}"
        if span.id in nodes:
            nodes[span.id].span.absorb(span)
        else:
            nodes[span.id] = _Node(span, piece)
    for node in nodes.values():
        node.parent = nodes.get(node.span.parent)
        node.kind = kind_of(node.span.attributes, node.span.events)
    return sorted(nodes.values(), key=lambda node: (node.span.start, node.span.end))


def _read_steps(nodes: list[_Node]) -> Iterator[Problem]:
    """Give a step to each span that tells something which no other tells better."""

    def read(node: _Node) -> Iterator[Problem]:
        span = node.span
        try:
            node.step = read_step(node.kind, span.name, span.attributes, span.events, span.error)
        except (HistoryError, WireError) as error:
            if node.kind != "agent":  # whose input and output are the application's own, and may be anything
                yield node.piece.problem(f"span {span.id} {error}")

    for node in nodes:
        if node.kind in ("model", "tool"):
            yield from read(node)
    # A framework and the client beneath it may each record the same call. The inner span is nearer to the truth.
    repeated = set()
    for node in nodes:
        for outer in node.above() if node.step else ():
            if not (node.step and outer.step and outer.kind == node.kind):
                continue
            if node.step.use and outer.step.use:
                if outer is node.parent and node.step.use.call.name == outer.step.use.call.name:
                    repeated.add(node)
            elif node.step.inputs or not outer.step.inputs:
                node.step.tools = node.step.tools or outer.step.tools
                repeated.add(outer)
    for node in repeated:
        node.step = None
    # An agent's own span has to do where the calls of the model were not recorded.
    told = {node.scope() for node in nodes if node.step and node.kind == "model"}
    for node in sorted(nodes, key=lambda node: sum(1 for _ in node.above())):
        if node.kind == "agent" and node.scope() not in told:
            yield from read(node)
            if node.step:
                told.add(node.scope())


def _in_order(nodes: list[_Node], naming: str, session: str) -> Iterator[SessionStep]:
    """One trace may serve several sessions or users, so what the spans around a step say comes first."""
    user = next(filter(None, (label(node.span.attributes, *USER) for node in nodes)), None)
    timed: list[tuple[float, SessionStep]] = []
    for node in nodes:
        if not (step := node.step):
            continue
        step.trace, step.scope = node.piece.trace, node.scope()
        step.session, step.user = node.nearest(naming) or session, node.nearest(*USER) or user or step.user
        if not step.use and not step.tools:
            agents = (outer.span.attributes for outer in node.above() if outer.kind == "agent")
            step.tools = next(filter(None, map(read_tools_of, agents)), ())
        if node.kind != "agent":
            timed.append((node.span.start, step))
        elif any(isinstance(message, (User, System)) for message in step.outputs):  # a graph returns its whole state
            timed.append((-1, replace(step, inputs=step.outputs, outputs=())))
        elif any(isinstance(message, Assistant) and message.calls for message in step.outputs):
            timed.append((-1, replace(step, outputs=tuple(join_turns(step.outputs, texts=False)))))
        else:
            timed += [(-1, replace(step, outputs=())), (float("inf"), replace(step, inputs=()))]
    return (step for _, step in sorted(timed, key=lambda pair: (pair[0], pair[1].use is not None)))
