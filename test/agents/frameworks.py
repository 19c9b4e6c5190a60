"""One small agent for each Python framework, as its makers' guide has it. None knows of the ledger."""

import asyncio
import sys

QUESTION = "What is the weather?"


def weather() -> str:
    """The weather now."""
    return "sunny"


async def langchain() -> str:
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    agent = create_agent(ChatOpenAI(model="gpt-4o"), tools=[weather])
    return str(agent.invoke({"messages": [("user", QUESTION)]})["messages"][-1].content)


async def langgraph() -> str:
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model="gpt-4o").bind_tools([weather])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([weather]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return str(graph.compile().invoke({"messages": [("user", QUESTION)]})["messages"][-1].content)


async def openai_agents() -> str:
    from agents import Agent, Runner, function_tool

    agent = Agent(name="forecaster", model="gpt-4o", tools=[function_tool(weather)])
    return str((await Runner.run(agent, QUESTION)).final_output)


async def llama_index(streaming: bool = False) -> str:
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.llms.openai import OpenAI

    return str(await FunctionAgent(tools=[weather], llm=OpenAI(model="gpt-4o"), streaming=streaming).run(QUESTION))


async def llama_index_streaming() -> str:
    return await llama_index(streaming=True)


print(asyncio.run(globals()[sys.argv[1]]()))
