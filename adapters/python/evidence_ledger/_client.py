from __future__ import annotations

import os
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial

from ._action import Action, running
from ._connect import publisher_for
from ._draft import Draft, Fields, code_of, id_of, name_of, new_id
from ._publisher import Publisher
from ._receipt import Receipt, refusal, refused_now


class Client:
    """Records an agent's actions, through `LEDGER_URL` and `LEDGER_LEASE`, else through the home. It never raises."""

    def __init__(
        self,
        agent_id: str | None = None,
        *,
        session: str | None = None,
        parent: str | None = None,
        project: str | None = None,
        url: str | None = None,
        lease: str | None = None,
        home: str | None = None,
        outbox: str | None = None,
    ) -> None:
        self.session = session or os.environ.get("LEDGER_SESSION") or None
        self._parent = parent or os.environ.get("LEDGER_PARENT_ACTION")
        self._shared = {"claimedAgent": name_of(agent_id), "project": name_of(project)}
        self._publisher: Publisher | Exception
        try:
            self._publisher = publisher_for(agent_id, url, lease, home, outbox)
        except Exception as error:
            refusal(error)
            self._publisher = error

    def action(self, name: str | None, input: object = None, *, kind: str = "tool", **facts: object) -> Action:
        """Records a request. Use the action in a `with` block, or finish it yourself.

        It takes `id`, `call_id`, `session`, `parent` and `adapter`, and an event's details in snake case.
        """
        action_id = id_of(facts.pop("id", None) or new_id("act"))
        subject = self._subject(kind, name, action_id, facts)
        session = str(subject["sessionId"]) if "sessionId" in subject else None
        return Action(action_id, session, partial(self._emit, subject), {"input": input, **facts})

    def note(self, name: str | None, *, kind: str = "other", **facts: object) -> Future[Receipt]:
        """Records a fact that changes no action's state. With `id` it is a note on that action."""
        action_id = facts.pop("id", None)
        return self._emit(self._subject(kind, name, id_of(action_id) if action_id else None, facts), "note", facts)

    def flush(self, timeout: float = 5.0) -> bool:
        """Waits until every event so far is logged or refused, spooled ones too. Says whether that was in time."""
        return isinstance(self._publisher, Publisher) and self._publisher.flush(timeout)

    def _subject(self, kind: str, name: str | None, action_id: str | None, facts: Fields) -> Fields:
        """Takes from `facts` what all events of the action share."""
        outer = running.get()
        session = facts.pop("session", None) or self.session or (outer and outer.session)
        parent = facts.pop("parent", None) or (outer.id if outer else self._parent)
        adapter = facts.pop("adapter", None)
        subject: Fields = {
            **self._shared,
            "kind": kind,
            "name": name_of(name),
            "actionId": action_id,
            "parentActionId": parent and id_of(parent),
            "callId": name_of(facts.pop("call_id", None)),
            "sessionId": session and str(session),
            "adapter": code_of(adapter) if adapter else "python-sdk",
        }
        return {key: value for key, value in subject.items() if value}

    def _emit(self, subject: Fields, phase: str, details: Mapping[str, object]) -> Future[Receipt]:
        if not isinstance(self._publisher, Publisher):
            return refused_now(self._publisher)
        try:
            return self._publisher.publish(Draft(subject, phase, details))
        except Exception as error:
            return refused_now(error)
