"""Plays a demo through the official MCP client, and prints what it saw.

Usage: mcp_client.py URL TOKEN, or mcp_client.py COMMAND ARGUMENT...
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def play(server, mode):
    async with Client(server, mode=mode) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        people = [{"full_name": "Imke Tarrowby", "domain": f"firm{at}.example"} for at in range(25)]
        plan = {"capability": "people.email.find", "identities": people, "providers": ["hunter", "tomba"]}
        seen = {
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "tasks": await call("list_tasks"),
            "quote": await call("quote", **plan),
            "unbounded": await call("run", **plan),
            "too_low": await call("run", **plan, max_cost_micro=1),
            "run": await call("run", **plan, max_cost_micro=1_000_000),
        }
        run = seen["run"]["id"]
        hit = next(result["id"] for result in seen["run"]["results"] if result["state"] == "hit")
        once = {"name": "r", "identity": people[0], "max_cost_micro": 100_000, "idempotency_key": run}
        return seen | {
            "rated": await call("rate", run_id=run, result_id=hit, value="down"),
            "rest": await call("read_results", run_id=run, after=seen["run"]["next"]),
            "advice": await call("get_advice", run_id=run),
            "calls": [await call("call_recipe", **once) for _ in range(2)],
        }


async def main(first, *rest):
    if not first.startswith("http"):
        return [await play(StdioServerParameters(command=first, args=list(rest)), "auto")]
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {rest[0]}"}, trust_env=False, timeout=60) as http:
        return [await play(streamable_http_client(first, http_client=http), mode) for mode in ["auto", "legacy"]]


print(json.dumps(asyncio.run(main(*sys.argv[1:]))))
