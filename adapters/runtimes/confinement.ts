// Plans a run's sandbox, from the policy, the wrapped client and the hooks that are installed here.
import { realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { findProgram } from "../../infra/broker/program.js";
import type { Home } from "../../infra/home.js";
import { rootsOf } from "../../ingest/edge/gate/places.js";
import type { Layout } from "../../ingest/edge/sandbox/files/layout.js";
import { isInside, statsOf, trailOf } from "../../ingest/edge/sandbox/files/links.js";
import { repositoryOf } from "../../ingest/edge/sandbox/files/repository.js";
import { besidePrograms, toolPaths } from "../../ingest/edge/sandbox/files/usual.js";
import { profileOf } from "../../ingest/edge/sandbox/profile.js";
import { askPolicy } from "../../ingest/edge/sandbox/run-state.js";
import { Sandbox, type SandboxPlan } from "../../ingest/edge/sandbox/sandbox.js";
import type { HookProvider } from "../hooks/provider.js";
import { hookProviders } from "../hooks/providers.js";
import { managedSite, projectSite, type Site, userSite } from "../hooks/site.js";
import { directVendors } from "../vendors/list.js";
import type { Launch } from "./child/child.js";
import type { Choice } from "./choice.js";
import { footprintOf, projectSettingsOf, userSettingsOf } from "./clients/footprints.js";
import { makeFolderFor, makeIfAbsent } from "./placeholders.js";
import { shippedPythonSdk } from "./python-path.js";

export interface Confining extends Pick<SandboxPlan, "home" | "urls" | "run">, Pick<Choice, "adapter"> {
  readonly command: Launch["command"];
}

const ownCode = resolve(fileURLToPath(import.meta.url), "../../..");

/** `warnings` say what this sandbox cannot hold in place. */
export async function planSandbox(wanted: Confining): Promise<{ sandbox: Sandbox; warnings: string[] }> {
  const { home, run, urls, command } = wanted;
  const [env, cwd] = [process.env, process.cwd()];
  const client = clientOf(wanted);
  const profile = profileOf(await askPolicy(home, run), client?.id);
  const sites = hookSites(home, cwd);
  const inProject = sites.filter(({ scope }) => scope === "project");
  // As for the gate, the project is where the client's hook was installed, or else where it starts.
  const own = inProject.find(({ provider, root }) => provider === client && isInside(cwd, root));
  const roots = { ...rootsOf(home), ledgerHome: realpathSync(home.root), project: own?.root ?? cwd };
  const repository = repositoryOf(roots.project, trailOf(roots.userHome)?.real ?? roots.userHome);

  const { state = [], hosts = [], updates = [] } = client ? footprintOf(client, env) : {};
  const userSettings = client ? userSettingsOf(client, env) : [];
  const projectSettings = [...new Set([client ?? [], inProject.map(({ provider }) => provider)].flat())].flatMap(
    (one) => [...new Set([cwd, roots.project])].flatMap((folder) => projectSettingsOf(one, folder)),
  );
  for (const path of [...state, ...userSettings]) makeIfAbsent(path);
  for (const path of projectSettings) makeFolderFor(path);
  if (repository) makeFolderFor(join(repository.common, "hooks"));

  const installed = sites.filter(({ handlers }) => handlers.length > 0).map(({ settings }) => settings.path);
  const needs = {
    roots,
    ledgerHomeAsGiven: home.root,
    repository,
    essentials: [process.execPath, shippedPythonSdk],
    tools: toolsFor(command[0], env, roots.userHome),
    named: filesNamedBy(command),
    clientState: state,
    hookSettings: [...installed, ...projectSettings, ...userSettings],
  };
  const hookIds = sites.flatMap(({ id }) => id ?? []);
  const sandbox = new Sandbox({
    home,
    run,
    urls,
    profile,
    needs,
    hookIds,
    clientHosts: { client: [...hosts, ...modelHosts(env)], updates },
  });
  return { sandbox, warnings: warningsOn(sandbox.layout, roots.userHome) };
}

function clientOf({ adapter, command }: Confining): HookProvider | undefined {
  if (adapter.hook) return hookProviders[adapter.hook];
  return Object.values(hookProviders).find(({ programs }) => programs.includes(basename(command[0])));
}

function hookSites(home: Home, cwd: string): Site[] {
  return Object.values(hookProviders)
    .flatMap((provider) => [projectSite, managedSite, userSite].flatMap((siteOf) => siteOf(home, provider, cwd) ?? []))
    .filter(({ id }) => id !== undefined);
}

/** The usual toolchains, the program itself, and this package, for the SDK and `ledger mcp proxy`. */
function toolsFor(name: string, env: NodeJS.ProcessEnv, userHome: string): string[] {
  const program = findProgram(name, env) ?? name;
  return [
    ...toolPaths(env, userHome),
    program,
    ...[dirname(trailOf(program)?.real ?? program), ownCode].flatMap((folder) => besidePrograms(folder, userHome)),
    ...[".", "../node_modules", "../package.json"].map((part) => resolve(ownCode, part)),
  ];
}

/** As in `python ../bot.py` or `--mcp-config=/etc/mcp.json`. */
function filesNamedBy(command: readonly string[]): string[] {
  return command
    .map((word) => resolve(word.replace(/^--[\w-]+=/, "")))
    .filter((path) => path.length < 4096 && statsOf(trailOf(path)?.real ?? path)?.isFile());
}

/** Where model calls go that do not pass the gateway. */
function modelHosts(env: NodeJS.ProcessEnv): string[] {
  // A vendor's variables for other services, such as ANTHROPIC_FOUNDRY_BASE_URL, start as its first one does.
  const prefixes = directVendors.map(({ sources }) => sources[0]?.url.split("_")[0]);
  return Object.entries(env).flatMap(([name, value = ""]) => {
    const host = name.endsWith("BASE_URL") && prefixes.includes(name.split("_")[0]) && URL.parse(value)?.hostname;
    return host && !/^(?:localhost|127\.|\[)/.test(host) ? host : [];
  });
}

function warningsOn({ looseLinks, isWritable }: Layout, userHome: string): string[] {
  const programs = [ownCode, process.execPath].filter(isWritable);
  return [
    ...(isWritable(userHome) ? ["The agent may write your whole home folder. Start it in a project's folder."] : []),
    ...looseLinks.map(
      (path) =>
        `${path} is a link, so the agent could replace it and switch its hook off. Put the file or folder itself there.`,
    ),
    ...programs.map(
      (path) => `The ledger runs from ${path}, which the agent may write. Install it outside the project.`,
    ),
  ];
}
