import { expect, test } from "vitest";
import { boundInput, previewOf } from "./preview.js";

const bash = (command: string, more = {}) => ({ cwd: "/project", shell: command, input: { command, ...more } });

test("an approval binds all of a shell call but its description, and all of any other call", () => {
  expect(boundInput(bash("make", { description: "Build", run_in_background: true }))).toEqual({
    command: "make",
    run_in_background: true,
  });
  const issue = { title: "A fault", description: "What is posted" };
  expect(boundInput({ cwd: "/project", input: issue })).toEqual(issue);
});

test("a preview keeps a secret out", () => {
  const token = `ghp_${"a1B2".repeat(9)}`;
  expect(JSON.stringify(previewOf(bash(`GH_TOKEN=${token} gh release create`), ""))).not.toContain(token);
});

test.for([
  bash('PASSWORD="$(sh ./unseen-script.sh)" make'),
  { cwd: "/project", input: { file_path: "run.sh", content: "PASSWORD='$(sh ./unseen-script.sh)'" } },
])("redaction never hides what could be a command: %j", (call) => {
  const { input, command = input } = previewOf(call, "");
  for (const shown of [input, command]) expect(shown).toContain("$(sh ./unseen-script.sh)");
});

test("a call that cannot be shown whole is refused, and not cut short", () => {
  expect(() => previewOf(bash(`echo ${"many words ".repeat(100_000)}`), "")).toThrow("too large to show");
});
