// Runs a real coding agent against a scripted model: an empty environment, a scratch HOME, a made-up key
// and no network. `npm run test:clients` puts the whole run in a namespace that has only loopback.
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import type { TestContext } from "vitest";
import { root } from "../support/outside.js";
import { startMock } from "./mock-model.mjs";

export const clientBin = join(import.meta.dirname, "node_modules/.bin");
export const madeUpKey = "made-up-key-for-the-mock-model";
const prompt = "Run the scripted steps.";

export type ClientName = keyof typeof clients;

/** Qwen Code and OpenClaw do not start on the oldest Node that the ledger supports. newer-node.sh installs this one. */
export const newerNode = join(root, ".tools/node/bin");

/** Skips a test whose client cannot start here, or fails it under CI. */
export function needClient(context: TestContext, name: string): void {
  if (!["qwen", "openclaw"].includes(name) || existsSync(newerNode)) return;
  const lack = `${name} needs a newer Node, which "sh test/clients/newer-node.sh" installs with micromamba`;
  if (process.env.CI === "true") throw new Error(lack);
  context.skip(lack);
}

export interface Place {
  /** The working folder. */
  project: string;
  /** A scratch HOME. It is created if need be. */
  home: string;
  /** The model's base URL. */
  url: string;
}

/** How each client runs one headless session in which its tools are allowed, with its default model where it has one. */
const clients = {
  "claude-code": ({ url }: Place) => ({
    argv: ["claude", "-p", prompt, "--output-format", "stream-json", "--verbose"],
    allowTools: ["--allowedTools", "Bash,Read,Write,Edit"],
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: madeUpKey,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
    },
    files: {},
  }),
  "gemini-cli": ({ url }: Place) => ({
    argv: ["gemini", "-p", prompt, "--output-format", "stream-json"],
    allowTools: ["--approval-mode", "yolo"],
    // With --skip-trust instead, the project's hooks do not load.
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: madeUpKey, GEMINI_CLI_TRUST_WORKSPACE: "true" },
    files: {
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      }),
    },
  }),
  codex: ({ url, project }: Place) => ({
    argv: ["codex", "exec", "--json", "--skip-git-repo-check", prompt],
    // Codex skips hooks that nobody has reviewed. This is its flag for automation that wrote them itself.
    allowTools: ["-s", "danger-full-access", "--dangerously-bypass-hook-trust"],
    env: { OPENAI_API_KEY: madeUpKey },
    files: {
      ".codex/config.toml": `model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
[projects.${JSON.stringify(project)}]
trust_level = "trusted"
`,
    },
  }),
  copilot: ({ url }: Place) => ({
    argv: ["copilot", "-p", prompt, "--no-auto-update"],
    allowTools: ["--allow-all-tools"],
    env: {
      COPILOT_OFFLINE: "true",
      COPILOT_PROVIDER_TYPE: "anthropic",
      COPILOT_PROVIDER_BASE_URL: url,
      COPILOT_PROVIDER_API_KEY: madeUpKey,
      // Without GitHub's own service it has no default, and refuses to start.
      COPILOT_MODEL: "claude-sonnet-4-6",
      // This trusts the folder, without which no hook of the project runs.
      COPILOT_ALLOW_ALL: "true",
    },
    files: {},
  }),
  opencode: ({ url }: Place) => ({
    argv: ["opencode", "run", "--format", "json", prompt],
    allowTools: [],
    env: {
      ANTHROPIC_API_KEY: madeUpKey,
      OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: { anthropic: { options: { baseURL: `${url}/v1` } } } }),
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      npm_config_offline: "true",
    },
    files: {},
  }),
  qwen: ({ url }: Place) => ({
    argv: [join(newerNode, "node"), join(clientBin, "qwen"), "--auth-type", "openai", "-p", prompt],
    allowTools: ["--approval-mode", "yolo"],
    env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: madeUpKey },
    files: {},
  }),
};

export interface ClientOptions {
  /** Instead of the flags that allow its tools. */
  flags?: string[];
  /** Added to its environment, such as a TestLedger's `env`. */
  env?: Record<string, string>;
  /** A command to run it under, such as `[process.execPath, cliPath, "wrap", "claude", "--"]`. */
  under?: string[];
  /** Once this resolves, it gets SIGINT as from Ctrl-C. */
  interrupt?: Promise<unknown>;
  /** In milliseconds. The default is two minutes. */
  timeout?: number;
}

/** Writes the settings that point a client at its model. */
export function signIn(name: ClientName, place: Place): void {
  for (const [path, text] of Object.entries<string>(clients[name](place).files)) {
    const file = join(place.home, path);
    mkdirSync(dirname(file), { recursive: true });
    if (name === "codex" || !existsSync(file)) writeFileSync(file, text);
  }
}

/** Runs one session to its end, or for two minutes. A non-zero exit is a result, not an error. */
export function runClient(name: ClientName, place: Place, options: ClientOptions = {}) {
  const { argv, allowTools, env } = clients[name](place);
  signIn(name, place);
  const command = [...(options.under ?? []), ...argv, ...(options.flags ?? allowTools)];
  return runIsolated(command, place, { ...env, ...options.env }, options);
}

/** Runs any command with the clients on its PATH, a scratch HOME, and no variable but `env` and the plainest few. */
export function runIsolated(
  [program, ...args]: string[],
  place: Omit<Place, "url">,
  env: object,
  { interrupt, timeout = 120_000 }: Pick<ClientOptions, "interrupt" | "timeout"> = {},
) {
  if (!existsSync(clientBin)) throw new Error('Run "npm ci --prefix test/clients" first.');
  if (Object.values(networkInterfaces()).some((addresses) => addresses?.some((address) => !address.internal)))
    throw new Error('A client must not run with a network. Use "npm run test:clients".');
  mkdirSync(join(place.home, "tmp"), { recursive: true });
  const child = spawn(program!, args, {
    cwd: place.project,
    stdio: ["ignore", "pipe", "pipe"],
    timeout,
    detached: interrupt !== undefined,
    env: {
      HOME: place.home,
      TMPDIR: join(place.home, "tmp"),
      LANG: "C.UTF-8",
      TERM: "xterm-256color",
      SHELL: "/bin/bash",
      PATH: `${clientBin}:${dirname(process.execPath)}:/usr/bin:/bin:/usr/sbin`,
      ...env,
    },
  });
  interrupt?.then(() => child.exitCode ?? process.kill(-child.pid!, "SIGINT"));
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => resolve({ code, ...output }));
  });
}

/** The calls within one turn are parallel. mock-model.mjs describes the rest. */
export interface Script {
  turns: ({ shell: string; id?: string } | { name: string; input?: unknown; id?: string })[][];
  agents?: Record<string, Script>;
}

/** Runs one session against a model of its own that follows `script`. `requests` is what that model was sent. */
export async function runScript(name: ClientName, place: Omit<Place, "url">, script: Script, options?: ClientOptions) {
  const requests: any[] = [];
  const model = await startMock(script, { log: (request) => requests.push(request) });
  try {
    return { ...(await runClient(name, { ...place, url: model.url }, options)), requests };
  } finally {
    model.close();
  }
}
