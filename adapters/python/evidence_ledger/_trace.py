from __future__ import annotations

import threading
from collections.abc import Mapping
from concurrent.futures import Future

from ._action import Action
from ._client import Client
from ._draft import name_of
from ._receipt import Receipt, refused_now

_REQUESTS = {"tool_call": "tool", "llm_request": "llm", "agent_process_started": "process"}
_OUTCOMES = {"tool_result": "tool", "llm_response": "llm", "agent_process_exited": "process"}
_MAX_OPEN = 10_000

# Requests with no outcome yet, oldest first, each with its agent, kind, name and call id.
_open: dict[Action, tuple[object, ...]] = {}
_lock = threading.Lock()


def log_trace(trace: Mapping[str, object]) -> Future[Receipt]:
    """Records `{"agent_id", "type", "data"}`. `data` is kept by digest, and `data["tool"]` names the event."""
    try:
        return _log(trace)
    except Exception as error:
        return refused_now(error)


def _log(trace: Mapping[str, object]) -> Future[Receipt]:
    agent, label, data = _text(trace, "agent_id"), str(trace.get("type")), trace.get("data")
    fields = data if isinstance(data, Mapping) else {}
    name, call_id = _text(fields, "tool", "model", "name"), _text(fields, "call_id", "id")
    client = Client(agent, session=_text(trace, "session"))
    kind = _REQUESTS.get(label) or _OUTCOMES.get(label)
    if label in ("stdout", "stderr"):
        return client.note(label, kind="process", output=data)
    if kind is None:
        return client.note(name, cause=label, input=data)
    key = (agent, client.session, kind, name, call_id)
    llm = {"model": name} if kind == "llm" else None
    if label in _REQUESTS:
        action = client.action(name, data, kind=kind, call_id=call_id, llm=llm)
        with _lock:
            _open[action] = key
            if len(_open) > _MAX_OPEN:
                del _open[next(iter(_open))]
        return action.receipts[0]
    action = _take(key) or client.action(name, kind=kind, call_id=call_id, llm=llm, inferred=True)
    if fields.get("error") or fields.get("exit_code"):
        return action.fail(fields.get("error"), output=data)
    return action.complete(data)


def _take(key: tuple[object, ...]) -> Action | None:
    """The newest open request that has each thing that the outcome states."""
    with _lock:
        for action, known in reversed(_open.items()):
            if known[:3] == key[:3] and all(mine in (None, its) for mine, its in zip(key[3:], known[3:])):
                del _open[action]
                return action
    return None


def _text(fields: Mapping[str, object], *keys: str) -> str | None:
    return next((name_of(fields[key]) for key in keys if isinstance(fields.get(key), (str, int))), None)
