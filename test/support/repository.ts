// A scratch git repository, away from the real user's configuration.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { bashCall, type HookedProject } from "./hooks.js";

const env = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

/** A folder that is removed when the current test ends. */
export function scratchFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "ledger-git-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export class TestRepository {
  constructor(readonly root: string) {}

  /** With files, it has a first commit, which no other repository has. */
  static init(root: string, files?: Record<string, string>, flags = ""): TestRepository {
    mkdirSync(root, { recursive: true });
    const repository = new TestRepository(root);
    repository.sh(`git init -q -b main ${flags}`);
    if (files) repository.write(files).commit(root);
    return repository;
  }

  sh(script: string): string {
    return execFileSync("/bin/sh", ["-ec", script], { cwd: this.root, env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  write(files: Record<string, string>): this {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.root, path)), { recursive: true });
      writeFileSync(join(this.root, path), text);
    }
    return this;
  }

  /** Commits everything, and gives the commit's id. */
  commit(subject = "A change"): string {
    return this.sh(`git add -A; git commit -qm '${subject}'; git rev-parse HEAD`);
  }

  idOf(path: string): string {
    return this.sh(`git hash-object '${path}'`);
  }
}

/** Plays Claude Code's part in a project with a hook: each call is reported, and really done. */
export class CodingSession {
  readonly id = randomUUID();
  readonly #repository: TestRepository;

  constructor(readonly project: HookedProject) {
    this.#repository = new TestRepository(project.root);
  }

  prompt(prompt: string) {
    return this.project.send("UserPromptSubmit", { session_id: this.id, prompt });
  }

  run(command: string): Promise<void> {
    return this.#call(bashCall(randomUUID(), command), () => this.#repository.sh(command));
  }

  write(path: string, content: string): Promise<void> {
    const input = { file_path: join(this.project.root, path), content };
    const call = { tool_name: "Write", tool_input: input, tool_use_id: randomUUID() };
    return this.#call(call, () => this.#repository.write({ [path]: content }));
  }

  end() {
    return this.project.send("SessionEnd", { session_id: this.id, reason: "other" });
  }

  async #call(call: object, work: () => unknown): Promise<void> {
    const { code, stdout, stderr } = await this.project.send("PreToolUse", { ...call, session_id: this.id });
    if (code !== 0 || stdout.includes('"deny"')) throw new Error(`the call was refused: ${stdout}${stderr}`);
    work();
    await this.project.send("PostToolUse", { ...call, session_id: this.id, tool_response: { stdout: "" } });
  }
}
