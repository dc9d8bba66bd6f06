"""The demo's desk as each framework's quick-start agent.

Each is a context manager. It takes a `Place`, and gives a function from a customer's message, and whether that starts a
conversation, to the reply.
"""

import asyncio
import inspect
import json
import os
import subprocess
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import anthropic
import httpx2
import openai
import zstandard
from pydantic import BaseModel

import wellworn
from tests.support.provider_sdks import CLAUDE_ON_BEDROCK, OPTIONS, boto_client, converse
from wellworn.demo.business import TOOLS
from wellworn.providers.chat_messages import write_tool

GPT, CLAUDE = "gpt-4.1-mini", "claude-sonnet-4-6"


@dataclass
class Place:
    provider: str
    """The stand-in's URL, without a path."""
    proxy: str
    home: Path
    prompt: str
    perform: Callable
    """From a tool's name and arguments to a dict, or to the text of an error."""

    def wrap(self, client):
        return wellworn.wrap(client, home=self.home)

    def text_of(self, name, arguments):
        return value if isinstance(value := self.perform(name, arguments), str) else json.dumps(value)


class Member(BaseModel):
    member_id: str
    first_name: str
    last_name: str


@dataclass
class Loan:
    loan_id: str
    item: str
    due: str
    renewals_left: int
    status: str


class Reply(BaseModel):
    reply: str


class RatedReply(Reply):
    urgent: bool


def functions(place):
    """The tools as plain functions. One returns a pydantic model, one a dataclass, and the rest dicts."""

    def function_for(tool):
        def function(*values, **named):
            value = place.perform(tool.name, dict(zip(names, values, strict=False)) | named)
            kind = {"find_member": Member, "get_loan": Loan}.get(tool.name, dict)
            return value if isinstance(value, str) else kind(**value)

        names = tool.parameters["required"]
        function.__name__, function.__doc__ = tool.name, tool.description
        function.__annotations__ = dict.fromkeys(names, str)
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        function.__signature__ = inspect.Signature([inspect.Parameter(name, kind, annotation=str) for name in names])
        return function

    return [function_for(tool) for tool in TOOLS]


def by_hand(turn, said=lambda text: text):
    """A plain loop. `turn` extends the messages with an answer and any results, and returns the reply if it is one."""
    messages = []

    def say(text, first):
        messages[:] = [*([] if first else messages), {"role": "user", "content": said(text)}]
        while (reply := turn(messages)) is None:
            pass
        return reply

    return say


@contextmanager
def chat_sdk(place, model=GPT, **extra_body):
    def turn(messages):
        sent, tools = [{"role": "system", "content": place.prompt}, *messages], list(map(write_tool, TOOLS))
        answer = client.chat.completions.create(model=model, messages=sent, tools=tools, extra_body=extra_body)
        messages.append(message := answer.choices[0].message)
        for call in message.tool_calls or ():
            text = place.text_of(call.function.name, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
        return None if message.tool_calls else message.content

    with place.wrap(openai.OpenAI(base_url=f"{place.provider}/v1", **OPTIONS)) as client:
        yield by_hand(turn)


@contextmanager
def compressing_client(place):
    """Sends Responses as Codex does: whole, not stored, and compressed with Zstandard."""

    def turn(items):
        tools = [{"type": "function", **write_tool(tool)["function"]} for tool in TOOLS]
        request = {"model": GPT, "instructions": place.prompt, "input": items, "tools": tools, "store": False}
        packed, headers = zstandard.compress(json.dumps(request).encode()), {"Content-Encoding": "zstd"}
        output = client.post("/v1/responses", content=packed, headers=headers).raise_for_status().json()["output"]
        items += output
        for call in (calls := [item for item in output if item["type"] == "function_call"]):
            text = place.text_of(call["name"], json.loads(call["arguments"]))
            items.append({"type": "function_call_output", "call_id": call["call_id"], "output": text})
        return None if calls else output[0]["content"][0]["text"]

    with httpx2.Client(base_url=place.proxy, trust_env=False, timeout=20) as client:
        yield by_hand(turn)


def _with_claude(place, ask):
    def turn(messages):
        tools = [{"name": one.name, "description": one.description, "input_schema": one.parameters} for one in TOOLS]
        answer = ask(max_tokens=1024, system=place.prompt, messages=messages, tools=tools)
        messages.append({"role": "assistant", "content": answer.content})
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": place.text_of(block.name, block.input)}
            for block in answer.content
            if block.type == "tool_use"
        ]
        return messages.append({"role": "user", "content": results}) if results else answer.content[0].text

    return by_hand(turn)


@contextmanager
def anthropic_beta(place):
    extras = {"output_config": {"task_budget": {"type": "tokens", "total": 50_000}}}
    extras |= {"diagnostics": {"previous_message_id": None}, "model": CLAUDE}
    with place.wrap(anthropic.Anthropic(base_url=place.provider, **OPTIONS)) as client:
        yield _with_claude(place, lambda **request: client.beta.messages.create(**request, **extras))


@contextmanager
def anthropic_on_foundry(place):
    with anthropic.AnthropicFoundry(base_url=f"{place.proxy}/anthropic", **OPTIONS) as client:
        yield _with_claude(place, lambda **request: client.messages.create(model=CLAUDE, **request))


@contextmanager
def anthropic_on_bedrock(place, stream=False):
    def streamed(**request):
        with client.messages.stream(**request) as events:
            return events.get_final_message()

    keys = {"aws_access_key": "id", "aws_secret_key": "key", "aws_region": "us-east-1"}
    with place.wrap(anthropic.AnthropicBedrock(base_url=place.provider, max_retries=0, **keys)) as client:
        ask = streamed if stream else client.messages.create
        yield _with_claude(place, lambda **request: ask(model=CLAUDE_ON_BEDROCK, **request))


@contextmanager
def boto_converse(place, stream=False):
    def result(use):
        value = place.perform(use["name"], use["input"])
        content = [{"text" if isinstance(value, str) else "json": value}]
        return {"toolResult": {"toolUseId": use["toolUseId"], "content": content}}

    def turn(messages):
        specs = [
            {"name": one.name, "description": one.description, "inputSchema": {"json": one.parameters}} for one in TOOLS
        ]
        request = {"modelId": CLAUDE_ON_BEDROCK, "system": [{"text": place.prompt}], "messages": messages}
        content = converse(
            client, request | {"toolConfig": {"tools": [{"toolSpec": one} for one in specs]}}, stream=stream
        )
        messages.append({"role": "assistant", "content": content})
        results = [result(block["toolUse"]) for block in content if "toolUse" in block]
        return messages.append({"role": "user", "content": results}) if results else content[0]["text"]

    with closing(place.wrap(boto_client(place.provider))) as client:
        yield by_hand(turn, lambda text: [{"text": text}])


@contextmanager
def agents_sdk(place, chat=False, namespace=None, output_type=None):
    import agents

    def say(text, first):
        items[:] = [*([] if first else items), {"role": "user", "content": text}]
        result = runner.run(agents.Runner.run(agent, items, max_turns=20, run_config=config))
        items[:] = result.to_input_list()
        return result.final_output.reply if output_type else result.final_output

    items, tools = [], list(map(agents.function_tool, functions(place)))
    if namespace:
        tools = agents.tool_namespace(name=namespace, description="The desk's books.", tools=tools)
    # On Chat Completions the SDK sets `store` by itself, but only for OpenAI's own host.
    settings = agents.ModelSettings(store=True if chat else None)
    agent = agents.Agent(
        "Desk", instructions=place.prompt, model=GPT, tools=tools, model_settings=settings, output_type=output_type
    )
    client = place.wrap(openai.AsyncOpenAI(base_url=f"{place.provider}/v1", **OPTIONS))
    agents.set_tracing_disabled(True)
    config = agents.RunConfig(model_provider=agents.OpenAIProvider(openai_client=client, use_responses=not chat))
    with asyncio.Runner() as runner:
        try:
            yield say
        finally:
            runner.run(client.close())


@contextmanager
def pydantic_agent(place, openrouter=False):
    from pydantic_ai import Agent
    from pydantic_ai.models import infer_model
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    def say(text, first):
        result = runner.run(agent.run(text, message_history=[] if first else messages))
        messages[:] = result.all_messages()
        return result.output

    http = wellworn.async_http_client(home=place.home)
    client = openai.AsyncOpenAI(base_url=f"{place.provider}/v1", http_client=http, **OPTIONS)
    provider = (OpenRouterProvider if openrouter else OpenAIProvider)(openai_client=client)
    model = infer_model("openrouter:openai/gpt-5-mini" if openrouter else f"openai:{GPT}", lambda _: provider)
    routed = {"openrouter_provider": {"sort": "price"}, "openrouter_reasoning": {"effort": "low"}}
    routed |= {"openrouter_usage": {"include": True}, "extra_body": {"session_id": "desk"}}
    messages, settings = [], routed if openrouter else None
    agent = Agent(model, instructions=place.prompt, tools=functions(place), model_settings=settings)
    with asyncio.Runner() as runner:
        try:
            yield say
        finally:
            runner.run(client.close())


@contextmanager
def langchain_agent(place):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langsmith import tracing_context

    def say(text, first):
        sent = [*([] if first else messages), {"role": "user", "content": text}]
        messages[:] = agent.invoke({"messages": sent})["messages"]
        return messages[-1].text

    with wellworn.http_client(home=place.home) as http, tracing_context(enabled=False):
        model = ChatOpenAI(
            model=GPT, use_responses_api=True, http_client=http, base_url=f"{place.provider}/v1", **OPTIONS
        )
        messages, agent = [], create_agent(model, functions(place), system_prompt=place.prompt)
        yield say


@contextmanager
def vercel_agent(place, provider, stream=False, **options):
    """Through the proxy, at the base URLs that the manual gives."""

    def tell(value):
        print(json.dumps(value), file=node.stdin, flush=True)

    def say(text, first):
        tell({"text": text, "first": first})
        while "reply" not in (heard := json.loads(node.stdout.readline())):
            tell(place.perform(heard["name"], heard["input"]))
        return heard["reply"]

    source = Path(__file__).with_name("vercel_agent.mjs").read_text(encoding="utf-8")
    command = [os.environ["WELLWORN_TEST_NODE"], "--input-type=module", "--eval", source]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=os.environ["WELLWORN_TEST_AI_SDK"], env={}, **pipes) as node:
        tell(
            {
                "provider": provider,
                "modelName": {"openai": GPT, "anthropic": CLAUDE, "google": "gemini-3-flash"}[provider],
                "baseURL": place.proxy + ("/v1" if provider == "openai" else ""),
                "instructions": place.prompt,
                "declared": [
                    {"name": t.name, "description": t.description, "names": t.parameters["required"]} for t in TOOLS
                ],
                "providerOptions": {provider: options},
                "stream": stream,
            }
        )
        yield say
