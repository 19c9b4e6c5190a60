// team/ on a team's server: the address that machines use, and the certificate that it shows there.

import { hash, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import * as z from "zod/mini";
import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import { type Home, newerFormat } from "../../infra/home.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { parsedJson } from "../../proto/json.js";

const settingsShape = z.object({
  version: z.number(),
  url: z.string(),
  /** The address and the port to listen on. */
  listen: z.string(),
  port: z.number(),
  /** The operator's own files. Without them, the certificate is the one in team/. */
  certFile: z.optional(z.string()),
  keyFile: z.optional(z.string()),
});

export type TeamSettings = Omit<z.infer<typeof settingsShape>, "version">;

const settingsFile = (home: Home): string => join(home.team, "team.json");

export function ownCertificateFiles(home: Home): { certFile: string; keyFile: string } {
  return { certFile: join(home.team, "certificate.pem"), keyFile: join(home.team, "key.pem") };
}

export function readTeamSettings(home: Home): TeamSettings | undefined {
  const file = readIfPresent(settingsFile(home));
  if (!file) return undefined;
  const settings = settingsShape.safeParse(parsedJson(file)).data;
  if (!settings)
    throw new LedgerError("home_invalid", `${settingsFile(home)} is damaged. Run "ledger team init" again.`);
  if (settings.version > 1) throw newerFormat(settingsFile(home), settings.version);
  return settings;
}

export function requireTeamSettings(home: Home): TeamSettings {
  const settings = readTeamSettings(home);
  if (settings) return settings;
  throw new LedgerError("not_found", 'this ledger has no team yet. Run "ledger team init --url https://HOST:3213".');
}

export function writeTeamSettings(home: Home, settings: TeamSettings): void {
  replaceFileSync(settingsFile(home), `${JSON.stringify({ version: 1, ...settings }, null, 2)}\n`);
}

/** The certificate and its key, checked against each other and against the team's address. */
export function readCertificate(
  home: Home,
  settings: TeamSettings,
): { cert: Buffer; key: Buffer; fingerprint: string } {
  const { certFile = ownCertificateFiles(home).certFile, keyFile = ownCertificateFiles(home).keyFile } = settings;
  const host = hostOf(settings.url);
  try {
    const [cert, key] = [readFileSync(certFile), readFileSync(keyFile)];
    createSecureContext({ cert, key });
    const leaf = new X509Certificate(cert);
    if (!(isIP(host) ? leaf.checkIP(host) : leaf.checkHost(host))) throw new Error(`it is not for ${host}`);
    if (Date.parse(leaf.validTo) < Date.now()) throw new Error(`it expired on ${leaf.validTo}`);
    return { cert, key, fingerprint: fingerprintOf(leaf) };
  } catch (cause) {
    const message = `the certificate ${certFile} and the key ${keyFile} cannot be used (${messageOf(cause)}). Give "ledger team init" a PEM certificate for ${host}, with its key.`;
    throw new LedgerError("config_invalid", message, { cause });
  }
}

export function fingerprintOf(certificate: X509Certificate): string {
  return hash("sha256", certificate.raw);
}

export function hostOf(url: string): string {
  return new URL(url).hostname.replace(/^\[|\]$/g, "");
}
