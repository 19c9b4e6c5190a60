import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { commandLineOf } from "./quoting.js";
import { reviewShell } from "./review.js";

const words = ["", "a b", "it's", "a|b", ";", "$HOME", "`pwd`", "{a,b}", "#", "\\", "é\n", "A=b c", "A="];

test("a real shell reads each word back as it was", () => {
  const printed = execFileSync("/bin/sh", ["-c", commandLineOf(["printf", "%s\\0", "*", "~", ...words])]);
  expect(printed.toString().split("\0").slice(0, -1)).toEqual(["*", "~", ...words]);
});

test("the review reads the words as one command, after any assignment", () => {
  const line = commandLineOf(["FLAGS=-a -b", "echo", ...words]);
  expect(reviewShell(line, { cwd: "/project", home: "/home" })).toMatchObject({
    steps: [{ words: ["echo", ...words] }],
  });
});
