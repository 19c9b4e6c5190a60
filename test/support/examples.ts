// The manual's code blocks, and a ledger to run them against. Words after a fence's language change how it runs:
//
//   continued    joins it to the end of the page's last block in that language
//   output       is what the block before it must print
//   intents      is the home's intents.yaml from then on, with each vendor in it simulated on loopback
//   conda=NAME   needs that environment, so test/conda/run.sh runs it
//   untested     cannot run here (a placeholder, a second machine, a vendor's account), so only its syntax is checked
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { parse, stringify } from "yaml";
import { type SimulatedVendor, simulatedGitHub, simulateVendor } from "../../adapters/intents/harness/index.js";
import { cliPath, run, TestLedger } from "./ledger.js";
import { root } from "./outside.js";
import { installPackage } from "./sdk.js";
import { startVendors, type Vendors } from "./vendors.js";

export interface Example {
  page: string;
  line: number;
  language: string;
  marks: string[];
  code: string;
  output?: string;
}

export function examplesInManual(): Example[] {
  const pages = [
    ...readdirSync(root),
    ...readdirSync(join(root, "docs"), { recursive: true }).map((name) => `docs/${name}`),
  ];
  return pages.filter((page) => /^(docs\/.*|README)\.md$/.test(page)).flatMap(examplesIn);
}

export function examplesIn(page: string): Example[] {
  const text = readFileSync(join(root, page), "utf8");
  const examples: Example[] = [];
  for (const { index, 2: info = "", 3: code = "" } of text.matchAll(/^( *)```(.*)\n((?:.*\n)*?)\1```$/gm)) {
    const [language = "", ...marks] = info.split(" ");
    const earlier = marks.includes("continued") && examples.findLast((one) => one.language === language);
    const before = marks.includes("output") && examples.at(-1);
    if (earlier) earlier.code += code;
    else if (before) before.output = code;
    else examples.push({ page, line: text.slice(0, index).split("\n").length, language, marks, code });
  }
  return examples;
}

/** Another host, a public port, or a program that changes the machine. */
const outOfBounds =
  /(https?|nats|tls|wss?):\/\/(?![\w.-]+\.invalid\b)[^\s/"']+|0\.0\.0\.0|\b(sudo|npm|npx|apt|apt-get|brew|docker|ssh|systemctl)(?= )/;

/** The reader's own agent, which the manual calls bot.py. It makes one model call. */
const bot = `import os, urllib.request as web
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"}
web.urlopen(web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b'{"model":"gpt-4o","messages":[]}', headers))
`;

/** One ledger and one loopback model for all pages. Each page has a folder of its own, with the package installed. */
export class Reader {
  readonly ledger = new TestLedger();
  vendors: Vendors | undefined;
  #github: SimulatedVendor | undefined;

  async start(): Promise<void> {
    const { ledger } = this;
    this.vendors = await startVendors();
    const upstreams = ["openai", "anthropic", "gemini"].map(
      (name) => `  ${name}: { upstream: "${this.vendors?.url}" }`,
    );
    await ledger.configure(["gateway:", ...upstreams].join("\n")).up();
    // An example may restart it, and then use the addresses that it was given.
    for (const [name, url] of Object.entries(ledger.urls))
      ledger.env[`LEDGER_${name.toUpperCase()}_PORT`] = new URL(url).port;
    installPackage(ledger.folder);
    mkdirSync(ledger.path("bin"));
    symlinkSync(join(root, "node_modules/.bin/mcp-server-everything"), ledger.path("bin/mcp-server-everything"));
    writeFileSync(ledger.path("bin/python"), '#!/bin/sh\nexec python3 "$@"\n', { mode: 0o755 });
    writeFileSync(ledger.path("bin/ledger"), `#!/bin/sh\nexec "${process.execPath}" "${cliPath}" "$@"\n`, {
      mode: 0o755,
    });
  }

  async stop(): Promise<void> {
    await Promise.all([this.ledger.dispose(), this.vendors?.close(), this.#github?.close()]);
  }

  /** Saves an intents.yaml in the home. Whatever address an entry has or defaults to, it gets one on loopback. */
  async configureIntents(yaml: string): Promise<void> {
    this.#github ??= await simulateVendor(simulatedGitHub());
    const config = parse(yaml);
    for (const entry of [...(config.providers ?? []), ...Object.values<any>(config.adapters ?? {})])
      if (!entry.command) entry.url = entry.type === "github" ? this.#github.url : this.vendors?.url;
    writeFileSync(join(this.ledger.home, "intents.yaml"), stringify(config));
    writeFileSync(join(this.ledger.home, ".env"), `GITHUB_TOKEN=${this.#github.token}\nANTHROPIC_API_KEY=made-up\n`);
  }

  /** Runs a command in the page's folder, with an empty environment but for what points at this ledger and model. */
  async run(page: string, command: string[], input = "", extraPath: string[] = []) {
    const { ledger } = this;
    const cwd = ledger.path(basename(page, ".md"));
    if (mkdirSync(cwd, { recursive: true })) {
      await run("ln", ["-s", ledger.path("node_modules"), join(root, "examples"), cwd]);
      writeFileSync(join(cwd, "bot.py"), bot);
    }
    const variables = Object.entries({
      ...ledger.env,
      HOME: ledger.folder,
      PATH: [...extraPath, ledger.path("bin"), dirname(process.execPath), "/usr/bin:/bin:/usr/sbin"].join(":"),
      PYTHONPATH: join(root, "dist/adapters/python"),
      OPENAI_BASE_URL: `${this.vendors?.url}/v1`,
      OPENAI_API_KEY: "made-up",
      OPENAI_AGENTS_DISABLE_TRACING: "1",
      ...(process.env.LEDGER_NATS_SERVER && { LEDGER_NATS_SERVER: process.env.LEDGER_NATS_SERVER }),
    });
    return run("env", ["-i", ...variables.map((pair) => pair.join("=")), "timeout", "80", ...command], { cwd, input });
  }

  /** The code with the default addresses swapped for this ledger's and model's. It may not reach beyond them. */
  localized(code: string): string {
    const { gateway, bridge } = this.ledger.urls;
    const swapped = new Map([
      [/http:\/\/(localhost|127\.0\.0\.1):3210/g, gateway],
      [/http:\/\/(localhost|127\.0\.0\.1):3212/g, bridge],
      [/https:\/\/api\.(openai|anthropic)\.com/g, this.vendors?.url ?? ""],
    ]);
    const rest = [...swapped.keys()].reduce((text, address) => text.replace(address, ""), code);
    const stray = outOfBounds.exec(rest);
    if (stray) throw new Error(`this example names ${stray[0]}, which a test must not use. Mark it "untested".`);
    return [...swapped].reduce((text, [address, local]) => text.replace(address, local), code);
  }
}
