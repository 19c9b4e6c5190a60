"""The two ways to a ledger: the home's socket, and the bridge with a lease."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
import re
import threading
import time
from pathlib import Path
from typing import Protocol

from ._draft import Fields, Identity
from ._http import call_bridge, call_socket
from ._receipt import LedgerError, is_retryable, warn
from ._spool import Spool

_RETRY_SECONDS = 0.5


class Route(Protocol):
    spool: Spool
    # Whose spool items these are.
    owner: str
    lease_id: str | None
    # Known once `prepare` has succeeded.
    identity: Identity | None

    def prepare(self) -> None:
        """Learns the identity, if it can. It may raise a LedgerError."""

    def send(self, frame: bytes) -> Fields:
        """Returns the frame's receipt, or raises a LedgerError."""

    def describe(self, details: bytes) -> None:
        """Keeps the details of an event that is logged, or raises a LedgerError."""

    def resend(self) -> None:
        """Sees to it that the spool empties."""


class HomeRoute:
    def __init__(self, home: Path, agent: str) -> None:
        self._home = home
        self.spool = Spool(home / "spool")
        self.owner = agent
        self.lease_id: str | None = None
        self.identity: Identity | None = None
        self.prepare()

    def prepare(self) -> None:
        self.identity = self.identity or _identity_in(self._home, self.owner)

    def send(self, frame: bytes) -> Fields:
        return call_socket(self._home / "run/ingest.sock", f"/producers/{self.owner}/events", frame)

    def describe(self, details: bytes) -> None:
        call_socket(self._home / "run/ingest.sock", f"/producers/{self.owner}/details", details)

    def resend(self) -> None:
        """The home's own services drain its spool."""


class BridgeRoute:
    def __init__(self, url: str, lease: str, home: Path, outbox: Path, claimed_agent: str) -> None:
        self._url, self._lease, self._home = url, lease, home
        self._resending = threading.Lock()
        # How far a part-sent item has got. Repeats spend a lease's rate, so starting over might never end.
        self._progress: dict[str, int] = {}
        # The Node SDK keeps protobuf in the folder of the same name without this ending.
        self._outbox = self.spool = Spool(outbox / f"{_short_hash(url.rstrip('/'))}-json")
        self.lease_id: str | None = f"ls_{_short_hash(lease)}"
        self.owner = f"{self.lease_id}-{claimed_agent}"
        self.identity: Identity | None = None

    def prepare(self) -> None:
        if self.identity:
            return
        reply = call_bridge(self._url, self._lease, "/api/v1/lease")
        agent, origin, key = reply.get("agent"), reply.get("origin"), reply.get("digestKey")
        if not isinstance(agent, str) or not isinstance(origin, str) or not re.fullmatch(r"[\w-]+", agent):
            raise LedgerError("ledger_unavailable", "the reply is not from a ledger. Check the address.")
        self.identity = Identity(agent, origin, base64.b64decode(key) if isinstance(key, str) else None)
        self.owner = agent
        # The home's own services drain its spool, even after the agent has gone and its lease has ended.
        own = _identity_in(self._home, agent)
        if own and own.origin == origin and not self._mine():
            self.spool = Spool(self._home / "spool")
        self.resend()

    def send(self, frame: bytes) -> Fields:
        return call_bridge(self._url, self._lease, "/api/v1/events", frame)

    def describe(self, details: bytes) -> None:
        call_bridge(self._url, self._lease, "/api/v1/details", details)

    def resend(self) -> None:
        if self._mine() and self._resending.acquire(blocking=False):
            threading.Thread(target=self._resend_all, name="evidence-ledger-resend", daemon=True).start()

    def _mine(self) -> list[str]:
        """Any current lease of an agent sends what an earlier one left, if that was known or claimed as the agent's."""
        agent = self.identity.agent if self.identity else None
        return [
            name
            for name, owner in self._outbox.items()
            if owner.startswith(f"{self.lease_id}-") or re.sub(r"^ls_[0-9a-f]{16}-", "", owner) == agent
        ]

    def _resend_all(self) -> None:
        try:
            self.prepare()
            for name in self._mine():
                self._resend(name)
            self._outbox.close_overflow(self.owner)
        except (LedgerError, OSError) as error:
            warn(getattr(error, "code", "file_unreadable"), f"{error} Events wait in {self._outbox.folder}.")
            time.sleep(_RETRY_SECONDS)
        finally:
            self._resending.release()
        try:
            self.resend()
        except (OSError, RuntimeError):
            pass  # The interpreter is exiting, and the items are safe on disk.

    def _resend(self, name: str) -> None:
        frame = self._outbox.read(name)
        if frame is None:
            warn("file_unreadable", f"the spool item {name} is damaged. See {self._outbox.folder}/set-aside.")
            return
        events = json.loads(frame)["events"][self._progress.get(name, 0) :]
        for result in results_in(self.send(json.dumps({"events": events}).encode())) if events else []:
            if must_wait(result):
                raise LedgerError(str(result.get("code")), str(result.get("message")))
            if "index" not in result:
                warn(str(result.get("code")), str(result.get("message")))
            self._progress = {name: self._progress.get(name, 0) + 1}
        self._outbox.remove(name)


def results_in(receipt: Fields) -> list[Fields]:
    results = receipt.get("results")
    if isinstance(results, list) and results and all(isinstance(result, dict) for result in results):
        return results
    raise LedgerError("ledger_unavailable", "the reply is not a receipt. Check the address.")


def must_wait(result: Fields) -> bool:
    status = result.get("status")
    return not isinstance(status, int) or is_retryable(status)


def _identity_in(home: Path, agent: str) -> Identity | None:
    try:
        joined = (home / "link.json").exists()
        secrets = json.loads((home / ("link.json" if joined else "keys/secrets.json")).read_bytes())
        key = hmac.digest(base64.b64decode(secrets["secret"]), f"digest key v1\0{agent}".encode(), "sha256")
        return Identity(agent, secrets["origin"] + (f"/{secrets['machine']}" if joined else ""), key)
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
