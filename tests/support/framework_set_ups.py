"""The set-ups of docs/frameworks.md, and a day at the demo's desk in each."""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

from tests.support import framework_agents as agents
from tests.support.provider import Provider
from tests.support.serving import proxy
from wellworn.demo.agent import scripted_turn
from wellworn.demo.business import INSTRUCTIONS, ToolLibrary
from wellworn.messages.model import Assistant, Call, Result, User
from wellworn.messages.results import returned
from wellworn.providers.chat_messages import write_message
from wellworn.serving.gateway import CODECS
from wellworn.serving.loop import shared_loop


@dataclass(frozen=True)
class SetUp:
    agent: Callable
    settings: str = ""
    namespace: str = ""
    structured: dict | None = None
    """Under structured output, the fields that the model gives beside its reply."""
    carried: dict = field(default_factory=dict)
    """What this server adds to each of the model's turns."""
    later_prompt: str = INSTRUCTIONS
    """The prompt once the routines have been learned."""

    @property
    def needs_node(self):
        return getattr(self.agent, "func", None) is agents.vercel_agent


_THOUGHT = "The member needs help."
_DETAILS = [{"type": "reasoning.encrypted", "data": "c2ln", "format": "openai-responses-v1", "id": "rs_1", "index": 0}]
RAW = "openai-sdk"
SET_UPS = {
    RAW: SetUp(agents.chat_sdk),
    "agents-sdk": SetUp(agents.agents_sdk),
    "agents-sdk-chat": SetUp(partial(agents.agents_sdk, chat=True)),
    "agents-sdk-namespace": SetUp(partial(agents.agents_sdk, namespace="desk"), namespace="desk."),
    "pydantic-ai": SetUp(agents.pydantic_agent),
    "langchain": SetUp(agents.langchain_agent),
    "vercel-openai-unstored": SetUp(partial(agents.vercel_agent, provider="openai", store=False)),
    "vercel-openai-chained": SetUp(
        partial(agents.vercel_agent, provider="openai", stream=True), "chained_responses = true"
    ),
    "vercel-anthropic": SetUp(partial(agents.vercel_agent, provider="anthropic", stream=True)),
    "vercel-google": SetUp(partial(agents.vercel_agent, provider="google")),
    "openrouter": SetUp(partial(agents.pydantic_agent, openrouter=True), carried={"reasoning_details": _DETAILS}),
    "vllm": SetUp(
        partial(agents.chat_sdk, model="Qwen/Qwen3-32B", chat_template_kwargs={"enable_thinking": True}, top_k=20),
        carried={"reasoning_content": _THOUGHT},
    ),
    "ollama": SetUp(partial(agents.chat_sdk, model="gpt-oss:20b", keep_alive="30m"), carried={"reasoning": _THOUGHT}),
    "anthropic-beta": SetUp(agents.anthropic_beta),
    "own-parameter": SetUp(partial(agents.chat_sdk, tenant="alder"), 'harmless_parameters = ["tenant"]'),
    "structured-output": SetUp(partial(agents.agents_sdk, output_type=agents.Reply), structured={}),
    "structured-judgement": SetUp(
        partial(agents.agents_sdk, output_type=agents.RatedReply), structured={"urgent": False}
    ),
    "bedrock-anthropic": SetUp(agents.anthropic_on_bedrock),
    "bedrock-anthropic-stream": SetUp(partial(agents.anthropic_on_bedrock, stream=True)),
    "bedrock-converse": SetUp(agents.boto_converse),
    "bedrock-converse-stream": SetUp(partial(agents.boto_converse, stream=True)),
    "foundry": SetUp(agents.anthropic_on_foundry),
    "compressed": SetUp(agents.compressing_client),
    "date-line": SetUp(agents.chat_sdk, later_prompt=f"{INSTRUCTIONS}\nThe current time is 2031-04-07 09:15."),
}


@dataclass
class Day:
    turns: list
    """Those that the model took."""
    state: dict


def day_at_the_desk(set_up, home, people, prompt=INSTRUCTIONS):
    """Each customer talks to the set-up's agent, whose model is the demo's script."""
    business, turns = ToolLibrary(customer.member for customer in people), []

    def perform(name, arguments):
        text = business.perform(Call("", name, arguments)).text
        return json.loads(text) if text.startswith("{") else text

    def reply(request):
        turns.append(turn := scripted_turn([in_the_demos_terms(set_up, one) for one in _transcript(provider, request)]))
        if set_up.structured is not None and turn.text:
            turn = Assistant(json.dumps({"reply": turn.text} | set_up.structured))
        calls = tuple(replace(call, name=set_up.namespace + call.name) for call in turn.calls)
        return write_message(replace(turn, calls=calls)) | set_up.carried

    with Provider() as provider, closing(shared_loop(home)) as loop, proxy(loop, provider.url) as port:
        provider.reply = reply
        place = agents.Place(provider.url.removesuffix("/v1"), f"http://127.0.0.1:{port}", home, prompt, perform)
        with set_up.agent(place) as say:
            for customer in people:
                heard = []
                while text := customer.say(heard):
                    heard += [User(text), Assistant(say(text, first=not heard))]
    return Day(turns, business.state())


def in_the_demos_terms(set_up, message):
    """As the script wrote it and expects it: results as JSON, tools by their bare names, and replies as plain text."""
    if isinstance(message, Result):
        value = returned(message.text).value
        return replace(message, text=value if isinstance(value, str) else json.dumps(value))
    if not isinstance(message, Assistant):
        return message
    calls = tuple(replace(call, name=call.name.removeprefix(set_up.namespace)) for call in message.calls)
    return Assistant(json.loads(message.text)["reply"] if message.text.startswith("{") else message.text, calls)


def _transcript(provider, request):
    path = provider.received.pop().target.partition("?")[0]
    if "input" in request:
        items = (provider.stored[one["id"]] if one.get("type") == "item_reference" else one for one in request["input"])
        request = request | {"input": list(items)}
    codec = next(codec for codec in CODECS if codec.matches("POST", path))
    return codec.read(path, request).conversation.messages
