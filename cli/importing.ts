// Runs one import with a progress bar, for `import` and for `setup`.
import { statSync } from "node:fs";
import { SingleBar } from "cli-progress";
import { loadConfig } from "../infra/config.js";
import type { Home } from "../infra/home.js";
import { localTransport, type SendFrame } from "../ingest/edge/delivery/socket.js";
import type { ImportFormat } from "../ingest/import/format.js";
import { type ImportSummary, runImport } from "../ingest/import/run.js";
import { identityOf } from "../ledger/identity.js";
import { openVault } from "../ledger/vault/writer.js";
import { usage } from "./invocation.js";

export interface ImportJob {
  readonly format: ImportFormat;
  readonly path: string;
  readonly agent: string;
  readonly keepsDetails: boolean;
}

/** The services must be up. */
export async function importPath(home: Home, { format, path, agent, keepsDetails }: ImportJob): Promise<ImportSummary> {
  const identity = identityOf(home);
  const vault = keepsDetails ? openVault(home, loadConfig(home).vault) : undefined;
  if (keepsDetails && !vault)
    throw usage(
      `vault.capture is false in ${home.config}, so no details can be kept. Set it to true, or give --content none.`,
    );

  // It draws only on a terminal.
  const bar = new SingleBar({
    format: "Importing {bar} {percentage}%  {eta_formatted} left",
    stream: process.stderr,
    clearOnComplete: true,
  });
  if (path !== "-") bar.start(format.bytesIn?.(path) ?? statSync(path).size, 0);
  const items = format.read(path, {
    home,
    agent,
    vault,
    origin: identity.origin,
    digestKey: identity.digestKey(agent),
    onProgress: (bytes) => bar.update(bytes),
  });
  const send = localTransport(home);
  const transport: SendFrame = async (submission) => {
    await vault?.sync();
    return send(submission);
  };
  return runImport(items, agent, transport).finally(() => bar.stop());
}
