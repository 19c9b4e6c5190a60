import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { cliPath } from "./ledger.js";

/** A `ledger witness serve` that lasts until the current test ends. */
export async function startWitness(home: string, logKey: string, port = "0") {
  const args = [cliPath, "--home", home, "--json", "witness", "serve", "--log", logKey, "--port", port];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  const stop = async () => void (child.kill("SIGKILL") && (await exited));
  onTestFinished(stop);
  const [output] = await Promise.race([once(child.stdout, "data"), exited]);
  const { name, key, url, error } = JSON.parse(String(output));
  if (error) throw new Error(error.message);
  return { name, key, url, port: new URL(url).port, child, stop };
}
