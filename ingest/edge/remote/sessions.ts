// A remote edge's own copy of its recent sessions' events, so that it pairs calls after a restart and with no server.
// It holds what the log will hold, and no content.
import { hash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { listIfPresent, readIfPresent } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { grouped } from "../../../ledger/grouped.js";
import { toBase64 } from "../../../proto/base64.js";
import { decodeEvent } from "../../../proto/event.js";
import { decodeSubmission, encodeSubmission, type Submission } from "../../../proto/frame.js";
import type { Recalled } from "../delivery/transport.js";

/** Longer than the clients keep their transcripts, so that an import knows what the hooks saw. */
const keepMillis = 90 * 86_400_000;

export class SessionCopies {
  readonly #folder: string;

  constructor(home: Home) {
    this.#folder = join(home.edge, "sessions");
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
  }

  /** It never throws. Without the copy, a restart costs the pairing of the calls that were open. */
  add(frame: Submission): void {
    if (!["hook", "gateway", "import"].includes(frame.channel)) return;
    try {
      for (const [sessionId, events] of grouped(frame.events, ({ bytes }) => decodeEvent(bytes).sessionId ?? "")) {
        // The line break comes first, so that a torn line spoils no other.
        const line = `\n${toBase64(encodeSubmission({ ...frame, events }))}.`;
        if (sessionId) fs.appendFileSync(this.#pathOf(sessionId), line, { mode: 0o600 });
      }
    } catch {
      // The copy is optional, and the events themselves are already stored.
    }
  }

  recall(sessionId: string): Recalled {
    const lines = readIfPresent(this.#pathOf(sessionId))?.toString().split("\n") ?? [];
    const all = lines
      .filter((line) => /^[\w+/=]+\.$/.test(line))
      .map((line) => decodeSubmission(Buffer.from(line.slice(0, -1), "base64")))
      .flatMap(({ agent, channel, events }) =>
        events.map(({ bytes, sourceDigest = new Uint8Array() }) => ({
          agent,
          channel,
          sourceDigest,
          event: decodeEvent(bytes),
        })),
      );
    return [...grouped(all, ({ agent, event }) => `${agent} ${event.id}`).values()].flatMap((copies) =>
      copies.slice(0, 1),
    );
  }

  forgetOld(): void {
    for (const name of listIfPresent(this.#folder)) {
      const path = join(this.#folder, name);
      if (Date.now() - fs.statSync(path).mtimeMs > keepMillis) fs.rmSync(path);
    }
  }

  #pathOf(sessionId: string): string {
    return join(this.#folder, hash("sha256", sessionId).slice(0, 32));
  }
}
