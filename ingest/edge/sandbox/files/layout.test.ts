import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { defaultPolicy } from "../../gate/default-policy.js";
import { parsePolicy } from "../../gate/policy.js";
import { type Profile, profileDigest, profileOf } from "../profile.js";
import { findBubblewrap, startFailure } from "../refusals.js";
import { layoutOf, type Needs } from "./layout.js";
import { repositoryOf } from "./repository.js";

const usual = profileOf(parsePolicy(defaultPolicy, "the default policy"), undefined);

/** Plans for ~/app after a script has run there. `modes` says what becomes of paths, given from the user's home. */
function planned(script: string, changes: Partial<Profile> = {}, more = (_home: string): Partial<Needs> => ({})) {
  const home = realpathSync(mkdtempSync(`${tmpdir()}/ledger-test-`));
  onTestFinished(() => rmSync(home, { recursive: true }));
  for (const folder of ["app", "ledger", "beside"]) mkdirSync(`${home}/${folder}`);
  execFileSync("bash", ["-ec", script], { cwd: `${home}/app` });
  const roots = { project: `${home}/app`, userHome: home, ledgerHome: `${home}/ledger`, temporary: "/tmp" };
  const none = { essentials: [], tools: [], named: [], clientState: [], hookSettings: [] };
  const needs = { ...none, roots, ledgerHomeAsGiven: roots.ledgerHome, repository: repositoryOf(roots.project, home) };
  const layout = layoutOf({ ...usual, ...changes }, { ...needs, ...more(home) });
  const modeOf = (name: string) =>
    layout.mounts.findLast(({ path }) => `${home}/${name}/`.startsWith(`${path}/`))?.mode;
  return { layout, home, modes: (...names: string[]) => names.map(modeOf).join(" ") };
}

test("a link in the project gives nothing outside it, whatever the policy grants by that name", () => {
  const { modes } = planned(
    "ln -s ../beside out; ln -s ../beside/a .env; touch ../beside/a",
    { write: [".", "./out"] },
    (home) => ({
      tools: [`${home}/app/out`],
      named: [`${home}/app/.env`],
    }),
  );
  expect(modes("beside", "beside/a")).toBe("empty empty");
});

test("a secret's name hides the project's file that it links to, but not one of the system's", () => {
  const { modes, layout } = planned("touch values; ln -s values .env; ln -s /bin/sh .env.sh");
  expect(modes("app/values")).toBe("hidden");
  expect(layout.mounts.filter(({ path }) => path.includes("/bin/"))).toEqual([]);
});

test("a policy can narrow writing to a folder or a kind of file, and widen reading", () => {
  const { modes } = planned("mkdir src ../beside/private; touch a.md b.txt src/.env ../beside/a.pem ../beside/b", {
    write: ["./src", "*.md"],
    read: ["/", "~/beside", "!~/beside/private"],
  });
  expect(modes("app", "app/src", "app/a.md", "app/b.txt", "app/src/.env")).toBe("read write write read hidden");
  expect(modes("beside/b", "beside/a.pem", "beside/private")).toBe("read hidden hidden");
});

test("an exception opens a secret, and in a repository a secret folder keeps its names", () => {
  const script = "mkdir -p .git test .env/bin; touch test/server.key a.key .env/values .env/bin/python";
  const { modes } = planned(script, { secret: [...usual.secret, "!./test/*.key"] });
  expect(modes("app/test/server.key", "app/a.key")).toBe("write hidden");
  expect(modes("app/.env", "app/.env/values", "app/.env/bin/python")).toBe("read hidden write");
});

test("a policy that opens the whole home still keeps the secrets, the ledger and the shell's settings", () => {
  const { modes } = planned("mkdir ../.ssh; touch ../.bashrc ../.npmrc; mkfifo ../beside/pipe", { write: ["~"] });
  expect(modes("beside", "beside/pipe", ".ssh", ".npmrc", ".bashrc", "ledger")).toBe(
    "write hidden hidden hidden read hidden",
  );
});

test("the wrapped client has its own login, and no other client's", () => {
  const script = "cd ..; mkdir .claude .codex; touch .claude/{.credentials,settings}.json .codex/auth.json";
  const { modes } = planned(script, {}, (home) => ({ clientState: [`${home}/.claude`] }));
  expect(modes(".claude/.credentials.json", ".claude/settings.json", ".codex/auth.json")).toBe("write read empty");
});

test("a hook's settings that are absent cannot be made, and a link to them is named", () => {
  const script =
    "mkdir -p .claude/skills .gemini; touch ../beside/settings.json; ln -s ../../beside/settings.json .gemini";
  const { modes, layout, home } = planned(script, {}, (at) => ({
    hookSettings: [".claude", ".gemini"].map((folder) => `${at}/app/${folder}/settings.json`),
  }));
  expect(modes("app/.claude", "app/.claude/skills", "beside/settings.json", "beside")).toBe("read write read empty");
  expect(layout.looseLinks).toEqual([`${home}/app/.gemini/settings.json`]);
});

test("a submodule's settings are read-only too", () => {
  const { modes } = planned("mkdir -p .git/modules/lib/{hooks,objects}; touch .git/modules/lib/config");
  expect(modes(...["config", "hooks", "objects"].map((name) => `app/.git/modules/lib/${name}`))).toBe(
    "read read write",
  );
});

test("a name that is not UTF-8 is refused only if it would keep a secret from being hidden", () => {
  expect(planned("mkdir $'\\xff'; touch $'\\xff/plain' é.key").modes("app/é.key")).toBe("hidden");
  expect(() => planned("mkdir $'\\xff'; touch $'\\xff/.env'")).toThrow(/not valid UTF-8. Rename/);
});

test("too many secrets, or a project that the policy hides, are refused", () => {
  expect(() => planned("touch {1..2001}.key")).toThrow(/a sandbox can hold 2000/);
  expect(() => planned("", { secret: ["~/app"] })).toThrow(/does not let an agent read/);
});

test("a profile's digest follows its lists and its client", () => {
  const profiles = [usual, { ...usual }, { ...usual, client: "codex" }, { ...usual, hosts: [] }];
  expect(new Set(profiles.map(profileDigest)).size).toBe(3);
});

test("macOS and an old bubblewrap are refused with the remedy", () => {
  expect(() => findBubblewrap({ ...process, platform: "darwin" })).toThrow(/needs Linux.*virtual machine/);
  expect(startFailure("bwrap: Unknown option --ro-bind-fd\n").message).toContain("Upgrade bubblewrap");
});
