// A copy of the build gains a vendor as a contributor would add one: with one file, and one line in the list.
import { cpSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { run, TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";
import { startVendors } from "./support/vendors.js";

const declaration = `
import { openAiApi } from "./openai.js";
export const acme = {
  ...openAiApi,
  name: "acme",
  defaultUpstream: "https://api.acme.invalid",
  sources: [{ key: "ACME_API_KEY", url: "ACME_BASE_URL", suffix: "/v1" }],
  prices: { "acme-1": { input: 2, output: 10 } },
};`;

const agent = `fetch(process.env.ACME_BASE_URL + "/chat/completions", {
  method: "POST",
  headers: { authorization: "Bearer " + process.env.ACME_API_KEY },
  body: JSON.stringify({ model: "acme-1", messages: [] }),
}).then((reply) => console.log(reply.status, process.env.ACME_API_KEY.slice(0, 4)))`;

/** Returns the command of a build that has the vendor. */
function buildWithAcme(folder: string): string {
  const dist = join(folder, "dist");
  cpSync(join(root, "dist"), dist, { recursive: true, filter: (path) => !/\.d\.ts$|dist\/programs$/.test(path) });
  for (const name of ["node_modules", "package.json", "proto"]) symlinkSync(join(root, name), join(folder, name));
  // The bundles have the old list built in, so the programs run from their separate files.
  for (const program of ["cli/main.js", "cli/services/process.js", "projectors/sql/standalone.js"])
    renameSync(join(dist, program, "../unbundled.js"), join(dist, program));
  const list = join(dist, "adapters/vendors/list.js");
  writeFileSync(join(list, "../acme.js"), declaration);
  writeFileSync(
    list,
    `import { acme } from "./acme.js";\n${readFileSync(list, "utf8").replace("vendors = [", "$& acme,")}`,
  );
  return join(dist, "cli/main.js");
}

test("a vendor that is declared and listed gets its setting, its route, its place in wrap and its price", async () => {
  const [ledger, vendor] = [
    TestLedger.forTest(),
    await startVendors({ usage: { input: 1000, output: 50, cached: 0 } }),
  ];
  onTestFinished(() => vendor.close());
  ledger.configure(`gateway:\n  acme: { upstream: "${vendor.url}" }`);
  const misspelt = await ledger.run(["up", "--detach"]);
  expect(misspelt).toMatchObject({ code: 1, stderr: expect.stringMatching(/line 2: gateway\.acme: Unrecognized/) });

  const wrap = [buildWithAcme(ledger.folder), "wrap", "any", "--agent", "bot", "--", process.execPath, "-e", agent];
  const env = { ...ledger.env, ACME_API_KEY: "made-up-acme-key" };
  expect(await run(process.execPath, wrap, { cwd: ledger.folder, env })).toMatchObject({ stdout: "200 evl_\n" });
  expect(vendor.requests).toMatchObject([{ url: "/v1/chat/completions", key: "made-up-acme-key" }]);
  expect(await ledger.sql("SELECT provider, model, cost_usd FROM llm_calls")).toEqual([
    { provider: "acme", model: "acme-1", cost_usd: expect.closeTo(0.0025, 9) },
  ]);
});
