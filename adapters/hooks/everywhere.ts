// Finds every place in which a home's hooks are installed, so that they can all be taken out.

import { existsSync } from "node:fs";
import { listIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { hookFiles, hooksFolder } from "../../ingest/edge/hooks/files.js";
import { type Metadata, readMetadata } from "./metadata.js";
import { placeIn } from "./place.js";
import { hookProviders } from "./providers.js";
import { managedSite, projectSite, type Site, userSite } from "./site.js";

export interface Installs {
  readonly sites: readonly Site[];
  /** Hooks whose project has moved or gone, or that an earlier version installed without noting where. */
  readonly lost: readonly Metadata["terms"][];
}

/** Finds every install. Besides each hook's recorded folder, it looks in the folder `here`. */
export function findInstalls(home: Home, here: string): Installs {
  const all = listIfPresent(hooksFolder(home)).flatMap((id) => readMetadata(hookFiles(home, id).metadata) ?? []);
  const roots = new Set([
    here,
    ...all
      .flatMap((metadata) => (metadata.terms.scope === "project" && placeIn(metadata)?.root) || [])
      .filter(existsSync),
  ]);
  const tried = Object.values(hookProviders).flatMap((provider) => [
    userSite(home, provider, here),
    ...[managedSite(home, provider, here) ?? []].flat(),
    ...[...roots].map((root) => projectSite(home, provider, root)),
  ]);
  const sites = tried.filter(
    (site, place) => site.id && tried.findIndex(({ settings }) => settings.path === site.settings.path) === place,
  );
  const isFound = ({ id }: Metadata["terms"]): boolean => sites.some((site) => site.id === id && !site.isCopy);
  return { sites, lost: all.map(({ terms }) => terms).filter((terms) => !isFound(terms)) };
}
