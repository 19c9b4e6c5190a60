import type { Command } from "commander";
import { isLoopback } from "../../infra/outbound.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import { callbackPath, type ProviderSettings, writeProviderSettings } from "../../ledger/sign-in/provider-settings.js";
import { type GrantedRole, grantedRoles } from "../../ledger/sign-in/roles.js";
import { recordEvent } from "../../ledger/state/record.js";
import { requireTeamSettings } from "../../ledger/team/server-files.js";
import { handler, type Invocation, repeated, usage } from "../invocation.js";
import { plain } from "../output/terminal.js";
import { logRecord } from "../services/control.js";

interface Options extends Partial<Record<GrantedRole, string[]>> {
  issuer?: string;
  clientId?: string;
  groupsClaim: string;
  scope?: string;
  off?: boolean;
}

const secretVariable = "LEDGER_OIDC_CLIENT_SECRET";
const recordType = "sign_in_provider";

export function addOidcCommand(team: Command): void {
  const command = team
    .command("oidc")
    .description(`let people sign in with your OpenID Connect provider`)
    .option("--issuer <url>", "the provider's issuer address")
    .option("--client-id <id>", "the id that the provider gave this ledger");
  for (const role of grantedRoles)
    command.option(`--${role} <group>`, `a group of ${role}s; may be repeated`, repeated);
  command
    .option("--groups-claim <name>", "the claim that lists a person's groups", "groups")
    .option("--scope <scopes>", 'what to ask for (default: "openid email", and "groups" if the provider has it)')
    .option("--off", "stop using the provider")
    .action(handler(oidc));
}

async function oidc({ home, options, print }: Invocation<Options>): Promise<void> {
  refuseLinked(home);
  const { url } = requireTeamSettings(home);
  if (options.off) {
    if (options.issuer) throw usage("--off goes with no other option.");
    await logRecord(home, recordEvent(recordType, {}));
    writeProviderSettings(home, undefined);
    return print({ issuer: null }, () => [
      'Nobody can sign in at the provider now. "ledger roles" lists who still is signed in.',
    ]);
  }
  const given = settingsOf(options);
  const { discover } = await import("../../ingest/server/sign-in/provider.js");
  const offered = (await discover(given)).serverMetadata().scopes_supported;
  const scope = options.scope === undefined && offered?.includes("groups") ? `${given.scope} groups` : given.scope;
  const { clientSecret, ...logged } = { ...given, scope };
  await logRecord(home, recordEvent(recordType, logged));
  writeProviderSettings(home, { ...logged, clientSecret });
  const redirectUri = url + callbackPath;
  print({ ...logged, redirectUri }, () =>
    [
      `People can sign in at ${url}, through ${logged.issuer}.`,
      `The provider must allow the redirect address ${redirectUri}`,
      ...(clientSecret
        ? []
        : [`${secretVariable} is not set, so the provider must know the ledger as a public client.`]),
    ].map(plain),
  );
}

function settingsOf(options: Options): ProviderSettings {
  const {
    issuer = "",
    clientId,
    groupsClaim,
    scope = "openid email",
    approver = [],
    auditor = [],
    admin = [],
  } = options;
  const address = URL.parse(issuer.trim());
  if (!address || !(address.protocol === "https:" || (address.protocol === "http:" && isLoopback(address))))
    throw usage("--issuer is not an HTTPS address. Write it like https://login.example.com, as the provider gives it.");
  if (!clientId) throw usage("--client-id is missing. Register the ledger with the provider, which gives one.");
  if (!scope.split(" ").includes("openid")) throw usage('--scope lacks "openid". Write it like "openid email groups".');
  if (grantedRoles.every((role) => !options[role]))
    throw usage("no group has a role, so nobody could sign in. Give --approver, --auditor or --admin.");
  const clientSecret = process.env[secretVariable] || undefined;
  return { issuer: issuer.trim(), clientId, clientSecret, scope, groupsClaim, groups: { approver, auditor, admin } };
}
