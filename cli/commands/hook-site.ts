import { hookProviders } from "../../adapters/hooks/providers.js";
import { managedSite, type projectSite, type Site, userSite } from "../../adapters/hooks/site.js";
import type { Home } from "../../infra/home.js";
import type { HookProviderId } from "../../ledger/state/installs.js";
import { usage } from "../invocation.js";

export interface Scope {
  user?: boolean;
  managed?: boolean;
}

/** The hook that --user or --managed names, else the one that `usual` finds from this folder. */
export function siteNamed(home: Home, id: HookProviderId, { user, managed }: Scope, usual: typeof projectSite): Site {
  const provider = hookProviders[id];
  if (user && managed) throw usage("--user and --managed are two hooks. Give one of them.");
  const site = (managed ? managedSite : user ? userSite : usual)(home, provider, process.cwd());
  if (site) return site;
  throw usage(
    `${provider.title} has no drop-in folder, so --managed is for Claude Code only. docs/reference/hooks.md says what to do for the others.`,
  );
}
