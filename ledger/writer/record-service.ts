// Ingest learns leases and other records from the writer, so it needs no copy of the log.
import type { NatsConnection } from "@nats-io/transport-node";
import { internal } from "../../infra/broker/streams.js";
import { decodeEntry, type Entry } from "../../proto/entry.js";
import { limits } from "../../proto/limits.js";
import type { Store } from "./store.js";

interface Request {
  readonly types: readonly string[];
  readonly fromIndex: number;
}

export interface RecordPage {
  readonly records: readonly Entry[];
  /** The index of the log's newest record when the page was made. */
  readonly newest: number;
  readonly more: boolean;
}

/** Answers requests for committed records. Each type is read from the log when it is first asked for. */
export class RecordService {
  readonly #store: Store;
  readonly #byType = new Map<string, Entry[]>();
  /** No record lies past this index. It starts at the log's end, since that is known without reading. */
  newest: number;

  constructor(connection: NatsConnection, store: Store, onError: (error: unknown) => void) {
    this.#store = store;
    this.newest = store.checkpoint.size - 1;
    connection.subscribe(internal.records, {
      callback: (_, message) => {
        try {
          message.respond(this.#page(message.json<Request>()));
        } catch (error) {
          onError(error);
        }
      },
    });
  }

  /** Call once the records' commit is signed. */
  add(records: readonly Entry[]): void {
    for (const entry of records) {
      this.#byType.get(entry.event.record?.type ?? "")?.push(entry);
      this.newest = entry.index;
    }
  }

  #page({ types, fromIndex }: Request): string {
    const unread = types.filter((type) => !this.#byType.has(type));
    const read =
      unread.length === 0
        ? []
        : this.#store.index
            .reader()
            .records(unread)
            .filter(({ index }) => index <= this.newest);
    for (const type of unread)
      this.#byType.set(
        type,
        read.filter((entry) => entry.event.record?.type === type),
      );

    const wanted = types.flatMap((type) => {
      const all = this.#byType.get(type) ?? [];
      return all.slice(all.findLastIndex(({ index }) => index < fromIndex) + 1);
    });
    const records: [number, string][] = [];
    let bytes = 0;
    for (const entry of wanted.sort((left, right) => left.index - right.index)) {
      if (bytes > limits.frameBytes) break;
      records.push([entry.index, Buffer.from(entry.bytes).toString("base64")]);
      bytes += entry.bytes.length + 32;
    }
    return JSON.stringify({ records, newest: this.newest, more: records.length < wanted.length });
  }
}

export async function requestRecords(connection: NatsConnection, request: Request): Promise<RecordPage> {
  const reply = await connection.request(internal.records, JSON.stringify(request), { timeout: 30_000 });
  const page = reply.json<Omit<RecordPage, "records"> & { records: [number, string][] }>();
  return { ...page, records: page.records.map(([index, bytes]) => decodeEntry(Buffer.from(bytes, "base64"), index)) };
}
