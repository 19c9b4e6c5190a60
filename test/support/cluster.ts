// Three real NATS servers on loopback, started by the script that ships with the project.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { waitFor } from "../../infra/wait.js";
import { cliPath, type TestLedger } from "./ledger.js";
import { root } from "./outside.js";

/** Starts a cluster with this home's accounts. Its ports lie below those that the system hands out. */
export async function startCluster(ledger: TestLedger) {
  const folder = ledger.path("cluster");
  const script = spawn(join(root, "infra/deploy/local-cluster.sh"), [folder, String(randomInt(20_000, 30_000))], {
    env: { ...process.env, ...ledger.env, LEDGER_COMMAND: cliPath },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [line] = await once(createInterface({ input: script.stdout }), "line");
  const read = (name: string) => readFileSync(join(folder, name), { encoding: "utf8", flag: "a+" });
  if (!(await waitFor(() => [1, 2, 3].every((server) => read(`n${server}.log`).includes("Server is ready")), 30_000))) {
    throw new Error(`the cluster did not start: ${read("n1.log")}`);
  }
  return {
    url: String(line).slice("LEDGER_NATS_URL=".length),
    pidOf: (server: number) => Number(read(`n${server}.pid`)),
    async stop() {
      script.kill("SIGTERM");
      await once(script, "exit");
    },
  };
}
