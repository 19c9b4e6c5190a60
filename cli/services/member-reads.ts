// What a member may read back: its own entries, each with its proof.

import { Readable } from "node:stream";
import type { FastifyPluginAsync, FastifyRequest } from "fastify";
import * as z from "zod/mini";
import type { Home } from "../../infra/home.js";
import { bodyOf } from "../../infra/http.js";
import { waitFor } from "../../infra/wait.js";
import { logOwnRecord } from "../../ingest/server/log-record.js";
import { type Member, mayRead } from "../../ingest/server/team/members.js";
import { linkedConfig as config, type MemberRoutes, parsed, size } from "../../ingest/server/team/routes.js";
import { bundleRequestShape, entriesRequestShape } from "../../ingest/team-protocol.js";
import { selectEntries } from "../../ledger/bundle/select.js";
import { selectSession } from "../../ledger/bundle/session-selection.js";
import { describeQuestion } from "../../ledger/bundle/statement.js";
import { bundleLines, entryLine } from "../../ledger/bundle/write.js";
import { type Evidence, openEvidence } from "../../ledger/evidence.js";
import { grouped } from "../../ledger/grouped.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { readPublished } from "../../ledger/keys/published.js";
import type { ActionFilter } from "../../ledger/lifecycle/action-filter.js";
import { peekCheckpoint } from "../../ledger/proofs/checkpoint.js";
import { recordEvent } from "../../ledger/state/record.js";
import type { Extension } from "../../ledger/team/feed.js";
import { bearingOn } from "../../ledger/verify/report.js";
import { resolveSession } from "../../ledger/verify/session.js";
import { gatherCosignatures } from "../../ledger/witness/gather.js";
import { requestProofs } from "../../ledger/writer/proof-service.js";
import { ReadLog } from "../../projectors/http/reads.js";
import { actionsQuery } from "../../projectors/sql/actions.js";
import { askSql } from "../../projectors/sql/client.js";
import { type Cell, rowObjects } from "../../projectors/sql/query.js";
import { toBase64 } from "../../proto/base64.js";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { parsedJson } from "../../proto/json.js";
import { questionOf } from "../exports/question.js";

const maxActions = 1000;

export const memberReadRoutes: FastifyPluginAsync<MemberRoutes> = async (routes, { team, memberOf }) => {
  const { home, connection, intake } = team.server;
  const reads = new ReadLog((event) => logOwnRecord(intake, event));

  /** This node's copy of the log, once it has all that the writer had signed at the request. */
  async function current(request: FastifyRequest): Promise<{ evidence: Evidence; extension: Extension }> {
    const { since } = parsed(request.query, z.object({ since: size }));
    const wanted = peekCheckpoint((await requestProofs(connection, 0)).checkpoint).size;
    if (!(await waitFor(() => readPublished(home).size >= wanted, 3000)))
      throw new LedgerError("overloaded", "this node's copy of the log is behind. Try again in a moment.");
    const evidence = openEvidence(home);
    const { log, checkpoint } = evidence;
    const consistency = since <= checkpoint.size ? log.consistencyProof(since, checkpoint.size).map(toBase64) : [];
    return { evidence, extension: { checkpoint: checkpoint.note, consistency } };
  }

  routes.post("/entries", { config, bodyLimit: 32_768 }, async (request) => {
    const [member, asked] = [memberOf(request), parsed(parsedJson(bodyOf(request)), entriesRequestShape)];
    // The tables are asked first, so that the checkpoint covers all that they know.
    const actions = "filter" in asked ? await actionsOf(home, member, asked.filter, asked.person) : undefined;
    if (member.auditor && "filter" in asked && (asked.filter.paths ?? asked.filter.host) !== undefined)
      await reads.note(member.auditor, { what: "details", via: "sql", sessionIds: [], actionIds: [] });
    const { evidence, extension } = await current(request);
    const sessionId =
      "session" in asked ? resolveSession(evidence, asked.session, (one) => mayRead(member, one)) : undefined;
    const actionIds = "action" in asked ? [asked.action] : (actions ?? []).map(({ actionId }) => String(actionId));
    const entries = ownEntries(evidence, member, { ...asked, sessionId, actionIds });
    return { ...extension, sessionId, actions, entries: entries.map(({ index }) => entryLine(evidence, index)) };
  });

  routes.post("/bundle", { config, bodyLimit: 512 * 1024 }, async (request, reply) => {
    const member = memberOf(request);
    const { format, session, ...selectors } = parsed(parsedJson(bodyOf(request)), bundleRequestShape);
    await current(request);
    const { evidence } = await gatherCosignatures(home);
    const sessionId = session && resolveSession(evidence, session, (entry) => mayRead(member, entry));
    const question = questionOf({ ...selectors, session: sessionId }, evidence);
    const { size } = evidence.checkpoint;
    const indexes = question.type === "range" ? [] : [...selectEntries(evidence, question, size)];
    const entries = indexes.map((index) => evidence.log.entry(index));
    // The statement says that nothing is left out, so a part of the answer cannot be given.
    if (entries.length === 0 || ownPart(member, entries).length < entries.length)
      throw new LedgerError(
        "not_found",
        `the log holds nothing of yours that is ${describeQuestion(question)}. "ledger actions" lists what it holds.`,
      );
    const record = recordEvent("export", { format, question, entries: entries.length, size });
    await logOwnRecord(intake, record, member.by);
    const lines = Readable.from(bundleLines(evidence, question, loadKeyring(home), new Date()));
    return reply.type("application/x-ndjson").send(lines.map((line) => `${JSON.stringify(line)}\n`));
  });
};

interface Wanted {
  readonly indexes?: readonly number[];
  readonly newest?: boolean;
  readonly sessionId: string | undefined;
  readonly actionIds: readonly string[];
}

function ownEntries(evidence: Evidence, member: Member, { indexes, newest, sessionId, actionIds }: Wanted): Entry[] {
  const { log, find, checkpoint } = evidence;
  // These are for the machine's own maintenance, whoever has signed in on it.
  const isOwn = (entry: Entry): boolean => mayRead({ ...member, auditor: undefined }, entry);
  const at = (all: readonly number[]): Entry[] =>
    all.filter((index) => index < checkpoint.size).map((index) => log.entry(index));
  if (indexes) return at(indexes).filter(isOwn);
  if (newest)
    return [...log.entries(Math.max(0, checkpoint.size - 16_384), checkpoint.size)].filter(isOwn).slice(-maxActions);
  if (sessionId !== undefined) return ownPart(member, at(selectSession(evidence, sessionId)));
  return [...new Set(actionIds)].flatMap((id) => ownPart(member, find.action(id)));
}

/** A member's own entries, and those of other agents that bear on the verdicts of its actions. */
function ownPart(member: Member, entries: readonly Entry[]): Entry[] {
  const own = new Set(entries.filter((entry) => mayRead(member, entry)));
  for (const [actionId, sharingId] of grouped(entries, ({ event }) => event.actionId ?? ""))
    for (const agent of new Set(sharingId.filter((entry) => actionId && own.has(entry)).map((entry) => entry.agent)))
      for (const entry of bearingOn(sharingId, agent)) if (entry.agent !== agent) own.add(entry);
  return entries.filter((entry) => own.has(entry));
}

async function actionsOf(
  home: Home,
  member: Member,
  filter: ActionFilter,
  person?: string,
): Promise<Record<string, Cell>[]> {
  const { machine, auditor } = member;
  if (!machine)
    throw new LedgerError("lease_forbidden", "a linked home cannot list actions. Run this where the log is.");
  if (filter.limit > maxActions)
    throw new LedgerError("usage", `a joined machine lists at most ${maxActions} actions. Give a smaller --limit.`);
  const session = filter.session && resolveSession(openEvidence(home), filter.session, (one) => mayRead(member, one));
  const own = machine.ci ? { machine: machine.id } : { person: machine.person };
  const by = auditor ? { person } : own;
  const answer = await askSql(home, actionsQuery({ ...filter, session }, by));
  if (answer.vaultLocked)
    throw new LedgerError("vault_locked", "the server's vault is locked. Leave out --file and --host.");
  return rowObjects(answer);
}
