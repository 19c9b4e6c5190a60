// Turns a call that needs signatures into a pending approval, and lets its one retry through.

import { Recent } from "../../../infra/recent.js";
import { digestValue } from "../../../ledger/digests.js";
import {
  type Approval,
  type Approvals,
  approvalFold,
  approvalState,
  requestedEvent,
} from "../../../ledger/state/approvals.js";
import type { Live } from "../../../ledger/state/ledger-state.js";
import { ledgerAttestation } from "../../../ledger/state/record.js";
import { openVault } from "../../../ledger/vault/writer.js";
import { hasCode, LedgerError } from "../../../proto/errors.js";
import { type Event, encodeEvent } from "../../../proto/event.js";
import { newId } from "../../../proto/ids.js";
import { requireLogged } from "../../../proto/receipt.js";
import type { Edge } from "../context.js";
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
  /** Claims the call, and with it the approval. */
  spend(approvalId: string): Promise<void>;
}

interface Settled {
  readonly finding: Finding;
  readonly approvalId: string;
}

export const previewRole = "preview";

const previewCharacters = 16 * 1024;

export class Quorum {
  readonly previews = new Recent<string, Preview>(256);
  readonly #edge: Edge;
  readonly #approvals: Live<Approvals>;
  /** Approvals whose use may not have come back with the records yet. */
  readonly #spent = new Recent<string, true>(256);
  #last: Promise<unknown> = Promise.resolve();

  constructor(edge: Edge) {
    this.#edge = edge;
    this.#approvals = edge.state.follow(approvalFold);
  }

  /** One call at a time, so that two alike ask for one approval. It rejects if the ledger is out of reach. */
  settle(call: ToolCall, need: Need): Promise<Settled> {
    const settle = (): Promise<Settled> => this.#settle(call, need);
    const result = this.#last
      .then(settle)
      // Another node has just used the approval, so this call needs one of its own.
      .catch((error: unknown) => (hasCode(error, "approval_refused") ? settle() : Promise.reject(error)))
      .catch((error: unknown) => Promise.reject(LedgerError.of(error).status === 503 ? offline() : error));
    this.#last = result.catch(() => {});
    return result;
  }

  async #settle(call: ToolCall, { quorum, steps, policy, policyDigest, spend }: Need): Promise<Settled> {
    const { agent, actionId, name: tool, cwd, input = null } = call;
    const callDigest = digestValue(this.#edge.identity.digestKey(agent), {}, { tool, cwd, input }).digest;
    const now = Date.now();
    const find = async (): Promise<Approval | undefined> =>
      [...(await this.#approvals.current()).values()].findLast(
        ({ request, usedBy }) =>
          !usedBy &&
          !this.#spent.get(request.id) &&
          request.callDigest === callDigest &&
          request.policyDigest === policyDigest &&
          request.quorum >= quorum &&
          now < request.expiresAt,
      );
    let open = await find();
    // A signature given a moment ago must count. An approved call makes its round trip with the claim instead.
    if (!open || approvalState(open, policyDigest, now) === "pending")
      open = await this.#edge.state.refresh().then(find);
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
      await spend(approvalId).catch((error: unknown) => {
        if (hasCode(error, "approval_refused")) this.#spent.set(approvalId, true);
        throw error;
      });
      this.#spent.set(approvalId, true);
      return answer("allow", "approved", `${approvalId} approves it.`);
    }
    const json = JSON.stringify(input);
    const preview = { cwd, input: json.slice(0, previewCharacters), truncated: json.length > previewCharacters };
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
        { actionId: approvalId, preview },
      );
    }
    this.previews.set(approvalId, preview);
    return answer(
      "deny",
      "approval_pending",
      `it has ${open?.votes.size ?? 0} of the ${quorum} approvals that it needs. Approvers run "ledger approvals approve ${approvalId} --key FILE". Then repeat the call once, with exactly the same arguments.`,
    );
  }

  /** An approver cannot reach a joined machine's memory, so from there the preview goes sealed to the server's vault. */
  async #log(event: Event, { actionId, preview }: { actionId: string; preview: Preview }): Promise<void> {
    const { home, config, identity, transport } = this.#edge;
    const vault = identity.machine ? openVault(home, config.vault) : undefined;
    const content = vault && { actionId, content: [vault.store({ actionId }, previewRole, JSON.stringify(preview))] };
    await vault?.sync();
    requireLogged(
      (await transport.submit(ledgerAttestation, [{ bytes: encodeEvent({ ...event, ...content }) }])).results,
    );
  }
}

function offline(): LedgerError {
  const message = "it needs an approval, and the ledger is out of reach. Try again once it is back.";
  return new LedgerError("approval_offline", message);
}
