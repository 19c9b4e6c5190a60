import type { FastifyPluginAsync } from "fastify";
import { bodyOf } from "../../infra/http.js";
import { openEvidence } from "../../ledger/evidence.js";
import { hookInstallFold } from "../../ledger/state/installs.js";
import { ledgerAttestation } from "../../ledger/state/record.js";
import { decodeEvent, encodeEvent } from "../../proto/event.js";
import { decodeSubmission } from "../../proto/frame.js";
import { ledgerAgent } from "../../proto/ids.js";
import { limits } from "../../proto/limits.js";
import { encodeReceipt } from "../../proto/receipt.js";
import { candidateOf } from "../admission.js";
import { leaseOf, withinRate } from "../bridge.js";
import type { Ingest } from "../server/context.js";
import { type LinkedEntries, type LinkedState, linkedRoute } from "./link.js";
import { admitRecord, isOwnLease } from "./records.js";

/** The ledger's side of a link. Whatever is sent or asked, the agent is the lease's. */
export const linkedRoutes: FastifyPluginAsync<Ingest> = async (server, { home, keyring, intake, access, records }) => {
  const liveInstalls = records.follow(hookInstallFold);
  const config = { scope: "hook:observe", alias: "/linked" } as const;

  server.post(`${linkedRoute}/submissions`, { config, bodyLimit: 2 * limits.frameBytes }, async (request, reply) => {
    const lease = leaseOf(request);
    const { agent: claimed, leaseId = "", late, events } = decodeSubmission(bodyOf(request));
    const standing = {
      agent: lease.agent,
      leases: await access.leases.current(),
      installs: await liveInstalls.current(),
      auditor: keyring.auditor,
      now: Date.now(),
    };
    const isRecords = claimed === ledgerAgent;
    const asked = isRecords
      ? events.map(({ bytes }) =>
          candidateOf(() => ({ bytes: encodeEvent(admitRecord(decodeEvent(bytes), standing)) })),
        )
      : events;
    const hook = {
      agent: lease.agent,
      channel: "hook",
      late,
      leaseId: isOwnLease(leaseId, standing) ? leaseId : lease.id,
    } as const;
    const receipt = await intake.submit(
      isRecords ? ledgerAttestation : hook,
      withinRate(access, lease, asked).candidates,
    );
    return reply.type("application/x-protobuf").send(encodeReceipt(receipt));
  });

  server.get(`${linkedRoute}/hooks`, { config }, async (request): Promise<LinkedState> => {
    const standing = { agent: leaseOf(request).agent, leases: await access.leases.current() };
    return {
      leases: [...standing.leases.values()].filter(({ id }) => isOwnLease(id, standing)),
      installs: [...(await liveInstalls.current()).values()].filter(({ leaseId }) => isOwnLease(leaseId, standing)),
    };
  });

  server.get<{ Querystring: { session?: string; indexes?: string } }>(
    `${linkedRoute}/entries`,
    { config },
    (request): LinkedEntries => {
      const { session, indexes = "" } = request.query;
      const { log, find } = openEvidence(home);
      const at = (String(indexes).match(/\d{1,15}/g) ?? [])
        .slice(0, 64)
        .map(Number)
        .filter((index) => index < log.size);
      return [...(session === undefined ? at.map((index) => log.entry(index)) : find.session(String(session)))]
        .filter(({ agent, channel }) => agent === leaseOf(request).agent && channel === "hook")
        .map(({ index, bytes }) => [index, Buffer.from(bytes).toString("base64")]);
    },
  );
};
