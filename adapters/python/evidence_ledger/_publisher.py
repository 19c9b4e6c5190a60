from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from itertools import islice

from ._draft import Draft, Fields
from ._receipt import LedgerError, Receipt, is_retryable, pending, refusal, warn
from ._routes import Route, must_wait, results_in
from ._spool import Spool

_FRAME_EVENTS = 1000
# The ledger refuses a body of over 4 MiB whole, so one outsize event must not take its neighbours with it.
_FRAME_BYTES = 2 * 1024 * 1024
_EVENT_BYTES = 128 * 1024
_MAX_WEIGHT = 32 * 1024 * 1024
# How long to wait for the spool to empty before adding to it. A busy producer needs this to catch up.
_LINGER_SECONDS = 0.15
_IDLE_SECONDS = 0.02


class Publisher:
    """Sees each event to a receipt, a final refusal or the spool, in order. Nothing is sent ahead of the spool."""

    def __init__(self, open_route: Callable[[], Route]) -> None:
        self._open_route = open_route
        self.reset()

    def reset(self) -> None:
        """Starts over. A forked child must, since its parent still owns the queue."""
        self._route = self._open_route()
        self._lock = threading.RLock()
        # Every unsettled event, the frame in flight first.
        self._queue: dict[Draft, Future[Receipt]] = {}
        self._weight = 0
        self._pumping = False
        self._looked = False
        self._behind: tuple[Spool, str] | None = None

    def publish(self, draft: Draft) -> Future[Receipt]:
        receipt = pending()
        with self._lock:
            self._queue[draft] = receipt
            self._weight += draft.weight
            if self._weight > _MAX_WEIGHT:
                self.spool_now()
            self._wake()
        return receipt

    def flush(self, timeout: float) -> bool:
        with self._lock:
            self._wake()
        return _wait_for(lambda: self._looked and not self._queue and not self._is_behind(), timeout)

    def spool_now(self) -> None:
        """Puts every unsettled event on disk before it returns."""
        with self._lock:
            route = self._route
            while self._queue:
                drafts, frame = self._next_frame()
                try:
                    if drafts:
                        self._behind = (route.spool, route.spool.add(route.owner, len(drafts), frame))
                    receipt = Receipt("spooled")
                except OSError as error:
                    message = f"cannot write to {route.spool.folder} ({error.strerror}). Events are being lost."
                    receipt = refusal(LedgerError("file_unwritable", message))
                for draft in drafts:
                    self._settle(draft, receipt)
        try:
            route.resend()
        except (OSError, RuntimeError):
            pass  # The interpreter is exiting, and the items are safe on disk.

    def _wake(self) -> None:
        if self._pumping:
            return
        # Python waits for this thread at exit, also in a multiprocessing child. It ends as soon as it is idle.
        self._pumping = True
        try:
            threading.Thread(target=self._pump, name="evidence-ledger", daemon=False).start()
        except RuntimeError:
            self._pumping = False
            self.spool_now()

    def _pump(self) -> None:
        while True:
            try:
                self._step()
            except Exception as error:
                if not isinstance(error, LedgerError) or error.code != "ledger_unavailable":
                    warn(getattr(error, "code", "internal"), str(error))
                self._looked = True
                self.spool_now()
            _wait_for(lambda: bool(self._queue), _IDLE_SECONDS)
            with self._lock:
                if not self._queue:
                    self._pumping = False
                    return

    def _step(self) -> None:
        route = self._route
        if not self._is_behind():
            route.prepare()
        if not self._looked:
            with self._lock:
                earlier = [name for name, owner in route.spool.items() if owner.endswith(route.owner)]
                self._behind = (route.spool, earlier[-1]) if earlier else self._behind
            self._looked = True
        if not _wait_for(lambda: not self._is_behind(), _LINGER_SECONDS):
            return self.spool_now()
        with self._lock:
            drafts, frame = self._next_frame()
        if drafts:
            self._send(drafts, frame)

    def _send(self, drafts: list[Draft], frame: bytes) -> None:
        try:
            answer = self._route.send(frame)
        except LedgerError as error:
            if is_retryable(error.status):
                raise
            answer = {"results": [{"status": error.status, "code": error.code, "message": str(error)}] * len(drafts)}
        results = results_in(answer)
        for draft, result in zip(drafts, results):
            if draft.details and "index" in result:
                self._describe(draft.details)
                draft.details = None
        with self._lock:
            for draft, result in zip(drafts, results):
                if not must_wait(result):
                    self._settle(draft, _receipt_of(result, answer))
            if any(draft in self._queue for draft in drafts):
                self.spool_now()

    def _describe(self, details: bytes) -> None:
        try:
            self._route.describe(details)
        except LedgerError as error:
            refusal(error)

    def _next_frame(self) -> tuple[list[Draft], bytes]:
        route = self._route
        events: dict[Draft, bytes] = {}
        size = 0
        for draft in list(islice(self._queue, _FRAME_EVENTS)):
            try:
                sealed = draft.seal(route.identity)
            except (TypeError, ValueError) as error:
                self._settle(draft, refusal(LedgerError("event_invalid", f"a detail is not JSON ({error}).")))
                continue
            if len(sealed) > _EVENT_BYTES:
                message = f"an event's details are {len(sealed)} bytes. Pass content as input or output."
                self._settle(draft, refusal(LedgerError("too_large", message)))
                continue
            size += len(sealed)
            if size > _FRAME_BYTES:
                break
            events[draft] = sealed
        heading = json.dumps({"agent": route.owner, "leaseId": route.lease_id})[:-1].encode()
        return list(events), heading + b',"events":[' + b",".join(events.values()) + b"]}"

    def _settle(self, draft: Draft, receipt: Receipt) -> None:
        future = self._queue.pop(draft, None)
        if future:
            self._weight -= draft.weight
            if draft.details and receipt.state == "spooled":
                warn("details_dropped", 'details were not kept: their event is not logged yet. Check "ledger status".')
            future.set_result(receipt)

    def _is_behind(self) -> bool:
        behind = self._behind
        return behind is not None and behind[0].has(behind[1])


def _receipt_of(result: Fields, answer: Fields) -> Receipt:
    index = result.get("index")
    if isinstance(index, int):
        return Receipt("logged", index, str(answer.get("checkpoint")))
    return refusal(LedgerError(str(result.get("code")), str(result.get("message"))))


def _wait_for(holds: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.004)
    return True
