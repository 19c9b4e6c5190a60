import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const root = resolve(import.meta.dirname, "../..");

/** Safeguards that can be cut out of the copy, to show that the campaign then fails. */
export const safeguards = {
  fsync: { file: "ledger/log/journal.js", cut: "syncData(file.descriptor), ", place: "machine", kind: "lose-power" },
  fence: { file: "ledger/writer/fence.js", cut: "expect, ", place: "cluster", kind: "wake-unaware-leader" },
  spool: {
    file: "ingest/edge/remote/transport.js",
    cut: "this.#outgoing.add(frame)",
    place: "team",
    kind: "partition-edges",
  },
};

/** Copies the built product, so that neither a cut nor a new build touches the other. Returns its command. */
export function copyProduct(folder, safeguard) {
  for (const name of ["dist", "package.json"]) cpSync(join(root, name), join(folder, name), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
  if (safeguard) {
    const path = join(folder, "dist", safeguard.file);
    const parts = readFileSync(path, "utf8").split(safeguard.cut);
    if (parts.length !== 2) throw new Error(`${safeguard.file} does not hold "${safeguard.cut}" exactly once`);
    writeFileSync(path, parts.join(""));
    // The bundled programs still have the safeguard, so this copy runs the files that they were made from.
    for (const program of ["dist/cli/main.js", "dist/cli/services/process.js"])
      cpSync(join(folder, dirname(program), "unbundled.js"), join(folder, program));
  }
  return join(folder, "dist/cli/main.js");
}
