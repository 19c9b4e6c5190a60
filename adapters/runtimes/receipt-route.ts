import type { FastifyPluginAsync } from "fastify";
import { z } from "zod";
import { bodyOf } from "../../infra/http.js";
import type { Server } from "../../ingest/server/context.js";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { parseAgent } from "../../proto/ids.js";
import { parseStrictJson } from "../../proto/json.js";
import type { AskSql } from "./last-seen.js";
import { issueReceipt } from "./receipt.js";

const asked = z.object({ agentId: z.string(), adapterId: z.string().optional() });

export const receiptRoute: FastifyPluginAsync<Server & { askSql: AskSql }> = async (server, context) => {
  const { home, config: settings, intake, askSql } = context;
  const log = (event: Event): Promise<number> => intake.record(event);
  const issuer = { home, issuedBy: "route", keepsContent: settings.vault.capture, askSql, log } as const;
  // Each receipt starts programs, so they are made one at a time.
  let turn: Promise<unknown> = Promise.resolve();

  const summary = "Signs and logs a capability receipt for { agentId, adapterId }.";
  const config = { scope: "evidence:read", alias: "/adapters", summary, accepts: ["application/json"] } as const;
  server.post("/api/v1/adapters/capability-receipts", { config, bodyLimit: 4096 }, (request) => {
    const body = asked.safeParse(parseStrictJson(bodyOf(request).toString().trim())).data;
    if (!body) throw new LedgerError("usage", 'the body names no agent. Send { "agentId": "…", "adapterId": "…" }.');
    const agent = parseAgent(body.agentId);
    const receipt = turn.then(() => issueReceipt(issuer, agent, body.adapterId));
    turn = receipt.catch(() => {});
    return receipt;
  });
};
