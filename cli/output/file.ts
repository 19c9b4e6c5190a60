import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { LedgerError, messageOf } from "../../proto/errors.js";

/** Lets `write` make a draft beside `out`, and puts it in place only if that succeeds. */
export async function writeWhole<T>(out: string, write: (draft: string) => Promise<T> | T): Promise<T> {
  const target = resolve(out);
  const folder = attempt(out, () => {
    mkdirSync(dirname(target), { recursive: true });
    return mkdtempSync(join(dirname(target), ".ledger-"));
  });
  try {
    const draft = join(folder, basename(target));
    const result = await write(draft);
    attempt(out, () => renameSync(draft, target));
    return result;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function attempt<T>(out: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw new LedgerError("file_unwritable", `cannot write ${out} (${messageOf(error)}). Choose another path.`);
  }
}
