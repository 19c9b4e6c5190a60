// The events that the benchmarks send: tool calls with random-looking ids and digests, as real ones have.
import { hash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { connect } from "@nats-io/transport-node";
import { encodeEvent } from "../dist/proto/event.js";
import { encodeFrame } from "../dist/proto/frame.js";
import { decodeReceipt } from "../dist/proto/receipt.js";

const tools = ["Bash", "Read", "Edit", "Write", "Grep", "WebFetch"];
const actionsPerFrame = 500;
const producers = 4;
/** Frames are made this many actions ahead, so that ten million need not be held at once. */
const actionsPerRound = 500_000;

/** @param {number} action */
export const actionId = (action) => `act_${hash("sha256", `action ${action}`).slice(0, 32)}`;

/** @param {number} action */
export const sessionId = (action) => `ses_${hash("sha256", `session ${Math.floor(action / 100)}`).slice(0, 32)}`;

/** @typedef {(action: number, owner: { actionId: string, sessionId: string }) => object[]} ContentOf */

/** An action's request and outcome. As entries they are about 300 bytes each. @param {number} action @param {ContentOf} [contentOf] */
function eventsOf(action, contentOf) {
  const random = hash("sha256", `event ${action}`);
  const shared = {
    kind: "tool",
    actionId: actionId(action),
    sessionId: sessionId(action),
    name: tools[action % tools.length],
    timeMicros: Date.now() * 1000,
    inputDigest: `hmac-sha256:${hash("sha256", random, "base64url")}`,
    inputBytes: 40 + (action % 400),
    adapter: "bench",
    tool: { type: "native", actionClass: "read_only" },
  };
  return [
    encodeEvent({
      ...shared,
      id: `evt_${random.slice(0, 32)}`,
      phase: "requested",
      content: contentOf?.(action, shared),
    }),
    encodeEvent({ ...shared, id: `evt_${random.slice(32)}`, phase: "completed", durationMs: action % 900 }),
  ];
}

/**
 * Publishes actions [first, end) as a direct publisher, and checks that every event gets a new receipt.
 * Returns receipts a second. Frames are encoded before the clock starts, as the baseline's entries need no encoding.
 * @param {import("./bench.mjs").BenchLedger} ledger @param {number} first @param {number} end @param {ContentOf} [contentOf]
 */
export async function publishActions(ledger, first, end, contentOf) {
  const login = JSON.parse(await ledger.run("nats", "credentials", "--role", "publisher", "--agent", "bench-agent"));
  const connection = await connect({
    servers: login.url.split(","),
    user: login.user,
    pass: login.password,
    inboxPrefix: login.inboxPrefix,
  });
  let millis = 0;
  for (let round = first; round < end; round += actionsPerRound) {
    const frames = [];
    for (let action = round; action < Math.min(end, round + actionsPerRound); action += actionsPerFrame) {
      frames.push(
        encodeFrame(Array.from({ length: actionsPerFrame }, (_, place) => eventsOf(action + place, contentOf)).flat()),
      );
      // A vault closes its files between turns, and the connection must answer the server's pings.
      if (contentOf) await nextTurn();
    }
    const queue = frames.values();
    const produce = async () => {
      for (const frame of queue) {
        const { results } = decodeReceipt((await connection.request(login.subject, frame, { timeout: 30_000 })).data);
        if (results.length !== 2 * actionsPerFrame || results.some(({ status }) => status !== 201))
          throw new Error("an event got no new receipt");
      }
    };
    const start = performance.now();
    await Promise.all(Array.from({ length: producers }, produce));
    millis += performance.now() - start;
  }
  await connection.close();
  return (2 * (end - first)) / (millis / 1000);
}
