// Where approvals stand, and who may vote on one. The command and the server's routes both ask here.
import { LedgerError } from "../../proto/errors.js";
import { type Approval, type Approvals, approvalFold, isOwnCall, takesPerson, type Vote } from "../state/approvals.js";
import type { LedgerState } from "../state/ledger-state.js";
import { type Team, teamFold } from "../state/machines.js";
import { policyFold } from "../state/policy.js";
import { type ApprovalView, isOpen, type Voters } from "./view.js";

/** The records that say what each approval's state is, and who its people are. */
export interface ApprovalRecords {
  readonly approvals: Approvals;
  readonly policyDigest: string | undefined;
  readonly team: Team;
}

export function followApprovalRecords(state: Pick<LedgerState, "follow">): () => Promise<ApprovalRecords> {
  const [approvals, policy, team] = [state.follow(approvalFold), state.follow(policyFold), state.follow(teamFold)];
  return async () => ({
    approvals: await approvals.current(),
    policyDigest: (await policy.current())?.digest,
    team: await team.current(),
  });
}

export function approvalById({ approvals }: Pick<ApprovalRecords, "approvals">, id: string): Approval {
  const approval = approvals.get(id);
  if (approval) return approval;
  throw new LedgerError("not_found", 'there is no such approval. "ledger approvals list" shows their ids.');
}

/** A key goes by the name that it was made with, and a person by their email, else by their id. */
export function votersOf({ votes }: Approval, nameOf?: (person: string) => string | undefined): Voters {
  const by = (wanted: Vote): string[] =>
    [...votes].flatMap(([voter, vote]) =>
      vote === wanted ? (voter.includes("+") ? voter.slice(0, voter.indexOf("+")) : (nameOf?.(voter) ?? voter)) : [],
    );
  return { approvedBy: by("approve"), rejectedBy: by("reject") };
}

export type Voter = { readonly person: string } | { readonly key: string };

/** Why this voter cannot give this vote. `shown` is what they are shown of the approval. */
export function objectionTo(
  vote: Vote,
  voter: Voter,
  approval: Approval,
  shown: Pick<ApprovalView, "state" | "preview" | "previewProblem">,
): string | undefined {
  const { id, approvers, people } = approval.request;
  if (!isOpen(shown.state))
    return `${id} is ${shown.state}, so it takes no more votes. "ledger approvals list" shows the open ones.`;
  if ("key" in voter) {
    if (!approvers.includes(voter.key))
      return `the policy does not list this key. Use another, or add ${voter.key} to approvals.approvers and seal it.`;
  } else if (!people)
    return "the policy takes only the keys in approvals.approvers. Add approvals.people to let people vote.";
  else if (!takesPerson(approval, voter.person))
    return "approvals.people in the policy does not name you. Ask one whom it names.";
  else if (vote === "approve" && isOwnCall(approval, voter.person))
    return "this call is your own agent's, so somebody else must approve it.";
  return vote === "approve" && !shown.preview
    ? `nobody can approve what they cannot see, and ${shown.previewProblem}`
    : undefined;
}
