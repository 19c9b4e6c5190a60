// The page's way to the bridge. The lease lives in this tab's session storage, which no other origin can read.
import { type KeyChain, parseChain } from "../../../../../ledger/proofs/key-chain.js";
import { portable } from "../../../../../ledger/proofs/portable.js";
import { LedgerError } from "../../../../../proto/errors.js";

/** Where someone was going when they were asked to sign in. The link often opens in another tab, so all tabs share it. */
const wantedPlace = "wanted place";
const wantedMillis = 15 * 60_000;

export function rememberPlace(): void {
  if (location.hash.startsWith("#/")) localStorage.setItem(wantedPlace, `${Date.now()} ${location.hash}`);
}

/** Moves a link's lease and key out of the address, and so out of sight and out of the tab's history. */
export function takeLink(): boolean {
  const link = new URLSearchParams(location.hash.slice(1));
  if (location.hash.startsWith("#/") || !link.has("lease")) return false;
  for (const name of ["lease", "key"]) sessionStorage.setItem(name, link.get(name) ?? "");
  history.replaceState(null, "", wanted());
  return true;
}

export function linked(name: "lease" | "key"): string {
  return sessionStorage.getItem(name) ?? localStorage.getItem(name) ?? "";
}

/** A notification opens a new tab, so on a phone a person may choose to have every tab signed in. */
export function keepLink(keeps: boolean): void {
  for (const name of ["lease", "key"] as const) {
    sessionStorage.setItem(name, linked(name));
    if (keeps) localStorage.setItem(name, linked(name));
    else localStorage.removeItem(name);
  }
}

export function isKept(): boolean {
  return localStorage.getItem("lease") === linked("lease");
}

export function forgetLink(): void {
  if (isKept()) keepLink(false);
  sessionStorage.clear();
  location.reload();
}

/** Why the provider's round trip has just failed, if it has. */
export function takeRefusal(): string | undefined {
  if (location.hash !== "#refused") return undefined;
  history.replaceState(null, "", wanted());
  const [, text] = /(?:^|; )refusal=([^;]*)/.exec(document.cookie) ?? [];
  return text && decodeURIComponent(text);
}

function wanted(): string {
  const [, since, place = "#/"] = /^(\d+) (#\/.*)$/s.exec(localStorage.getItem(wantedPlace) ?? "") ?? [];
  localStorage.removeItem(wantedPlace);
  return Date.now() - Number(since) < wantedMillis ? place : "#/";
}

/** The log's key, which ends the link. So a link that was cut off has none that can be read. */
export function linkedKey(): KeyChain | undefined {
  try {
    return parseChain(portable, linked("key"));
  } catch {
    return undefined;
  }
}

/** The name of the log, which is that of its key. */
export function origin(): string {
  return linkedKey()?.[0].verifier.name ?? "";
}

export async function call(path: string, signal?: AbortSignal, body?: object): Promise<Response> {
  const reply = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${linked("lease")}`, ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
    credentials: "omit",
    signal,
  }).catch(() => {
    const remedy = signal?.aborted
      ? 'On its machine, "ledger status" says what is wrong'
      : 'On its machine, "ledger up" starts it';
    throw new LedgerError("ledger_unavailable", `The ledger does not answer. ${remedy}.`);
  });
  if (reply.ok) return reply;
  const { code, message = `The bridge answered ${reply.status}.` } = await reply.json().catch(() => ({}));
  throw LedgerError.from(code, message);
}

export async function get<Reply>(path: string, signal?: AbortSignal): Promise<Reply> {
  return (await call(path, signal)).json();
}

export interface Answer<Row = Record<string, unknown>> {
  readonly columns: string[];
  readonly rows: Row[];
  /** The query read the tables of details, and they were empty for that reason. */
  readonly vaultLocked?: boolean;
}

/** Aborting `signal` stops the query in the ledger too. */
export async function sql<Row = Record<string, unknown>>(
  signal: AbortSignal,
  query: string,
  parameters: readonly unknown[] = [],
): Promise<Answer<Row>> {
  return (await call("/api/v1/sql", signal, { query, parameters })).json();
}
