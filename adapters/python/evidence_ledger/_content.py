"""RFC 8785 canonical JSON for any value, so that the same call has the same digest in either SDK."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import math
import re
from collections.abc import Mapping
from decimal import Decimal

# Past this many members the rest is a marker, so that a vast or much-shared value cannot stall the agent.
_MAX_MEMBERS = 1_000_000
_MAX_DEPTH = 200
_quoted = json.JSONEncoder(ensure_ascii=False).encode
_SURROGATE = re.compile("[\ud800-\udfff]")


def content_json(value: object) -> bytes:
    """The text that an input or output is digested as. It never raises."""
    try:
        text = _Writer().write(value)
    except Exception:
        return b'"[unreadable]"'
    try:
        return text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub(lambda lone: f"\\u{ord(lone.group()):04x}", text).encode()


def parsed(arguments: object) -> object:
    """A tool's arguments as a value, where a framework passes them as JSON text."""
    try:
        return json.loads(arguments) if isinstance(arguments, (str, bytes)) else arguments
    except (ValueError, RecursionError):
        return arguments


class _Writer:
    def __init__(self) -> None:
        self._ancestors: list[int] = []
        self._members = 0

    def write(self, value: object) -> str:
        if isinstance(value, str):
            return _quoted(value)
        if value is None or isinstance(value, bool):
            return "null" if value is None else "true" if value else "false"
        if isinstance(value, int):
            return str(int(value))
        if isinstance(value, float):
            return _number(float(value))
        if id(value) in self._ancestors:
            return '"[circular]"'
        if len(self._ancestors) >= _MAX_DEPTH:
            return '"[too deep]"'
        self._members += 1 + (len(value) if isinstance(value, (dict, list, tuple, set)) else 0)
        if self._members > _MAX_MEMBERS:
            return '"[too large]"'
        self._ancestors.append(id(value))
        text = self._compound(value)
        self._ancestors.pop()
        return text

    def _compound(self, value: object) -> str:
        if isinstance(value, (dict, Mapping)):
            members = sorted(value.items(), key=lambda member: str(member[0]).encode("utf-16-be", "surrogatepass"))
            return "{" + ",".join([f"{_quoted(str(key))}:{self.write(item)}" for key, item in members]) + "}"
        if isinstance(value, (list, tuple)):
            return "[" + ",".join([self.write(item) for item in value]) + "]"
        if isinstance(value, (set, frozenset)):
            return "[" + ",".join(sorted(self.write(item) for item in value)) + "]"
        return self.write(_stand_in(value))


def _stand_in(value: object) -> object:
    """It never iterates an unknown object, which would use up a generator or a stream."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        data = bytes(value)
        return {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    if isinstance(value, BaseException):
        return {"name": type(value).__name__, "message": str(value)}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    dump = getattr(type(value), "model_dump", None)
    return dump(value) if dump else repr(value)


def _number(value: float) -> str:
    """ECMAScript's spelling, which differs from Python's in where the exponent starts."""
    if not math.isfinite(value):
        return "null"
    if value == 0:
        return "0"
    if 1e-6 <= abs(value) < 1e21:
        return re.sub(r"\.0$", "", format(Decimal(repr(value)), "f"))
    return re.sub(r"e([+-])0", r"e\1", repr(value))
