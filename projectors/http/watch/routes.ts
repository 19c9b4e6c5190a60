import type { FastifyPluginAsync } from "fastify";
import { entryLine, headerLine } from "../../../ledger/bundle/write.js";
import { detailsPartOf, isDetailRole } from "../../../ledger/details/format.js";
import { type Evidence, openEvidence } from "../../../ledger/evidence.js";
import { type Lease, permit } from "../../../ledger/state/leases.js";
import type { Content } from "../../../ledger/vault/digest.js";
import { openVaultReader } from "../../../ledger/vault/reader.js";
import type { Entry } from "../../../proto/entry.js";
import { LedgerError } from "../../../proto/errors.js";
import type { ReadHost } from "../host.js";
import { heartbeats } from "./heartbeat.js";
import { readPage } from "./pages.js";
import { entriesAtOnce, type ProvedAction, type ProvedEntries, scopeToRead, type VaultReply } from "./replies.js";
import { sessionSelector } from "./selector.js";

const maxNotes = 200;
/** Far more than a hook writes, though any producer may give a part this role. */
const maxDetailsBytes = 256 * 1024;
const maxContentBytes = 16 * 1024 * 1024;

/** Watch's page, and what it cannot get from the read routes. These are no public API. */
export const watchRoutes: FastifyPluginAsync<ReadHost> = async (server, { home, leaseOf, reads }) => {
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
  server.get("/watch/heartbeat", (request) => heartbeat(leaseOf(request)));

  server.get<{ Params: { id: string } }>("/watch/actions/:id", (request): ProvedAction => {
    const evidence = openEvidence(home);
    const all = evidence.find.action(request.params.id);
    const notes = all.filter(({ event }) => event.phase === "note");
    const leftOut = new Set(notes.slice(maxNotes / 2, -maxNotes / 2));
    const entries = all.filter((entry) => !leftOut.has(entry)).map(({ index }) => entryLine(evidence, index));
    return { header: headerLine(evidence), entries, notesLeftOut: leftOut.size };
  });

  const select = sessionSelector(home);
  server.get<{ Params: { id: string } }>("/watch/sessions/:id", ({ params }) => select(params.id));

  server.get<{ Querystring: { at?: unknown } }>("/watch/entries", async (request): Promise<ProvedEntries> => {
    const evidence = openEvidence(home);
    const lease = leaseOf(request);
    const entries = String(request.query.at)
      .split(",", entriesAtOnce)
      .map((index) => entryAt(evidence, index));
    const wanted = entries.flatMap((entry) => {
      const content = lease.scopes.includes("details:read") && detailsPartOf(entry.event);
      return content && (content.bytes ?? 0) <= maxDetailsBytes ? { entry, content } : [];
    });
    const replies = await disclose(lease, evidence, wanted);
    const details = new Map(wanted.map(({ entry }, place) => [entry.index, replies[place]]));
    return {
      header: headerLine(evidence),
      entries: entries.map(({ index }) => ({ ...entryLine(evidence, index), details: details.get(index) })),
    };
  });

  server.get<{ Params: { index: string; place: string } }>("/watch/content/:index/:place", async (request) => {
    const evidence = openEvidence(home);
    const entry = entryAt(evidence, request.params.index);
    const content = entry.event.content?.[Number(request.params.place)];
    if (!content) throw new LedgerError("not_found", "that entry names no such content. Reload the page.");
    if ((content.bytes ?? 0) > maxContentBytes)
      throw new LedgerError("too_large", 'this content is over 16 MiB. Read it with "ledger vault show".');
    return (await disclose(leaseOf(request), evidence, [{ entry, content }]))[0];
  });

  /** The only way from the vault to a page. It checks each part's scope, and logs what was read. */
  async function disclose(lease: Lease, evidence: Evidence, parts: readonly Part[]): Promise<VaultReply[]> {
    if (parts.length === 0) return [];
    for (const { content } of parts) permit(lease, { scopes: [scopeToRead(content.role)] }, Date.now());
    const vault = await openVaultReader(home, evidence);
    const readings = parts.map(({ entry, content }) => vault.read(entry, content));
    const read = parts.filter((_, place) => readings[place]?.state === "present");
    await reads.note(lease, {
      what: read.every(({ content }) => isDetailRole(content.role)) ? "details" : "content",
      via: "watch",
      sessionIds: read.flatMap(({ entry: { event } }) => event.sessionId ?? []),
      actionIds: read.flatMap(({ entry: { event } }) => (!event.sessionId && event.actionId) || []),
    });
    return readings.map((reading) =>
      reading.state === "present"
        ? { state: "present", salt: reading.salt.toString("base64"), data: reading.bytes.toString("base64") }
        : reading,
    );
  }
};

interface Part {
  readonly entry: Entry;
  readonly content: Content;
}

function entryAt({ log, checkpoint }: Evidence, index: string): Entry {
  if (/^\d{1,15}$/.test(index) && Number(index) < checkpoint.size) return log.entry(Number(index));
  throw new LedgerError("not_found", "the log has no such entry. Reload the page.");
}
