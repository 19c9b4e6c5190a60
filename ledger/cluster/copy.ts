// Copies of a home, taken while it runs: a backup, a restored home, or a new node.
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { listIfPresent, replaceFileSync, syncPath } from "../../infra/files.js";
import { type Home, locateHome } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { paddedCheckpoint, publishedFile } from "../keys/published.js";
import { changedTiles } from "../log/changed-tiles.js";
import { openLog } from "../log/open.js";
import { writeTiles } from "../log/tile-writer.js";
import type { Checkpoint } from "../proofs/checkpoint.js";

/** A backup has all that is not derived. A node starts with only what every node needs. */
export type CopyKind = { readonly as: "backup" } | { readonly as: "node"; readonly name: string };

const neverCopied = /^(log|journal|index|nats|run|node|copy|evidence\.duckdb.*)$/;
const nodeNeeds = /^(format|config\.yaml|policy\.yaml|keys|notify)$/;

/** Copies a home as of its newest checkpoint, proving each entry on the way. The copy appears whole or not at all. */
export async function copyHome(home: Home, target: string, kind: CopyKind): Promise<Checkpoint> {
  if (listIfPresent(target).length > 0)
    throw new LedgerError("usage", `${target} is not empty, and nothing in it will be replaced. Name a new folder.`);
  if (`${resolved(target)}/`.startsWith(`${resolved(home.root)}/`))
    throw new LedgerError("usage", `${target} is inside the home. Name a folder elsewhere.`);
  fs.mkdirSync(dirname(target), { recursive: true });
  const draft = locateHome(fs.mkdtempSync(`${target}.part-`));
  try {
    // An event leaves the spool only once it is in the log, and content enters the vault before its event does.
    // So the spool is copied before the checkpoint is taken, and the rest after.
    const names = listIfPresent(home.root).filter((name) =>
      kind.as === "node" ? nodeNeeds.test(name) : !neverCopied.test(name),
    );
    if (names.includes("spool")) await copyTree(home.spool, draft.spool);
    const { log, checkpoint } = openLog(home);
    for (const name of names) if (name !== "spool") await copyTree(join(home.root, name), join(draft.root, name));
    fs.mkdirSync(draft.log, { mode: 0o700 });
    await writeTiles(draft.log, changedTiles(log, 0, checkpoint.size), checkpoint.note);
    replaceFileSync(join(draft.keys, publishedFile), paddedCheckpoint(signedOnly(checkpoint)));
    if (kind.as === "node") replaceFileSync(draft.node, `${kind.name}\n`);
    else replaceFileSync(draft.copyMarker, "evidence-ledger copy 1\n");
    fs.renameSync(draft.root, target);
    await syncPath(dirname(target));
    return checkpoint;
  } finally {
    fs.rmSync(draft.root, { recursive: true, force: true });
  }
}

/** The original may have signed more since the copy was taken, so signing here could fork the log. */
export function refuseCopy(home: Home): void {
  if (!fs.existsSync(home.copyMarker)) return;
  const remedy = 'Run "ledger up --new-log" to archive it and start a log that cites it';
  throw new LedgerError(
    "read_only",
    `this home is a backup or was restored from one, so its log may have gone on elsewhere. ${remedy}.`,
  );
}

/** A path with its links followed, as far as it exists. */
function resolved(path: string): string {
  return fs.existsSync(path) ? fs.realpathSync(path) : join(resolved(dirname(path)), basename(path));
}

/** Without witnesses' cosignatures, for which keys/checkpoint has no room. */
function signedOnly(checkpoint: Checkpoint): Checkpoint {
  const isCosignature = (line: string): boolean => line.startsWith("— ") && !line.startsWith(`— ${checkpoint.origin} `);
  return {
    ...checkpoint,
    note: checkpoint.note
      .split("\n")
      .filter((line) => !isCosignature(line))
      .join("\n"),
  };
}

/** Copies files and folders durably. One that goes meanwhile, like a drained spool item, is passed over. */
async function copyTree(from: string, to: string): Promise<void> {
  const found = fs.statSync(from, { throwIfNoEntry: false });
  if (found?.isDirectory()) {
    fs.mkdirSync(to, { mode: 0o700 });
    for (const name of listIfPresent(from)) await copyTree(join(from, name), join(to, name));
  } else if (found?.isFile()) {
    await fs.promises
      .copyFile(from, to)
      .catch((error: unknown) => (fs.existsSync(from) ? Promise.reject(error) : undefined));
  }
  if (fs.existsSync(to)) await syncPath(to);
}
