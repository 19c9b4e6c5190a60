// A capability receipt says what was, and was not, covered for one agent and one adapter at one moment.
// It is a sealed record. It holds no prompt, argument, output, path, session id, token or secret.
import type { Entry } from "../../proto/entry.js";
import { isObject } from "../../proto/fields.js";
import type { Verdict } from "../lifecycle/verdict.js";
import { recordIn } from "../state/record.js";

export const receiptRecord = "capability_receipt";
export const receiptFormat = "evidence-ledger-capability-receipt";

export interface Remark {
  readonly code: string;
  readonly detail: string;
}

export interface CapabilityReceipt {
  readonly format: typeof receiptFormat;
  readonly version: 1;
  readonly agentId: string;
  readonly adapterId: string;
  readonly issuedAt: string;
  /** Whose PATH and working folder the probe had: the command's, or the service's. */
  readonly issuedBy: "command" | "route";
  readonly declaration: {
    readonly source: "built_in" | "plugin";
    readonly version: string;
    readonly digest: string;
    readonly variables: readonly string[];
    /** Each with its condition. */
    readonly events: Readonly<Record<string, string>>;
    readonly controls: Readonly<Record<string, string>>;
    readonly testedWith: string | null;
  };
  readonly probe: {
    /** `unversioned`: the runtime is there, but gave no version. */
    readonly status: "found" | "host_only" | "unversioned" | "missing";
    readonly type: string | null;
    readonly runtime: string | null;
    readonly version: string | null;
  };
  readonly selection: {
    readonly state: "valid" | "missing" | "other_adapter" | "altered";
    readonly logIndex: number | null;
    readonly routes: readonly string[];
    readonly model: string | null;
    readonly mode: string | null;
  };
  /** Null where the adapter offers none. */
  readonly hook: {
    readonly provider: string;
    readonly state: string;
    readonly mode: string | null;
    readonly reasons: readonly string[];
  } | null;
  readonly effective: {
    readonly events: readonly { name: string; lastSeenAt: string | null; lastSeenIndex: number | null }[];
    readonly controls: readonly string[];
  };
  readonly knownLoss: readonly Remark[];
  readonly verification: { readonly status: Verdict; readonly reasons: readonly string[] };
  /** The SHA-256 of the canonical JSON of the fields above. */
  readonly receiptHash: string;
}

export interface LoggedReceipt extends CapabilityReceipt {
  readonly logIndex: number;
  /** The signature line of the auditor's note. */
  readonly signature: string;
}

/** The receipt in an entry that the log has proved, and so needs no check of its own signature. */
export function receiptIn(entry: Entry): LoggedReceipt | undefined {
  const record = recordIn(entry, receiptRecord);
  if (!isObject(record)) return undefined;
  const [, json = "", , signature] = String(record.signed).split("\n");
  return { ...JSON.parse(json), logIndex: entry.index, signature };
}
