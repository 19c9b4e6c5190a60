// What the SDKs' tests share: a project that has the package installed, and a look at what was logged.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { locateHome } from "../../infra/home.js";
import { openLog } from "../../ledger/log/open.js";
import type { TestLedger } from "./ledger.js";
import { root } from "./outside.js";

/** Lets scripts in `folder` import this package, and whatever it has installed. */
export function installPackage(folder: string): void {
  mkdirSync(join(folder, "node_modules"));
  for (const name of readdirSync(join(root, "node_modules")))
    symlinkSync(join(root, "node_modules", name), join(folder, "node_modules", name));
  symlinkSync(root, join(folder, "node_modules/evidence-ledger"));
}

/** An agent's events in log order, each with what the ledger attests. */
export function eventsOf(ledger: TestLedger, agent: string) {
  const { log } = openLog(locateHome(ledger.home));
  const entries = [...log.entries(0, log.size)].filter((entry) => entry.agent === agent);
  return entries.map(({ event, index, channel, trust, late }) => ({ ...event, index, channel, trust, late }));
}

/** Every byte under a folder, as text. */
export function textUnder(folder: string): string {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join("\n");
}
