// A page of any site can make a browser send requests to loopback. These rules turn such requests away
// before a lease is looked at. Programs send neither Origin nor Sec-Fetch-Site.
import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import type { Config } from "../infra/config.js";
import { LedgerError } from "../proto/errors.js";

export type Site = Pick<Config, "host" | "hostNames">;

export function requireOwnSite(headers: IncomingHttpHeaders, site: Site): void {
  const { host, origin } = headers;
  if (host !== undefined && !answersTo(site, URL.parse(`http://${host}`)?.hostname ?? "")) {
    throw new LedgerError(
      "site_refused",
      "the bridge does not answer to that host name. Use its address, or add the name to hostNames in config.yaml.",
    );
  }
  // Following a link is harmless: it carries no lease, and the linking site sees nothing of the page.
  const isLink = headers["sec-fetch-mode"] === "navigate" && headers["sec-fetch-dest"] === "document";
  const isForeign =
    origin === undefined
      ? !isLink && /^(cross|same)-site$/.test(String(headers["sec-fetch-site"]))
      : !isOwn(URL.parse(origin), host, site);
  if (isForeign)
    throw new LedgerError("site_refused", 'the bridge answers no page of another site. Use "ledger watch".');
}

/** Another site's name can be made to point at loopback, but an address cannot. */
function answersTo({ host, hostNames }: Site, name: string): boolean {
  if (name === "localhost" || name === host || isIP(name.replace(/^\[|\]$/g, "")) !== 0) return true;
  const isLoopback = /^(localhost$|127\.|::1$)/.test(host);
  return hostNames.includes(name) || (hostNames.length === 0 && !isLoopback);
}

/** A proxy in front may rewrite Host, so a listed name's own origin passes too. */
function isOwn(origin: URL | null, host: string | undefined, { hostNames }: Site): boolean {
  return origin !== null && (origin.host === host?.toLowerCase() || hostNames.includes(origin.host));
}
