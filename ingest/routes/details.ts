// Takes the details that an SDK or the MCP proxy gives for an action. They are redacted and sealed here, and the log
// gets a note that refers to them.
import type { FastifyPluginAsync } from "fastify";
import { z } from "zod";
import { bodyOf } from "../../infra/http.js";
import { type Details, promptCause } from "../../ledger/details/format.js";
import { sessionPseudonym } from "../../ledger/digests.js";
import { openVault } from "../../ledger/vault/writer.js";
import type { Attestation } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { type Event, encodeEvent } from "../../proto/event.js";
import { idPattern, newId, parseAgent } from "../../proto/ids.js";
import { parseStrictJson } from "../../proto/json.js";
import { isRefused } from "../admission.js";
import { leaseOf, withinRate } from "../bridge.js";
import { type Edge, requireKept } from "../edge/context.js";
import { detailsText } from "../edge/details/bounded.js";
import { describeCall } from "../edge/details/describe.js";

const text = z.string().optional();
const texts = z.array(z.string()).optional();
const bodyShape = z.object({
  actionId: z.string().regex(idPattern).optional(),
  sessionId: text,
  name: text,
  timeMicros: z.int().optional(),
  // biome-ignore format: a vocabulary reads best as a sentence
  details: z.strictObject({ summary: text, command: text, prompt: text, cwd: text, repository: text, branch: text, reads: texts, writes: texts, urls: texts }),
});

const bodyLimit = 1024 * 1024;

/** On the bridge. */
export const detailRoutes: FastifyPluginAsync<Edge> = async (server, edge) => {
  const keep = keeper(edge);
  const summary = "Keeps the details of an action, or a session's prompt, in the vault.";
  const config = { scope: "events:write", alias: "/events", summary, accepts: ["application/json"] } as const;
  server.post("/api/v1/details", { config, bodyLimit }, (request) => {
    const lease = leaseOf(request);
    const [allowed] = withinRate(edge.access, lease, [{ bytes: new Uint8Array() }]).candidates;
    if (allowed && isRefused(allowed)) throw LedgerError.from(allowed.code, allowed.message);
    return keep({ agent: lease.agent, leaseId: lease.id, channel: "api" }, bodyOf(request));
  });
};

/** On the home's socket, where the caller names its agent. */
export const localDetailRoutes: FastifyPluginAsync<Edge> = async (server, edge) => {
  const keep = keeper(edge);
  server.post<{ Params: { agent: string } }>("/producers/:agent/details", { bodyLimit }, (request) =>
    keep({ agent: parseAgent(request.params.agent), channel: "api" }, bodyOf(request)),
  );
};

function keeper({
  home,
  config,
  identity,
  transport,
}: Edge): (from: Attestation, body: Buffer) => Promise<{ kept: boolean }> {
  const vault = openVault(home, config.vault);
  return async (from, body) => {
    const { actionId, sessionId: session, name = "action", timeMicros, details } = parse(body);
    if (!vault) return { kept: false };
    const sessionId = session ? sessionPseudonym(identity.origin, session) : undefined;
    const noteOf = (role: "details" | "prompt", owner: string | undefined, kept: Details): Event => ({
      ...{ id: newId("evt"), phase: "note", actionId: owner, sessionId, timeMicros },
      ...(owner ? { kind: "other", cause: "details" } : { kind: "session", cause: promptCause }),
      content: [vault.store({ actionId: owner ?? "", sessionId }, role, detailsText(kept))],
    });
    const { summary, command, prompt, cwd, repository, branch, ...named } = details;
    const place = { cwd: cwd?.startsWith("/") ? cwd : undefined, repository, branch };
    const described = actionId && describeCall({ name, input: null, shell: command, ...named }, place);
    const notes = [
      ...(prompt && sessionId ? [noteOf("prompt", undefined, { prompt, ...place })] : []),
      ...(described ? [noteOf("details", actionId, { ...described, summary: summary ?? described.summary })] : []),
    ];
    await vault.sync();
    requireKept(
      await transport.keep(
        from,
        notes.map((note) => ({ bytes: encodeEvent(note) })),
      ),
    );
    return { kept: true };
  };
}

function parse(body: Buffer): z.infer<typeof bodyShape> {
  const { data, error } = bodyShape.safeParse(parseStrictJson(body.toString()));
  const [issue] = error?.issues ?? [];
  if (!data)
    throw new LedgerError(
      "event_invalid",
      `${issue?.path.join(".") || "the body"} is not valid (${issue?.message}). See "Details" in docs/reference/sdks.md.`,
    );
  if (data.details.prompt ? data.sessionId : data.actionId) return data;
  throw new LedgerError("event_invalid", "details belong to an action, and a prompt to a session. Give its id.");
}
