"""Tool capture for CrewAI, through its event bus. It is written from CrewAI's source, and not yet run against it."""

from __future__ import annotations

import threading
from datetime import datetime
from typing import Protocol

from crewai.events import ToolUsageErrorEvent, ToolUsageFinishedEvent, ToolUsageStartedEvent, crewai_event_bus

from ._action import Action
from ._client import Client
from ._content import content_json, parsed

__all__ = ["record_tools"]


class _Usage(Protocol):
    agent_role: str | None
    tool_name: str
    tool_args: object
    timestamp: datetime


def record_tools(client: Client | None = None) -> None:
    """Records the tool calls of every crew in this process. Calling it again only changes the client."""
    if not _listeners:
        _listeners.append(_Calls())
        crewai_event_bus.on(ToolUsageStartedEvent)(_listeners[0].started)
        crewai_event_bus.on(ToolUsageFinishedEvent)(_listeners[0].finished)
        crewai_event_bus.on(ToolUsageErrorEvent)(_listeners[0].failed)
    _listeners[0].client = client or Client()


class _Calls:
    """The events have no call id, so an end is paired with a start by its agent, tool and arguments."""

    client: Client

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[tuple[str | None, str], list[tuple[bytes, Action]]] = {}
        # Handlers run on a thread pool, so an end can overtake its start. These are such ends' times.
        self._early: dict[tuple[str | None, str], list[datetime]] = {}

    def started(self, _source: object, event: _Usage) -> None:
        key, arguments = (event.agent_role, event.tool_name), parsed(event.tool_args)
        with self._lock:
            early = [ended for ended in self._early.pop(key, []) if ended >= event.timestamp]
            if early:
                self._early[key] = early[1:]
                return
            action = self.client.action(event.tool_name, arguments, adapter="crewai")
            self._open.setdefault(key, []).append((content_json(arguments), action))

    def finished(self, _source: object, event: _Usage) -> None:
        self._take(event).complete(getattr(event, "output", None))

    def failed(self, _source: object, event: _Usage) -> None:
        self._take(event).fail(getattr(event, "error", None))

    def _take(self, event: _Usage) -> Action:
        key, arguments = (event.agent_role, event.tool_name), parsed(event.tool_args)
        with self._lock:
            calls = self._open.get(key, [])
            texts = [text for text, _ in calls]
            wanted = content_json(arguments)
            # CrewAI may rewrite the arguments between the two events, so a lone open call is taken as it is.
            if wanted in texts or len(calls) == 1:
                return calls.pop(texts.index(wanted) if wanted in texts else 0)[1]
            self._early.setdefault(key, []).append(event.timestamp)
            return self.client.action(event.tool_name, arguments, adapter="crewai", inferred=True)


_listeners: list[_Calls] = []
