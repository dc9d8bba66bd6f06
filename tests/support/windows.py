"""One person's long conversation, and the ways in which applications cut and reword it before each call."""

import random
from dataclasses import replace

from wellworn.messages.model import Assistant, Call, Result, System, User

PROMPT = System("You are a payments assistant.")


def exchanges(size, *, calls=True, seed=0):
    """Each is a message of the user with all that follows it."""
    dice, found = random.Random(seed), []
    for amount in dice.sample(range(11, 990), size):
        call = Call(f"call_{dice.getrandbits(64):x}", "send_money", {"amount": amount, "account": "NL-88213407"})
        paid = [Assistant(calls=(call,)), Result(call.id, '{"status": "sent"}')] if calls else []
        found.append([User(f"Send {amount} dollars to my landlord"), *paid, Assistant(f"I sent {amount} dollars.")])
    return found


def _flat(some):
    return [message for exchange in some for message in exchange]


def _reworded(now, wording):
    return [User(wording.format(now[0].text)), *now[1:]]


def _cleared(message):
    return replace(message, text="[cleared]") if isinstance(message, Result) else message


WAYS = {
    "the last three exchanges": lambda past, now: [*_flat(past[-2:]), *now],
    "the last exchange": lambda past, now: [*_flat(past[-1:]), *now],
    "the last seven messages": lambda past, now: [*_flat(past), *now][-7:],
    "the first and the last": lambda past, now: [*_flat(past[:1] + past[1:][-2:]), *now],
    "a summary": lambda past, now: [
        *[User(f"So far: {len(past)} payments.")] * (len(past) > 4),
        *_flat(past[-4:]),
        *now,
    ],
    "context after": lambda past, now: [*_flat(past), *_reworded(now, f"{{}}\n\nNote {len(past)}")],
    "context before": lambda past, now: [*_flat(past), *_reworded(now, f"<memo>{len(past)}</memo> {{}}")],
    "context apart": lambda past, now: [*_flat(past), User(f"Retrieved: note {len(past)}"), *now],
    "context in a window": lambda past, now: [*_flat(past[-2:]), *_reworded(now, f"[day {len(past)}] {{}}")],
    "old results cleared": lambda past, now: [*map(_cleared, _flat(past)), *now],
}


def model_calls(conversation, way):
    """What is sent at each call, followed by its answer."""
    for number, exchange in enumerate(conversation):
        for at, turn in enumerate(exchange):
            if isinstance(turn, Assistant):
                yield (PROMPT, *WAYS[way](conversation[:number], exchange[:at]), turn)


def turns_of(messages):
    return [one for one in messages if isinstance(one, Assistant)]
