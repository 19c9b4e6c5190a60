// What the log will say of a request.
import type { IncomingMessage } from "node:http";
import { unescape as unescaped } from "node:querystring";
import { sessionPseudonym } from "../../../ledger/digests.js";
import type { Lease } from "../../../ledger/state/leases.js";
import { redact } from "../../../ledger/vault/redact.js";
import { longestSecret } from "../../../ledger/vault/secret-patterns.js";
import { LedgerError } from "../../../proto/errors.js";
import { boundedName } from "../../../proto/event.js";
import { newId } from "../../../proto/ids.js";
import type { ModelCall } from "./guard.js";
import type { RequestFacts } from "./request-body.js";
import type { Run } from "./runs.js";
import type { Target } from "./target.js";
import type { Endpoint, VendorName } from "./vendor.js";

/** A request whose lease has been checked. */
export interface Admitted {
  readonly request: Pick<IncomingMessage, "method" | "headers">;
  readonly target: Target;
  /** Absent for a part of the vendor's API that we cannot read. */
  readonly endpoint: Endpoint | undefined;
  readonly lease: Lease;
  readonly run: Run;
  readonly body: RequestFacts;
}

export interface Call extends ModelCall {
  readonly parentActionId: string | undefined;
  readonly adapter: string | undefined;
  readonly name: string | undefined;
  readonly vendor: VendorName;
  readonly secrets: readonly string[];
}

export function callOf({ request, target, endpoint, lease, run, body }: Admitted, origin: string): Call {
  const { vendor, path } = target;
  const inPath = endpoint?.path.exec(path)?.groups?.model;
  if (!inPath && body.isAmbiguous && lease.models)
    throw new LedgerError("json_ambiguous", 'the key "model" appears twice in the request. Send it once.');
  const model = inPath ? unescaped(inPath) : body.model;
  const isModelCall = endpoint !== undefined || model !== undefined;
  const secrets = [target.lease ?? "", ...target.logins, ...run.keys];
  const agentSession = vendor.sessionHeaders?.map((name) => request.headers[name]).find(Boolean);
  const session = request.headers["x-ledger-session"] || agentSession || run.sessionId || lease.id;
  // Ids in a path could be content, so only its first plain words name the request.
  const name = isModelCall ? model : `${request.method} ${/^(?:\/[a-z]+\d?[a-z]*(?![^/])){0,2}/.exec(path)}`;
  return {
    agent: lease.agent,
    actionId: newId(isModelCall ? "llm" : "net"),
    sessionId: sessionPseudonym(origin, session.toString()),
    parentActionId: run.parentActionId,
    adapter: agentSession ? vendor.codingAgent : run.adapter,
    kind: isModelCall ? "llm" : "network",
    model,
    inputBytes: body.size,
    name: safeName(name, secrets),
    vendor: vendor.name,
    secrets,
  };
}

/** Names come from outside, so they are redacted and bounded like any other text. */
export function safeName(text: string | undefined, secrets: readonly string[]): string | undefined {
  // This much holds any secret that begins in the part of the name that is kept.
  return text && boundedName(redact(text.slice(0, 2 * longestSecret), secrets).toString());
}
