import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../infra/home.js";

export const outOfSandbox =
  "this is a sandbox, which cannot see the ledger. The ledger runs outside it, and is recording this run. Run this in a terminal outside the sandbox.";

/** A sandbox puts a folder of its own where the home is. Read as a home, it would look empty and stopped. */
export function isStandIn(home: Home): boolean {
  return process.env.LEDGER_SANDBOX === "1" && existsSync(join(home.root, "sandbox.cjs"));
}
