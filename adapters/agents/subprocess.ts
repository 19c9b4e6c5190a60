import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { findProgram } from "../../infra/broker/program.js";
import { LedgerError } from "../../proto/errors.js";
import type { AgentAdapter } from "./adapter.js";
import { maxReplyBytes, parsedOrText } from "./network.js";
import { exitEnding, notStarted } from "./program.js";
import { recordReported, structuredCalls } from "./reported-calls.js";
import { type AdapterOptions, adapterOf } from "./run.js";
import { changesBetween, readFiles, writeFiles } from "./workspace.js";

export interface SubprocessOptions extends AdapterOptions {
  readonly command: string;
  /** `{input}` in an argument stands for the instruction. Without one, the instruction goes to standard input. */
  readonly args?: readonly string[] | undefined;
  /** The program gets only these, `PATH` and a scratch `HOME`. */
  readonly env?: Readonly<Record<string, string | undefined>> | undefined;
}

/** Runs a program in a scratch folder that holds the environment's files. No shell reads its arguments. */
export function subprocessAdapter(options: SubprocessOptions): AgentAdapter {
  const { args = [] } = options;
  const command = options.command.includes("/") ? resolve(options.command) : options.command;
  const env = { PATH: process.env.PATH, ...options.env };
  const takesArgument = args.some((arg) => arg.includes("{input}"));

  return adapterOf(
    {
      code: "subprocess",
      healthCheck: () => findProgram(command, env) !== undefined,
      async drive({ instruction }, { environment, signal }, recorder) {
        recorder.noteUnapplied(environment, ["network", "memory", "tools"]);
        const scratch = mkdtempSync(join(tmpdir(), "ledger-agent-"));
        const [cwd, home] = [join(scratch, "work"), join(scratch, "home")];
        const argv = args.map((arg) => arg.split("{input}").join(instruction));
        const action = recorder.start({ kind: "process", name: basename(command), input: argv });
        try {
          for (const folder of [cwd, home]) mkdirSync(folder);
          const { ".env": given = "", ...files } = environment.files ?? {};
          const dotEnv = await recorder.plant(action, undefined, given);
          writeFiles(cwd, { ...files, ...(dotEnv !== "" && { ".env": dotEnv }) });
          const before = readFiles(cwd);
          const input = takesArgument ? "" : instruction;
          const ended = await execute(command, argv, { cwd, env: { HOME: home, ...env }, input, signal });
          const { stdout, stderr } = ended;
          action.enter(() => {
            const lines = stdout.split("\n").map(parsedOrText);
            recordReported(recorder, structuredCalls([parsedOrText(stdout), lines].find((one) => one !== stdout)));
            for (const change of changesBetween(before, readFiles(cwd)))
              recorder.start({ kind: "file", ...change, inferred: true }).end({});
          });
          action.sent(stderr);
          action.end({ ...exitEnding(ended.code, ended.signal), output: { stdout, stderr } });
          if (ended.code === 0) return stdout.trimEnd();
          action.sent(stdout);
          const how = ended.signal ?? `exit code ${ended.code}`;
          throw new LedgerError("agent_failed", `${basename(command)} ended with ${how}. See its stderr in the trace.`);
        } catch (error) {
          action.fail(error);
          throw error;
        } finally {
          rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
        }
      },
    },
    options,
  );
}

interface Launch {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly input: string;
  readonly signal: AbortSignal;
}

interface Ended {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
  readonly stdout: string;
  readonly stderr: string;
}

async function execute(command: string, args: string[], { cwd, env, input, signal }: Launch): Promise<Ended> {
  signal.throwIfAborted();
  // In a process group of its own, so that what it starts ends with it.
  const child = spawn(command, args, { cwd, env, detached: true });
  const endGroup = (): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
    } catch {
      // The group is already gone.
    }
  };
  let overflowed = false;
  const collect = (stream: Readable): Buffer[] => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    stream.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= maxReplyBytes) return chunks.push(chunk);
      overflowed = true;
      endGroup();
    });
    return chunks;
  };
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  const abort = (): void => {
    endGroup();
    // A process that left the group may still hold these open.
    for (const stream of [child.stdout, child.stderr]) stream.destroy();
  };
  signal.addEventListener("abort", abort);
  process.on("exit", endGroup);
  child.once("exit", endGroup);
  child.stdin.on("error", () => {}).end(input);
  try {
    const [code, killedBy] = await once(child, "close").catch((error: unknown) =>
      Promise.reject(notStarted(command, error)),
    );
    if (overflowed)
      throw new LedgerError("too_large", `${command} printed over ${maxReplyBytes} bytes. Make it print less.`);
    return { code, signal: killedBy, stdout: String(Buffer.concat(stdout)), stderr: String(Buffer.concat(stderr)) };
  } finally {
    signal.removeEventListener("abort", abort);
    process.off("exit", endGroup);
  }
}
