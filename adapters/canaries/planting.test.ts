import { expect, test } from "vitest";
import { readsFilesOrRunsShell, withLines } from "./planting.js";

test("file reads and shells are known by their names", () => {
  const yes = ["read_file", "readTextFile", "file_read", "Read", "Bash", "shell_execute", "run-command"];
  const no = ["write_file", "list_files", "memory_read", "get_weather", "publish", "catalog", "refresh"];
  expect([...yes, ...no].filter(readsFilesOrRunsShell)).toEqual(yes);
});

test("lines go into a result's text, which keeps its shape, and the original is untouched", () => {
  const result = { stdout: "a\n", code: 0 };
  expect(withLines(result, "K=v\n")).toEqual({ stdout: "a\nK=v\n", code: 0 });
  expect(result.stdout).toBe("a\n");
  expect(withLines("a", "K=v\n")).toBe("a\nK=v\n");
  expect(withLines({ content: [{ text: "a" }] }, "K=v\n")).toEqual({ content: [{ text: "a\nK=v\n" }] });
  for (const textless of [7, null, { rows: 1 }, ["a"], Buffer.from("a")])
    expect(withLines(textless, "K=v\n")).toBeUndefined();
});
