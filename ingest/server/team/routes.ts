// The routes that a remote edge uses. The team's TLS listener serves them to machines, and the bridge to linked homes.
import type { FastifyPluginAsync, FastifyRequest } from "fastify";
import * as z from "zod/mini";
import { bodyOf } from "../../../infra/http.js";
import { voterNames } from "../../../ledger/approvals/describe.js";
import { previewBytes, storePreview } from "../../../ledger/approvals/preview.js";
import { previewShape } from "../../../ledger/approvals/view.js";
import { claimShape } from "../../../ledger/budgets/claim.js";
import { openEvidence } from "../../../ledger/evidence.js";
import type { Shape } from "../../../ledger/state/record.js";
import { openVaultReader } from "../../../ledger/vault/reader.js";
import { requestProofs } from "../../../ledger/writer/proof-service.js";
import { toBase64 } from "../../../proto/base64.js";
import { LedgerError } from "../../../proto/errors.js";
import { decodeSubmission, type Submission } from "../../../proto/frame.js";
import { parsedJson } from "../../../proto/json.js";
import { limits } from "../../../proto/limits.js";
import { encodeReceipt } from "../../../proto/receipt.js";
import { feedRequestShape, partsQueryShape } from "../../team-protocol.js";
import { type Member, mayRead } from "./members.js";
import type { TeamService } from "./service.js";

export interface MemberRoutes {
  readonly team: TeamService;
  memberOf(request: FastifyRequest): Member;
}

/** On the bridge, these routes take a linked home's lease. */
export const linkedConfig = { scope: "hook:observe", alias: "/linked" } as const;

export const wholeNumber = z.pipe(z.string().check(z.regex(/^-?\d{1,15}$/)), z.transform(Number));
export const size = z.pipe(wholeNumber, z.number().check(z.gte(0)));

export function parsed<Value>(value: unknown, shape: Shape<Value>): Value {
  const { data } = shape.safeParse(value);
  if (data !== undefined) return data;
  throw new LedgerError(
    "frame_malformed",
    "the request is not one that this server knows. Use the same version of evidence-ledger as the server.",
  );
}

export function frameOf(request: FastifyRequest): Submission {
  let frame: Submission | undefined;
  try {
    frame = decodeSubmission(bodyOf(request));
  } catch {
    // Refused below.
  }
  if (frame && frame.events.length > 0 && frame.events.length <= limits.frameEvents) return frame;
  throw new LedgerError("frame_malformed", `this is not a frame with 1 to ${limits.frameEvents} events.`);
}

export const memberRoutes: FastifyPluginAsync<MemberRoutes> = async (routes, { team, memberOf }) => {
  const { server, feeds, admission, presence, parts } = team;
  const config = linkedConfig;

  routes.post("/feed", { config, bodyLimit: 8192 }, async (request) => {
    const member = memberOf(request);
    const asked = parsed(parsedJson(bodyOf(request)), feedRequestShape);
    if (member.machine) await presence.report(member.machine, asked);
    return feeds.answer(member, asked);
  });

  routes.get("/news", { config }, async (request, reply) => {
    const { after, wait } = parsed(request.query, z.object({ after: wholeNumber, wait: size }));
    const ended = new AbortController();
    reply.raw.once("close", () => ended.abort());
    // A machine asks for its feed after each answer, and that is how the server hears from it.
    await feeds.news(memberOf(request), after, Math.min(wait, (server.config.team.silentSeconds * 1000) / 3), ended);
    return {};
  });

  routes.post("/frames", { config, bodyLimit: 2 * limits.frameBytes }, async (request) => {
    const member = memberOf(request);
    const { since, proof: wantsProof } = parsed(
      request.query,
      z.object({ since: size, proof: z.optional(z.string()) }),
    );
    const { results, proof, entry } = await admission.submit(member, frameOf(request), wantsProof !== undefined);
    if (member.machine) presence.delivered(member.id);
    const { checkpoint, consistency } = await requestProofs(server.connection, since);
    return { checkpoint, consistency, receipt: toBase64(encodeReceipt({ checkpoint: "", results })), proof, entry };
  });

  routes.post("/claims", { config, bodyLimit: 128 * 1024 }, async (request) => {
    await admission.claim(memberOf(request), parsed(parsedJson(bodyOf(request)), claimShape));
    return {};
  });

  routes.post("/previews", { config, bodyLimit: 2 * previewBytes }, (request) => {
    const { link, scopes } = memberOf(request);
    if (!link || !scopes.includes("hook:control"))
      throw new LedgerError("lease_forbidden", "only a linked home under control sends its previews unsealed.");
    const shape = z.object({ id: z.string().check(z.regex(/^apr_[0-9a-f]{16}$/)), preview: previewShape });
    const { id, preview } = parsed(parsedJson(bodyOf(request)), shape);
    return storePreview(server.home, id, preview);
  });

  routes.get("/approvers", { config }, async (request) => {
    const { approvals, team: people } = await server.approvalRecords();
    const own = [...approvals.values()].filter(({ entry }) => mayRead(memberOf(request), entry));
    return voterNames(people, await openVaultReader(server.home, openEvidence(server.home)), own);
  });

  routes.post("/parts", { config, bodyLimit: 272 * 1024 * 1024 }, async (request) => {
    const { machine } = memberOf(request);
    if (!machine) throw new LedgerError("lease_forbidden", "a linked home keeps no content.");
    return { closed: await parts.receive(machine.id, parsed(request.query, partsQueryShape), bodyOf(request)) };
  });
};
