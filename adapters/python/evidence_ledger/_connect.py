"""Finds the ledger. Clients with the same way in share one publisher, and so one queue and one order."""

from __future__ import annotations

import atexit
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from ._publisher import Publisher
from ._receipt import LedgerError
from ._routes import BridgeRoute, HomeRoute, Route

_publishers: dict[tuple[str, str], Publisher] = {}


def publisher_for(
    agent_id: str | None, url: str | None, lease: str | None, home: str | None, outbox: str | None
) -> Publisher:
    agent, folder = agent_id_of(agent_id), home_of(home)
    address = url or (None if home else os.environ.get("LEDGER_URL")) or ""
    if not address:
        return _shared((str(folder), agent), lambda: HomeRoute(folder, agent))
    token = (lease or os.environ.get("LEDGER_LEASE") or "").strip()
    if not token:
        raise LedgerError("lease_missing", f'{address} needs a lease. Set LEDGER_LEASE from "ledger lease issue".')
    waiting = Path(outbox or os.environ.get("LEDGER_OUTBOX") or folder / "outbox").absolute()
    return _shared((address, token), lambda: BridgeRoute(address, token, folder, waiting, agent))


def flush(timeout: float = 5.0) -> bool:
    """Waits until every event of this process is logged or refused, spooled ones too. Says whether it was in time."""
    deadline = time.monotonic() + timeout
    return all([publisher.flush(deadline - time.monotonic()) for publisher in list(_publishers.values())])


def home_of(home: str | None) -> Path:
    folder = Path(home or os.environ.get("LEDGER_HOME") or os.path.expanduser("~/.evidence-ledger")).absolute()
    if os.path.isfile(folder / "format") and (folder / "format").read_text().strip() != "evidence-ledger home 1":
        raise LedgerError("format_unsupported", f"the home {folder} is from a newer version. Upgrade evidence_ledger.")
    return folder


def agent_id_of(name: object) -> str:
    """The nearest valid agent id, since refusing a name would lose its events."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", str(name or "")).lstrip("_-")[:64] or "default"


def _shared(key: tuple[str, str], open_route: Callable[[], Route]) -> Publisher:
    return _publishers.get(key) or _publishers.setdefault(key, Publisher(open_route))


def _spool_all() -> None:
    for publisher in list(_publishers.values()):
        publisher.spool_now()


def _reset_all() -> None:
    for publisher in _publishers.values():
        publisher.reset()


atexit.register(_spool_all)
os.register_at_fork(after_in_child=_reset_all)
