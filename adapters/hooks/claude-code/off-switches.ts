// The settings that keep Claude Code from running a hook.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { listIfPresent } from "../../../infra/files.js";
import type { Layer, Surroundings } from "../provider.js";
import { isOn } from "../switches.js";
import { objectOf } from "../tools.js";

const managedFolder = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
export const dropIns = join(managedFolder, "managed-settings.d");

/** These variables have the same effect as the flags --bare and --safe-mode. */
const variables = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

export function claudeOffSwitches({ root, id, env, layer }: Surroundings, userSettings: string): string[] {
  const managed = managedLayers(layer, dirname(userSettings));
  const deciding = (key: string, layers: readonly Layer[]): Layer[] =>
    layers.filter(({ values }) => values[key] !== undefined).slice(0, 1);
  const isSet = (key: string, layers: readonly Layer[], test = (value: unknown): boolean => value === true): string[] =>
    deciding(key, layers).flatMap(({ path, values }) => (test(values[key]) ? [`${key} is set in ${path}`] : []));

  // If the managed settings hold our handlers too, only a switch in the managed settings can turn them off.
  if (id && managed.some(({ values }) => JSON.stringify(values.hooks ?? "").includes(id)))
    return isSet("disableAllHooks", managed);
  const user = layer(userSettings);
  const project = [".claude/settings.local.json", ".claude/settings.json"].map((name) => layer(join(root, name)));
  const environments = [
    { path: "this environment", values: env },
    ...[...managed, user].map(({ path, values }) => ({ path, values: objectOf(values.env) })),
  ];
  return [
    ...isSet("disableAllHooks", [...managed, ...project, user]),
    ...isSet("allowManagedHooksOnly", managed),
    ...isSet("strictPluginOnlyCustomization", managed, (value) => value === true || [value].flat().includes("hooks")),
    ...variables.flatMap((name) => environments.flatMap((one) => isSet(name, [one], isOn))),
  ];
}

/** An organisation's settings, the strongest first: from its server, from macOS's profiles, and from files. */
function managedLayers(layer: Surroundings["layer"], configFolder: string): Layer[] {
  const names = listIfPresent(dropIns).filter((name) => /^[^.].*\.json$/.test(name));
  return [
    layer(join(configFolder, "remote-settings.json")),
    ...(process.platform === "darwin" ? profiles(layer) : []),
    ...names
      .sort()
      .reverse()
      .map((name) => layer(join(dropIns, name))),
    layer(join(managedFolder, "managed-settings.json")),
  ];
}

function profiles(layer: Surroundings["layer"]): Layer[] {
  return [userInfo().username, ""]
    .map((user) => join("/Library/Managed Preferences", user, "com.anthropic.claudecode.plist"))
    .filter((path) => existsSync(path))
    .map((path) => layer(path, String(spawnSync("/usr/bin/plutil", ["-convert", "json", "-o", "-", path]).stdout)));
}
