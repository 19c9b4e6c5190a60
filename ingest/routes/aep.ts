import type { FastifyPluginAsync, FastifyReply } from "fastify";
import { bodyOf, mediaTypeOf } from "../../infra/http.js";
import type { Lease } from "../../ledger/state/leases.js";
import { LedgerError } from "../../proto/errors.js";
import { limits } from "../../proto/limits.js";
import { splitLines } from "../../proto/lines.js";
import { isLogged, refused } from "../../proto/receipt.js";
import { type Candidate, candidateOf } from "../admission.js";
import { type DigestContext, reduceAep } from "../aep/reduce.js";
import { leaseOf, withinRate } from "../bridge.js";
import type { Edge } from "../edge/context.js";

/** The codes that existing AEP clients expect from this route. */
const errorCodes: Record<string, string> = {
  json_invalid: "HOOK_JSON_INVALID",
  json_ambiguous: "HOOK_JSON_AMBIGUOUS",
  event_invalid: "HOOK_SCHEMA_INVALID",
  event_conflict: "HOOK_EVENT_REPLAY",
  too_large: "HOOK_PAYLOAD_TOO_LARGE",
  event_future: "HOOK_EVENT_FUTURE",
  ledger_unavailable: "HOOK_LEDGER_UNAVAILABLE",
  overloaded: "HOOK_LEDGER_UNAVAILABLE",
};

const batchType = "application/x-ndjson";

export const aepRoutes: FastifyPluginAsync<Edge> = async (server, { transport, access, identity }) => {
  const contextOf = (lease: Lease): DigestContext => ({
    origin: identity.origin,
    digestKey: identity.digestKey(lease.agent),
  });
  const from = (lease: Lease) => ({ agent: lease.agent, leaseId: lease.id, channel: "aep" }) as const;

  async function single(lease: Lease, body: Buffer, reply: FastifyReply): Promise<object> {
    const { refusal } = access.spend(lease, 1);
    if (refusal) throw refusal;
    const reduced = reduceAep(body.toString().trim(), contextOf(lease));
    const { results, proof, entry } = await transport.submit(from(lease), [reduced], true);
    const [result = refused("no result")] = results;
    if (!isLogged(result)) throw LedgerError.from(result.code, result.message);
    const { id, type, action } = reduced.source;
    reply.code(result.status);
    return {
      ok: true,
      observed: true,
      conformanceClaim: false,
      idempotentReplay: result.status === 200,
      sourceEventId: id,
      sourceEventType: type,
      actionId: action.id,
      eventId: id,
      index: result.index,
      entry,
      receipt: proof,
    };
  }

  async function batch(lease: Lease, body: Buffer, reply: FastifyReply): Promise<object> {
    const context = contextOf(lease);
    const lines: number[] = [];
    const reduced: Candidate[] = [];
    for await (const { number, text } of splitLines([body], limits.aepEventBytes)) {
      if (lines.push(number) > limits.aepBatchEvents) {
        throw new LedgerError("too_large", `a batch holds at most ${limits.aepBatchEvents} events. Split it.`);
      }
      reduced.push(candidateOf(() => reduceAep(text, context)));
    }
    if (lines.length === 0) throw new LedgerError("json_invalid", "the batch is empty. Send one event on each line.");
    const { candidates, retryAfter } = withinRate(access, lease, reduced);
    if (retryAfter) reply.header("retry-after", retryAfter);
    const { checkpoint, results } = await transport.submit(from(lease), candidates);
    return {
      checkpoint,
      results: results.map((result, place) =>
        isLogged(result) ? result : { ...result, code: errorCodes[result.code] ?? result.code, line: lines[place] },
      ),
    };
  }

  const config = {
    scope: "hook:observe",
    alias: "/hooks",
    errorCodes,
    summary: "Records one AEP 0.1 action event and answers with its proof, or up to 1,000 as NDJSON.",
    accepts: ["application/json", batchType],
  } as const;
  server.post("/bridge/hooks/aep/0.1/events", { config, bodyLimit: 32 * 1024 * 1024 }, (request, reply) =>
    (mediaTypeOf(request) === batchType ? batch : single)(leaseOf(request), bodyOf(request), reply),
  );
};
