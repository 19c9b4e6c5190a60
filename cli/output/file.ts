import {
  createReadStream,
  createWriteStream,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { usage } from "../invocation.js";

/**
 * Lets `write` make a draft, and puts it at `out` only if that succeeds. A link, a pipe or a device is
 * written through, since a rename would replace it.
 */
export async function writeWhole<T>(out: string, write: (draft: string) => Promise<T> | T): Promise<T> {
  const found = await attempt(out, () => statSync(out, { throwIfNoEntry: false }));
  if (out === "" || out === "-" || out.endsWith("/") || found?.isDirectory())
    throw usage(`${JSON.stringify(out)} is not a file's name. Name the file to write.`);
  const isStream = found !== undefined && !found.isFile();
  const target = found?.isFile() ? realpathSync(out) : resolve(out);
  const folder = await attempt(out, () => {
    mkdirSync(dirname(target), { recursive: true });
    return mkdtempSync(join(isStream ? tmpdir() : dirname(target), ".ledger-"));
  });
  try {
    const draft = join(folder, basename(target));
    const result = await write(draft);
    await attempt(out, () =>
      isStream ? pipeline(createReadStream(draft), createWriteStream(target)) : renameSync(draft, target),
    );
    return result;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function attempt<T>(out: string, step: () => T): Promise<Awaited<T>> {
  try {
    return await step();
  } catch (error) {
    throw new LedgerError("file_unwritable", `cannot write ${out} (${messageOf(error)}). Choose another path.`);
  }
}
