// Reads a request's line and headers: which vendor, which lease, and what goes on to the upstream.
import type { IncomingHttpHeaders } from "node:http";
import { isLease } from "../../../ledger/state/tokens.js";
import { LedgerError } from "../../../proto/errors.js";
import { readableEncodings } from "./encoding.js";
import type { Upstream } from "./upstreams.js";
import type { Vendor } from "./vendor.js";

/** For a client that keeps its own login in the usual header. It may put the lease before the route instead. */
const leaseHeader = "x-ledger-lease";

export interface Target {
  readonly vendor: Vendor;
  /** What follows the route. The query keeps its "?", and has lost any lease. */
  readonly path: string;
  readonly query: string;
  readonly lease: string | undefined;
  /** The client's own credentials. */
  readonly logins: readonly string[];
  /** The lease came in a key's place, so the client expects the vendor key. */
  readonly wantsKey: boolean;
}

const credentialHeaders = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
const hopByHop = /^(?:connection|keep-alive|proxy-\w+|te|trailer|transfer-encoding|upgrade)$/;
const notForwarded = /^(?:host|content-length|expect|x-ledger-.*)$/;

export function targetOf(vendors: readonly Vendor[], url: string, headers: IncomingHttpHeaders): Target {
  const [, inPath, route, path = "", asked = ""] =
    /^(?:\/(evl_[\w-]+))?\/([\w-]+)(\/[^?]*)?(?:\?(.*))?$/.exec(url) ?? [];
  const vendor = vendors.find(({ name }) => name === route);
  if (!vendor) {
    const routes = vendors.map(({ name }) => `/${name}`).join(", ");
    throw new LedgerError("not_found", `the gateway has no such route. Use one of ${routes}.`);
  }
  // Bedrock names a model by an ARN, which has one escaped slash in it.
  const checked = path.replace(/(?<=^\/(?:model|inference-profiles)\/arn[^/.]*?)%2f(?=\w)/i, "");
  // With these in the path, the upstream could serve another endpoint than the one that we check and record.
  if (/\/(?:\.|%2e){1,2}(?:[/;]|$)|\/\/|\\|#|%2f|%5c/i.test(checked))
    throw new LedgerError("usage", 'the path has "..", "//" or an escaped slash in it. Send a plain path.');

  const parameters = asked === "" ? [] : asked.split("&");
  const given = [
    ...credentialHeaders.map((name) => String(headers[name] ?? "").replace(/^Bearer(?: +|$)/i, "")),
    ...parameters.flatMap((one) => (one.startsWith("key=") ? [one.slice(4)] : [])),
  ].filter(Boolean);
  const carried = carriedLease(vendor, headers)?.lease;
  const kept = parameters.filter((one) => !holdsLease(one));
  return {
    vendor,
    path,
    query: kept.length > 0 ? `?${kept.join("&")}` : "",
    lease: headers[leaseHeader]?.toString() ?? inPath ?? carried ?? given.find(isLease),
    logins: given.filter((one) => !isLease(one)),
    wantsKey: given.length === 0 || given.some(isLease),
  };
}

/** The client's headers, with the lease swapped for the vendor key. */
export function upstreamHeaders(
  { vendor, wantsKey }: Target,
  headers: IncomingHttpHeaders,
  { key, bearer }: Upstream,
): IncomingHttpHeaders {
  const sent = endToEnd(headers);
  for (const [name, value] of Object.entries(sent)) {
    const isSwapped = key && wantsKey && credentialHeaders.includes(name);
    if (isSwapped || notForwarded.test(name) || holdsLease(String(value))) delete sent[name];
  }
  const { ownValue } = carriedLease(vendor, headers) ?? {};
  if (vendor.leaseHeader && ownValue && !holdsLease(ownValue)) sent[vendor.leaseHeader] = ownValue;
  if (key && wantsKey) {
    const name = bearer ? "authorization" : (vendor.keyHeaders.find((one) => headers[one]) ?? vendor.keyHeaders[0]);
    sent[name] = name === "authorization" ? `Bearer ${key}` : key;
  }
  if (sent["accept-encoding"]) sent["accept-encoding"] = readableEncodings(String(sent["accept-encoding"]));
  return sent;
}

/** Without the headers that belong to one connection (RFC 9110, 7.6.1). */
export function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const named = String(headers.connection ?? "")
    .toLowerCase()
    .split(/ *, */);
  const kept: IncomingHttpHeaders = {};
  for (const name in headers) if (!hopByHop.test(name) && !named.includes(name)) kept[name] = headers[name];
  return kept;
}

function carriedLease({ leaseHeader: name }: Vendor, headers: IncomingHttpHeaders): Record<string, string> | undefined {
  return /^(?<lease>evl_[\w-]{43})(?: (?<ownValue>.+))?$/.exec(String(name && headers[name]))?.groups;
}

function holdsLease(text: string): boolean {
  return /evl_[\w-]{43}/.test(text);
}
