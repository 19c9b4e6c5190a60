"""The Python half of sdk.mjs. It prints microseconds of CPU time."""

import json
import statistics
import time

from evidence_ledger import Client

ROUNDS, ACTIONS = 9, 2000
EVENT = {
    "id": "evt_" + "0" * 32,
    "kind": "tool",
    "phase": "requested",
    "actionId": "act_" + "0" * 32,
    "sessionId": "ses_" + "0" * 32,
    "name": "read_file",
    "timeMicros": time.time_ns() // 1000,
    "inputDigest": "hmac-sha256:" + "0" * 43,
    "inputBytes": 24,
    "adapter": "python-sdk",
    "claimedAgent": "bench",
}

client = Client("bench", session="chat-1")
dumps: list[float] = []
whole: list[float] = []
for _ in range(ROUNDS):
    start = time.process_time()
    for _ in range(ACTIONS):
        json.dumps(EVENT)
    middle = time.process_time()
    for number in range(ACTIONS):
        with client.action("read_file", {"path": f"notes/{number}.txt"}) as action:
            action.output = "the file's text"
    assert client.flush(30)
    dumps.append((middle - start) / ACTIONS * 1e6)
    whole.append((time.process_time() - middle) / ACTIONS * 1e6)
print(json.dumps({"dumps": statistics.median(dumps), "whole": statistics.median(whole)}))
