import type { Entry } from "../../proto/entry.js";
import { type LoggedReceipt, receiptIn } from "../capabilities/receipt.js";
import { changeRole } from "../commits/change.js";
import { judgeCommit } from "../commits/judge.js";
import type { ProvedFile } from "../commits/origin.js";
import { byAgent, historyOf } from "../lifecycle/history.js";
import { judgeHistory, straySteps } from "../lifecycle/judge.js";
import { countVerdicts, finding, type Judgement, judgementOf, type Verdict } from "../lifecycle/verdict.js";
import type { Content } from "../vault/digest.js";
import { type ActionAnswer, type ActionSummary, answerAction } from "../verify/report.js";
import { KeptSteps } from "./kept-steps.js";
import { judgeProved } from "./proved-session.js";
import type { Question } from "./statement.js";

/** A bundle of one action has that action's verdict and timeline. One of several lists each verdict. */
export type BundleAnswer = Judgement &
  Partial<ActionAnswer> & {
    readonly counts: Record<Verdict, number>;
    readonly actions: readonly ActionSummary[];
    readonly receipt?: LoggedReceipt | undefined;
    /** A commit's files, as its statement lists them. */
    readonly files?: readonly ProvedFile[];
  };

/** Gathers a bundle's proved entries, keeping only what judging needs. */
export class BundleContents {
  readonly #steps = new KeptSteps();
  /** Every entry so far, until two have different action ids. A bundle of one action shows them as its timeline. */
  #single: Entry[] | undefined = [];
  #first: Entry | undefined;
  readonly #whole: Entry[] | undefined;
  readonly #changes = new Map<string | undefined, Uint8Array>();

  /** A bundle of version 2 may ask for a session's judgement, which needs its entries whole. */
  constructor(version: number) {
    this.#whole = version > 1 ? [] : undefined;
  }

  add(entry: Entry): void {
    this.#whole?.push(entry);
    this.#first ??= entry;
    const { actionId, phase } = entry.event;
    if (actionId === undefined || (this.#single?.[0]?.event.actionId ?? actionId) !== actionId)
      this.#single = undefined;
    this.#single?.push(entry);
    if (actionId === undefined || phase === "note") return;
    this.#steps.add(actionId, entry);
  }

  addContent({ role, digest }: Content, bytes: Uint8Array): void {
    if (this.#whole && role === changeRole) this.#changes.set(digest, bytes);
  }

  /** Call once: it frees the steps as it judges them. */
  answer(question: Question): BundleAnswer {
    const actions: ActionSummary[] = [];
    for (const [actionId, steps] of this.#steps.drain()) {
      const strays = straySteps(steps);
      for (const [agent, own] of byAgent(steps)) {
        const { state = null, verdict, reasons } = judgeHistory(agent, historyOf(own, agent), strays);
        const name = own.find((step) => step.name !== undefined)?.name ?? null;
        actions.push({ actionId, agent, name, state, verdict, reasons });
      }
    }
    const listed = { counts: countVerdicts(actions), actions };
    if (question.type === "capability_receipt")
      return { ...judgementOf([]), ...listed, receipt: this.#first && receiptIn(this.#first) };
    if (question.type === "action") {
      const entries = (this.#single ?? []).filter((entry) => entry.event.actionId === question.actionId);
      return { ...answerAction(question.actionId, entries, question.agent), ...listed };
    }
    if (question.type === "session" && question.withCoverage)
      return { ...judgementOf(judgeProved(question.sessionId, this.#whole ?? []).findings), ...listed };
    if (question.type === "commit") {
      const { findings, files } = judgeCommit(question, this.#whole ?? [], (_, { digest }) => {
        const bytes = this.#changes.get(digest);
        return bytes ? { state: "present", bytes } : { state: "undisclosed" };
      });
      return { ...judgementOf(findings), ...listed, files };
    }
    // A session is verified only if all its actions are, as in `verify --session`.
    const counting: readonly Verdict[] = question.type === "session" ? ["fail_closed", "partial"] : ["fail_closed"];
    const findings = counting.flatMap((verdict) => {
      const reasons = new Set(actions.flatMap((action) => (action.verdict === verdict ? action.reasons : [])));
      const detail = `the bundle is intact, but holds an action that ${verdict === "partial" ? "is partial" : "fails closed"}`;
      return [...reasons].map((reason) => finding(reason, "partial", detail));
    });
    const unseen = new Set(question.type === "actions" ? question.actionIds : []);
    for (const { actionId } of actions) unseen.delete(actionId);
    const absent = [...unseen].map((actionId) =>
      finding("action_not_found", "partial", `the log has no action ${actionId}`),
    );
    return { ...judgementOf([...findings, ...absent]), ...listed };
  }
}
