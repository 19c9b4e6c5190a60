// Keeps one outlet running for each destination in the home.
import type { JetStreamManager } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import { openStreams } from "../../../infra/broker/streams.js";
import type { Home } from "../../../infra/home.js";
import { report } from "../../../infra/report.js";
import { messageOf } from "../../../proto/errors.js";
import { subjects } from "../../../proto/subjects.js";
import { destinationIds, readDestination, topics } from "./destinations.js";
import type { NoticeSources } from "./notice.js";
import type { Outlet } from "./outlet.js";

export class Notifier {
  readonly #sources: NoticeSources;
  readonly #manager: Promise<JetStreamManager>;
  readonly #outlets = new Map<string, Promise<Outlet | undefined>>();

  constructor(home: Home, connection: NatsConnection, bridgeUrl: string) {
    this.#sources = { home, bridgeUrl };
    this.#manager = openStreams(connection);
  }

  /** Call at the start, and whenever a destination has been added or removed. */
  reload(): void {
    const ids = destinationIds(this.#sources.home);
    for (const id of ids) if (!this.#outlets.has(id)) this.#outlets.set(id, this.#open(id));
    for (const id of this.#outlets.keys()) if (!ids.includes(id)) void this.#close(id);
  }

  /** Call when the stream may have new messages. */
  wake(): void {
    for (const outlet of this.#outlets.values()) void outlet.then((open) => open?.wake());
  }

  stop(): void {
    for (const outlet of this.#outlets.values()) void outlet.then((open) => open?.stop());
  }

  /** A ledger with no destination never loads an HTTP client. */
  async #open(id: string): Promise<Outlet | undefined> {
    try {
      const { Outlet } = await import("./outlet.js");
      return new Outlet(readDestination(this.#sources.home, id), this.#sources, this.#manager);
    } catch (error) {
      report("warn", "a destination cannot be used", { destination: id, cause: messageOf(error) });
      return undefined;
    }
  }

  async #close(id: string): Promise<void> {
    const outlet = this.#outlets.get(id);
    this.#outlets.delete(id);
    (await outlet)?.stop();
    const [{ consumerName }, { consumers }] = await Promise.all([import("./outlet.js"), this.#manager]);
    await Promise.allSettled(topics.map((topic) => consumers.delete(subjects.stream, consumerName(id, topic))));
  }
}
