// Runs a real coding agent against a scripted model: an empty environment, a scratch HOME, a made-up key
// and no network. `npm run test:clients` puts the whole run in a namespace that has only loopback.
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { startMock } from "./mock-model.mjs";

export const clientBin = join(import.meta.dirname, "node_modules/.bin");
export const madeUpKey = "made-up-key-for-the-mock-model";
const prompt = "Run the scripted steps.";

export type ClientName = "claude-code" | "gemini-cli" | "codex";

export interface Place {
  /** The working folder. */
  project: string;
  /** A scratch HOME. It is created if need be. */
  home: string;
  /** The model's base URL. */
  url: string;
}

/** How each client runs one headless session in which its tools are allowed. */
const clients = {
  "claude-code": ({ url }: Place) => ({
    argv: ["claude", "--model", "claude-sonnet-4-6", "-p", prompt, "--output-format", "stream-json", "--verbose"],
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
    argv: ["gemini", "--model", "gemini-2.5-flash", "-p", prompt, "--output-format", "stream-json"],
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
      ".codex/config.toml": `model = "mock-model"
model_provider = "mock"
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
};

export interface ClientOptions {
  /** Instead of the flags that allow its tools. */
  flags?: string[];
  /** Added to its environment, such as a TestLedger's `env`. */
  env?: Record<string, string>;
  /** A command to run it under, such as `[process.execPath, cliPath, "wrap", "claude", "--"]`. */
  under?: string[];
}

/** Runs one session to its end, or for two minutes. A non-zero exit is a result, not an error. */
export function runClient(name: ClientName, place: Place, options: ClientOptions = {}) {
  const { argv, allowTools, env, files } = clients[name](place);
  for (const [path, text] of Object.entries<string>(files)) {
    const file = join(place.home, path);
    mkdirSync(dirname(file), { recursive: true });
    if (name === "codex" || !existsSync(file)) writeFileSync(file, text);
  }
  const command = [...(options.under ?? []), ...argv, ...(options.flags ?? allowTools)];
  return runIsolated(command, place, { ...env, ...options.env });
}

/** Runs any command with the clients on its PATH, a scratch HOME, and no variable but `env` and the plainest few. */
export function runIsolated([program, ...args]: string[], place: Omit<Place, "url">, env: object) {
  if (!existsSync(clientBin)) throw new Error('Run "npm ci --prefix test/clients" first.');
  if (Object.values(networkInterfaces()).some((addresses) => addresses?.some((address) => !address.internal)))
    throw new Error('A client must not run with a network. Use "npm run test:clients".');
  mkdirSync(join(place.home, "tmp"), { recursive: true });
  const child = spawn(program!, args, {
    cwd: place.project,
    stdio: ["ignore", "pipe", "pipe"],
    timeout: 120_000,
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
