"""JSON over HTTP, to the bridge or to a socket in the home. It ignores proxy settings."""

from __future__ import annotations

import http.client
import json
import os
import socket
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from ._draft import Fields
from ._receipt import LedgerError

# With this, a ledger that hangs delays the agent's exit by a few seconds at most.
_TIMEOUT_SECONDS = 2.0


def call_bridge(url: str, lease: str, path: str, body: bytes | None = None) -> Fields:
    try:
        address = urlsplit(url)
        kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
        connection = kind(address.netloc, timeout=_TIMEOUT_SECONDS)
    except (ValueError, http.client.HTTPException) as error:
        raise LedgerError("ledger_unavailable", f"{url} is not an address. Check LEDGER_URL.") from error
    return _call(connection, address.path.rstrip("/") + path, {"authorization": f"Bearer {lease}"}, body)


def call_socket(socket_path: Path, path: str, body: bytes | None = None) -> Fields:
    return _call(_UnixConnection(socket_path), path, {}, body)


def _call(connection: http.client.HTTPConnection, path: str, headers: dict[str, str], body: bytes | None) -> Fields:
    try:
        if body is not None:
            headers["content-type"] = "application/json"
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        reply = json.loads(response.read())
    except (OSError, ValueError, http.client.HTTPException) as error:
        # The error's own text may quote the lease.
        message = f'the ledger did not answer ({type(error).__name__}). Check its address and "ledger status".'
        raise LedgerError("ledger_unavailable", message) from error
    finally:
        connection.close()
    if isinstance(reply, dict) and response.status < 300:
        return reply
    # Only the ledger's word on the events is final. A wrong path must not make a producer drop them.
    if isinstance(reply, dict) and reply.get("ok") is False and response.status != 404:
        raise LedgerError(str(reply.get("code")), str(reply.get("message")), response.status)
    raise LedgerError("ledger_unavailable", "the reply is not from a ledger. Check the address.")


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: Path) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(_TIMEOUT_SECONDS)
        if len(os.fsencode(self._path)) <= 100:
            self.sock.connect(str(self._path))
            return
        # A socket's address holds about 100 bytes, so a deep home is reached through a link.
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            os.symlink(self._path.parent, f"{folder}/run")
            self.sock.connect(f"{folder}/run/{self._path.name}")
