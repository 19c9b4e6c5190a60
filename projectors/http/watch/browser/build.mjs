// Builds each page as one file, whose policy lets only its own script and styles run and loads nothing else.
import { hash } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

/** What a page says until its script has run, and so what it says if that never happens. */
const unstarted = {
  watch: "It checks evidence in your browser, so it needs JavaScript and a browser of 2024 or later.",
  verifier: `Nothing in it has been checked. The file is damaged or cut short, or this viewer runs no JavaScript. Open it in a
browser of 2024 or later, or ask for a new copy. <code>ledger verify --bundle FILE --key KEY</code> checks the evidence inside it.`,
};

export async function buildPages() {
  const worker = await bundled("offline/worker.ts");
  await Promise.all([
    writePage("watch", "Watch", "live", ["connect-src 'self'", "require-trusted-types-for 'script'"]),
    writePage("verifier", "Evidence", "offline", ["worker-src blob:"], { workerSource: JSON.stringify(worker) }),
  ]);
  // tsc is here only to check these sources.
  rmSync("dist/projectors/http/watch/browser", { recursive: true });
}

/** @param {"watch" | "verifier"} name @param {string} title @param {string} folder @param {string[]} allowed @param {Record<string, string>} [define] */
async function writePage(name, title, folder, allowed, define) {
  const [script, styles] = await Promise.all([bundled(`${folder}/main.tsx`, define), bundled(`${folder}/page.css`)]);
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${hash("sha256", script, "base64")}'`,
    `style-src 'sha256-${hash("sha256", styles, "base64")}'`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    ...allowed,
  ];
  const icon =
    "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'><rect width='16' height='16' rx='4' fill='#4558d6'/><path d='M4 8.5l2.7 2.6L12 5.5' fill='none' stroke='#fff' stroke-width='2'/></svg>";
  // The body is left open, so that an export is this file with the bundle's blocks after it.
  const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>${title}</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(icon)}">
<body>
<div id="page"><div class="unstarted"><h1>This page did not start</h1><p>${unstarted[name]}</p></div></div>
<style>${styles}</style>
<script>${script}</script>
`;
  writeFileSync(`dist/${name}.html`, page);
}

/** @param {string} entry @param {Record<string, string>} [define] */
async function bundled(entry, define = {}) {
  const { outputFiles } = await build({
    entryPoints: [`${import.meta.dirname}/${entry}`],
    bundle: true,
    minify: true,
    write: false,
    logLevel: "warning",
    define,
  });
  return outputFiles[0].text.trim();
}
