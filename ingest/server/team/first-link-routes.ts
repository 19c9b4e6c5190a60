// The routes that a linked home of version 0.1.0 uses. The two users of a link need not upgrade together.
import type { FastifyPluginAsync } from "fastify";
import { openEvidence } from "../../../ledger/evidence.js";
import { toBase64 } from "../../../proto/base64.js";
import { ledgerAgent } from "../../../proto/ids.js";
import { limits } from "../../../proto/limits.js";
import { encodeReceipt } from "../../../proto/receipt.js";
import { issuerOf, mayRead } from "./members.js";
import { linkedConfig as config, frameOf, type MemberRoutes } from "./routes.js";

export const firstLinkRoutes: FastifyPluginAsync<MemberRoutes> = async (routes, { team, memberOf }) => {
  routes.post("/api/v1/linked/submissions", { config, bodyLimit: 2 * limits.frameBytes }, async (request, reply) => {
    const frame = frameOf(request);
    const channel = frame.agent === ledgerAgent ? "ledger" : "hook";
    const receipt = await team.admission.submit(memberOf(request), { ...frame, channel });
    return reply.type("application/x-protobuf").send(encodeReceipt(receipt));
  });

  routes.get("/api/v1/linked/hooks", { config }, async (request) => {
    const leases = [...(await team.access.leases.current()).values()].filter(
      (one) => issuerOf(one) === memberOf(request).id,
    );
    const installs = await team.admission.installs.current();
    return { leases, installs: leases.flatMap(({ id }) => installs.get(id) ?? []) };
  });

  routes.get<{ Querystring: { session?: string; indexes?: string } }>(
    "/api/v1/linked/entries",
    { config },
    (request) => {
      const { session, indexes = "" } = request.query;
      const { log, find } = openEvidence(team.server.home);
      const at = (String(indexes).match(/\d{1,15}/g) ?? [])
        .slice(0, 64)
        .map(Number)
        .filter((index) => index < log.size);
      return [...(session === undefined ? at.map((index) => log.entry(index)) : find.session(String(session)))]
        .filter((entry) => mayRead(memberOf(request), entry))
        .map(({ index, bytes }) => [index, toBase64(bytes)]);
    },
  );
};
