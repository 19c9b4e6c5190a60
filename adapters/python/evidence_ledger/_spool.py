"""The ledger's spool format: a file for each item, with a line of JSON and then its body."""

from __future__ import annotations

import errno
import hashlib
import json
import os
import re
import time
from pathlib import Path

from ._draft import base64url

_TYPE = "json_events"
_NAME = re.compile(r"\d{16}\.\d+\.\d+\.([\w-]+)\.spool")
_MAX_ITEMS = 50_000
_MAX_EVENTS = 1_000_000
_MAX_TALLY_BYTES = 1 << 20


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._last_stamp = 0
        self._listed_at = 0.0
        self._is_full = False

    def add(self, owner: str, count: int, body: bytes) -> str:
        """Adds an item that stands for `count` events, durably, and returns its name. A full spool only counts them."""
        if time.time() - self._listed_at > 1:
            counts = [int(name.split(".")[2]) for name, _ in self.items()]
            self._listed_at, self._is_full = time.time(), len(counts) >= _MAX_ITEMS or sum(counts) >= _MAX_EVENTS
        if self._is_full:
            with open(self.folder / f"{owner}.overflow", "a") as tally:
                tally.write(f"{count}\n" if tally.tell() < _MAX_TALLY_BYTES else "")
            raise OSError(errno.ENOSPC, "it is full")
        spooled_at = time.time_ns() // 1_000_000
        self._last_stamp = max(self._last_stamp + 1, time.time_ns() // 1000)
        name = f"{self._last_stamp:016d}.{os.getpid()}.{count}.{owner}.spool"
        heading = {"version": 1, "type": _TYPE, "spooledAt": spooled_at, "check": _check(spooled_at, body)}
        _make_private(self.folder)
        draft = self.folder / f"{name}.tmp"
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(json.dumps(heading).encode() + b"\n" + body)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(self.folder / name)
        finally:
            draft.unlink(missing_ok=True)
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return name

    def close_overflow(self, owner: str) -> None:
        """Notes how many events a full spool lost, for a spool that no ledger service drains."""
        tally = self.folder / f"{owner}.overflow"
        if not tally.exists():
            return
        lost = sum(int(line) for line in tally.read_text().split())
        note = {"id": f"gap:{time.time_ns()}", "kind": "system", "phase": "note", "cause": "spool_gap"}
        self._listed_at = 0.0
        self.add(owner, 1, json.dumps({"events": [{**note, "name": f"{lost} events lost"}]}).encode())
        tally.unlink()

    def items(self) -> list[tuple[str, str]]:
        """Each waiting item's name and owner, oldest first."""
        names = sorted(os.listdir(self.folder)) if os.path.isdir(self.folder) else []
        return [(match[0], match[1]) for match in map(_NAME.fullmatch, names) if match]

    def has(self, name: str) -> bool:
        return os.path.exists(self.folder / name)

    def read(self, name: str) -> bytes | None:
        """An item's body. One that is damaged, or from a newer version, is set aside for a person to look at."""
        first, _, body = (self.folder / name).read_bytes().partition(b"\n")
        try:
            heading = json.loads(first)
            if heading["version"] == 1 and heading["check"] == _check(heading["spooledAt"], body):
                return body
        except (ValueError, KeyError, TypeError):
            pass
        _make_private(self.folder / "set-aside")
        (self.folder / name).rename(self.folder / "set-aside" / name)
        return None

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)


def _check(spooled_at: int, body: bytes) -> str:
    return base64url(hashlib.sha256(f"{_TYPE}\n{spooled_at}\n".encode() + body).digest())


def _make_private(folder: Path) -> None:
    """`mkdir` would give the parents that it makes the default mode."""
    if not folder.is_dir():
        _make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
