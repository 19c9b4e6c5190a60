import { pageBlocks } from "../../ledger/bundle/page.js";
import { readPage } from "../../projectors/http/watch/pages.js";
import { writeBundle } from "./bundle.js";
import type { Exporter } from "./formats.js";

/** The empty verifier page, byte for byte, and then the bundle. */
export const exportHtml: Exporter = (job) =>
  writeBundle(job, function* (lines) {
    yield readPage("verifier");
    yield* pageBlocks(lines);
  });
