// Builds dist/: the protobuf code, the TypeScript sources, and the single-file bundles.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { bundlePrograms } from "./bundle-programs.mjs";
import { buildPages } from "./projectors/http/watch/browser/build.mjs";

/** Programs that must run away from node_modules, as esbuild options. */
const bundles = [
  {
    entryPoints: ["adapters/hooks/fallback.ts"],
    outfile: "dist/adapters/hooks/fallback.bundle.mjs",
    platform: "node",
    format: "esm",
    minify: true,
    // Its main file loads the rest in a way that a bundler cannot follow.
    alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  },
];

/** Files and folders that ship as they are. */
const assets = [
  "adapters/hooks/scripts",
  "adapters/python",
  "projectors/fresh-tables/schemas",
  "proto/generated/wire.d.ts",
];

const run = (program, args) => execFileSync(`node_modules/.bin/${program}`, args, { stdio: "inherit" });

rmSync("dist", { recursive: true, force: true });
mkdirSync("proto/generated", { recursive: true });
run("pbjs", [
  ..."-t static-module -w esm -p proto -r evidence-ledger --dts --force-number".split(" "),
  ..."--no-create --no-verify --no-convert --no-delimited --no-typeurl --no-service".split(" "),
  ..."--dependency protobufjs/minimal.js -o proto/generated/wire.js proto/evidence/v1/internal.proto".split(" "),
]);
run("tsc", []);
await build({ entryPoints: ["proto/generated/wire.js"], outdir: "dist/proto/generated", minifyWhitespace: true });
for (const asset of assets)
  cpSync(asset, `dist/${asset}`, { recursive: true, filter: (path) => !/(__pycache__|check\.sh)$/.test(path) });
await Promise.all(bundles.map((options) => build({ bundle: true, logLevel: "warning", ...options })));
await Promise.all([buildPages(), bundlePrograms()]);
chmodSync("dist/cli/main.js", 0o755);
