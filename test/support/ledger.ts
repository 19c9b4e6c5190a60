// A real ledger in a temporary home, driven through the built command as a user would.
import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { root } from "./outside.js";

export const cliPath = join(root, "dist/cli/main.js");

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
  /** Hears what it says while it runs. */
  onStderr?: (text: string) => unknown;
}

/** Runs a program to its end. A non-zero exit is a result, not an error. */
export function run(program: string, args: string[], options: RunOptions = {}) {
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve, reject) => {
    const child = spawn(program, args, { cwd: options.cwd, env: { ...process.env, ...options.env } });
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    if (options.onStderr) child.stderr.on("data", options.onStderr);
    child.stdin.on("error", () => {}).end(options.input);
    child.on("error", reject).on("close", (code) => resolve({ code, ...output }));
  });
}

export class TestLedger {
  /** A scratch folder, which holds the home and is the working folder of every command. */
  readonly folder = mkdtempSync(join(tmpdir(), "ledger-test-"));
  readonly home = join(this.folder, "home");
  /** What a process needs to find this home, and to keep off the default ports. */
  readonly env: Record<string, string> = {
    LEDGER_HOME: this.home,
    LEDGER_GATEWAY_PORT: "0",
    LEDGER_BRIDGE_PORT: "0",
    LEDGER_NATS_PORT: "0",
  };
  urls = { bridge: "", gateway: "", nats: "" };

  /** A home that is removed when the current test ends. In `beforeAll`, use `new` and `dispose` instead. */
  static forTest(): TestLedger {
    const ledger = new TestLedger();
    onTestFinished(() => ledger.dispose());
    return ledger;
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  configure(yaml: string): this {
    mkdirSync(this.home, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.home, "config.yaml"), yaml);
    return this;
  }

  run(args: string[], options: RunOptions = {}) {
    return run(process.execPath, [cliPath, ...args], {
      cwd: this.folder,
      ...options,
      env: { ...this.env, ...options.env },
    });
  }

  /** Runs a command that must succeed, and returns its trimmed output. */
  async ok(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.run(args);
    if (code !== 0) throw new Error(`ledger ${args.join(" ")} exited ${code}: ${stderr}${stdout}`);
    return stdout.trim();
  }

  /** Runs a command with --json and returns its document, whatever the exit code. */
  async json(...args: string[]): Promise<any> {
    const { stdout, stderr } = await this.run(["--json", ...args]);
    if (stdout === "") throw new Error(`ledger ${args.join(" ")} printed nothing: ${stderr}`);
    return JSON.parse(stdout);
  }

  async sql(query: string): Promise<any[]> {
    return JSON.parse(await this.ok("sql", query, "--format", "json"));
  }

  /** The rules of its alerts, by name. The server raises its own a moment after their cause, so poll this. */
  async alertRules(where = "true"): Promise<string[]> {
    return (await this.sql(`SELECT DISTINCT rule FROM alerts WHERE ${where} ORDER BY rule`)).map(({ rule }) => rule);
  }

  async up(...flags: string[]): Promise<this> {
    this.urls = JSON.parse(await this.ok("up", "--detach", "--json", ...flags)).urls;
    return this;
  }

  async down(): Promise<this> {
    await this.ok("down");
    return this;
  }

  lease(agent: string, scopes: string, ...flags: string[]): Promise<string> {
    return this.ok("lease", "issue", "--agent", agent, "--scopes", scopes, ...flags);
  }

  /** Calls a route of the bridge. An object is sent as JSON, and a JSON reply is parsed. */
  async call(path: string, token: string | undefined, body?: unknown, contentType = "application/json") {
    const isRaw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    const response = await fetch(this.urls.bridge + path, {
      method: body === undefined ? "GET" : "POST",
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { "content-type": contentType }),
      },
      body: isRaw ? (body as any) : JSON.stringify(body),
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const isJson = response.headers.get("content-type")?.includes("json");
    return {
      status: response.status,
      headers: response.headers,
      bytes,
      body: isJson ? JSON.parse(bytes.toString()) : undefined,
    };
  }

  /** Posts one AEP event, or an array of them as a batch. */
  postAep(token: string | undefined, events: unknown) {
    const route = "/bridge/hooks/aep/0.1/events";
    if (!Array.isArray(events)) return this.call(route, token, events);
    const lines = events.map((event) => (typeof event === "string" ? event : JSON.stringify(event)));
    return this.call(route, token, lines.join("\n"), "application/x-ndjson");
  }

  async dispose(): Promise<void> {
    await this.run(["down"]);
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** An AEP event of a tool call. Its event id follows from the action and the phase. */
export function aepEvent(actionId: string, phase: "requested" | "completed" | "failed" | "denied", extra: any = {}) {
  return {
    aep_version: "0.1",
    id: `${actionId}.${phase}`,
    type: `action.${phase}`,
    time: "2026-01-05T10:00:00Z",
    agent: { slug: "example-agent" },
    tool: { type: "native", name: "Shell" },
    ...extra,
    action: { type: "tool_call", id: actionId, ...extra.action },
  };
}
