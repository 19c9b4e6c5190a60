import type { FastifyPluginAsync } from "fastify";
import * as z from "zod/mini";
import { bodyOf } from "../../infra/http.js";
import {
  describeApproval,
  describeInFull,
  listApprovals,
  type Sources,
  voterNames,
} from "../../ledger/approvals/describe.js";
import type { ApprovalView } from "../../ledger/approvals/view.js";
import { type ApprovalRecords, approvalById, objectionTo } from "../../ledger/approvals/voting.js";
import { openEvidence } from "../../ledger/evidence.js";
import { mayApprove } from "../../ledger/sign-in/roles.js";
import { type Approval, approvalState, type Vote, votedEvent, votes } from "../../ledger/state/approvals.js";
import type { Lease } from "../../ledger/state/leases.js";
import { openVaultReader } from "../../ledger/vault/reader.js";
import { LedgerError } from "../../proto/errors.js";
import { parsedJson } from "../../proto/json.js";
import type { ReadHost } from "./host.js";

const listed = 100;
const ballotShape = z.object({ vote: z.enum(votes), previewId: z.optional(z.string()) });

type ById = { Params: { id: string } };

export const approvalRoutes: FastifyPluginAsync<ReadHost & { approvalRecords(): Promise<ApprovalRecords> }> = async (
  app,
  host,
) => {
  const { home, leaseOf, reads } = host;

  app.get("/watch/approvals", async () => {
    const approvalRecords = await host.approvalRecords();
    const states = listApprovals(approvalRecords, false).map((one) =>
      approvalState(one, approvalRecords.policyDigest, Date.now()),
    );
    return { pending: states.filter((state) => state === "pending").length, total: approvalRecords.approvals.size };
  });

  app.get("/watch/approvers", async (request) => {
    const { team, vault, approvals } = await sourcesFor(leaseOf(request));
    const names = vault ? voterNames(team, vault, [...approvals.values()]) : {};
    await reads.note(leaseOf(request), {
      what: "details",
      via: "watch",
      sessionIds: [],
      actionIds: Object.keys(names),
    });
    return names;
  });

  const listing = `The newest ${listed} open approvals, without their previews. ?all=1 adds those that have ended.`;
  app.get<{ Querystring: { all?: unknown } }>(
    "/api/v1/approvals",
    { config: { summary: listing } },
    async (request) => {
      const sources = await sourcesFor(leaseOf(request));
      const found = listApprovals(sources, request.query.all !== undefined);
      const views = found.slice(0, listed).map((approval) => describeApproval(sources, approval));
      await noteRead(leaseOf(request), sources, views);
      const approvals = views.map((view) => ({ ...view, preview: null, previewId: undefined }));
      return { approvals, more: found.length - views.length };
    },
  );

  const showing = "One approval, with the call's input and the steps that led there.";
  app.get<ById>("/api/v1/approvals/:id", { config: { summary: showing } }, (request) =>
    show(leaseOf(request), request.params.id),
  );

  const summary = "Approves or rejects, as the person who signed in. To approve, quote the approval's previewId.";
  const config = { scope: "approvals:decide", summary, accepts: ["application/json"] } as const;
  app.post<ById>("/api/v1/approvals/:id/votes", { config, bodyLimit: 1024 }, async (request) => {
    const lease = leaseOf(request);
    const ballot = ballotShape.safeParse(parsedJson(bodyOf(request))).data;
    if (!ballot)
      throw new LedgerError("usage", 'send { "vote": "approve", "previewId": "…" } or { "vote": "reject" }.');
    const { vote, previewId } = ballot;
    const sources = await sourcesFor(lease);
    const approval = approvalById(sources, request.params.id);
    const view = describeApproval(sources, approval);
    const objection = objectionOf(vote, lease, approval, view);
    if (objection) throw new LedgerError("approval_refused", objection);
    if (vote === "approve" && previewId !== view.previewId)
      throw new LedgerError("approval_refused", "the vote does not quote this approval's preview. Look at it first.");
    const person = lease.signIn?.person ?? "";
    if (approval.votes.get(person) !== vote)
      await host.record(votedEvent(view.id, { person, vote, leaseId: lease.id }), { person });
    return show(lease, view.id);
  });

  async function show(lease: Lease, id: string): Promise<ApprovalView> {
    const sources = await sourcesFor(lease);
    const approval = approvalById(sources, id);
    const view = describeInFull(sources, approval);
    await noteRead(lease, sources, [view]);
    const [cannotApprove, cannotReject] = votes.map((vote) => objectionOf(vote, lease, approval, view));
    return { ...view, ownVote: approval.votes.get(lease.signIn?.person ?? ""), cannotApprove, cannotReject };
  }

  /** An approver sees what is put before them, and none of the rest of the vault. */
  async function sourcesFor({ scopes, signIn }: Lease): Promise<Sources> {
    const approvalRecords = await host.approvalRecords();
    const evidence = openEvidence(home);
    const showsInput = mayApprove(signIn?.roles) || scopes.includes("vault:read");
    const vault = showsInput || scopes.includes("details:read") ? await openVaultReader(home, evidence) : undefined;
    return { ...approvalRecords, home, evidence, vault, showsInput };
  }

  async function noteRead(lease: Lease, { vault, showsInput }: Sources, views: readonly ApprovalView[]): Promise<void> {
    const actionIds = views.map(({ id }) => id);
    if (vault)
      await reads.note(lease, { what: showsInput ? "content" : "details", via: "watch", sessionIds: [], actionIds });
  }
};

function objectionOf(vote: Vote, { signIn }: Lease, approval: Approval, view: ApprovalView): string | undefined {
  if (signIn && mayApprove(signIn.roles)) return objectionTo(vote, { person: signIn.person }, approval, view);
  return signIn ? "your roles do not include approver." : "only a person who has signed in as an approver can answer.";
}
