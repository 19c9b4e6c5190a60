import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { scratchProject } from "../../../test/support/project.js";

const judge = scratchProject();
const folder = mkdtempSync(join(tmpdir(), "ledger-branches-"));
afterAll(() => rmSync(folder, { recursive: true }));

function repository(branch: string, ...settings: string[]): string {
  const cwd = mkdtempSync(join(folder, "repository-"));
  execFileSync("git", ["init", "-qb", branch], { cwd });
  for (const setting of settings) execFileSync("git", ["config", ...setting.split("=")], { cwd });
  return cwd;
}
const places = {
  main: repository("main"),
  topic: repository("topic"),
  tracking: repository("topic", "push.default=upstream", "branch.topic.merge=refs/heads/main"),
  mapped: repository("topic", "remote.origin.push=refs/heads/topic:refs/heads/main"),
  matching: repository("topic", "push.default=matching"),
};

test.for([
  ["main", "git push", true],
  ["main", "git push -u origin HEAD", true],
  ["main", 'git push origin "$(git branch --show-current)"', true],
  ["main", "git push origin topic", false],
  ["main", "git push origin HEAD:topic", false],
  ["main", "git push --tags", false],
  ["main", "git switch -c fix && git push", false],
  ["main", "git switch -c fix; git push", true],
  ["main", "git commit -m 'push main'", false],
  ["topic", "git push", false],
  ["topic", "git push origin HEAD:main", true],
  ["topic", "git push -o ci.skip origin +topic:refs/heads/main", true],
  ["topic", "git push origin :main", true],
  ["topic", "git push --all", true],
  ["topic", "git push origin 'refs/heads/*:refs/heads/*'", true],
  ["topic", "git checkout main && git merge topic && git push", true],
  ["topic", "git -c push.default=matching push", true],
  ["topic", `git -C ${places.main} push`, true],
  ["tracking", "git push", true],
  ["mapped", "git push origin topic", true],
  ["matching", "git push", true],
] as const)("on %s, %s changes main: %s", ([place, shell, changesMain]) => {
  for (const condition of ["branches: main", "commands: git push main"]) {
    const policy = `version: 1\nallow: { write: / }\nrules: [{ name: main, ${condition}, outcome: deny }]`;
    const { decision } = judge(policy, { shell, cwd: places[place] });
    expect(decision.reasons!.includes("rule:main"), condition).toBe(changesMain);
  }
});
