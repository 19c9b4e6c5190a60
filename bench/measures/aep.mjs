import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { Pool } from "undici";
import { median } from "../bench.mjs";

const batches = 200;
const singles = 1000;

/** An action's request and outcome, as AEP text. @param {number} action */
function aepLines(action) {
  const id = randomUUID();
  return ["requested", "completed"].map((phase) =>
    JSON.stringify({
      aep_version: "0.1",
      id: randomUUID(),
      type: `action.${phase}`,
      time: new Date().toISOString(),
      agent: { slug: "bench" },
      session: { id: `session-${Math.floor(action / 100)}` },
      action: {
        type: "tool_call",
        id,
        ...(phase === "requested" && { input: { command: `cat notes/${action}.txt` } }),
      },
      tool: { type: "native", name: "Shell" },
    }),
  );
}

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const tessera = bench.tessera();
  const ledger = await bench.ledger().up();
  const token = await ledger.run("lease", "issue", "--agent", "bench", "--scopes", "hook:observe,evidence:read");
  const login = JSON.parse(await ledger.run("nats", "credentials", "--role", "subscriber"));
  const subscriber = await connect({ servers: login.url, user: login.user, pass: login.password });
  const manager = await jetstreamManager(subscriber);
  const pool = new Pool(ledger.urls.bridge, { connections: 2 });

  /** @param {string} path @param {string} type @param {string} body */
  async function post(path, type, body) {
    const reply = await pool.request({
      path,
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": type },
      body,
    });
    const answer = await reply.body.json();
    if (reply.statusCode >= 300) throw new Error(answer.message);
    return answer;
  }
  const route = "/bridge/hooks/aep/0.1/events";

  /** The median wait of a thousand events, sent one at a time. */
  async function oneAtATime() {
    const waits = [];
    for (const line of Array.from({ length: singles / 2 }, (_, action) => aepLines(action)).flat()) {
      const start = performance.now();
      await post(route, "application/json", line);
      waits.push(performance.now() - start);
    }
    return median(waits);
  }
  const first = await oneAtATime();

  const bodies = Array.from({ length: batches }, (_, batch) =>
    Array.from({ length: 500 }, (_, place) => aepLines(batch * 500 + place))
      .flat()
      .join("\n"),
  ).values();
  const start = performance.now();
  const produce = async () => {
    for (const body of bodies) await post(route, "application/x-ndjson", body);
  };
  await Promise.all([produce(), produce()]);
  const { rows, size } = await post(
    "/api/v1/sql",
    "text/plain",
    "SELECT count(*) AS count FROM events WHERE agent = 'bench'",
  );
  while ((await manager.streams.info("EVIDENCE")).state.last_seq < size) await sleep(10);
  const seconds = (performance.now() - start) / 1000;
  if (rows[0].count !== batches * 1000 + singles) throw new Error(`only ${rows[0].count} events reached DuckDB`);
  // Node compiles code only once it has run often, so a process that has just started is slower.
  for (let round = 0; round < 4; round += 1) await oneAtATime();
  const later = await oneAtATime();
  await Promise.all([subscriber.close(), pool.close()]);

  return [
    {
      name: "AEP batches, until in DuckDB and on their subjects",
      value: (batches * 1000) / seconds,
      unit: "a second",
      baseline: { name: "Tessera", value: tessera.perSecond },
      atLeast: 0.45,
    },
    ...Object.entries({ "the first thousand": first, "the sixth thousand": later }).map(([which, value]) => ({
      name: `One AEP event to its receipt, ${which}`,
      value,
      unit: "ms",
      baseline: { name: "Tessera", value: tessera.singleMillis },
      atMost: 1,
    })),
  ];
}
