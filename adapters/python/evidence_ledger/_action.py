from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from types import TracebackType
from typing import Literal

from ._receipt import Receipt

Outcome = Literal["completed", "failed", "denied", "unknown"]

# The action whose block is running, which is the parent of any that starts meanwhile.
running: ContextVar[Action | None] = ContextVar("evidence_ledger_action", default=None)


class Action:
    """An action that has been requested. As a context manager it finishes itself, and lets any error through."""

    def __init__(
        self,
        id: str,
        session: str | None,
        emit: Callable[[str, Mapping[str, object]], Future[Receipt]],
        details: Mapping[str, object],
    ) -> None:
        self.id = id
        self.session = session
        #: Set it inside the block. Only its keyed digest and its size are recorded.
        self.output: object = None
        self._emit = emit
        self._began = time.perf_counter()
        self._known: Future[Receipt] | None = None
        self._outer: Action | None = None
        #: The receipts of its events so far, in order. None of them raises.
        self.receipts = [emit("requested", details)]

    def complete(self, output: object = None, **details: object) -> Future[Receipt]:
        return self.finish("completed", output=self.output if output is None else output, **details)

    def fail(self, error: object, **details: object) -> Future[Receipt]:
        """Records the error's class as the cause, and the error by digest."""
        cause = type(error).__name__ if isinstance(error, BaseException) else "error"
        return self.finish("failed", **{"cause": cause, "output": error, **details})

    def finish(self, outcome: Outcome, **details: object) -> Future[Receipt]:
        """The first known outcome stands, and later calls return its receipt. "unknown" may be settled later."""
        if self._known:
            return self._known
        receipt = self._emit(outcome, {"duration_ms": (time.perf_counter() - self._began) * 1000, **details})
        self.receipts.append(receipt)
        self._known = None if outcome == "unknown" else receipt
        return receipt

    def __enter__(self) -> Action:
        self._outer = running.get()
        running.set(self)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # Not `reset`, which raises if a generator is closed in another context.
        running.set(self._outer)
        if error is None:
            self.complete()
        elif isinstance(error, Exception):
            self.fail(error)
        else:
            # Cancelled or interrupted: the work may or may not have taken effect.
            self.finish("unknown", cause=type(error).__name__)

    async def __aenter__(self) -> Action:
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, trace)
