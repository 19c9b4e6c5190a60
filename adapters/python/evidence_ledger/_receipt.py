from __future__ import annotations

import logging
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal

_told: set[str] = set()


@dataclass(frozen=True)
class Receipt:
    """What became of an event: logged at an index under a signed checkpoint, safe on disk, or refused."""

    state: Literal["logged", "spooled", "refused"]
    index: int | None = None
    checkpoint: str | None = None
    code: str | None = None
    message: str | None = None


class LedgerError(Exception):
    """Why a request got no receipt. It never reaches the agent."""

    def __init__(self, code: str, message: str, status: int = 503) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


def is_retryable(status: int) -> bool:
    return status in (401, 429) or status >= 500


def warn(code: str, message: str) -> None:
    """Logs each kind of trouble once. `warnings.warn` would raise under `-W error`."""
    if code not in _told:
        _told.add(code)
        logging.getLogger("evidence_ledger").warning("%s: %s", code, message)


def refusal(error: Exception) -> Receipt:
    code = error.code if isinstance(error, LedgerError) else "internal"
    warn(code, str(error))
    return Receipt("refused", code=code, message=str(error))


def pending() -> Future[Receipt]:
    """A future that its holder cannot cancel."""
    future: Future[Receipt] = Future()
    future.set_running_or_notify_cancel()
    return future


def refused_now(error: Exception) -> Future[Receipt]:
    future = pending()
    future.set_result(refusal(error))
    return future
