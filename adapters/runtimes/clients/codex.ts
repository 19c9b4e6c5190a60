// Codex ignores OPENAI_BASE_URL, so the gateway's address goes to it as an override of its configuration.
import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "smol-toml";
import { readSettingsText } from "../../../infra/user-files.js";
import { objectIn, textIn } from "../../vendors/document.js";
import { type ClientSetup, optionValues, type Situation } from "./client.js";

type Settings = Record<string, unknown>;

export function codexSetup({ shell, command }: Situation): ClientSetup {
  const place = command.findIndex((word) => /(?:^|\/)codex(?:\.js|@[\w.]+)?$/.test(word));
  if (place < 0) return { unroutable: "the command does not name codex, so it cannot be given the gateway's address" };
  const args = command.slice(place + 1);
  if (args.includes("--oss") || optionValues(args, "--remote").length > 0)
    return { unroutable: "--oss and --remote take Codex around the gateway" };

  const home = shell.CODEX_HOME || join(homedir(), ".codex");
  const profiles = optionValues(args, "-p", "--profile").map((name) => join(home, `${name}.config.toml`));
  const files = ["/etc/codex/config.toml", join(home, "config.toml"), ...profiles].map(readSettings);
  // These outrank an override of ours.
  const stronger = [
    ...optionValues(args, "-c", "--config").map(readOverride),
    readSettings("/etc/codex/managed_config.toml"),
  ];
  const setting = (layers: readonly Settings[], path: readonly string[]): string | undefined =>
    layers.map((layer) => textIn(path.reduce<unknown>((value, key) => objectIn(value)[key], layer))).findLast(Boolean);

  const provider = setting([...files, ...stronger], ["model_provider"]) ?? "openai";
  const key = provider === "openai" ? ["openai_base_url"] : ["model_providers", provider, "base_url"];
  if (setting(stronger, key)) return { unroutable: `its arguments or managed settings set ${key.join(".")}` };
  const url = setting(files, key);
  if (provider !== "openai" && (!url || !/^[\w-]+$/.test(provider) || provider.startsWith("amazon-bedrock")))
    return { unroutable: `the gateway has no route for its provider ${provider}` };

  const isBuiltIn = provider === "openai";
  const overrides = (address: string): string[] =>
    [
      `${key.join(".")}=${JSON.stringify(address)}`,
      ...(isBuiltIn ? [] : [`model_providers.${provider}.env_http_headers.x-ledger-lease="LEDGER_LEASE"`]),
      // With a ChatGPT sign-in it would compress requests with zstd, which the gateway cannot read.
      "features.enable_request_compression=false",
    ].flatMap((one) => ["-c", one]);
  // The built-in provider cannot be given a header, but it sends this variable as one. The gateway takes the lease out.
  const project = shell.OPENAI_PROJECT?.replace(/^evl_[\w-]{43} ?/, "") ?? "";
  return {
    byArguments: {
      upstream: { url, isExact: url !== undefined },
      command: (address) => [command[0], ...command.slice(1, place + 1), ...overrides(address), ...args],
      variables: (lease): Record<string, string> => (isBuiltIn ? { OPENAI_PROJECT: `${lease} ${project}`.trim() } : {}),
    },
  };
}

/** An unreadable file counts as empty. Codex reports that error itself. */
function readSettings(path: string): Settings {
  try {
    return parse(readSettingsText(path));
  } catch {
    return {};
  }
}

/** Codex takes a value that is not TOML as plain text. */
function readOverride(text: string): Settings {
  try {
    return parse(text);
  } catch {
    const [, key = "", value] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
    return objectIn(
      key
        .trim()
        .split(".")
        .reduceRight<unknown>((inner, name) => ({ [name]: inner }), value?.trim()),
    );
  }
}
