import { existsSync, mkdirSync, rmSync } from "node:fs";
import { isIP } from "node:net";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type * as z from "zod/mini";
import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { askSocket } from "../../infra/socket.js";
import { loadVerifier } from "../../ledger/keys/keyring.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import { invitedShape } from "../../ledger/sign-in/protocol.js";
import { roles } from "../../ledger/state/machines.js";
import { type Inviting, inviter } from "../../ledger/team/administration.js";
import {
  hostOf,
  ownCertificateFiles,
  readCertificate,
  readTeamSettings,
  type TeamSettings,
  writeTeamSettings,
} from "../../ledger/team/server-files.js";
import { parseDurationMillis } from "../../proto/time.js";
import { handler, type Invocation, usage, wholeNumber } from "../invocation.js";
import { plain, say } from "../output/terminal.js";
import { People, parseEmail } from "../people.js";
import { ensureUp, logRecord } from "../services/control.js";
import { acting, joinedOf } from "../signed-in.js";
import { addOidcCommand } from "./team-oidc.js";

interface InitOptions {
  url: string;
  listen?: string;
  port?: number;
  cert?: string;
  key?: string;
}

interface InviteOptions {
  person: string;
  role: (typeof roles)[number];
  ci?: boolean;
  ttl?: string;
}

const usualPort = 3213;

export function register(program: Command): void {
  const team = program.command("team").description("make this ledger a team's server");
  team
    .command("init")
    .description("open the address at which laptops and CI jobs join")
    .requiredOption(
      "--url <url>",
      `the address that machines will use, such as https://ledger.example.com:${usualPort}`,
    )
    .option("--listen <address>", "the local address to listen on (default: all, or only loopback if the URL is)")
    .option("--port <port>", "the local port, if a forwarder stands between (default: the URL's)", wholeNumber)
    .option("--cert <file>", "your own certificate chain, in PEM (default: one that the ledger makes)")
    .option("--key <file>", "its private key")
    .action(handler(init));
  addOidcCommand(team);
  program
    .command("invite")
    .description("print an invitation for one machine to join the team")
    .requiredOption("--person <email>", "whose machine it will be", parseEmail)
    .addOption(
      new Option("--role <role>", "a role for the person, which goes to a key under their passphrase")
        .choices(roles)
        .default("member"),
    )
    .option("--ci", "let it be used again and again, by short-lived CI jobs")
    .option("--ttl <duration>", "how long it can be used (default: 7d, or 90d with --ci)")
    .action(handler(invite));
}

async function init({ home, options, print }: Invocation<InitOptions>): Promise<void> {
  refuseLinked(home);
  const settings = settingsOf(options);
  await ensureUp(home);
  mkdirSync(home.team, { recursive: true, mode: 0o700 });
  const before = readTeamSettings(home);
  const own = ownCertificateFiles(home);
  const former = Object.values(own).map((path) => [path, readIfPresent(path)] as const);
  const isNew = !settings.certFile && !isUsable(home, settings);
  if (isNew) await makeCertificate(home, hostOf(settings.url));
  const { fingerprint } = readCertificate(home, settings);
  writeTeamSettings(home, settings);
  await askSocket(home.ingestSocket, "/team/open", {}).catch(async (error: unknown) => {
    // The machines that have joined must go on as before.
    if (before) writeTeamSettings(home, before);
    else rmSync(home.team, { recursive: true, force: true });
    for (const [path, bytes] of before ? former : []) if (bytes) replaceFileSync(path, bytes);
    await askSocket(home.ingestSocket, "/team/open", {}).catch(() => {});
    throw error;
  });
  const { url, listen, port } = settings;
  const hasMoved = before && (isNew || before.url !== url || before.certFile !== settings.certFile);
  print({ url, listen, port, certificate: fingerprint, key: loadVerifier(home).text }, () => [
    plain(
      `Machines can join at ${url}. The ledger listens on port ${port} of ${listen}, with ${settings.certFile ?? "a certificate of its own"}.`,
    ),
    ...(hasMoved
      ? ["The address or the certificate has changed, so machines that joined before need a new invitation."]
      : []),
    'Next, run "ledger invite --person EMAIL" for each machine.',
  ]);
}

function settingsOf({ url: given, listen, port, cert, key }: InitOptions): TeamSettings {
  const url = URL.parse(given.trim());
  if (url?.protocol !== "https:" || url.href !== `${url.origin}/` || url.port === "0")
    throw usage(`--url is not an HTTPS address with no path. Write it like https://ledger.example.com:${usualPort}.`);
  if ((cert === undefined) !== (key === undefined)) throw usage("--cert and --key go together. Give both, or neither.");
  if (port !== undefined && (port < 1 || port > 65535)) throw usage("a port is from 1 to 65535. Give one of those.");
  const host = hostOf(url.origin);
  const usual = /^(127\.[\d.]+|::1|localhost)$/.test(host) ? host : isIP(host) === 6 ? "::" : "0.0.0.0";
  const files = cert && key && { certFile: resolve(cert), keyFile: resolve(key) };
  return { url: url.origin, listen: listen ?? usual, port: port ?? Number(url.port || 443), ...files };
}

function isUsable(home: Home, settings: TeamSettings): boolean {
  try {
    return existsSync(ownCertificateFiles(home).certFile) && readCertificate(home, settings) !== undefined;
  } catch {
    return false;
  }
}

/** Machines pin this very certificate, so it needs no authority, and replacing it would only make them join again. */
async function makeCertificate(home: Home, host: string): Promise<void> {
  const { generate } = await import("selfsigned");
  const now = Date.now();
  const made = await generate([{ name: "commonName", value: "Evidence Ledger" }], {
    keyType: "ec",
    algorithm: "sha256",
    notBeforeDate: new Date(now - 86_400_000),
    notAfterDate: new Date(now + 20 * 365 * 86_400_000),
    extensions: [
      { name: "basicConstraints", cA: false },
      { name: "extKeyUsage", serverAuth: true },
      { name: "subjectAltName", altNames: [isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }] },
    ],
  });
  const { certFile, keyFile } = ownCertificateFiles(home);
  replaceFileSync(keyFile, made.private);
  replaceFileSync(certFile, made.cert);
}

async function invite({ home, options, print }: Invocation<InviteOptions>): Promise<void> {
  const { person, role, ci = false, ttl = ci ? "90d" : "7d" } = options;
  const terms = { role, ci, millis: parseDurationMillis(ttl) };
  const { invitation, id, personId, expiresAt } = await (joinedOf(home)
    ? acting(home, (server) => server.ask("/api/v1/invitations", invitedShape, { body: { ...terms, email: person } }))
    : inviteHere(home, person, terms));
  if (role !== "member")
    say(
      `The person chooses a passphrase when they join, and needs it to use the role ${role}, so their agents cannot use it.`,
    );
  print({ invitation, id, person, personId, role, ci, expiresAt }, () => [plain(invitation)]);
}

async function inviteHere(home: Home, email: string, terms: Inviting): Promise<z.infer<typeof invitedShape>> {
  const make = inviter(home, terms);
  await ensureUp(home);
  const { event, invited } = make(await (await People.of(home)).ensure(email));
  await logRecord(home, event, { person: invited.personId });
  return invited;
}
