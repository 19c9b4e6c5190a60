// esbuild splits only ES modules into chunks, and Node loads CommonJS several times faster. So the chunks are converted.
// esbuild's own conversion reaches every import through a getter, which slows both the start and hot loops. Here a chunk
// takes each import once, as a plain value, unless the chunk that exports it may assign it again.
import { writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { transform } from "esbuild";

/**
 * A command loads some fifty chunks, and `require` takes longer to resolve each than to run it. They all lie in one
 * folder, so this reads them directly. A chunk that uses `import()` needs a module of Node's own making.
 */
const chunkLoader = `const { readFileSync } = require("node:fs");
const { compileFunction } = require("node:vm");
const loaded = new Map();
module.exports = function __loadChunk(name) {
  if (loaded.has(name)) return loaded.get(name);
  const filename = __dirname + "/" + name;
  const source = readFileSync(filename, "utf8");
  const chunk = { exports: {} };
  const scope = { module: chunk, require, __dirname, __filename: filename, __loadChunk };
  if (source.includes("import(")) chunk.exports = require(filename);
  else compileFunction(source, Object.keys(scope), { filename })(...Object.values(scope));
  loaded.set(name, chunk.exports);
  return chunk.exports;
};
`;

/** It ends a chunk, but for any licence comments. */
const exportList = /export\{([\w$, ]*)\};(?=\s*(\/\*.*)?$)/s;
const importList = /import\{([\w$, ]+)\}from"\.\/(chunk-\w+\.cjs)";/g;

/** @param {string} folder @param {readonly import("esbuild").OutputFile[]} chunks */
export async function writeAsCommonJs(folder, chunks) {
  const live = new Map(chunks.map(({ path, text }) => [basename(path), liveExports(text)]));
  await writeFile(`${folder}/load-chunk.cjs`, chunkLoader);
  await Promise.all(chunks.map(async ({ path, text }) => writeFile(path, await converted(text, basename(path), live))));
}

/** @param {string} chunk @param {string} file @param {Map<string, Set<string>>} live */
async function converted(chunk, file, live) {
  const body = chunk
    .replace(/^#!.*\n/, "")
    .replace(importList, (statement, list, from) => {
      const names = namesIn(list);
      if (names.some(([name]) => live.get(from)?.has(name))) return statement;
      return `const{${names.map(([name, local]) => `${name}:${local}`)}}=require("./${from}");`;
    })
    .replace(exportList, (_, list) => {
      const fields = namesIn(list).map(([local, name]) =>
        live.get(file)?.has(name) ? `get ${name}(){return ${local}}` : `${name}:${local}`,
      );
      return `module.exports={__esModule:true,${fields}};`;
    })
    .replace(/\bimport\(("\.\/[\w-]+\.cjs")\)/g, "Promise.resolve().then(()=>require($1))");
  const { code } = await transform(body, { format: "cjs", minifyWhitespace: true });
  const loading = code.replace(/\brequire\("\.\/([\w-]+\.cjs)"\)/g, '__loadChunk("$1")');
  return `var __loadChunk=__loadChunk??require("./load-chunk.cjs");${loading}`;
}

/**
 * The exports that may change after a chunk has run: those that it assigns anywhere but in a declaration, and variables
 * that it declares with no value. A false match, such as one inside a string, costs only a getter.
 * @param {string} chunk
 */
function liveExports(chunk) {
  const changes = [
    /(?<![\w$.]|var )([\w$]+)(?:(?:[-+*/%&|^?]{1,2}|<<|>>>?)?=(?![=>])|\+\+|--)/g,
    /(?:\+\+|--)([\w$]+)/g,
    /\bvar ([\w$,]+)[;}]/g,
  ];
  const changed = new Set(
    changes.flatMap((change) => [...chunk.matchAll(change)].flatMap(([, names]) => names.split(","))),
  );
  const exported = namesIn(exportList.exec(chunk)?.[1] ?? "");
  return new Set(exported.filter(([local]) => changed.has(local)).map(([, name]) => name));
}

/** Reads `a,b as c` as [a, a] and [b, c]. @param {string} list */
function namesIn(list) {
  return (list.match(/[^,]+/g) ?? []).map((item) => {
    const [before, after = before] = item.split(" as ");
    return [before, after];
  });
}
