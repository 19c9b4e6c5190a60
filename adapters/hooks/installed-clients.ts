// Which coding agents this user has.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { HookProvider } from "./provider.js";
import { hookProviders } from "./providers.js";

/** Clients that no hook of ours records. A program's name is left out where other software has it too. */
const unrecordable: readonly { title: string; folder: string; programs: readonly string[] }[] = [
  { title: "Cline", folder: ".cline", programs: ["cline"] },
  { title: "pi", folder: ".pi/agent", programs: [] },
  { title: "Droid", folder: ".factory", programs: ["droid"] },
  { title: "Aider", folder: ".aider", programs: ["aider"] },
  { title: "Amp", folder: ".config/amp", programs: [] },
  { title: "Goose", folder: ".config/goose", programs: [] },
  { title: "Kiro", folder: ".kiro", programs: ["kiro-cli"] },
  { title: "Windsurf", folder: ".codeium/windsurf", programs: ["windsurf"] },
];

export function installedClients(env: NodeJS.ProcessEnv): HookProvider[] {
  return Object.values(hookProviders).filter((client) => isInstalled(client.folder(env), client.programs, env));
}

/** The names of the installed clients that cannot be recorded. */
export function blindSpots(env: NodeJS.ProcessEnv): string[] {
  return unrecordable
    .filter(({ folder, programs }) => isInstalled(join(homedir(), folder), programs, env))
    .map(({ title }) => title);
}

function isInstalled(folder: string, programs: readonly string[], { PATH = "" }: NodeJS.ProcessEnv): boolean {
  const onPath = PATH.split(delimiter).flatMap((bin) => (bin ? programs.map((name) => join(bin, name)) : []));
  return [folder, ...onPath].some((path) => existsSync(path));
}
