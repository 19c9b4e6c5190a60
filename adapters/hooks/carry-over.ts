// When a home joins a team, its installed hooks go on working: each gets a lease and a record in the team's log.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { listIfPresent, replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { hookFiles, hooksFolder } from "../../ingest/edge/hooks/files.js";
import { plainDigest } from "../../ledger/digests.js";
import { type HookTerms, installedEvent } from "../../ledger/state/installs.js";
import { guestKeysOf, hookLease, type Installer } from "./install.js";
import type { LoggedHooks } from "./logged.js";
import { leaseFileText, type Metadata, metadataText, readMetadata } from "./metadata.js";
import { hidePlace, type Place, placeIn, placeOf } from "./place.js";
import { hookProviders } from "./providers.js";
import { ledgerVariables } from "./start-ledger.js";

export interface CarriedHook {
  readonly metadata: Metadata;
  readonly place: Place | undefined;
}

export function installedHooks(home: Home): CarriedHook[] {
  return listIfPresent(hooksFolder(home)).flatMap((id) => {
    const files = hookFiles(home, id);
    const metadata = readMetadata(files.metadata);
    if (!metadata || !existsSync(files.script)) return [];
    const { provider, scope } = metadata.terms;
    const usual =
      scope === "user" ? placeOf(homedir(), hookProviders[provider].userSettings(process.env), process.env) : undefined;
    const place = placeIn(metadata);
    return [
      { metadata, place: place ?? (usual && plainDigest(usual.path) === metadata.place.path ? usual : undefined) },
    ];
  });
}

/** The user's own settings files are not touched. A hook that the log already has in force is left as it is. */
export async function carryOver(
  home: Home,
  { metadata, place }: CarriedHook,
  logged: LoggedHooks,
  installer: Installer,
): Promise<HookTerms> {
  const { identity, auditor, log, program } = installer;
  if (logged.current(metadata.terms.id)?.leaseId === metadata.terms.leaseId && metadata.origin === identity.origin)
    return metadata.terms;
  const issued = hookLease(metadata.terms);
  const terms = { ...metadata.terms, leaseId: issued.lease.id };
  for (const event of [issued.event, installedEvent(terms, auditor)]) await log(event);
  const files = hookFiles(home, terms.id);
  const keys = { origin: identity.origin, digestKey: identity.digestKey(terms.agent).toString("base64") };
  replaceFileSync(
    files.metadata,
    metadataText({
      ...metadata,
      ...keys,
      guestKeys: guestKeysOf(terms, identity),
      where: place && hidePlace(keys.digestKey, place),
      terms,
      start: { program, env: ledgerVariables(process.env) },
    }),
  );
  replaceFileSync(files.lease, leaseFileText(issued.token));
  replaceFileSync(files.newestEntry, "");
  return terms;
}
