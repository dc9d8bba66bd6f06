"""Reads the public surface, in the same way for the release and for the code under test."""

import asyncio
import inspect
import re
from importlib import import_module

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

import wellworn
from tests.release.home import bearer


def holders(ww):
    """Whatever has public names, by the way that the manual reaches it. `ww` is on the release's home."""
    memory, threads, waiting = ww.memory(user="u1"), ww.threads(user="u1"), ww.runs.get("waiting")
    with wellworn.conversation() as conversation:
        return {
            "wellworn": wellworn,
            "wellworn.integrations.langgraph": import_module("wellworn.integrations.langgraph"),
            "wellworn.integrations.openai_agents": import_module("wellworn.integrations.openai_agents"),
            "wellworn.conversation()": conversation,
            "ww": ww,
            "ww.catalog": ww.catalog,
            "ww.context()": ww.context("name", user="u1"),
            "ww.context().items[0]": ww.context("name", user="u1").items[0],
            "ww.memory()": memory,
            "ww.memory().list()": memory.list(),
            "ww.memory().list().facts[0]": memory.list().facts[0],
            "ww.memory().recall()[0]": memory.recall("name")[0],
            "ww.memory().remember()": memory.remember("The upload timed out."),
            "ww.plans": ww.plans,
            "ww.plans.next()": ww.plans.next("stocktake"),
            "ww.runs": ww.runs,
            "ww.runs.get()": waiting,
            "ww.runs.get().steps[0]": waiting.steps[0],
            "ww.runs.get().waiting": waiting.waiting,
            "ww.skills": ww.skills,
            "ww.skills.load()": ww.skills.load("damaged-tools"),
            "ww.sources": ww.sources,
            "ww.threads()": threads,
            "ww.threads().compact()": threads.compact("second-try", 300, save=False),
            "ww.threads().get()": threads.get("migration"),
        }


def signature(member):
    """Its parameters without their types, or None if it is plain data."""
    if not callable(member) or (isinstance(member, type) and issubclass(member, Exception)):
        return None
    bare = [one.replace(annotation=one.empty) for one in inspect.signature(member).parameters.values()]
    return re.sub(r"<[^=]+>", "...", str(inspect.Signature(bare)))


def mcp_tools(server):
    """The schema of each tool's arguments."""

    async def listed():
        async with (
            httpx2.AsyncClient(headers=bearer("helpdesk"), timeout=60, trust_env=False) as http,
            Client(streamable_http_client(str(server.base_url.join("/mcp")), http_client=http)) as client,
        ):
            return {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}

    return asyncio.run(listed())
