// Node spends about a millisecond on each ES module that it loads, and a command needs hundreds. So the programs that
// the ledger starts are bundled. The library's own files stay as tsc wrote them.
import { mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { dirname, relative } from "node:path";
import { build } from "esbuild";
import { writeAsCommonJs } from "./bundle-chunks.mjs";

const folder = "dist/programs";

/** Each file that is started as a process, by the name of its bundle. */
const programs = {
  ledger: "dist/cli/main.js",
  service: "dist/cli/services/process.js",
  tables: "dist/projectors/sql/standalone.js",
};

/** Bundled libraries: those that slow a start with many small files, and those that `require` cannot load. The rest stay in node_modules. */
const bundled =
  /^(commander|zod|yaml|protobufjs|unbash|lru-cache|p-retry|encoding-sniffer|openid-client|fastify|prom-client|undici|@duckdb\/node-api|@nats-io|@noble)($|\/)/;

/** @type {import("esbuild").Plugin} */
const asInDist = {
  name: "as-in-dist",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, importer, kind }) => {
      // Once bundled, a CommonJS package would give a dynamic import only its default export.
      if (kind === "dynamic-import") return { path, external: true };
      const isWanted = bundled.test(path) || (!isOwn(importer) && !isBuiltin(path) && path !== "@duckdb/node-bindings");
      return isWanted ? undefined : { path, external: true };
    });
    // zod's messages in other languages are half of its size.
    const english = 'export { default as en } from "./en.js";';
    bundler.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({ contents: english }));
    // Finding package.json at run time would load Node's package resolver.
    bundler.onLoad({ filter: /dist\/infra\/version\.js$/ }, async () => {
      const { version } = JSON.parse(await readFile("package.json", "utf8"));
      return { contents: `export const version = ${JSON.stringify(version)};` };
    });
    // `import.meta.url` must stay the module's own file in dist/, because modules find other files relative to it.
    bundler.onLoad({ filter: /\.js$/ }, async ({ path }) => {
      if (!isOwn(path)) return undefined;
      const file = `require("node:path").join(__dirname, ${JSON.stringify(relative(folder, path))})`;
      const url = `require("node:url").pathToFileURL(${file}).href`;
      return { contents: (await readFile(path, "utf8")).replace(/\bimport\.meta\.url\b/g, url) };
    });
  },
};

/** @param {string} path */
const isOwn = (path) => relative("", path).startsWith("dist/");

export async function bundlePrograms() {
  const { outputFiles, metafile } = await build({
    entryPoints: programs,
    outdir: folder,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    splitting: true,
    platform: "node",
    format: "esm",
    minifyWhitespace: true,
    write: false,
    metafile: true,
    logLevel: "warning",
    plugins: [asInDist],
  });
  await mkdir(folder);
  await writeAsCommonJs(folder, outputFiles);
  await writeFile(`${folder}/LICENSES.txt`, await licensesOf(Object.keys(metafile.inputs)));
  for (const [name, path] of Object.entries(programs)) {
    await rename(path, `${dirname(path)}/unbundled.js`);
    const start = `createRequire(import.meta.url)("${relative(dirname(path), folder)}/${name}.cjs");`;
    const choice = name === "ledger" ? forIntents("./unbundled.js") : "";
    await writeFile(path, `#!/usr/bin/env node\nimport { createRequire } from "node:module";\n${choice}${start}\n`);
  }
  // The package's `bin`. It does what cli/main.js does, but spares Node the start of its loader for ES modules.
  const command = `#!/usr/bin/env node\n${forIntents("../cli/unbundled.js")}require("./ledger.cjs");\n`;
  await writeFile(`${folder}/main.cjs`, command, { mode: 0o755 });
}

/**
 * `ledger intents` runs unbundled. It loads the user's providers, which import the library, and both must share one
 * copy of its classes.
 * @param {string} unbundled
 */
const forIntents = (unbundled) => `if (process.argv.includes("intents")) import("${unbundled}");\nelse `;

/** @param {string[]} inputs */
async function licensesOf(inputs) {
  const packages = new Set(inputs.flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const texts = [...packages].sort().map(async (root) => {
    const { name, version, license } = JSON.parse(await readFile(`${root}/package.json`, "utf8"));
    const file = (await readdir(root)).find((one) => /^licen[cs]e/i.test(one));
    return `${name} ${version} (${license})\n\n${file ? await readFile(`${root}/${file}`, "utf8") : ""}`;
  });
  return `These files include the following packages.\n\n${(await Promise.all(texts)).join("\n\n")}`;
}
