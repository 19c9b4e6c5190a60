// Content on a joined machine is sealed to the server's key in ordinary vault packs, by whichever process saw it. This
// sends each part to the server before the event that refers to it, and removes the pack once it is done with.
import fs from "node:fs";
import { basename, dirname } from "node:path";
import * as z from "zod/mini";
import { readIfPresent } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { allFolders, folderOf, type Pack, packsIn, scanPack, withPack } from "../../../ledger/vault/pack.js";
import { hasCode } from "../../../proto/errors.js";
import type { Event } from "../../../proto/event.js";
import type { Connection } from "./connection.js";

const requestBytes = 4 * 1024 * 1024;
/** A pack that is in use stays, so that a conversation that is sent again shares its text with the earlier turns. */
const idleMillis = 10 * 60_000;
const answerShape = z.object({ closed: z.boolean() });

export class ContentSender {
  readonly #home: Home;
  readonly #connection: Connection;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(home: Home, connection: Connection) {
    this.#home = home;
    this.#connection = connection;
  }

  /** Sends all that is new in the folders that these events' content is in. */
  sendFor(events: readonly Event[]): Promise<void> {
    const owners = events.filter(({ content }) => content?.some(({ digest }) => digest));
    const folders = new Set(
      owners.map(({ actionId = "", sessionId }) => folderOf(this.#home, { actionId, sessionId })),
    );
    return folders.size === 0
      ? Promise.resolve()
      : this.#inTurn(async () => {
          for (const { stem } of [...folders].flatMap(packsIn)) await this.#send(stem);
        });
  }

  /** Sends and removes the packs that nothing has been added to for a while. */
  sweep(quietMillis = idleMillis): Promise<void> {
    return this.#inTurn(async () => {
      for (const { stem } of allFolders(this.#home).flatMap(packsIn)) {
        const changedAt = withPack(stem, "r", (descriptor) => fs.fstatSync(descriptor).mtimeMs) ?? Date.now();
        if (Date.now() - changedAt < quietMillis) continue;
        close(stem);
        await this.#send(stem);
        for (const ending of ["pack", "sent"]) fs.rmSync(`${stem}.${ending}`, { force: true });
        // A writer may have started another pack there.
        await fs.promises.rmdir(dirname(stem)).catch(() => {});
      }
    });
  }

  async #send(stem: string): Promise<void> {
    const [sent = 0, sentBytes] = readIfPresent(`${stem}.sent`)?.toString().split(" ").map(Number) ?? [];
    if (sentBytes === withPack(stem, "r", (descriptor) => fs.fstatSync(descriptor).size)) return;
    const pack = scanPack(stem);
    for (let first = sent || 0; pack && first < pack.parts.length; ) {
      const { start, end, count } = nextStretch(pack, first);
      const file = await openPack(stem);
      if (!file) return;
      // One part can be as large as a model call, so it is streamed.
      const body = file.createReadStream({ start, end: end - 1 });
      const place = {
        folder: basename(dirname(stem)),
        pack: basename(stem),
        key: pack.publicKey.toString("base64url"),
      };
      const query = new URLSearchParams({ ...place, first: String(first) });
      const { closed } = await this.#connection
        .ask(`/parts?${query}`, answerShape, { body, length: end - start, timeoutMillis: 30_000 })
        .finally(() => body.destroy());
      // The server has erased some of it, so later parts must not copy from the earlier ones.
      if (closed) close(stem);
      first += count;
      await fs.promises.writeFile(`${stem}.sent`, `${first} ${end}`, { mode: 0o600 }).catch(() => {});
    }
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }
}

async function openPack(stem: string): Promise<fs.promises.FileHandle | undefined> {
  for (const ending of ["open", "pack"]) {
    try {
      return await fs.promises.open(`${stem}.${ending}`);
    } catch (error) {
      if (!hasCode(error, "ENOENT")) throw error;
    }
  }
  return undefined;
}

function nextStretch({ parts }: Pack, first: number): { start: number; end: number; count: number } {
  const start = parts[first]?.start ?? 0;
  const fitting = parts.slice(first).filter(({ end }, place) => place === 0 || end - start <= requestBytes);
  return { start, end: fitting.at(-1)?.end ?? start, count: fitting.length };
}

/** The new name tells the pack's writer to start another. */
function close(stem: string): void {
  try {
    fs.renameSync(`${stem}.open`, `${stem}.pack`);
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
}
