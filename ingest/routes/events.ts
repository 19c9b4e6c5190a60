import type { FastifyPluginAsync } from "fastify";
import { bodyOf, mediaTypeOf } from "../../infra/http.js";
import { sessionPseudonym } from "../../ledger/digests.js";
import { loadVerifier } from "../../ledger/keys/keyring.js";
import { LedgerError } from "../../proto/errors.js";
import { encodeEvent } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import { decodeFrame, frameTooLarge } from "../../proto/frame.js";
import { parseStrictJson } from "../../proto/json.js";
import { limits } from "../../proto/limits.js";
import { encodeReceipt } from "../../proto/receipt.js";
import { type Candidate, candidateOf } from "../admission.js";
import { leaseOf, withinRate } from "../bridge.js";
import type { Ingest } from "../server/context.js";

const protobufType = "application/x-protobuf";
const protobufTypes = [protobufType, "application/protobuf", "application/octet-stream"];

export const eventRoutes: FastifyPluginAsync<Ingest> = async (server, { home, intake, access, keyring }) => {
  const summary = "Records a frame of events, and answers in kind with its receipt.";
  const config = {
    scope: "events:write",
    alias: "/events",
    summary,
    accepts: [protobufType, "application/json"],
  } as const;
  server.post("/api/v1/events", { config, bodyLimit: 8 * limits.frameBytes }, async (request, reply) => {
    const lease = leaseOf(request);
    const isProtobuf = protobufTypes.includes(mediaTypeOf(request));
    const events = isProtobuf
      ? decodeFrame(bodyOf(request)).map((bytes) => ({ bytes }))
      : candidatesInJson(bodyOf(request), keyring.origin);
    const { candidates, retryAfter } = withinRate(access, lease, events);
    if (retryAfter) reply.header("retry-after", retryAfter);
    const receipt = await intake.submit({ agent: lease.agent, leaseId: lease.id, channel: "api" }, candidates);
    if (isProtobuf && !request.headers.accept?.startsWith("application/json"))
      return reply.type(protobufType).send(encodeReceipt(receipt));
    return { checkpoint: receipt.checkpoint, results: receipt.results };
  });

  const aboutLease = "The caller's lease, with what a producer needs to make digests and session pseudonyms.";
  server.get("/api/v1/lease", { config: { scope: "any", summary: aboutLease } }, (request) => {
    const { id, agent, scopes, routes, models, rpm, expiresAt } = leaseOf(request);
    // The key would let a mere reader test guesses at the agent's inputs.
    const digestKey = scopes.some((scope) => !scope.endsWith(":read"))
      ? keyring.digestKey(agent).toString("base64")
      : undefined;
    const log = { origin: keyring.origin, key: loadVerifier(home).text };
    return { id, agent, scopes, routes, models, rpm, expiresAt: new Date(expiresAt).toISOString(), ...log, digestKey };
  });
};

/** The events of a JSON frame, with each raw session id replaced by its pseudonym. */
export function candidatesInJson(body: Buffer, origin: string): Candidate[] {
  const frame = parseStrictJson(body.toString().trim());
  const events: unknown = isObject(frame) ? frame.events : frame;
  if (!Array.isArray(events) || events.length === 0) {
    throw new LedgerError("frame_malformed", 'this is not a frame with events. Send { "events": [ … ] }.');
  }
  if (events.length > limits.frameEvents) throw frameTooLarge(`${limits.frameEvents} events`);
  const pseudonymous = (event: Record<string, unknown>): Record<string, unknown> =>
    typeof event.sessionId === "string" && event.sessionId !== ""
      ? { ...event, sessionId: sessionPseudonym(origin, event.sessionId) }
      : event;
  return events.map((event) =>
    candidateOf(() => ({ bytes: encodeEvent(isObject(event) ? pseudonymous(event) : event) })),
  );
}
