"""A provider that bills with a prompt cache, by each provider's published rules, and a meter on both sides of it."""

import json
import random
import re
import time
from dataclasses import dataclass, replace
from functools import cache
from hashlib import blake2b

from genai_prices import Usage, calc_price

from wellworn.deciding.decision import Forwarded, Served
from wellworn.history.history import History
from wellworn.messages.model import Assistant, Conversation, Limits, System, User
from wellworn.providers.anthropic import AnthropicMessages
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.chat_messages import write_message, write_tool
from wellworn.providers.codec import ModelCall
from wellworn.providers.gemini import GeminiContent
from wellworn.recording import trail
from wellworn.serving.calls import Caller, ObservedCall
from wellworn.serving.loop import read_call

_PIECE = re.compile(r" ?[A-Za-z]{1,8}| ?\d{1,3}| ?[^\w\s]{1,2}|.", re.DOTALL)


@dataclass(frozen=True)
class Rules:
    model: str
    api: str = "chat"
    shortest: float = 1024
    step: int = 1
    hits: float = 1
    marks: str | None = None
    """Where the application puts `cache_control`, if the provider caches only on request."""


KINDS = {
    "no cache": Rules("gpt-4o", shortest=float("inf")),
    "OpenAI at half price": Rules("gpt-4o", step=128),
    "OpenAI at a tenth": Rules("gpt-5", step=128),
    "DeepSeek": Rules("deepseek-chat", shortest=64, step=64),
    "Gemini, which misses one in five": Rules("gemini-2.5-flash", "gemini", hits=0.8),
    "Anthropic, marked at the prompt": Rules("claude-sonnet-4-5", "anthropic", marks="prompt"),
    "Anthropic, marked at the last message": Rules("claude-sonnet-4-5", "anthropic", marks="end"),
}


@cache
def pieces(text):
    """Tokens of a kind: a word is one, and JSON takes about twice as many for its length."""
    return _PIECE.findall(text)


class Biller:
    def __init__(self, rules):
        self.rules, self.dollars, self._cached = rules, 0.0, set()

    def call(self, prefixes, prompt, output):
        """Returns the usage. A prefix ends with a message, and is given by its digest and its tokens."""
        rules, (digest, size) = self.rules, prefixes[-1]
        marked = {None: prefixes, "prompt": [prompt], "end": [prompt, prefixes[-1]]}[rules.marks]
        reach = marked[-1][1]
        read = max((length for key, length in prefixes if key in self._cached and length <= reach), default=0)
        # Whether a call misses goes by the call, so that it does so with Wellworn and without.
        read = read // rules.step * rules.step if random.Random(digest).random() < rules.hits else 0
        self._cached.update(key for key, length in marked if length >= rules.shortest)
        written = reach - read if rules.marks and reach >= rules.shortest else 0
        plain, *more = _prices(rules.model)
        self.dollars += size * plain + read * more[0] + written * more[1] + output * more[2]
        return size, read, written, output


def bill_both_ways(rules, conversations, is_served, observe, tokenize=pieces):
    """The dollars without Wellworn and with it. `observe` gets each call of the latter, as a door would give it."""
    without, beside = Biller(rules), Biller(rules)
    for number, conversation in enumerate(conversations):
        messages, digest, size, prefixes = conversation.messages, b"", 0, []
        for part in (json.dumps([write_tool(one) for one in conversation.tools]), *map(_rendered, messages)):
            digest, size = blake2b(digest + part.encode()).digest(), size + len(tokenize(part)) + 3
            prefixes.append((digest, size))
        prompt = prefixes[sum(isinstance(one, System) for one in messages)]
        for at, turn in enumerate(messages):
            if isinstance(turn, Assistant):
                call = prefixes[: at + 1], prompt, prefixes[at + 1][1] - prefixes[at][1]
                without.call(*call)
                served = is_served(number, at, turn)
                counts = (0, 0, 0, 0) if served else beside.call(*call)
                request = replace(conversation, messages=messages[:at], model=rules.model)
                observe(_observed(rules, number, request, turn, served, counts))
    return without.dollars, beside.dollars


def billed(kind, conversations, is_served, tokenize=pieces):
    """The same, and the lines that the trail would get. It takes no store, and so little time."""
    lines = []

    def observe(observed):
        number = int(observed.caller.conversation) + 1
        lines.append(replace(read_call(observed, None).line, worth=1, conversation=number))

    return *bill_both_ways(KINDS[kind], conversations, is_served, observe, tokenize), lines


def keep(store, lines):
    """In the trail, with as many conversations in the history for them to point to."""
    History(store).add(Conversation((User(f"Hello {number}"),)) for number in range(lines[-1].conversation))
    with store.write() as connection:
        trail.append(connection, store.workspace, lines)


@cache
def _prices(model):
    """Of a token of input, and what is added to that if it is read, if it is written, and for a token of output."""
    kinds = ({}, {"cache_read_tokens": 1}, {"cache_write_tokens": 1}, {"output_tokens": 1})
    plain, *others = (float(calc_price(Usage(input_tokens=1, **kind), model).total_price) for kind in kinds)
    return plain, *(price - plain for price in others)


def _rendered(message):
    calls = message.calls if isinstance(message, Assistant) else ()
    return message.text + "".join(call.name + json.dumps(call.arguments) for call in calls)


def _observed(rules, number, request, turn, served, counts):
    size, read, written, output = counts
    said = [{"text": turn.text}] if turn.text else []
    if rules.api == "anthropic":
        usage = {"input_tokens": size - read - written, "output_tokens": output}
        usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        content = [part | {"type": "text"} for part in said]
        content += [{"type": "tool_use", "id": one.id, "name": one.name, "input": one.arguments} for one in turn.calls]
        codec, body = AnthropicMessages(), {"content": content, "stop_reason": "end_turn", "usage": usage}
        body |= {"type": "message", "role": "assistant"}
    elif rules.api == "gemini":
        usage = {"promptTokenCount": size, "cachedContentTokenCount": read, "candidatesTokenCount": output}
        parts = said + [{"functionCall": {"id": one.id, "name": one.name, "args": one.arguments}} for one in turn.calls]
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        codec, body = GeminiContent(), {"candidates": [candidate], "usageMetadata": usage}
    else:
        usage = {"prompt_tokens": size, "completion_tokens": output, "prompt_tokens_details": {"cached_tokens": read}}
        choice = {"index": 0, "message": write_message(turn), "finish_reason": "stop"}
        codec, body = ChatCompletions(), {"choices": [choice], "usage": usage}
    verdict = Served("a_routine") if served else Forwarded("no routine fits")
    caller, call = Caller("default", conversation=str(number)), ModelCall(conversation=request, limits=Limits())
    return ObservedCall(
        caller, codec, "", b"", call, verdict, 200, "application/json", "", json.dumps(body).encode(), time.time(), 0.5
    )
