// Plans a run's sandbox, from the policy, the wrapped client and the hooks that are installed here.
import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { findProgram } from "../../infra/broker/program.js";
import type { Home } from "../../infra/home.js";
import { rootsOf } from "../../ingest/edge/gate/places.js";
import type { Layout } from "../../ingest/edge/sandbox/files/layout.js";
import { statsOf, trailOf } from "../../ingest/edge/sandbox/files/links.js";
import { repositoryOf } from "../../ingest/edge/sandbox/files/repository.js";
import { besidePrograms, toolPaths } from "../../ingest/edge/sandbox/files/usual.js";
import { profileOf } from "../../ingest/edge/sandbox/profile.js";
import { Sandbox, type SandboxPlan } from "../../ingest/edge/sandbox/sandbox.js";
import { askPolicy, type SandboxedRun } from "../../ingest/edge/sandbox/standing.js";
import { hasCode } from "../../proto/errors.js";
import { hookProviders } from "../hooks/providers.js";
import { managedSite, projectSite, type Site, userSite } from "../hooks/site.js";
import type { Launch } from "./child/child.js";
import { type Footprint, footprints } from "./clients/footprints.js";
import { shippedPythonSdk } from "./python-path.js";

export interface Confining extends Pick<SandboxPlan, "home" | "urls"> {
  readonly run: SandboxedRun;
  readonly command: Launch["command"];
  /** The id of the coding agent that the command runs, if it is one. */
  readonly client: string | undefined;
}

/** `warnings` say what this sandbox cannot hold in place. */
export async function planSandbox(wanted: Confining): Promise<{ sandbox: Sandbox; warnings: string[] }> {
  const { home, run, urls, command, client } = wanted;
  const [env, cwd] = [process.env, process.cwd()];
  const policy = await askPolicy(home, run);
  const sites = hookSites(home, cwd);
  const own = sites.find(
    ({ scope, provider, root }) => scope === "project" && provider.id === client && `${cwd}/`.startsWith(`${root}/`),
  );
  const roots = { ...rootsOf(home), ledgerHome: realpathSync(home.root), project: own?.root ?? cwd };
  const repository = repositoryOf(roots.project, trailOf(roots.userHome)?.real ?? roots.userHome);
  const footprint = footprints[client ?? ""]?.(env);
  if (footprint) makeState(footprint);

  const hooked = [...new Set([client ?? "", ...sites.map(({ provider }) => provider.id)])];
  const inProject = hooked
    .flatMap((id) => footprints[id]?.(env).projectSettings ?? [])
    .flatMap((name) => [...new Set([cwd, roots.project])].map((folder) => join(folder, name)));
  // Only a folder that exists can be kept from gaining a file. Git takes no notice of an empty one.
  for (const path of inProject) unlessRefused(() => mkdirSync(dirname(path)));
  if (repository && repository.common === join(roots.project, ".git"))
    unlessRefused(() => mkdirSync(join(repository.common, "hooks")));

  const program = findProgram(command[0], env) ?? command[0];
  const needs = {
    roots,
    ledgerHomeAsGiven: home.root,
    repository,
    essentials: [process.execPath, shippedPythonSdk],
    tools: [
      ...toolPaths(env, roots.userHome),
      program,
      ...besidePrograms(dirname(trailOf(program)?.real ?? program), roots.userHome),
    ],
    named: filesNamedBy(command),
    clientState: footprint ? [footprint.folder, ...Object.keys(footprint.files)] : [],
    hookSettings: [
      ...sites.filter(({ handlers }) => handlers.length > 0).map(({ settings }) => settings.path),
      ...inProject,
      ...Object.keys(footprint?.settings ?? {}).map((name) => join(footprint?.folder ?? "", name)),
    ],
  };
  const profile = profileOf(policy, footprint && client);
  const hookIds = sites.flatMap(({ id }) => id ?? []);
  const clientHosts = [...(footprint?.hosts ?? []), ...modelHosts(env)];
  const sandbox = new Sandbox({ home, run, urls, profile, needs, hookIds, clientHosts });
  return { sandbox, warnings: warningsOn(sandbox.layout) };
}

function hookSites(home: Home, cwd: string): Site[] {
  return Object.values(hookProviders)
    .flatMap((provider) => [projectSite, managedSite, userSite].flatMap((siteOf) => siteOf(home, provider, cwd) ?? []))
    .filter(({ id }) => id !== undefined);
}

/** What is absent cannot be mounted, so the client's first run gets the empty files that it would have made. */
function makeState({ folder, files, settings }: Footprint): void {
  unlessRefused(() => mkdirSync(folder, { recursive: true, mode: 0o700 }));
  const inFolder = Object.entries(settings).map(([name, text]) => [join(folder, name), text] as const);
  for (const [path, text] of [...Object.entries(files), ...inFolder])
    if (!existsSync(path)) unlessRefused(() => writeFileSync(path, text, { flag: "wx", mode: 0o600 }));
}

/** What this user cannot make, the agent cannot either. */
function unlessRefused(make: () => unknown): void {
  try {
    make();
  } catch (error) {
    if (!hasCode(error, "EEXIST", "EACCES", "EROFS", "ENOENT", "ENOTDIR")) throw error;
  }
}

/** As in `python ../bot.py` or `--mcp-config=/etc/mcp.json`. */
function filesNamedBy(command: readonly string[]): string[] {
  return command
    .map((word) => resolve(word.replace(/^--[\w-]+=/, "")))
    .filter((path) => path.length < 4096 && statsOf(trailOf(path)?.real ?? path)?.isFile());
}

/** Where model calls go that do not pass the gateway. */
function modelHosts(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) => {
    const host = /^(?:ANTHROPIC|OPENAI|GOOGLE)_\w*BASE_URL$/.test(name) && URL.parse(value)?.hostname;
    return host && !/^(?:localhost|127\.|\[)/.test(host) ? host : [];
  });
}

function warningsOn({ looseLinks, isWritable }: Layout): string[] {
  const programs = [fileURLToPath(new URL("../..", import.meta.url)), process.execPath].filter(isWritable);
  return [
    ...looseLinks.map(
      (path) =>
        `${path} is a link, so the agent could replace it and switch its hook off. Put the file or folder itself there.`,
    ),
    ...programs.map(
      (path) => `The ledger runs from ${path}, which the agent may write. Install it outside the project.`,
    ),
  ];
}
