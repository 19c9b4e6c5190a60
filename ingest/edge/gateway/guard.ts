import type { Llm } from "./vendor.js";

export interface ModelCall {
  readonly agent: string;
  readonly sessionId: string;
  readonly actionId: string;
  /** A request that names no model, such as a file upload, is `network`. */
  readonly kind: "llm" | "network";
  readonly model: string | undefined;
  /** The request's size, which stands in for tokens that the vendor never reports. */
  readonly inputBytes?: number | undefined;
}

/** How freezes and budgets are applied to model calls. */
export interface ModelGuard {
  /** Refuses a call by throwing a LedgerError. The client gets that error, and the log a denial with its code. */
  admit(call: ModelCall): void | Promise<void>;
  /** Called once for each admitted call, as it ends. A count that the vendor did not report is absent. */
  spent(call: ModelCall, usage: Llm): void;
}
