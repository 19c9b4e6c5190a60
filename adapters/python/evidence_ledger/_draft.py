"""What a caller says about an action, and how that becomes an event that the ledger accepts."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
import os
import re
import time
from collections.abc import Mapping
from typing import NamedTuple

from ._content import content_json
from ._receipt import LedgerError

Fields = dict[str, object]

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:-]{0,159}")
_PSEUDONYM = re.compile(r"ses_[0-9a-f]{32}")
_NAME_CHARACTERS = 512
_DETAILS = ("duration_ms", "tool", "llm", "process", "decision", "evaluation", "intent", "inferred")
_WHOSE = ("actionId", "sessionId", "name", "timeMicros")
# An event's details go three levels deep. The ledger refuses a whole frame that is nested too deeply.
_MAX_DEPTH = 8


class Identity(NamedTuple):
    agent: str
    origin: str
    digest_key: bytes | None


class Draft:
    """An event whose content is still in the clear. It is only ever in memory."""

    def __init__(self, subject: Fields, phase: str, details: Mapping[str, object]) -> None:
        self._event = {**subject, "id": new_id("evt"), "phase": phase, "timeMicros": time.time_ns() // 1000}
        self._content: dict[str, bytes] = {}
        self._sealed: bytes | None = None
        #: The request that keeps its details. It never waits on disk.
        self.details: bytes | None = None
        for name, value in details.items():
            if value is None:
                continue
            if name in ("input", "output"):
                # Taken now, since the agent may change its values afterwards.
                self._content[name] = content_json(value)
            elif name == "details" and isinstance(value, Mapping):
                whose: Fields = {key: self._event[key] for key in _WHOSE if key in self._event}
                given: Fields = {"cwd": os.getcwd(), **{key: one for key, one in value.items() if one is not None}}
                whose["details"] = given
                self.details = content_json(whose)
            elif name == "cause":
                self._event[name] = code_of(value)
            elif name == "related" and isinstance(value, (list, tuple)):
                self._event["relatedActionIds"] = [id_of(one) for one in value[:16]]
            elif name in _DETAILS:
                self._event[_camel(name)] = _with_camel_keys(value)
            else:
                # The ledger would refuse it too, but it could wait in the spool first, in the clear.
                raise LedgerError("event_invalid", f'an event has no "{name}". Pass content as input or output.')
        self.weight = 1000 + sum(map(len, self._content.values())) + len(self.details or b"")

    def seal(self, identity: Identity | None) -> bytes:
        """The event as JSON, the same each time. Without a key the content leaves only its size."""
        if self._sealed is None:
            event = self._event
            if identity and "sessionId" in event:
                event["sessionId"] = _pseudonym(identity.origin, str(event["sessionId"]))
            for name, text in self._content.items():
                event[f"{name}Bytes"] = len(text)
                if identity and identity.digest_key:
                    event[f"{name}Digest"] = _digest(identity.digest_key, event, text)
            self._content = {}
            self._sealed = json.dumps(event, separators=(",", ":"), allow_nan=False).encode()
        return self._sealed


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(16).hex()}"


def id_of(value: object) -> str:
    """An id as it is, if it is valid, and otherwise one derived from it."""
    text = str(value)
    return text if _ID.fullmatch(text) else f"act_{hashlib.sha256(content_json([text])).hexdigest()[:32]}"


def name_of(value: object) -> str | None:
    return None if value is None else str(value)[:_NAME_CHARACTERS]


def code_of(value: object) -> str | None:
    """Turns a name such as TypeError into type_error."""
    words = re.sub(r"([a-z0-9])([A-Z])", r"\1_\2", str(value)).lower()
    return re.sub(r"[^a-z0-9_.:-]+", "_", words).lstrip("_.:-")[:64] or None


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _pseudonym(origin: str, session: str) -> str:
    if _PSEUDONYM.fullmatch(session):
        return session
    return "ses_" + hashlib.sha256(f"{origin}\0{session}".encode(errors="replace")).hexdigest()[:32]


def _digest(agent_key: bytes, event: Fields, text: bytes) -> str:
    context = f"value-key v1\0{event.get('sessionId', '')}\0{event.get('callId', '')}\0".encode(errors="replace")
    key = hmac.digest(agent_key, context + text, "sha256")
    return "hmac-sha256:" + base64url(hmac.digest(key, text, "sha256"))


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def _with_camel_keys(value: object, depth: int = 0) -> object:
    if depth > _MAX_DEPTH:
        raise LedgerError("event_invalid", "a detail is nested too deeply. Pass content as input or output.")
    if isinstance(value, dict):
        return {_camel(key): _with_camel_keys(item, depth + 1) for key, item in value.items()}
    return [_with_camel_keys(item, depth + 1) for item in value] if isinstance(value, (list, tuple)) else value
