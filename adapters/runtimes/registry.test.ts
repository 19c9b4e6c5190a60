import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { locateHome } from "../../infra/home.js";
import { declarationSchema } from "./declaration.js";
import { adapterNamed, builtIn, createPluginFolder, loadRegistry, pluginFolder } from "./registry.js";

/** The registry of a home whose one plugin is the sample, changed. */
function withPlugin(change: (sample: string) => string) {
  const home = locateHome(mkdtempSync(join(tmpdir(), "plugins-")));
  onTestFinished(() => rmSync(home.root, { recursive: true }));
  const sample = readFileSync(createPluginFolder(home), "utf8");
  writeFileSync(join(pluginFolder(home), "mine.yaml"), change(sample));
  return loadRegistry(home);
}

test("the built-in declarations meet the schema that plugins must, and each names blind spots", () => {
  expect(new Set(builtIn.map(({ id }) => id)).size).toBe(19);
  for (const { source: _, ...declaration } of builtIn) {
    expect(declarationSchema.parse(declaration)).toEqual(declaration);
    expect(Object.keys(declaration.blindSpots).length).toBeGreaterThan(3);
  }
});

test("the manual says what each adapter has been run against", () => {
  const rows = readFileSync(join(import.meta.dirname, "../../docs/reference/adapters.md"), "utf8").split("\n");
  for (const { id, testedWith } of builtIn)
    expect(rows.find((row) => row.startsWith(`| \`${id}\``))).toContain(testedWith ?? "Never run");
});

test("the sample is a plugin once renamed, with a BOM and CRLF too", async () => {
  const plain = adapterNamed(await withPlugin((sample) => sample), "my-runtime");
  expect(plain).toMatchObject({ source: "plugin", routes: ["/openai"] });
  const windows = await withPlugin((sample) => `\ufeff${sample.replaceAll("\n", "\r\n\r\n")}`);
  expect(adapterNamed(windows, "my-runtime")).toEqual(plain);
});

test.for([
  ["id: my-runtime", "id: claude-cli", /the id claude-cli is taken/],
  ["format: 1", "format: 2\nnew: key", /from a newer version/],
  ["format: 1", "source: built_in", /line 2: source/],
  ["{lease}", "{vendorKey}", /line 12: variables.MY_RUNTIME_KEY: use only/],
  ["version: 1.0.0", "version: 1.10", /line 5: version: .* in quotes/],
  ['"{lease}"', "1.10", /line 12: variables.MY_RUNTIME_KEY: give text/],
  ["stdout: run", "stdout: maybe", /line 16: events.stdout/],
  ["title: My", "title: [My", /mine.yaml line \d+/],
] as const)("a plugin with %j as %j is left out, and says why", async ([before, after, problem]) => {
  const registry = await withPlugin((sample) => sample.replace(before, after));
  expect(registry.adapters).toEqual(builtIn);
  expect(() => adapterNamed(registry, "my-runtime")).toThrow(problem);
});

test("a plugin's variable with no value is one to unset, and a whole number or a switch is its text", async () => {
  const registry = await withPlugin((sample) => sample.replace("variables:", "variables:\n  A:\n  B: 1\n  C: true"));
  expect(adapterNamed(registry, "my-runtime").variables).toMatchObject({ A: "", B: "1", C: "true" });
});
