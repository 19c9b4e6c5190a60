import { setTimeout as sleep } from "node:timers/promises";
import { until } from "./processes.mjs";

/** Producers that behave as real ones must: one frame in flight, sent again until it has a receipt. */
export class Load {
  /** Each is `{ producer, ids, indexes, checkpoint }`, in the order that they came. */
  receipts = [];
  /** Answers that told a producer to give its events up. */
  refusals = [];
  /** Raise it to grow the log quickly. */
  frameEvents = 6;
  #producers = ["a", "b", "c"].map((name) => ({ name, sent: 0, frames: 0, idle: true }));
  #state = "paused";
  #nodes;
  #token;

  constructor(nodes, token) {
    this.#nodes = nodes;
    this.#token = token;
    for (const [place, producer] of this.#producers.entries()) void this.#produce(producer, place);
  }

  /** Runs until every producer has a receipt for a frame that it first sent after this call. */
  async progress() {
    this.#state = "running";
    const wanted = this.#producers.map(({ frames }) => frames + 2);
    await until("receipts", () => this.#producers.every(({ frames }, place) => frames >= wanted[place]));
  }

  /** Resolves once every event that was sent has its receipt. */
  async pause() {
    this.#state = "paused";
    await until("the last receipts", () => this.#producers.every(({ idle }) => idle));
  }

  stop() {
    this.#state = "stopped";
  }

  async #produce(producer, place) {
    for (let attempt = place; this.#state !== "stopped"; await sleep(60)) {
      producer.idle = this.#state === "paused";
      if (producer.idle) continue;
      const count = 1 + ((producer.frames * 5 + place) % this.frameEvents) + Math.floor(this.frameEvents / 2);
      const events = Array.from({ length: count }, () => eventOf(producer.name, producer.sent++));
      while (this.#state !== "stopped" && !(await this.#send(producer, events, attempt))) {
        attempt += 1;
        await sleep(100);
      }
      producer.frames += 1;
    }
  }

  /** It gives up sooner than ingest does, so a repeat often races its original. */
  async #send({ name }, events, attempt) {
    const { door } = this.#nodes[attempt % this.#nodes.length];
    const answer = await fetch(`http://127.0.0.1:${door.port}/api/v1/events`, {
      method: "POST",
      headers: { authorization: `Bearer ${this.#token}`, "content-type": "application/json" },
      body: JSON.stringify({ events }),
      signal: AbortSignal.timeout(1500),
    })
      .then(async (reply) => ({ ...(await reply.json()), status: reply.status }))
      .catch(() => undefined);
    if (!answer || answer.status >= 500) return false;
    const indexes = answer.results?.map(({ index }) => index) ?? [undefined];
    if (indexes.includes(undefined)) this.refusals.push(JSON.stringify(answer));
    else
      this.receipts.push({ producer: name, ids: events.map(({ id }) => id), indexes, checkpoint: answer.checkpoint });
    return true;
  }
}

/** Requests and outcomes alternate, so the tables have rows to replace as well as rows to add. */
function eventOf(producer, number) {
  return {
    id: `load-${producer}-${number}`,
    kind: "tool",
    phase: number % 2 === 0 ? "requested" : "completed",
    actionId: `action-${producer}-${Math.floor(number / 2)}`,
    name: "Shell",
  };
}
