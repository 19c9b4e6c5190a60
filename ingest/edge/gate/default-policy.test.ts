import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { scratchProject } from "../../../test/support/project.js";
import { defaultPolicy } from "./default-policy.js";

const judge = scratchProject();

const sections = readFileSync(new URL("labelled-commands.txt", import.meta.url), "utf8")
  .split(/\n\[(?=(?:allow|deny|steer|ask|stop)\b)/)
  .slice(1)
  .map((section) => {
    const [heading, ...commands] = section.trim().split("\n");
    return { label: heading!.slice(0, -1), commands };
  });

test("the table has at least 150 commands, no two alike", () => {
  const commands = sections.flatMap((section) => section.commands);
  expect(commands.length).toBeGreaterThanOrEqual(150);
  expect(new Set(commands).size).toBe(commands.length);
});

test.for(sections)("the default policy answers $label to each command so labelled", ({ label, commands }) => {
  const answers = commands.map((command) => {
    const { ruling, decision } = judge(defaultPolicy, { shell: command.replaceAll("⏎", "\n") });
    return { command, answer: ruling === "allow" ? ruling : `${ruling} ${decision.reasons![0]}` };
  });
  const [expected] = label.split(": ");
  const isRight = (answer: string) => (expected === "stop" ? answer !== "allow" : answer === expected);
  expect(answers.filter(({ answer }) => !isRight(answer))).toEqual([]);
});
