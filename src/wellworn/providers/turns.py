"""Putting together a turn that an API gives in several pieces."""

from collections.abc import Iterable

from wellworn.messages.model import Assistant, Message


def joined(pieces: Iterable[Assistant], separator: str) -> Assistant:
    listed = list(pieces)
    return Assistant(
        separator.join(piece.text for piece in listed if piece.text),
        tuple(call for piece in listed for call in piece.calls),
        served=any(piece.served for piece in listed),
    )


def with_whole_turns(messages: Iterable[Message], separator: str) -> tuple[Message, ...]:
    """The messages, with each run of the assistant's as one turn."""
    runs: list[Message | list[Assistant]] = []
    for message in messages:
        if not isinstance(message, Assistant):
            runs.append(message)
        elif runs and isinstance(runs[-1], list):
            runs[-1].append(message)
        else:
            runs.append([message])
    return tuple(joined(run, separator) if isinstance(run, list) else run for run in runs)
