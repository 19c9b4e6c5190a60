// The first program in a sandbox. It opens the sandbox's ports and hands them out to the wrapper, so that no byte
// passes through it, and then runs the agent and reports how that ended. It imports nothing but Node's own modules.
// It is CommonJS, which starts sooner.
import childProcess = require("node:child_process");
import net = require("node:net");

export type Order =
  | { readonly type: "listen"; readonly key: string; readonly address: string; readonly port: number }
  | { readonly type: "run"; readonly command: readonly string[]; readonly env: NodeJS.ProcessEnv };

export type Report =
  | { readonly type: "ready" }
  /** It comes with the server, unless the port is in use inside. */
  | { readonly type: "listening"; readonly key: string }
  | { readonly type: "started"; readonly pid: number }
  | { readonly type: "failed"; readonly message: string }
  | { readonly type: "exited"; readonly code?: number | undefined; readonly signal?: string | undefined };

/** Descriptor 2 is for bubblewrap's own errors, and 3 is the channel to the wrapper. */
const agentStderr = 4;

// An agent that ends its own servers with `pkill node` must not end its sandbox.
process.title = "ledger-sandbox";
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"]) process.on(signal, () => {});
process.on("message", (order: Order) => (order.type === "listen" ? listen(order) : run(order)));
report({ type: "ready" });

function listen({ key, address, port }: Order & { type: "listen" }): void {
  const server = net.createServer((early) => early.resetAndDestroy());
  server.on("error", () => report({ type: "listening", key }));
  server.listen({ host: address, port, ipv6Only: true }, () =>
    process.send?.({ type: "listening", key } satisfies Report, server, {}, () => server.close()),
  );
}

/** The agent leads a session of its own, so that a signal for its job reaches nothing of ours. */
function run({ command: [program = "", ...args], env }: Order & { type: "run" }): void {
  const agent = childProcess.spawn(program, args, { env, detached: true, stdio: [0, 1, agentStderr] });
  agent.on("spawn", () => report({ type: "started", pid: agent.pid ?? 0 }));
  agent.on("error", ({ message }) => report({ type: "failed", message }, () => process.exit()));
  agent.on("exit", (code, signal) =>
    report({ type: "exited", code: code ?? undefined, signal: signal ?? undefined }, () => process.exit()),
  );
}

function report(message: Report, then?: () => void): void {
  process.send?.(message, undefined, {}, then);
}
