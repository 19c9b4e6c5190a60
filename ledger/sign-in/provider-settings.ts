// team/oidc.json names the team's OpenID Connect provider, and says which of its groups have which role.
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import { type Home, newerFormat } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { parsedJson } from "../../proto/json.js";
import { type GrantedRole, grantedRoles } from "./roles.js";

const groups = z.array(z.string());
const settingsShape = z.object({
  version: z.number(),
  issuer: z.string(),
  clientId: z.string(),
  clientSecret: z.optional(z.string()),
  scope: z.string(),
  groupsClaim: z.string(),
  groups: z.object({ approver: groups, auditor: groups, admin: groups }),
});

export type ProviderSettings = Omit<z.infer<typeof settingsShape>, "version">;

export const callbackPath = "/sign-in/callback";

const pathOf = (home: Home): string => join(home.team, "oidc.json");

export function readProviderSettings(home: Home): ProviderSettings | undefined {
  const file = readIfPresent(pathOf(home));
  if (!file) return undefined;
  const settings = settingsShape.safeParse(parsedJson(file)).data;
  if (!settings) throw new LedgerError("home_invalid", `${pathOf(home)} is damaged. Run "ledger team oidc" again.`);
  if (settings.version > 1) throw newerFormat(pathOf(home), settings.version);
  return settings;
}

export function writeProviderSettings(home: Home, settings: ProviderSettings | undefined): void {
  if (settings) replaceFileSync(pathOf(home), `${JSON.stringify({ version: 1, ...settings }, null, 2)}\n`);
  else rmSync(pathOf(home), { force: true });
}

/** Some providers give a single group as text, and not as a list. */
export function rolesOfGroups({ groups }: Pick<ProviderSettings, "groups">, claim: unknown): GrantedRole[] {
  const held: unknown[] = [claim].flat();
  return grantedRoles.filter((role) => groups[role].some((group) => held.includes(group)));
}
