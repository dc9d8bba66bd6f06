"""One conversation at the parcel desk, held through each provider's real SDK in the way that its manual shows."""

import asyncio
import inspect
import json
from contextlib import closing
from functools import cache

import anthropic
import boto3
import openai
from botocore.config import Config
from google import genai
from google.genai import types

from tests.support.serving import SCHEMA, TOOLS

OPTIONS = {"api_key": "key", "max_retries": 0, "timeout": 20}
CLAUDE_ON_BEDROCK = "us.anthropic.claude-some-v1:0"
PROMPT = "You work at a parcel desk."


class Talk:
    """Use it in a `with` statement. `say` and `give` return the turn's text and its calls, with their arguments.

    `root` is the server's URL without a path, and `through` is applied to the SDK's client.
    """

    def __init__(self, root, through=lambda client: client, *, stream=False, is_async=False, **parameters):
        self.stream, self.is_async, self.parameters = stream, is_async, parameters
        self.history, self.call_ids = [], []
        self._runner = asyncio.Runner()
        self.original = self.connect(root)
        self.client = through(self.original)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._runner:
            self.close()

    def close(self):
        self.wait(self.original.close())

    def say(self, text):
        self.history.append({"role": "user", "content": text})
        return self.turn()

    def wait(self, value):
        async def awaited():
            return await value

        return self._runner.run(awaited()) if inspect.isawaitable(value) else value

    def final(self, manager, method):
        """The outcome of one of the SDK's stream helpers."""

        async def streamed():
            async with manager as stream:
                return await getattr(stream, method)()

        if self.is_async:
            return self.wait(streamed())
        with manager as stream:
            return getattr(stream, method)()


class ChatTalk(Talk):
    def connect(self, root):
        return (openai.AsyncOpenAI if self.is_async else openai.OpenAI)(base_url=f"{root}/v1", **OPTIONS)

    def give(self, value):
        self.history += [{"role": "tool", "tool_call_id": i, "content": json.dumps(value)} for i in self.call_ids]
        return self.turn()

    def turn(self):
        chat = self.client.chat.completions
        request = {"model": "gpt", "messages": [{"role": "system", "content": PROMPT}, *self.history], "tools": TOOLS}
        request |= self.parameters
        if self.stream:
            answer = self.final(chat.stream(**request, stream_options={"include_usage": True}), "get_final_completion")
        else:
            answer = self.wait(chat.create(**request))
        self.history.append(message := answer.choices[0].message)
        calls = message.tool_calls or ()
        self.call_ids = [call.id for call in calls]
        return message.content or "", [(call.function.name, json.loads(call.function.arguments)) for call in calls]


class ResponsesTalk(ChatTalk):
    """With `store=True` it sends only what is new, and the id of the last response."""

    previous = openai.omit

    def give(self, value):
        self.history += [
            {"type": "function_call_output", "call_id": i, "output": json.dumps(value)} for i in self.call_ids
        ]
        return self.turn()

    def turn(self):
        request = {"model": "gpt", "instructions": PROMPT, "input": self.history, "store": False}
        request |= {"tools": [{"type": "function", **TOOLS[0]["function"]}], "previous_response_id": self.previous}
        request |= self.parameters
        if self.stream:
            answer = self.final(self.client.responses.stream(**request), "get_final_response")
        else:
            answer = self.wait(self.client.responses.create(**request))
        self.answer = answer
        if request["store"]:
            self.previous, self.history = answer.id, []
        else:
            self.history += answer.output
        calls = [item for item in answer.output if item.type == "function_call"]
        self.call_ids = [call.call_id for call in calls]
        return answer.output_text, [(call.name, json.loads(call.arguments)) for call in calls]


class AnthropicTalk(Talk):
    def connect(self, root):
        return (anthropic.AsyncAnthropic if self.is_async else anthropic.Anthropic)(base_url=root, **OPTIONS)

    def give(self, value):
        results = [{"type": "tool_result", "tool_use_id": i, "content": json.dumps(value)} for i in self.call_ids]
        return self.say(results)

    def turn(self):
        request = {"model": "claude-some", "max_tokens": 2048, "system": PROMPT, "messages": self.history}
        request |= {"tools": [{"name": "get_parcel", "input_schema": SCHEMA}]} | self.parameters
        if self.stream:
            answer = self.final(self.client.messages.stream(**request), "get_final_message")
        else:
            answer = self.wait(self.client.messages.create(**request))
        self.history.append({"role": "assistant", "content": answer.content})
        calls = [block for block in answer.content if block.type == "tool_use"]
        self.call_ids = [call.id for call in calls]
        text = "".join(block.text for block in answer.content if block.type == "text")
        return text, [(call.name, call.input) for call in calls]


class GeminiTalk(Talk):
    chat = None

    def connect(self, root):
        return genai.Client(api_key="key", vertexai=False, http_options={"base_url": root})

    def close(self):
        self.wait(self.original.aio.aclose())
        self.original.close()

    def give(self, value):
        return self.say(
            [types.Part.from_function_response(name=c.name, response={"output": value}) for c in self.calls]
        )

    def say(self, message):
        if self.chat is None:
            schema = {"type": "OBJECT", "properties": {"parcel_id": {"type": "STRING"}}, "required": ["parcel_id"]}
            tools = [{"function_declarations": [{"name": "get_parcel", "parameters": schema}]}]
            chats = (self.client.aio if self.is_async else self.client).chats
            self.chat = chats.create(
                model="gemini", config={"system_instruction": PROMPT, "tools": tools} | self.parameters
            )

        async def streamed():
            return [chunk async for chunk in await self.chat.send_message_stream(message)]

        if not self.stream:
            chunks = [self.wait(self.chat.send_message(message))]
        else:
            chunks = self.wait(streamed()) if self.is_async else list(self.chat.send_message_stream(message))
        parts = [part for chunk in chunks for part in chunk.parts]
        self.calls = [part.function_call for part in parts if part.function_call]
        self.call_ids = [call.id for call in self.calls]
        return "".join(part.text or "" for part in parts), [(call.name, call.args) for call in self.calls]


class BedrockTalk(AnthropicTalk):
    def connect(self, root):
        kind = anthropic.AsyncAnthropicBedrock if self.is_async else anthropic.AnthropicBedrock
        self.parameters = {"model": CLAUDE_ON_BEDROCK} | self.parameters
        return kind(base_url=root, aws_region="us-east-1", aws_access_key="id", aws_secret_key="key", max_retries=0)


@cache
def _aws_session():
    return boto3.Session(aws_access_key_id="id", aws_secret_access_key="key", region_name="us-east-1")


def boto_client(root, service="bedrock-runtime"):
    """With these given, it looks for no credentials or defaults on the machine."""
    config = Config(retries={"total_max_attempts": 1}, proxies={}, defaults_mode="standard")
    return _aws_session().client(service, endpoint_url=root, config=config)


def converse(client, request, *, stream):
    """The content of the answer, put together as Amazon's guide does it for a stream."""
    if not stream:
        return client.converse(**request)["output"]["message"]["content"]
    content, block, written = [], {}, ""
    with closing(client.converse_stream(**request)["stream"]) as received:
        events = list(received)
    for event in events:
        match event:
            case {"contentBlockStart": {"start": block}}:
                pass
            case {"contentBlockDelta": {"delta": {"text": piece} | {"toolUse": {"input": piece}}}}:
                written += piece
            case {"contentBlockStop": _}:
                content.append(
                    {"toolUse": block["toolUse"] | {"input": json.loads(written)}} if block else {"text": written}
                )
                block, written = {}, ""
    return content


class ConverseTalk(Talk):
    def connect(self, root):
        return boto_client(root)

    def say(self, text):
        return super().say([{"text": text}] if isinstance(text, str) else text)

    def give(self, value):
        return self.say([{"toolResult": {"toolUseId": i, "content": [{"json": value}]}} for i in self.call_ids])

    def turn(self):
        request = {"modelId": CLAUDE_ON_BEDROCK, "system": [{"text": PROMPT}], "messages": self.history}
        request |= {"toolConfig": {"tools": [{"toolSpec": {"name": "get_parcel", "inputSchema": {"json": SCHEMA}}}]}}
        content = converse(self.client, request | self.parameters, stream=self.stream)
        self.history.append({"role": "assistant", "content": content})
        calls = [block["toolUse"] for block in content if "toolUse" in block]
        self.call_ids = [call["toolUseId"] for call in calls]
        return "".join(block.get("text", "") for block in content), [(call["name"], call["input"]) for call in calls]


TALKS = {"chat": ChatTalk, "responses": ResponsesTalk, "anthropic": AnthropicTalk, "gemini": GeminiTalk}
