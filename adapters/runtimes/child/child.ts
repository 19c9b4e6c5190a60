// A child runs as it would unwrapped, except that its output passes through this process on its way out.
import { constants } from "node:os";
import type { Agent, Stdio } from "../../../ingest/edge/sandbox/box.js";

export type StreamName = "stdout" | "stderr";

/** Starts a command in a sandbox. */
export type Confine = (command: readonly string[], env: NodeJS.ProcessEnv, stdio: Stdio) => Promise<Agent>;

export interface Launch {
  /** The program and its arguments. */
  readonly command: readonly [string, ...string[]];
  readonly env: NodeJS.ProcessEnv;
  readonly confine?: Confine | undefined;
  /** Gets each piece of output once it is on its way. */
  onOutput(stream: StreamName, bytes: Buffer): void;
}

export interface Exit {
  readonly code?: number | undefined;
  readonly signal?: string | undefined;
  /** Something that the child started still holds its output, and what that prints is not seen. */
  readonly outlived: boolean;
}

/** The exit status as a shell reports it. */
export function statusOfExit({ code, signal }: Pick<Exit, "code" | "signal">): number {
  return code ?? 128 + (Object.entries(constants.signals).find(([name]) => name === signal)?.[1] ?? 0);
}

export function signalName(number: number): string | undefined {
  return Object.entries(constants.signals).find(([, known]) => known === number)?.[0];
}

/** For the system's own small programs, whatever PATH the user has. */
export const toolEnv = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
