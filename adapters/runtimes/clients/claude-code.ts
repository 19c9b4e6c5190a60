import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { listIfPresent } from "../../../infra/files.js";
import type { Layer } from "../../hooks/provider.js";
import { readLayer } from "../../hooks/settings.js";
import { isOn } from "../../hooks/switches.js";
import { bedrockProblem } from "../../vendors/bedrock.js";
import { objectIn } from "../../vendors/document.js";
import { type ClientSetup, optionValues, type Situation } from "./client.js";

const managedFolder = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
const otherClouds = ["FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY"];

const notice =
  "Through a gateway, Claude Code does not fetch your organisation's server-managed settings. If it has any, use --no-gateway.";

export function claudeCodeSetup(situation: Situation): ClientSetup {
  const layers = layersOf(situation);
  const variablesOf = ({ values }: Layer): [string, string][] =>
    Object.entries(objectIn(values.env)).map(([name, value]) => [name, String(value)]);
  const env = { ...situation.shell, ...Object.fromEntries(layers.flatMap(variablesOf)) };

  const other = otherClouds.map((name) => `CLAUDE_CODE_USE_${name}`).find((name) => isOn(env[name]));
  if (other) return { unroutable: `the gateway has no route for ${other}` };
  const cloud = ["BEDROCK", "VERTEX"].find((name) => isOn(env[`CLAUDE_CODE_USE_${name}`]));
  const variable = cloud ? `ANTHROPIC_${cloud}_BASE_URL` : "ANTHROPIC_BASE_URL";
  const overriding = layers.findLast(({ values }) => variable in objectIn(values.env));
  if (overriding) return { unroutable: `${overriding.path} sets ${variable}, which overrides ours` };
  if (cloud !== "BEDROCK") return { env, notice: cloud || env[variable] ? undefined : notice };
  const fetching = layers.find(({ values }) => values.awsCredentialExport);
  return { env, unroutable: fetching ? `${fetching.path} fetches AWS credentials by itself` : bedrockProblem(env) };
}

/** Its settings, the weakest first. */
function layersOf({ shell, command, folder }: Situation): Layer[] {
  const user = shell.CLAUDE_CONFIG_DIR || join(homedir(), ".claude");
  const own = [
    join(user, "settings.json"),
    join(folder, ".claude/settings.json"),
    join(folder, ".claude/settings.local.json"),
  ];
  const dropIns = join(managedFolder, "managed-settings.d");
  const managed = [
    join(managedFolder, "managed-settings.json"),
    ...listIfPresent(dropIns)
      .sort()
      .map((name) => join(dropIns, name)),
  ];
  return [
    ...own.map((path) => readLayer(path)),
    ...optionValues(command, "--settings").map((given) =>
      given.trim().startsWith("{") ? readLayer("--settings", given) : readLayer(resolve(folder, given)),
    ),
    ...managed.map((path) => readLayer(path)),
  ];
}
