// Runs git's reading commands so that they write nothing, fetch nothing, and start no program that a configuration names.
import { execFile } from "node:child_process";
import { delimiter } from "node:path";
import { hasCode } from "../../proto/errors.js";

export interface GitOptions {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly input?: Uint8Array | undefined;
  readonly timeoutMillis: number;
  readonly maxBytes: number;
}

export type GitFault = "git_missing" | "git_failed" | "timeout" | "too_many";

/** Its message is git's own, and may name files. */
export class GitError extends Error {
  readonly fault: GitFault;

  constructor(fault: GitFault, message: string = fault) {
    super(message);
    this.fault = fault;
  }
}

const harmless = {
  GIT_OPTIONAL_LOCKS: "0",
  GIT_NO_REPLACE_OBJECTS: "1",
  // A partial clone would fetch what it lacks, through whatever its configuration names. An older git knows only the second.
  GIT_NO_LAZY_FETCH: "1",
  GIT_ALLOW_PROTOCOL: "none",
  LC_ALL: "C",
};

/**
 * What git printed, with one character for each byte, since a file's name need not be UTF-8. Only commands that never
 * read a working file are safe under a repository's own configuration: the others run its filters.
 */
export function runGit(args: readonly string[], options: GitOptions): Promise<string> {
  const { cwd, env, input, timeoutMillis: timeout, maxBytes: maxBuffer } = options;
  // The project must not supply the program either.
  const folders = (env.PATH ?? "/usr/bin:/bin")
    .split(delimiter)
    .filter((folder) => folder.startsWith("/") && !folder.endsWith("/node_modules/.bin"));
  const settings = { cwd, env: { ...env, ...harmless, PATH: folders.join(delimiter) }, timeout, maxBuffer };
  return new Promise((resolve, reject) => {
    const child = execFile(
      "git",
      ["--no-pager", "-c", "core.fsmonitor=false", ...args],
      { ...settings, encoding: "buffer", killSignal: "SIGKILL" },
      (error, stdout, stderr) => {
        if (!error) return resolve(stdout.toString("latin1"));
        reject(new GitError(faultOf(error), stderr.toString().trim().split("\n")[0] || undefined));
      },
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** The items of a list that git printed with `-z`. */
export function itemsIn(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

/** A name from `runGit` as text, and back. */
export const textOfName = (name: string): string => Buffer.from(name, "latin1").toString();
export const nameOfText = (text: string): string => Buffer.from(text).toString("latin1");

function faultOf(error: Error & { killed?: boolean | undefined }): GitFault {
  if (hasCode(error, "ERR_CHILD_PROCESS_STDIO_MAXBUFFER")) return "too_many";
  if (hasCode(error, "ENOENT")) return "git_missing";
  return error.killed ? "timeout" : "git_failed";
}
