import { readFileSync } from "node:fs";

/** One of the self-contained pages that browser/build.mjs puts in dist/. */
export function readPage(name: "watch" | "verifier"): string {
  return readFileSync(new URL(`../../../${name}.html`, import.meta.url), "utf8");
}
