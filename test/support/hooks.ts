// A project with a hook, whose installed commands are run as its client would run them.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { hookProviders } from "../../adapters/hooks/providers.js";
import { type RunOptions, run, type TestLedger } from "./ledger.js";

/** Empties the variables that would move a client's folder out of a scratch HOME. */
export const unmovedClients = Object.fromEntries(
  [...Object.values(hookProviders).flatMap(({ variables }) => variables), "XDG_DATA_HOME"].map((name) => [name, ""]),
);

export class HookedProject {
  root: string;
  /** A session id of its own. */
  readonly session = randomUUID();

  /** `name` is the project's folder, and by default its agent too. */
  constructor(
    readonly ledger: TestLedger,
    readonly provider: keyof typeof hookProviders,
    readonly name: string,
  ) {
    this.root = ledger.path(name);
    mkdirSync(this.root, { recursive: true });
  }

  get settingsFile(): string {
    return join(this.root, hookProviders[this.provider].projectSettings);
  }

  write(path: string, text: string | Buffer): this {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
    return this;
  }

  /** Runs `ledger hooks`, away from the real user's settings. */
  hooks(args: string[], options: RunOptions = {}) {
    const env = {
      HOME: this.ledger.path("user"),
      ...unmovedClients,
      ...options.env,
    };
    return this.ledger.run(["hooks", ...args, "--provider", this.provider], { cwd: this.root, ...options, env });
  }

  async install(flags: string[] = [], options?: RunOptions): Promise<this> {
    const { code, stderr } = await this.hooks(["install", "--agent", this.name, ...flags], options);
    if (code !== 0) throw new Error(`hooks install exited ${code}: ${stderr}`);
    return this;
  }

  async health(options?: RunOptions): Promise<any> {
    return JSON.parse((await this.hooks(["health", "--json"], options)).stdout);
  }

  command(event: string): string {
    const handlers = hookProviders[this.provider].layout.find(readFileSync(this.settingsFile, "utf8"), "hk_");
    return handlers.findLast((handler) => handler.event === event)!.command;
  }

  /** One of the hook's files in the home. */
  file(name: string): string {
    return join(this.ledger.home, "hooks", /hk_\w+/.exec(readFileSync(this.settingsFile, "utf8"))![0], name);
  }

  /** Runs an event's command. Text is sent as it is, and an object as the rest of a payload. */
  send(event: string, payload: object | string = {}, options: RunOptions = {}) {
    const whole = { session_id: this.session, cwd: this.root, hook_event_name: event, ...(payload as object) };
    const input = typeof payload === "string" ? payload : JSON.stringify(whole);
    const env = { CLAUDE_PROJECT_DIR: this.root, GEMINI_PROJECT_DIR: this.root, ...options.env };
    return run("/bin/sh", ["-c", this.command(event)], { cwd: this.root, input, ...options, env });
  }

  /** Its agent's actions, oldest first. A handler that gave up waiting may still be spooling. */
  actions(columns = "*"): Promise<any[]> {
    return this.ledger.sql(`SELECT ${columns} FROM actions WHERE agent = '${this.name}' ORDER BY first_log_index`);
  }
}

/** A shell call, in Claude Code's terms. */
export function bashCall(id: string, command: string, extra: object = {}) {
  return { tool_name: "Bash", tool_input: { command }, tool_use_id: id, ...extra };
}

/** The files under a folder that hold this text. */
export function filesHolding(folder: string, text: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => {
    const path = join(folder, name);
    return (
      name.includes(text) || (statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(text))
    );
  });
}
