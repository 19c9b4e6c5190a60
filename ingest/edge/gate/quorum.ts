// Turns a call that needs approval into a request for one, holds it if it can wait, and lets it through once.
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { digestPreview, storePreview } from "../../../ledger/approvals/preview.js";
import type { Preview } from "../../../ledger/approvals/view.js";
import { digestValue } from "../../../ledger/digests.js";
import {
  type Approval,
  type ApprovalRequest,
  type Approvals,
  approvalFold,
  approvalState,
  requestedEvent,
} from "../../../ledger/state/approvals.js";
import type { Live } from "../../../ledger/state/ledger-state.js";
import { ledgerAttestation } from "../../../ledger/state/record.js";
import { canonicalJson } from "../../../proto/canonical-json.js";
import { hasCode, LedgerError } from "../../../proto/errors.js";
import { encodeEvent } from "../../../proto/event.js";
import { newId } from "../../../proto/ids.js";
import { requireLogged } from "../../../proto/receipt.js";
import type { Edge } from "../context.js";
import { worstClass } from "../shell/step.js";
import type { Finding } from "./findings.js";
import type { Patience, ToolCall } from "./gate.js";
import type { JudgedStep } from "./judge.js";
import type { Policy } from "./policy.js";
import { boundInput, previewOf } from "./preview.js";

export interface Need {
  /** The finding that asks for approval. */
  readonly asking: Finding;
  readonly steps: readonly JudgedStep[];
  readonly policy: Policy;
  readonly policyDigest: string;
  /** When the call stops waiting, if it waits. */
  readonly waitUntil: number | undefined;
  /** It has been waiting already. */
  readonly isHeld: boolean;
  /** Claims the call, and with it the approval. */
  spend(approvalId: string): Promise<void>;
}

interface Settled {
  /** Its ruling is `ask` while the call waits. */
  readonly finding: Finding;
  readonly approvalId?: string | undefined;
}

/** The fields that must match for an existing request to be reused. An agent could log a request with weaker terms. */
type Terms = Pick<
  ApprovalRequest,
  "tool" | "callDigest" | "previewDigest" | "policyDigest" | "approvers" | "people" | "allowOwn"
>;

/**
 * How long a held call waits before it is judged again. It must be well under the handler's timeout of five seconds.
 */
const pauseMillis = 2500;
/** The gate gives up this long before the handler would, so that the model gets the real reason. */
const spareSeconds = 15;

export function waitEnd({ approvals }: Policy, { seconds, heldSince }: Patience, now: number): number {
  return Math.round(Math.min((heldSince ?? now) + (approvals.wait ?? 0), now + (seconds - spareSeconds) * 1000));
}

export class Quorum {
  readonly #edge: Edge;
  readonly #approvals: Live<Approvals>;
  /** Approvals that we have just used. The record of their use may not have reached this edge yet. */
  readonly #spent = new LRUCache<string, true>({ max: 256 });
  readonly #turns = new Map<string, Promise<unknown>>();
  /** The pauses of held calls. They end early when a record arrives that could change an answer. */
  readonly #pauses = new Set<AbortController>();

  constructor(edge: Edge) {
    this.#edge = edge;
    this.#approvals = edge.state.follow(approvalFold);
    edge.state.follow({
      types: ["approval", "policy", "freeze"],
      initial: () => undefined,
      evolve: () => {
        for (const pause of this.#pauses) pause.abort();
        return undefined;
      },
    });
  }

  /** Calls that are alike take turns, so that they ask for one approval. It rejects if the ledger is out of reach. */
  async settle(call: ToolCall, need: Need): Promise<Settled> {
    const preview = previewOf(call, need.asking.message);
    const terms = this.#termsOf(call, need, preview);
    const settle = (): Promise<Settled> => this.#settle(call, need, terms, preview);
    const result = (this.#turns.get(terms.callDigest) ?? Promise.resolve())
      .then(settle)
      // Another node has just used the approval, so this call needs one of its own.
      .catch((error: unknown) => (hasCode(error, "approval_refused") ? settle() : Promise.reject(error)))
      .catch((error: unknown) => {
        if (LedgerError.of(error).status !== 503) throw error;
        // A call that is waiting outlasts a restart of the server.
        if (need.isHeld && Date.now() < (need.waitUntil ?? 0)) return { finding: waiting };
        throw offline();
      });
    const turn: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.#turns.get(terms.callDigest) === turn && this.#turns.delete(terms.callDigest));
    this.#turns.set(terms.callDigest, turn);
    return result;
  }

  /**
   * Starts a pause that ends when a held call should be judged again. It starts at once, so that no record is missed.
   */
  pause(until: number): () => Promise<void> {
    const ended = new AbortController();
    this.#pauses.add(ended);
    // A cluster's node hears of a vote on another node only when it asks.
    const asking = setInterval(() => this.#edge.state.refresh().catch(() => {}), 1000).unref();
    const over = sleep(Math.max(0, Math.min(pauseMillis, until - Date.now())), undefined, { signal: ended.signal })
      .catch(() => {})
      .then(() => {
        clearInterval(asking);
        this.#pauses.delete(ended);
      });
    return () => over;
  }

  #termsOf(call: ToolCall, { policy, policyDigest }: Need, preview: Preview): Terms {
    const digestKey = this.#edge.identity.digestKey(call.agent);
    const { approvers, allowOwn, people = approvers.length === 0 ? ["*"] : undefined } = policy.approvals;
    const tool = call.name.slice(0, 512);
    return {
      tool,
      callDigest: digestValue(digestKey, {}, { tool: call.name, cwd: call.cwd, input: boundInput(call) }).digest,
      previewDigest: digestPreview(digestKey, tool, preview),
      policyDigest,
      approvers: approvers.map(({ text }) => text),
      people,
      allowOwn,
    };
  }

  async #settle(call: ToolCall, need: Need, terms: Terms, preview: Preview): Promise<Settled> {
    const { asking, policyDigest, waitUntil, isHeld } = need;
    const { quorum = 1 } = asking;
    const now = Date.now();
    const find = async (): Promise<Approval | undefined> =>
      [...(await this.#approvals.current()).values()].findLast(
        ({ request, entry, usedBy }) =>
          request.callDigest === terms.callDigest &&
          !usedBy &&
          !this.#spent.get(request.id) &&
          entry.machine === this.#edge.identity.machine &&
          request.agent === call.agent &&
          canonicalJson({ ...request, ...terms }) === canonicalJson(request) &&
          request.quorum >= quorum &&
          now < request.expiresAt,
      );
    let open = await find();
    // Refresh the records, so that a vote given a moment ago counts. An approved call need not, because its claim asks
    // the ledger anyway. A held call refreshes during its pause, where it does not block its session.
    if (!open || (!isHeld && approvalState(open, policyDigest, now) === "pending"))
      open = await this.#edge.state.refresh().then(find);
    const approvalId = open?.request.id ?? newId("apr").slice(0, 20);
    const answer = (ruling: Finding["ruling"], reason: string, message: string): Settled => ({
      finding: { ruling, reason, message },
      approvalId,
    });
    const state = open && approvalState(open, policyDigest, now);
    if (state === "rejected")
      return answer("deny", "approval_rejected", `an approver rejected it (${approvalId}). Do not try it again.`);
    if (state === "approved") {
      // The use is in the log before the call is let through, so no crash can let it through twice.
      await need.spend(approvalId).catch((error: unknown) => {
        if (hasCode(error, "approval_refused")) this.#spent.set(approvalId, true);
        throw error;
      });
      this.#spent.set(approvalId, true);
      return answer("allow", "approved", `${approvalId} approves it.`);
    }
    if (!open) await this.#request(call, need, { ...terms, id: approvalId, quorum }, preview);
    if (now < (waitUntil ?? 0)) return { finding: waiting, approvalId };
    const progress = `it has ${open?.votes.size ?? 0} of the ${quorum} approvals that it needs`;
    const how = `Approvers run "ledger approvals approve ${approvalId}${terms.people ? '", or use Watch' : ' --key FILE"'}`;
    const remedy = `${how}. Then repeat the call once, with exactly the same arguments.`;
    return isHeld
      ? answer("deny", "approval_timeout", `it has waited as long as it may, and ${progress}. ${remedy}`)
      : answer("deny", "approval_pending", `${progress}. ${remedy}`);
  }

  async #request(
    { agent, actionId, sessionId, shell }: ToolCall,
    { asking, steps, policy, waitUntil }: Need,
    terms: Terms & Pick<ApprovalRequest, "id" | "quorum">,
    preview: Preview,
  ): Promise<void> {
    const { home, transport } = this.#edge;
    const event = requestedEvent({
      ...terms,
      agent,
      actionId,
      sessionId,
      actionClass: worstClass(steps.map((step) => step.actionClass)),
      commands: shell === undefined ? [] : [...new Set(steps.map((step) => step.name))].slice(0, 32),
      reason: asking.reason,
      waitUntil,
      // The request expires after the wait ends. Otherwise a call that timed out would start a new request.
      expiresAt: Math.max(Date.now() + policy.approvals.expires, waitUntil ? waitUntil + 60_000 : 0),
    });
    const content = [await (transport.sealPreview?.(terms.id, preview) ?? storePreview(home, terms.id, preview))];
    requireLogged((await transport.submit(ledgerAttestation, [{ bytes: encodeEvent({ ...event, content }) }])).results);
  }
}

const waiting: Finding = { ruling: "ask", reason: "approval_pending", message: "it waits for an approval." };

function offline(): LedgerError {
  const message = "it needs an approval, and the ledger is out of reach. Try again once it is back.";
  return new LedgerError("approval_offline", message);
}
