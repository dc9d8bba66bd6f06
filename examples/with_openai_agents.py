"""An agent of the OpenAI Agents SDK: make a wrapped client its default."""

import asyncio

from agents import (
    Agent,
    ModelSettings,
    Runner,
    TResponseInputItem,
    function_tool,
    set_default_openai_client,
    set_tracing_disabled,
)
from openai import AsyncOpenAI
from parcel_desk import MODEL, PROMPT, QUESTIONS, get_parcel

import wellworn

set_tracing_disabled(True)
set_default_openai_client(wellworn.wrap(AsyncOpenAI()))

agent = Agent(
    name="Parcel desk",
    instructions=PROMPT,
    model=MODEL,
    tools=[function_tool(get_parcel)],
    # So that this short example is served at once. Without it, serving can start after 20 recorded calls.
    model_settings=ModelSettings(store=False),
)


async def main() -> None:
    items: list[TResponseInputItem] = []
    for question in QUESTIONS:
        result = await Runner.run(agent, [*items, {"role": "user", "content": question}])
        items = result.to_input_list()
        print(result.final_output)


asyncio.run(main())
