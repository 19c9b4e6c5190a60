// The page's way to the bridge. The lease lives in this tab's session storage, which no other origin can read.
import { LedgerError } from "../../../../../proto/errors.js";

/** Moves a link's lease and key out of the address, and so out of sight and out of the tab's history. */
export function takeLink(): boolean {
  const link = new URLSearchParams(location.hash.slice(1));
  if (!link.has("lease")) return false;
  for (const name of ["lease", "key"]) sessionStorage.setItem(name, link.get(name) ?? "");
  history.replaceState(null, "", "#/actions");
  return true;
}

export function linked(name: "lease" | "key"): string {
  return sessionStorage.getItem(name) ?? "";
}

export async function call(path: string, body?: object): Promise<Response> {
  const reply = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${linked("lease")}`, ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
    credentials: "omit",
  }).catch(() => {
    throw new LedgerError("ledger_unavailable", 'The ledger does not answer. "ledger up" starts it.');
  });
  if (reply.ok) return reply;
  const { code, message = `The bridge answered ${reply.status}.` } = await reply.json().catch(() => ({}));
  throw LedgerError.from(code, message);
}

export async function get<Reply>(path: string): Promise<Reply> {
  return (await call(path)).json();
}

export interface Answer<Row = Record<string, unknown>> {
  readonly columns: string[];
  readonly rows: Row[];
}

export async function sql<Row = Record<string, unknown>>(query: string, ...parameters: string[]): Promise<Answer<Row>> {
  return (await call("/api/v1/sql", { query, parameters })).json();
}
