"""Tool capture for LangChain and LangGraph."""

from __future__ import annotations

from collections.abc import Mapping
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from ._action import Action
from ._client import Client

__all__ = ["LedgerCallbackHandler"]


class LedgerCallbackHandler(BaseCallbackHandler):
    """Records each tool call. Pass it in a run's config: `{"callbacks": [LedgerCallbackHandler()]}`."""

    # Otherwise an async run calls it on a thread pool, outside the caller's context.
    run_inline = True

    def __init__(self, client: Client | None = None) -> None:
        self._client = client or Client()
        self._open: dict[UUID, Action] = {}

    def on_tool_start(
        self,
        serialized: Mapping[str, object] | None,
        input_str: str,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        metadata: Mapping[str, object] | None = None,
        inputs: object = None,
        **details: object,
    ) -> None:
        outer = self._open.get(parent_run_id) if parent_run_id else None
        self._open[run_id] = self._client.action(
            str((serialized or {}).get("name") or details.get("name") or "tool"),
            input_str if inputs is None else inputs,
            call_id=details.get("tool_call_id"),
            parent=outer and outer.id,
            session=self._client.session or (metadata or {}).get("thread_id"),
            adapter="langchain",
        )

    def on_tool_end(self, output: object, *, run_id: UUID, **_: object) -> None:
        action = self._open.pop(run_id, None)
        content = getattr(output, "content", output)
        # A tool that handles its own errors returns them as a message.
        if action and getattr(output, "status", None) == "error":
            action.fail(content)
        elif action:
            action.complete(content)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: object) -> None:
        action = self._open.pop(run_id, None)
        # LangGraph pauses or redirects a run by raising, which is no failure of the tool.
        if action and any(kind.__name__ == "GraphBubbleUp" for kind in type(error).__mro__):
            action.finish("unknown", cause=type(error).__name__)
        elif action:
            action.fail(error)
