import type { FastifyPluginAsync } from "fastify";
import { entryLine, headerLine } from "../../../ledger/bundle/write.js";
import { openEvidence } from "../../../ledger/evidence.js";
import { openVaultReader } from "../../../ledger/vault/reader.js";
import { LedgerError } from "../../../proto/errors.js";
import type { ReadHost } from "../host.js";
import { heartbeats } from "./heartbeat.js";
import { readPage } from "./pages.js";
import type { ProvedAction, VaultReply } from "./replies.js";

const maxNotes = 200;
const maxContentBytes = 16 * 1024 * 1024;

/** Watch's page, and what it cannot get from the read routes. These are no public API. */
export const watchRoutes: FastifyPluginAsync<ReadHost> = async (server, { home, leaseOf }) => {
  const page = readPage("watch");
  const [, policy] = /"Content-Security-Policy" content="([^"]+)"/.exec(page) ?? [];
  server.addHook("onRequest", async (_, reply) => {
    reply.headers({
      // A page cannot forbid framing for itself.
      "content-security-policy": `${policy}; frame-ancestors 'none'`,
      "cross-origin-opener-policy": "same-origin",
      "cross-origin-resource-policy": "same-origin",
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    });
  });

  server.get(
    "/",
    { config: { scope: "none", summary: "Watch. `ledger watch` prints a link that signs in." } },
    (_, reply) => reply.type("text/html; charset=utf-8").send(page),
  );

  const heartbeat = heartbeats(home);
  server.get("/watch/heartbeat", (request) => heartbeat(leaseOf(request).scopes));

  server.get<{ Params: { id: string } }>("/watch/actions/:id", (request): ProvedAction => {
    const evidence = openEvidence(home);
    const all = evidence.find.action(request.params.id);
    const notes = all.filter(({ event }) => event.phase === "note");
    const leftOut = new Set(notes.slice(maxNotes / 2, -maxNotes / 2));
    const entries = all.filter((entry) => !leftOut.has(entry)).map(({ index }) => entryLine(evidence, index));
    return { header: headerLine(evidence), entries, notesLeftOut: leftOut.size };
  });

  server.get<{ Params: { index: string; place: string } }>(
    "/watch/content/:index/:place",
    { config: { scope: "vault:read" } },
    async ({ params }): Promise<VaultReply> => {
      const evidence = openEvidence(home);
      const index = /^\d{1,15}$/.test(params.index) ? Number(params.index) : Number.NaN;
      const entry = index < evidence.checkpoint.size ? evidence.log.entry(index) : undefined;
      const content = entry?.event.content?.[Number(params.place)];
      if (!entry || !content) throw new LedgerError("not_found", "that entry names no such content. Reload the page.");
      if ((content.bytes ?? 0) > maxContentBytes)
        throw new LedgerError("too_large", 'this content is over 16 MiB. Read it with "ledger vault show".');
      const reading = (await openVaultReader(home, evidence)).read(entry, content);
      if (reading.state !== "present") return reading;
      return { state: "present", salt: reading.salt.toString("base64"), data: reading.bytes.toString("base64") };
    },
  );
};
