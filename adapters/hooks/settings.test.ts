import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "jsonc-parser";
import { expect, onTestFinished, test } from "vitest";
import { addIgnoreBlock, removeIgnoreBlock } from "./ignore-block.js";
import { undo, withoutBom } from "./layouts/json-edits.js";
import { hookProviders } from "./providers.js";
import { readSettings } from "./settings.js";

const { add: addHandlers, find: findHandlers, remove: removeHandlers } = hookProviders["claude-code"].layout;

const handlers = { BeforeTool: { command: "ours 1" }, AfterTool: { command: "ours 2" } };
const theirs = '{ "hooks": [{ "command": "theirs" }] }';

function valueIn(text: string) {
  const errors: any[] = [];
  const value = parse(withoutBom(text), errors);
  expect(errors).toEqual([]);
  return value;
}

test.for([
  "",
  "\uFEFF",
  "{}",
  '{"a":1}',
  '\uFEFF{\r\n\t"a": "é"\r\n}\r\n',
  '// top\n{\n    "a": 1 // why\n    /* end */\n}\n// after',
  '{ "hooks": { // none yet\n} }',
  '{\n  "hooks": { "BeforeTool": [] }\n}',
  `{\n  "hooks": {\n    "BeforeTool": [\n      ${theirs} // mine\n    ]\n  },\n  "z": 2\n}\n`,
])("handlers go into %j and come out again, and nothing else changes", (original) => {
  const { text, insertions } = addHandlers(original, handlers);
  expect(valueIn(text).hooks.AfterTool).toEqual([{ hooks: [handlers.AfterTool] }]);
  expect(findHandlers(text, "ours").map(({ event }) => event)).toEqual(["BeforeTool", "AfterTool"]);
  expect(undo(text, insertions)).toBe(original);
  if (original.includes("\r\n")) expect(text).not.toMatch(/[^\r]\n/);

  const removed = removeHandlers(text, "ours");
  const comments = (source: string) => source.match(/\/\/.*|\/\*.*\*\//g);
  expect(comments(removed)).toEqual(comments(original));
  expect(valueIn(removed).hooks?.BeforeTool?.length).toBe(original.includes("theirs") ? 1 : undefined);
});

test("removing handlers from a file that was edited since keeps every other hook", () => {
  const command = fc.constantFrom("ours", "theirs");
  const groups = fc.array(fc.array(command, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(groups, fc.constantFrom(0, 2), (lists, indent) => {
      const settings = (all: string[][]) => ({
        first: 1,
        ...(all.length > 0 && {
          hooks: { Stop: all.map((list) => ({ hooks: list.map((one) => ({ command: one })) })) },
        }),
        last: 2,
      });
      const kept = lists.map((list) => list.filter((one) => one === "theirs")).filter((list) => list.length > 0);
      expect(removeHandlers(JSON.stringify(settings(lists), null, indent), "ours")).toBe(
        JSON.stringify(settings(kept), null, indent),
      );
    }),
    { seed: 1, numRuns: 200 },
  );
});

test.for([
  ["gemini-cli", '{\n  // fine\n  "a": 1\n}', undefined],
  ["claude-code", '{\n  // not fine\n  "a": 1\n}', "line 2 has a comment"],
  ["gemini-cli", '{\r\n  "a": 1,\r\n}', "line 3 is not valid JSON"],
  ["claude-code", "\n[]", "line 2 is not a JSON object"],
  [
    "claude-code",
    '{\n"permissions": {\n"allow": "Bash"}}',
    'line 3 gives "permissions.allow" a value that is no array',
  ],
  ["codex", '{"a": 1}', 'line 1 has the unknown key "a"'],
  ["codex", '{"hooks": {"Stop": {}}}', 'line 1 gives "hooks.Stop" a value that is no array'],
  ["claude-code", '{"hooks": {},\n"hooks": {}}', 'line 2 has the key "hooks" twice'],
  ["claude-code", Buffer.from("{}", "utf16le"), "is not UTF-8"],
] as const)("%s's view of %j is known", ([provider, text, flaw]) => {
  const folder = mkdtempSync(join(tmpdir(), "settings-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "settings.json"), text);
  expect(readSettings(join(folder, "settings.json"), hookProviders[provider]).flaw).toEqual(
    flaw && expect.stringContaining(flaw),
  );
});

test.for(["", "a", "a\n", "a\r\nb", "a\r\n\r\n"])(
  "two ignore blocks leave %j as it was, in either order",
  (original) => {
    const [claude, gemini] = [hookProviders["claude-code"], hookProviders["gemini-cli"]];
    const both = addIgnoreBlock(addIgnoreBlock(original, claude), gemini);
    expect(addIgnoreBlock(both, claude)).toBe(both);
    expect(both.split(/\r?\n/)).toContain("/.claude/settings.local.json");
    expect(removeIgnoreBlock(removeIgnoreBlock(both, claude), gemini)).toBe(original);
    expect(removeIgnoreBlock(removeIgnoreBlock(both, gemini), claude)).toBe(original);
  },
);
