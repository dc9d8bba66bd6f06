"""Choosing the items that fit a budget. An item is given whole or not at all, since half of a rule may mislead."""

from collections.abc import Mapping, Sequence

from wellworn.context.model import Found, Item, Omitted, labelled
from wellworn.context.views import View
from wellworn.memory.threads.tokens import Counter

_IN_TIME = "messages"  # offered newest first, taken without gaps, and shown in the order in which they were said


def fit(
    offers: Mapping[str, Sequence[Found]], view: View, budget: int, count: Counter
) -> tuple[str, tuple[Item, ...], tuple[Omitted, ...]]:
    items = [
        Item(layer, found.origin, found.text, count(labelled(layer, found) + "\n"))
        for layer, offered in offers.items()
        for found in offered
    ]
    taken = list(range(len(items)))
    if sum(item.tokens for item in items) > budget:
        taken = _choose(items, view, budget - count(_remark(len(items))))
    while True:
        chosen = set(taken)
        shown: list[Item] = []
        for layer in view:
            own = [item for at, item in enumerate(items) if at in chosen and item.layer == layer]
            shown += reversed(own) if layer == _IN_TIME else own
        omitted = tuple(Omitted(one.layer, one.origin, one.tokens) for at, one in enumerate(items) if at not in chosen)
        lines = [labelled(item.layer, Found(item.origin, item.text)) for item in shown]
        text = "\n".join([*lines, _remark(len(omitted))] if omitted and lines else lines)
        if not taken or count(text) <= budget:
            return text, tuple(shown), omitted
        taken.pop()  # a tokenizer may count the whole as more than its parts


def _remark(left_out: int) -> str:
    return f"[{left_out} more left out for lack of room]"


def _choose(items: Sequence[Item], view: View, room: int) -> list[int]:
    """First each layer's best item, then each layer up to its share, then whatever still fits, in the view's order."""
    layers = {layer: own for layer in view if (own := [at for at, item in enumerate(items) if item.layer == layer])}
    whole, shares = room, sum(view[layer] for layer in layers)
    taken: list[int] = []

    def take(layer: str, offered: Sequence[int], allowance: float) -> None:
        nonlocal room
        allowance -= sum(items[at].tokens for at in layers[layer] if at in taken)
        for at in offered:
            if at in taken:
                continue
            if items[at].tokens <= min(room, allowance):
                taken.append(at)
                room, allowance = room - items[at].tokens, allowance - items[at].tokens
            elif layer == _IN_TIME:
                return

    for layer, own in layers.items():
        take(layer, own[:1], whole / 2 if taken else whole)
    for layer, own in layers.items():
        take(layer, own, whole * view[layer] / shares)
    for layer, own in layers.items():
        take(layer, own, whole)
    return taken
