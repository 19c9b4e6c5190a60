// A linked home has no log and no signing keys. Its hooks use its own socket, and its events go on to a
// ledger that runs as another user, under a lease for one agent.
import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import { type Home, newerFormat } from "../../infra/home.js";
import type { HookInstall, HookInstalls } from "../../ledger/state/installs.js";
import type { Lease, Leases } from "../../ledger/state/leases.js";
import { decodeEntry, type Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { encodeSubmission, type Submission } from "../../proto/frame.js";
import { decodeReceipt, type Receipt } from "../../proto/receipt.js";
import { type Bridge, callBridge } from "../edge/delivery/http.js";

export interface Link extends Bridge {
  readonly agent: string;
  readonly origin: string;
  /** The agent's, in base64. */
  readonly digestKey: string;
}

/** What the ledger tells a linked home. It is all about that home's own agent. */
export interface LinkedState {
  readonly leases: readonly Lease[];
  readonly installs: readonly HookInstall[];
}
export type LinkedEntries = readonly (readonly [index: number, base64: string])[];

export const linkedRoute = "/api/v1/linked";

export function writeLink(home: Home, link: Link): void {
  replaceFileSync(home.link, `${JSON.stringify({ version: 1, ...link }, null, 2)}\n`);
}

export function readLink(home: Home): Link | undefined {
  const text = readIfPresent(home.link)?.toString();
  if (text === undefined) return undefined;
  let file: unknown;
  try {
    file = JSON.parse(text);
  } catch {
    // Reported below.
  }
  if (!isObject(file)) throw new LedgerError("home_invalid", `${home.link} is damaged. Run "ledger link" again.`);
  if (Number(file.version) > 1) throw newerFormat(home.link, file.version);
  const field = (name: keyof Link): string => String(file[name]);
  return {
    url: field("url"),
    lease: field("lease"),
    agent: field("agent"),
    origin: field("origin"),
    digestKey: field("digestKey"),
  };
}

export async function submitLinked(link: Link, submission: Submission): Promise<Receipt> {
  return decodeReceipt(await callBridge(link, `${linkedRoute}/submissions`, encodeSubmission(submission)));
}

export async function askHookState(link: Link): Promise<{ leases: Leases; installs: HookInstalls }> {
  const { leases, installs }: LinkedState = JSON.parse((await callBridge(link, `${linkedRoute}/hooks`)).toString());
  return {
    leases: new Map(leases.map((lease) => [lease.id, lease])),
    installs: new Map(installs.map((one) => [one.leaseId, one])),
  };
}

/** The agent's own hook entries: those of a session, or those at some indexes. */
export async function askEntries(link: Link, which: { session: string } | { indexes: string }): Promise<Entry[]> {
  const entries: LinkedEntries = JSON.parse(
    (await callBridge(link, `${linkedRoute}/entries?${new URLSearchParams(which)}`)).toString(),
  );
  return entries.map(([index, bytes]) => decodeEntry(Buffer.from(bytes, "base64"), index));
}
