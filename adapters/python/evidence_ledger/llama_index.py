"""Tool capture for LlamaIndex's workflow agents, through its instrumentation."""

from __future__ import annotations

from inspect import BoundArguments

from llama_index.core.agent.workflow import ToolCall, ToolCallResult
from llama_index.core.instrumentation import get_dispatcher
from llama_index.core.instrumentation.span_handlers import NullSpanHandler

from ._action import Action
from ._client import Client

__all__ = ["record_tools"]

_clients: list[Client] = []
_open: dict[str, Action] = {}


def record_tools(client: Client | None = None) -> None:
    """Records the tool calls of every agent in this process. Calling it again only changes the client."""
    if not _clients:
        get_dispatcher().add_span_handler(_ToolSteps())
    _clients[:] = [client or Client()]


class _ToolSteps(NullSpanHandler):
    """An agent runs each tool in a step that takes a ToolCall and gives a ToolCallResult."""

    def span_enter(self, id_: str, bound_args: BoundArguments, *_: object, **__: object) -> None:
        call = next((one for one in (*bound_args.args, *bound_args.kwargs.values()) if isinstance(one, ToolCall)), None)
        if call is not None:
            _open[id_] = _clients[0].action(
                call.tool_name, call.tool_kwargs, call_id=call.tool_id, adapter="llama-index"
            )

    def span_exit(self, id_: str, *_: object, result: object = None, **__: object) -> None:
        action = _open.pop(id_, None)
        if action is None:
            return
        if not isinstance(result, ToolCallResult):
            # It was cancelled, or waits for a person.
            action.finish("unknown", cause="interrupted")
        elif result.tool_output.is_error:
            action.fail(result.tool_output.exception or result.tool_output.content)
        else:
            action.complete(result.tool_output.content)

    def span_drop(self, id_: str, *_: object, err: BaseException | None = None, **__: object) -> None:
        action = _open.pop(id_, None)
        if action:
            action.fail(err)
