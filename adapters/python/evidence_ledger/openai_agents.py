"""Tool capture for the OpenAI Agents SDK. Its run hooks show a failed tool as a success, so each tool is wrapped."""

from __future__ import annotations

import copy
from collections.abc import Awaitable, Callable

from agents import Agent, FunctionTool, Handoff
from agents.tool import resolve_function_tool_failure_error_function, set_function_tool_failure_error_function

from ._action import running
from ._client import Client
from ._content import parsed

__all__ = ["record_tools"]


def record_tools(agent: Agent, client: Client | None = None) -> Agent:
    """Records the function tools and MCP tools of `agent`, and of those that it hands off to. Returns `agent`."""
    if "get_all_tools" in vars(agent):
        return agent
    recorder = client or Client()
    get_all_tools = agent.get_all_tools

    async def get_recorded_tools(*args: object, **keywords: object) -> list[object]:
        # Done at each turn, since handoffs are often added after the agent is made.
        for place, target in enumerate(agent.handoffs):
            agent.handoffs[place] = _follow(target, recorder)
        tools = await get_all_tools(*args, **keywords)
        return [_recorded(tool, recorder) if isinstance(tool, FunctionTool) else tool for tool in tools]

    agent.get_all_tools = get_recorded_tools
    return agent


def _follow(target: Agent | Handoff, client: Client) -> Agent | Handoff:
    if isinstance(target, Agent):
        return record_tools(target, client)
    invoke: Callable[..., Awaitable[Agent]] = target.on_invoke_handoff

    async def invoke_recorded_handoff(*args: object) -> Agent:
        return record_tools(await invoke(*args), client)

    if getattr(invoke, "__name__", None) != invoke_recorded_handoff.__name__:
        target.on_invoke_handoff = invoke_recorded_handoff
    return target


def _recorded(original: FunctionTool, client: Client) -> FunctionTool:
    tool = copy.copy(original)
    invoke = tool.on_invoke_tool
    explain = resolve_function_tool_failure_error_function(tool)

    def note_failure(context: object, error: Exception) -> object:
        action = running.get()
        if action:
            action.fail(error)
        return explain(context, error)

    async def invoke_recorded(context: object, arguments: str) -> object:
        call_id = getattr(context, "tool_call_id", None)
        with client.action(tool.name, parsed(arguments), call_id=call_id, adapter="openai-agents") as action:
            action.output = await invoke(context, arguments)
            return action.output

    if explain is not None:
        set_function_tool_failure_error_function(tool, note_failure)
    tool.on_invoke_tool = invoke_recorded
    return tool
