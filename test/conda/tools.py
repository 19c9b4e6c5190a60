"""An agent for each framework, with its tools captured. It prints what the framework made of the failing tool."""

import asyncio
import sys

from evidence_ledger import Client, flush

CLIENT = Client(sys.argv[1])
ERROR = LookupError("no such city")


async def weather(city: str) -> str:
    """The weather in a city."""
    await asyncio.sleep(0.2 if city == "Oslo" else 0)
    if city == "Atlantis":
        raise ERROR
    return "sunny"


async def langchain() -> None:
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    from evidence_ledger.langchain import LedgerCallbackHandler

    agent = create_agent(ChatOpenAI(model="gpt-4o"), tools=[weather])
    try:
        await agent.ainvoke({"messages": [("user", "hi")]}, {"callbacks": [LedgerCallbackHandler(CLIENT)]})
    except LookupError as error:
        print("raised", error is ERROR)


async def langgraph() -> None:
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from evidence_ledger.langchain import LedgerCallbackHandler

    model = ChatOpenAI(model="gpt-4o").bind_tools([weather])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([weather], handle_tool_errors=True))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    state = await graph.compile().ainvoke(
        {"messages": [("user", "hi")]}, {"callbacks": [LedgerCallbackHandler(CLIENT)]}
    )
    print("told", str(ERROR) in state["messages"][-2].content)


async def openai_agents() -> None:
    from agents import Agent, Runner, function_tool

    from evidence_ledger.openai_agents import record_tools

    agent = record_tools(Agent(name="forecaster", model="gpt-4o", tools=[function_tool(weather)]), CLIENT)
    print("told", str(ERROR) in str((await Runner.run(agent, "hi")).to_input_list()))


async def openai_agents_handoff() -> None:
    from agents import Agent, Runner, function_tool, handoff

    from evidence_ledger.openai_agents import record_tools

    forecaster = Agent(name="forecaster", model="gpt-4o", tools=[function_tool(weather)])
    agent = record_tools(Agent(name="desk", model="gpt-4o", handoffs=[handoff(forecaster)]), CLIENT)
    print("told", str(ERROR) in str((await Runner.run(agent, "hi")).to_input_list()))


async def llama_index() -> None:
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.llms.openai import OpenAI

    from evidence_ledger.llama_index import record_tools

    record_tools(CLIENT)
    answer = await FunctionAgent(tools=[weather], llm=OpenAI(model="gpt-4o"), streaming=False).run("hi")
    print("told", any(str(ERROR) in call.tool_output.content for call in answer.tool_calls))


asyncio.run(globals()[sys.argv[1]]())
assert flush(60)
