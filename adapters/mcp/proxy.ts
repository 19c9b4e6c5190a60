import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import type { Readable, Writable } from "node:stream";
import { exitEnding, notStarted } from "../agents/program.js";
import type { Recorder } from "../agents/run-recorder.js";
import { converse, type Watching } from "./conversation.js";
import { relay } from "./message-pipe.js";

export interface ProxyJob extends Omit<Watching, "server"> {
  readonly recorder: Recorder;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  /** The client's side. */
  readonly input: Readable;
  readonly output: Writable;
}

export interface RunningProxy {
  /** Resolves once the server has ended and all that it said has been passed on. Rejects if it cannot start. */
  readonly ended: Promise<{ code: number | null; signal: NodeJS.Signals | null }>;
  readonly child: ChildProcess;
}

/** Starts a stdio server, and stands between it and a client. */
export function startProxy({ recorder, command, args, env, input, output, ...watching }: ProxyJob): RunningProxy {
  const server = recorder.start({ kind: "process", name: basename(command), input: args });
  const { fromClient, fromServer, abandon } = converse({ ...watching, server });
  const child = spawn(command, args, { env, stdio: ["pipe", "pipe", "inherit"] });
  const onExit = (): void => {
    abandon("proxy_ended");
    server.end({ phase: "unknown", cause: "proxy_ended" });
    child.kill();
  };
  // Ahead of the SDK's own handler, which spools what this one records.
  process.prependListener("exit", onExit);

  // Either side may hang up at any time. The server's exit says how it went.
  child.stdin.on("error", () => {});
  const hangUp = (): unknown => child.stdin.end();
  relay(input, child.stdin, fromClient).then(hangUp, hangUp);
  const drained = relay(child.stdout, output, fromServer).catch(hangUp);

  async function watch(): RunningProxy["ended"] {
    try {
      const [code, signal] = await once(child, "exit");
      // A process that the server left behind may hold its output open for ever.
      const idle = setInterval(() => {
        if (!output.writableNeedDrain && child.stdout.readableLength === 0) child.stdout.destroy();
      }, 1000);
      await drained;
      clearInterval(idle);
      abandon("server_ended");
      server.end(exitEnding(code, signal));
      return { code, signal };
    } catch (cause) {
      const error = notStarted(command, cause);
      abandon("server_ended");
      server.fail(error);
      throw error;
    } finally {
      process.off("exit", onExit);
      input.destroy();
    }
  }
  return { ended: watch(), child };
}
