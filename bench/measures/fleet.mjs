// A thousand machines against one server. Each has its own credential and TLS connections, and makes an edge's
// requests. They check no signatures, since a real edge does that on its own machine.
import { hash, randomBytes, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Connection } from "../../dist/ingest/edge/remote/connection.js";
import { parseInvitation } from "../../dist/ledger/team/invitation.js";
import { encodeEvent } from "../../dist/proto/event.js";
import { encodeSubmission } from "../../dist/proto/frame.js";
import { decodeReceipt } from "../../dist/proto/receipt.js";
import { freePort } from "../../test/faults/processes.mjs";

const [edges, everyMillis, warmMillis, measuredMillis] = [1000, 2000, 30_000, 60_000];
const anything = { safeParse: (data) => ({ data }) };

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const server = await bench.ledger().up();
  await server.run("team", "init", "--url", `https://127.0.0.1:${await freePort()}`);
  for (const step of ["init", "seal"]) await server.run("policy", step);
  const { url, secret } = parseInvitation(await server.run("invite", "--person", "bench@example.com", "--ci"));
  const certificate = readFileSync(join(server.home, "team/certificate.pem"), "utf8");
  const joining = new Connection({ url, certificate, lease: secret });
  const all = [];
  for (let number = 0; number < edges; number += 1) {
    const lease = `evm_${randomBytes(32).toString("base64url")}`;
    await joining.ask("/join", anything, { body: { name: `edge ${number}`, tokenHash: hash("sha256", lease) } });
    all.push(new SimulatedEdge(new Connection({ url, certificate, lease })));
  }
  joining.reset();

  const from = performance.now() + warmMillis;
  const waits = (await Promise.all(all.map((edge, number) => edge.run(number / edges, from)))).flat();
  waits.sort((left, right) => left - right);
  const query = "SELECT count(*) AS events, count(DISTINCT machine_id) AS machines FROM events WHERE agent = 'bench'";
  const [logged] = JSON.parse(await server.run("sql", query, "--format", "json"));
  const sent = all.reduce((sum, edge) => sum + edge.sent, 0);
  if (logged.events !== sent || logged.machines !== edges)
    throw new Error(`${sent} were sent, and the log has ${JSON.stringify(logged)}`);
  const name = "1,000 edges that each send an event every 2 s";
  return [
    { name: `${name}: median receipt`, value: waits[Math.floor(waits.length / 2)], unit: "ms" },
    { name: `${name}: 99th percentile`, value: waits[Math.floor(waits.length * 0.99)], unit: "ms", atMost: 250 },
  ];
}

class SimulatedEdge {
  sent = 0;
  #connection;
  #since = 0;
  #after = -1;
  #isOver = false;

  constructor(connection) {
    this.#connection = connection;
  }

  /** Gives each wait from the moment that its event was due, so a slow receipt counts against the next one too. */
  async run(place, from) {
    // They connect over twenty seconds, which is how long an edge waits for news.
    const first = from - warmMillis + Math.floor(place * 10) * everyMillis + ((place * 10) % 1) * everyMillis;
    await sleep(first - performance.now());
    await this.#feed();
    const following = this.#follow().catch((error) => this.#isOver || Promise.reject(error));
    const waits = [];
    for (let due = first + everyMillis; due < from + measuredMillis; due += everyMillis) {
      await sleep(due - performance.now());
      await this.#send();
      if (due >= from) waits.push(performance.now() - due);
    }
    this.#isOver = true;
    this.#connection.reset();
    await following;
    return waits;
  }

  /** Like an edge, it asks again when a request fails. The time that this takes counts. */
  async #ask(path, request) {
    for (let attempt = 0; ; attempt += 1) {
      try {
        return await this.#connection.ask(path, anything, request);
      } catch (error) {
        if (this.#isOver || attempt === 5) throw error;
        await sleep(250);
      }
    }
  }

  async #follow() {
    while (!this.#isOver) {
      await this.#ask(`/news?after=${this.#after}&wait=20000`, { timeoutMillis: 25_000 });
      await this.#feed();
    }
  }

  async #feed() {
    const body = {
      nonce: randomUUID(),
      since: this.#since,
      after: this.#after,
      status: { version: "bench", problems: [] },
      unsent: 0,
    };
    const { records, checkpoint } = await this.#ask("/feed", { body });
    [this.#after, this.#since] = [records.at(-1)?.index ?? this.#after, Number(checkpoint.split("\n")[1])];
  }

  async #send() {
    this.actionId = this.sent % 2 === 0 ? randomUUID() : this.actionId;
    this.sessionId ??= `ses_${randomBytes(16).toString("hex")}`;
    const { actionId, sessionId } = this;
    const event = {
      id: randomUUID(),
      kind: "tool",
      phase: this.sent % 2 === 0 ? "requested" : "completed",
      actionId,
      sessionId,
      name: "Bash",
    };
    const body = encodeSubmission({ agent: "bench", channel: "hook", events: [{ bytes: encodeEvent(event) }] });
    const { checkpoint, receipt } = await this.#ask(`/frames?since=${this.#since}`, { body });
    const [result] = decodeReceipt(Buffer.from(receipt, "base64")).results;
    if (result.status >= 300) throw new Error(`an event got ${JSON.stringify(result)}`);
    this.#since = Number(checkpoint.split("\n")[1]);
    this.sent += 1;
  }
}
