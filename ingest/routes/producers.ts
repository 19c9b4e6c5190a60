// For an SDK that runs as the home's owner and has no protobuf: Python's, which uses its standard library alone.
import type { FastifyPluginAsync } from "fastify";
import { bodyOf } from "../../infra/http.js";
import { issueLease } from "../../ledger/state/leases.js";
import { ledgerAttestation } from "../../ledger/state/record.js";
import { LedgerError } from "../../proto/errors.js";
import { encodeEvent } from "../../proto/event.js";
import { parseAgent } from "../../proto/ids.js";
import { limits } from "../../proto/limits.js";
import { isLogged, refused } from "../../proto/receipt.js";
import { drainJsonEvents } from "../edge/delivery/json-events.js";
import type { Ingest } from "../server/context.js";
import { candidatesInJson } from "./events.js";

const leaseMillis = 3_600_000;

type ForAgent = { Params: { agent: string } };

export const producerRoutes: FastifyPluginAsync<Ingest> = async (server, ingest) => {
  const { intake, keyring, drain } = ingest;
  drain.handle("json_events", (items) => drainJsonEvents(items, ingest));

  server.post<ForAgent>("/producers/:agent/events", { bodyLimit: 8 * limits.frameBytes }, (request) =>
    intake.submit(
      { agent: parseAgent(request.params.agent), channel: "api" },
      candidatesInJson(bodyOf(request), keyring.origin),
    ),
  );

  // `wrapFetch` in either SDK, when it was given no lease.
  server.post<ForAgent>("/producers/:agent/gateway-lease", async (request) => {
    const now = Date.now();
    const terms = { agent: parseAgent(request.params.agent), expiresAt: now + leaseMillis };
    const { token, event } = issueLease({ ...terms, scopes: ["gateway:llm"] }, now);
    const { results } = await intake.submit(ledgerAttestation, [{ bytes: encodeEvent(event) }]);
    const [result = refused("no result")] = results;
    if (!isLogged(result)) throw LedgerError.from(result.code, result.message);
    return { token, expiresAt: terms.expiresAt };
  });
};
