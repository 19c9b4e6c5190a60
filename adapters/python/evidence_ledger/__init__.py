"""Records what an agent did in an Evidence Ledger. It needs only the standard library, and never raises."""

from ._action import Action
from ._client import Client
from ._connect import flush
from ._fetch import wrap_fetch
from ._receipt import Receipt
from ._trace import log_trace

__all__ = ["Action", "Client", "Receipt", "flush", "log_trace", "wrap_fetch"]
