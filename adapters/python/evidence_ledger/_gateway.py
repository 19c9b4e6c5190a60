"""Which of an agent's requests go to the gateway, and under which lease."""

from __future__ import annotations

import functools
import re
import socket
import time
from urllib.parse import SplitResult, urlsplit

from ._connect import home_of
from ._http import call_socket
from ._receipt import LedgerError

MODEL_PATH = re.compile(r"/(chat/completions|v1/(completions|responses|embeddings|messages))$|/models/[^/]+:\w+$")

_HOST_OF_ROUTE = {
    "openai": "api.openai.com",
    "anthropic": "api.anthropic.com",
    "gemini": "generativelanguage.googleapis.com",
}


@functools.cache
def gateway_for(base_url: str, agent: str) -> Gateway:
    """Shared, so that wrapping again does not log another lease."""
    return Gateway(base_url, agent)


class Gateway:
    def __init__(self, base_url: str, agent: str) -> None:
        self._base = urlsplit(base_url)
        self._agent = agent
        self._token: str | None = None
        self._good_until = 0.0

    def url_for(self, url: SplitResult, force: bool) -> SplitResult | None:
        """Even `force` takes only model calls: the gateway would hand another service's credentials to the vendor."""
        base = self._base
        if (url.scheme, url.netloc) == (base.scheme, base.netloc):
            return url
        route = re.sub(r"(/v1)?/*$", "", base.path, count=1)
        if url.netloc == _HOST_OF_ROUTE.get(route.split("/")[-1]) or (force and MODEL_PATH.search(url.path)):
            return base._replace(path=route + url.path, query=url.query)
        return None

    def home_lease(self) -> str | None:
        """A lease from the home, for its own gateway only. None if the ledger is down or the gateway another's."""
        if time.time() < self._good_until:
            return self._token
        try:
            run = home_of(None) / "run"
            urls = call_socket(run / "up.sock", "/status").get("urls")
            own = urlsplit(str(urls.get("gateway") if isinstance(urls, dict) else ""))
            if self._base.hostname not in ("localhost", "127.0.0.1") or own.port != self._base.port:
                return None
            lease = call_socket(run / "ingest.sock", f"/producers/{self._agent}/gateway-lease", b"{}")
        except LedgerError:
            return None
        self._token, self._good_until = str(lease["token"]), float(str(lease["expiresAt"])) / 1000 - 60
        return self._token

    def is_listening(self) -> bool:
        port = self._base.port or (443 if self._base.scheme == "https" else 80)
        try:
            socket.create_connection((self._base.hostname, port), 2).close()
        except OSError:
            return False
        return True
