import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { FastifyPluginAsync, FastifyRequest } from "fastify";
import { z } from "zod";
import type { Home } from "../../infra/home.js";
import { bodyOf, mediaTypeOf } from "../../infra/http.js";
import { closing } from "../../infra/json-server.js";
import { openEvidence } from "../../ledger/evidence.js";
import { formatProof } from "../../ledger/proofs/tlog-proof.js";
import { verifyAction } from "../../ledger/verify/action.js";
import { LedgerError } from "../../proto/errors.js";
import { pseudonymPattern } from "../../proto/ids.js";
import { parseStrictJson } from "../../proto/json.js";
import { askSql } from "../sql/client.js";
import { type Cell, type Query, rowObjects } from "../sql/query.js";
import type { ReadHost } from "./host.js";

const tilePattern = /^(\d{1,2}|entries)\/(x\d{3}\/)*\d{3}(\.p\/\d{1,3})?$/;

/** The bridge's read routes. Each needs the scope `evidence:read`. */
export const readRoutes: FastifyPluginAsync<ReadHost> = async (server, { home, leaseOf, reads }) => {
  const about = (summary: string, accepts?: string[]) => ({ config: { summary, accepts } });

  server.get<{ Params: { id: string }; Querystring: { agent?: string } }>(
    "/api/v1/actions/:id",
    about("An action's verdict and timeline, as `ledger verify --action --json` gives them. Takes ?agent=."),
    (request, reply) => {
      const { agent } = request.query;
      const report = verifyAction(home, request.params.id, agent === undefined ? undefined : String(agent));
      return reply.code(report.reasons.includes("action_not_found") ? 404 : 200).send(report);
    },
  );

  server.get<{ Params: { index: string } }>(
    "/api/v1/proofs/:index",
    about("An entry in base64, with its C2SP tlog-proof."),
    (request) => {
      if (!/^\d{1,15}$/.test(request.params.index))
        throw new LedgerError("usage", "the index is not a whole number. Give one from a receipt.");
      const index = Number(request.params.index);
      const { log, checkpoint } = openEvidence(home);
      const entry = Buffer.from(log.leaf(index)).toString("base64");
      return { index, entry, proof: formatProof(index, log.inclusionProof(index, checkpoint.size), checkpoint) };
    },
  );

  server.post(
    "/api/v1/sql",
    about("Runs one read-only SELECT. The tables of details need details:read. Hanging up cancels it.", [
      "application/json",
      "text/plain",
    ]),
    async (request, reply) => {
      const lease = leaseOf(request);
      const details = lease.scopes.includes("details:read");
      // The result passes through the process that takes events, so a large one would hold up their receipts.
      const answer = await askSql(home, { ...queryOf(request), maxMegabytes: 4, details }, closing(reply.raw));
      const { columns, size, readDetails, vaultLocked } = answer;
      const rows = rowObjects(answer);
      if (readDetails && !vaultLocked)
        await reads.note(lease, { what: "details", via: "sql", sessionIds: sessionsIn(rows), actionIds: [] });
      return { columns, rows, size, ...(vaultLocked && { vaultLocked }) };
    },
  );

  server.get("/log/checkpoint", about("The log's signed checkpoint (C2SP tlog-tiles)."), async (_, reply) =>
    reply
      .type("text/plain; charset=utf-8")
      .header("cache-control", "no-store")
      .send(await logFile(home, "checkpoint")),
  );

  server.get<{ Params: { "*": string } }>(
    "/log/tile/*",
    about("A tile of hashes or a bundle of entries (C2SP tlog-tiles)."),
    async (request, reply) => {
      const path = request.params["*"];
      if (!tilePattern.test(path)) throw noSuchFile();
      return reply.type("application/octet-stream").send(await logFile(home, `tile/${path}`));
    },
  );
};

const queryBody = z.object({
  query: z.string().optional(),
  sql: z.string().optional(),
  parameters: z.array(z.union([z.string(), z.number(), z.boolean(), z.null()])).optional(),
});

function queryOf(request: FastifyRequest): Query {
  const text = bodyOf(request).toString().trim();
  if (mediaTypeOf(request) !== "application/json") return { sql: text };
  const body = queryBody.safeParse(parseStrictJson(text)).data;
  const sql = body?.query ?? body?.sql;
  if (sql === undefined)
    throw new LedgerError("usage", 'the body has no query. Send { "query": "SELECT …", "parameters": [] }.');
  return { sql, parameters: body?.parameters };
}

/** A query can put any text in such a column, and only a pseudonym is sure to hold no content. */
function sessionsIn(rows: readonly Record<string, Cell>[]): string[] {
  return rows.map((row) => String(row.session_id ?? row.sessionId)).filter((id) => pseudonymPattern.test(id));
}

function logFile(home: Home, path: string): Promise<Buffer> {
  return readFile(join(home.log, path)).catch(() => Promise.reject(noSuchFile()));
}

function noSuchFile(): LedgerError {
  return new LedgerError(
    "not_found",
    "the log has no such file. A partial tile goes once a wider one exists; fetch the checkpoint again.",
  );
}
