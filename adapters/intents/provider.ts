import type { Event } from "../../proto/event.js";
import type { Capability, Fields } from "./capabilities/capability.js";
import type { Dispatch } from "./credentials.js";

/** Carries out intents on one outside system. */
export interface Provider {
  readonly id: string;
  /** A reference such as `secret://organization/providers/slack` or `${SLACK_TOKEN}`. */
  readonly credential?: string | undefined;
  /** How long an intent may take. The default is 60 seconds for reasoning, and 30 for the rest. */
  readonly timeoutMillis?: number | undefined;
  readonly implements: readonly Implementation[];
  /** Throws unless the vendor is reachable and takes the credential. It has no effect. */
  health(dispatch: Dispatch): Promise<void>;
  close?(): Promise<void>;
}

/** A provider that must be asked what it implements. It is asked when it is first needed. */
export interface RemoteProvider extends Pick<Provider, "id" | "credential" | "timeoutMillis" | "close"> {
  connect(dispatch: Dispatch): Promise<Provider>;
}

/** One attempt at an intent, as a provider sees it. */
export interface Call extends Dispatch {
  readonly actionId: string;
  readonly actor: string;
  readonly profile?: string | undefined;
  readonly traits: readonly string[];
  /** What the evidence must show. */
  readonly claims: readonly string[];
  /** Stands for the idempotency key, in letters, digits, "_" and "-". Leave it at the vendor, and look for it later. */
  readonly marker: string;
}

export interface ReconcileCall extends Call {
  /** When the attempt was logged, its deadline, and the end of its settle window, in milliseconds since 1970. */
  readonly attempt: { readonly from: number; readonly deadline: number; readonly until: number };
  /** The settle window has passed, so whatever has not appeared will not. */
  readonly settled: boolean;
}

export interface Evidence {
  /** The vendor's own answer, or state that was read back. */
  readonly type: "provider_receipt" | "state_observation";
  /** A reference to what was made or changed. */
  readonly resource?: string | undefined;
  /** What it shows. The default is `execution`. */
  readonly claims?: readonly string[] | undefined;
}

export interface Completion<Output = Fields> {
  readonly output: Output;
  readonly evidence: Evidence;
  /** Codes for the parts that the vendor left out, such as `labels_dropped`. */
  readonly warnings?: readonly string[] | undefined;
  readonly llm?: Event["llm"];
}

export interface Handler<Input = Fields, Output = Fields> {
  readonly profiles?: readonly string[] | undefined;
  readonly traits?: readonly string[] | undefined;
  /** What its evidence can show, when a call asks for it. The default is `execution`. */
  readonly claims?: readonly string[] | undefined;
  /** Where the effect would go, from the input's facts and with no I/O. It throws for what is not mapped. */
  target?(facts: Partial<Input>): string;
  /** Sends once, and never again by itself. */
  execute(input: Input, call: Call): Promise<Completion<Output>>;
  /** Only reads. It gives nothing if it read everything and found no effect, and throws if it cannot tell. */
  reconcile?(facts: Partial<Input>, call: ReconcileCall): Promise<Completion<Output> | undefined>;
}

export interface Implementation extends Handler {
  readonly capability: Capability;
}

/** Pairs a capability with its handler, whose input and output get their types from the schemas. */
export function implement<Input extends Fields, Output extends Fields>(
  capability: Capability<Input, Output>,
  handler: Handler<NoInfer<Input>, NoInfer<Output>>,
): Implementation {
  // The runtime checks every input against `capability.input` before the handler gets it.
  return { ...(handler as Handler), capability };
}

export function claimsOf({ claims }: Pick<Evidence, "claims">): readonly string[] {
  return claims ?? ["execution"];
}
