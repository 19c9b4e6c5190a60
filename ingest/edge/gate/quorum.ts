// Turns a call that needs signatures into a pending approval, and lets its one retry through.
import { Recent } from "../../../infra/recent.js";
import { digestValue } from "../../../ledger/digests.js";
import {
  type Approvals,
  approvalFold,
  approvalState,
  requestedEvent,
  usedEvent,
} from "../../../ledger/state/approvals.js";
import { ledgerAttestation } from "../../../ledger/state/record.js";
import { LedgerError } from "../../../proto/errors.js";
import { type Event, encodeEvent } from "../../../proto/event.js";
import { newId } from "../../../proto/ids.js";
import { isLogged } from "../../../proto/receipt.js";
import type { Ingest } from "../../server/context.js";
import type { Live } from "../../server/live-records.js";
import { worstClass } from "../shell/step.js";
import type { Finding } from "./findings.js";
import type { ToolCall } from "./gate.js";
import type { JudgedStep } from "./judge.js";
import type { Policy } from "./policy.js";

/** What an approver is shown. It stays in memory, so a restart loses it until the call is tried again. */
export interface Preview {
  readonly cwd: string;
  readonly input: string;
  readonly truncated: boolean;
}

export interface Need {
  readonly quorum: number;
  readonly steps: readonly JudgedStep[];
  readonly policy: Policy;
  readonly policyDigest: string;
}

const previewCharacters = 16 * 1024;

export class Quorum {
  readonly previews = new Recent<string, Preview>(256);
  readonly #ingest: Ingest;
  readonly #approvals: Live<Approvals>;
  #last: Promise<unknown> = Promise.resolve();

  constructor(ingest: Ingest) {
    this.#ingest = ingest;
    this.#approvals = ingest.records.follow(approvalFold);
  }

  /** One call at a time, so that two retries cannot both use an approval. */
  settle(call: ToolCall, need: Need): Promise<{ finding: Finding; approvalId: string }> {
    const result = this.#last.then(() => this.#settle(call, need));
    this.#last = result.catch(() => {});
    return result;
  }

  async #settle(call: ToolCall, { quorum, steps, policy, policyDigest }: Need) {
    const { agent, actionId, name: tool, cwd, input = null } = call;
    const callDigest = digestValue(this.#ingest.keyring.digestKey(agent), {}, { tool, cwd, input }).digest;
    const now = Date.now();
    const open = [...(await this.#approvals.current()).values()].findLast(
      ({ request, usedBy }) =>
        !usedBy &&
        request.callDigest === callDigest &&
        request.policyDigest === policyDigest &&
        request.quorum >= quorum &&
        now < request.expiresAt,
    );
    const approvalId = open?.request.id ?? newId("apr").slice(0, 20);
    const answer = (ruling: Finding["ruling"], reason: string, message: string) => ({
      finding: { ruling, reason, message },
      approvalId,
    });
    const state = open && approvalState(open, policyDigest, now);
    if (state === "rejected")
      return answer("deny", "approval_rejected", `an approver rejected it (${approvalId}). Do not try it again.`);
    if (state === "approved") {
      // The use is in the log before the call is let through, so no crash can let it through twice.
      await this.#log(usedEvent(approvalId, actionId));
      return answer("allow", "approved", `${approvalId} approves it.`);
    }
    if (!open) {
      const { approvers, expires } = policy.approvals;
      const described = {
        actionClass: worstClass(steps.map((step) => step.actionClass)),
        commands: call.shell === undefined ? [] : [...new Set(steps.map((step) => step.name))].slice(0, 32),
      };
      const terms = { quorum, approvers: approvers.map(({ text }) => text), expiresAt: now + expires };
      await this.#log(
        requestedEvent({
          id: approvalId,
          agent,
          actionId,
          tool: tool.slice(0, 512),
          callDigest,
          policyDigest,
          ...described,
          ...terms,
        }),
      );
    }
    const json = JSON.stringify(input);
    this.previews.set(approvalId, {
      cwd,
      input: json.slice(0, previewCharacters),
      truncated: json.length > previewCharacters,
    });
    return answer(
      "deny",
      "approval_pending",
      `it has ${open?.votes.size ?? 0} of the ${quorum} approvals that it needs. Approvers run "ledger approvals approve ${approvalId} --key FILE". Then repeat the call once, with exactly the same arguments.`,
    );
  }

  async #log(event: Event): Promise<void> {
    const [result] = (await this.#ingest.intake.submit(ledgerAttestation, [{ bytes: encodeEvent(event) }])).results;
    if (!result || !isLogged(result)) throw LedgerError.from(result?.code, result?.message);
  }
}
