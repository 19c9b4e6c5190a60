// Which addresses a sandbox may reach. The proxy runs outside the sandbox, so it must not give the agent access to this
// machine's own services or private network by default.
import { BlockList, isIP } from "node:net";
import { hasWildcard, isNamed } from "../../../../proto/wildcards.js";

/** `loopback` is any way to this machine itself. `link_local` is where clouds serve their credentials. */
export type Range = "public" | "private" | "loopback" | "link_local";

// biome-ignore format: a table of IANA's special-purpose blocks
const ranges = [
  rangeOf("loopback", "127.0.0.0/8 0.0.0.0/8 ::1/128 ::/128"),
  // Azure, Alibaba, AWS and Google also serve metadata at these four addresses.
  rangeOf("link_local", "169.254.0.0/16 fe80::/10 168.63.129.16/32 100.100.100.200/32 fd00:ec2::/32 fd20:ce::254/128"),
  rangeOf("private", "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 224.0.0.0/3"),
  rangeOf("private", "fc00::/7 fec0::/10 ff00::/8 ::/96 64:ff9b:1::/48 2001::/32 2002::/16"),
];

/** A host as a policy spells it: in lower case, an address in its one usual form, and IPv6 in brackets. */
export function canonicalHost(text: string): string | undefined {
  if (text.length > 255 || !/^(?:[\w.-]+|\[[\da-f:.]+\])$/i.test(text)) return undefined;
  const host = URL.parse(`http://${text}`)?.hostname.replace(/\.$/, "");
  // An IPv4 address that is mapped into IPv6, or that NAT64 stands in for, leads where the IPv4 one does.
  const [, high, low] = /^\[(?:::ffff:|64:ff9b::)(?:([\da-f]+):)?([\da-f]+)\]$/.exec(host ?? "") ?? [];
  if (low === undefined) return host && !host.split(".").includes("") ? host : undefined;
  return [high ?? "0", low].flatMap((half) => [...Buffer.from(half.padStart(4, "0"), "hex")]).join(".");
}

/** The host that an address from the system is spelled as. */
export function hostOfAddress(address: string): string {
  const bare = address.replace(/%.*/, "");
  return canonicalHost(isIP(bare) === 6 ? `[${bare}]` : bare) ?? address;
}

/** The address that a host spells, if it is not a name. */
export function addressOfHost(host: string): string | undefined {
  const bare = host.replace(/^\[|\]$/g, "");
  return isIP(bare) ? bare : undefined;
}

/** `own` holds the addresses of this machine's interfaces. */
export function rangeOfAddress(address: string, own: readonly string[] = []): Range {
  const host = hostOfAddress(address);
  const bare = addressOfHost(host);
  if (bare === undefined || own.some((one) => hostOfAddress(one) === host)) return "loopback";
  const family = isIP(bare) === 6 ? "ipv6" : "ipv4";
  return ranges.find(({ blocks }) => blocks.check(bare, family))?.range ?? "public";
}

/** `localhost` and the two usual loopback addresses stand for one another. */
export function spellingsOf(host: string): readonly string[] {
  const localhost = ["localhost", "127.0.0.1", "[::1]"];
  return localhost.includes(host) ? localhost : [host];
}

/** Whether `allow.hosts` includes a host. This is checked before any DNS lookup, because a lookup can leak data too. */
export function allowsHost(patterns: readonly string[], host: string): boolean {
  return !isExcepted(patterns, host) && spellingsOf(host).some((one) => isNamed(literal(patterns), one));
}

/**
 * Whether an allowed host may lead to this address. Whoever owns a name chooses its address, so a wildcard is not
 * enough for a private one, and only the address itself is enough for a loopback or link-local one.
 */
export function allowsAddress(patterns: readonly string[], host: string, address: string, range: Range): boolean {
  const spelled = hostOfAddress(address);
  if (isExcepted(patterns, spelled)) return false;
  if (range === "public") return true;
  const addressLike = patterns.filter((pattern) => /^!|^\d+\.[\d.*?[\]-]+$/.test(pattern) || isExact(pattern));
  const exact = patterns.filter((pattern) => pattern.startsWith("!") || isExact(pattern));
  return allowsHost(addressLike, spelled) || (range === "private" && allowsHost(exact, host));
}

function isExcepted(patterns: readonly string[], host: string): boolean {
  return spellingsOf(host).some((one) => !isNamed(["*", ...literal(patterns)], one));
}

function isExact(pattern: string): boolean {
  return !hasWildcard(pattern) || addressOfHost(pattern) !== undefined;
}

/** Normalises IPv6 addresses in patterns, and escapes their brackets so that they are not read as wildcards. */
function literal(patterns: readonly string[]): string[] {
  return patterns.map((pattern) =>
    pattern.replace(/(?<=^!?)\[[\da-f.]*:[\da-f:.]*\]$/, (text) => (canonicalHost(text) ?? text).replace("[", "[[]")),
  );
}

function rangeOf(range: Range, subnets: string): { range: Range; blocks: BlockList } {
  const blocks = new BlockList();
  for (const [network = "", prefix] of subnets.split(" ").map((subnet) => subnet.split("/")))
    blocks.addSubnet(network, Number(prefix), isIP(network) === 6 ? "ipv6" : "ipv4");
  return { range, blocks };
}
