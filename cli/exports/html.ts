import { pageBlocks } from "../../ledger/bundle/page.js";
import { readPage } from "../../projectors/http/watch/pages.js";
import { writeBundle } from "./bundle.js";
import type { Exporter } from "./job.js";

export const exportHtml: Exporter = (job) => writeBundle(job, inPage);

/** The empty verifier page, byte for byte, and then the bundle. */
export function* inPage(lines: Iterable<string>): Generator<string> {
  yield readPage("verifier");
  yield* pageBlocks(lines);
}
