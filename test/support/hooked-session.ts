// One session's payloads, sent through a project's installed hook. The commands are only reported, and never run.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { HookedProject } from "./hooks.js";

export class HookedSession {
  readonly id = randomUUID();

  constructor(readonly project: HookedProject) {}

  /** Gives the client's ruling and the reason. A call that goes ahead is reported as done, with `output`. */
  async call(tool_name: string, tool_input: object, output: unknown = { stdout: "" }, extra: object = {}) {
    const call = { session_id: this.id, tool_name, tool_input, tool_use_id: `toolu_${randomUUID()}`, ...extra };
    const { stdout } = await this.project.send("PreToolUse", call);
    const { permissionDecision: told = "nothing", permissionDecisionReason: why = "" } = stdout
      ? JSON.parse(stdout).hookSpecificOutput
      : {};
    if (told === "nothing") await this.project.send("PostToolUse", { ...call, tool_response: output });
    return { told, why };
  }

  bash(command: string, stdout = "", extra: object = {}) {
    return this.call("Bash", { command }, { stdout }, extra);
  }

  read(path: string, content = "", extra: object = {}) {
    return this.call("Read", { file_path: join(this.project.root, path) }, { file: { content } }, extra);
  }

  write(path: string) {
    return this.call("Write", { file_path: join(this.project.root, path), content: "x" });
  }

  end() {
    return this.project.send("SessionEnd", { session_id: this.id, reason: "other" });
  }
}
