from __future__ import annotations

import functools
import inspect
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar, cast
from urllib.error import HTTPError
from urllib.parse import SplitResult, quote

from ._action import Action
from ._client import Client
from ._connect import agent_id_of
from ._content import parsed
from ._draft import name_of
from ._gateway import MODEL_PATH, gateway_for
from ._receipt import refusal, warn
from ._request import Call

Fetch = TypeVar("Fetch", bound=Callable[..., object])


def wrap_fetch(fetch: Fetch, options: Mapping[str, object] | None = None) -> Fetch:
    """Wraps a function such as `requests.post`, `httpx.AsyncClient().request` or `urlopen`.

    Its model calls go through the gateway, which observes them. It reports any other request itself. The options are
    `agent_id`, `gateway_base_url`, `force_base_url`, `lease` and `session`.
    """
    router = _Router(options or {})

    @functools.wraps(fetch)
    def wrapped(*args: object, **keywords: object) -> object:
        action = None
        try:
            call = Call(fetch, args, keywords)
            action = router.route(call)
            args, keywords = tuple(call.args), call.keywords
        except Exception as error:
            refusal(error)
        if action is None:
            return fetch(*args, **keywords)
        try:
            response = fetch(*args, **keywords)
        except Exception as error:
            # `urlopen` raises a reply whose status is an error.
            if isinstance(error, HTTPError):
                _answered(action, error)
            action.fail(error)
            raise
        return _awaited(action, response) if inspect.iscoroutine(response) else _answered(action, response)

    async def wrapped_async(*args: object, **keywords: object) -> object:
        return await cast(Awaitable[object], wrapped(*args, **keywords))

    return cast(Fetch, functools.wraps(fetch)(wrapped_async) if inspect.iscoroutinefunction(fetch) else wrapped)


class _Router:
    def __init__(self, options: Mapping[str, object]) -> None:
        agent, base, lease, self._session = (
            str(options[name]) if options.get(name) else None
            for name in ("agent_id", "gateway_base_url", "lease", "session")
        )
        self._lease = (lease or os.environ.get("LEDGER_LEASE") or "").strip()
        self._force = bool(options.get("force_base_url"))
        self._client = Client(agent, session=self._session, lease=self._lease)
        self._gateway = gateway_for(base, agent_id_of(agent)) if base and re.match(r"https?://[\w.-]", base) else None
        if base and not self._gateway:
            warn("usage", "gateway_base_url is not a URL. Write it like http://localhost:3210/openai.")

    def route(self, call: Call) -> Action | None:
        """Points the call at the gateway, or starts the action that reports it."""
        if call.url is None:
            warn("usage", "wrap_fetch found no URL in a call, which it has not recorded. Pass the whole URL.")
            return None
        routed = self._gateway.url_for(call.url, self._force) if self._gateway else None
        if not self._gateway or not routed:
            # A call that carries a lease is already on its way to a gateway, and must not be counted twice.
            return None if re.search(r"evl_[\w-]{43}", f"{call.url} {call.headers}") else self._start(call, call.url)
        lease = self._lease or self._gateway.home_lease()
        # A lease may carry limits, so only an agent with none goes round a gateway that is down.
        if not lease and routed is not call.url and not self._gateway.is_listening():
            warn("gateway_down", f"nothing answers at {routed.netloc}, so model calls go direct.")
            return self._start(call, call.url)
        session = self._session and quote(self._session, safe=bytes(range(32, 127)), errors="replace")
        headers = {"x-ledger-lease": lease, "x-ledger-session": session}
        call.redirect(routed.geturl(), {name: value for name, value in headers.items() if value})
        return None

    def _start(self, call: Call, url: SplitResult) -> Action:
        request = {"method": call.method, "url": url.geturl(), "body": call.body}
        # Any login in the URL stays out of the name.
        name = f"{call.method} {url.netloc.rpartition('@')[2]}"
        if call.method != "POST" or not MODEL_PATH.search(url.path):
            return self._client.action(name, request, kind="network", adapter="wrap-fetch")
        body, in_path = parsed(call.body), re.search(r"/models/([\w.-]+):", url.path)
        stated = in_path[1] if in_path else body.get("model") if isinstance(body, dict) else None
        model = name_of(stated) if isinstance(stated, str) else None
        return self._client.action(model or name, request, kind="llm", llm={"model": model}, adapter="wrap-fetch")


async def _awaited(action: Action, reply: Awaitable[object]) -> object:
    with action:
        return _answered(action, await reply)


def _answered(action: Action, response: object) -> object:
    """The action ends with the reply's status. Its body is the agent's, and is left unread."""
    status = getattr(response, "status_code", None) or getattr(response, "status", None)
    if isinstance(status, int) and status >= 400:
        action.finish("failed", cause=f"http_{status}")
    elif status is None and any(hasattr(response, name) for name in ("__await__", "__enter__", "__aenter__")):
        # Such as httpx's `stream` or aiohttp's `post`, which have sent nothing yet.
        action.finish("unknown", cause="reply_not_seen")
    else:
        action.complete()
    return response
