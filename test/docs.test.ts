// Runs the manual's examples, each page's in order. test/support/examples.ts says how a fence marks an exception.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { examplesInManual, Reader } from "./support/examples.js";
import { root } from "./support/outside.js";

const reader = new Reader();
beforeAll(() => reader.start());
afterAll(() => reader.stop());

const parsers: Record<string, (text: string) => unknown> = { json: JSON.parse, yaml: parse };
const commands: Record<string, { run: string[]; check: string[] }> = {
  sh: { run: ["bash", "-e", "-o", "pipefail", "-c"], check: ["bash", "-n"] },
  js: { run: ["node", "--input-type=module", "-e"], check: ["node", "--input-type=module", "--check"] },
  python: { run: ["python3", "-B", "-c"], check: ["python3", "-c", "import ast, sys; ast.parse(sys.stdin.read())"] },
  sql: { run: ["ledger", "sql", "--"], check: ["false"] },
};

const examples = examplesInManual().filter(({ language }) => language in commands || language in parsers);

test.for(examples.map((one) => [`${one.page}:${one.line}`, one] as const))(
  "the example at %s works",
  async ([, example]) => {
    const { page, language, marks, code } = example;
    const command = commands[language];
    if (!command) return expect(parsers[language]?.(code)).toBeTypeOf("object");
    const runsHere = !marks.some((mark) => mark === "untested" || mark.startsWith("conda="));
    if (runsHere && /ledger up/.test(code)) await reader.ledger.down();
    const result = await (runsHere
      ? reader.run(page, [...command.run, reader.localized(code)])
      : reader.run(page, command.check, code));
    expect(result.code, result.stdout + result.stderr).toBe(0);
    expect(result.stderr).not.toMatch(/EvidenceLedgerWarning/);
    if (runsHere && /ledger down/.test(code)) await reader.ledger.up();
  },
);

test("every fence has a language and marks that are known, so that none is passed over by a slip", () => {
  const known = ["", "text", ...Object.keys(commands), ...Object.keys(parsers)];
  const isOdd = (mark: string) => !/^(continued|untested|conda=[\w-]+)$/.test(mark);
  expect(examplesInManual().filter(({ language, marks }) => !known.includes(language) || marks.some(isOdd))).toEqual(
    [],
  );
});

test("each program in examples/ is run by a test, or by the demo, which is", () => {
  const tests = readdirSync(join(root, "test")).filter((name) => name.endsWith(".test.ts"));
  const runners = [...tests.map((name) => `test/${name}`), "examples/demo.mjs"];
  const text = runners.map((path) => readFileSync(join(root, path), "utf8")).join("\n");
  expect(readdirSync(join(root, "examples")).filter((name) => !text.includes(name))).toEqual([]);
});
