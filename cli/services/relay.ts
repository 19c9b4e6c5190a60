import { rmSync } from "node:fs";
import { hookProviders } from "../../adapters/hooks/providers.js";
import { bodyOf, createHttpServer } from "../../infra/http.js";
import { shortSocketPath } from "../../infra/socket.js";
import { SpoolDrain } from "../../ingest/edge/delivery/drain.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { hookRoutes } from "../../ingest/edge/hooks/routes.js";
import { linkedHookHost } from "../../ingest/linked/host.js";
import { readLink } from "../../ingest/linked/link.js";
import { LedgerError } from "../../proto/errors.js";
import { decodeSubmission } from "../../proto/frame.js";
import { encodeReceipt, type Receipt } from "../../proto/receipt.js";
import type { StartService } from "./plan.js";

/** A linked home's one service. It reduces and pairs hook payloads here, so only digests leave this user. */
export const start: StartService = async ({ home }) => {
  const link = readLink(home);
  if (!link) throw new LedgerError("home_invalid", `${home.link} has gone. Run "ledger link" again.`);
  const host = linkedHookHost(link);
  const drain = new SpoolDrain(new Spool(home.spool), host);

  /** Commands here log records, such as an install. Anything else would pass for a hook's event. */
  function forward(body: Buffer): Promise<Receipt> {
    const { events, ...from } = decodeSubmission(body);
    if (from.channel === "ledger") return host.submit(from, events);
    throw new LedgerError(
      "lease_forbidden",
      "a linked home carries only hooks. Set LEDGER_URL and LEDGER_LEASE for anything else.",
    );
  }
  drain.handle("events", async (items) => {
    const records = items.filter(({ body }) => decodeSubmission(body).channel === "ledger");
    for (const { body } of records) await forward(body);
    return items.filter((item) => !records.includes(item)).map(({ name }) => ({ name, cause: "lease_forbidden" }));
  });

  const local = createHttpServer();
  local.register(hookRoutes, { home, host, drain, dialects: hookProviders });
  local.post("/submissions", async (request, reply) =>
    reply.type("application/x-protobuf").send(encodeReceipt(await forward(bodyOf(request)))),
  );
  local.post("/drain", () => drain.flush().then(() => ({})));
  rmSync(home.ingestSocket, { force: true });
  await local.listen({ path: shortSocketPath(home.ingestSocket) });
  drain.keepFlushing();
  return () => local.close();
};
