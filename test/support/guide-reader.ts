// Follows a guide as its reader would. In a `console` block, "$ COMMAND" is typed on the reader's laptop and
// "NAME$ COMMAND" on the computer of that name. The lines under a command must be in its output, apart from ids, times
// and figures, and "…" stands for anything. A command must succeed, unless "echo $?" follows it.
// Words after a fence's language say what the reader does besides:
//
//   meanwhile     leaves the command running, and goes on
//   sent=A,B      first copies these files from the server to the computer
//   save=NAME     saves the block as a file on the server
//   policy        adds the block to the end of the server's policy
//   policy=KEY    puts the block, which starts with that key, in the place of the key's line
//
// Any other `yaml` block with `jobs` is a GitHub workflow, whose steps are typed on a runner.
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { parse } from "yaml";
import { createProject } from "../../examples/scripted-agent.mjs";
import { Computer, type Typed } from "./computer.js";
import { type Example, examplesIn } from "./examples.js";
import { cliPath, run } from "./ledger.js";
import { root } from "./outside.js";
import { PrintedIds } from "./printed-output.js";
import { Receiver } from "./receiver.js";
import { freePort } from "./team.js";

export interface Command {
  computer: string;
  text: string;
  printed: string[];
  mayFail: boolean;
}

/** These read what a background process has yet to deliver, so a reader would run them again. */
const repeatable = /^ledger (alerts( --|$)|approvals list|fleet|sessions|show|search|actions|sql "|policy show)/;

const patience = { timeout: 30_000, interval: 500 };

function commandsIn(code: string): Command[] {
  const parts = code.split(/^(?=\w*\$ )/m).map((part) => /^(\w*)\$ ((?:.*\\\n)*.*)\n([\s\S]*)$/.exec(part)!);
  return parts.map(([, computer, text, printed], index) => ({
    computer: computer || "you",
    text: text!,
    printed: printed!.split("\n").slice(0, -1),
    mayFail: parts[index + 1]?.[2] === "echo $?",
  }));
}

export class GuideReader {
  readonly scratch = realpathSync(mkdtempSync(join(tmpdir(), "guide-")));
  readonly slack = new Receiver();
  readonly ids = new PrintedIds();
  readonly #computers = new Map<string, Computer>();
  readonly #running: Promise<unknown>[] = [];
  /** The addresses that the guides print, and those on loopback that are used instead. */
  #addresses: [string, string][] = [];

  async start(): Promise<void> {
    const programs = { ledger: cliPath, claude: join(root, "test/support/scripted-claude.mjs") };
    mkdirSync(join(this.scratch, "bin"));
    for (const [name, path] of Object.entries(programs))
      writeFileSync(join(this.scratch, "bin", name), `#!/bin/sh\nexec "${process.execPath}" "${path}" "$@"\n`, {
        mode: 0o755,
      });
    await this.slack.start();
    this.#addresses = [
      ["https://ledger.example.com:3213", `https://127.0.0.1:${await freePort()}`],
      ["https://hooks.slack.com", this.slack.url("")],
      ["hooks.slack.com", new URL(this.slack.url("")).host],
    ];
  }

  async stop(): Promise<void> {
    const homes = [...this.#computers.values()].map(({ home }) => join(home, ".evidence-ledger"));
    await Promise.all(homes.map((home) => run(process.execPath, [cliPath, "down", "--home", home])));
    this.slack.close();
    rmSync(this.scratch, { recursive: true, force: true });
  }

  /** Everybody but the server and the auditor works in a small git repository. */
  async computer(name: string): Promise<Computer> {
    const known = this.#computers.get(name);
    if (known) return known;
    const computer = new Computer(this.scratch, name);
    this.#computers.set(name, computer);
    if (name === "server" || name === "auditor") return computer;
    computer.folder = join(computer.home, "shop");
    createProject(computer.folder);
    const git = "git -c user.name=dev -c user.email=dev@example.com";
    expect(await computer.type(`git init -qb main && git add . && ${git} commit -qm Start`)).toMatchObject({ code: 0 });
    return computer;
  }

  async follow(page: string): Promise<void> {
    for (const block of examplesIn(page)) {
      if (block.language === "console") await this.#typeAll(block);
      else await this.#useFile(block);
    }
    await Promise.all(this.#running.splice(0));
  }

  /** Types a command that no guide prints. It must succeed. */
  async type(name: string, command: string, variables: Record<string, string> = {}): Promise<string> {
    const computer = await this.computer(name);
    const { code, output } = await computer.type(command, variables);
    expect(code, `${name}$ ${command}\n${output}`).toBe(0);
    return output.trim();
  }

  protected async check(where: string, command: Command, attempt: () => Promise<Typed>): Promise<void> {
    const once = async () => {
      const { code, output } = await attempt();
      const context = `${where}: ${command.text}\n${output}`;
      if (!command.mayFail) expect(code, context).toBe(0);
      expect(this.ids.missingLine(command.printed, output), `${context}\nlacks a line of the guide`).toBeUndefined();
    };
    await (repeatable.test(command.text) ? vi.waitFor(once, patience) : once());
  }

  async #typeAll({ page, line, marks, code }: Example): Promise<void> {
    for (const command of commandsIn(code)) {
      const computer = await this.computer(command.computer);
      for (const file of markOf(marks, "sent")?.split(",") ?? [])
        copyFileSync(join((await this.computer("server")).folder, file), join(computer.folder, file));
      const checked = this.check(`${page}:${line}`, command, () => this.#attempt(computer, command.text));
      if (marks.includes("meanwhile")) this.#running.push(checked);
      else await checked;
    }
  }

  async #attempt(computer: Computer, printed: string): Promise<Typed> {
    const command = this.#addresses.reduce((text, [name, local]) => text.replace(name, local), printed);
    // Only a policy's commands may name another host, since they are judged and never run.
    if (!command.startsWith("ledger policy explain")) expect(command).not.toMatch(/:\/\/(?!127\.0\.0\.1:)/);
    if (command.startsWith("claude ") && computer.invitation) await this.#awaitPolicy(computer);
    const { code, output } = await computer.type(this.ids.substitute(command));
    if (command.startsWith("claude ")) await this.type(computer.name, "ledger flush");
    const [, invited] = /^ledger invite --person (\w+)@/.exec(command) ?? [];
    if (invited) (await this.computer(invited)).invitation = /^\S{100,}$/m.exec(output)?.[0] ?? "";
    return { code, output: this.#addresses.reduce((text, [name, local]) => text.replaceAll(local, name), output) };
  }

  /** A sealed policy takes a moment to reach a laptop, and a test types faster than a person. */
  async #awaitPolicy({ name }: Computer): Promise<void> {
    const compare = `ledger policy show | cmp - "${await this.#policyFile()}"`;
    await vi.waitFor(() => this.type(name, compare), patience);
  }

  async #policyFile(): Promise<string> {
    return join((await this.computer("server")).home, ".evidence-ledger/policy.yaml");
  }

  async #useFile({ language, marks, code }: Example): Promise<void> {
    const [name, key] = [markOf(marks, "save"), markOf(marks, "policy")];
    if (name) writeFileSync(join((await this.computer("server")).folder, name), code);
    else if (key || marks.includes("policy")) {
      const path = await this.#policyFile();
      const text = readFileSync(path, "utf8");
      writeFileSync(path, key ? text.replace(`\n${key}:\n`, `\n${code}`) : text + code);
    } else if (language === "yaml") {
      const { invitation } = await this.computer("ci");
      const job = { GITHUB_REPOSITORY: "example/shop", GITHUB_RUN_ID: "41" };
      for (const { run: step, env } of parse(code).jobs?.agent.steps ?? [])
        if (step)
          await this.type("ci", step, { ...job, ...(env?.LEDGER_INVITATION && { LEDGER_INVITATION: invitation }) });
    }
  }
}

function markOf(marks: readonly string[], name: string): string | undefined {
  return marks.find((mark) => mark.startsWith(`${name}=`))?.slice(name.length + 1);
}
